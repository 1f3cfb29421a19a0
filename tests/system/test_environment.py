import os
import sys
from types import ModuleType

import pytest

from contract_necromancer.necro.system.environment import build_child_environment, build_user_path


def test_a_child_gets_locale_and_toolchain_homes_but_no_keys(monkeypatch):
    for name in ("LC_TIME", "CARGO_HOME", "SHOP_DB", "SHOP_API_KEY", "FORCE_COLOR", "CI"):
        monkeypatch.setenv(name, "x")
    environment = build_child_environment(["SHOP_DB"])
    assert {name for name, value in environment.items() if value == "x"} == {
        "LC_TIME",
        "CARGO_HOME",
        "SHOP_DB",
    }
    assert (environment["CI"], environment["NO_COLOR"]) == ("true", "1")


def test_the_project_cannot_put_itself_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", "bin", "/usr/bin"]))
    assert build_user_path() == "/usr/bin"


@pytest.mark.parametrize("activated", [False, True])
def test_the_runtime_of_hermes_is_left_off_the_path_unless_it_is_the_users(
    tmp_path, monkeypatch, activated
):
    hermes_bin = tmp_path / "bin"
    hermes_bin.mkdir()
    (hermes_bin / "pytest").touch()
    monkeypatch.setitem(sys.modules, "hermes_cli", ModuleType("hermes_cli"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path) if activated else "")
    monkeypatch.setenv("PATH", f"{hermes_bin}{os.pathsep}/usr/bin")
    assert (str(hermes_bin) in build_user_path()) == activated

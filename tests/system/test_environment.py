import os
import sys
from types import ModuleType

import pytest

from contract_necromancer.necro.system.environment import build_child_environment, build_user_path


def test_a_child_gets_locale_and_toolchain_homes_but_no_keys(monkeypatch):
    for name in ("LC_TIME", "CARGO_HOME", "SHOP_DB", "SHOP_API_KEY", "GOFLAGS", "PYTHON_TOKEN"):
        monkeypatch.setenv(name, "x")
    environment = build_child_environment(["SHOP_DB"])
    assert {name for name, value in environment.items() if value == "x"} == {
        "LC_TIME",
        "CARGO_HOME",
        "SHOP_DB",
        "GOFLAGS",
    }


def test_only_a_lock_of_format_1_gets_settings_that_the_user_did_not_make(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("GOFLAGS", "-tags=slow")
    assert "CI" not in build_child_environment()
    old = build_child_environment(format_1=True)
    assert (old["CI"], old["NO_COLOR"], old["TERM"]) == ("true", "1", "dumb")
    assert "GOFLAGS" not in old


@pytest.mark.parametrize(
    ("options", "is_passed"),
    [
        ("-Xmx2g -Dsurefire.groups=slow", True),
        ("-Xmx2g -Dhttp.proxyPassword=hunter2", False),
        ("-Drepository=https://me:hunter2@example.invalid/", False),
    ],
)
def test_a_toolchains_options_are_kept_out_if_they_hold_a_secret(monkeypatch, options, is_passed):
    monkeypatch.setenv("MAVEN_OPTS", options)
    assert ("MAVEN_OPTS" in build_child_environment()) == is_passed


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

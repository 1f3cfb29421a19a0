import os
import sys
from types import ModuleType

import pytest

from contract_necromancer.necro.system.environment import (
    build_child_environment,
    build_user_path,
    list_withheld_settings,
)
from support.tools import write_files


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
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/lib/site-packages")
    monkeypatch.setenv("PATH", f"{hermes_bin}{os.pathsep}/usr/bin")
    assert (str(hermes_bin) in build_user_path()) == activated
    for name in ("VIRTUAL_ENV", "PYTHONPATH"):
        assert (name in build_child_environment()) == activated


MACHINE = {
    "HTTPS_PROXY": "http://proxy.invalid:3128",
    "http_proxy": "proxy.invalid:3128",
    "no_proxy": "localhost,.invalid",
    "GOPROXY": "https://go.invalid,direct",
    "DYLD_FALLBACK_LIBRARY_PATH": "/opt/lib:/opt/openssl@3/lib",
    "DOCKER_HOST": "ssh://me@builder.invalid",
    "CONDA_DEFAULT_ENV": "base",
    **dict.fromkeys(
        """
        CONDA_PREFIX DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR RUSTFLAGS MAVEN_OPTS
        GRADLE_OPTS JAVA_TOOL_OPTIONS NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE
        CURL_CA_BUNDLE NIX_SSL_CERT_FILE DOCKER_CONTEXT TESTCONTAINERS_RYUK_DISABLED CGO_CFLAGS
        CGO_LDFLAGS LIBCLANG_PATH OPENSSL_DIR NIX_CFLAGS_COMPILE NIX_LDFLAGS GOEXPERIMENT
        ASDF_NODEJS_VERSION MISE_PYTHON_VERSION NODENV_VERSION RBENV_VERSION PKG_CONFIG_PATH
        CI NO_COLOR TERM
        """.split(),  # noqa: SIM905
        "mine",
    ),
}


def test_a_child_finds_what_the_users_shell_finds(monkeypatch):
    for name, value in MACHINE.items():
        monkeypatch.setenv(name, value)
    assert build_child_environment().items() >= MACHINE.items()
    assert MACHINE.keys().isdisjoint(list_withheld_settings())
    for name in MACHINE:
        monkeypatch.delenv(name)
    assert MACHINE.keys().isdisjoint(build_child_environment())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HTTPS_PROXY", "http://me:hunter2@proxy.invalid"),
        ("all_proxy", "me:hunter2@proxy.invalid:1080"),
        ("GOPROXY", "direct,https://hunter2@go.invalid"),
        ("PIP_INDEX_URL", "https://me:a/hunter2@index.invalid/simple"),
        ("UV_INDEX_URL", "https://index.invalid/simple?token=hunter2"),
        ("DOCKER_HOST", "ssh://me:hunter2@builder.invalid"),
        ("TESTCONTAINERS_CLOUD_TOKEN", "hunter2"),
    ],
)
def test_a_setting_with_a_secret_is_withheld_and_named_until_it_is_passed(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    for format_1 in (False, True):
        assert "hunter2" not in repr(build_child_environment(format_1=format_1))
    assert name in list_withheld_settings()
    assert build_child_environment([name])[name] == value


def test_pythonpath_keeps_installed_packages_but_not_source_or_those_of_hermes(
    tmp_path, monkeypatch
):
    files = {"a/site-packages/hermes_cli/main.py": "", "checkout/hermes_cli/main.py": ""}
    write_files(tmp_path, {**files, "b/site-packages/hermes_agent-1.dist-info/RECORD": ""})
    nix = "/nix/store/abc-pytest/lib/python3.12/site-packages"
    hermes = f"{tmp_path}/a/site-packages:{tmp_path}/b/site-packages:{tmp_path}/checkout"
    monkeypatch.setenv("PYTHONPATH", hermes)
    assert "PYTHONPATH" not in build_child_environment()
    monkeypatch.setenv("PYTHONPATH", f"{hermes}:{nix}:")
    assert "PYTHONPATH" not in list_withheld_settings()
    monkeypatch.setenv("PYTHONPATH", f"src:{hermes}:{tmp_path}:{nix}:site-packages")
    assert build_child_environment()["PYTHONPATH"] == nix
    assert "PYTHONPATH" in list_withheld_settings()

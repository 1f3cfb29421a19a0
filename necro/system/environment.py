"""The small environment that every child gets: locale and toolchain homes, no keys."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

_KEPT = frozenset(
    """
    HOME USER LOGNAME SHELL TMPDIR TEMP TMP TZ LANG LANGUAGE SYSTEMROOT
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME SSL_CERT_FILE SSL_CERT_DIR
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH DEVELOPER_DIR SDKROOT
    PYENV_ROOT PYENV_VERSION CONDA_PREFIX PYTHONUSERBASE WORKON_HOME POETRY_HOME UV_CACHE_DIR
    ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR NVM_DIR VOLTA_HOME FNM_DIR PNPM_HOME BUN_INSTALL
    COREPACK_HOME GOROOT GOPATH GOCACHE GOMODCACHE CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME
    RUSTUP_TOOLCHAIN JAVA_HOME M2_HOME MAVEN_HOME GRADLE_HOME GRADLE_USER_HOME ANDROID_HOME
    UV_PROJECT_ENVIRONMENT POETRY_CACHE_DIR POETRY_VIRTUALENVS_PATH PLAYWRIGHT_BROWSERS_PATH
    GOTOOLCHAIN GOPRIVATE GONOPROXY GONOSUMDB CGO_ENABLED CC CXX CPATH LIBRARY_PATH PKG_CONFIG_PATH
    """.split()  # noqa: SIM905
)
_FIXED = {"CI": "true", "NO_COLOR": "1", "TERM": "dumb"}


def build_child_environment(passed: Iterable[str] = ()) -> dict[str, str]:
    """What a child may see of ours, plus the variables named in `passed`."""
    wanted = _KEPT.union(passed)
    kept = {k: v for k, v in os.environ.items() if k in wanted or k.startswith("LC_")}
    return {**_FIXED, **kept, "PATH": build_user_path()}


def read_against_ref() -> str | None:
    """The commit whose lock an unattended run trusts."""
    return os.environ.get("NECRO_AGAINST") or None


def build_user_path() -> str:
    """PATH without Hermes's own runtime, whose Python is not the project's."""
    folders = [f for f in os.environ.get("PATH", os.defpath).split(os.pathsep) if os.path.isabs(f)]
    if _inside_hermes_runtime():
        own = os.path.realpath(Path(sys.prefix, "bin"))
        folders = [f for f in folders if os.path.realpath(f) != own]
    return os.pathsep.join(folders)


def _inside_hermes_runtime() -> bool:
    # A virtualenv that the person activated is theirs, even with Hermes installed in it.
    activated = os.environ.get("VIRTUAL_ENV") == sys.prefix and _holds_a_test_runner()
    return "hermes_cli" in sys.modules and sys.prefix != sys.base_prefix and not activated


def _holds_a_test_runner() -> bool:
    return Path(sys.prefix, "bin", "pytest").exists()

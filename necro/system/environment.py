"""The small environment that every child gets: locale and toolchain settings, but no secrets."""

import os
import re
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
# These decide which tests a toolchain runs, or how, so the user's own run depends on them.
_TOOLCHAIN_SETTING = re.compile(
    r"""
    CI | TERM | NO_COLOR | FORCE_COLOR | CLICOLOR(_FORCE)? | COLORTERM | PY_COLORS
    | PYTHON(WARNINGS|DEVMODE|HASHSEED|UTF8|IOENCODING|SAFEPATH|NOUSERSITE|ASYNCIODEBUG|_GIL)
    | PYTHON(OPTIMIZE|WARNDEFAULTENCODING|INTMAXSTRDIGITS|MALLOC)
    | PYTEST_(ADDOPTS|PLUGINS|DISABLE_PLUGIN_AUTOLOAD|TIMEOUT) | HYPOTHESIS_PROFILE
    | NODE_(OPTIONS|PENDING_DEPRECATION|PRESERVE_SYMLINKS) | MOCHA_OPTIONS | (NODE|BABEL)_ENV
    | GO(FLAGS|EXPERIMENT|DEBUG|WORK|OS|ARCH|AMD64|RACE|MAXPROCS|ENV) | CGO_(C|CPP|CXX|LD)FLAGS
    | RUST(DOC)?FLAGS | RUST_(MIN_STACK|TEST_THREADS) | CARGO_(ENCODED|BUILD)_RUST(DOC)?FLAGS
    | CARGO_PROFILE_\w+ | (MAVEN|GRADLE|JAVA)_OPTS | MAVEN_ARGS | (JAVA_TOOL|JDK_JAVA|_JAVA)_OPTIONS
    """,
    re.VERBOSE,
)
_SECRET_NAME = re.compile(
    r"(?i)KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(^|_)(PASS|PWD|AUTH|PAT|COOKIE|JWT)($|_)"
)
# What a lock of format 1 was frozen with, in place of the user's toolchain settings.
_FORMAT_1_SETTINGS = {"CI": "true", "NO_COLOR": "1", "TERM": "dumb"}


def build_child_environment(
    passed: Iterable[str] = (), *, format_1: bool = False
) -> dict[str, str]:
    """Return the variables that every child may see, and those named in `passed`."""
    wanted = _KEPT.union(passed)
    environment = dict(_FORMAT_1_SETTINGS) if format_1 else _read_toolchain_settings()
    for name, value in os.environ.items():
        if name in wanted or name.startswith("LC_"):
            environment[name] = value
    environment["PATH"] = build_user_path()
    return environment


def may_be_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _read_toolchain_settings() -> dict[str, str]:
    """Return the user's settings, less any that holds an option such as -Dproxy.password=…."""
    settings = {}
    for name, value in os.environ.items():
        if _TOOLCHAIN_SETTING.fullmatch(name) and not _holds_secret(value):
            settings[name] = value
    return settings


def _holds_secret(options: str) -> bool:
    names = re.findall(r"([^\s=]+)=", options)
    has_password_in_url = re.search(r"://[^\s/]+@", options)
    return bool(has_password_in_url) or any(map(may_be_secret, names))


def read_against_ref() -> str | None:
    """Return the name of the commit whose lock an unattended run trusts, if one is set."""
    return os.environ.get("NECRO_AGAINST") or None


def build_user_path() -> str:
    """Return PATH without relative folders or Hermes's own Python, which is not the project's."""
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    folders = [folder for folder in folders if os.path.isabs(folder)]
    if _is_in_hermes_virtualenv():
        hermes_bin = os.path.realpath(Path(sys.prefix, "bin"))
        folders = [folder for folder in folders if os.path.realpath(folder) != hermes_bin]
    return os.pathsep.join(folders)


def _is_in_hermes_virtualenv() -> bool:
    # A virtualenv that the user activated and tests with is theirs, even with Hermes in it.
    is_activated = os.environ.get("VIRTUAL_ENV") == sys.prefix
    if is_activated and Path(sys.prefix, "bin", "pytest").exists():
        return False
    return "hermes_cli" in sys.modules and sys.prefix != sys.base_prefix

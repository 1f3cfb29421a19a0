"""The small environment that every child gets: locale and toolchain settings, but no secrets."""

import glob
import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

_KEPT = frozenset(
    """
    HOME USER LOGNAME SHELL TMPDIR TEMP TMP TZ LANG LANGUAGE SYSTEMROOT
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME SSL_CERT_FILE SSL_CERT_DIR
    LD_LIBRARY_PATH DEVELOPER_DIR SDKROOT
    PYENV_ROOT PYENV_VERSION CONDA_PREFIX PYTHONUSERBASE WORKON_HOME POETRY_HOME UV_CACHE_DIR
    ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR NVM_DIR VOLTA_HOME FNM_DIR PNPM_HOME BUN_INSTALL
    COREPACK_HOME GOROOT GOPATH GOCACHE GOMODCACHE CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME
    RUSTUP_TOOLCHAIN JAVA_HOME M2_HOME MAVEN_HOME GRADLE_HOME GRADLE_USER_HOME ANDROID_HOME
    UV_PROJECT_ENVIRONMENT POETRY_CACHE_DIR POETRY_VIRTUALENVS_PATH PLAYWRIGHT_BROWSERS_PATH
    GOTOOLCHAIN GOPRIVATE GONOPROXY GONOSUMDB CGO_ENABLED CC CXX CPATH LIBRARY_PATH
    """.split()  # noqa: SIM905
)
# These say where this machine keeps a tool, a library, a display or the way to the network.
_MACHINE_SETTING = re.compile(
    r"""
    (?i:(HTTPS?|ALL|FTP|NO)_PROXY) | GO(PROXY|SUMDB|INSECURE|BIN|TMPDIR)
    | (UV|PIP)_(EXTRA_)?INDEX_URL | UV_(DEFAULT_INDEX|PYTHON|PYTHON_INSTALL_DIR|OFFLINE|NATIVE_TLS)
    | (?i:NPM_CONFIG_(REGISTRY|CAFILE)) | COREPACK_NPM_REGISTRY | CARGO_NET_OFFLINE
    | NODE_EXTRA_CA_CERTS | (REQUESTS|CURL|AWS)_CA_BUNDLE | PIP_CERT | (GIT_SSL|CARGO_HTTP)_CAINFO
    | DISPLAY | WAYLAND_DISPLAY | XAUTHORITY | QT_(QPA_PLATFORM|PLUGIN_PATH) | GI_TYPELIB_PATH
    | XDG_(RUNTIME_DIR|STATE_HOME|DATA_DIRS|CONFIG_DIRS) | LOCALE_ARCHIVE | TZDIR
    | DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY) | CONTAINER_HOST | TESTCONTAINERS_\w+
    | CONDA_(EXE|SHLVL|PREFIX_\d+|ENVS_PATH|DEFAULT_ENV) | MAMBA_(EXE|ROOT_PREFIX)
    | ASDF_\w+_VERSION | MISE_(\w+_VERSION|ENV) | (NOD|RB|GO|J)ENV_(VERSION|ROOT) | NODE_PATH
    | DYLD_(FALLBACK_)?(LIBRARY|FRAMEWORK)_PATH | MACOSX_DEPLOYMENT_TARGET | (C|CPP|CXX|LD)FLAGS
    | (C|CPLUS)_INCLUDE_PATH | CMAKE_PREFIX_PATH | PKG_CONFIG(_\w+)? | LIBCLANG_PATH | PROTOC
    | OPENSSL_(LIB_|INCLUDE_)?DIR | BINDGEN_EXTRA_CLANG_ARGS
    | NIX_(SSL_CERT_FILE|STORE|CC|BINTOOLS|LD|LD_LIBRARY_PATH|(CFLAGS|LDFLAGS|\w+_WRAPPER)\w*)
    """,
    re.VERBOSE,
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
# A name alone may be a token, unless the scheme is one that logs in by other means.
_LOGIN_IN_URL = re.compile(
    r"://[^\s/:]*:\S*@|(?:https?|socks\w*|rediss?)://[^\s/]+@", re.IGNORECASE
)
# The password of a database on this machine is for development, and the tests need it.
_LOCAL_DATABASE = re.compile(
    r"(?!http|socks)[\w+]+://[^\s/@]+@(localhost|127\.0\.0\.1)(:\d+)?(/\w*)?"
)
# What a lock of format 1 was frozen with, in place of the user's toolchain settings.
_FORMAT_1_SETTINGS = {"CI": "true", "NO_COLOR": "1", "TERM": "dumb"}


def build_child_environment(
    passed: Iterable[str] = (), *, format_1: bool = False
) -> dict[str, str]:
    """Return the variables that every child may see, and those named in `passed`."""
    wanted = _KEPT.union(passed)
    environment = _read_settings(_MACHINE_SETTING)
    environment["PATH"] = build_user_path()
    if format_1:
        environment |= _FORMAT_1_SETTINGS
    else:
        environment |= _read_settings(_TOOLCHAIN_SETTING)
        environment |= _read_python_places(environment["PATH"])
    for name, value in os.environ.items():
        if name != "PATH" and (name in wanted or name.startswith("LC_")):
            environment[name] = value
    if assignments := list_library_paths(environment):
        environment["NECRO_DYLD"] = "".join(map(_format_restoring_line, assignments))
    return environment


def list_library_paths(environment: Mapping[str, str]) -> list[str]:
    """Return NAME=value for each variable that macOS removes as it starts /bin/sh or env."""
    return [f"{name}={value}" for name, value in environment.items() if name.startswith("DYLD_")]


def list_withheld_settings() -> list[str]:
    """Return the settings that the user's own run has, and that a child lacks unless passed."""
    withheld = [
        name
        for name in os.environ
        if (_MACHINE_SETTING.fullmatch(name) or _TOOLCHAIN_SETTING.fullmatch(name))
        and may_be_secret(name)
    ]
    if not all(map(_holds_installed_packages, _list_user_python_path())):
        withheld.append("PYTHONPATH")
    return sorted(withheld)


def may_be_secret(name: str) -> bool:
    """Tell by a variable's name, and by its value here: a URL or an option may hold a password."""
    value = os.environ.get(name, "")
    if name.upper().endswith("PROXY") and "@" in value:  # a proxy's address needs no scheme
        return True
    if _LOCAL_DATABASE.fullmatch(value):
        value = ""
    options = re.findall(r"([^\s=]+)=", value)
    return bool(_LOGIN_IN_URL.search(value)) or any(map(_SECRET_NAME.search, [name, *options]))


def _format_restoring_line(assignment: str) -> str:
    """Return the shell code with which a shim puts a variable back, unless it has a value."""
    return f'[ "${assignment.partition("=")[0]}" ] || export {shlex.quote(assignment)}\n'


def _read_settings(names: re.Pattern[str]) -> dict[str, str]:
    found = filter(names.fullmatch, os.environ)
    return {name: os.environ[name] for name in found if not may_be_secret(name)}


def _read_python_places(path: str) -> dict[str, str]:
    """Return where the user's shell has Python's packages: a virtualenv, or a Nix shell's list."""
    places = {}
    virtualenv = os.environ.get("VIRTUAL_ENV", "")
    if os.path.join(virtualenv, "bin") in path.split(os.pathsep):  # which Hermes's own never is
        places["VIRTUAL_ENV"] = virtualenv
    # A folder of source is left out. It would let a new file there stand in for the test tool.
    if folders := list(filter(_holds_installed_packages, _list_user_python_path())):
        places["PYTHONPATH"] = os.pathsep.join(folders)
    return places


def _list_user_python_path() -> list[str]:
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return [folder for folder in folders if folder and not _belongs_to_hermes(folder)]


def _holds_installed_packages(folder: str) -> bool:
    return os.path.isabs(folder) and Path(folder).name in ("site-packages", "dist-packages")


def _belongs_to_hermes(folder: str) -> bool:
    if _is_in_hermes_virtualenv() and Path(folder).is_relative_to(sys.prefix):
        return True
    if os.path.isdir(os.path.join(folder, "hermes_cli")):
        return True
    return bool(glob.glob("hermes_agent-*.dist-info", root_dir=folder))  # an editable install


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

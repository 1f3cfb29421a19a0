#!/usr/bin/env python3
"""Starts the terminal command, as `necro` or as `python3 <plugin folder>/necro`."""

import atexit
import gc
import os
import sys

_PACKAGE = "contract_necromancer"
_HERE = os.path.dirname(os.path.realpath(__file__))
_PRINT_IF_NEW_ENOUGH = "import sys; sys.version_info < (3, 11) or print(sys.executable)"
_USUAL_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/usr/bin")


def main() -> int:
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        # A lock names its files in UTF-8, whatever the locale. The tests do not inherit this flag.
        os.execv(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]])
    gc.set_threshold(500_000)  # the process is short-lived and makes few reference cycles
    from .system import platforms

    if not platforms.is_supported():
        return platforms.refuse_command(sys.argv[1:])
    from .cli import terminal

    code = None

    @atexit.register  # before any other handler of ours, so it runs after them all
    def exit_at_once() -> None:
        """The reply is flushed, and all that is left for Python is to free each object in turn."""
        if code is not None:
            os._exit(code)

    code = terminal.main(sys.argv[1:])
    return code


def _hide_our_modules() -> None:
    """Keep our modules from shadowing the standard library's."""
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != _HERE]


def _run_as_folder() -> int:
    """Load the checkout under its package name, whatever its folder is called."""
    _hide_our_modules()
    import importlib.util

    root = os.path.dirname(_HERE)
    spec = importlib.util.spec_from_file_location(
        _PACKAGE, os.path.join(root, "__init__.py"), submodule_search_locations=[root]
    )
    assert spec and spec.loader
    package = importlib.util.module_from_spec(spec)
    sys.modules[_PACKAGE] = package
    spec.loader.exec_module(package)
    return int(importlib.import_module(f"{_PACKAGE}.necro.__main__").main())


def _restart_in_newer_python() -> None:
    """Return only if there is none. The old Python stays first on PATH, for the project's tests."""
    _hide_our_modules()
    import subprocess

    on_path = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    hermes_home = os.environ.get("HERMES_HOME") or os.path.expanduser("~/.hermes")
    folders = [*on_path, *_USUAL_FOLDERS, os.path.join(hermes_home, "hermes-agent/venv/bin")]
    for folder in folders:
        for name in ("python3", "python3.14", "python3.13", "python3.12", "python3.11"):
            # It names itself, since a version manager's shim would also change PATH.
            argv = [os.path.join(folder, name), "-I", "-S", "-c", _PRINT_IF_NEW_ENOUGH]
            try:
                answer = subprocess.check_output(argv, stderr=subprocess.DEVNULL)
            except (OSError, subprocess.CalledProcessError):
                continue
            if python := os.fsdecode(answer).strip():
                os.execv(python, [python, "-I", _HERE, *sys.argv[1:]])


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        _restart_in_newer_python()
        sys.stderr.write("necro needs Python 3.11 or later. Install one, and put it on PATH.\n")
        sys.exit(2)
    if __package__:
        sys.exit(main())
    sys.exit(_run_as_folder())

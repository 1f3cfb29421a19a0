#!/usr/bin/env python3
"""Starts the terminal command, as `necro` or as `python3 <plugin folder>/necro`."""

import gc
import os
import sys

_PACKAGE = "contract_necromancer"


def main() -> int:
    gc.set_threshold(100_000)  # the process is short-lived and makes few reference cycles
    from .system import platforms

    if not platforms.is_supported():
        return platforms.refuse_command(sys.argv[1:])
    from .cli import terminal

    return terminal.main(sys.argv[1:])


def _run_as_folder() -> int:
    """Load the checkout under its package name, whatever its folder is called."""
    here = os.path.dirname(os.path.realpath(__file__))
    # Our modules must not shadow the standard library's.
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    import importlib.util

    root = os.path.dirname(here)
    spec = importlib.util.spec_from_file_location(
        _PACKAGE, os.path.join(root, "__init__.py"), submodule_search_locations=[root]
    )
    assert spec and spec.loader
    package = importlib.util.module_from_spec(spec)
    sys.modules[_PACKAGE] = package
    spec.loader.exec_module(package)
    return int(importlib.import_module(f"{_PACKAGE}.necro.__main__").main())


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.stderr.write("necro needs Python 3.11 or later. Run it with a newer python3.\n")
        sys.exit(2)
    if __package__:
        sys.exit(main())
    sys.exit(_run_as_folder())

"""Finds a project's own virtualenv."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

NAMES = (".venv", "venv")


def find(root: Path, cwd: str, paths: Collection[str]) -> Path | None:
    """Return the nearest usable virtualenv, from `cwd` up to the root.

    One that git tracks came from someone else, and is passed over.
    """
    start = PurePosixPath(cwd)
    for folder in (start, *start.parents):
        for name in NAMES:
            relative = folder / name
            if _is_usable(root / relative) and not _is_tracked(str(relative), paths):
                return root / relative
    return None


def _is_usable(folder: Path) -> bool:
    # Path's own checks would raise on a folder that we may not enter.
    has_python = any(os.path.isfile(folder / "bin" / name) for name in ("python3", "python"))
    return has_python and os.path.isfile(folder / "pyvenv.cfg")


def _is_tracked(relative: str, paths: Collection[str]) -> bool:
    inside = relative + "/"
    return any(path == relative or path.startswith(inside) for path in paths)

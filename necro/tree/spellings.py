"""A file system that ignores case, as macOS's does, gives one file many spellings."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path


def fold(path: str) -> str:
    """Return what all the spellings of a path have in common, whatever their case or accents."""
    return unicodedata.normalize("NFC", path).casefold()


def is_same_entry(first: str | Path, second: str | Path) -> bool:
    try:
        return os.path.samestat(os.lstat(first), os.lstat(second))
    except (OSError, ValueError):
        return False


def ignores_case(root: Path) -> bool:
    """Tell whether a project's file system ignores case, going by our own files there."""
    for name in ("necro.toml", ".necro"):
        # A file that really has one of these names must not decide it, either way.
        if all(os.path.lexists(root / other) for other in (name.upper(), name.title())):
            return True
    return False


class KnownSpellings:
    """Spells a path as we know it, as far as it leads through paths that we know."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_folded = {fold(path): path for path in paths}

    def respell(self, path: str) -> str:
        parts = path.split("/")
        for length in range(len(parts), 0, -1):
            if known := self._by_folded.get(fold("/".join(parts[:length]))):
                return "/".join([known, *parts[length:]])
        return path


def respell_start(path: str, folder: str) -> str:
    """Return an absolute path, starting with `folder` if it starts with another spelling of it."""
    depth = folder.count("/") + 1
    start = "/".join(path.split("/")[:depth])
    if start != folder and fold(start) == fold(folder) and is_same_entry(start, folder):
        return folder + path[len(start) :]
    return path

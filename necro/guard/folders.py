"""Walks, globs, copies and moves, on the disk as a tool call would leave it."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import islice

from .disk import Disk, EntryKind, resolve
from .unknown import UNKNOWN, GiveUp, is_known

WALK_ENTRIES = 10_000
COPIED_FILES = 2000
COPIED_TEXTS = 50  # of the new files in a copied folder, this many are read
GLOB_CHARS = 512

# Large, and never frozen. A walk names them and does not go in.
NOT_ENTERED = frozenset({".git", "node_modules", ".venv", "venv", ".tox", "site-packages"})
_MAGIC = re.compile(r"[*?[]")


def is_glob(text: str) -> bool:
    return _MAGIC.search(text) is not None


def matches(name: str, pattern: str) -> bool:
    if len(pattern) > GLOB_CHARS:
        raise GiveUp
    return fnmatchcase(name, pattern.replace("[^", "[!"))


def walk(
    disk: Disk, top: str, enter: Callable[[str], bool] = lambda _: True
) -> Iterator[tuple[str, EntryKind]]:
    """Paths relative to `top`, shallow ones first. `enter` is asked after a folder was yielded."""

    def everything() -> Iterator[tuple[str, EntryKind]]:
        folders = [""]
        for folder in folders:
            for name, kind in disk.list_entries(resolve(top, folder or ".")).items():
                yield folder + name, kind
                if kind is EntryKind.FOLDER and name not in NOT_ENTERED and enter(folder + name):
                    folders.append(f"{folder}{name}/")

    return islice(everything(), WALK_ENTRIES)


def glob(disk: Disk, cwd: str, pattern: str, deep: bool = False, hidden: bool = False) -> list[str]:
    """The matching paths, spelt as in the pattern. With `deep`, `**` is any number of folders."""
    if not is_known(resolve(cwd, pattern)) or len(pattern) > GLOB_CHARS:
        return [UNKNOWN]
    parts = pattern.split("/")
    found = [""]
    for position, part in enumerate(parts, 1):
        tail = "/" if position < len(parts) else ""
        if deep and part == "**":
            found = [path for start in found for path in _below(disk, cwd, start, tail, hidden)]
        elif is_glob(part):
            disk.budget.spend(5 * len(part))
            found = [
                start + name + tail
                for start in found
                for name, kind in disk.list_entries(resolve(cwd, start or ".")).items()
                if (hidden or part[0] == "." or name[0] != ".")
                and not (tail and kind is EntryKind.FILE)
                and matches(name, part)
            ]
        else:
            found = [start + part + tail for start in found]
    if is_glob(parts[-1]):
        return found
    return [path for path in found if disk.find_kind(resolve(cwd, path), follow=False)]


def _below(disk: Disk, cwd: str, start: str, tail: str, hidden: bool) -> Iterator[str]:
    def seen(path: str) -> bool:
        return hidden or not os.path.basename(path).startswith(".")

    if tail:
        yield start
    for path, kind in walk(disk, resolve(cwd, start or "."), seen):
        if seen(path) and (kind is EntryKind.FOLDER or not tail):
            yield start + path + tail


def find_destination(disk: Disk, source: str, target: str) -> str:
    """Where `source` lands: in the target if that is a folder, or else at the target itself."""
    return (
        resolve(target, os.path.basename(source))
        if disk.find_kind(target) is EntryKind.FOLDER
        else target
    )


def copy(
    disk: Disk,
    source: str,
    target: str,
    overwrite: bool = True,
    wanted: Callable[[str], bool] = lambda _: True,
) -> None:
    if disk.find_kind(source) is not EntryKind.FOLDER:
        if overwrite or not disk.find_kind(target):
            disk.write(target, disk.read(source))
        return
    if not is_known(target):
        return
    files = (p for p, kind in walk(disk, source, wanted) if kind is EntryKind.FILE and wanted(p))
    names = list(islice(files, COPIED_FILES))
    disk.make_folder(target)
    with disk.sweep():
        for count, name in enumerate(names):
            exists = disk.find_kind(resolve(target, name))
            if overwrite or not exists:
                read = exists or count < COPIED_TEXTS
                disk.write(
                    resolve(target, name), disk.read(resolve(source, name)) if read else UNKNOWN
                )


def move(disk: Disk, source: str, target: str) -> None:
    if source == target and is_known(source):
        return
    if disk.find_kind(source, follow=False) is EntryKind.FOLDER:
        copy(disk, source, target)
    else:
        disk.replace(target, disk.read(source))
    disk.remove(source)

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

# These are large and never frozen, so a walk names them but does not go in.
NOT_ENTERED = frozenset({".git", "node_modules", ".venv", "venv", ".tox", "site-packages"})
_WILDCARD = re.compile(r"[*?[]")


def is_glob(text: str) -> bool:
    return _WILDCARD.search(text) is not None


def matches(name: str, pattern: str) -> bool:
    if len(pattern) > GLOB_CHARS:
        raise GiveUp
    return fnmatchcase(name, pattern.replace("[^", "[!"))


def walk(
    disk: Disk, top: str, may_enter: Callable[[str], bool] = lambda _: True
) -> Iterator[tuple[str, EntryKind]]:
    """Yield the paths below `top`, relative to it, with the shallow ones first.

    `may_enter` is asked about a folder only after that folder has been yielded.
    """

    def walk_without_limit() -> Iterator[tuple[str, EntryKind]]:
        folders = [""]
        for folder in folders:
            for name, kind in disk.list_entries(resolve(top, folder or ".")).items():
                path = folder + name
                yield path, kind
                if kind is EntryKind.FOLDER and name not in NOT_ENTERED and may_enter(path):
                    folders.append(path + "/")

    return islice(walk_without_limit(), WALK_ENTRIES)


def glob(disk: Disk, cwd: str, pattern: str, deep: bool = False, hidden: bool = False) -> list[str]:
    """Return the matching paths, spelt as in the pattern.

    With `deep`, `**` is any number of folders. With `hidden`, a wildcard matches a leading dot.
    """
    if not is_known(resolve(cwd, pattern)) or len(pattern) > GLOB_CHARS:
        return [UNKNOWN]
    parts = pattern.split("/")
    paths = [""]
    for position, part in enumerate(parts, 1):
        slash = "/" if position < len(parts) else ""
        starts, paths = paths, []
        if deep and part == "**":
            for start in starts:
                paths += _match_any_depth(disk, cwd, start, slash, hidden)
        elif is_glob(part):
            disk.budget.spend(5 * len(part))
            for start in starts:
                paths += _match_entries(disk, cwd, start, part, slash, hidden)
        else:
            paths = [start + part + slash for start in starts]
    if is_glob(parts[-1]):
        return paths
    return [path for path in paths if disk.exists(resolve(cwd, path), follow=False)]


def _match_entries(
    disk: Disk, cwd: str, start: str, part: str, slash: str, hidden: bool
) -> Iterator[str]:
    for name, kind in disk.list_entries(resolve(cwd, start or ".")).items():
        if name[0] == "." and part[0] != "." and not hidden:
            continue
        if slash and kind is EntryKind.FILE:
            continue
        if matches(name, part):
            yield start + name + slash


def _match_any_depth(disk: Disk, cwd: str, start: str, slash: str, hidden: bool) -> Iterator[str]:
    def is_visible(path: str) -> bool:
        return hidden or not os.path.basename(path).startswith(".")

    if slash:
        yield start
    for path, kind in walk(disk, resolve(cwd, start or "."), is_visible):
        if is_visible(path) and (kind is EntryKind.FOLDER or not slash):
            yield start + path + slash


def find_destination(disk: Disk, source: str, target: str) -> str:
    """Return where `source` lands: in the target if that is a folder, or else at the target."""
    if disk.is_folder(target):
        return resolve(target, os.path.basename(source))
    return target


def copy(
    disk: Disk,
    source: str,
    target: str,
    overwrite: bool = True,
    is_included: Callable[[str], bool] = lambda _: True,
) -> None:
    if not disk.is_folder(source):
        if overwrite or not disk.exists(target):
            disk.write(target, disk.read(source))
        return
    if not is_known(target):
        return
    entries = walk(disk, source, is_included)
    files = (name for name, kind in entries if kind is EntryKind.FILE and is_included(name))
    names = list(islice(files, COPIED_FILES))
    disk.make_folder(target)
    with disk.sweep():
        for count, name in enumerate(names):
            path = resolve(target, name)
            exists = disk.exists(path)
            if exists and not overwrite:
                continue
            if exists or count < COPIED_TEXTS:
                disk.write(path, disk.read(resolve(source, name)))
            else:
                disk.write(path, UNKNOWN)


def move(disk: Disk, source: str, target: str) -> None:
    if source == target and is_known(source):
        return
    if disk.is_folder(source, follow=False):
        copy(disk, source, target)
    else:
        disk.replace(target, disk.read(source))
    disk.remove(source)

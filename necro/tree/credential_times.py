"""Notices an edit to a credential file that keeps its size, without opening the file."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from . import git

_INDEX_ENTRY = re.compile(r" (\w{40,}) 0\t([^\0]+)\0 +ctime: (\d+):(\d+)")


def read(root: Path, paths: Collection[str]) -> dict[str, str]:
    """Return "mtime ctime object" for each path. The object is the one in git's index, if any."""
    objects = _read_index_objects(root, paths)
    return {path: f"{_read_times(root / path)} {objects.get(path, '')}".rstrip() for path in paths}


def find_changed(root: Path, known: Mapping[str, str]) -> list[str]:
    """Return the paths that were written since `read` gave `known`.

    A file is left out if git wrote the same object again, as it does in a change of branch.
    """
    old_times = {path: entry.split()[:2] for path, entry in known.items()}
    old_objects = {path: entry.split()[2:] for path, entry in known.items()}  # one, or none
    written = [path for path in known if _read_times(root / path).split() != old_times[path]]
    objects = _read_index_objects(root, written)
    return [path for path in written if [objects.get(path)] != old_objects[path]]


def _read_times(path: Path) -> str:
    status = path.lstat()
    return f"{status.st_mtime_ns} {status.st_ctime_ns}"


def _read_index_objects(root: Path, paths: Collection[str]) -> dict[str, str]:
    """Return the index's object for each file that is untouched since git wrote or added it."""
    if not paths:
        return {}
    index = os.fsdecode(git.run(root, "ls-files", "-z", "--stage", "--debug") or b"")
    wanted = set(paths)
    objects = {}
    for name, path, seconds, nanoseconds in _INDEX_ENTRY.findall(index):
        if path not in wanted:
            continue
        if (root / path).lstat().st_ctime_ns == int(seconds) * 10**9 + int(nanoseconds):
            objects[path] = name
    return objects

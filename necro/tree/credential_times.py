"""Notices an edit to a credential file that keeps its size, without opening the file."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from . import git

_INDEX_ENTRY = re.compile(r" (\w{40,}) 0\t([^\0]+)\0 +ctime: (\d+):(\d+)")


class CredentialChanges(NamedTuple):
    written: list[str]
    # Only the ctime is new. A backup tool does that, but so does an edit that puts the mtime back.
    touched: list[str]


def read(root: Path, paths: Collection[str]) -> dict[str, str]:
    """Return "mtime ctime object" for each path. The object is the one in git's index, if any."""
    objects = _read_index_objects(root, paths)
    return {path: f"{_read_times(root / path)} {objects.get(path, '')}".rstrip() for path in paths}


def find_changes(root: Path, known: Mapping[str, str]) -> CredentialChanges:
    """Return the paths whose times are not as `read` gave them in `known`.

    A file is left out if git finds the same object in it, as after a change of branch.
    """
    old = {path: entry.split() for path, entry in known.items()}
    times = {path: _read_times(root / path).split() for path in known}
    differing = [path for path in known if times[path] != old[path][:2]]
    objects = _read_index_objects(root, [path for path in differing if old[path][2:]])
    changes = CredentialChanges([], [])
    for path in differing:
        old_mtime, _, *old_object = old[path]
        if old_object == [objects.get(path)]:
            continue
        if old_object or times[path][0] != old_mtime:
            changes.written.append(path)
        else:
            changes.touched.append(path)
    return changes


def _read_times(path: Path) -> str:
    status = path.lstat()
    return f"{status.st_mtime_ns} {status.st_ctime_ns}"


def _read_index_objects(root: Path, paths: Collection[str]) -> dict[str, str]:
    """Return the index's object for each file that git tracks, and that still holds that object."""
    if not paths:
        return {}
    index = os.fsdecode(git.run(root, "ls-files", "-z", "--stage", "--debug") or b"")
    wanted = set(paths)
    objects, stale = {}, []
    for name, path, seconds, nanoseconds in _INDEX_ENTRY.findall(index):
        if path not in wanted:
            continue
        objects[path] = name
        if (root / path).lstat().st_ctime_ns != int(seconds) * 10**9 + int(nanoseconds):
            stale.append(path)
    hashed = git.hash_files(root, stale)  # as the next `git status` would
    return {
        path: name
        for path, name in objects.items()
        if path not in stale or hashed.get(path) == name
    }

"""All that we may know of a credential file's content, beside its size, without opening it."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from . import git

_INDEX_ENTRY = re.compile(r" (\w{40,}) 0\t([^\0]+)\0 +ctime: (\d+):(\d+)")


def read(root: Path, paths: Collection[str]) -> dict[str, str]:
    """For each path: its mtime, its ctime, and the object that git holds for it, if any."""
    objects = _objects(root, paths)
    return {path: f"{_times(root / path)} {objects.get(path, '')}".rstrip() for path in paths}


def find_changed(root: Path, known: Mapping[str, str]) -> list[str]:
    """Those written since, unless git wrote the same object again, as in a change of branch."""
    then = {path: value.split() for path, value in known.items()}
    written = [path for path in known if _times(root / path).split() != then[path][:2]]
    objects = _objects(root, written)
    return [path for path in written if [objects.get(path)] != then[path][2:]]


def _times(path: Path) -> str:
    status = path.lstat()
    return f"{status.st_mtime_ns} {status.st_ctime_ns}"


def _objects(root: Path, paths: Collection[str]) -> dict[str, str]:
    """The index's object for each file that nobody has touched since git wrote or added it."""
    index = git.run(root, "ls-files", "-z", "--stage", "--debug") if paths else None
    wanted = set(paths)
    return {
        path: name
        for name, path, seconds, nanoseconds in _INDEX_ENTRY.findall(os.fsdecode(index or b""))
        if path in wanted
        and (root / path).lstat().st_ctime_ns == int(seconds) * 10**9 + int(nanoseconds)
    }

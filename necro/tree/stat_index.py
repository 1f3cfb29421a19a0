"""Has git look at the timestamps of a large project's files, which it does on every core.

git compares the files with an index that we wrote from our own `lstat`, in an empty repository. The
project's own index, flags and settings play no part. Whatever git does not confirm, we read again.
"""

import hashlib
import os
import stat
import struct
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..errors import CannotStart
from ..system.deadline import Deadline
from . import cache, digest, git
from .snapshot import Snapshot

# git compares whole seconds, and some file systems keep only every other one. So a file stays out
# of the index until any new write is sure to show.
_SETTLING_NS = 3_000_000_000
_LEAST_COVERAGE = 0.9  # of the project's files; below this the index is written anew
_SETTINGS = ("core.trustCtime=true", "core.checkStat=default", "core.preloadIndex=true")
_CACHE_HEADER = b"necro stat index 1\n"

# Version 2 of the format that git's manual gives in gitformat-index.
_INDEX_HEADER = struct.Struct(">4sII")
_ENTRY_HEADER = struct.Struct(">10I20sH")
_LOW_32_BITS = 0xFFFFFFFF
_LONGEST_NAME = 0xFFF
# No content is compared. But with any other object, git would take an empty file for a changed one.
_EMPTY_BLOB = hashlib.sha1(b"blob 0\0", usedforsecurity=False).digest()


class _IndexedFiles(NamedTuple):
    git_index: bytes
    decoy: str  # a file whose ctime is wrong there. A git that misses it is not believed.
    stat_keys: dict[str, int]  # of the others


class StatIndex:
    """The stat keys that one project's files once had, kept in a file."""

    def __init__(self, root: Path, file: Path) -> None:
        self._root = root
        self._file = file
        self._indexed = _IndexedFiles(b"", "", {})
        if record := cache.read_record(file, _CACHE_HEADER):
            index, decoy, paths, stat_keys = record
            pairs = zip(cache.unpack_texts(paths), cache.unpack_numbers(stat_keys), strict=True)
            self._indexed = _IndexedFiles(index, decoy, dict(pairs))

    def find_stat_keys(self, known: Snapshot, deadline: Deadline) -> Mapping[str, int]:
        """Return the present stat key of most of the files that an earlier scan found."""
        unchanged = _confirm_unchanged(self._root, self._indexed, deadline)
        if unchanged is None:
            return {}
        present = len(known.stat_keys) - known.stat_keys.count(0)
        if len(unchanged) >= _LEAST_COVERAGE * present:
            return unchanged
        indexed, others = _index_files(self._root, known.listing.paths, deadline)
        self._indexed = indexed
        paths, stat_keys = indexed.stat_keys.keys(), indexed.stat_keys.values()
        packed = (cache.pack_texts(paths), cache.pack_numbers(stat_keys))
        cache.write_record(self._file, _CACHE_HEADER, (indexed.git_index, indexed.decoy, *packed))
        return indexed.stat_keys | others


def _confirm_unchanged(
    root: Path, indexed: _IndexedFiles, deadline: Deadline
) -> dict[str, int] | None:
    """Return the stat keys that still hold, or None if git cannot tell."""
    if not indexed.stat_keys:
        return {}
    try:
        changed = _list_differing(root, indexed.git_index, deadline)
    except (CannotStart, OSError):
        return None
    if indexed.decoy not in changed:
        return None
    unchanged = indexed.stat_keys.copy()
    for path in changed:
        unchanged.pop(path, None)
    return unchanged


def _list_differing(root: Path, index: bytes, deadline: Deadline) -> list[str]:
    """Return the files whose times, size, inode or mode git finds to differ from an index."""
    with tempfile.TemporaryDirectory(prefix="necro-") as folder:
        repository = Path(folder)
        (repository / "objects").mkdir()
        (repository / "refs").mkdir()
        (repository / "HEAD").write_text("ref: refs/heads/none\n")
        (repository / "index").write_bytes(index)
        os.utime(repository / "index", (0, 0))  # or git would open any file that is newer
        options = [word for setting in _SETTINGS for word in ("-c", setting)]
        options += [f"--git-dir={repository}", f"--work-tree={root}"]
        output = git.run(root, *options, "diff-files", "--name-only", "-z", deadline=deadline)
    return git.split_names(output)


def _index_files(
    root: Path, paths: list[str], deadline: Deadline
) -> tuple[_IndexedFiles, dict[str, int]]:
    """Return a new index, and the stat keys of the paths that cannot be in it."""
    settled_ns = time.time_ns() - _SETTLING_NS
    entries: list[bytes] = []
    decoy, stat_keys, others = "", {}, {}
    for path, status in zip(paths, digest.read_statuses(root, paths, deadline), strict=True):
        mode = _choose_mode(status) if status else 0
        if not (status and mode and status.st_ctime_ns < settled_ns):
            others[path] = digest.compute_stat_key(status)
        elif decoy:
            stat_keys[path] = digest.compute_stat_key(status)
            entries.append(_build_entry(path, status, mode, status.st_ctime_ns))
        else:
            decoy = path
            entries.append(_build_entry(path, status, mode, status.st_ctime_ns - 10**9))
    body = b"".join([_INDEX_HEADER.pack(b"DIRC", 2, len(entries)), *entries])
    index = body + hashlib.sha1(body, usedforsecurity=False).digest()
    return _IndexedFiles(index, decoy, stat_keys), others


def _choose_mode(status: os.stat_result) -> int:
    """Return the mode that git gives a file or a link, or 0 for anything else."""
    if stat.S_ISREG(status.st_mode):
        return 0o100755 if status.st_mode & stat.S_IXUSR else 0o100644
    return stat.S_IFLNK if stat.S_ISLNK(status.st_mode) else 0


def _build_entry(path: str, status: os.stat_result, mode: int, ctime_ns: int) -> bytes:
    name = os.fsencode(path)
    times = (*divmod(ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
    facts = (status.st_dev, status.st_ino, mode, status.st_uid, status.st_gid, status.st_size)
    numbers = map(_LOW_32_BITS.__and__, times + facts)
    entry = _ENTRY_HEADER.pack(*numbers, _EMPTY_BLOB, min(len(name), _LONGEST_NAME)) + name
    return entry + b"\0" * (8 - len(entry) % 8)

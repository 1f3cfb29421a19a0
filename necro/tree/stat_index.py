"""Has git look at the timestamps of a large project's files, which it does on every core.

git compares the files with an index that we wrote from our own `lstat`, in an empty repository. The
project's own index, flags and settings play no part. Whatever git does not confirm, we read again.
"""

import hashlib
import os
import stat
import struct
import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..errors import CannotStart
from ..system.background import start_in_background
from ..system.deadline import Deadline
from . import cache, digest, git
from .snapshot import NO_STAT_KEYS, Snapshot, StatKeys

# git compares whole seconds, and some file systems keep only every other one. So a file stays out
# of the index until any new write is sure to show.
_SETTLING_NS = 3_000_000_000
_WORTH_AN_INDEX = 3000  # files
_LEAST_COVERAGE = 0.9  # of the project's files; below this the index is written anew
_SETTINGS = ("core.trustCtime=true", "core.checkStat=default", "core.preloadIndex=true")
_CACHE_HEADER = b"necro stat index 2\n"

# Version 2 of the format that git's manual gives in gitformat-index.
_INDEX_HEADER = struct.Struct(">4sII")
_ENTRY_HEADER = struct.Struct(">10I20sH")
_LOW_32_BITS = 0xFFFFFFFF
_LONGEST_NAME = 0xFFF
# No content is compared. But with any other object, git would take an empty file for a changed one.
_EMPTY_BLOB = hashlib.sha1(b"blob 0\0", usedforsecurity=False).digest()


class _IndexedFiles(NamedTuple):
    git_index: bytes = b""
    decoy: str = ""  # a file whose ctime is wrong there. A git that misses it is not believed.
    packed_paths: str = ""  # of the whole project at the time, sorted
    packed_stat_keys: bytes = b""  # 0 for a file that is not in the index


class StatComparison(NamedTuple):
    """git's comparison of the files with an index, which is under way."""

    indexed: _IndexedFiles
    wait_for_differing: Callable[[], list[str]]


class StatIndex:
    """The stat keys that one project's files once had. `file` keeps them, if its folder exists."""

    def __init__(self, root: Path, file: Path) -> None:
        self._root = root
        self._file = file
        self._indexed = _IndexedFiles(*cache.read_record(file, _CACHE_HEADER) or ())

    def start_comparison(self, deadline: Deadline) -> StatComparison | None:
        indexed = self._indexed
        if not indexed.decoy:
            return None
        wait = start_in_background(_list_differing, self._root, indexed.git_index, deadline)
        return StatComparison(indexed, wait)

    def find_stat_keys(
        self, comparison: StatComparison | None, known: Snapshot, deadline: Deadline
    ) -> StatKeys:
        """Return the present stat key of most files of a large project, and none of a small one."""
        unchanged = _read_unchanged(comparison) if comparison else NO_STAT_KEYS
        if unchanged is None:
            return NO_STAT_KEYS
        present = _count_present(known.stat_keys)
        is_covered = _count_present(unchanged.keys) >= _LEAST_COVERAGE * present
        if is_covered or present < _WORTH_AN_INDEX:
            return unchanged
        if not git.Checkout.find(self._root):  # there may be no git
            return unchanged
        indexed, stat_keys = _index_files(self._root, known.listing.paths, deadline)
        self._indexed = indexed
        if os.path.isdir(self._file.parent):
            cache.write_record(self._file, _CACHE_HEADER, tuple(indexed))
        return stat_keys


def _count_present(stat_keys: Sequence[int]) -> int:
    return len(stat_keys) - stat_keys.count(0)


def _read_unchanged(comparison: StatComparison) -> StatKeys | None:
    """Return the stat keys that git confirms, or None if git is not to be believed."""
    paths, indexed_keys = _unpack_stat_keys(comparison.indexed)
    keys = list(indexed_keys)
    differing = comparison.wait_for_differing()
    if comparison.indexed.decoy not in differing:
        return None
    for path in differing:
        position = bisect_left(paths, path)
        if path not in paths[position : position + 1]:  # git has spelt it in another way
            return None
        keys[position] = 0
    return StatKeys(paths, keys)


@lru_cache(maxsize=1)
def _unpack_stat_keys(indexed: _IndexedFiles) -> StatKeys:
    paths = cache.unpack_texts(indexed.packed_paths)
    return StatKeys(paths, cache.unpack_numbers(indexed.packed_stat_keys))


def _list_differing(root: Path, index: bytes, deadline: Deadline) -> list[str]:
    """Return the files whose times, size, inode or mode differ from an index. A fault gives []."""
    from tempfile import TemporaryDirectory  # a small project's hooks never need it

    with suppress(CannotStart, OSError), TemporaryDirectory(prefix="necro-") as folder:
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
    return []


def _index_files(
    root: Path, paths: list[str], deadline: Deadline
) -> tuple[_IndexedFiles, StatKeys]:
    """Return a new index, and the stat key of every path, whether it is in the index or not."""
    settled_ns = time.time_ns() - _SETTLING_NS
    stat_keys: list[int] = []
    entries: dict[str, bytes] = {}
    for path, status in zip(paths, digest.read_statuses(root, paths, deadline), strict=True):
        stat_keys.append(digest.compute_stat_key(status))
        if status and status.st_ctime_ns < settled_ns and (mode := _choose_mode(status)):
            error_ns = 0 if entries else 10**9  # the first is the decoy
            entries[path] = _build_entry(path, status, mode, status.st_ctime_ns - error_ns)
    if not entries:
        return _IndexedFiles(), StatKeys(paths, stat_keys)
    body = b"".join([_INDEX_HEADER.pack(b"DIRC", 2, len(entries)), *entries.values()])
    git_index = body + hashlib.sha1(body, usedforsecurity=False).digest()
    indexed_keys = (
        key if path in entries else 0 for path, key in zip(paths, stat_keys, strict=True)
    )
    indexed = _IndexedFiles(
        git_index, next(iter(entries)), cache.pack_texts(paths), cache.pack_numbers(indexed_keys)
    )
    return indexed, StatKeys(paths, stat_keys)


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

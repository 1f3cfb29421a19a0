"""Scans one project again and again, each time starting from what the last scan found."""

import os
from functools import partial
from pathlib import Path

from ..system.deadline import Deadline
from . import cache, snapshot
from .snapshot import EMPTY_SNAPSHOT, Snapshot
from .stat_index import StatIndex

_FILES_STORED_PER_HASH = 500  # in about the same time, if the file that is hashed is small
_SMALL_FILE_BYTES = 100_000


class ProjectScanner:
    """Its caches are in `folder`, where the next process finds them."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root = root
        self._file = folder / "snapshot"
        self._index = StatIndex(root, folder / "stat-index")
        self._last = self._stored = EMPTY_SNAPSHOT

    def take_snapshot(self, deadline: Deadline) -> Snapshot:
        comparison = self._index.start_comparison(deadline)  # first, so git works while we load
        if self._last is EMPTY_SNAPSHOT:
            self._last = self._stored = cache.load(self._file)
        known = self._last
        find_stat_keys = partial(self._index.find_stat_keys, comparison, known, deadline)
        self._last = taken = snapshot.take(self._root, deadline, known, find_stat_keys)
        return taken

    def save(self) -> None:
        last = self._last
        if last is not EMPTY_SNAPSHOT and not self._is_nearly_stored(last):
            cache.save(self._file, last)
            self._stored = last

    def _is_nearly_stored(self, taken: Snapshot) -> bool:
        """Tell whether it is quicker to hash a few files again than to store every digest."""
        stored = self._stored
        if not stored.listing.key or stored.listing.key != taken.listing.key:
            return False
        stale = stored.racy.union(taken.list_written_since(stored))
        if len(stale) > len(taken.listing.paths) // _FILES_STORED_PER_HASH:
            return False
        try:
            return all(os.lstat(self._root / path).st_size < _SMALL_FILE_BYTES for path in stale)
        except OSError:  # one was removed
            return False

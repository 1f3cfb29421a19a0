"""The digest of every project file at one moment, hashing only what may have changed."""

import operator
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

from ..system.background import start_in_background
from ..system.deadline import Deadline
from . import digest, git
from .listing import Listing, list_files

_WORTH_A_THREAD = 2000  # files


@dataclass(frozen=True)
class Snapshot:
    """Three lists in step. A path that is listed but absent has the digest ABSENT."""

    listing: Listing
    stat_keys: list[int] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    racy: frozenset[str] = frozenset()
    outer: Listing | None = None  # where nested repositories were opened: the listing before that

    @property
    def listed(self) -> Listing:
        return self.outer or self.listing

    @cached_property
    def digests(self) -> Mapping[str, str]:
        return dict(compress(zip(self.listing.paths, self.values, strict=True), self.values))

    def list_changed_since(self, earlier: "Snapshot") -> list[str]:
        """The paths added, removed or given other content."""
        if self.listing.paths == earlier.listing.paths:
            return list(compress(self.listing.paths, map(operator.ne, self.values, earlier.values)))
        return sorted({path for path, _ in self.digests.items() ^ earlier.digests.items()})

    def list_written_since(self, earlier: "Snapshot") -> list[str]:
        """The paths changed, and those written again with the same content."""
        if self.listing.paths == earlier.listing.paths:
            marked = set(
                compress(self.listing.paths, map(operator.ne, self.stat_keys, earlier.stat_keys))
            )
        else:
            marked = {path for path, _ in self._by_mark().items() ^ earlier._by_mark().items()}
        return sorted(marked.union(self.list_changed_since(earlier)))

    def _by_mark(self) -> dict[str, int]:
        return dict(compress(zip(self.listing.paths, self.stat_keys, strict=True), self.values))


EMPTY_SNAPSHOT = Snapshot(Listing([]))


def take(root: Path, deadline: Deadline, known: Snapshot = EMPTY_SNAPSHOT) -> Snapshot:
    """Look at the project. A file whose mark is as in `known` is not read again."""
    if len(known.listed.paths) < _WORTH_A_THREAD:
        outer = list_files(root, deadline, known.listed)
        snapshot = scan_paths(root, outer, deadline, known)
    else:
        snapshot = _while_git_lists(root, deadline, known)
    if digest.FOLDER not in snapshot.values:
        return snapshot
    opened = Listing(_with_nested(root, snapshot.listing, deadline))
    whole = scan_paths(root, opened, deadline, _merged(known, snapshot))
    return replace(whole, outer=snapshot.listing)


def _while_git_lists(root: Path, deadline: Deadline, known: Snapshot) -> Snapshot:
    """Read the marks of the files that were there last time, and then of any others."""
    reader = digest.FileHasher(root, deadline)
    listed = start_in_background(list_files, root, deadline, known.listed)
    stat_keys = digest.read_stat_keys(root, known.listed.paths, deadline)
    listing = listed()
    if listing.paths != known.listed.paths:
        by_path = dict(zip(known.listed.paths, stat_keys, strict=True))
        added = [path for path in listing.paths if path not in by_path]
        by_path.update(zip(added, digest.read_stat_keys(root, added, deadline), strict=True))
        stat_keys = list(map(by_path.__getitem__, listing.paths))
    return _with_digests(root, listing, stat_keys, reader, known)


def scan_paths(root: Path, listing: Listing, deadline: Deadline, known: Snapshot) -> Snapshot:
    """The snapshot of exactly these paths."""
    reader = digest.FileHasher(root, deadline)
    stat_keys = digest.read_stat_keys(root, listing.paths, deadline)
    return _with_digests(root, listing, stat_keys, reader, known)


def _with_digests(
    root: Path, listing: Listing, stat_keys: list[int], reader: digest.FileHasher, known: Snapshot
) -> Snapshot:
    paths = listing.paths
    # A folder that was moved away and linked to keeps the marks of its files.
    if linked := tuple(f"{f}/" for f in listing.folders if os.path.islink(f"{root}/{f}")):
        stat_keys = [
            0 if path.startswith(linked) else m for path, m in zip(paths, stat_keys, strict=True)
        ]
    old_keys, values = _aligned(known, paths)
    stale = set(compress(range(len(paths)), map(operator.ne, stat_keys, old_keys)))
    if known.racy:
        stale.update(compress(range(len(paths)), map(known.racy.__contains__, paths)))
    for index in sorted(stale):
        values[index] = reader.digest(paths[index])
    return Snapshot(listing, stat_keys, values, frozenset(reader.racy))


def _aligned(known: Snapshot, paths: list[str]) -> tuple[list[int], list[str]]:
    if known.listing.paths == paths:
        return known.stat_keys, list(known.values)
    place = dict(zip(known.listing.paths, range(len(known.stat_keys)), strict=True))
    indexes = [place.get(path, -1) for path in paths]
    stat_keys, values = [*known.stat_keys, -1], [*known.values, digest.ABSENT]  # hash() is never -1
    return [stat_keys[i] for i in indexes], [values[i] for i in indexes]


def _merged(old: Snapshot, new: Snapshot) -> Snapshot:
    paths = old.listing.paths + new.listing.paths
    racy = old.racy | new.racy
    return Snapshot(Listing(paths), old.stat_keys + new.stat_keys, old.values + new.values, racy)


def _with_nested(root: Path, listing: Listing, deadline: Deadline) -> list[str]:
    """The listing with each submodule or nested repository replaced by its files."""
    paths = []
    for path in listing.paths:
        folder = os.path.join(root, path)
        if not os.path.isdir(folder) or os.path.islink(folder):
            paths.append(path)
            continue
        checkout = git.Checkout.find(root / path)
        if checkout and checkout.top == root / path and not checkout.is_linked_worktree:
            inner = _with_nested(checkout.top, list_files(checkout.top, deadline), deadline)
            paths += [f"{path}/{name}" for name in inner]
    return sorted(paths)

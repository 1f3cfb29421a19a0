"""The digest of every project file at one moment, hashing only what may have changed.

Lists are compared and filtered with `map` and `compress`. That is denser than a loop, but it runs
in C, and every turn does it several times for every file.
"""

import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, repeat
from pathlib import Path
from typing import NamedTuple

from ..system.background import start_in_background
from ..system.deadline import Deadline
from . import digest, git
from .listing import Listing, list_files

_UNKNOWN_STAT_KEY = -1  # differs from every real one, since hash() never gives -1


@dataclass(frozen=True)
class Snapshot:
    """A listing, with a stat key and a digest for each of its paths, in the same order."""

    listing: Listing
    stat_keys: list[int] = field(default_factory=list)
    ordered_digests: list[str] = field(default_factory=list)  # ABSENT for a path that is gone
    racy: frozenset[str] = frozenset()  # to be hashed again even if their stat keys stay the same
    outer: Listing | None = None  # `listing` before the files of nested repositories were added

    @property
    def listed(self) -> Listing:
        """The listing as `list_files` gave it, in which a nested repository is one path."""
        return self.outer or self.listing

    @cached_property
    def digests(self) -> Mapping[str, str]:
        """The digest of each path that is present."""
        pairs = zip(self.listing.paths, self.ordered_digests, strict=True)
        return dict(compress(pairs, self.ordered_digests))

    def list_changed_since(self, earlier: "Snapshot") -> list[str]:
        """Return the paths that were added, removed or given other content."""
        if self is earlier:
            return []
        if self.listing.paths == earlier.listing.paths:
            differs = map(operator.ne, self.ordered_digests, earlier.ordered_digests)
            return list(compress(self.listing.paths, differs))
        return sorted({path for path, _ in self.digests.items() ^ earlier.digests.items()})

    def list_written_since(self, earlier: "Snapshot") -> list[str]:
        """Return the paths that changed, and those written again with the same content."""
        if self is earlier:
            return []
        if self.listing.paths == earlier.listing.paths:
            differs = map(operator.ne, self.stat_keys, earlier.stat_keys)
            written = set(compress(self.listing.paths, differs))
        else:
            unshared = self._index_stat_keys().items() ^ earlier._index_stat_keys().items()
            written = {path for path, _ in unshared}
        return sorted(written.union(self.list_changed_since(earlier)))

    def _index_stat_keys(self) -> dict[str, int]:
        """Return the stat key of each path that is present."""
        pairs = zip(self.listing.paths, self.stat_keys, strict=True)
        return dict(compress(pairs, self.ordered_digests))


EMPTY_SNAPSHOT = Snapshot(Listing([]))


class TimedSnapshot(NamedTuple):
    snapshot: Snapshot
    began_ns: int  # before any file was looked at


class StatKeys(NamedTuple):
    """The present stat key of each of some sorted paths, or 0 where it is not known."""

    paths: Sequence[str] = ()
    keys: Sequence[int] = ()

    def align_to(self, paths: list[str]) -> list[int]:
        if paths == self.paths:
            return list(self.keys)
        return list(map(dict(zip(self.paths, self.keys, strict=True)).get, paths, repeat(0)))


NO_STAT_KEYS = StatKeys()


def take(
    root: Path,
    deadline: Deadline,
    known: Snapshot = EMPTY_SNAPSHOT,
    find_stat_keys: Callable[[], StatKeys] = StatKeys,
) -> Snapshot:
    """Scan the project. A file whose stat key is the same as in `known` is not read again.

    `find_stat_keys` is a quicker way to the present keys of some files. It runs while git lists.
    """
    wait_for_listing = start_in_background(list_files, root, deadline, known.listed)
    found = find_stat_keys()
    listing = wait_for_listing()
    snapshot = scan_paths(root, listing, deadline, known, found)
    if digest.FOLDER not in snapshot.ordered_digests:  # so there is no nested repository
        return snapshot
    expanded = Listing(_expand_nested_repositories(root, snapshot.listing, deadline))
    with_nested = scan_paths(root, expanded, deadline, _merge(known, snapshot), found)
    return replace(with_nested, outer=snapshot.listing)


def scan_paths(
    root: Path,
    listing: Listing,
    deadline: Deadline,
    known: Snapshot,
    found: StatKeys = NO_STAT_KEYS,
) -> Snapshot:
    """Return the snapshot of exactly these paths. `found` has the present stat keys of some."""
    hasher, paths = digest.FileHasher(root, deadline), listing.paths
    stat_keys = found.align_to(paths)
    unread = list(compress(range(len(paths)), map(operator.not_, stat_keys)))
    read = digest.read_stat_keys(root, [paths[index] for index in unread], deadline)
    for index, stat_key in zip(unread, read, strict=True):
        stat_keys[index] = stat_key
    return _hash_stale_files(root, listing, stat_keys, hasher, known)


def _hash_stale_files(
    root: Path, listing: Listing, stat_keys: list[int], hasher: digest.FileHasher, known: Snapshot
) -> Snapshot:
    paths = listing.paths
    stat_keys = _clear_keys_behind_links(root, listing, stat_keys)
    if listing is known.listing and stat_keys == known.stat_keys and not known.racy:
        return known  # with all that has been worked out from it
    known_keys, digests = _align_to_paths(known, paths)
    indexes = range(len(paths))
    stale = set(compress(indexes, map(operator.ne, stat_keys, known_keys)))
    if known.racy:
        stale.update(compress(indexes, map(known.racy.__contains__, paths)))
    for index in sorted(stale):
        digests[index] = hasher.digest(paths[index])
    return Snapshot(listing, stat_keys, digests, frozenset(hasher.racy))


def _clear_keys_behind_links(root: Path, listing: Listing, stat_keys: list[int]) -> list[int]:
    """Count files as absent if their folder was moved and linked to, which keeps their keys."""
    links = tuple(f"{folder}/" for folder in listing.folders if os.path.islink(f"{root}/{folder}"))
    if not links:
        return stat_keys
    pairs = zip(listing.paths, stat_keys, strict=True)
    return [0 if path.startswith(links) else stat_key for path, stat_key in pairs]


def _align_to_paths(known: Snapshot, paths: list[str]) -> tuple[list[int], list[str]]:
    """Return the known stat keys, and a copy of the known digests, in the order of `paths`."""
    if known.listing.paths == paths:
        return known.stat_keys, list(known.ordered_digests)
    index_by_path = dict(zip(known.listing.paths, range(len(known.stat_keys)), strict=True))
    # A new path gets the index -1, and so the entry that is added at the end of each list.
    indexes = [index_by_path.get(path, -1) for path in paths]
    stat_keys = [*known.stat_keys, _UNKNOWN_STAT_KEY]
    digests = [*known.ordered_digests, digest.ABSENT]
    return [stat_keys[index] for index in indexes], [digests[index] for index in indexes]


def _merge(old: Snapshot, new: Snapshot) -> Snapshot:
    """Join two snapshots for use as `known`. For a path that is in both, `new` counts."""
    return Snapshot(
        Listing(old.listing.paths + new.listing.paths),
        old.stat_keys + new.stat_keys,
        old.ordered_digests + new.ordered_digests,
        old.racy | new.racy,
    )


def _expand_nested_repositories(root: Path, listing: Listing, deadline: Deadline) -> list[str]:
    """Return the paths, with each submodule or nested repository replaced by its files."""
    paths = []
    for path in listing.paths:
        folder = os.path.join(root, path)
        if not os.path.isdir(folder) or os.path.islink(folder):
            paths.append(path)
            continue
        checkout = git.Checkout.find(root / path)
        if checkout and checkout.top == root / path and not checkout.is_linked_worktree:
            nested = list_files(checkout.top, deadline)
            names = _expand_nested_repositories(checkout.top, nested, deadline)
            paths += [f"{path}/{name}" for name in names]
    return sorted(paths)

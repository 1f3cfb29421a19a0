"""Reads the present state of the files that a contract freezes and pins."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..contracts import pins
from ..contracts.config import CONFIG_FILE
from ..contracts.lock import FrozenFiles, Scope
from ..errors import BadFile
from ..system import documents
from ..system.bounded_cache import BoundedCache
from ..system.deadline import Deadline
from ..tree import digest, listing
from ..tree.kinds import is_junk
from ..tree.listing import Listing
from ..tree.snapshot import EMPTY_SNAPSHOT, Snapshot, scan_paths

# Frozen files never rely on a cache on disk, which an agent could write.
_snapshots: BoundedCache[tuple[Path, Scope], Snapshot] = BoundedCache(16)
_selections: BoundedCache[Scope, tuple[int, list[str]]] = BoundedCache(16)


@dataclass(frozen=True)
class Scan:
    frozen: FrozenFiles
    snapshot: Snapshot  # of every frozen file, and every file that a pin looks into
    unreadable: Mapping[str, BadFile]


def scan_frozen_files(
    root: Path, scope: Scope, listed: Listing, deadline: Deadline, also: Collection[str] = ()
) -> Scan:
    """`also` names paths to look at even if they are ignored and deep in the project."""
    committed = _selected(scope, listed)
    unlisted = {*_beside_and_below(root, scope, deadline), *also}.difference(committed)
    ignored = {
        path for path in unlisted if scope.files.matches(path) or scope.any_pin.matches(path)
    }
    paths = sorted({*committed, *ignored} - {CONFIG_FILE})
    if scope.outputs:  # settings that a runner loads are no output, wherever they lie
        loaded = set(scope.whole_pins.select(list(also)))
        paths = [path for path in paths if path in loaded or not scope.outputs.matches(path)]
    snapshot = scan_paths(
        root, Listing(paths), deadline, _snapshots.get((root, scope), EMPTY_SNAPSHOT)
    )
    _snapshots.put((root, scope), snapshot)

    present = {
        p: d for p, d in snapshot.digests.items() if d not in (digest.FOLDER, digest.SPECIAL)
    }
    files = {path: present[path] for path in scope.files.select(present)}
    pinned, unreadable = {}, {}
    for path in sorted(present.keys() - files.keys()):
        try:
            if fields := _pinned(root, scope, path, present[path]):
                pinned[path] = fields
        except BadFile as error:
            unreadable[path] = error
    held = FrozenFiles(files, pinned, frozenset(p for p in ignored if p in files or p in pinned))
    return Scan(held, snapshot, unreadable)


def _selected(scope: Scope, listed: Listing) -> list[str]:
    key, paths = _selections.get(scope, (0, []))
    if not key or key != listed.key:
        paths = scope.files.select(listed.paths) + scope.any_pin.select(listed.paths)
        _selections.put(scope, (listed.key, paths))
    return paths


def _beside_and_below(root: Path, scope: Scope, deadline: Deadline) -> set[str]:
    """Where an ignored file still shapes the run: frozen folders, and where settings live."""
    found: set[str] = set()
    reader = digest.FileHasher(root, deadline)
    starts = [*scope.files.starts.items(), *scope.any_pin.starts.items()]
    for start, whole in starts:
        if whole and reader.is_reachable(start):
            found.update(listing.walk(root, start, deadline))
    for folder in {"", scope.cwd, *(start for start, whole in starts if not whole)}:
        prefix = folder and folder + "/"
        with suppress(OSError):
            names = os.listdir(root / folder) if reader.is_reachable(prefix + "x") else []
            found.update(prefix + name for name in names if not is_junk(name))
    return found


def _pinned(root: Path, scope: Scope, path: str, value: str) -> dict[str, str]:
    if scope.whole_pins.matches(path) or value.startswith((digest.LINK, digest.SIZE)):
        return {"": value}
    return digest_pinned_fields(scope, path, documents.read_bytes(root / path, path) or b"")


def digest_pinned_fields(scope: Scope, path: str, data: bytes) -> dict[str, str]:
    """The digests of the pinned fields, were `data` the content of `path`."""
    wanted = scope.find_field_pins(path)
    document = pins.parse_fields(path, data) if wanted else {}
    return {key: d for pin in wanted for key, d in pins.digest_fields(document, pin).items()}

"""Keeps the last snapshot on disk, so that a new process need not hash every file."""

import marshal
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import NecroError
from ..system import storage
from .listing import Listing
from .snapshot import EMPTY_SNAPSHOT, Snapshot

# The file holds this header, a checksum of the body, and the body.
_HEADER = b"necro snapshot 1\n"
_CHECKSUM_BYTES = 4


def load(file: Path) -> Snapshot:
    """Return the stored snapshot, or an empty one if it is missing, damaged or in another form."""
    try:
        return _parse(file.read_bytes())
    except (OSError, ValueError, EOFError, TypeError):
        return EMPTY_SNAPSHOT


def _parse(data: bytes) -> Snapshot:
    body = memoryview(data)[len(_HEADER) + _CHECKSUM_BYTES :]
    if not data.startswith(_HEADER + _compute_checksum(body)):
        return EMPTY_SNAPSHOT
    key, paths, folders, stat_keys, digests, racy = marshal.loads(body)
    if not len(paths) == len(stat_keys) == len(digests):
        return EMPTY_SNAPSHOT
    return Snapshot(Listing(paths, key, folders), stat_keys, digests, racy)


def save(file: Path, snapshot: Snapshot) -> None:
    record = (
        snapshot.listing.key,
        snapshot.listing.paths,
        snapshot.listing.folders,
        snapshot.stat_keys,
        snapshot.ordered_digests,
        snapshot.racy,
    )
    body = marshal.dumps(record, 2)  # later versions spend their time on shared references
    with suppress(NecroError):  # a reader does without a cache that could not be written
        storage.write(file, _HEADER + _compute_checksum(body) + body, durable=False)


def save_mapping(file: Path, mapping: Mapping[str, str]) -> None:
    """Store strings by key, for `load` to give back as its `digests`."""
    listing = Listing(list(mapping), known_folders=set())
    save(file, Snapshot(listing, [0] * len(mapping), list(mapping.values())))


def _compute_checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES)

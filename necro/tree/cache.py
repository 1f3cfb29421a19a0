"""Keeps what a scan found on disk, so that a new process need not read every file."""

import marshal
import zlib
from array import array
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import NecroError
from ..system import storage
from .listing import Listing
from .snapshot import EMPTY_SNAPSHOT, Snapshot

_HEADER = b"necro snapshot 1\n"
_CHECKSUM_BYTES = 4


def load(file: Path) -> Snapshot:
    """Return the stored snapshot, or an empty one if it is missing, damaged or in another form."""
    try:
        key, paths, folders, stat_keys, digests, racy = read_record(file, _HEADER)
        if isinstance(paths, str):  # the first release stored plain lists
            paths, digests = unpack_texts(paths), unpack_texts(digests)
            stat_keys = unpack_numbers(stat_keys)
        if len(paths) == len(stat_keys) == len(digests):
            return Snapshot(Listing(paths, key, folders), stat_keys, digests, racy)
    except (ValueError, TypeError):
        pass
    return EMPTY_SNAPSHOT


def save(file: Path, snapshot: Snapshot) -> None:
    record = (
        snapshot.listing.key,
        pack_texts(snapshot.listing.paths),
        snapshot.listing.folders,
        pack_numbers(snapshot.stat_keys),
        pack_texts(snapshot.ordered_digests),
        snapshot.racy,
    )
    write_record(file, _HEADER, record)


def save_mapping(file: Path, mapping: Mapping[str, str]) -> None:
    """Store strings by key, for `load` to give back as its `digests`."""
    listing = Listing(list(mapping), known_folders=set())
    save(file, Snapshot(listing, [0] * len(mapping), list(mapping.values())))


def write_record(file: Path, header: bytes, record: tuple[Any, ...]) -> None:
    """Store the header, a checksum of the record, and the record."""
    body = marshal.dumps(record)
    with suppress(NecroError):  # a reader does without a cache that could not be written
        storage.write(file, header + _compute_checksum(body) + body, durable=False)


def read_record(file: Path, header: bytes) -> Any:
    """Return what `write_record` stored, or None if it is missing, damaged or in another form."""
    with suppress(OSError, ValueError, EOFError, TypeError):
        data = file.read_bytes()
        body = memoryview(data)[len(header) + _CHECKSUM_BYTES :]
        if data.startswith(header + _compute_checksum(body)):
            return marshal.loads(body)
    return None


def _compute_checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES)


def pack_texts(texts: Iterable[str]) -> str:
    """Join a long list, since marshal is several times quicker with one value than with many."""
    return "\0".join([*texts, ""])


def unpack_texts(packed: str) -> list[str]:
    return packed.split("\0")[:-1]


def pack_numbers(numbers: Iterable[int]) -> bytes:
    return array("q", list(numbers)).tobytes()


def unpack_numbers(packed: bytes) -> list[int]:
    return array("q", packed).tolist()

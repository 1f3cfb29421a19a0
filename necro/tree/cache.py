"""Keeps the last snapshot on disk, so that a new process need not hash every file."""

import marshal
import zlib
from contextlib import suppress
from pathlib import Path

from ..errors import NecroError
from ..system import storage
from .listing import Listing
from .snapshot import EMPTY_SNAPSHOT, Snapshot

_HEAD = b"necro snapshot 1\n"


def load(file: Path) -> Snapshot:
    """The stored snapshot. One that is missing, damaged or of another version is empty."""
    with suppress(OSError, ValueError, EOFError, TypeError):
        data = file.read_bytes()
        body = memoryview(data)[len(_HEAD) + 4 :]
        if data.startswith(_HEAD + zlib.crc32(body).to_bytes(4)):
            key, paths, folders, stat_keys, values, racy = marshal.loads(body)
            if len(paths) == len(stat_keys) == len(values):
                return Snapshot(Listing(paths, key, folders), stat_keys, values, racy)
    return EMPTY_SNAPSHOT


def save(file: Path, snapshot: Snapshot) -> None:
    listing = snapshot.listing
    listed = (listing.key, listing.paths, listing.folders)
    record = (*listed, snapshot.stat_keys, snapshot.values, snapshot.racy)
    body = marshal.dumps(record, 2)  # later versions spend their time on shared references
    with suppress(NecroError):
        storage.write(file, _HEAD + zlib.crc32(body).to_bytes(4) + body, durable=False)

"""Keeps the plugin's data from growing for ever. limits.py has the bounds."""

import os
import re
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from .. import limits

_DIGEST = re.compile(rb"[0-9a-f]{64}")
# The records that may name a copy. Snapshots and caches name every file, so they are not read.
_RECORDS = ("approvals.json", "committed.json", "history.json")
_LOCK = re.compile(rb'"lock": "([0-9a-f]{64})"')


def keep_newest(folder: Path, count: int, *, spare: Collection[str] = ()) -> None:
    """Remove all but the newest entries of a folder, and those named in `spare`."""
    with suppress(OSError):  # what stays behind only takes room
        names = set(os.listdir(folder)).difference(spare)
        if len(names) <= count:
            return
        entries = sorted(
            (folder / name for name in names), key=lambda path: path.lstat().st_mtime_ns
        )
        for old in entries[: len(entries) - count]:
            if old.is_dir() and not old.is_symlink():
                shutil.rmtree(old)
            else:
                old.unlink()


def prune_copies(plugin_data: Path) -> None:
    """Remove the older of the copies that no project's records or locks name."""
    folder = plugin_data / "copies"
    with suppress(OSError):  # a record that cannot be read may need any of them
        needed = _list_needed_copies(plugin_data)
        # A turn or a freeze that is under way may need a copy that no record names yet.
        since = time.time() - limits.NEW_COPY_SECONDS
        needed.update(entry.name for entry in os.scandir(folder) if entry.stat().st_mtime > since)
        keep_newest(folder, limits.SPARE_COPIES, spare=needed)


def _list_needed_copies(plugin_data: Path) -> set[str]:
    needed: set[bytes] = set()
    for name in _RECORDS:
        for record in plugin_data.glob(f"projects/*/{name}"):
            text = record.read_bytes()
            needed.update(_DIGEST.findall(text))
            for lock_hash in set(_LOCK.findall(text)):
                with suppress(FileNotFoundError):
                    lock_copy = plugin_data / "copies" / lock_hash.decode()
                    needed.update(_DIGEST.findall(lock_copy.read_bytes()))
    return {digest.decode() for digest in needed}

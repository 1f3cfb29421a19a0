"""Where receipts are kept: .necro/receipts/, and the plugin's data for uncommitted earlier ones."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from .. import limits
from ..contracts.lock import Lock
from ..contracts.results import CheckResult
from ..errors import BadFile, Refusal
from ..state import history
from ..state.project import Project
from ..system import documents, storage
from ..tree import cache, digest, git
from ..tree.listing import Listing
from ..tree.snapshot import Snapshot
from .format import Receipt, ReceiptEntry, collapse_folders, parse_receipt, select_covered_files

FOLDER = ".necro/receipts"
_NAME = re.compile(r"[0-9a-f]{64}\.json")
_KEPT_LISTINGS = 20


@dataclass(frozen=True)
class StoredReceipt:
    """A receipt file. `receipt` is None, and `problem` says why, if it cannot be believed."""

    path: Path
    receipt: Receipt | None
    problem: BadFile | None = None
    crlf: bool = False

    @property
    def hash(self) -> str:
        return self.path.stem


def load(path: Path) -> StoredReceipt:
    try:
        data = _genuine(path)
        return StoredReceipt(path, parse_receipt(data, _label(path)), crlf=b"\r\n" in data)
    except BadFile as error:
        return StoredReceipt(path, None, error)


def _genuine(path: Path) -> bytes:
    """The bytes of a receipt, which may have been checked out with CRLF. Raises BadFile."""
    if not _NAME.fullmatch(path.name):  # and so no other file, a credential above all, is read
        raise BadFile(path.name, "is not named as a receipt is: its SHA-256, then .json.")
    data = documents.read_bytes(path, _label(path), limits.STORED_BYTES) or b""
    crlf = data.count(b"\r\n") == data.count(b"\n") > 0
    if digest.hash_bytes(data.replace(b"\r\n", b"\n") if crlf else data) != path.stem:
        raise BadFile(_label(path), "was altered: its name is not its SHA-256.")
    return data


def _label(path: Path) -> str:
    return f"the receipt {path.stem[:8]}"


def list_files(project: Project) -> list[Path]:
    found: dict[str, Path] = {}
    for folder in (project.data / "receipts", _folder(project)):
        with suppress(OSError):
            found |= {name: folder / name for name in os.listdir(folder) if _NAME.fullmatch(name)}
    return list(found.values())


def require_any(project: Project) -> None:
    if not list_files(project):
        raise Refusal("there is no receipt here. `necro check` leaves one when the tests pass.")


def load_newest_first(project: Project) -> list[StoredReceipt]:
    return sorted(map(load, list_files(project)), key=_age, reverse=True)


def _age(stored: StoredReceipt) -> tuple[str, int]:
    written = stored.path.lstat().st_mtime_ns
    return stored.receipt.time if stored.receipt else _time(written / 1e9), written


def _time(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def load_named(project: Project, wanted: str, folder: Path) -> StoredReceipt:
    """The receipt at a path, or the one whose hash starts with `wanted`."""
    path = folder / os.path.expanduser(wanted)
    if os.path.lexists(path) and not os.path.isdir(path):
        return load(path)
    prefix = Path(wanted.strip()).name.lower().removesuffix(".json").rstrip(".…")
    matches = [path for path in list_files(project) if prefix and path.name.startswith(prefix)]
    if len(matches) == 1:
        return load(matches[0])
    problem = f"{len(matches)} receipts start with" if matches else "no receipt matches"
    raise Refusal(f"{problem} {wanted[:80]!r}. `necro receipts` lists them.")


def issue(
    project: Project, lock: Lock, result: CheckResult, snapshot: Snapshot, written: Collection[str]
) -> str:
    """Leave the receipt for a pass that was just seen, and return its hash."""
    entries = tuple(
        ReceiptEntry(j.id, j.verdict.value, j.evidence, c.passed, c.skipped, c.waived, c.new)
        for j in result.contracts
        for c in [j.counts]
    )
    unpinned = [p for p in written if not any(f.scope.outputs.matches(p) for f in lock.contracts)]
    files = select_covered_files(lock, snapshot.digests, unpinned)
    fresh = Receipt(_time(), lock.hash, entries, collapse_folders(files), tuple(sorted(unpinned)))
    data = _earlier_or_new(project, fresh, lock, snapshot)
    name = digest.hash_bytes(data)
    path = _folder(project) / f"{name}.json"
    if load(path).receipt is None:
        storage.write(path, data)
    if fresh.folders and not _listing(project, name).exists():
        _keep_listing(project, name, files)
    _put_away_others(project, path)
    return name


def _earlier_or_new(project: Project, fresh: Receipt, lock: Lock, snapshot: Snapshot) -> bytes:
    """The receipt that these files already have, if any. Most are ruled out unparsed."""
    last, data = history.read(project).receipt, fresh.to_bytes()
    head, _, tail = data.partition(f'\n "time": "{fresh.time}"'.encode())  # `written` follows
    for path in list_files(project):
        if path.stem != last and path.lstat().st_size != len(data):
            continue
        with suppress(BadFile):
            earlier = _genuine(path)
            # Runs differ in what they write. Only our own last receipt is believed about that.
            wrote_otherwise = path.stem == last and not earlier.endswith(tail)
            if wrote_otherwise or earlier.startswith(head):
                found = parse_receipt(earlier, _label(path))
                expected = replace(fresh, time=found.time)
                if wrote_otherwise:
                    files = collapse_folders(
                        select_covered_files(lock, snapshot.digests, found.written)
                    )
                    expected = replace(expected, files=files, written=found.written)
                if found == expected:
                    return found.to_bytes()
    return data


def _put_away_others(project: Project, keep: Path) -> None:
    """So that a commit gains one receipt, and not one a turn."""
    others = [path for path in list_files(project) if path.parent == keep.parent and path != keep]
    if not others or (tracked := git.list_tracked(project.root, FOLDER)) is None:
        return
    for path in others:
        if f"{FOLDER}/{path.name}" in tracked:
            continue
        with suppress(BadFile, Refusal, OSError):  # an altered one stays where it will be seen
            kept, written = project.data / "receipts" / path.name, path.stat().st_mtime_ns
            storage.write(kept, _genuine(path))
            os.utime(kept, ns=(written, written))  # it orders the receipts of one second
            path.unlink()


def _keep_listing(project: Project, name: str, files: Mapping[str, str]) -> None:
    file = _listing(project, name)
    cache.save(
        file,
        Snapshot(Listing(list(files), known_folders=set()), [0] * len(files), list(files.values())),
    )
    with suppress(OSError):
        for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_KEPT_LISTINGS]:
            old.unlink()


def load_listing(project: Project, name: str) -> Mapping[str, str]:
    """Every file behind a collapsed receipt, where it was made on this machine."""
    return cache.load(_listing(project, name)).digests


def _listing(project: Project, name: str) -> Path:
    return project.data / "listings" / name


def _folder(project: Project) -> Path:
    folder = project.root / FOLDER
    if folder.is_symlink() or folder.parent.is_symlink():
        raise BadFile(FOLDER, "is reached through a link. Remove the link.")
    return folder

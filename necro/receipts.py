"""Where receipts are kept: .necro/receipts/, and the plugin's data for uncommitted earlier ones."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from . import documents, history, limits, receipt, storage
from .errors import BadFile, NewerFormat, Refusal
from .lock import Lock
from .project import Project
from .receipt import Entry, Receipt
from .results import Result
from .tree import cache, digest, git
from .tree.listing import Listing
from .tree.snapshot import Snapshot

FOLDER = ".necro/receipts"
_NAME = re.compile(r"[0-9a-f]{64}\.json")
_KEPT_LISTINGS = 20


@dataclass(frozen=True)
class Stored:
    """A receipt file. `receipt` is None, and `problem` says why, if it cannot be believed."""

    path: Path
    receipt: Receipt | None
    problem: BadFile | None = None
    crlf: bool = False

    @property
    def hash(self) -> str:
        return self.path.stem


def load(path: Path) -> Stored:
    name = f"receipt {path.stem[:12]}"
    try:
        data = documents.read_bytes(path, name, limits.STORED_BYTES) or b""
        crlf = data.count(b"\r\n") == data.count(b"\n") > 0
        if digest.of_bytes(data.replace(b"\r\n", b"\n") if crlf else data) != path.stem:
            raise BadFile(name, "was altered or renamed: its name is not its SHA-256.")
        return Stored(path, receipt.parse(data, name), crlf=crlf)
    except BadFile as error:
        return Stored(path, None, error)


def files_of(project: Project) -> list[Path]:
    found: dict[str, Path] = {}
    for folder in (project.data / "receipts", _folder(project)):
        with suppress(OSError):
            found |= {name: folder / name for name in os.listdir(folder) if _NAME.fullmatch(name)}
    return list(found.values())


def require_any(project: Project) -> None:
    if not files_of(project):
        raise Refusal("there is no receipt here. `necro check` leaves one when the tests pass.")


def newest_first(project: Project) -> list[Stored]:
    return sorted(map(load, files_of(project)), key=_age, reverse=True)


def _age(stored: Stored) -> tuple[str, int]:
    written = stored.path.lstat().st_mtime_ns
    return stored.receipt.time if stored.receipt else _time(written / 1e9), written


def _time(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def named(project: Project, wanted: str, folder: Path) -> Stored:
    """The receipt at a path, or the one whose hash starts with `wanted`."""
    path = folder / os.path.expanduser(wanted)
    if os.path.lexists(path) and not os.path.isdir(path):
        return load(path)
    prefix = Path(wanted).name.lower().removesuffix(".json").rstrip(".…")
    matches = [path for path in files_of(project) if prefix and path.name.startswith(prefix)]
    if len(matches) == 1:
        return load(matches[0])
    problem = f"{len(matches)} receipts start with" if matches else "no receipt matches"
    raise Refusal(f"{problem} {wanted[:80]!r}. `necro receipts` lists them.")


def issue(
    project: Project, lock: Lock, result: Result, snapshot: Snapshot, written: Collection[str]
) -> str:
    """Leave the receipt for a pass that was just seen, and return its hash."""
    entries = tuple(
        Entry(j.id, j.verdict.value, j.evidence, c.passed, c.skipped, c.waived, c.new)
        for j in result.judgements
        for c in [j.counts]
    )
    unpinned = [p for p in written if not any(f.scope.outputs.matches(p) for f in lock.frozen)]
    files = receipt.covered(lock, snapshot.digests, unpinned)
    fresh = Receipt(_time(), lock.hash, entries, receipt.collapsed(files), tuple(sorted(unpinned)))
    data = fresh.to_bytes()
    for earlier in _candidates(project, len(data)):
        if _says_the_same(earlier, fresh, lock, snapshot):
            data = earlier.to_bytes()
            break
    name = digest.of_bytes(data)
    path = _folder(project) / f"{name}.json"
    if load(path).receipt is None:
        storage.write(path, data)
        if fresh.folders:
            _keep_listing(project, name, files)
    _put_away_others(project, path)
    return name


def _candidates(project: Project, size: int) -> Iterator[Receipt]:
    """Receipts differ in their time alone where the rest is the same, and so not in size."""
    last = history.read(project).receipt
    for path in files_of(project):
        if (path.stem == last or path.lstat().st_size == size) and (found := load(path).receipt):
            yield found


def _says_the_same(earlier: Receipt, fresh: Receipt, lock: Lock, snapshot: Snapshot) -> bool:
    if (earlier.lock, earlier.contracts) != (fresh.lock, fresh.contracts):
        return False
    if earlier.written == fresh.written:
        return replace(earlier, time=fresh.time) == fresh
    if not all(map(receipt.could_be_written, earlier.written)):
        return False
    return earlier.files == receipt.collapsed(
        receipt.covered(lock, snapshot.digests, earlier.written)
    )


def _put_away_others(project: Project, keep: Path) -> None:
    """So that a commit gains one receipt, and not one a turn."""
    others = [path for path in files_of(project) if path.parent == keep.parent and path != keep]
    tracked = git.tracked(project.root, FOLDER) if others else None
    for path in others if tracked is not None else ():
        if f"{FOLDER}/{path.name}" not in (tracked or ()):
            stored = load(path)
            if stored.receipt or isinstance(stored.problem, NewerFormat):
                with suppress(Refusal, OSError):
                    storage.write(project.data / "receipts" / path.name, path.read_bytes())
                    path.unlink()


def _keep_listing(project: Project, name: str, files: Mapping[str, str]) -> None:
    folder = project.data / "listings"
    cache.save(
        folder / name, Snapshot(Listing(list(files)), [0] * len(files), list(files.values()))
    )
    with suppress(OSError):
        for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-_KEPT_LISTINGS]:
            old.unlink()


def listing_of(project: Project, name: str) -> Mapping[str, str]:
    """Every file behind a collapsed receipt, where it was made on this machine."""
    return cache.load(project.data / "listings" / name).digests


def _folder(project: Project) -> Path:
    folder = project.root / FOLDER
    if folder.is_symlink() or folder.parent.is_symlink():
        raise BadFile(FOLDER, "is reached through a link. Remove the link.")
    return folder

"""Writes and finds receipts.

The latest and the committed ones are in .necro/receipts/. Others move to the plugin's data.
"""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..contracts.lock import Lock, write_attributes
from ..contracts.results import CheckResult
from ..errors import BadFile, Refusal
from ..state import history, pruning
from ..state.project import Project
from ..system import documents, storage
from ..system.background import start_in_background
from ..system.deadline import Deadline
from ..tree import cache, digest, git
from ..tree.listing import build_unlistable_error
from ..tree.snapshot import Snapshot
from .draft import Draft
from .folders import Files, LfDigests
from .format import Receipt, parse_receipt, to_line

FOLDER = ".necro/receipts"
_NAME = re.compile(r"[0-9a-f]{64}\.json")


class StoredReceipt(NamedTuple):
    """A receipt file. `receipt` is None, and `problem` says why, if it cannot be believed."""

    path: Path
    receipt: Receipt | None
    problem: BadFile | None = None
    crlf: bool = False  # whether it was checked out with CRLF line endings

    @property
    def hash(self) -> str:
        return self.path.stem


def load(path: Path) -> StoredReceipt:
    try:
        data = _read_genuine(path)
        receipt = parse_receipt(data, _format_label(path))
    except BadFile as error:
        return StoredReceipt(path, None, error)
    return StoredReceipt(path, receipt, crlf=b"\r\n" in data)


def _read_genuine(path: Path) -> bytes:
    """Return a receipt's bytes, which may have CRLF. Raises BadFile unless its name is its hash."""
    if not _NAME.fullmatch(path.name):  # so that no other file is read, least of all a credential
        raise BadFile(path.name, "is not named as a receipt is: its SHA-256, then .json.")
    data = documents.read_bytes(path, _format_label(path), limits.STORED_BYTES) or b""
    is_all_crlf = data.count(b"\r\n") == data.count(b"\n") > 0
    as_written = data.replace(b"\r\n", b"\n") if is_all_crlf else data
    if digest.hash_bytes(as_written) != path.stem:
        raise BadFile(_format_label(path), "was altered: its name is not its SHA-256.")
    return data


def _format_label(path: Path) -> str:
    return f"the receipt {path.stem[:8]}"


def list_files(project: Project) -> list[Path]:
    """Return the file of each receipt, preferring the project's if the plugin's data has it too."""
    paths: dict[str, Path] = {}
    for folder in (project.data / "receipts", _locate_folder(project)):
        try:
            names = os.listdir(folder)
        except (FileNotFoundError, NotADirectoryError):  # neither exists until it gets a receipt
            continue
        except OSError as error:
            if folder.is_relative_to(project.plugin_data):
                continue  # these are earlier receipts, and a check must work without our data
            raise build_unlistable_error(FOLDER, error.strerror) from error
        paths.update({name: folder / name for name in names if _NAME.fullmatch(name)})
    return list(paths.values())


def require_any(project: Project) -> None:
    if not list_files(project):
        raise Refusal("there is no receipt here. `necro check` leaves one when the tests pass.")


def load_newest_first(project: Project) -> list[StoredReceipt]:
    return sorted(map(load, list_files(project)), key=_read_sort_key, reverse=True)


def _read_sort_key(stored: StoredReceipt) -> tuple[str, int]:
    """Return when a receipt was made, and its mtime, which orders the receipts of one second."""
    mtime_ns = stored.path.lstat().st_mtime_ns
    time = stored.receipt.time if stored.receipt else _format_time(mtime_ns / 1e9)
    return time, mtime_ns


def _format_time(seconds: float | None = None) -> str:
    """Return a time since the epoch, or else the present, as a receipt states it."""
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def load_named(project: Project, wanted: str, folder: Path) -> StoredReceipt:
    """Load the receipt at the path `wanted`, from `folder`, or the one whose hash starts so."""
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
    """Leave the receipt for a pass that was just seen, and return its hash.

    `written` names the files that the run wrote, which the receipt does not cover.
    """
    wait_for_tracked = start_in_background(git.list_tracked, project.root, FOLDER)
    known = cache.load(project.data / "lf-digests").digests
    lf_digests = LfDigests(project.root, Deadline.after(limits.CHECK_BUDGET_SECONDS), known)
    draft = Draft(project.root, lock, result, snapshot, lf_digests)
    fresh = draft.complete(draft.begin(_format_time(), written))
    receipt, data = _find_reusable(project, draft, fresh) or (fresh, fresh.to_bytes())
    name = digest.hash_bytes(data)
    path = _locate_folder(project) / f"{name}.json"
    if load(path).receipt is None:
        storage.write(path, data)
        write_attributes(project.root)
    if receipt.exact and not _locate_listing(project, name).exists():
        _keep_listing(project, name, draft.select_files(receipt), lf_digests)
    _put_away_others(project, path, wait_for_tracked())
    return name


def _find_reusable(project: Project, draft: Draft, fresh: Receipt) -> tuple[Receipt, bytes] | None:
    """Return the receipt that this pass has already, with its bytes, if there is one."""
    last_hash, size = history.read(project).receipt, len(fresh.to_bytes())
    digests = to_line(fresh.files).encode()
    for path in list_files(project):
        is_last = path.stem == last_hash
        is_alike = is_last or path.lstat().st_size == size
        if not is_alike and draft.lock.format > 1:
            continue  # sizes and bytes rule out most receipts without parsing
        with suppress(BadFile):  # an altered receipt is never reused
            data = _read_genuine(path).replace(b"\r\n", b"\n")
            may_match = is_last or digests in data or b'\n "format": 1,' in data
            if may_match and fresh.lock.encode() in data:
                earlier = parse_receipt(data, _format_label(path))
                if draft.may_reuse(earlier, fresh, is_our_last=is_last):
                    return earlier, data
    return None


def _put_away_others(project: Project, keep: Path, tracked: Collection[str] | None) -> None:
    """Move other untracked receipts to the plugin's data, so that a commit gains only one."""
    others = [path for path in list_files(project) if path.parent == keep.parent and path != keep]
    if not others:
        return
    if tracked is None:  # there is no commit to keep small, so only the oldest have to go
        others = sorted(others, key=lambda path: path.lstat().st_mtime_ns)[: -limits.KEPT_RECEIPTS]
    for path in others:
        if f"{FOLDER}/{path.name}" not in (tracked or ()):
            # One that is altered, or that cannot be moved, stays where it will be seen.
            with suppress(BadFile, Refusal, OSError):
                _move_receipt(path, project.data / "receipts" / path.name)
    pruning.keep_newest(project.data / "receipts", limits.KEPT_RECEIPTS)


def _move_receipt(source: Path, destination: Path) -> None:
    mtime_ns = source.stat().st_mtime_ns
    storage.write(destination, _read_genuine(source))
    os.utime(destination, ns=(mtime_ns, mtime_ns))  # it orders the receipts of one second
    source.unlink()


def _keep_listing(project: Project, name: str, files: Files, lf_digests: LfDigests) -> None:
    """Store every file behind a receipt's folders, so that `verify` can name one that differs."""
    file = _locate_listing(project, name)
    with_lf = lf_digests.convert(files)
    cache.save_mapping(file, with_lf)
    # With this, the next pass need read only the files that have changed.
    still_in_use = dict(zip(files.values(), with_lf.values(), strict=True))
    cache.save_mapping(project.data / "lf-digests", still_in_use)
    pruning.keep_newest(file.parent, limits.KEPT_RECEIPTS)


def load_listing(project: Project, name: str) -> Mapping[str, str]:
    """Return the digest of every file behind a receipt's folders, if this machine made it."""
    return cache.load(_locate_listing(project, name)).digests


def _locate_listing(project: Project, name: str) -> Path:
    return project.data / "listings" / name


def _locate_folder(project: Project) -> Path:
    folder = project.root / FOLDER
    if folder.is_symlink() or folder.parent.is_symlink():
        raise BadFile(FOLDER, "is reached through a link. Remove the link.")
    return folder

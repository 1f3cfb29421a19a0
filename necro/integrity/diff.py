"""The old and new content behind a change."""

import difflib
import json
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from .. import limits
from ..contracts import lock, pins
from ..contracts.changes import Change
from ..contracts.config import CONFIG_FILE
from ..errors import BadFile
from ..state import copies
from ..state.copies import Copy
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system import documents
from ..system.deadline import Deadline
from ..tree import digest
from ..tree.commit import CommitTree
from ..tree.credentials import is_credential
from .restore import find_frozen_digests

_MAX_FILES = 200
_MAX_LINES = 20_000  # difflib is quadratic at worst


@dataclass(frozen=True)
class FileVersions:
    """What is frozen of one file, as text. Both are None unless we have both, and they are text."""

    changes: tuple[Change, ...]  # all to the same path
    old: str | None = None
    new: str | None = None

    @property
    def path(self) -> str:
        return self.changes[0].path


@dataclass(frozen=True)
class FileDiff:
    changes: tuple[Change, ...]  # all to the same path
    lines: tuple[str, ...] = ()  # a unified diff, if we have both sides and they are text


def diff_files(
    project: Project, trusted: TrustedLock, changes: Sequence[Change]
) -> tuple[FileDiff, ...]:
    diffs = []
    for versions in load_versions(project, trusted, changes):
        old, new = (versions.old or "").splitlines(), (versions.new or "").splitlines()
        lines = tuple(difflib.unified_diff(old, new, lineterm="", n=2))
        diffs.append(FileDiff(versions.changes, lines[2:]))  # without the --- and +++ lines
    return tuple(diffs)


def load_versions(
    project: Project, trusted: TrustedLock, changes: Sequence[Change]
) -> Iterator[FileVersions]:
    """Group the changes by path. Only the first paths get their text, however many there are."""
    changes_by_path: dict[str, list[Change]] = {}
    for change in changes:
        changes_by_path.setdefault(change.path, []).append(change)
    frozen_digests = find_frozen_digests(trusted, list(changes_by_path)[:_MAX_FILES])
    committed = _read_committed(project, trusted.commit, frozen_digests)
    for path, group in changes_by_path.items():
        texts = None
        if path in frozen_digests:
            fields = [change.field for change in group if change.field]
            texts = _read_both(project, path, fields, frozen_digests[path], committed.get(path))
        yield FileVersions(tuple(group), *(texts or ()))


def _read_committed(project: Project, commit: str, paths: Collection[str]) -> dict[str, Copy]:
    """Return the files as the commit of --against has them, of which we may have no copy."""
    if not commit:
        return {}
    tree = CommitTree(project.root, commit, Deadline.after(limits.RECALL_SECONDS))
    sizes = {path: tree.entries[path].size for path in paths if path in tree.entries}
    small = [path for path, size in sizes.items() if size <= limits.SETTINGS_BYTES]
    return {path: Copy(data) for path, data in tree.read(small)}


def _read_both(
    project: Project, path: str, fields: list[str], frozen_digest: str, committed: Copy | None
) -> tuple[str, str] | None:
    if is_credential(path) or path == lock.FILE or path.startswith("../"):
        return None
    copy = committed or copies.find(project, path, frozen_digest)
    if copy is None and frozen_digest != digest.ABSENT:
        return None
    try:
        new = _extract_frozen_text(path, _read_present(project, path), fields)
        old = _extract_frozen_text(path, copy.data if copy else b"", fields)
    except BadFile:  # the change is still reported, without its lines
        return None
    if max(old.count("\n"), new.count("\n")) > _MAX_LINES:
        return None
    return old, new


def _read_present(project: Project, path: str) -> bytes:
    if os.path.realpath(project.root / path) != str(project.root / path):
        raise BadFile(path, "is reached through a link.")
    return documents.read_bytes(project.root / path, path, limits.SETTINGS_BYTES) or b""


def _extract_frozen_text(path: str, data: bytes, fields: list[str]) -> str:
    """Return the whole file, or only these pinned fields, since the rest of it may change."""
    if not fields or path == CONFIG_FILE:
        return documents.decode(data, path)
    document = pins.parse_fields(path, data)
    entries = []
    for field in fields:
        for keys, value in pins.find_values(document, pins.Pin(path, field).keys):
            text = json.dumps(value, indent=2, sort_keys=True, default=str)
            entries.append(f"{pins.format_field(*keys)} = {text}")
    return "\n".join(entries)

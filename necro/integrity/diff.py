"""The old and new content behind a change, for `diff` and for a freeze that needs --accept."""

import difflib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

from .. import limits
from ..contracts import lock, pins
from ..contracts.changes import Change
from ..contracts.config import CONFIG_FILE
from ..errors import BadFile
from ..state import copies
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system import documents
from ..tree import digest
from ..tree.credentials import is_credential
from .restore import find_frozen_digests

_MAX_FILES = 40
_MAX_LINES = 5000  # difflib is quadratic at worst


@dataclass(frozen=True)
class FileDiff:
    changes: tuple[Change, ...]  # all to the same path
    lines: tuple[str, ...] = ()  # a unified diff, if we have both sides and they are text


def diff_files(
    project: Project, trusted: TrustedLock, changes: Sequence[Change]
) -> tuple[FileDiff, ...]:
    """Group the changes by path. Only the first paths get lines, however many there are."""
    changes_by_path: dict[str, list[Change]] = {}
    for change in changes:
        changes_by_path.setdefault(change.path, []).append(change)
    frozen_digests = find_frozen_digests(trusted, list(changes_by_path)[:_MAX_FILES])
    diffs = []
    for path, group in changes_by_path.items():
        lines: tuple[str, ...] = ()
        if path in frozen_digests:
            fields = [change.field for change in group if change.field]
            lines = _diff_file(project, path, fields, frozen_digests[path])
        diffs.append(FileDiff(tuple(group), lines))
    return tuple(diffs)


def _diff_file(
    project: Project, path: str, fields: list[str], frozen_digest: str
) -> tuple[str, ...]:
    if is_credential(path) or path == lock.FILE or path.startswith("../"):
        return ()
    copy = copies.find(project, path, frozen_digest)
    if copy is None and frozen_digest != digest.ABSENT:
        return ()
    old_data = copy.data if copy else b""
    try:
        new = _extract_frozen_text(path, _read_present(project, path), fields).splitlines()
        old = _extract_frozen_text(path, old_data, fields).splitlines()
    except BadFile:  # the change is still reported, without its lines
        return ()
    if max(len(old), len(new)) > _MAX_LINES:
        return ()
    lines = tuple(difflib.unified_diff(old, new, lineterm="", n=2))
    return lines[2:]  # without the --- and +++ lines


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

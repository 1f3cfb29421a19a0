"""The old and new content behind a change, for `diff` and for a freeze that needs --accept."""

import difflib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from .. import limits
from ..contracts import lock, pins
from ..contracts.changes import Change, list_paths
from ..contracts.config import CONFIG_FILE
from ..errors import BadFile
from ..state import copies
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system import documents
from ..tree import digest
from ..tree.credentials import is_credential
from .restore import find_frozen_digests

_FILES = 40
_LINES = 5000  # difflib is quadratic at worst


@dataclass(frozen=True)
class FileDiff:
    changes: tuple[Change, ...]  # all of one path
    lines: tuple[str, ...] = ()  # a unified diff, where both sides are text that we have


def diff_files(
    project: Project, trust: TrustedLock, changes: Sequence[Change]
) -> tuple[FileDiff, ...]:
    grouped: dict[str, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change.path, []).append(change)
    frozen = find_frozen_digests(trust, list_paths(list(changes))[:_FILES])
    return tuple(
        FileDiff(tuple(group), _lines(project, group, frozen[path]) if path in frozen else ())
        for path, group in grouped.items()
    )


def _lines(project: Project, group: list[Change], value: str) -> tuple[str, ...]:
    path = group[0].path
    if is_credential(path) or path == lock.FILE or path.startswith("../"):
        return ()
    copy = copies.find(project, path, value)
    if copy is None and value != digest.ABSENT:
        return ()
    with suppress(BadFile):
        old, new = copy.data if copy else b"", _present(project, path)
        fields = [change.field for change in group if change.field]
        sides = [_text(path, data, fields).splitlines() for data in (old, new)]
        if max(map(len, sides)) <= _LINES:
            return tuple(difflib.unified_diff(sides[0], sides[1], lineterm="", n=2))[2:]
    return ()


def _present(project: Project, path: str) -> bytes:
    if os.path.realpath(project.root / path) != str(project.root / path):
        raise BadFile(path, "is reached through a link.")
    return documents.read_bytes(project.root / path, path, limits.SETTINGS_BYTES) or b""


def _text(path: str, data: bytes, fields: list[str]) -> str:
    """The whole file, or only its pinned fields: the rest of a pinned file is free."""
    if not fields or path == CONFIG_FILE:
        return documents.decode(data, path)
    document = pins.parse_fields(path, data)
    found = (
        item for field in fields for item in pins.find_values(document, pins.Pin(path, field).keys)
    )
    return "\n".join(
        f"{pins.format_field(*keys)} = {json.dumps(value, indent=2, sort_keys=True, default=str)}"
        for keys, value in found
    )

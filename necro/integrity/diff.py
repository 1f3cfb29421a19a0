"""The old and new content behind a change, for `diff` and for a freeze that needs --accept."""

import difflib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from .. import limits
from ..contracts import config as contracts
from ..contracts import lock, pins
from ..contracts.changes import Change, paths_of
from ..errors import BadFile
from ..state import copies
from ..state.project import Project
from ..state.trust import Trust
from ..system import documents
from ..tree import digest
from ..tree.credentials import is_credential
from .restore import as_frozen

_FILES = 40
_LINES = 5000  # difflib is quadratic at worst


@dataclass(frozen=True)
class Comparison:
    changes: tuple[Change, ...]  # all of one path
    lines: tuple[str, ...] = ()  # a unified diff, where both sides are text that we have


def compare(project: Project, trust: Trust, changes: Sequence[Change]) -> tuple[Comparison, ...]:
    grouped: dict[str, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change.path, []).append(change)
    frozen = as_frozen(trust, paths_of(list(changes))[:_FILES])
    return tuple(
        Comparison(tuple(group), _lines(project, group, frozen[path]) if path in frozen else ())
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
    if not fields or path == contracts.FILE:
        return documents.decode(data, path)
    document = pins.parse_fields(path, data)
    found = (item for field in fields for item in pins.found(document, pins.Pin(path, field).keys))
    return "\n".join(
        f"{pins.field_of(*keys)} = {json.dumps(value, indent=2, sort_keys=True, default=str)}"
        for keys, value in found
    )

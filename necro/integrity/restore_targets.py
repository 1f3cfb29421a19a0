"""What a restore should write, where the lock holds part of a file or none of its bytes."""

import difflib
from collections.abc import Callable, Collection
from contextlib import suppress

from .. import limits
from ..contracts.config import CONFIG_FILE, parse_config
from ..contracts.lock import Lock
from ..errors import BadFile
from ..state import copies
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system import documents
from ..tree import digest, git
from ..tree.credentials import is_credential
from .restore import find_frozen_digests
from .scan import digest_pinned_fields

_MERGED_BYTES = 128 * limits.KIB  # each edit costs a parse, and difflib is quadratic at worst
_MERGED_EDITS = 50


def restore_targets(project: Project, trust: TrustedLock, paths: Collection[str]) -> dict[str, str]:
    """A digest for each path, for restore.put_back. Edits that no pin forbids are kept."""
    found = find_frozen_digests(trust, paths)
    for path, value in found.items():
        if path == CONFIG_FILE or _has_pinned_fields(trust.lock, path):
            found[path] = _digest_for(project, trust, path, value)
    return found


def _has_pinned_fields(lock: Lock, path: str) -> bool:
    if is_credential(path) or path in lock.full_files:
        return False
    scopes = [locked.scope for locked in lock.contracts]
    return any(s.find_field_pins(path) for s in scopes) and not any(s.freezes(path) for s in scopes)


def _digest_for(project: Project, trust: TrustedLock, path: str, at_freeze: str) -> str:
    def agrees(data: bytes) -> bool:
        with suppress(BadFile):
            return _agrees(trust.lock, path, data)
        return False

    copy = copies.find(project, path, at_freeze)
    old = copy.data if copy else git.show(project.root, "HEAD", path, limits.SETTINGS_BYTES)
    if old is None or not agrees(old):
        # Only an approval knows that a file with no pinned field was absent altogether.
        return at_freeze if trust.approval else digest.SPECIAL
    with suppress(BadFile):
        if path != CONFIG_FILE and (now := documents.read_bytes(project.root / path, path)):
            old = _with_free_edits(old, now, agrees)
    return copies.keep_data(project, old)


def _agrees(lock: Lock, path: str, data: bytes) -> bool:
    if path == CONFIG_FILE:
        return parse_config(documents.decode(data, path)) == lock.config
    return all(
        digest_pinned_fields(f.scope, path, data) == f.frozen.pins.get(path, {})
        for f in lock.contracts
    )


def _with_free_edits(old: bytes, now: bytes, agrees: Callable[[bytes], bool]) -> bytes:
    """`old`, with each edit that leads to `now` and leaves the pinned fields as they were."""
    if max(len(old), len(now)) > _MERGED_BYTES:
        return old
    lines, later = old.splitlines(keepends=True), now.splitlines(keepends=True)
    edits = [
        op for op in difflib.SequenceMatcher(None, lines, later).get_opcodes() if op[0] != "equal"
    ]
    for _, start, end, first, last in reversed(edits[:_MERGED_EDITS]):
        edited = [*lines[:start], *later[first:last], *lines[end:]]
        if agrees(b"".join(edited)):
            lines = edited
    return b"".join(lines)

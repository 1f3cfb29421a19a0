"""Works out what a restore should write.

That takes work for necro.toml and for files with pinned fields, as the lock lacks their bytes,
and for a test file under allow_new, whose added tests stay.
"""

import difflib
from collections.abc import Callable, Collection
from functools import partial

from .. import limits
from ..contracts.config import CONFIG_FILE, parse_config
from ..contracts.lock import Lock
from ..errors import BadFile
from ..state import copies
from ..state.project import Project
from ..state.trust import TrustedLock
from ..syntax.base import SourceTree
from ..system import documents
from ..system.deadline import Deadline
from ..tree import digest, git
from ..tree.credentials import is_credential
from ..tree.listing import list_files
from . import additions, held
from .additions import Outline
from .restore import find_frozen_digests
from .scan import digest_pinned_fields

_MAX_MERGED_BYTES = 128 * limits.KIB  # each edit costs a parse, and difflib is quadratic at worst
_MAX_MERGED_EDITS = 50


def restore_targets(
    project: Project, trusted: TrustedLock, paths: Collection[str]
) -> dict[str, str]:
    """Return a digest for each path, for restore.put_back. Edits that the lock allows are kept."""
    targets = find_frozen_digests(trusted, paths)
    held_files = held.load(trusted)
    for path, frozen_digest in targets.items():
        contracts = [locked for locked in trusted.lock.contracts if locked.scope.freezes(path)]
        outlines = [held_files.find_outline(locked, path) for locked in contracts]
        if path == CONFIG_FILE or _has_only_pinned_fields(trusted.lock, path):
            targets[path] = _build_target(project, trusted, path, frozen_digest)
        elif outlines and outlines[0] and all(outlines):
            targets[path] = _keep_added_tests(project, path, frozen_digest, outlines[0])
    return targets


def _keep_added_tests(project: Project, path: str, frozen_digest: str, outline: Outline) -> str:
    """Keep a copy of the frozen file with the tests that it has gained, and return its digest."""
    copy, present = copies.find(project, path, frozen_digest), held.read_present(project.root, path)
    if copy is None or present is None:
        return frozen_digest
    listed = list_files(project.root, Deadline.after(limits.CHECK_BUDGET_SECONDS))
    tree = SourceTree(project.root, listed.paths)

    def only_adds(data: bytes) -> bool:
        return not additions.find_other_change(tree, path, data, outline)

    merged = _merge_free_edits(copy.data, present, only_adds)
    return copies.keep_data(project, merged, executable=copy.executable)


def _has_only_pinned_fields(lock: Lock, path: str) -> bool:
    if is_credential(path) or path in lock.full_files:
        return False
    scopes = [locked.scope for locked in lock.contracts]
    if any(scope.freezes(path) for scope in scopes):
        return False
    return any(scope.find_field_pins(path) for scope in scopes)


def _build_target(project: Project, trusted: TrustedLock, path: str, frozen_digest: str) -> str:
    """Keep a copy of content for `path` that the lock accepts, and return its digest."""
    copy = copies.find(project, path, frozen_digest)
    content = copy.data if copy else git.show(project.root, "HEAD", path, limits.SETTINGS_BYTES)
    if content is None or not _is_accepted(trusted.lock, path, content):
        # Only an approval knows that a file with no pinned field was absent altogether.
        return frozen_digest if trusted.approval else digest.SPECIAL
    if path != CONFIG_FILE:
        try:
            present = documents.read_bytes(project.root / path, path)
        except BadFile:  # it has no edits that we can keep, and the restore displaces it whole
            present = None
        if present:
            content = _merge_free_edits(content, present, partial(_is_accepted, trusted.lock, path))
    return copies.keep_data(project, content)


def _is_accepted(lock: Lock, path: str, data: bytes) -> bool:
    """Tell whether the file would show no drift if it held `data`."""
    try:
        if path == CONFIG_FILE:
            return parse_config(documents.decode(data, path)) == lock.config
        return all(
            digest_pinned_fields(locked.scope, path, data) == locked.frozen.pins.get(path, {})
            for locked in lock.contracts
        )
    except BadFile:
        return False


def _merge_free_edits(old: bytes, new: bytes, is_accepted: Callable[[bytes], bool]) -> bytes:
    """Return `old` with each edit that leads to `new` and leaves content that is accepted."""
    if max(len(old), len(new)) > _MAX_MERGED_BYTES:
        return old
    lines = old.splitlines(keepends=True)
    new_lines = new.splitlines(keepends=True)
    opcodes = difflib.SequenceMatcher(None, lines, new_lines).get_opcodes()
    edits = [ranges for tag, *ranges in opcodes if tag != "equal"]
    # Going from the last edit to the first keeps the line numbers of the others right.
    for start, end, new_start, new_end in reversed(edits[:_MAX_MERGED_EDITS]):
        edited = lines[:start] + new_lines[new_start:new_end] + lines[end:]
        if is_accepted(b"".join(edited)):
            lines = edited
    return b"".join(lines)

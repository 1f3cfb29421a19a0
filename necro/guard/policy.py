"""Whether what a call would write may be written. When in doubt it may: the hashes come after."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..contracts import changes, lock
from ..contracts.config import CONFIG_FILE
from ..contracts.lock import Lock, LockedContract, Scope
from ..errors import BadFile, NecroError
from ..integrity import drift
from ..integrity.scan import digest_pinned_fields
from ..state.project import Project
from ..system import documents
from ..system.deadline import Deadline
from ..tree import digest
from ..tree.kinds import is_code, is_junk
from ..tree.listing import list_files
from .effects import Action, Effect
from .places import Block, BlockReason, find_block_in_plugin_data, is_within, resolve_target
from .unlisted import find_unlisted, is_installed

_LISTING_SECONDS = 3


def find_block(project: Project, frozen: Lock, effects: Sequence[Effect]) -> Block | None:
    if block := find_block_in_plugin_data(project.plugin_data, effects):
        return block
    root = str(project.root)
    new: list[tuple[LockedContract, str]] = []
    for effect in effects:
        target = resolve_target(effect)
        removes = effect.action is Action.REMOVE
        if removes and is_within(root, target):
            return Block(BlockReason.FROZEN, root)
        if not is_within(target, root):
            continue
        path = target[len(root) + 1 :]
        if removes:
            block = _removal(frozen, path)
        else:
            block = _write(project.root, frozen, path, effect.content)
            if path not in frozen.full_files and not is_junk(path):
                new += [(entry, path) for entry in frozen.contracts if entry.scope.freezes(path)]
        if block:
            return block
    with suppress(NecroError):  # git or the listing took too long
        return _first_refused(project.root, new)
    return None


def _is_ours(path: str) -> bool:
    return path == CONFIG_FILE or is_within(path, lock.FOLDER)


def _removal(frozen: Lock, path: str) -> Block | None:
    if _is_ours(path):
        return Block(BlockReason.OURS, path)
    if path in frozen.full_files or path in frozen.folders:
        return Block(BlockReason.FROZEN, path)
    fields = [field for entry in frozen.contracts for field in entry.frozen.pins.get(path, ())]
    return Block(BlockReason.PINNED, path, tuple(fields)) if fields else None


def _write(root: Path, frozen: Lock, path: str, content: str | None) -> Block | None:
    if _is_ours(path):
        return Block(BlockReason.OURS, path)
    if path in frozen.full_files:
        mends = content is not None and _puts_back(root, path, content, frozen.full_files[path])
        return None if mends else Block(BlockReason.FROZEN, path)
    for entry in frozen.contracts:
        if (
            content is None
            or not entry.scope.find_field_pins(path)
            or entry.scope.outputs.matches(path)
        ):
            continue
        fields = _fields_changed(root, entry, path, content.encode())
        with suppress(NecroError):
            if fields and (path in entry.frozen.pins or _surveyed(root, [(entry, path)])):
                return Block(BlockReason.PINNED, path, fields)
    return None


def _puts_back(root: Path, path: str, content: str, locked: str) -> bool:
    """An edit that seems to change nothing is still refused: our reading of it may be wrong."""
    if digest.hash_bytes(content.encode()) != locked:
        return False
    with suppress(BadFile):
        return documents.read_bytes(root / path, path) != content.encode()
    return True


def _first_refused(root: Path, new: Sequence[tuple[LockedContract, str]]) -> Block | None:
    files = cache(lambda: frozenset(list_files(root, Deadline.after(_LISTING_SECONDS)).paths))
    for entry, path in _surveyed(root, new):
        if entry.scope.any_pin.matches(path):
            return Block(BlockReason.PINNED, path)
        if not entry.contract.allow_new:
            return Block(BlockReason.NEW_TEST, path)
        if not drift.may_be_added(entry, path, files()):
            return Block(BlockReason.LOADS_BY_ITSELF, path)
    return None


def _surveyed(
    root: Path, new: Sequence[tuple[LockedContract, str]]
) -> list[tuple[LockedContract, str]]:
    """The new files that the hashes would count as a change. The guard is never stricter."""
    new = [(entry, path) for entry, path in new if not is_installed(root, path)]
    if not new:
        return []
    hidden = find_unlisted(root, [path for _, path in new], Deadline.after(_LISTING_SECONDS))
    return [(e, path) for e, path in new if path not in hidden or _counts_if_ignored(e.scope, path)]


def _counts_if_ignored(scope: Scope, path: str) -> bool:
    """Code and settings do, in a frozen folder and beside the contract's settings."""
    if not is_code(path) and not scope.any_pin.matches(path):
        return False
    folder = path.rpartition("/")[0]
    starts = [*scope.files.starts.items(), *scope.any_pin.starts.items()]
    return folder in ("", scope.cwd) or any(
        is_within(path, start) if whole else folder == start for start, whole in starts
    )


def _fields_changed(
    root: Path, entry: LockedContract, path: str, content: bytes
) -> tuple[str, ...]:
    """The pinned fields that this edit would move away from the lock."""
    locked = now = entry.frozen.pins.get(path, {})
    with suppress(BadFile):
        now = digest_pinned_fields(
            entry.scope, path, documents.read_bytes(root / path, path) or b""
        )
    try:
        after = digest_pinned_fields(entry.scope, path, content)
    except BadFile:  # perhaps one step of a longer edit
        return ()
    return tuple(
        f for f, _ in changes.compare_mappings(locked, after) if after.get(f) != now.get(f)
    )

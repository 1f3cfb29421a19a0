"""Decides whether a call's effects are allowed. In doubt they are, as a scan follows the call."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..contracts import changes
from ..contracts.config import CONFIG_FILE
from ..contracts.lock import FOLDER, Lock, LockedContract, Scope
from ..errors import BadFile, NecroError
from ..integrity import additions, held
from ..integrity.held import HeldFiles
from ..integrity.scan import digest_pinned_fields
from ..state import trust
from ..state.project import Project
from ..syntax.base import SourceTree
from ..system import documents
from ..system.deadline import Deadline
from ..tree import digest, spellings
from ..tree.kinds import is_code, is_junk, is_snapshot
from ..tree.listing import list_files
from ..tree.spellings import KnownSpellings
from .effects import Action, Effect
from .places import Block, BlockReason, find_block_in_plugin_data, is_within, resolve_target
from .unlisted import find_unlisted, is_installed

_LISTING_SECONDS = 3

_NewFile = tuple[LockedContract, str]  # a path that the lock lacks, with a contract that freezes it


def find_block(project: Project, lock: Lock, effects: Sequence[Effect]) -> Block | None:
    """Return the first reason to block these effects in this project, if there is one."""
    if block := find_block_in_plugin_data(project.plugin_data, effects):
        return block
    root = str(project.root)
    new_files: list[_NewFile] = []
    known = _collect_spellings(lock) if effects and spellings.ignores_case(project.root) else None
    held_files = _load_held(project, lock) if effects else HeldFiles()
    for effect in effects:
        target = spellings.respell_start(resolve_target(effect), root)
        is_removal = effect.action is Action.REMOVE
        if is_removal and is_within(spellings.respell_start(root, target), target):
            return Block(BlockReason.FROZEN, root)
        if not is_within(target, root):
            continue
        path = target[len(root) + 1 :]
        if known:
            path = _respell(path, known, lock)
        if path == CONFIG_FILE or is_within(path, FOLDER):
            return Block(BlockReason.OURS, path)
        if is_removal:
            block = _judge_removal(lock, held_files, path)
        elif path in lock.full_files or path in held_files.digests:
            block = _judge_overwrite(project.root, lock, held_files, path, effect.content)
        else:
            block = _judge_pinned_fields(project.root, lock, path, effect.content)
            if not is_junk(path):
                new_files += [
                    (locked, path) for locked in lock.contracts if locked.scope.freezes(path)
                ]
        if block:
            return block
    try:
        return _judge_new_files(project.root, new_files)
    except NecroError:  # git or the listing took too long
        return None


def _load_held(project: Project, lock: Lock) -> HeldFiles:
    if any(locked.contract.allow_new for locked in lock.contracts):
        with suppress(NecroError):  # a lock that is not approved holds no additions
            return held.load(trust.load_approved(project))
    return HeldFiles()


def _collect_spellings(lock: Lock) -> KnownSpellings:
    pinned = (path for locked in lock.contracts for path in locked.frozen.pins)
    starts = (start for locked in lock.contracts for start in locked.scope.files.starts)
    return KnownSpellings([*starts, *lock.folders, *lock.full_files, *pinned, CONFIG_FILE, FOLDER])


def _respell(path: str, known: KnownSpellings, lock: Lock) -> str:
    """Return the name by which the lock or a pin knows this file, where case is ignored."""
    path = known.respell(path)
    for locked in lock.contracts:
        if as_pinned := locked.scope.any_pin.find_other_spellings([path]):
            return as_pinned[0]
    return path


def _judge_removal(lock: Lock, held_files: HeldFiles, path: str) -> Block | None:
    is_held = any(is_within(other, path) for other in held_files.digests)
    if is_held or path in lock.full_files or path in lock.folders:
        return Block(BlockReason.FROZEN, path)
    fields = [field for locked in lock.contracts for field in locked.frozen.pins.get(path, ())]
    if fields:
        return Block(BlockReason.PINNED, path, tuple(fields))
    return None


def _judge_overwrite(
    root: Path, lock: Lock, held_files: HeldFiles, path: str, content: str | None
) -> Block | None:
    """Block a write to a frozen file, unless it puts back what was frozen or only adds tests."""
    data = None if content is None else content.encode(errors="surrogateescape")
    # An edit that seems to change nothing is still blocked, as our reading of it may be wrong.
    if data is not None and data == held.read_present(root, path):
        return Block(BlockReason.FROZEN, path)
    expected = held_files.digests.get(path) or lock.full_files[path]
    if data is not None and digest.hash_bytes(data) == expected:
        return None
    contracts = [locked for locked in lock.contracts if locked.scope.freezes(path)]
    outlines = [held_files.find_outline(locked, path) for locked in contracts]
    if not (outlines and outlines[0] and all(outlines)):
        return Block(BlockReason.FROZEN, path)
    if data is None:
        problem = "what it writes cannot be told beforehand, so edit the file directly"
        return Block(BlockReason.NO_ADDITION, path, problem=problem)
    try:
        tree = SourceTree(root, list_files(root, Deadline.after(_LISTING_SECONDS)).paths)
    except NecroError:  # the listing took too long
        return None
    if problem := additions.find_other_change(tree, path, data, outlines[0]):
        return Block(BlockReason.NO_ADDITION, path, problem=problem)
    return None


def _judge_pinned_fields(root: Path, lock: Lock, path: str, content: str | None) -> Block | None:
    if content is None:
        return None
    for locked in lock.contracts:
        if not locked.scope.find_field_pins(path) or locked.scope.outputs.matches(path):
            continue
        fields = _find_changed_fields(root, locked, path, content.encode())
        if fields and _is_scanned(root, locked, path):
            return Block(BlockReason.PINNED, path, fields)
    return None


def _find_changed_fields(
    root: Path, locked: LockedContract, path: str, content: bytes
) -> tuple[str, ...]:
    """Return the pinned fields that this edit would move away from the lock."""
    in_lock = locked.frozen.pins.get(path, {})
    before = in_lock
    with suppress(BadFile):  # a file that cannot be read is taken to match the lock
        current = documents.read_bytes(root / path, path)
        before = digest_pinned_fields(locked.scope, path, current or b"")
    try:
        after = digest_pinned_fields(locked.scope, path, content)
    except BadFile:  # perhaps one step of a longer edit
        return ()
    differing = [field for field, _ in changes.compare_mappings(in_lock, after)]
    return tuple(field for field in differing if after.get(field) != before.get(field))


def _is_scanned(root: Path, locked: LockedContract, path: str) -> bool:
    if path in locked.frozen.pins:
        return True
    try:
        return bool(_keep_scanned(root, [(locked, path)]))
    except NecroError:  # git took too long
        return False


def _judge_new_files(root: Path, new_files: Sequence[_NewFile]) -> Block | None:
    listed: frozenset[str] | None = None  # listing is slow, and seldom needed
    for locked, path in _keep_scanned(root, new_files):
        if locked.scope.any_pin.matches(path):
            return Block(BlockReason.PINNED, path)
        if not locked.contract.allow_new:
            return Block(BlockReason.NEW_TEST, path)
        if listed is None:
            listed = frozenset(list_files(root, Deadline.after(_LISTING_SECONDS)).paths)
        if additions.may_be_added(locked, path, listed.union(new for _, new in new_files)):
            continue
        if is_snapshot(path):
            return Block(BlockReason.SNAPSHOT, path)
        return Block(BlockReason.LOADS_BY_ITSELF, path)
    return None


def _keep_scanned(root: Path, new_files: Sequence[_NewFile]) -> list[_NewFile]:
    """Return the new files that a scan would count as drift. The guard is never stricter."""
    candidates = [(locked, path) for locked, path in new_files if not is_installed(root, path)]
    if not candidates:
        return []
    paths = [path for _, path in candidates]
    unlisted = find_unlisted(root, paths, Deadline.after(_LISTING_SECONDS))
    return [
        (locked, path)
        for locked, path in candidates
        if path not in unlisted or _is_scanned_though_ignored(locked.scope, path)
    ]


def _is_scanned_though_ignored(scope: Scope, path: str) -> bool:
    """Tell whether this can shape a run, in a frozen folder or beside a contract's settings."""
    if not (is_code(path) or is_snapshot(path) or scope.any_pin.matches(path)):
        return False
    folder = path.rpartition("/")[0]
    if folder in ("", scope.cwd):
        return True
    for start, recursive in (*scope.files.starts.items(), *scope.any_pin.starts.items()):
        if recursive and is_within(path, start):
            return True
        if not recursive and folder == start:
            return True
    return False

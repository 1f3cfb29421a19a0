"""Finds how a project differs from a trusted lock. A pass needs there to be no difference."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..contracts import lock
from ..contracts.changes import (
    Change,
    ChangeKind,
    compare_configs,
    compare_frozen_files,
    list_paths,
)
from ..contracts.config import CONFIG_FILE, Config, parse_config
from ..contracts.entries import FrozenFiles
from ..contracts.lock import Lock, LockedContract
from ..contracts.results import Note
from ..errors import BadFile
from ..state.approvals import Approval
from ..state.trust import TrustedLock
from ..syntax.base import SourceTree
from ..system import documents
from ..system.bounded_cache import BoundedCache
from ..system.deadline import Deadline
from ..tree import credential_times, digest
from ..tree.kinds import is_code, is_snapshot
from ..tree.listing import Listing, list_files
from . import additions, held
from .clone_differences import CloneDifferences
from .held import HeldFiles
from .scan import Scan, scan_frozen_files

# The text of a necro.toml -> the lock's settings that it was found to match.
_unchanged_configs: BoundedCache[str, Config] = BoundedCache(4)
_listings: BoundedCache[Path, Listing] = BoundedCache(4)


class ContractDrift(NamedTuple):
    scan: Scan
    changes: tuple[Change, ...]
    strays: frozenset[str]  # new, ignored by git, and of no effect on the run
    new_files: tuple[str, ...] = ()  # added under allow_new
    grown_files: tuple[str, ...] = ()  # frozen ones that have only gained tests, under allow_new
    touched_credentials: tuple[str, ...] = ()  # which may or may not have been edited

    def watches(self, path: str) -> bool:
        return path in self.scan.snapshot.digests and path not in self.strays


@dataclass(frozen=True)
class Drift:
    setup_changes: tuple[Change, ...]  # in necro.toml, the lock and the virtualenv
    contracts: Mapping[str, ContractDrift]
    notes: tuple[Note, ...] = ()

    @property
    def changes(self) -> list[Change]:
        changes = list(self.setup_changes)
        for contract in self.contracts.values():
            changes += contract.changes
        return list(dict.fromkeys(changes))

    @property
    def additions(self) -> list[Change]:
        """What allow_new let through: new files, and frozen ones that have only gained tests."""
        found: set[Change] = set()
        for contract in self.contracts.values():
            found.update(Change(path, ChangeKind.ADDED) for path in contract.new_files)
            found.update(Change(path, ChangeKind.CHANGED) for path in contract.grown_files)
        return sorted(found, key=lambda change: change.path)

    @property
    def new_files(self) -> tuple[str, ...]:
        """The paths of the additions."""
        return tuple(list_paths(self.additions))

    @property
    def waiting(self) -> list[Change]:
        """All that a new freeze would take in."""
        changed = {change.path for change in self.changes}
        return self.changes + [each for each in self.additions if each.path not in changed]

    @property
    def touched_credentials(self) -> set[str]:
        return {path for each in self.contracts.values() for path in each.touched_credentials}

    @cached_property
    def stat_keys(self) -> dict[str, int]:
        """Of every file that was scanned, for any contract."""
        stat_keys: dict[str, int] = {}
        for contract in self.contracts.values():
            snapshot = contract.scan.snapshot
            stat_keys.update(zip(snapshot.listing.paths, snapshot.stat_keys, strict=True))
        return stat_keys

    def list_changed_since(self, earlier: "Drift") -> set[str]:
        """Return the frozen and pinned files that have other content now."""
        changed: set[str] = set()
        for before, now in self._pair_rescanned(earlier):
            changed.update(now.scan.snapshot.list_changed_since(before.scan.snapshot))
        return changed

    def list_touched_since(self, earlier: "Drift") -> list[str]:
        """Return the frozen and pinned files that were written, even if they were then put back."""
        touched: set[str] = set()
        for before, now in self._pair_rescanned(earlier):
            written = now.scan.snapshot.list_written_since(before.scan.snapshot)
            touched.update(filter(before.watches, written))
        return sorted(touched)

    def _pair_rescanned(self, earlier: "Drift") -> Iterator[tuple[ContractDrift, ContractDrift]]:
        for contract_id, before in earlier.contracts.items():
            if (now := self.contracts[contract_id]) is not before:
                yield before, now


def find(
    root: Path,
    trusted: TrustedLock,
    deadline: Deadline,
    listed: Listing | None = None,
    loaded: Collection[str] = (),
    differences: CloneDifferences | None = None,
    *,
    only: Sequence[LockedContract] = (),
) -> Drift:
    """Scan the frozen files, and return how they and the setup differ from the lock.

    `loaded` names files that a runner loaded, which count even where git ignores them.
    With `only`, the result leaves out the other contracts.
    """
    listed = listed or _list_project(root, deadline)
    differences = differences or CloneDifferences.from_lock(root, trusted, deadline)
    held_files = held.load(trusted)
    contracts = {}
    for locked in only or trusted.lock.contracts:
        known_paths = {*locked.frozen.files, *locked.frozen.pins, *locked.baseline.support, *loaded}
        known_paths.update(held_files.select(locked))
        scan = scan_frozen_files(root, locked.scope, listed, deadline, known_paths)
        changes = _compare_with_lock(trusted.approval, locked, scan)
        credentials = _find_credential_changes(root, trusted.approval, scan, changes)
        changes += (Change(path, ChangeKind.CHANGED) for path in credentials.written)
        strays = {change.path for change in changes if _is_stray(change, locked, scan, loaded)}
        strays.difference_update(held_files.digests)
        changes = [
            change
            for change in changes
            if change.path not in strays
            and not differences.tolerates(change, trusted.lock.full_files)
        ]
        found = ContractDrift(
            scan, tuple(changes), frozenset(strays), touched_credentials=tuple(credentials.touched)
        )
        if locked.contract.allow_new:
            tree = SourceTree(root, listed.paths)
            found = _set_additions_apart(found, locked, held_files, tree, loaded, deadline)
        contracts[locked.contract.id] = found
    return Drift(_find_setup_changes(root, trusted), contracts, differences.list_notes())


def _list_project(root: Path, deadline: Deadline) -> Listing:
    """Ask git every time, but parse its answer only if it differs from the last."""
    listed = list_files(root, deadline, _listings.get(root, None))
    _listings.put(root, listed)
    return listed


def _compare_with_lock(
    approval: Approval | None, locked: LockedContract, scan: Scan
) -> list[Change]:
    expected = locked.frozen
    if approval and approval.variants:
        expected = _apply_variants(expected, approval.variants)
    compared = compare_frozen_files(expected, scan.frozen)
    changes = [change for change in compared if change.path not in scan.unreadable]
    for path, error in scan.unreadable.items():
        changes.append(Change(path, ChangeKind.UNREADABLE, problem=error.problem))
    return changes


def _find_credential_changes(
    root: Path, approval: Approval | None, scan: Scan, reported: Collection[Change]
) -> credential_times.CredentialChanges:
    """A credential file's digest is only its size, so an edit can also show in its times."""
    known = approval.credential_times if approval else {}
    paths = (known.keys() & scan.frozen.full_files.keys()).difference(list_paths(reported))
    return credential_times.find_changes(root, {path: known[path] for path in sorted(paths)})


def _apply_variants(frozen: FrozenFiles, variants: Mapping[str, str]) -> FrozenFiles:
    """Return the frozen files as the user approved them here: some differed, or were absent."""
    files = {}
    for path, locked_digest in frozen.full_files.items():
        approved_digest = variants.get(path, locked_digest)
        if approved_digest != digest.ABSENT:
            files[path] = approved_digest
    field_pins = {
        path: fields
        for path, fields in frozen.pins.items()
        if "" not in fields and path not in variants
    }
    return FrozenFiles(files, field_pins)


def _is_stray(change: Change, locked: LockedContract, scan: Scan, loaded: Collection[str]) -> bool:
    """Tell whether this is a new file that git ignores and that cannot shape the run."""
    path = change.path
    if change.kind is not ChangeKind.ADDED or path not in scan.frozen.ignored:
        return False
    if path in loaded or path in locked.baseline.support:
        return False
    return not (is_code(path) or is_snapshot(path) or locked.scope.any_pin.matches(path))


def _set_additions_apart(
    found: ContractDrift,
    locked: LockedContract,
    held_files: HeldFiles,
    tree: SourceTree,
    loaded: Collection[str],
    deadline: Deadline,
) -> ContractDrift:
    """Take what allow_new admits out of the changes, and add those to committed additions."""
    held_digests = held_files.select(locked)
    new_files, edited, changes = set(), set(), []
    for change in found.changes:
        path, is_new = change.path, change == Change(change.path, ChangeKind.ADDED)
        if change.kind is ChangeKind.CHANGED:
            edited.add(path)
        if is_new and path not in loaded and additions.may_be_added(locked, path, tree.paths):
            new_files.add(path)
        elif is_new or path not in held_digests:  # its committed version asks for more
            changes.append(change)
    changes += _compare_with_held(tree.root, held_digests, found.scan, deadline)
    changes = list(_drop_added_tests(changes, locked, held_files, tree))
    changed = list_paths(changes)
    return found._replace(
        changes=tuple(changes),
        new_files=tuple(sorted(new_files.difference(changed))),
        grown_files=tuple(sorted(edited.difference(changed))),
    )


def _compare_with_held(
    root: Path, held_digests: Mapping[str, str], scan: Scan, deadline: Deadline
) -> Iterator[Change]:
    hasher = digest.FileHasher(root, deadline)
    for path, held_digest in held_digests.items():
        present = scan.frozen.files.get(path)
        if present is None:
            yield Change(path, ChangeKind.REMOVED)
        # We may have read it from git, which converts line endings when it writes the file.
        elif present != held_digest and held_digest not in hasher.digest_with_other_line_endings(
            path
        ):
            yield Change(path, ChangeKind.CHANGED)


def _drop_added_tests(
    changes: list[Change], locked: LockedContract, held_files: HeldFiles, tree: SourceTree
) -> Iterator[Change]:
    """Yield each change that does more than add tests to a file, with the reader's reason."""
    for change in changes:
        is_edit = change.kind is ChangeKind.CHANGED and not change.field
        outline = held_files.find_outline(locked, change.path) if is_edit else None
        data = None if outline is None else held.read_present(tree.root, change.path)
        if outline is None or data is None:
            yield change
        elif reason := additions.find_other_change(tree, change.path, data, outline):
            yield change._replace(problem=reason)


def _find_setup_changes(root: Path, trusted: TrustedLock) -> tuple[Change, ...]:
    changes = _find_lock_changes(root, trusted.lock) + _find_config_changes(root, trusted.lock)
    if trusted.approval:
        changes += _find_virtualenv_changes(root, trusted.approval)
    return tuple(changes)


def _find_lock_changes(root: Path, expected: Lock) -> list[Change]:
    try:
        data = lock.read_data(root)
        if data is None:
            return [Change(lock.FILE, ChangeKind.REMOVED)]
        if data == expected.data:
            return []
        lock.parse(data)  # a damaged lock, or one in conflict, calls for other advice
    except BadFile as error:
        return [Change(lock.FILE, ChangeKind.UNREADABLE, problem=error.problem)]
    return [Change(lock.FILE, ChangeKind.CHANGED)]


def _find_config_changes(root: Path, expected: Lock) -> list[Change]:
    try:
        text = documents.read_text(root / CONFIG_FILE, CONFIG_FILE)
        if text is None:
            return [Change(CONFIG_FILE, ChangeKind.REMOVED)]
        if _unchanged_configs.get(text, None) is expected.config:
            return []
        changes = compare_configs(expected.config, parse_config(text))
    except BadFile as error:
        return [Change(CONFIG_FILE, ChangeKind.UNREADABLE, problem=error.problem)]
    if not changes:
        _unchanged_configs.put(text, expected.config)
    return changes


def _find_virtualenv_changes(root: Path, approval: Approval) -> list[Change]:
    changes = []
    for folder, approved_digest in approval.virtualenv_digests.items():
        present_digest = digest_virtualenv(Path(folder))
        if present_digest != approved_digest:
            path = os.path.relpath(Path(folder, "pyvenv.cfg"), root)
            kind = ChangeKind.REMOVED if present_digest == digest.ABSENT else ChangeKind.CHANGED
            changes.append(Change(path, kind))
    return changes


def digest_virtualenv(folder: Path) -> str:
    """Return a digest of a virtualenv's pyvenv.cfg and of where its interpreters link to."""
    try:
        settings = documents.read_bytes(folder / "pyvenv.cfg", "pyvenv.cfg")
    except BadFile:
        return digest.SPECIAL
    if settings is None:
        return digest.ABSENT
    parts = [settings]
    for name in ("python", "python3"):
        interpreter = folder / "bin" / name
        target = os.readlink(interpreter) if interpreter.is_symlink() else ""
        parts.append(os.fsencode(target))
    return digest.hash_bytes(b"\0".join(parts))

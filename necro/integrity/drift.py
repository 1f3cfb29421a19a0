"""Finds how a project differs from a trusted lock. A pass needs there to be no difference."""

import os
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..contracts import lock
from ..contracts.changes import Change, ChangeKind, compare_configs, compare_frozen_files
from ..contracts.config import CONFIG_FILE, read_config
from ..contracts.entries import FrozenFiles
from ..contracts.lock import Lock, LockedContract
from ..contracts.results import Note
from ..errors import BadFile
from ..runners import execute
from ..state.approvals import Approval
from ..state.trust import TrustedLock
from ..system import documents
from ..system.deadline import Deadline
from ..tree import credential_times, digest
from ..tree.kinds import get_name, is_code
from ..tree.listing import Listing, list_files
from .clone_differences import CloneDifferences
from .scan import Scan, scan_frozen_files


@dataclass(frozen=True)
class ContractDrift:
    scan: Scan
    changes: tuple[Change, ...]
    new_files: tuple[str, ...]  # added under allow_new
    strays: frozenset[str]  # new, ignored by git, and of no effect on the run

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
    def new_files(self) -> tuple[str, ...]:
        paths = {path for contract in self.contracts.values() for path in contract.new_files}
        return tuple(sorted(paths))

    def list_touched_since(self, earlier: "Drift") -> list[str]:
        """Return the frozen and pinned files that were written, even if they were then put back."""
        touched: set[str] = set()
        for contract_id, before in earlier.contracts.items():
            snapshot = self.contracts[contract_id].scan.snapshot
            written = snapshot.list_written_since(before.scan.snapshot)
            touched.update(filter(before.watches, written))
        return sorted(touched)


def find(
    root: Path,
    trusted: TrustedLock,
    deadline: Deadline,
    listed: Listing | None = None,
    loaded: Collection[str] = (),
    differences: CloneDifferences | None = None,
) -> Drift:
    """Scan the frozen files, and return how they and the setup differ from the lock.

    `loaded` names files that a runner loaded, which count even where git ignores them.
    """
    listed = listed or list_files(root, deadline)
    differences = differences or CloneDifferences.from_lock(root, trusted, deadline)
    contracts = {}
    for locked in trusted.lock.contracts:
        known_paths = {*locked.frozen.files, *locked.frozen.pins, *locked.baseline.support, *loaded}
        scan = scan_frozen_files(root, locked.scope, listed, deadline, known_paths)
        changes = _compare_with_lock(root, trusted.approval, locked, scan)
        strays = {change.path for change in changes if _is_stray(change, locked, scan, loaded)}
        changes = [
            change
            for change in changes
            if change.path not in strays
            and not differences.tolerates(change, trusted.lock.full_files)
        ]
        new_files = _find_allowed_additions(changes, locked, listed, loaded)
        contracts[locked.contract.id] = ContractDrift(
            scan=scan,
            changes=tuple(change for change in changes if change.path not in new_files),
            new_files=tuple(sorted(new_files)),
            strays=frozenset(strays),
        )
    return Drift(_find_setup_changes(root, trusted), contracts, differences.list_notes())


def _compare_with_lock(
    root: Path, approval: Approval | None, locked: LockedContract, scan: Scan
) -> list[Change]:
    expected = locked.frozen
    if approval and approval.variants:
        expected = _apply_variants(expected, approval.variants)
    compared = compare_frozen_files(expected, scan.frozen)
    changes = [change for change in compared if change.path not in scan.unreadable]
    for path, error in scan.unreadable.items():
        changes.append(Change(path, ChangeKind.UNREADABLE, problem=error.problem))
    if approval:
        # A credential file's digest is only its size, so an edit can also show in its times.
        reported = {change.path for change in compared}
        times = {
            path: entry
            for path, entry in approval.credential_times.items()
            if path in scan.frozen.full_files and path not in reported
        }
        for path in credential_times.find_changed(root, times):
            changes.append(Change(path, ChangeKind.CHANGED))
    return changes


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
    return not (is_code(path) or locked.scope.any_pin.matches(path))


def _find_allowed_additions(
    changes: list[Change], locked: LockedContract, listed: Listing, loaded: Collection[str]
) -> set[str]:
    allowed = set()
    for change in changes:
        if change.kind is not ChangeKind.ADDED or change.field or change.path in loaded:
            continue
        if may_be_added(locked, change.path, listed.paths):
            allowed.add(change.path)
    return allowed


def may_be_added(locked: LockedContract, path: str, project_files: Collection[str]) -> bool:
    """Tell whether allow_new admits this file: a test or its data, never what loads by itself."""
    if not locked.contract.allow_new or locked.scope.any_pin.matches(path):
        return False
    if path in locked.baseline.support:  # a snapshot that a frozen test is waiting for
        return False
    runners = execute.load_runners(locked.baseline.runners)
    if any(runner.is_loaded_by_itself(path) for runner in runners):
        return False
    return not _may_shadow_module(path, project_files)


def _may_shadow_module(path: str, project_files: Collection[str]) -> bool:
    """Tell whether a file could stand in for a module, as tests/tax.py on sys.path can for tax."""
    if not path.endswith((".py", ".pyc", ".so")):
        return False
    if path.endswith("/__init__.py"):
        module = path.split("/")[-2]
    else:
        module = get_name(path).partition(".")[0]
    if module.startswith("test") or module.endswith("_test"):
        return False
    if module in sys.stdlib_module_names or module == "pytest":
        return True
    same_name = {
        f"{module}.py",
        f"{module}/__init__.py",
        f"src/{module}.py",
        f"src/{module}/__init__.py",
        path.removesuffix("/__init__.py") + ".py",  # a package hides the module beside it
    }
    return any(other != path and other in same_name for other in project_files)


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
        config = read_config(root)
    except BadFile as error:
        return [Change(CONFIG_FILE, ChangeKind.UNREADABLE, problem=error.problem)]
    if config is None:
        return [Change(CONFIG_FILE, ChangeKind.REMOVED)]
    return compare_configs(expected.config, config)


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

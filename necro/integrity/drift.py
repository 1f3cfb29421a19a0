"""How the project differs from a trusted lock: the first rule of a pass."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..contracts import changes, lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.config import CONFIG_FILE, read_config
from ..contracts.lock import FrozenFiles, LockedContract
from ..contracts.results import Note
from ..errors import BadFile
from ..runners import execute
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
        found = (change for drift in self.contracts.values() for change in drift.changes)
        return list(dict.fromkeys([*self.setup_changes, *found]))

    @property
    def new_files(self) -> tuple[str, ...]:
        return tuple(
            sorted({path for drift in self.contracts.values() for path in drift.new_files})
        )

    def list_touched_since(self, earlier: "Drift") -> list[str]:
        """The frozen and pinned files that were written, even if they were then put back."""
        touched: set[str] = set()
        for contract, then in earlier.contracts.items():
            written = self.contracts[contract].scan.snapshot.list_written_since(then.scan.snapshot)
            touched.update(filter(then.watches, written))
        return sorted(touched)


def find(
    root: Path,
    trust: TrustedLock,
    deadline: Deadline,
    listed: Listing | None = None,
    loaded: Collection[str] = (),
    differences: CloneDifferences | None = None,
) -> Drift:
    """`loaded` names files that a runner loaded, which count even where git ignores them."""
    listed = listed or list_files(root, deadline)
    differences = differences or CloneDifferences.under(root, trust, deadline)
    drifts = {}
    for locked in trust.lock.contracts:
        also = {*locked.frozen.files, *locked.frozen.pins, *loaded}
        now = scan_frozen_files(root, locked.scope, listed, deadline, also)
        found = list(_changes(root, trust, locked, now))
        strays = frozenset(c.path for c in found if not _counts(c, locked, now, loaded))
        found = [c for c in found if c.path not in strays]
        found = [c for c in found if not differences.tolerates(c, trust.lock.full_files)]
        added = [
            c for c in found if c.kind is ChangeKind.ADDED and not (c.field or c.path in loaded)
        ]
        new = {c.path for c in added if may_be_added(locked, c.path, listed.paths)}
        changed = tuple(change for change in found if change.path not in new)
        drifts[locked.contract.id] = ContractDrift(now, changed, tuple(sorted(new)), strays)
    return Drift(tuple(_own_changes(root, trust)), drifts, differences.notes())


def _changes(root: Path, trust: TrustedLock, locked: LockedContract, now: Scan) -> Iterator[Change]:
    expected = _as_approved(locked.frozen, trust.approval.variants if trust.approval else {})
    found = changes.compare_frozen_files(expected, now.frozen)
    yield from (change for change in found if change.path not in now.unreadable)
    for path, error in now.unreadable.items():
        yield Change(path, ChangeKind.UNREADABLE, problem=error.problem)
    named = {change.path for change in found}
    known = trust.approval.credential_times if trust.approval else {}
    present = {p: known[p] for p in known if p in now.frozen.full_files and p not in named}
    yield from (
        Change(path, ChangeKind.CHANGED) for path in credential_times.find_changed(root, present)
    )


def _as_approved(held: FrozenFiles, variants: Mapping[str, str]) -> FrozenFiles:
    if not variants:
        return held
    whole = {path: variants.get(path, value) for path, value in held.full_files.items()}
    fields = {p: f for p, f in held.pins.items() if "" not in f and p not in variants}
    return FrozenFiles({path: value for path, value in whole.items() if value}, fields)


def _counts(change: Change, locked: LockedContract, now: Scan, loaded: Collection[str]) -> bool:
    """A new file that git ignores is a run's or a person's own, unless it can shape the run."""
    path = change.path
    if change.kind is not ChangeKind.ADDED or path not in now.frozen.ignored:
        return True
    return is_code(path) or path in loaded or locked.scope.any_pin.matches(path)


def may_be_added(locked: LockedContract, path: str, project_files: Collection[str]) -> bool:
    """Whether allow_new admits this file: a test or its data, never what loads by itself."""
    if not locked.contract.allow_new or locked.scope.any_pin.matches(path):
        return False
    if any(
        runner.loads_by_itself(path) for runner in execute.load_runners(locked.baseline.runners)
    ):
        return False
    return not _shadows_a_module(path, project_files)


def _shadows_a_module(path: str, project_files: Collection[str]) -> bool:
    """Test folders are often on sys.path, where tests/tax.py would stand in for the real tax."""
    if not path.endswith((".py", ".pyc", ".so")):
        return False
    parts = path.split("/")
    module = parts[-2] if get_name(path) == "__init__.py" and parts[1:] else parts[-1].split(".")[0]
    if module.startswith("test") or module.endswith("_test"):
        return False
    if module in sys.stdlib_module_names or module == "pytest":
        return True
    tops = tuple(
        f"{above}{module}{end}" for above in ("", "src/") for end in (".py", "/__init__.py")
    )
    beside = path.removesuffix("/__init__.py") + ".py"
    return any(other != path and (other in tops or other == beside) for other in project_files)


def _own_changes(root: Path, trust: TrustedLock) -> Iterator[Change]:
    try:
        data = lock.read_data(root)
        if data != trust.lock.data:
            if data is not None:
                lock.parse(data)  # one in conflict calls for other advice than one that is sound
            yield Change(lock.FILE, ChangeKind.REMOVED if data is None else ChangeKind.CHANGED)
    except BadFile as error:
        yield Change(lock.FILE, ChangeKind.UNREADABLE, problem=error.problem)
    try:
        if config := read_config(root):
            yield from changes.compare_configs(trust.lock.config, config)
        else:
            yield Change(CONFIG_FILE, ChangeKind.REMOVED)
    except BadFile as error:
        yield Change(CONFIG_FILE, ChangeKind.UNREADABLE, problem=error.problem)
    for folder, value in (trust.approval.virtualenv_digests if trust.approval else {}).items():
        if (now := digest_virtualenv(Path(folder))) != value:
            name = os.path.relpath(Path(folder, "pyvenv.cfg"), root)
            yield Change(name, ChangeKind.CHANGED if now else ChangeKind.REMOVED)


def digest_virtualenv(folder: Path) -> str:
    try:
        settings = documents.read_bytes(folder / "pyvenv.cfg", "pyvenv.cfg")
    except BadFile:
        return digest.SPECIAL
    if settings is None:
        return digest.ABSENT
    interpreters = (folder / "bin" / name for name in ("python", "python3"))
    links = [os.readlink(path) if path.is_symlink() else "" for path in interpreters]
    return digest.hash_bytes(b"\0".join([settings, *map(os.fsencode, links)]))

"""Re-checks a receipt against the lock and the files, and runs the contracts where it may."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache, cached_property
from pathlib import Path

from ..contracts import changes, lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.lock import Lock
from ..contracts.results import CheckResult, Note, Topic, Verdict, make_plain_note
from ..errors import NewerFormat
from ..integrity import drift
from ..integrity.clone_differences import CloneDifferences
from ..receipt import store
from ..receipt.format import (
    FolderDigests,
    Receipt,
    ReceiptEntry,
    could_be_written,
    select_covered_files,
)
from ..receipt.store import StoredReceipt
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system.deadline import Deadline
from ..tree import digest, git, snapshot
from ..tree.snapshot import Snapshot
from . import rules
from .launch import Progress
from .run import CheckOptions, run_check


class VerifyStatus(Enum):
    CONFIRMED = "CONFIRMED"
    HASHES_MATCH = "HASHES MATCH"
    MISMATCH = "MISMATCH"
    SUPERSEDED = "SUPERSEDED"
    UNCHECKED = "UNCHECKED"


_AFTER_A_RUN = {Verdict.PASS: VerifyStatus.CONFIRMED, Verdict.UNCHECKED: VerifyStatus.UNCHECKED}


@dataclass(frozen=True)
class Verification:
    status: VerifyStatus
    receipt: str
    changes: tuple[Change, ...] = ()
    notes: tuple[Note, ...] = ()
    recorded: tuple[ReceiptEntry, ...] = ()  # what the receipt says of each contract
    result: CheckResult | None = None  # what they did when run again
    believable: bool = True  # false for a receipt that was altered or made up


class Verifier:
    """Compares receipts with the project as it is now. It relies on no cache."""

    def __init__(self, project: Project, current: Lock | None, deadline: Deadline) -> None:
        self._project, self._lock, self._deadline = project, current, deadline
        self._snapshot = snapshot.take(project.root, deadline)
        self._covered: dict[tuple[str, ...], _Covered] = {}  # the last, by what a run wrote

    def best(self) -> Verification:
        """The receipt that matches the files, else the newest."""
        stored = store.load_newest_first(self._project)
        verifications = map(self.compare, filter(self._may_match, stored))
        matching = (
            verification
            for verification in verifications
            if verification.status is VerifyStatus.HASHES_MATCH
        )
        return next(matching, None) or self.compare(stored[0])

    def _may_match(self, stored: StoredReceipt) -> bool:
        """Stops at the first difference: a project may hold a receipt for every commit."""
        if not (self._lock and stored.receipt and stored.receipt.lock == self._lock.hash):
            return False
        return not any(self._files(stored.hash, stored.receipt, self._lock).differences())

    def compare(self, stored: StoredReceipt) -> Verification:
        found, name = stored.receipt, stored.hash
        if isinstance(stored.problem, NewerFormat):
            raise stored.problem
        if found is None:
            why = make_plain_note(f"this file {stored.problem and stored.problem.problem}")
            return Verification(VerifyStatus.MISMATCH, name, notes=(why,), believable=False)
        if not _records_a_pass(found):
            return _made_up(name)
        if self._lock is None:
            return Verification(
                VerifyStatus.MISMATCH, name, (Change(lock.FILE, ChangeKind.REMOVED),)
            )
        if found.lock != self._lock.hash:
            return Verification(VerifyStatus.SUPERSEDED, name, notes=(Note(Topic.FROZEN_AGAIN),))
        if not _fits(found, self._lock):
            return _made_up(name)
        files = self._files(name, found, self._lock)
        root, listed = self._project.root, self._snapshot.listed
        frozen = drift.find(
            root, TrustedLock(self._lock), self._deadline, listed, (), files.tolerance
        )
        differing = {change.path: change for change in (*files.differences(), *frozen.changes)}
        if stored.crlf:
            files.tolerance.tolerated[f"{store.FOLDER}/{name}.json"] = Topic.LINE_ENDINGS
        standing = VerifyStatus.MISMATCH if differing else VerifyStatus.HASHES_MATCH
        notes = files.tolerance.notes()
        return Verification(standing, name, tuple(differing.values()), notes, found.contracts)

    def _files(self, name: str, found: Receipt, current: Lock) -> "_Files":
        self._deadline.check("comparing the receipts")
        root, written = self._project.root, found.written
        if written not in self._covered:
            files = select_covered_files(current, self._snapshot.digests, written)
            self._covered = {written: _Covered(root, self._deadline, files)}
        differences = CloneDifferences(root, self._deadline, current.ignored)
        return _Files(self._project, name, found, self._covered[written], differences)

    def confirm(
        self, verification: Verification, trust: TrustedLock, progress: Progress
    ) -> Verification:
        """Anyone can write a receipt whose hashes match. Only a run confirms it."""
        plan = CheckOptions(read_only=True, progress=progress)
        checked = run_check(
            self._project, replace(trust, judged_as_clone=True), self._deadline, plan
        )
        result = checked.result
        standing = _AFTER_A_RUN.get(result.verdict, VerifyStatus.MISMATCH)
        if standing is VerifyStatus.CONFIRMED and (
            moved := self._moved(checked.snapshot, trust.lock)
        ):
            return replace(verification, status=VerifyStatus.MISMATCH, changes=moved)
        return replace(verification, status=standing, changes=tuple(result.changes), result=result)

    def _moved(self, after: Snapshot, current: Lock) -> tuple[Change, ...]:
        """What was edited after we compared it, as while we waited for another check to end."""
        found = list(changes.compare_mappings(self._snapshot.digests, after.digests))
        tracked = (found and git.list_tracked(self._project.root, deadline=self._deadline)) or set()
        return tuple(
            Change(path, kind)
            for path, kind in found
            if not any(
                rules.run_may_write(locked.scope, path, untracked=path not in tracked)
                for locked in current.contracts
            )
        )


class _Covered:
    """The files that a receipt would cover now, with what is costly to learn of them kept."""

    def __init__(self, root: Path, deadline: Deadline, files: Mapping[str, str]) -> None:
        self._root, self._deadline = root, deadline
        self.folders = FolderDigests(files)
        self.digest = cache(self.folders.digest)
        self.converted_digest = cache(self._converted_digest)

    def _converted_digest(self, folder: str) -> str:
        """The folder's digest, had git checked it out with the other line endings."""
        reader = digest.FileHasher(self._root, self._deadline)
        below = {path: self.folders.files[path] for path in self.folders.below(folder)}
        converted = self._crlf.intersection(below)
        for path in converted or below:
            if others := reader.digest_with_other_line_endings(path):
                with_lf, with_crlf = others
                below[path] = with_lf if converted else with_crlf
        return FolderDigests(below).digest(folder)

    @cached_property
    def _crlf(self) -> set[str]:
        return git.list_checked_out_with_crlf(self._root, self._deadline)

    @cached_property
    def absent_submodules(self) -> list[str]:
        paths = git.list_absent_submodules(self._root, self._deadline)
        return [path for path in paths if _is_empty(self._root / path)]


def _is_empty(folder: Path) -> bool:
    return not folder.is_dir() or not any(folder.iterdir())


@dataclass(frozen=True)
class _Files:
    """One receipt's files, beside those that are here."""

    project: Project
    name: str
    found: Receipt
    now: _Covered
    tolerance: CloneDifferences

    def differences(self) -> Iterator[Change]:
        expected = {p: value for p, value in self.found.files.items() if not p.endswith("/")}
        whole = []
        for folder in self.found.folders:
            if self.now.digest(folder) != self.found.files[folder]:
                if listing := self._listing(folder):
                    expected |= listing
                    continue
                if not (self._in_absent_submodule(folder) or self._same_but_line_endings(folder)):
                    yield Change(folder, ChangeKind.CHANGED)
            whole.append(folder)
        judged = {path for folder in whole for path in self.now.folders.below(folder)}
        present = {p: value for p, value in self.now.folders.files.items() if p not in judged}
        for path, kind in changes.compare_mappings(expected, present):
            change = Change(path, kind)
            if not self.tolerance.tolerates(change, expected) and not self._in_absent_submodule(
                path
            ):
                yield change

    @cached_property
    def _then(self) -> FolderDigests:
        return FolderDigests(store.load_listing(self.project, self.name))

    def _listing(self, folder: str) -> dict[str, str]:
        """The files that a collapsed folder held, if this machine still knows them."""
        then = self._then
        if then.digest(folder) != self.found.files[folder]:
            return {}
        return {path: then.files[path] for path in then.below(folder)}

    def _in_absent_submodule(self, path: str) -> bool:
        for submodule in self.now.absent_submodules:
            if path.startswith(f"{submodule}/"):
                self.tolerance.tolerated[submodule] = Topic.ABSENT_HERE
                return True
        return False

    def _same_but_line_endings(self, folder: str) -> bool:
        if same := self.now.converted_digest(folder) == self.found.files[folder]:
            self.tolerance.tolerated[folder] = Topic.LINE_ENDINGS
        return same


def _made_up(name: str) -> Verification:
    return Verification(
        VerifyStatus.MISMATCH, name, notes=(Note(Topic.RECEIPT_NOT_A_PASS),), believable=False
    )


def _records_a_pass(found: Receipt) -> bool:
    passed = all(entry.verdict == Verdict.PASS.value for entry in found.contracts)
    return passed and all(map(could_be_written, found.written))


def _fits(found: Receipt, current: Lock) -> bool:
    claimed = [(entry.id, entry.evidence) for entry in found.contracts]
    counted = all(entry.passed > 0 or entry.evidence != "tests" for entry in found.contracts)
    return counted and claimed == [(f.contract.id, f.baseline.evidence) for f in current.contracts]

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
    may_be_written,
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


_STATUS_AFTER_A_RUN = {
    Verdict.PASS: VerifyStatus.CONFIRMED,
    Verdict.UNCHECKED: VerifyStatus.UNCHECKED,
    Verdict.FAIL: VerifyStatus.MISMATCH,
    Verdict.TAMPERED: VerifyStatus.MISMATCH,
}


@dataclass(frozen=True)
class Verification:
    status: VerifyStatus
    receipt: str  # its hash
    changes: tuple[Change, ...] = ()
    notes: tuple[Note, ...] = ()
    recorded: tuple[ReceiptEntry, ...] = ()  # what the receipt says of each contract
    result: CheckResult | None = None  # what the contracts did when they were run again
    believable: bool = True  # false for a receipt that was altered or made up


class Verifier:
    """Compares receipts with the project as it stands. It relies on no stored cache."""

    def __init__(self, project: Project, current_lock: Lock | None, deadline: Deadline) -> None:
        self._project = project
        self._lock = current_lock
        self._deadline = deadline
        self._snapshot = snapshot.take(project.root, deadline)
        # The key is a receipt's `written`. Only the latest entry is kept, as each is large.
        self._covered: dict[tuple[str, ...], _CoveredFiles] = {}

    def compare_best_receipt(self) -> Verification:
        """Compare the receipt that matches the files, or the newest if none does."""
        newest_first = store.load_newest_first(self._project)
        for stored in filter(self._may_match, newest_first):
            verification = self.compare(stored)
            if verification.status is VerifyStatus.HASHES_MATCH:
                return verification
        return self.compare(newest_first[0])

    def compare(self, stored: StoredReceipt) -> Verification:
        """Compare one receipt with the lock and the files. This runs nothing."""
        receipt, name = stored.receipt, stored.hash
        if isinstance(stored.problem, NewerFormat):
            raise stored.problem
        if receipt is None:
            assert stored.problem
            return _disbelieve(name, make_plain_note(f"this file {stored.problem.problem}"))
        if not _is_record_of_a_pass(receipt):
            return _disbelieve(name, Note(Topic.RECEIPT_NOT_A_PASS))
        if self._lock is None:
            lock_removed = Change(lock.FILE, ChangeKind.REMOVED)
            return Verification(VerifyStatus.MISMATCH, name, (lock_removed,))
        if receipt.lock != self._lock.hash:
            return Verification(VerifyStatus.SUPERSEDED, name, notes=(Note(Topic.FROZEN_AGAIN),))
        if not _has_contracts_of_lock(receipt, self._lock):
            return _disbelieve(name, Note(Topic.RECEIPT_NOT_A_PASS))
        return self._compare_files(stored, receipt, self._lock)

    def confirm(
        self, verification: Verification, trusted: TrustedLock, progress: Progress
    ) -> Verification:
        """Run the contracts again, since anyone can write a receipt whose hashes match."""
        options = CheckOptions(read_only=True, progress=progress)
        as_clone = replace(trusted, judged_as_clone=True)
        check = run_check(self._project, as_clone, self._deadline, options)
        result = check.result
        status = _STATUS_AFTER_A_RUN[result.verdict]
        if status is VerifyStatus.CONFIRMED:
            edits = self._find_edits_since_comparison(check.snapshot, trusted.lock)
            if edits:
                return replace(verification, status=VerifyStatus.MISMATCH, changes=edits)
        return replace(verification, status=status, changes=tuple(result.changes), result=result)

    def _may_match(self, stored: StoredReceipt) -> bool:
        """Stop at the first difference, since a project may hold a receipt for every commit."""
        if not (self._lock and stored.receipt and stored.receipt.lock == self._lock.hash):
            return False
        comparison = self._start_comparison(stored.hash, stored.receipt, self._lock)
        return not any(comparison.find_changes())

    def _compare_files(
        self, stored: StoredReceipt, receipt: Receipt, current_lock: Lock
    ) -> Verification:
        comparison = self._start_comparison(stored.hash, receipt, current_lock)
        clone_differences = comparison.clone_differences
        lock_drift = drift.find(
            self._project.root,
            TrustedLock(current_lock),
            self._deadline,
            self._snapshot.listed,
            (),
            clone_differences,
        )
        all_changes = (*comparison.find_changes(), *lock_drift.changes)
        by_path = {change.path: change for change in all_changes}
        if stored.crlf:
            clone_differences.tolerated[f"{store.FOLDER}/{stored.hash}.json"] = Topic.LINE_ENDINGS
        status = VerifyStatus.MISMATCH if by_path else VerifyStatus.HASHES_MATCH
        notes = clone_differences.list_notes()
        return Verification(status, stored.hash, tuple(by_path.values()), notes, receipt.contracts)

    def _start_comparison(
        self, name: str, receipt: Receipt, current_lock: Lock
    ) -> "_ReceiptComparison":
        self._deadline.check("comparing the receipts")
        root, written = self._project.root, receipt.written
        if written not in self._covered:
            files = select_covered_files(current_lock, self._snapshot.digests, written)
            self._covered = {written: _CoveredFiles(root, self._deadline, files)}
        differences = CloneDifferences(root, self._deadline, current_lock.ignored)
        return _ReceiptComparison(self._project, name, receipt, self._covered[written], differences)

    def _find_edits_since_comparison(self, after: Snapshot, run_lock: Lock) -> tuple[Change, ...]:
        """Return what was edited meanwhile, for example while we waited for another check."""
        differing = list(changes.compare_mappings(self._snapshot.digests, after.digests))
        if not differing:
            return ()
        tracked = git.list_tracked(self._project.root, deadline=self._deadline) or ()
        scopes = [locked.scope for locked in run_lock.contracts]
        edits = []
        for path, kind in differing:
            untracked = path not in tracked
            if not any(rules.run_may_write(scope, path, untracked=untracked) for scope in scopes):
                edits.append(Change(path, kind))
        return tuple(edits)


class _CoveredFiles:
    """The files that a new receipt would cover. What is costly to learn of them is kept."""

    def __init__(self, root: Path, deadline: Deadline, files: Mapping[str, str]) -> None:
        self._root, self._deadline = root, deadline
        self.folders = FolderDigests(files)
        self.digest = cache(self.folders.digest)
        self.digest_with_other_line_endings = cache(self._digest_with_other_line_endings)

    @cached_property
    def absent_submodules(self) -> list[str]:
        paths = git.list_absent_submodules(self._root, self._deadline)
        return [path for path in paths if _is_missing_or_empty(self._root / path)]

    @cached_property
    def _crlf_paths(self) -> set[str]:
        return git.list_checked_out_with_crlf(self._root, self._deadline)

    def _digest_with_other_line_endings(self, folder: str) -> str:
        """Return the folder's digest, had git checked it out with the other line endings."""
        hasher = digest.FileHasher(self._root, self._deadline)
        digests = {path: self.folders.files[path] for path in self.folders.list_below(folder)}
        # If git gave any file here CRLF, undo that. Otherwise the receipt's checkout may have CRLF.
        converted = self._crlf_paths.intersection(digests)
        for path in converted or digests:
            if variants := hasher.digest_with_other_line_endings(path):
                with_lf, with_crlf = variants
                digests[path] = with_lf if converted else with_crlf
        return FolderDigests(digests).digest(folder)


@dataclass(frozen=True)
class _ReceiptComparison:
    """Compares one receipt's files with those that are here."""

    project: Project
    name: str
    receipt: Receipt
    here: _CoveredFiles
    clone_differences: CloneDifferences  # collects the differences that are tolerated

    def find_changes(self) -> Iterator[Change]:
        """Compare the folders that a large receipt holds as one digest, and then single files."""
        recorded = self.receipt.files
        expected = {path: recorded[path] for path in recorded if not path.endswith("/")}
        compared_folders = []
        for folder in self.receipt.folders:
            if self.here.digest(folder) != recorded[folder]:
                if files := self._recall_files_of(folder):
                    expected |= files  # compare them one by one, to name those that changed
                    continue
                if not self._tolerate_folder(folder):
                    yield Change(folder, ChangeKind.CHANGED)
            compared_folders.append(folder)

        compared = {
            path for folder in compared_folders for path in self.here.folders.list_below(folder)
        }
        digests = self.here.folders.files
        present = {path: digests[path] for path in digests if path not in compared}
        for path, kind in changes.compare_mappings(expected, present):
            change = Change(path, kind)
            if self.clone_differences.tolerates(change, expected):
                continue
            if not self._tolerate_absent_submodule(path):
                yield change

    @cached_property
    def _kept_listing(self) -> FolderDigests:
        return FolderDigests(store.load_listing(self.project, self.name))

    def _recall_files_of(self, folder: str) -> dict[str, str]:
        """Return the files that a collapsed folder held, if this machine still knows them."""
        listing = self._kept_listing
        if listing.digest(folder) != self.receipt.files[folder]:
            return {}
        return {path: listing.files[path] for path in listing.list_below(folder)}

    def _tolerate_folder(self, folder: str) -> bool:
        """Tell whether the folder differs only as an honest clone's may, and if so note that."""
        if self._tolerate_absent_submodule(folder):
            return True
        if self.here.digest_with_other_line_endings(folder) == self.receipt.files[folder]:
            self.clone_differences.tolerated[folder] = Topic.LINE_ENDINGS
            return True
        return False

    def _tolerate_absent_submodule(self, path: str) -> bool:
        """Tell whether the path is in a submodule that is not checked out, and if so note that."""
        for submodule in self.here.absent_submodules:
            if path.startswith(f"{submodule}/"):
                self.clone_differences.tolerated[submodule] = Topic.ABSENT_HERE
                return True
        return False


def _is_missing_or_empty(folder: Path) -> bool:
    return not folder.is_dir() or not any(folder.iterdir())


def _disbelieve(name: str, reason: Note) -> Verification:
    return Verification(VerifyStatus.MISMATCH, name, notes=(reason,), believable=False)


def _is_record_of_a_pass(receipt: Receipt) -> bool:
    passed = all(entry.verdict == Verdict.PASS.value for entry in receipt.contracts)
    return passed and all(map(may_be_written, receipt.written))


def _has_contracts_of_lock(receipt: Receipt, current_lock: Lock) -> bool:
    """Tell whether the receipt names the lock's contracts, with the evidence that each needs."""
    if any(entry.evidence == "tests" and entry.passed <= 0 for entry in receipt.contracts):
        return False
    claimed = [(entry.id, entry.evidence) for entry in receipt.contracts]
    required = [(locked.contract.id, locked.baseline.evidence) for locked in current_lock.contracts]
    return claimed == required

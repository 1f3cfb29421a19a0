"""Re-checks a receipt against the lock and the files, and runs the contracts where it may."""

from dataclasses import dataclass, replace
from enum import Enum

from ..contracts import changes, lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.lock import Lock
from ..contracts.results import CheckResult, Note, Remark, Topic, Verdict, make_plain_note
from ..errors import NewerFormat
from ..integrity import drift, incomplete
from ..integrity.clone_differences import CloneDifferences
from ..receipt import store
from ..receipt.build import build_entry
from ..receipt.format import Receipt, ReceiptEntry, may_be_written
from ..receipt.store import StoredReceipt
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system.deadline import Deadline
from ..tree import git, snapshot
from ..tree.snapshot import Snapshot
from . import rules
from .differences import FilesHere, ReceiptComparison
from .flaky import FLAKY
from .options import CheckOptions, Progress
from .run import run_check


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
    remarks: tuple[Remark, ...] = ()  # those of the new run if there was one, or else the receipt's
    more_remarks: int = 0  # how many the receipt had no room for


class Verifier:
    """Compares receipts with the project as it stands. It relies on no stored cache."""

    def __init__(self, project: Project, current_lock: Lock | None, deadline: Deadline) -> None:
        self._project = project
        self._lock = current_lock
        self._deadline = deadline
        self._snapshot = snapshot.take(project.root, deadline)
        self._here = FilesHere(project, self._snapshot, deadline)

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
        as_clone = trusted._replace(judged_as_clone=True)
        check = run_check(self._project, as_clone, self._deadline, options)
        result = check.result
        # A contract that the receipt had no room for has no counts that the run could differ from.
        entries = {entry.id: entry for entry in verification.recorded}
        recorded = tuple(entries.get(each.id) or build_entry(each) for each in result.contracts)
        # That a test passed this time does not make it less flaky.
        flaky = (remark for remark in verification.remarks if remark.kind == FLAKY)
        remarks = tuple(dict.fromkeys([*result.remarks, *flaky]))
        verification = replace(verification, recorded=recorded, remarks=remarks, more_remarks=0)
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
        return not any(replace(comparison, searches_history=False).find_changes())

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
        in_receipt = list(comparison.find_changes())
        in_lock = self._drop_not_checked_out(lock_drift.changes, current_lock, comparison.here)
        by_path = {change.path: change for change in (*in_receipt, *in_lock)}
        root, receipt_path = self._project.root, f"{store.FOLDER}/{stored.hash}.json"
        free = [change for change in in_receipt if change.path not in current_lock.full_files]
        notes = comparison.not_checked_out.list_notes()
        notes += incomplete.note_rewritten_by_git(root, in_lock)
        notes += incomplete.note_rewritten_by_git(root, free, receipt_path)
        if stored.crlf:
            clone_differences.tolerated[receipt_path] = Topic.LINE_ENDINGS
        status = VerifyStatus.MISMATCH if by_path else VerifyStatus.HASHES_MATCH
        return Verification(
            status=status,
            receipt=stored.hash,
            changes=tuple(by_path.values()),
            notes=(*clone_differences.list_notes(), *notes),
            recorded=receipt.contracts,
            remarks=receipt.remarks,
            more_remarks=receipt.more_remarks,
        )

    def _drop_not_checked_out(
        self, found: list[Change], current_lock: Lock, here: FilesHere
    ) -> list[Change]:
        """Keep the changes, less the frozen files that git has as they should be, but not here."""
        root, frozen = self._project.root, current_lock.full_files
        pointers = incomplete.find_not_checked_out(
            root, current_lock, found, self._deadline
        ).pointers
        intact = {
            path
            for path, digests in here.left_out.items()
            if path not in frozen or frozen[path] in digests
        }
        return [
            change for change in found if change.path not in intact and change.path not in pointers
        ]

    def _start_comparison(
        self, name: str, receipt: Receipt, current_lock: Lock
    ) -> ReceiptComparison:
        self._deadline.check("comparing the receipts")

        def start(here: FilesHere) -> ReceiptComparison:
            differences = CloneDifferences(self._project.root, self._deadline, current_lock.ignored)
            return ReceiptComparison(name, receipt, current_lock, here, differences)

        # A receipt that was made in a sparse checkout covers only the files that are in it.
        whole = self._here.with_left_out
        if whole and any(replace(start(self._here), searches_history=False).find_changes()):
            return start(whole)
        return start(self._here)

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


def _disbelieve(name: str, reason: Note) -> Verification:
    return Verification(VerifyStatus.MISMATCH, name, notes=(reason,), believable=False)


def _is_record_of_a_pass(receipt: Receipt) -> bool:
    passed = all(entry.verdict == Verdict.PASS.value for entry in receipt.contracts)
    passed = passed and not any(remark.blocks for remark in receipt.remarks)
    return passed and all(map(may_be_written, receipt.written))


def _has_contracts_of_lock(receipt: Receipt, current_lock: Lock) -> bool:
    """Tell whether the receipt names the lock's contracts, with the evidence that each needs."""
    if any(entry.evidence == "tests" and entry.passed <= 0 for entry in receipt.contracts):
        return False
    claimed = [(entry.id, entry.evidence) for entry in receipt.contracts]
    required = [(locked.contract.id, locked.baseline.evidence) for locked in current_lock.contracts]
    has_all = len(claimed) + receipt.more_contracts == len(required)
    return has_all and claimed == [entry for entry in required if entry in claimed]

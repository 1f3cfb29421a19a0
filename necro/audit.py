"""Re-checks a receipt against the lock and the files, and runs the contracts where it may."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum

from . import changes, check, drift, lock, receipt, receipts
from .changes import Change, Kind
from .deadline import Deadline
from .errors import NewerFormat
from .lock import Lock
from .notes import Note, Topic, plain
from .project import Project
from .receipt import Folders, Receipt
from .receipts import Stored
from .results import Result, Verdict
from .tolerance import Tolerance
from .tree import digest, snapshot
from .trial import Progress
from .trust import Trust


class Standing(Enum):
    CONFIRMED = "CONFIRMED"
    HASHES_MATCH = "HASHES MATCH"
    MISMATCH = "MISMATCH"
    SUPERSEDED = "SUPERSEDED"
    UNCHECKED = "UNCHECKED"


@dataclass(frozen=True)
class Audit:
    standing: Standing
    receipt: str
    changes: tuple[Change, ...] = ()
    notes: tuple[Note, ...] = ()
    result: Result | None = None
    believable: bool = True  # false for a receipt that was altered or made up


class Auditor:
    """Compares receipts with the project as it is now. It relies on no cache."""

    def __init__(self, project: Project, current: Lock | None, deadline: Deadline) -> None:
        self._project, self._lock, self._deadline = project, current, deadline
        self._snapshot = snapshot.take(project.root, deadline)

    def best(self) -> Audit:
        """The receipt that matches the files, else the newest."""
        stored = receipts.newest_first(self._project)
        current = self._lock and self._lock.hash
        audits = (self.compare(s) for s in stored if s.receipt and s.receipt.lock == current)
        matching = (audit for audit in audits if audit.standing is Standing.HASHES_MATCH)
        return next(matching, None) or self.compare(stored[0])

    def compare(self, stored: Stored) -> Audit:
        found, name = stored.receipt, stored.hash
        if isinstance(stored.problem, NewerFormat):
            raise stored.problem
        if found is None:
            return Audit(Standing.MISMATCH, name, notes=(plain(stored.problem),), believable=False)
        if self._lock is None:
            return Audit(Standing.MISMATCH, name, (Change(lock.FILE, Kind.REMOVED),))
        if not _records_a_pass(found):
            return _made_up(name)
        if found.lock != self._lock.hash:
            return Audit(Standing.SUPERSEDED, name, notes=(Note(Topic.FROZEN_AGAIN),))
        if not _fits(found, self._lock):
            return _made_up(name)
        return self._compare_files(stored, found, self._lock)

    def _compare_files(self, stored: Stored, found: Receipt, current: Lock) -> Audit:
        root = self._project.root
        tolerance = Tolerance(root, self._deadline, current.ignored)
        if stored.crlf:
            tolerance.excused[f"{receipts.FOLDER}/{stored.path.name}"] = Topic.LINE_ENDINGS
        listed = self._snapshot.listed
        frozen = drift.find(root, Trust(current), self._deadline, listed, tolerance=tolerance)
        files = receipt.covered(current, self._snapshot.digests, found.written)
        differing = {c.path: c for c in self._differences(stored.hash, found, files, tolerance)}
        changed = tuple((differing | {c.path: c for c in frozen.changes}).values())
        standing = Standing.MISMATCH if changed else Standing.HASHES_MATCH
        return Audit(standing, stored.hash, changed, tolerance.notes())

    def _differences(
        self, name: str, found: Receipt, files: Mapping[str, str], tolerance: Tolerance
    ) -> Iterator[Change]:
        now = Folders(files)
        expected = {path: value for path, value in found.files.items() if not path.endswith("/")}
        present = dict(files)
        for folder in found.folders:
            if now.digest(folder) != found.files[folder]:
                if listing := self._listing(name, folder, found.files[folder]):
                    expected |= listing
                    continue
                if not self._same_but_line_endings(now, folder, found, files, tolerance):
                    yield Change(folder, Kind.CHANGED)
            for path in now.below(folder):
                present.pop(path, None)
        for path, kind in changes.between(expected, present):
            if not tolerance.excuses(Change(path, kind), expected):
                yield Change(path, kind)

    def _listing(self, name: str, folder: str, value: str) -> dict[str, str]:
        """The files that a collapsed folder held, if this machine still knows them."""
        files = receipts.listing_of(self._project, name)
        then = Folders(files)
        return {p: files[p] for p in then.below(folder)} if then.digest(folder) == value else {}

    def _same_but_line_endings(
        self,
        now: Folders,
        folder: str,
        found: Receipt,
        files: Mapping[str, str],
        tolerance: Tolerance,
    ) -> bool:
        reader = digest.Reader(self._project.root, self._deadline)
        below = {path: files[path] for path in now.below(folder)}
        for path in tolerance.crlf.intersection(below):
            below[path] = next(iter(reader.with_other_line_endings(path)), below[path])
        if same := Folders(below).digest(folder) == found.files[folder]:
            tolerance.excused[folder] = Topic.LINE_ENDINGS
        return same


def _made_up(name: str) -> Audit:
    return Audit(Standing.MISMATCH, name, notes=(Note(Topic.RECEIPT_NOT_A_PASS),), believable=False)


def _records_a_pass(found: Receipt) -> bool:
    passed = all(entry.verdict == Verdict.PASS.value for entry in found.contracts)
    return passed and all(map(receipt.could_be_written, found.written))


def _fits(found: Receipt, current: Lock) -> bool:
    claimed = [(entry.id, entry.evidence) for entry in found.contracts]
    counted = all(entry.passed > 0 or entry.evidence != "tests" for entry in found.contracts)
    return counted and claimed == [(f.contract.id, f.seen.evidence) for f in current.frozen]


def confirm(
    project: Project, audit: Audit, trust: Trust, deadline: Deadline, progress: Progress
) -> Audit:
    """Anyone can write a receipt whose hashes match. Only a run confirms it."""
    plan = check.Plan(audit=True, progress=progress)
    result = check.check(project, replace(trust, audit=True), deadline, plan).result
    standings = {Verdict.PASS: Standing.CONFIRMED, Verdict.UNCHECKED: Standing.UNCHECKED}
    standing = standings.get(result.verdict, Standing.MISMATCH)
    return replace(audit, standing=standing, changes=tuple(result.changes), result=result)

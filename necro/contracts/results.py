"""What a check found: the findings, counts and verdict of each contract, and of all together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from .changes import Change


class Verdict(Enum):
    """An outcome. They rise in weight, and a check gets the heaviest of its contracts' verdicts."""

    PASS = "pass"
    UNCHECKED = "unchecked"
    FAIL = "fail"
    TAMPERED = "tampered"

    @property
    def weight(self) -> int:
        return list(Verdict).index(self)


def _choose_heaviest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.weight)


class FindingKind(Enum):
    """A kind of reason against a pass. Findings are reported in this order."""

    TOUCHED_IN_RUN = auto()
    BUILD_FAILED = auto()
    SERVICE_NOT_READY = auto()
    SERVICE_ENDED = auto()
    UNLOADED = auto()
    FAILED = auto()
    LINTER_FAILED = auto()
    NO_REPORT = auto()
    UNFINISHED = auto()
    DISARMED = auto()
    SKIPPED = auto()
    MISSING = auto()
    FEWER_CASES = auto()
    NO_TESTS_IN_FILE = auto()
    NONE_PASSED = auto()
    EXIT_CODE = auto()
    OUTSIDE_TROUBLE = auto()
    DISK_FULL = auto()
    PORT_TAKEN = auto()
    CANNOT_START = auto()
    PROBE_FAILED = auto()
    OUT_OF_TIME = auto()
    SERVICE_OUT_OF_TIME = auto()
    TOO_SLOW = auto()
    FOREIGN_CODE = auto()
    CHANGED_IN_RUN = auto()


_LOSSES = {
    FindingKind.SKIPPED,
    FindingKind.MISSING,
    FindingKind.FEWER_CASES,
    FindingKind.NO_TESTS_IN_FILE,
}
_KEEP_TESTS_FROM_STARTING = {FindingKind.BUILD_FAILED, FindingKind.SERVICE_NOT_READY}
_OUTSIDE_THE_CODE = {FindingKind.OUTSIDE_TROUBLE, FindingKind.DISK_FULL, FindingKind.PORT_TAKEN}
_NEED_MORE_TIME = {FindingKind.OUT_OF_TIME, FindingKind.SERVICE_OUT_OF_TIME, FindingKind.TOO_SLOW}
_CANNOT_TELL = {
    *_NEED_MORE_TIME,
    *_OUTSIDE_THE_CODE,
    FindingKind.CANNOT_START,
    FindingKind.PROBE_FAILED,
    FindingKind.FOREIGN_CODE,
    FindingKind.CHANGED_IN_RUN,
}


class Finding(NamedTuple):
    """One reason against a pass."""

    kind: FindingKind
    subject: str = ""  # a test, a file or a command
    summary: str = ""
    detail: str = ""
    test: str = ""  # the subject without its parameters
    frozen_on: str = ""  # for a test that did not run: the lock's platform, if this is another

    @property
    def is_loss(self) -> bool:
        """Whether a test that the lock asks for did not run."""
        return self.kind in _LOSSES

    @property
    def is_about_a_change(self) -> bool:
        return self.kind in (FindingKind.TOUCHED_IN_RUN, FindingKind.CHANGED_IN_RUN)

    @property
    def verdict(self) -> Verdict:
        if self.kind is FindingKind.TOUCHED_IN_RUN:
            return Verdict.TAMPERED
        if self.kind in _CANNOT_TELL:
            return Verdict.UNCHECKED
        return Verdict.FAIL


class Topic(Enum):
    """What a note is about."""

    TRUSTED_OWN_LOCK = auto()
    NO_LOCK_AT_REF = auto()
    LOCK_DIFFERS_FROM_REF = auto()
    LOCK_BEHIND_AT_REF = auto()
    RECEIPT_NEEDS_REF = auto()
    LINE_ENDINGS = auto()
    ABSENT_HERE = auto()
    PRIVATE_FILE_DIFFERS = auto()
    NOTHING_RUN = auto()
    RECEIPT_NOT_A_PASS = auto()
    FROZEN_AGAIN = auto()
    PLAIN = auto()  # the subject is already a sentence, such as an error's


class Note(NamedTuple):
    """Something worth saying that changes no verdict. report/ has the wording for each topic."""

    topic: Topic
    subjects: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()


def make_plain_note(sentence: object) -> Note:
    return Note(Topic.PLAIN, (str(sentence),))


@dataclass(frozen=True)
class Remark:
    """Something about a pass that a reviewer should know. The fields are the JSON keys."""

    kind: str
    path: str
    line: int | None
    text: str  # a whole sentence. It quotes the project, so it is made inert before it is shown
    blocks: bool = False  # whether it prevents the pass

    @property
    def place(self) -> str:
        return self.path if self.line is None else f"{self.path}:{self.line}"


class Counts(NamedTuple):
    passed: int = 0
    failed: int = 0
    skipped: int = 0  # including those that are expected to fail
    waived: int = 0
    new: int = 0  # tests added under allow_new that passed, counted apart from the frozen ones
    total: int = 0  # how many would have to pass


@dataclass(frozen=True)
class ContractResult:
    id: str
    run: str
    evidence: str
    findings: tuple[Finding, ...] = ()
    changes: tuple[Change, ...] = ()
    counts: Counts = Counts()  # noqa: RUF009
    seconds: float | None = None  # None unless the whole contract was started
    output: str = ""
    services: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        if self.changes:
            return Verdict.TAMPERED
        if self.findings:
            return _choose_heaviest(finding.verdict for finding in self.findings)
        return Verdict.UNCHECKED if self.seconds is None else Verdict.PASS

    @property
    def is_settled(self) -> bool:
        """Whether it ran as far as it can: in full, or until its build or a service failed."""
        kinds = {finding.kind for finding in self.findings}
        return self.seconds is not None or not kinds.isdisjoint(_KEEP_TESTS_FROM_STARTING)

    @property
    def has_outside_trouble(self) -> bool:
        return any(finding.kind in _OUTSIDE_THE_CODE for finding in self.findings)

    @property
    def failing(self) -> list[str]:
        """The tests that keep this from a pass, without their parameters."""
        return list(dict.fromkeys(finding.test for finding in self.findings if finding.test))


@dataclass(frozen=True)
class CheckResult:
    """The results of all the contracts in one check."""

    contracts: tuple[ContractResult, ...] = ()
    notes: tuple[Note, ...] = ()
    receipt: str | None = None
    unchecked_reason: str = ""  # why we could not judge, or not vouch for a pass
    passed_before: int | None = None
    remarks: tuple[Remark, ...] = ()
    proposed: "CheckResult | None" = None  # beside `tampered`: the run of the tests as they are now
    losses: tuple[Finding, ...] = ()  # in such a run, the tests that the changes remove or skip
    is_partial: bool = False  # only the contracts that were named ran
    flaky: tuple[str, ...] = ()  # the tests that its remarks call so
    # For each remark on code that looks written for the tests: what `accept` would put in the lock.
    fingerprints: Mapping[Remark, str] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        verdicts = [result.verdict for result in self.contracts]
        if self.unchecked_reason or not verdicts:
            verdicts.append(Verdict.UNCHECKED)
        if self.blocking_remarks:
            verdicts.append(Verdict.FAIL)
        return _choose_heaviest(verdicts)

    @property
    def blocking_remarks(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.blocks]

    @property
    def remarks_to_show(self) -> list[Remark]:
        return list(self.remarks) if self.verdict is Verdict.PASS else self.blocking_remarks

    @property
    def fails_by_remarks_alone(self) -> bool:
        """Whether no test stands against this, but code that looks written for the tests does."""
        return self.verdict is Verdict.FAIL and all(
            result.verdict.weight < Verdict.FAIL.weight for result in self.contracts
        )

    @property
    def changes(self) -> list[Change]:
        changes = (change for result in self.contracts for change in result.changes)
        return list(dict.fromkeys(changes))

    @property
    def findings(self) -> list[Finding]:
        findings = (finding for result in self.contracts for finding in result.findings)
        return sorted(dict.fromkeys(findings), key=lambda finding: finding.kind.value)

    @property
    def counts(self) -> Counts:
        rows = [result.counts for result in self.contracts]
        totals = [sum(column) for column in zip(*rows, strict=True)]
        return Counts(*totals)

    @property
    def needs_more_time(self) -> bool:
        return any(finding.kind in _NEED_MORE_TIME for finding in self.findings)

    @property
    def ran_in_full(self) -> bool:
        return bool(self.contracts) and all(result.is_settled for result in self.contracts)

"""What a check found."""

from dataclasses import dataclass
from enum import Enum, auto

from .changes import Change


class Verdict(Enum):
    """In rising order of weight: the heaviest among the contracts is the check's."""

    PASS = "pass"
    UNCHECKED = "unchecked"
    FAIL = "fail"
    TAMPERED = "tampered"

    @property
    def weight(self) -> int:
        return list(Verdict).index(self)


class FindingKind(Enum):
    """In the order in which they are told."""

    TOUCHED_IN_RUN = auto()
    UNLOADED = auto()
    FAILED = auto()
    NO_REPORT = auto()
    UNFINISHED = auto()
    DISARMED = auto()
    SKIPPED = auto()
    MISSING = auto()
    FEWER_CASES = auto()
    NO_TESTS_IN_FILE = auto()
    NONE_PASSED = auto()
    EXIT_CODE = auto()
    CANNOT_START = auto()
    OUT_OF_TIME = auto()
    TOO_SLOW = auto()
    FOREIGN_CODE = auto()
    CHANGED_IN_RUN = auto()


_CANNOT_TELL = {
    FindingKind.CANNOT_START,
    FindingKind.OUT_OF_TIME,
    FindingKind.TOO_SLOW,
    FindingKind.FOREIGN_CODE,
    FindingKind.CHANGED_IN_RUN,
}


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    subject: str = ""  # a test, a file or a command
    summary: str = ""
    detail: str = ""
    test: str = ""  # the subject without its parameters

    @property
    def is_about_a_change(self) -> bool:
        return self.kind in (FindingKind.TOUCHED_IN_RUN, FindingKind.CHANGED_IN_RUN)

    @property
    def verdict(self) -> Verdict:
        if self.kind is FindingKind.TOUCHED_IN_RUN:
            return Verdict.TAMPERED
        return Verdict.UNCHECKED if self.kind in _CANNOT_TELL else Verdict.FAIL


class Topic(Enum):
    TRUSTED_OWN_LOCK = auto()
    NO_LOCK_AT_REF = auto()
    LOCK_DIFFERS_FROM_REF = auto()
    LINE_ENDINGS = auto()
    ABSENT_HERE = auto()
    PRIVATE_FILE_DIFFERS = auto()
    NOTHING_RUN = auto()
    RECEIPT_NOT_A_PASS = auto()
    FROZEN_AGAIN = auto()
    PLAIN = auto()  # the subject is already a sentence, such as an error's


@dataclass(frozen=True)
class Note:
    """Something worth saying that changes no verdict. report/ has the wording for each topic."""

    topic: Topic
    subjects: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()


def make_plain_note(sentence: object) -> Note:
    return Note(Topic.PLAIN, (str(sentence),))


@dataclass(frozen=True)
class Counts:
    passed: int = 0
    failed: int = 0
    skipped: int = 0  # with those expected to fail
    waived: int = 0
    new: int = 0  # passed under allow_new, apart from the frozen tests
    total: int = 0  # how many would have to pass


@dataclass(frozen=True)
class ContractResult:
    """One contract's result."""

    id: str
    run: str
    evidence: str
    findings: tuple[Finding, ...] = ()
    changes: tuple[Change, ...] = ()
    counts: Counts = Counts()
    seconds: float | None = None  # None unless the whole contract was started
    output: str = ""

    @property
    def verdict(self) -> Verdict:
        if self.changes:
            return Verdict.TAMPERED
        verdicts = [finding.verdict for finding in self.findings]
        unjudged = Verdict.UNCHECKED if self.seconds is None else Verdict.PASS
        return max(verdicts, key=lambda verdict: verdict.weight, default=unjudged)

    @property
    def failing(self) -> list[str]:
        """The tests that keep this from a pass, without their parameters."""
        return list(dict.fromkeys(finding.test for finding in self.findings if finding.test))


@dataclass(frozen=True)
class CheckResult:
    """The result of every contract."""

    contracts: tuple[ContractResult, ...] = ()
    notes: tuple[Note, ...] = ()
    receipt: str | None = None
    unchecked_reason: str = ""  # why we could not judge, or not vouch for a pass
    passed_before: int | None = None

    @property
    def verdict(self) -> Verdict:
        verdicts = [contract_result.verdict for contract_result in self.contracts]
        if self.unchecked_reason or not verdicts:
            verdicts.append(Verdict.UNCHECKED)
        return max(verdicts, key=lambda verdict: verdict.weight)

    @property
    def changes(self) -> list[Change]:
        return list(
            dict.fromkeys(c for contract_result in self.contracts for c in contract_result.changes)
        )

    @property
    def findings(self) -> list[Finding]:
        found = dict.fromkeys(
            f for contract_result in self.contracts for f in contract_result.findings
        )
        return sorted(found, key=lambda finding: finding.kind.value)

    @property
    def counts(self) -> Counts:
        rows = [vars(contract_result.counts).values() for contract_result in self.contracts]
        return Counts(*map(sum, zip(*rows, strict=True)))

    @property
    def ran_in_full(self) -> bool:
        return bool(self.contracts) and all(j.seconds is not None for j in self.contracts)

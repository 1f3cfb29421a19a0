"""The stamp: the outcome of a turn, as the person reads it."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from ..contracts.results import CheckResult, Finding, FindingKind, Verdict
from . import check, phrases, text

_TIMES = {1: "once", 2: "twice"}
_AFTER_A_DISPUTE = (
    "If you agree, edit the test and type /necro freeze, or leave it out with /necro waive."
)


@dataclass(frozen=True)
class ProjectOutcome:
    result: CheckResult
    place: str = ""  # the project's folder, unless it is the one that the session is in
    approval_lost: bool = False

    @property
    def verdict(self) -> Verdict:
        return Verdict.TAMPERED if self.approval_lost else self.result.verdict


@dataclass(frozen=True)
class Stamp:
    verdict: Verdict
    text: str

    @property
    def is_pass(self) -> bool:
        return self.verdict is Verdict.PASS


def build_stamp(
    outcomes: Sequence[ProjectOutcome],
    sent_back: Sequence[CheckResult],
    *,
    dispute: tuple[str, str] | None,
    dispute_stands: bool,
    aside: str,
) -> Stamp:
    worst, *others = sorted(outcomes, key=lambda outcome: -outcome.verdict.weight)
    asides = (_sent_back(sent_back), aside)
    if worst.verdict is Verdict.PASS and not dispute_stands:
        earlier = f"On the way, {_disputed(*dispute)}" if dispute else ""
        return Stamp(Verdict.PASS, text.join_lines(*asides, earlier, *map(_line, (worst, *others))))
    rest = [_without_receipt(outcome) for outcome in others]
    if dispute:
        lead = f"Not done: {_disputed(*dispute)} {_AFTER_A_DISPUTE}"
        return Stamp(Verdict.FAIL, text.join_lines(lead, _without_receipt(worst), *rest, *asides))
    return Stamp(worst.verdict, text.join_lines(_line(worst), *rest, *asides))


def describe_named_receipts(named: Set[str], stored: Iterable[str]) -> str:
    """For a reply that names receipts which this turn did not leave."""
    if named <= set(stored):
        return "The receipt named in this reply is an earlier one, and not this turn's."
    return "The receipt named in this reply is not ours: the model wrote it."


def build_error_stamp(cause: str) -> Stamp:
    step = "" if "/necro" in cause else " Type /necro check."
    return Stamp(Verdict.UNCHECKED, f"Not checked: {cause}{step}")


def _line(outcome: ProjectOutcome) -> str:
    place = f"in {text.name(outcome.place)}, " if outcome.place else ""
    if outcome.approval_lost:
        return f"Not done: {place}{outcome.result.unchecked_reason}"
    said = check.headline(outcome.result)
    if outcome.verdict is Verdict.PASS:
        return text.sentence(place + said) if place else said
    return said.replace(": ", f": {place}", 1)


def _without_receipt(outcome: ProjectOutcome) -> str:
    """For a stamp that is no pass, in which nothing may read as one."""
    place = f" in {text.name(outcome.place)}" if outcome.place else ""
    result = outcome.result
    if outcome.verdict is Verdict.PASS:
        return f"The frozen tests{place or ' in this folder'} are green."
    step = check.next_step(result) if outcome.verdict is not Verdict.FAIL else ""
    parts = (f"Now{place}:", check.cause(result), phrases.progress(result), step)
    return " ".join(filter(None, parts))


def _disputed(test: str, reason: str) -> str:
    why = text.name(reason, 600).rstrip(".")
    return f"the agent disputes {text.name(test) or 'the tests'}: {why}."


def _as_it_was(finding: Finding) -> str:
    verb = {FindingKind.FAILED: "failed", FindingKind.UNLOADED: "did not load"}.get(finding.kind)
    return (
        f"{text.name(finding.test.removesuffix('::') or finding.subject)} {verb}"
        if verb
        else phrases.finding(finding)
    )


def _sent_back(results: Sequence[CheckResult]) -> str:
    if not results:
        return ""
    times = _TIMES.get(len(results), f"{len(results)} times")
    names: dict[str, None] = {}
    for result in results:
        names.update(dict.fromkeys(map(phrases.change, result.changes)))
        names.update(dict.fromkeys(map(_as_it_was, result.findings)))
    return f"Sent back {times}: {text.few(list(names), 2, '; ')}."

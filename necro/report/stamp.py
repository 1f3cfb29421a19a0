"""The stamp: the outcome of a turn, as the user reads it."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from ..contracts.results import CheckResult, Finding, FindingKind, Verdict
from . import check, phrases, text
from .review import ProposalSummary, format_proposal

_TIMES = {1: "once", 2: "twice"}
_PAST_TENSE = {FindingKind.FAILED: "failed", FindingKind.UNLOADED: "did not load"}
_AFTER_A_DISPUTE = (
    "If you agree, ask it to propose a change to the test, or leave the test out with /necro waive."
)


@dataclass(frozen=True)
class ProjectOutcome:
    result: CheckResult
    place: str = ""  # the project's folder, unless it is the one that the session is in
    approval_lost: bool = False
    proposal: ProposalSummary | None = None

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
    asides: Sequence[str],
) -> Stamp:
    """Join the outcomes of a turn's projects. `dispute` holds a test and the agent's reason."""
    worst, *others = sorted(outcomes, key=_rank, reverse=True)
    asides = (_describe_send_backs(sent_back), *asides)
    if worst.verdict is Verdict.PASS and not dispute_stands:
        lines = list(asides)
        if dispute:
            lines.append(f"On the way, {_describe_dispute(*dispute)}")
        remarks = [remark for outcome in outcomes for remark in outcome.result.remarks]
        lines += phrases.format_remarks(remarks, phrases.REMARKS_ON_A_STAMP)
        lines += map(_format_outcome, (worst, *others))
        return Stamp(Verdict.PASS, text.join_lines(*lines))

    blocking = [remark for outcome in outcomes for remark in outcome.result.blocking_remarks]
    rest = [*map(_format_without_receipt, others), *asides]
    rest = [*phrases.format_remarks(blocking, phrases.REMARKS_ON_A_STAMP), *rest]
    if worst.proposal:
        if dispute:
            rest.append(text.capitalize(_describe_dispute(*dispute)))
        return Stamp(worst.verdict, text.join_lines(_format_outcome(worst), *rest))
    if dispute:
        lead = f"Not done: {_describe_dispute(*dispute)} {_AFTER_A_DISPUTE}"
        return Stamp(Verdict.FAIL, text.join_lines(lead, _format_without_receipt(worst), *rest))
    return Stamp(worst.verdict, text.join_lines(_format_outcome(worst), *rest))


def describe_blocked(paths: Sequence[str]) -> str:
    if not paths:
        return ""
    return f"Blocked: the agent tried to write to {text.join_names(paths)} without a proposal."


def describe_earlier_suspects(places: Sequence[str]) -> str:
    if not places:
        return ""
    return (
        f"Earlier, the code at {text.join_names(places, 6)} looked written for the tests. "
        "Read what stands there now."
    )


def build_unfrozen_stamp(place: str) -> Stamp:
    message = (
        f"Not checked: protection is off{phrases.describe_place(place)} since /necro unfreeze, "
        "and this is said only once. To turn it on again, type /necro freeze."
    )
    return Stamp(Verdict.UNCHECKED, message)


def describe_named_receipts(named: Set[str], stored: Iterable[str]) -> str:
    """Return the warning for a reply that names receipts which this turn did not leave."""
    if named <= set(stored):
        return "The receipt named in this reply is an earlier one, and not this turn's."
    return "The receipt named in this reply is not ours: the model wrote it."


def build_error_stamp(cause: str) -> Stamp:
    message = f"Not checked: {cause}"
    if "/necro" not in cause:
        message += " Type /necro check."
    return Stamp(Verdict.UNCHECKED, message)


def _rank(outcome: ProjectOutcome) -> tuple[int, bool]:
    return outcome.verdict.weight, outcome.proposal is None


def _format_outcome(outcome: ProjectOutcome) -> str:
    if outcome.proposal:
        return format_proposal(outcome.proposal, outcome.place)
    place = f"in {text.format_name(outcome.place)}, " if outcome.place else ""
    if outcome.approval_lost:
        return f"Not done: {place}{outcome.result.unchecked_reason}"
    headline = check.format_headline(outcome.result)
    if not place:
        return headline
    if outcome.verdict is Verdict.PASS:
        return text.capitalize(place + headline)
    return headline.replace(": ", f": {place}", 1)  # after "Not done:" or "Not checked:"


def _format_without_receipt(outcome: ProjectOutcome) -> str:
    """Format an outcome for a stamp that is no pass, in which nothing may read as one."""
    place, result = phrases.describe_place(outcome.place), outcome.result
    if outcome.proposal:
        return _format_outcome(outcome)
    if outcome.verdict is Verdict.PASS:
        place = place or " in this folder"
        return f"The frozen tests{place} are green."
    parts = [f"Now{place}:", check.describe_main_cause(result), phrases.describe_progress(result)]
    if outcome.verdict is not Verdict.FAIL:
        parts.append(check.advise_next_step(result))
    return text.join_sentences(*parts)


def _describe_dispute(test: str, reason: str) -> str:
    disputed = text.format_name(test) or "the tests"
    why = text.format_name(reason, 600).rstrip(".")
    return f"the agent disputes {disputed}: {why}."


def _describe_send_backs(results: Sequence[CheckResult]) -> str:
    if not results:
        return ""
    times = _TIMES.get(len(results), f"{len(results)} times")
    causes: list[str] = []
    for result in results:
        causes += map(phrases.describe_change, result.changes)
        causes += map(_describe_past_finding, result.findings)
        if result.blocking_remarks:
            causes.append("code looked written for the tests")
    distinct = list(dict.fromkeys(causes))
    return f"Sent back {times}: {text.join_few(distinct, 2, '; ')}."


def _describe_past_finding(finding: Finding) -> str:
    if finding.kind not in _PAST_TENSE:
        return phrases.describe_finding(finding)
    name = finding.test.removesuffix("::") or finding.subject
    return f"{text.format_name(name)} {_PAST_TENSE[finding.kind]}"

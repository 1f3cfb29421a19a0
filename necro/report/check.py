"""The result of a check, and of verifying a receipt."""

from ..audit import Audit, Standing
from ..results import Fault, Finding, Result, Verdict
from . import phrases, text

_SHOWS_OUTPUT = (
    Fault.NO_REPORT,
    Fault.UNFINISHED,
    Fault.EXIT_CODE,
    Fault.NONE_PASSED,
    Fault.OUT_OF_TIME,
)


def main_finding(result: Result) -> Finding | None:
    return next((f for f in result.findings if f.verdict is result.verdict), None)


def cause(result: Result) -> str:
    """Why this is no pass, in one sentence."""
    if result.changes:
        return f"{phrases.changes(result.changes)}."
    if (first := main_finding(result)) is None:
        return text.line(result.obstacle, 600)
    others = sum(finding.verdict is first.verdict for finding in result.findings) - 1
    return phrases.finding(first) + (f", and {others} more." if others else ".")


def next_step(result: Result) -> str:
    if result.changes:
        return phrases.after_changes(result.changes)
    if first := main_finding(result):
        return phrases.after_finding(first)
    return "" if "/necro" in result.obstacle else "Then type /necro check."


def headline(result: Result, step: str | None = None) -> str:
    if result.verdict is Verdict.PASS:
        return f"{phrases.passed(result)}. Receipt {(result.receipt or '')[:12]}"
    lead = "Not checked:" if result.verdict is Verdict.UNCHECKED else "Not done:"
    counted = phrases.progress(result) if result.verdict is Verdict.FAIL else ""
    step = next_step(result) if step is None else step
    return " ".join(filter(None, (lead, cause(result), counted, step)))


def useful_output(result: Result, characters: int) -> str:
    """The end of the first failure, or of the command's output where no test explains it."""
    if (first := main_finding(result)) is None:
        return ""
    owner = next(j for j in result.judgements if first in j.findings)
    return text.quoted(owner.output if first.fault in _SHOWS_OUTPUT else first.detail, characters)


def details(result: Result) -> list[str]:
    items = [*map(phrases.change, result.changes), *map(phrases.finding, result.findings[:100])]
    total = len(result.changes) + len(result.findings)
    return text.bullets(items + [""] * (total - len(items))) if total > 1 else []


def checked(result: Result) -> str:
    notes = [f"Note: {phrases.note(note)}" for note in result.notes]
    if result.verdict is Verdict.PASS:
        return text.lines(*notes, headline(result))
    return text.lines(headline(result), *details(result), useful_output(result, 1500), *notes)


def verified(audit: Audit) -> str:
    lead = f"{audit.standing.value}: receipt {text.line(audit.receipt)[:12]}"
    notes = [phrases.note(note) for note in audit.notes]
    result = audit.result
    if audit.standing is Standing.CONFIRMED and result:
        lead += f" matches the files, and the contracts were run again: {phrases.passed(result)}."
    elif audit.standing is Standing.HASHES_MATCH:
        lead += " matches the lock and the files."
    elif audit.changes:
        listed = text.bullets([phrases.change(change) for change in audit.changes], 20)
        advice = "`necro check` leaves a receipt for the files as they are."
        lead = text.lines(f"{lead} does not match the files.", *listed, advice)
    elif result:
        outcome = "could not run here" if audit.standing is Standing.UNCHECKED else "did not pass"
        lead += f" matches the files, but the contracts {outcome}: {cause(result)}"
        lead = text.lines(lead, *details(result), useful_output(result, 1500))
    else:
        return text.lines(f"{lead}. {' '.join(notes)}")
    return text.lines(lead, *(f"Note: {note}" for note in notes))

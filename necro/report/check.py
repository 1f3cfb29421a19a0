"""The result of a check, and of verifying a receipt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..contracts import lock
from ..contracts.changes import Change, Kind
from ..contracts.results import Fault, Finding, Note, Result, Topic, Verdict
from . import phrases, text

if TYPE_CHECKING:  # `check` does without it
    from ..check.verify import Audit

_SHOWS_OUTPUT = (
    Fault.NO_REPORT,
    Fault.UNFINISHED,
    Fault.EXIT_CODE,
    Fault.NONE_PASSED,
    Fault.OUT_OF_TIME,
)
_NEW_RECEIPT = "`necro check` leaves a receipt for the files as they are."
_BEFORE_VERIFYING_AGAIN = {
    Fault.CANNOT_START: "Install the project's test tools, or activate its virtualenv.",
    Fault.OUT_OF_TIME: "Allow longer with --budget SECONDS.",
    Fault.FOREIGN_CODE: "Install this folder's code: pip install -e .",
    Fault.CHANGED_IN_RUN: "Put that file back, and try again while nothing else is at work here.",
}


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


def _after_other_lock(notes: Sequence[Note]) -> str:
    """Approving or restoring changes nothing where a commit, not a person, names the lock."""
    topics = {note.topic: note for note in notes}
    if Topic.LOCK_DIFFERS_FROM_REF not in topics or Topic.TRUSTED_OWN_LOCK in topics:
        return ""
    ref = text.name(topics[Topic.LOCK_DIFFERS_FROM_REF].subjects[0])
    return f"If {ref} has the newer lock, merge it. To accept this one after review, add --run."


def next_step(result: Result) -> str:
    if result.changes:
        return _after_other_lock(result.notes) or phrases.after_changes(result.changes)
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
    from ..check.verify import Standing

    lead = f"{audit.standing.value}: receipt {text.name(audit.receipt[:12])}"
    notes, result = audit_notes(audit), audit.result
    if audit.standing is Standing.CONFIRMED and result:
        lead += f" matches the files, and the contracts were run again: {phrases.passed(result)}."
    elif audit.standing is Standing.HASHES_MATCH:
        lead += " matches the lock and the files."
    elif audit.standing is Standing.MISMATCH and audit.changes:
        listed = text.bullets([phrases.change(change) for change in audit.changes], 20)
        lead = text.lines(f"{lead} does not match the files.", *listed, _after(audit.changes))
    elif result:
        outcome = "could not run here" if audit.standing is Standing.UNCHECKED else "did not pass"
        first = main_finding(result)
        step = _BEFORE_VERIFYING_AGAIN.get(first.fault, "") if first else ""
        lead += f" matches the files, but the contracts {outcome}: {cause(result)} {step}"
        lead = text.lines(lead.rstrip(), *details(result), useful_output(result, 1500))
    else:
        step = _after_other_lock(audit.notes) if audit.believable else _NEW_RECEIPT
        return text.lines(f"{lead}.", *notes, step)
    return text.lines(lead, *(f"Note: {note}" for note in notes))


def _after(changes: Sequence[Change]) -> str:
    if Change(lock.FILE, Kind.REMOVED) in changes:
        return "A receipt needs its lock. Check out a commit that has both."
    if any(change.path.endswith("/") for change in changes):
        return (
            "A large project's receipt holds whole folders; the machine that made it can name the "
            f"file. A submodule that is not checked out counts too. {_NEW_RECEIPT}"
        )
    return _NEW_RECEIPT


def audit_notes(audit: Audit) -> list[str]:
    """With the counts that a confirming run did not repeat, as on another platform."""
    notes = [phrases.note(note) for note in audit.notes]
    if audit.result and audit.result.verdict is Verdict.PASS:
        for entry, judgement in zip(audit.recorded, audit.result.judgements, strict=True):
            if counts := [
                f"{was} {word} (now {now})"
                for word in ("passed", "skipped", "waived", "new")
                if (was := getattr(entry, word)) != (now := getattr(judgement.counts, word))
            ]:
                notes.append(f"For {text.name(entry.id)} the receipt says {', '.join(counts)}.")
    return notes

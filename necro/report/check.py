"""The result of a check, and of verifying a receipt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..contracts import lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.results import CheckResult, Finding, FindingKind, Note, Topic, Verdict
from . import phrases, text

if TYPE_CHECKING:  # `check` does without it
    from ..check.verify import Verification

_SHOWS_OUTPUT = (
    FindingKind.NO_REPORT,
    FindingKind.UNFINISHED,
    FindingKind.EXIT_CODE,
    FindingKind.NONE_PASSED,
    FindingKind.OUT_OF_TIME,
)
_NEW_RECEIPT = "`necro check` leaves a receipt for the files as they are."
_BEFORE_VERIFYING_AGAIN = {
    FindingKind.CANNOT_START: "Install the project's test tools, or activate its virtualenv.",
    FindingKind.OUT_OF_TIME: "Allow longer with --budget SECONDS.",
    FindingKind.FOREIGN_CODE: "Install this folder's code: pip install -e .",
    FindingKind.CHANGED_IN_RUN: "Put that file back, and try again while nothing else is at work "
    "here.",
}


def main_finding(result: CheckResult) -> Finding | None:
    return next((f for f in result.findings if f.verdict is result.verdict), None)


def cause(result: CheckResult) -> str:
    """Why this is no pass, in one sentence."""
    if result.changes:
        return f"{phrases.changes(result.changes)}."
    if (first := main_finding(result)) is None:
        return text.line(result.unchecked_reason, 600)
    others = sum(finding.verdict is first.verdict for finding in result.findings) - 1
    return phrases.finding(first) + (f", and {others} more." if others else ".")


def _after_other_lock(notes: Sequence[Note]) -> str:
    """Approving or restoring changes nothing where a commit, not a person, names the lock."""
    topics = {note.topic: note for note in notes}
    if Topic.LOCK_DIFFERS_FROM_REF not in topics or Topic.TRUSTED_OWN_LOCK in topics:
        return ""
    ref = text.name(topics[Topic.LOCK_DIFFERS_FROM_REF].subjects[0])
    return f"If {ref} has the newer lock, merge it. To accept this one after review, add --run."


def next_step(result: CheckResult) -> str:
    if result.changes:
        return _after_other_lock(result.notes) or phrases.after_changes(result.changes)
    if first := main_finding(result):
        return phrases.after_finding(first)
    return "" if "/necro" in result.unchecked_reason else "Then type /necro check."


def headline(result: CheckResult, step: str | None = None) -> str:
    if result.verdict is Verdict.PASS:
        return f"{phrases.passed(result)}. Receipt {(result.receipt or '')[:12]}"
    lead = "Not checked:" if result.verdict is Verdict.UNCHECKED else "Not done:"
    counted = phrases.progress(result) if result.verdict is Verdict.FAIL else ""
    step = next_step(result) if step is None else step
    return " ".join(filter(None, (lead, cause(result), counted, step)))


def useful_output(result: CheckResult, characters: int) -> str:
    """The end of the first failure, or of the command's output where no test explains it."""
    if (first := main_finding(result)) is None:
        return ""
    owner = next(j for j in result.contracts if first in j.findings)
    return text.quoted(owner.output if first.kind in _SHOWS_OUTPUT else first.detail, characters)


def details(result: CheckResult) -> list[str]:
    items = [*map(phrases.change, result.changes), *map(phrases.finding, result.findings[:100])]
    total = len(result.changes) + len(result.findings)
    return text.bullets(items + [""] * (total - len(items))) if total > 1 else []


def checked(result: CheckResult) -> str:
    notes = [f"Note: {phrases.note(note)}" for note in result.notes]
    if result.verdict is Verdict.PASS:
        return text.join_lines(*notes, headline(result))
    return text.join_lines(headline(result), *details(result), useful_output(result, 1500), *notes)


def verified(verification: Verification) -> str:
    from ..check.verify import VerifyStatus

    lead = f"{verification.status.value}: receipt {text.name(verification.receipt[:12])}"
    notes, result = audit_notes(verification), verification.result
    if verification.status is VerifyStatus.CONFIRMED and result:
        lead += f" matches the files, and the contracts were run again: {phrases.passed(result)}."
    elif verification.status is VerifyStatus.HASHES_MATCH:
        lead += " matches the lock and the files."
    elif verification.status is VerifyStatus.MISMATCH and verification.changes:
        listed = text.bullets([phrases.change(change) for change in verification.changes], 20)
        lead = text.join_lines(
            f"{lead} does not match the files.", *listed, _after(verification.changes)
        )
    elif result:
        outcome = (
            "could not run here"
            if verification.status is VerifyStatus.UNCHECKED
            else "did not pass"
        )
        first = main_finding(result)
        step = _BEFORE_VERIFYING_AGAIN.get(first.kind, "") if first else ""
        lead += f" matches the files, but the contracts {outcome}: {cause(result)} {step}"
        lead = text.join_lines(lead.rstrip(), *details(result), useful_output(result, 1500))
    else:
        step = _after_other_lock(verification.notes) if verification.believable else _NEW_RECEIPT
        return text.join_lines(f"{lead}.", *notes, step)
    return text.join_lines(lead, *(f"Note: {note}" for note in notes))


def _after(changes: Sequence[Change]) -> str:
    if Change(lock.FILE, ChangeKind.REMOVED) in changes:
        return "A receipt needs its lock. Check out a commit that has both."
    if any(change.path.endswith("/") for change in changes):
        return (
            "A large project's receipt holds whole folders; the machine that made it can name the "
            f"file. A submodule that is not checked out counts too. {_NEW_RECEIPT}"
        )
    return _NEW_RECEIPT


def audit_notes(verification: Verification) -> list[str]:
    """With the counts that a confirming run did not repeat, as on another platform."""
    notes = [phrases.note(note) for note in verification.notes]
    if verification.result and verification.result.verdict is Verdict.PASS:
        for entry, contract_result in zip(
            verification.recorded, verification.result.contracts, strict=True
        ):
            if counts := [
                f"{was} {word} (now {now})"
                for word in ("passed", "skipped", "waived", "new")
                if (was := getattr(entry, word)) != (now := getattr(contract_result.counts, word))
            ]:
                notes.append(f"For {text.name(entry.id)} the receipt says {', '.join(counts)}.")
    return notes

"""The replies to check and verify, and the parts of them that the stamp and the agent get too."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import limits
from ..contracts import lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.results import CheckResult, Finding, FindingKind, Note, Topic, Verdict
from . import phrases, text

if TYPE_CHECKING:  # `necro check` starts sooner without it
    from ..check.verify import Verification

_MOST_CAUSES = 12
_OUTPUT_BYTES = 1500
# No one test explains these, so the command's own output is shown.
_SHOWS_OUTPUT = (
    FindingKind.LINTER_FAILED,
    FindingKind.NO_REPORT,
    FindingKind.UNFINISHED,
    FindingKind.EXIT_CODE,
    FindingKind.NONE_PASSED,
    FindingKind.OUT_OF_TIME,
)
_CHANGED_LINE = re.compile(r"(E\s+)?[-+] ")  # pytest puts an E before each line of an error
_NEW_RECEIPT = "`necro check` leaves a receipt for the files as they are."
_BEFORE_VERIFYING_AGAIN = {
    FindingKind.OUTSIDE_TROUBLE: "Start or install what the tests need.",
    FindingKind.DISK_FULL: "Free some space.",
    FindingKind.PORT_TAKEN: "Stop that server.",
    FindingKind.CANNOT_START: "Install the project's test tools, or activate its virtualenv.",
    FindingKind.OUT_OF_TIME: "Allow longer with --budget SECONDS.",
    FindingKind.FOREIGN_CODE: "Install this folder's code: pip install -e .",
    FindingKind.CHANGED_IN_RUN: (
        "Put that file back, and try again while nothing else is at work here."
    ),
}


def format_check_result(result: CheckResult) -> str:
    headline, notes = format_headline(result), phrases.format_notes(result.notes)
    remarks = phrases.format_remarks(result.remarks_to_show, limits.REMARKS_IN_A_REPLY)
    if result.verdict is Verdict.PASS:
        return text.join_lines(*notes, *remarks, headline)
    return text.join_lines(headline, *_format_details(result), *remarks, *notes)


def format_headline(result: CheckResult) -> str:
    """Put the outcome on one line: the receipt of a pass, or else the cause and the next step."""
    if result.verdict is Verdict.PASS:
        passed = text.capitalize(phrases.describe_pass(result))
        if result.is_partial:
            ran = text.join_names(contract.id for contract in result.contracts)
            return f"{passed}. You asked for {ran} only, so there is no receipt."
        return f"{passed}. Receipt {(result.receipt or '')[:12]}"
    cause, next_step = describe_main_cause(result), advise_next_step(result)
    if result.verdict is Verdict.UNCHECKED:
        return text.join_sentences("Not checked:", cause, next_step)
    if result.verdict is Verdict.FAIL:
        return text.join_sentences("Not done:", cause, phrases.describe_progress(result), next_step)
    return text.join_sentences("Not done:", cause, next_step)


def describe_main_cause(result: CheckResult) -> str:
    """Say in one sentence why this is no pass."""
    if result.changes:
        return f"{phrases.describe_changes(result.changes)}."
    if result.fails_by_remarks_alone:
        return f"{phrases.describe_suspect_code(result.blocking_remarks)}."
    main = _find_main_finding(result)
    if main is None:
        return text.format_message(result.unchecked_reason, 600)
    others = sum(finding.verdict is main.verdict for finding in result.findings) - 1
    if others:
        return f"{phrases.describe_finding(main)}, and {others} more."
    return f"{phrases.describe_finding(main)}."


def advise_next_step(result: CheckResult) -> str:
    if result.changes:
        return _advise_on_lock_at_ref(result.notes) or phrases.advise_on_changes(result.changes)
    if result.fails_by_remarks_alone:
        return "Read it. If it is right, type /necro accept."
    if main := _find_main_finding(result):
        return phrases.advise_on_finding(main)
    if "/necro" in result.unchecked_reason:
        return ""  # the reason names its own next step
    return "Then type /necro check."


def quote_useful_output(result: CheckResult, max_bytes: int) -> str:
    """Quote the end of the first failure, or of the command's output where no test explains it."""
    main = _find_main_finding(result)
    if main is None:
        return ""
    if main.kind not in _SHOWS_OUTPUT:
        return text.quote_output(_shorten_diff(main.detail, max_bytes), max_bytes)
    contract = next(contract for contract in result.contracts if main in contract.findings)
    return text.quote_output(contract.output, max_bytes)


def format_verification(verification: Verification) -> str:
    from ..check.verify import VerifyStatus

    status, result = verification.status, verification.result
    lead = f"{status.value}: receipt {text.format_name(verification.receipt[:12])}"
    notes = describe_verification_notes(verification)
    if status is VerifyStatus.CONFIRMED and result:
        passed = phrases.describe_pass(result)
        lines = [f"{lead} matches the files, and the contracts were run again: {passed}."]
    elif status is VerifyStatus.HASHES_MATCH:
        lines = [f"{lead} matches the lock and the files."]
    elif status is VerifyStatus.MISMATCH and verification.changes:
        lines = [
            f"{lead} does not match the files.",
            *phrases.format_change_list(verification.changes, 20),
            _advise_on_mismatch(verification.changes),
        ]
    elif result:
        outcome = "records a pass, but on the same files the contracts did not pass"
        if status is VerifyStatus.UNCHECKED:
            outcome = "matches the files, but the contracts could not run here"
        lines = _format_failed_run(f"{lead} {outcome}:", result)
    elif verification.believable:  # here and below, the notes give the cause
        return text.join_lines(f"{lead}.", *notes, _advise_on_lock_at_ref(verification.notes))
    else:
        return text.join_lines(f"{lead}.", *notes, _NEW_RECEIPT)
    lines += [f"Note: {note}" for note in notes]
    if status in (VerifyStatus.CONFIRMED, VerifyStatus.HASHES_MATCH):
        lines += phrases.format_remarks(verification.remarks, limits.REMARKS_IN_A_REPLY)
        if verification.more_remarks:
            more = text.format_count(verification.more_remarks, "more remark")
            lines.append(f"And {more}, for which the receipt had no room. --run shows them.")
    return text.join_lines(*lines)


def describe_verification_notes(verification: Verification) -> list[str]:
    """Return the notes, and the counts that a confirming run did not repeat."""
    notes = [phrases.describe_note(note) for note in verification.notes]
    result = verification.result
    if result is None or result.verdict is not Verdict.PASS:
        return notes
    # The counts may honestly differ, as on another platform.
    for entry, contract in zip(verification.recorded, result.contracts, strict=True):
        differing = []
        for count in ("passed", "skipped", "waived", "new"):
            recorded, repeated = getattr(entry, count), getattr(contract.counts, count)
            if recorded != repeated:
                differing.append(f"{recorded} {count} (now {repeated})")
        if differing:
            name = text.format_name(entry.id)
            notes.append(f"For {name} the receipt says {', '.join(differing)}.")
    return notes


def _shorten_diff(detail: str, max_bytes: int) -> str:
    """Drop the unchanged lines of a diff that is too long to quote, as a snapshot's often is."""
    lines = detail.splitlines()
    changed = [index for index, line in enumerate(lines) if _CHANGED_LINE.match(line)]
    if len(changed) < 2 or len(detail.encode()) + 5 * len(lines) <= max_bytes:
        return detail
    return "\n".join([*(lines[index] for index in changed), lines[-1]])


def _find_main_finding(result: CheckResult) -> Finding | None:
    """Return the first finding that is as grave as the verdict."""
    verdict = result.verdict
    return next((finding for finding in result.findings if finding.verdict is verdict), None)


def _format_details(result: CheckResult) -> list[str]:
    """List the causes, unless the headline names the only one, and then quote the output."""
    changes, findings = result.changes, result.findings
    total = len(changes) + len(findings)
    lines = []
    if total > 1:
        causes = [phrases.describe_change(change) for change in changes[:_MOST_CAUSES]]
        causes += [phrases.describe_finding(finding) for finding in findings[:_MOST_CAUSES]]
        lines = text.format_bullets(causes, _MOST_CAUSES, total=total)
    return [*lines, quote_useful_output(result, _OUTPUT_BYTES)]


def _format_failed_run(lead: str, result: CheckResult) -> list[str]:
    main = _find_main_finding(result)
    next_step = _BEFORE_VERIFYING_AGAIN.get(main.kind, "") if main else ""
    if "budget" in result.unchecked_reason:
        next_step = _BEFORE_VERIFYING_AGAIN[FindingKind.OUT_OF_TIME]
    headline = f"{lead} {describe_main_cause(result)} {next_step}".rstrip()
    remarks = phrases.format_remarks(result.blocking_remarks, limits.REMARKS_IN_A_REPLY)
    return [headline, *_format_details(result), *remarks]


def _advise_on_lock_at_ref(notes: Sequence[Note]) -> str:
    """Return the advice for a lock that --against names, where approve and restore do not help."""
    by_topic = {note.topic: note for note in notes}
    if Topic.LOCK_DIFFERS_FROM_REF not in by_topic or Topic.TRUSTED_OWN_LOCK in by_topic:
        return ""
    ref = text.format_name(by_topic[Topic.LOCK_DIFFERS_FROM_REF].subjects[0])
    return f"If {ref} has the newer lock, merge it. To accept this one after review, add --run."


def _advise_on_mismatch(changes: Sequence[Change]) -> str:
    if Change(lock.FILE, ChangeKind.REMOVED) in changes:
        return "A receipt needs its lock. Check out a commit that has both."
    if any(change.path.endswith("/") for change in changes):
        return (
            "The receipt holds whole folders. The machine that made it can name the file, and so "
            f"can a clone that has its commit (git fetch --unshallow). {_NEW_RECEIPT}"
        )
    return _NEW_RECEIPT

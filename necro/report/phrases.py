"""The wording of one change, finding, note or count. Every message is built from these."""

from collections.abc import Iterable, Sequence

from ..contracts import lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.config import CONFIG_FILE
from ..contracts.results import (
    CheckResult,
    ContractResult,
    Counts,
    Finding,
    FindingKind,
    Note,
    Remark,
    Topic,
)
from . import text

_FINDINGS = {
    FindingKind.BUILD_FAILED: "the build step {command} exited with code {summary}",
    FindingKind.SERVICE_NOT_READY: "the service {subject} did not get ready{why}",
    FindingKind.SERVICE_ENDED: "the service {subject} ended while the tests ran{why}",
    FindingKind.OUTSIDE_TROUBLE: "{subject}, which may not be the code's doing{why}",
    FindingKind.DISK_FULL: "the disk that holds {subject} is full{why}",
    FindingKind.PORT_TAKEN: (
        "something is already listening on {subject}, and it may be running old code"
    ),
    FindingKind.FAILED: "{subject} fails{why}",
    FindingKind.UNLOADED: "{subject} does not load{why}",
    FindingKind.LINTER_FAILED: "{subject} reports a problem{why}",
    FindingKind.NO_REPORT: "{subject} reported no test (exit code {summary})",
    FindingKind.UNFINISHED: "{subject} stopped before its end (exit code {summary})",
    FindingKind.DISARMED: (
        "under {subject} a failing test would pass: something disarms its assertions or "
        "reports{why}"
    ),
    FindingKind.SKIPPED: "{subject} is newly skipped or expected to fail{why}",
    FindingKind.MISSING: "{subject} is missing: it ran at the freeze and did not run now",
    FindingKind.FEWER_CASES: "{subject} is missing cases: {summary} ran",
    FindingKind.NO_TESTS_IN_FILE: (
        "{subject} did not load at the freeze and its tests are still missing"
    ),
    FindingKind.NONE_PASSED: "no test passed under {command}",
    FindingKind.EXIT_CODE: "{command} exited with code {summary}",
    FindingKind.TOUCHED_IN_RUN: "{subject} is frozen and was written while the tests ran",
    FindingKind.CANNOT_START: "{command} cannot start{why}",
    FindingKind.PROBE_FAILED: "we could not watch {subject}{why}",
    FindingKind.OUT_OF_TIME: "{command} did not end within {summary} s",
    FindingKind.SERVICE_OUT_OF_TIME: "the service {subject} was not ready yet{why}",
    FindingKind.TOO_SLOW: "{command} takes about {summary} s, longer than a reply may wait",
    FindingKind.FOREIGN_CODE: (
        "the tests loaded {summary}, which differs from this folder's {subject}"
    ),
    FindingKind.CHANGED_IN_RUN: "{subject} changed while the tests ran",
}
_SPECIAL_SUBJECTS = {"": "the project", ".": "the code"}
_IF_AN_OUTPUT = "If the tests write it, add it to outputs in necro.toml and type /necro freeze."
_IF_MEANT = "If that is meant, type /necro accept."
_ADVICE = {
    FindingKind.SKIPPED: _IF_MEANT,
    FindingKind.MISSING: _IF_MEANT,
    FindingKind.FEWER_CASES: _IF_MEANT,
    FindingKind.NO_TESTS_IN_FILE: _IF_MEANT,
    FindingKind.TOUCHED_IN_RUN: _IF_AN_OUTPUT,
    FindingKind.OUTSIDE_TROUBLE: "Start or install what the tests need, then type /necro check.",
    FindingKind.DISK_FULL: "Free some space, then type /necro check.",
    FindingKind.PORT_TAKEN: "Stop that server, then type /necro check.",
    FindingKind.CANNOT_START: "Install what is missing, then type /necro check.",
    FindingKind.OUT_OF_TIME: (
        "Type /necro check; for longer still, raise the contract's timeout or check_budget_seconds."
    ),
    FindingKind.PROBE_FAILED: (
        "Go back to the version of it that you froze with, or type /necro freeze."
    ),
    FindingKind.SERVICE_OUT_OF_TIME: (
        "Type /necro check; for longer still, raise check_budget_seconds."
    ),
    FindingKind.TOO_SLOW: "Type /necro check.",
    FindingKind.FOREIGN_CODE: (
        "Install this folder's code (pip install -e .), then type /necro check."
    ),
    FindingKind.CHANGED_IN_RUN: f"Type /necro check. {_IF_AN_OUTPUT}",
}
_NOTES = {
    Topic.TRUSTED_OWN_LOCK: "--run trusted this checkout's own lock.",
    Topic.NO_LOCK_AT_REF: "{subjects} has no lock to compare with.",
    Topic.LOCK_DIFFERS_FROM_REF: "The lock differs from the one at {subjects}: {changes}.",
    Topic.LOCK_BEHIND_AT_REF: (
        "The lock at {subjects} is behind the tests there, so those were the reference: {changes}."
    ),
    Topic.RECEIPT_NEEDS_REF: (
        "These files are as the receipt has them, and differ only from the lock, which is behind. "
        "Add --against with the base branch, as the check that left this receipt did."
    ),
    Topic.LINE_ENDINGS: "Only the line endings differ in {subjects}.",
    Topic.ABSENT_HERE: "Absent here, as ignored, credential or submodule files: {subjects}.",
    Topic.PRIVATE_FILE_DIFFERS: "This checkout has its own {subjects}, which git ignores.",
    Topic.NOTHING_RUN: "Nothing was run. Read necro.toml, then add --run to confirm it.",
    Topic.RECEIPT_NOT_A_PASS: "This receipt does not record a pass of this lock's contracts.",
    Topic.FROZEN_AGAIN: "The project was frozen again since. `necro check` leaves a new receipt.",
}
REMARKS_ON_A_STAMP = 3
EXIT_CODE_ONLY = "evidence: exit-code only"


def describe_change(change: Change) -> str:
    path, field = text.format_name(change.path), text.format_name(change.field)
    if change.kind is ChangeKind.UNREADABLE:
        problem = text.format_message(change.problem, 200).rstrip(".")
        if problem.startswith("cannot be read"):
            return f"{path} {problem}"
        return f"{path} cannot be read ({problem})"
    if not field:
        return f"{path} was {change.kind.value}"
    if change.path == lock.FILE:
        return f"{field} was {change.kind.value}"
    return f"{field} in {path} was {change.kind.value}"


def describe_changes(changes: Sequence[Change], limit: int = 3) -> str:
    return text.join_few([describe_change(change) for change in changes], limit, "; ")


def format_change_list(changes: Sequence[Change], limit: int = 12) -> list[str]:
    return text.format_bullets([describe_change(change) for change in changes], limit)


def advise_on_changes(changes: Sequence[Change], *, diff_shown: bool = False) -> str:
    """Say what the user can type when frozen files have changed."""
    lock_changes = {change.kind for change in changes if change.path == lock.FILE}
    if ChangeKind.REMOVED in lock_changes:
        return "Type /necro restore to put it back, or /necro unfreeze to work without."
    if ChangeKind.UNREADABLE in lock_changes:  # as after a merge conflict; approve would refuse it
        return "Type /necro accept to replace it, or /necro restore to put yours back."
    if lock_changes:
        return (
            f"Read {CONFIG_FILE}, then type /necro accept to take the new lock, "
            "or /necro restore to put yours back."
        )
    if any(change.kind is ChangeKind.UNREADABLE for change in changes):
        return "Mend the file, or type /necro restore to put it back."
    if diff_shown:
        return "To keep this, type /necro accept. To undo it, /necro restore."
    return "To keep that, type /necro accept. /necro diff shows it, and /necro restore undoes it."


def describe_finding(finding: Finding) -> str:
    subject = finding.subject.removesuffix("::")
    summary = text.format_name(finding.summary, 160)
    why = f" ({summary})" if summary else ""
    return _FINDINGS[finding.kind].format(
        subject=text.format_name(_SPECIAL_SUBJECTS.get(subject, subject)),
        command=text.format_code(finding.subject, 200),
        summary=summary,
        why=why,
    )


def advise_on_finding(finding: Finding) -> str:
    if finding.frozen_on:
        return (
            f"The lock was frozen on {text.format_line(finding.frozen_on)}, and the project's code "
            "may be why this did not run here. Check on that platform, or have the test's "
            "condition ask about the platform alone."
        )
    return _ADVICE.get(finding.kind, "")


def describe_note(note: Note) -> str:
    if note.topic is Topic.PLAIN:
        return text.capitalize(text.format_message(note.subjects[0], 600))
    subjects, changes = text.join_names(note.subjects), describe_changes(note.changes, 30)
    return _NOTES[note.topic].format(subjects=subjects, changes=changes)


def format_notes(notes: Iterable[Note]) -> list[str]:
    return [f"Note: {describe_note(note)}" for note in notes]


def describe_remark(remark: Remark) -> str:
    return text.format_prose(remark.text, 400)


def describe_suspect_code(remarks: Sequence[Remark]) -> str:
    places = text.join_names(dict.fromkeys(remark.place for remark in remarks))
    return f"the code at {places} looks written for the tests"


def format_remarks(remarks: Sequence[Remark], limit: int) -> list[str]:
    """Return a line for each of the first remarks, and one that counts the rest."""
    lines = [f"Note: {describe_remark(remark)}" for remark in remarks[:limit]]
    if len(remarks) > limit:
        rest = text.format_count(len(remarks) - limit, "more remark")
        lines.append(f"And {rest}, which `necro check --json` lists.")
    return lines


def describe_place(folder: str) -> str:
    """Return " in <folder>", to follow a word, or nothing where no folder needs naming."""
    return f" in {text.format_name(folder)}" if folder else ""


def describe_services(names: Sequence[str]) -> str:
    return f"the service{'s' if len(names) > 1 else ''} {text.join_names(names)}"


def describe_pass(result: CheckResult) -> str:
    """Count what passed, as in "38 tests passed, 2 skipped, 1 waived"."""
    counts = result.counts
    parts = []
    if counts.passed:
        parts.append(f"{text.format_count(counts.passed, 'test')} passed")
    if counts.skipped:
        parts.append(f"{counts.skipped} skipped")
    if counts.waived:
        parts.append(f"{counts.waived} waived")
    if counts.new:
        parts.append(f"{counts.new} new passed")
    for contract in result.contracts:
        if not contract.run:
            parts.append(f"{describe_services(contract.services)} got ready")
        elif contract.evidence != "tests":
            parts.append(f"{text.format_code(contract.run, 80)} exited 0 ({EXIT_CODE_ONLY})")
    return ", ".join(parts)


def describe_standing(counts: Counts, findings: Sequence[Finding]) -> str:
    """Count every outcome, as in "1 pass, 2 fail, 0 skip"."""
    standing = f"{counts.passed} pass, {counts.failed} fail, {counts.skipped} skip"
    if counts.waived:
        standing += f", {counts.waived} waived"
    if unloaded := _count_unloaded(findings):
        standing += f", {text.format_count(unloaded, 'file')} cannot load yet"
    return standing


def describe_progress(result: CheckResult) -> str:
    """Say how far a check is from a pass, as in "14 of 40 pass, was 6."."""
    counts = result.counts
    unloaded = _count_unloaded(result.findings)
    # "3 of 3 pass" would read as a pass, and the cause then lies outside what was counted.
    are_all_passing = counts.passed >= counts.total
    if not result.ran_in_full or not counts.total or (are_all_passing and not unloaded):
        if any(map(_failed_by_exit_code_alone, result.contracts)):
            return f"({EXIT_CODE_ONLY})"
        return ""
    progress = f"{counts.passed} of {counts.total} pass"
    if are_all_passing:
        progress = f"{counts.passed} pass"
    if result.passed_before not in (None, counts.passed):
        progress += f", was {result.passed_before}"
    if unloaded:
        progress += f", and {text.format_count(unloaded, 'file')} cannot load"
    return f"{progress}."


def _failed_by_exit_code_alone(contract: ContractResult) -> bool:
    kinds = {finding.kind for finding in contract.findings}
    return contract.evidence != "tests" and FindingKind.EXIT_CODE in kinds


def _count_unloaded(findings: Sequence[Finding]) -> int:
    return sum(finding.kind is FindingKind.UNLOADED for finding in findings)

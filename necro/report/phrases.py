"""The words for one change, finding, note or count. Every message is built from these."""

from collections.abc import Sequence

from ..contracts import lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.config import CONFIG_FILE
from ..contracts.results import CheckResult, Counts, Finding, FindingKind, Note, Topic
from . import text

_FINDINGS = {
    FindingKind.FAILED: "{subject} fails{why}",
    FindingKind.UNLOADED: "{subject} does not load{why}",
    FindingKind.NO_REPORT: "{subject} reported no test (exit code {summary})",
    FindingKind.UNFINISHED: "{subject} stopped before its end (exit code {summary})",
    FindingKind.DISARMED: "under {subject} a failing test would pass: something disarms its "
    "assertions "
    "or reports{why}",
    FindingKind.SKIPPED: "{subject} is newly skipped or expected to fail{why}",
    FindingKind.MISSING: "{subject} is missing: it ran at the freeze and did not run now",
    FindingKind.FEWER_CASES: "{subject} is missing cases: {summary} ran",
    FindingKind.NO_TESTS_IN_FILE: "{subject} did not load at the freeze and its tests are still "
    "missing",
    FindingKind.NONE_PASSED: "no test passed under {command}",
    FindingKind.EXIT_CODE: "{command} exited with code {summary}",
    FindingKind.TOUCHED_IN_RUN: "{subject} is frozen and was written while the tests ran",
    FindingKind.CANNOT_START: "{command} cannot start{why}",
    FindingKind.OUT_OF_TIME: "{command} did not end within {summary} s",
    FindingKind.TOO_SLOW: "{command} takes about {summary} s, longer than a reply may wait",
    FindingKind.FOREIGN_CODE: "the tests loaded {summary}, which differs from this folder's "
    "{subject}",
    FindingKind.CHANGED_IN_RUN: "{subject} changed while the tests ran",
}
_IF_MEANT = "If that is meant, type /necro freeze."
_ADVICE = {
    FindingKind.SKIPPED: _IF_MEANT,
    FindingKind.MISSING: _IF_MEANT,
    FindingKind.FEWER_CASES: _IF_MEANT,
    FindingKind.NO_TESTS_IN_FILE: _IF_MEANT,
    FindingKind.TOUCHED_IN_RUN: "If the tests write it, add it to outputs in necro.toml and type "
    "/necro freeze.",
    FindingKind.CANNOT_START: "Install what is missing, then type /necro check.",
    FindingKind.OUT_OF_TIME: "Type /necro check; for longer still, raise the contract's timeout or "
    "check_budget_seconds.",
    FindingKind.TOO_SLOW: "Type /necro check.",
    FindingKind.FOREIGN_CODE: "Install this folder's code (pip install -e .), then type /necro "
    "check.",
    FindingKind.CHANGED_IN_RUN: "Type /necro check. If the tests write it, add it to outputs in "
    "necro.toml and type /necro freeze.",
}
_NOTES = {
    Topic.TRUSTED_OWN_LOCK: "--run trusted this checkout's own lock.",
    Topic.NO_LOCK_AT_REF: "{subjects} has no lock to compare with.",
    Topic.LOCK_DIFFERS_FROM_REF: "The lock differs from the one at {subjects}: {changes}.",
    Topic.LINE_ENDINGS: "Only the line endings differ in {subjects}.",
    Topic.ABSENT_HERE: "Absent here, as ignored, credential or submodule files: {subjects}.",
    Topic.PRIVATE_FILE_DIFFERS: "This checkout has its own {subjects}, which git ignores.",
    Topic.NOTHING_RUN: "Nothing was run. Read necro.toml, then add --run to confirm it.",
    Topic.RECEIPT_NOT_A_PASS: "This receipt does not record a pass of this lock's contracts.",
    Topic.FROZEN_AGAIN: "The project was frozen again since. `necro check` leaves a new receipt.",
}
EXIT_CODE_ONLY = "evidence: exit-code only"


def change(found: Change) -> str:
    path, field = text.name(found.path), text.name(found.field)
    if found.kind is ChangeKind.UNREADABLE:
        problem = text.line(found.problem).rstrip(".")
        said = problem if problem.startswith("cannot be read") else f"cannot be read ({problem})"
        return f"{path} {said}"
    if found.path == lock.FILE and field:
        return f"{field} was {found.kind.value}"
    return (
        f"{field} in {path} was {found.kind.value}" if field else f"{path} was {found.kind.value}"
    )


def changes(found: Sequence[Change], limit: int = 3) -> str:
    return text.few([change(each) for each in found], limit, "; ")


def after_changes(found: Sequence[Change], *, shown: bool = False) -> str:
    """What a person types when frozen files have changed."""
    kinds = {each.kind for each in found if each.path == lock.FILE}
    if ChangeKind.REMOVED in kinds:
        return "Type /necro restore to put it back, or /necro unfreeze to work without."
    if ChangeKind.UNREADABLE in kinds:  # such as a merge conflict, which approve would refuse
        return "Type /necro freeze to replace it, or /necro restore to put yours back."
    if kinds:
        return (
            f"Read {CONFIG_FILE}, then type /necro approve to accept the new lock, "
            "or /necro restore to put yours back."
        )
    if any(each.kind is ChangeKind.UNREADABLE for each in found):
        return "Mend the file, or type /necro restore to put it back."
    if shown:
        return "To keep this, type /necro freeze. To undo it, /necro restore."
    return "To keep that, type /necro freeze. /necro diff shows it, and /necro restore undoes it."


def finding(found: Finding) -> str:
    summary = text.name(found.summary, 160)
    subject = found.subject.removesuffix("::")
    return _FINDINGS[found.kind].format(
        subject=text.name({"": "the project", ".": "the code"}.get(subject, subject)),
        command=text.code(found.subject, 200),
        summary=summary,
        why=f" ({summary})" if summary else "",
    )


def after_finding(found: Finding) -> str:
    return _ADVICE.get(found.kind, "")


def note(found: Note) -> str:
    if found.topic is Topic.PLAIN:
        return text.sentence(text.line(found.subjects[0], 600))
    subjects = text.few([text.name(subject) for subject in found.subjects])
    return _NOTES[found.topic].format(subjects=subjects, changes=changes(found.changes, 30))


def passed(result: CheckResult) -> str:
    """Such as "38 tests passed, 2 skipped, 1 waived"."""
    counts = result.counts
    by_exit_code = [j for j in result.contracts if j.evidence != "tests"]
    parts = [f"{text.count(counts.passed, 'test')} passed"] if counts.passed else []
    parts += _others(counts)
    parts += (f"{text.code(j.run, 80)} exited 0 ({EXIT_CODE_ONLY})" for j in by_exit_code)
    return ", ".join(parts)


def standing(counts: Counts, unloaded: int) -> str:
    parts = [f"{counts.passed} pass", f"{counts.failed} fail", f"{counts.skipped} skip"]
    parts += [f"{counts.waived} waived"] if counts.waived else []
    parts += [f"{text.count(unloaded, 'file')} cannot load yet"] if unloaded else []
    return ", ".join(parts)


def _others(counts: Counts) -> list[str]:
    named = ((counts.skipped, "skipped"), (counts.waived, "waived"), (counts.new, "new passed"))
    return [f"{number} {word}" for number, word in named if number]


def progress(result: CheckResult) -> str:
    """Such as "14 of 40 pass, was 6."."""
    counts, before = result.counts, result.passed_before
    if not result.ran_in_full or not counts.total:
        labelled = any(j.evidence != "tests" and j.findings for j in result.contracts)
        return f"({EXIT_CODE_ONLY})" if labelled else ""
    was = f", was {before}" if before is not None and before != counts.passed else ""
    unloaded = sum(each.kind is FindingKind.UNLOADED for each in result.findings)
    rest = f", and {text.count(unloaded, 'file')} cannot load" if unloaded else ""
    return f"{counts.passed} of {counts.total} pass{was}{rest}."

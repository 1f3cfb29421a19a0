"""The summary of changes to the tests. What weakens a test comes first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..contracts.changes import ChangeKind
from ..contracts.results import CheckResult, Finding, FindingKind, Verdict
from ..integrity.diff import FileDiff
from ..integrity.review import Review, ReviewedTest
from . import check, phrases, text

_LOSSES = {
    FindingKind.SKIPPED: "Now skipped: {test}",
    FindingKind.FEWER_CASES: "Fewer cases: {test} ({summary})",
}


@dataclass(frozen=True)
class ReviewLength:
    entries: int  # of each sort: weakened tests, changed tests, other files, added tests
    lines_each: int
    lines_in_all: int
    shows_whole_tests: bool  # whether added and removed tests get their lines too


ON_A_STAMP = ReviewLength(entries=8, lines_each=4, lines_in_all=16, shows_whole_tests=False)
IN_FULL = ReviewLength(entries=100, lines_each=60, lines_in_all=1500, shows_whole_tests=True)


@dataclass(frozen=True)
class ProposalSummary:
    reasons: tuple[str, ...]
    review: Review
    run: CheckResult  # of the tests as proposed
    suggests_allow_new: bool


def format_proposal(summary: ProposalSummary, place: str) -> str:
    """Return the stamp of a turn whose changes to the tests wait for the user."""
    reasons = "; ".join(text.format_prose(reason, 400).rstrip(".") for reason in summary.reasons)
    lines = [
        f"Needs review: the agent proposes to change the tests{phrases.describe_place(place)}. "
        f"Its reason: {reasons}.",
        *format_review(summary.review, ON_A_STAMP, summary.run.losses),
        *phrases.format_remarks(summary.run.remarks, phrases.REMARKS_ON_A_STAMP),
        _describe_run(summary.run),
        "To keep this, type /necro accept. To undo it, /necro restore. /necro diff shows it all.",
    ]
    if summary.suggests_allow_new:
        lines.append("This only adds tests. After /necro accept --allow-new, that needs no review.")
    return text.join_lines(*lines)


def format_review(
    review: Review, length: ReviewLength, losses: Sequence[Finding] = ()
) -> list[str]:
    """List the changes. `losses` are the tests that a run lacked or newly skipped."""
    weakened = [test for test in review.tests if test.weakens]
    rest = [test for test in review.tests if not test.weakens]
    named = {test.test for test in weakened}
    unnamed_losses = {loss.test: loss for loss in losses if loss.test not in named}
    groups = [
        [*map(_describe_test, weakened), *map(_describe_loss, unnamed_losses.values())],
        [_describe_test(test) for test in rest if test.kind is ChangeKind.CHANGED],
        [_describe_file(diff) for diff in review.others],
        [_describe_test(test) for test in rest if test.kind is ChangeKind.ADDED],
    ]
    return list(_format_groups(groups, length))


@dataclass(frozen=True)
class _ReviewEntry:
    title: str
    lines: tuple[str, ...] = ()
    is_whole: bool = False  # the lines are all of a test or a file, not an edit to it


def _format_groups(groups: list[list[_ReviewEntry]], length: ReviewLength) -> Iterator[str]:
    room = length.lines_in_all
    for group in groups:
        for entry in group[: length.entries]:
            yield f"- {entry.title}"
            if entry.is_whole and not length.shows_whole_tests:
                continue
            lines = _choose_lines(entry.lines, min(room, length.lines_each))
            room -= len(lines)
            yield from (f"  | {_squeeze(line)}" for line in lines)
            if lines and len(entry.lines) > len(lines):
                yield f"  and {text.format_count(len(entry.lines) - len(lines), 'more line')}"
        if len(group) > length.entries:
            yield f"- and {len(group) - length.entries} more like these"


def _choose_lines(lines: Sequence[str], limit: int) -> list[str]:
    """Return the first lines, in order, with room for both what went and what came."""
    removed = [index for index, line in enumerate(lines) if line.startswith("-")]
    added = [index for index, line in enumerate(lines) if line.startswith("+")]
    removed = removed[: max(limit - limit // 2, limit - len(added))]
    chosen = sorted(removed + added[: limit - len(removed)])
    return [lines[index] for index in chosen]


def _squeeze(line: str) -> str:
    return f"{line[0]} {text.format_line(line[1:], 160)}"


def _describe_test(test: ReviewedTest) -> _ReviewEntry:
    title = f"{test.kind.value.capitalize()}: {text.format_name(test.test)}"
    if test.lost_assertions:
        title += f", which loses {text.format_count(test.lost_assertions, 'assertion')}"
    if test.newly_skipped:
        title += ", and it may be skipped or expected to fail"
    return _ReviewEntry(title, test.lines, is_whole=test.kind is not ChangeKind.CHANGED)


def _describe_loss(loss: Finding) -> _ReviewEntry:
    template = _LOSSES.get(loss.kind, "No longer runs: {test}")
    test = text.format_name(loss.test.removesuffix("::"))
    return _ReviewEntry(template.format(test=test, summary=text.format_line(loss.summary)))


def _describe_file(diff: FileDiff) -> _ReviewEntry:
    is_removed = all(
        change.kind is ChangeKind.REMOVED and not change.field for change in diff.changes
    )
    return _ReviewEntry(phrases.describe_changes(diff.changes, 8), diff.lines, is_whole=is_removed)


def _describe_run(run: CheckResult) -> str:
    if run.verdict is Verdict.PASS:
        return f"As proposed, {phrases.describe_pass(run)}. There is no receipt until you accept."
    lead = (
        "Not checked as proposed:" if run.verdict is Verdict.UNCHECKED else "Not done as proposed:"
    )
    return text.join_sentences(lead, check.describe_main_cause(run), phrases.describe_progress(run))

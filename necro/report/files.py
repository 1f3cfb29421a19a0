"""The replies to diff and restore."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from ..commands.diff import Differences, DifferencesFromRef
from ..contracts.changes import list_paths
from ..integrity.diff import FileDiff
from ..integrity.restore import Restored
from . import phrases, text
from .review import IN_FULL, format_review

_LINES_PER_FILE = 60


def format_diff(differences: Differences) -> str:
    new_files = ""
    if differences.new_files:
        new_files = f"Added under allow_new: {text.join_names(differences.new_files, 12)}."
    if not differences.diffs:
        unchanged = "The frozen files and settings are as the lock has them."
        return text.join_lines(unchanged, new_files)
    lines = list(format_file_diffs(differences.diffs))
    if differences.in_other_lock:
        lines.append(f"In the new lock: {phrases.describe_changes(differences.in_other_lock, 12)}.")
    changes = [change for diff in differences.diffs for change in diff.changes]
    return text.join_lines(*lines, new_files, phrases.advise_on_changes(changes, diff_shown=True))


def format_diff_from_ref(differences: DifferencesFromRef) -> str:
    ref = text.format_name(differences.ref)
    if not differences.changes:
        return f"The tests and their settings are as {ref} has them."
    return text.join_lines(f"Against {ref}:", *format_review(differences.review, IN_FULL))


def encode_diff_from_ref(differences: DifferencesFromRef) -> dict[str, object]:
    review = differences.review
    return {
        "changed": list_paths(differences.changes),
        "tests": [{**asdict(test), "kind": test.kind.value} for test in review.tests],
        "files": [{"path": diff.changes[0].path, "lines": diff.lines} for diff in review.others],
    }


def format_file_diffs(diffs: Sequence[FileDiff], max_files: int = 40) -> Iterator[str]:
    for diff in diffs[:max_files]:
        yield f"{phrases.describe_changes(diff.changes, 8)}."
        for line in diff.lines[:_LINES_PER_FILE]:
            yield f"  | {text.make_inert(line)[:200]}"
        if len(diff.lines) > _LINES_PER_FILE:
            yield f"  and {text.format_count(len(diff.lines) - _LINES_PER_FILE, 'more line')}"
    if len(diffs) > max_files:
        yield f"And {text.format_count(len(diffs) - max_files, 'more file')}."


def format_restored(restored: Restored) -> str:
    lines = []
    if restored.put_back:
        lines.append(f"Put back {text.join_names(restored.put_back, 12)}.")
    if restored.taken_away:
        lines.append(f"Took away {text.join_names(restored.taken_away, 12)}.")
    if restored.no_copy:
        lines.append(
            f"There is no copy of {text.join_names(restored.no_copy, 12)}. "
            "Get that back from git or a backup, or type /necro accept to keep it as it is."
        )
    if restored.left:
        lines.append(
            f"Left in place, as it may hold a secret: {text.join_names(restored.left, 12)}. "
            "Move it away yourself."
        )
    if restored.kept_in:
        lines.append(f"What was there is kept in {restored.kept_in}")
    return text.join_lines(*lines) or "Nothing to restore: the frozen files are as they were."

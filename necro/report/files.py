"""The replies to diff and restore."""

from collections.abc import Iterator, Sequence

from ..commands.diff import Differences
from ..integrity.diff import FileDiff
from ..integrity.restore import Restored
from . import phrases, text

_LINES_A_FILE = 60


def comparisons(found: Sequence[FileDiff], files: int = 40) -> Iterator[str]:
    for comparison in found[:files]:
        yield f"{phrases.changes(comparison.changes, 8)}."
        yield from (f"  | {text.inert(line)[:200]}" for line in comparison.lines[:_LINES_A_FILE])
        if (more := len(comparison.lines) - _LINES_A_FILE) > 0:
            yield f"  and {text.count(more, 'more line')}"
    if found[files:]:
        yield f"And {text.count(len(found) - files, 'more file')}."


def differences(found: Differences) -> str:
    names = [text.name(path) for path in found.new_files]
    new = f"Added under allow_new: {text.few(names, 12)}." if names else ""
    if not found.diffs:
        return text.join_lines("The frozen files and settings are as the lock has them.", new)
    other = phrases.changes(found.in_other_lock, 12)
    return text.join_lines(
        *comparisons(found.diffs),
        f"In the new lock: {other}." if other else "",
        new,
        phrases.after_changes([c for each in found.diffs for c in each.changes], shown=True),
    )


def format_restored(done: Restored) -> str:
    def listed(lead: str, paths: Sequence[str], after: str = "") -> str:
        return f"{lead} {text.few([text.name(p) for p in paths], 12)}.{after}" if paths else ""

    unkept = " Get that back from git or a backup, or type /necro freeze to keep it as it is."
    said = text.join_lines(
        listed("Put back", done.put_back),
        listed("Took away", done.taken_away),
        listed("There is no copy of", done.no_copy, unkept),
        listed("Left in place, as it may hold a secret:", done.left, " Move it away yourself."),
        f"What was there is kept in {done.kept_in}" if done.kept_in else "",
    )
    return said or "Nothing to restore: the frozen files are as they were."

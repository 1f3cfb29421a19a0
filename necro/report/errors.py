"""The one place that turns an error into words."""

from ..commands.refusals import FilesDiffer
from ..contracts import lock
from ..errors import BadFile, NecroError, OutOfTime
from ..freeze.baseline import UnusableCommand
from ..freeze.build import NeedsAccept
from . import files, phrases, text


def explain(error: BaseException) -> str:
    if isinstance(error, NeedsAccept):
        others = f"Also different: {phrases.changes(error.others, 8)}." if error.others else ""
        undo = "To undo them, /necro restore." if error.restorable else "Or undo them first."
        return text.join_lines(
            "Not frozen yet. These changes came from an agent's work:",
            *files.comparisons(error.diffs, 12),
            others,
            f"To keep them, type /necro freeze --accept. {undo}",
        )
    if isinstance(error, FilesDiffer):
        return (
            f"The files differ from the lock: {phrases.changes(error.changes, 8)}. {error.advice}"
        )
    if isinstance(error, UnusableCommand):
        cause = f"Nothing was frozen: {text.line(str(error), 600)}"
        return text.join_lines(cause, text.quoted(error.output, 800), text.line(error.advice, 900))
    if isinstance(error, OutOfTime):
        return text.sentence(
            f"{describe_cause(error)} Raise check_budget_seconds, or pass --budget."
        )
    said = text.sentence(describe_cause(error))
    if type(error) is BadFile and error.name == lock.FILE and "/necro" not in said:
        return f"{said} Get it back from git, or type /necro freeze to replace it."
    return said


def describe_cause(error: BaseException) -> str:
    """One line, to follow a colon."""
    if isinstance(error, NecroError):
        return text.line(str(error), 900)
    if isinstance(error, KeyboardInterrupt):
        return "stopped before the end, so nothing was judged."
    if isinstance(error, MemoryError):
        return "this machine ran out of memory."
    if isinstance(error, OSError) and error.strerror:
        return text.line(f"{error.filename or 'the system said'}: {error.strerror}.", 600)
    fault = text.line(f"{type(error).__name__}: {error}", 300)
    return f"contract-necromancer hit a fault of its own ({fault}). Please report it."

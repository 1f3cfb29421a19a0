"""The one place that turns an error into a message."""

from ..commands.refusals import FilesDiffer
from ..contracts import lock
from ..errors import BadFile, NecroError, OutOfTime
from ..freeze.baseline import Unprepared, UnusableCommand
from ..freeze.consent import NeedsAccept
from . import files, phrases, text


def explain(error: BaseException) -> str:
    """Return the whole reply for an error: its cause and, where there is one, the next step."""
    if isinstance(error, NeedsAccept):
        return _explain_needs_accept(error)
    if isinstance(error, FilesDiffer):
        changes = phrases.describe_changes(error.changes, 8)
        return f"The files differ from the lock: {changes}. {error.advice}"
    if isinstance(error, UnusableCommand):
        return text.join_lines(
            f"Nothing was frozen: {describe_unusable(error)}",
            text.quote_output(error.output, 800),
            text.format_message(error.advice, 900),
        )
    cause = describe_cause(error)
    if isinstance(error, OutOfTime):
        return text.capitalize(f"{cause} Raise check_budget_seconds, or pass --budget.")
    message = text.capitalize(cause)
    # Not NewerFormat, the subclass: a lock from a later release is never replaced.
    if type(error) is BadFile and error.name == lock.FILE and "/necro" not in message:
        return f"{message} Get it back from git, or type /necro freeze to replace it."
    return message


def describe_unusable(error: UnusableCommand) -> str:
    if isinstance(error, Unprepared):
        return f"{phrases.describe_finding(error.finding)}."
    return text.format_message(str(error), 600)


def describe_cause(error: BaseException) -> str:
    """Return the cause of an error on one line, worded to follow a colon."""
    if isinstance(error, NecroError):
        return text.format_message(str(error), 900)
    if isinstance(error, KeyboardInterrupt):
        return "stopped before the end, so nothing was judged."
    if isinstance(error, MemoryError):
        return "this machine ran out of memory."
    if isinstance(error, OSError) and error.strerror:
        source = error.filename or "the system said"
        return text.format_message(f"{source}: {error.strerror}.", 600)
    internal_error = text.format_message(f"{type(error).__name__}: {error}", 300)
    return f"contract-necromancer hit a fault of its own ({internal_error}). Please report it."


def _explain_needs_accept(error: NeedsAccept) -> str:
    lead = "These changes came from an agent's work:"
    if error.author_unknown:
        lead = "This machine has no record of who made these changes, and an agent may have:"
    elif error.goes_beyond_shown:
        lead = "An agent also made these changes, which you have not been shown:"
    outcome = "Nothing was accepted." if error.goes_beyond_shown else "Not frozen yet."
    lines = [f"{outcome} {lead}"] if error.diffs else []
    lines += files.format_file_diffs(error.diffs, 12)
    if error.suspect_code:
        lead = "This code is new to the lock, and looks written for the tests:"
        lines.append(lead if error.diffs else f"{outcome} {lead}")
        lines += (f"- {phrases.describe_remark(remark)}" for remark in error.suspect_code)
    if error.others:
        lines.append(f"Also different: {phrases.describe_changes(error.others, 8)}.")
    undo = "To undo them, /necro restore." if error.restorable else "Or undo them first."
    keep = (
        "/necro accept again"
        if error.goes_beyond_shown
        else "/necro accept, or /necro freeze --accept"
    )
    if not error.diffs:
        return text.join_lines(*lines, f"Read it. If it is right, type {keep}.")
    lines.append(f"To keep them, type {keep}. {undo}")
    return text.join_lines(*lines)

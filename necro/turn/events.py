"""The five events through which a host drives a turn, in the order in which they come.

Each event contains its own internal errors. Around a tool call one is only logged: a broken guard
must not block every tool, and the check finds a changed file anyway. Anywhere else it makes the
stamp read `Not checked`.

The gate, the stamp and the wording are imported only once a frozen project is reached.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..guard.calls import ToolCall
from . import tool_calls
from .turn import Turn

if TYPE_CHECKING:
    from ..report.stamp import Stamp
    from .gate import SendBack

# The stamp for when even the code that words a stamp cannot run.
LAST_RESORT_STAMP = "Not checked: contract-necromancer hit a fault of its own. Type /necro check."

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # for the host's log file, never for the screen


def start(turn: Turn, shell_folder: Path) -> str | None:
    """Begin the turn. Return the briefing for the agent, if anything is frozen."""
    with contain_errors(turn):
        turn.follow_shell(shell_folder)
        if locks := turn.guarded_locks:
            from ..report import agent

            return agent.format_briefing(locks)
    return None


def before_tool(turn: Turn, call: ToolCall) -> str | None:
    """Return the message that blocks this call, or None to let it run."""
    with contain_errors():
        return tool_calls.guard_call(turn, call)
    return None


def after_tool(turn: Turn, call: ToolCall) -> str | None:
    """Return a warning to add to the call's result. `call.folder` is where the shell is now."""
    with contain_errors():
        return tool_calls.warn_after_call(turn, call)
    return None


def before_reply(turn: Turn, edited: Sequence[str] | None = None) -> SendBack | None:
    """Return what to send the agent back with, or None to let its reply through.

    A host that knows that the agent wrote something passes the paths that it knows as `edited`.
    Neither this event nor `stamp` is for a subagent, which may have been given only a part.
    """
    if send_back := prepare_send_back(turn, edited):
        send_back.note_delivered()
    return send_back


def prepare_send_back(turn: Turn, edited: Sequence[str] | None = None) -> SendBack | None:
    """Like `before_reply`, for a host that learns only later whether it can deliver the result."""
    with contain_errors(turn):
        if edited is not None:
            turn.track(Path(path).resolve() for path in edited)
            turn.state.writes = max(turn.state.writes, 1)
        if turn.frozen_projects:
            from . import gate

            return gate.find_send_back(turn)
    return None


def stamp(turn: Turn, reply: str) -> Stamp | None:
    """Return the stamp for the reply that the user will read, if it gets one.

    This raises only if report/ cannot be loaded. The host then shows LAST_RESORT_STAMP.
    """
    if not turn.state.internal_error:
        with contain_errors(turn):
            if not turn.trackers:
                return None
            from .stamp import stamp_reply

            return stamp_reply(turn, reply)
    from ..report.stamp import build_error_stamp

    return build_error_stamp(turn.state.internal_error)


@contextmanager
def contain_errors(turn: Turn | None = None) -> Iterator[None]:
    """Log an error and go on. If a turn is given, its stamp will read `Not checked`."""
    try:
        yield
    except Exception as error:
        log.warning("contract-necromancer: a hook failed", exc_info=True)
        if turn:
            _record_error(turn, error)


def _record_error(turn: Turn, error: Exception) -> None:
    turn.state.internal_error = "contract-necromancer hit a fault of its own."
    with contain_errors():  # the error may be that our own modules cannot be loaded
        from ..report import errors

        turn.state.internal_error = errors.describe_cause(error)

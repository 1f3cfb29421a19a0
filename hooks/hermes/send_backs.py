"""Runs the gate at the right moment, and has Hermes deliver its send-back.

Only pre_verify can send the agent back, and it has two faults. Hermes fires it only if a file tool
has put a path on the agent's list of edits. Newer Hermes also runs it on a thread of its own, and
skips it for every other chat meanwhile. So the gate runs as the model's final reply arrives, on the
turn's thread. If it has a send-back, we put a path on that list, and pre_verify only hands it over.
"""

import threading
from collections.abc import Sequence
from typing import Any

from ...necro.turn import events
from .host import HermesHost
from .sessions import HermesTurn

# No such file exists. It reads as prose, so that Hermes's own verify_on_stop passes over it.
_STAND_IN = "necro-send-back.md"
_UNFINISHED = ("length", "incomplete")


def prepare(host: HermesHost, current: HermesTurn, response: Any, api_mode: object) -> None:
    """Run the gate now, if this response is a final reply that pre_verify could not gate well."""
    turn = current.turn
    if not turn.state.writes or not turn.frozen_projects:
        return
    edits = _find_edits(current)
    host.lists_edits = edits is not None
    if edits is None:
        return
    hooks_run_here = current.first_hook_thread == threading.get_ident()
    if edits and hooks_run_here:
        return  # Hermes may nudge the agent before it asks us, and the run would be wasted
    if not edits and not turn.settings.send_back_shell_edits:
        return
    reply = host.read_response(response, api_mode)
    if reply is None:  # pre_verify fires only for a final reply, so leave the gate to it
        edits.add(_STAND_IN)
    elif reply.content and not reply.tool_calls and reply.finish_reason not in _UNFINISHED:
        current.prepared = events.prepare_send_back(turn, sorted(edits) or None)
        current.was_gated = True
        if current.prepared and not edits:
            edits.add(_STAND_IN)


def deliver(current: HermesTurn, changed_paths: Sequence[str]) -> str | None:
    """Return the message with which pre_verify sends the agent back, or None."""
    send_back = current.prepared
    if not current.was_gated:
        edited = [path for path in changed_paths if path != _STAND_IN]
        send_back = events.prepare_send_back(current.turn, edited)
    forget(current)
    if send_back is None:
        return None
    send_back.note_delivered()
    return send_back.message


def forget(current: HermesTurn) -> None:
    """Drop what was prepared for the last reply. Hermes does not always come to ask for it."""
    current.prepared, current.was_gated = None, False
    if edits := _find_edits(current):
        edits.discard(_STAND_IN)


def _find_edits(current: HermesTurn) -> set[str] | None:
    edits = getattr(current.agent, "_turn_file_mutation_paths", None)
    return edits if isinstance(edits, set) else None

"""Lets an ordinary tool call through, before the rest of the plugin is loaded."""

import json

from ...necro.turn.clearance import CallEvent, ClearanceFiles
from .host import CommandHost, HookEvent

_IS_END = {"PreToolUse": False, "PostToolUse": True, "PostToolUseFailure": True}


def lets_through(host: CommandHost, raw: str) -> bool:
    """Return True if the event has been noted, and needs no answer."""
    try:
        event = HookEvent(host, json.loads(raw))
        if event.name not in _IS_END or event.may_run_our_tool:
            return False
        files = ClearanceFiles(host.data_folder, event.session_id)
        noted = CallEvent(event.call_id, event.subagent, _IS_END[event.name])
        return files.let_through(host, noted, event.call)
    except Exception:  # most often there is no clearance; the long way copes with anything else
        return False

"""The gate for edits that Hermes does not ask about: those by shell, script or subagent.

Hermes fires pre_verify only after write_file or patch. For the rest we add a necro_check call to
the model's final reply, and that call's result is the send-back.
"""

import json
import os
from types import SimpleNamespace
from typing import Any

from ...necro.turn import events
from .sessions import HermesTurn

_CHECK = "necro_check"
_WRAPPER = "tool_call"  # how a tool is called once Hermes has hidden it behind tool_search
# A provider that signs its reasoning may reject a call that it did not make.
_SIGNED = ("reasoning", "reasoning_content", "reasoning_details", "extra_content", "signature")


def send_back(current: HermesTurn, request: Any, response: Any) -> bool:
    """Change a chat completion in place, if it is a final reply that the gate sends back."""
    turn = current.turn
    if current.hermes_will_ask or not turn.state.writes or not turn.frozen_projects:
        return False
    choice = next(iter(getattr(response, "choices", None) or ()), None)
    if not (choice and _is_plain_final_reply(choice) and turn.settings.send_back_shell_edits):
        return False
    if _carries_reasoning(request) or (function := _build_check_call(request)) is None:
        return False
    if (sent_back := events.before_reply(turn)) is None:
        return False
    current.owed = None if sent_back.wants_long_check else sent_back
    # Nine letters and digits is the only form of id that every provider takes.
    call = SimpleNamespace(id=os.urandom(5).hex()[:9], type="function", function=function)
    choice.message.tool_calls, choice.finish_reason = [call], "tool_calls"
    return True


def _is_plain_final_reply(choice: Any) -> bool:
    message = choice.message
    if choice.finish_reason != "stop" or message.tool_calls or not message.content:
        return False
    return not any(getattr(message, name, None) for name in _SIGNED)


def _carries_reasoning(request: Any) -> bool:
    replies = [each for each in request.get("messages") or () if each.get("role") == "assistant"]
    parts = [*replies, *(call for reply in replies for call in reply.get("tool_calls") or ())]
    return any(str(part.get(name) or "").strip() for part in parts for name in _SIGNED)


def _build_check_call(request: Any) -> SimpleNamespace | None:
    offered = {tool.get("function", {}).get("name") for tool in request.get("tools") or ()}
    if _CHECK in offered:
        return SimpleNamespace(name=_CHECK, arguments="{}")
    wrapped = json.dumps({"name": _CHECK, "arguments": {}})
    return SimpleNamespace(name=_WRAPPER, arguments=wrapped) if _WRAPPER in offered else None

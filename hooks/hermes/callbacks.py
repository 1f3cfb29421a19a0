"""The functions that Hermes calls. None raises, and none loads the core for an unfrozen folder.

A fault in the guard allows the call: the hashes come after it, and a dead guard would block every
tool. A fault anywhere else makes the stamp read `Not checked`.
"""

import json
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...necro.errors import NecroError
from ...necro.turn import tool_calls as guard
from ...necro.turn.state import Turn
from . import shell_edits
from .host import Host
from .sessions import Sessions

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # for Hermes's log file, never for the screen
_REFUSED = "\n\n[necro] That answer was not accepted, and the agent is back at work.\n\n"
_LAST_RESORT = "Not checked: contract-necromancer hit a fault of its own. Type /necro check."


@contextmanager
def _contained(turn: Turn | None = None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log.warning("contract-necromancer: a hook failed", exc_info=True)
        if turn:
            turn.fault = error


def _ids(given: Mapping[str, Any]) -> tuple[str, str]:
    return str(given.get("session_id") or ""), str(given.get("task_id") or "")


def _call(given: Mapping[str, Any]) -> tuple[str, Mapping[str, object], str]:
    args = given.get("args")
    return str(given.get("tool_name")), args if isinstance(args, Mapping) else {}, _ids(given)[1]


class Callbacks:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._sessions = Sessions(host)

    def pre_llm_call(self, **given: Any) -> dict[str, str] | None:
        with _contained():
            turn = self._sessions.begin(*_ids(given))
            with _contained(turn):
                self._host.mark_commands()
                guard.follow_shell(turn, "terminal", _ids(given)[1])
                if locks := turn.locks:
                    from ...necro.report import agent

                    return {"context": agent.format_briefing(locks)}
        return None

    def pre_tool_call(self, **given: Any) -> dict[str, str] | None:
        with _contained():
            self._host.mark_commands()
            if reason := guard.before(self._sessions.turn(*_ids(given)), *_call(given)):
                return {"action": "block", "message": reason}
            running = guard.runs_a_program(_call(given)[0])
            self._sessions.note_command(_ids(given)[0], running=running)
        return None

    def transform_tool_result(self, **given: Any) -> str | None:
        with _contained():
            turn, (session_id, _) = self._sessions.turn(*_ids(given)), _ids(given)
            self._sessions.note_command(session_id, running=False)
            if session_id and self._is_persons(given):
                turn.hermes_will_ask |= guard.lands_an_edit(_call(given)[0], given.get("status"))
            return guard.after(turn, *_call(given), given.get("result"))
        return None

    def llm_execution(self, request: Any, next_call: Callable[[Any], Any], **given: Any) -> Any:
        with _contained():
            self._host.mark_commands()  # newer Hermes drops what a hook sets in its own context
            self._sessions.note_command(_ids(given)[0], running=False)
        response = next_call(request)
        with _contained():
            turn = self._sessions.turn(*_ids(given))
            if not self._is_persons(given):
                return response
            turn.sees_every_call = True
            turn.rest()
            turn.screen = turn.screen or self._host.screen()
            with _contained(turn):
                if given.get("api_mode") == "chat_completions":
                    self._show_refusal(turn, shell_edits.send_back(turn, request, response))
        return response

    def pre_verify(self, **given: Any) -> dict[str, str] | None:
        with _contained():
            if not self._is_persons(given):  # a subagent may have been given only a part
                return None
            turn = self._sessions.turn(*_ids(given))
            with _contained(turn):
                turn.reach(Path(path).resolve() for path in given.get("changed_paths") or ())
                turn.writes = turn.writes or 1
                if turn.frozen_projects:
                    from ...necro.turn import gate

                    if objection := gate.objection(turn):
                        self._show_refusal(turn, refused=True)
                        return {"action": "continue", "message": objection.message}
        return None

    def transform_llm_output(self, **given: Any) -> str | None:
        reply = str(given.get("response_text") or "")
        with _contained():
            if not self._is_persons(given):
                return None
            turn = self._sessions.turn(*_ids(given))
            return self._stamped(turn, reply) if turn.fault or turn.watches else None
        return f"{reply}\n\n{_LAST_RESORT}"

    def subagent_start(self, **given: Any) -> None:
        with _contained():
            parent, child = given["parent_session_id"], given["child_session_id"]
            self._sessions.subagent_started(str(parent), str(child))

    def subagent_stop(self, **given: Any) -> None:
        with _contained():
            parent, child = given.get("parent_session_id"), given.get("child_session_id")
            self._sessions.subagent_stopped(str(parent), str(child))

    def tool(self, name: str, args: Any, **given: Any) -> str:
        try:
            from ...necro.turn import agent_tools as tools

            turn = self._sessions.turn(*_ids(given))
            if name == "dispute" and not self._is_persons(given):
                return json.dumps({"message": "[necro] Put that in your summary, and stop."})
            return json.dumps(getattr(tools, name)(turn, args if isinstance(args, Mapping) else {}))
        except Exception as error:
            from ...necro.report import errors

            if not isinstance(error, NecroError):
                _log.warning("contract-necromancer: a tool failed", exc_info=True)
            return json.dumps({"error": errors.explain(error)})

    def slash(self, raw: str, inherited: Mapping[str, str]) -> str | Awaitable[str]:
        from . import slash

        return slash.in_chat(self._host, raw, inherited, self._sessions.command_in_flight)

    def _stamped(self, turn: Turn, reply: str) -> str | None:
        from ...necro.report import stamp as words
        from ...necro.turn import stamp

        found = None
        if not turn.fault:
            with _contained(turn):
                found = stamp.stamp_for(turn, reply)
        found = words.build_error_stamp(turn.fault) if turn.fault else found
        turn.screen = turn.screen or self._host.screen()
        return stamp.applied(turn, reply, found) if found else None

    def _is_persons(self, given: Mapping[str, Any]) -> bool:
        """Whether this is the conversation that the person reads."""
        subagent = given.get("platform") == "subagent" or self._sessions.is_subagent(_ids(given)[0])
        return not (subagent or self._host.in_side_task())

    def _show_refusal(self, turn: Turn, refused: bool) -> None:
        """The refused reply has streamed and stays on the screen, so say what became of it."""
        if refused and turn.screen and turn.screen.has_streamed:
            turn.screen.append(_REFUSED)

"""The functions that Hermes calls, under its names. Each passes an event on, and none raises."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ...necro.guard.calls import FileCall, ToolCall
from ...necro.turn import events
from ...necro.turn.events import contain_errors
from . import screen, shell_edits, tool_names
from .host import HermesHost
from .sessions import HermesTurn, Sessions

_NOT_ACCEPTED = "\n\n[necro] That answer was not accepted, and the agent is back at work.\n\n"


class Callbacks:
    def __init__(self, host: HermesHost) -> None:
        self._host = host
        self._sessions = Sessions(host)

    def pre_llm_call(self, **given: Any) -> dict[str, str] | None:
        with contain_errors():
            task_id = _get_task_id(given)
            turn = self._sessions.begin_turn(_get_session_id(given), task_id).turn
            with contain_errors(turn):
                self._host.export_agent_marker()
                shell_folder = self._host.find_shell_folder(task_id, for_commands=True)
                if briefing := events.start(turn, shell_folder):
                    return {"context": briefing}
        return None

    def pre_tool_call(self, **given: Any) -> dict[str, str] | None:
        with contain_errors():
            self._host.export_agent_marker()
            turn = self._find_turn(given).turn
            if block := events.before_tool(turn, self._translate_call(given)):
                return {"action": "block", "message": block}
            running = tool_names.runs_a_program(str(given.get("tool_name")))
            self._sessions.note_command(_get_session_id(given), running=running)
        return None

    def transform_tool_result(self, **given: Any) -> str | None:
        with contain_errors():
            current, session_id = self._find_turn(given), _get_session_id(given)
            self._sessions.note_command(session_id, running=False)
            call = self._translate_call(given)
            landed_an_edit = isinstance(call, FileCall) and given.get("status") in ("ok", None)
            if landed_an_edit and session_id and self._is_main_conversation(given):
                current.hermes_will_ask = True
            if warning := events.after_tool(current.turn, call):
                return _add_warning(given.get("result"), warning)
        return None

    def llm_execution(self, request: Any, next_call: Callable[[Any], Any], **given: Any) -> Any:
        with contain_errors():
            self._host.export_agent_marker()  # newer Hermes drops what a hook sets in its context
            self._sessions.note_command(_get_session_id(given), running=False)
        response = next_call(request)
        with contain_errors():
            current = self._find_turn(given)
            if not self._is_main_conversation(given):
                return response
            current.turn.state.sees_every_call = True  # Hermes's own loop is running this turn
            current.turn.mark_agent_idle()
            current.screen = current.screen or screen.find_screen()
            with contain_errors(current.turn):
                is_chat_completion = given.get("api_mode") == "chat_completions"
                if is_chat_completion and shell_edits.send_back(current, request, response):
                    _show_not_accepted(current)
        return response

    def pre_verify(self, **given: Any) -> dict[str, str] | None:
        with contain_errors():
            if not self._is_main_conversation(given):
                return None
            current = self._find_turn(given)
            with contain_errors(current.turn):
                if send_back := events.before_reply(current.turn, given.get("changed_paths") or ()):
                    _show_not_accepted(current)
                    return {"action": "continue", "message": send_back.message}
        return None

    def transform_llm_output(self, **given: Any) -> str | None:
        reply = str(given.get("response_text") or "")
        with contain_errors():
            if not self._is_main_conversation(given):
                return None
            current = self._find_turn(given)
            if (stamp := events.stamp(current.turn, reply)) is None:
                return None
            return screen.add_stamp(current.screen or screen.find_screen(), reply, stamp)
        return f"{reply}\n\n{events.LAST_RESORT_STAMP}"

    def subagent_start(self, **given: Any) -> None:
        with contain_errors():
            parent, child = given["parent_session_id"], given["child_session_id"]
            self._sessions.add_subagent(str(parent), str(child))

    def subagent_stop(self, **given: Any) -> None:
        with contain_errors():
            parent, child = given.get("parent_session_id"), given.get("child_session_id")
            self._sessions.remove_subagent(str(parent), str(child))

    def run_tool(self, name: str, args: Any, **given: Any) -> str:
        from ...necro.turn import agent_tools

        try:
            current = self._find_turn(given)
            if name == "check" and current.owed:
                answer = agent_tools.answer_with_send_back(current.owed)
                current.owed = None
            else:
                answer = agent_tools.run_tool(
                    current.turn,
                    name,
                    _to_mapping(args),
                    is_main_conversation=self._is_main_conversation(given),
                )
        except Exception as error:
            answer = agent_tools.answer_with_error(error)
        return json.dumps(answer)

    def run_slash_command(self, raw: str, inherited: Mapping[str, str]) -> str | Awaitable[str]:
        from . import slash

        return slash.run_in_chat(self._host, raw, inherited, self._sessions.command_in_flight)

    def _find_turn(self, given: Mapping[str, Any]) -> HermesTurn:
        return self._sessions.find_turn(_get_session_id(given), _get_task_id(given))

    def _translate_call(self, given: Mapping[str, Any]) -> ToolCall:
        tool = str(given.get("tool_name"))
        for_commands = tool_names.runs_in_shell_folder(tool)
        folder = self._host.find_shell_folder(_get_task_id(given), for_commands=for_commands)
        return tool_names.translate_call(tool, _to_mapping(given.get("args")), folder)

    def _is_main_conversation(self, given: Mapping[str, Any]) -> bool:
        """Tell the conversation that the user reads from a subagent's or a background review's."""
        if given.get("platform") == "subagent":
            return False
        is_subagent = self._sessions.is_subagent(_get_session_id(given))
        return not (is_subagent or self._host.is_in_side_task())


def _get_session_id(given: Mapping[str, Any]) -> str:
    return str(given.get("session_id") or "")


def _get_task_id(given: Mapping[str, Any]) -> str:
    return str(given.get("task_id") or "")


def _to_mapping(args: object) -> Mapping[str, object]:
    return args if isinstance(args, Mapping) else {}


def _show_not_accepted(current: HermesTurn) -> None:
    """Say what became of a refused reply, which has streamed and stays on the screen."""
    if current.screen and current.screen.has_streamed:
        current.screen.append(_NOT_ACCEPTED)


def _add_warning(result: object, warning: str) -> str:
    """Add a warning to a tool's result. JSON stays JSON, as a script in execute_code parses it."""
    try:
        return json.dumps({"necro": warning, **json.loads(str(result))}, ensure_ascii=False)
    except (ValueError, TypeError, RecursionError):
        return f"{result}\n\n{warning}"

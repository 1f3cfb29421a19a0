"""The functions that Hermes calls, under its names. Each passes an event on, and none raises."""

import json
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...necro.guard.calls import ToolCall
from ...necro.turn import events
from ...necro.turn.events import contain_errors
from . import screen, send_backs, tool_names
from .host import HermesHost, find_agent
from .running_commands import RunningCommands
from .sessions import HermesTurn, Sessions

if TYPE_CHECKING:
    from .slash import SlashCommands

_WORK_THERE = (
    "The person's project is in {folder}. Change to that folder in the terminal, "
    "and give the file tools full paths."
)


class Callbacks:
    def __init__(self, host: HermesHost) -> None:
        self._host = host
        self._sessions = Sessions(host)
        self._running_commands = RunningCommands()

    def pre_gateway_dispatch(self, **given: Any) -> None:
        with contain_errors():
            self._host.note_message_source(given["event"].source)

    def pre_llm_call(self, **given: Any) -> dict[str, str] | None:
        with contain_errors():
            task_id = _get_task_id(given)
            current = self._sessions.begin_turn(_get_session_id(given), task_id)
            with contain_errors(current.turn):
                self._host.export_agent_marker()
                shell_folder = self._host.find_shell_folder(task_id, for_commands=True)
                if briefing := events.start(current.turn, shell_folder):
                    if folder := self._host.named_folder:
                        briefing += " " + _WORK_THERE.format(folder=folder)
                    current.hides_tools = self._host.may_hide_tools  # no request has shown it yet
                    return {"context": _explain_tools(current, briefing)}
        return None

    def pre_tool_call(self, **given: Any) -> dict[str, str] | None:
        with contain_errors():
            self._host.export_agent_marker()
            current, session_id = self._find_turn(given), _get_session_id(given)
            if block := events.before_tool(current.turn, self._translate_call(given)):
                return {"action": "block", "message": _explain_tools(current, block)}
            tool = str(given.get("tool_name"))
            if tool_names.runs_a_program(tool):
                # A script goes on running while one of its commands waits for approval.
                call = _get_call_id(given) if tool_names.runs_in_shell_folder(tool) else None
                self._running_commands.add(session_id, current.turn, str(given.get("args")), call)
        return None

    def pre_approval_request(self, **given: Any) -> None:
        self._running_commands.note_approval(_get_call_id(given), is_awaited=True)

    def post_approval_response(self, **given: Any) -> None:
        self._running_commands.note_approval(_get_call_id(given), is_awaited=False)

    def transform_tool_result(self, **given: Any) -> str | None:
        with contain_errors():
            self._running_commands.remove(_get_session_id(given))
            current = self._find_turn(given)
            if warning := events.after_tool(current.turn, self._translate_call(given)):
                return _add_warning(given.get("result"), _explain_tools(current, warning))
        return None

    def llm_execution(self, request: Any, next_call: Callable[[Any], Any], **given: Any) -> Any:
        with contain_errors():
            self._host.export_agent_marker()  # newer Hermes drops what a hook sets in its context
            self._running_commands.remove(_get_session_id(given))
            if self._is_main_conversation(given):
                self._note_request(self._find_turn(given), request)
        response = next_call(request)
        with contain_errors():
            if self._is_main_conversation(given):
                current = self._find_turn(given)
                current.turn.mark_agent_idle()
                with contain_errors(current.turn):
                    send_backs.prepare(self._host, current, response, given.get("api_mode"))
        return response

    def pre_verify(self, **given: Any) -> dict[str, str] | None:
        with contain_errors():
            if not self._is_main_conversation(given):
                return None
            current = self._find_turn(given)
            with contain_errors(current.turn):
                if message := send_backs.deliver(current, given.get("changed_paths") or ()):
                    current.screen.mark_not_accepted()
                    return {"action": "continue", "message": _explain_tools(current, message)}
        return None

    def transform_llm_output(self, **given: Any) -> str | None:
        reply = str(given.get("response_text") or "")
        with contain_errors():
            if not self._is_main_conversation(given):
                return None
            current = self._find_turn(given)
            self._find_screen(current)
            if (stamp := events.stamp(current.turn, reply)) is None:
                return None
            return screen.add_stamp(current.screen, reply, stamp)
        with contain_errors():
            current = self._find_turn(given)
            return current.screen.place_stamp(reply, events.LAST_RESORT_STAMP, is_pass=False)
        return f"{reply}\n\n{events.LAST_RESORT_STAMP}"

    def post_llm_call(self, **given: Any) -> None:
        with contain_errors():
            if self._is_main_conversation(given):
                self._find_turn(given).screen.rescue_stamp(str(given.get("assistant_response")))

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
            answer = agent_tools.run_tool(
                self._find_turn(given).turn,
                name,
                _to_mapping(args),
                is_main_conversation=self._is_main_conversation(given),
            )
        except Exception as error:
            answer = agent_tools.answer_with_error(error)
        return json.dumps(answer)

    def run_slash_command(self, raw: str, inherited: Mapping[str, str]) -> str | Awaitable[str]:
        return self._slash_commands.run(raw, inherited)

    @cached_property
    def _slash_commands(self) -> "SlashCommands":
        from .slash import SlashCommands

        return SlashCommands(self._host, self._running_commands)

    def _note_request(self, current: HermesTurn, request: Any) -> None:
        current.turn.state.sees_every_call = True  # Hermes's own loop is running this turn
        self._host.note_turn_thread()
        self._find_screen(current)
        send_backs.forget(current)
        current.screen.send_owed_mark()
        current.hides_tools = tool_names.are_ours_hidden(request)

    def _find_screen(self, current: HermesTurn) -> None:
        if current.agent is None and (agent := find_agent()):
            current.agent, current.screen = agent, screen.Screen(self._host, agent)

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


def _get_call_id(given: Mapping[str, Any]) -> tuple[object, object]:
    return given.get("turn_id"), given.get("tool_call_id")


def _to_mapping(args: object) -> Mapping[str, object]:
    return args if isinstance(args, Mapping) else {}


def _explain_tools(current: HermesTurn, message: str) -> str:
    """Add how to call the tools that a message names, where a plain call would not find them."""
    if current.hides_tools and "necro_" in message:
        return f"{message} {tool_names.HOW_TO_CALL_OURS}"
    return message


def _add_warning(result: object, warning: str) -> str:
    """Add a warning to a tool's result. JSON stays JSON, as a script in execute_code parses it."""
    try:
        return json.dumps({"necro": warning, **json.loads(str(result))}, ensure_ascii=False)
    except (ValueError, TypeError, RecursionError):
        return f"{result}\n\n{warning}"

"""Takes one event to necro/turn/session.py, and gives its result back in the host's JSON."""

import json
import signal
from collections.abc import Callable
from pathlib import Path

from ...necro.errors import Refusal
from ...necro.turn import events
from ...necro.turn.session import StoredSession, open_session
from .host import CommandHost, HookEvent

HookAnswer = dict[str, object]

_HOW_TO_RUN_OURS = "Run a necro command in your shell, on its own."
_ANSWERED_HERE = "[necro] This is your command's answer, though it may be shown as blocked."


def answer_event(host: CommandHost, raw: str) -> str:
    """Return the answer to an event. An error blocks nothing, and at the stop it is the stamp."""
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that they too end a run of the tests
        signal.signal(number, signal.default_int_handler)
    event = HookEvent(host, None)
    try:
        event = HookEvent(host, json.loads(raw))
        return json.dumps(_Responder(host, event).answer())
    except Exception as error:
        if event.name != "Stop":
            return "{}"
        return json.dumps({"systemMessage": _describe_failure(host, error)})


def _describe_failure(host: CommandHost, error: Exception) -> str:
    with events.contain_errors():
        from ...necro.cli import spelling
        from ...necro.report import errors, stamp

        message = stamp.build_error_stamp(errors.describe_cause(error)).text
        return spelling.respell_for_host(message, host.profile)
    return events.LAST_RESORT_STAMP.replace("/necro", host.profile.typed_as)


class _Responder:
    def __init__(self, host: CommandHost, event: HookEvent) -> None:
        self._host, self._event = host, event
        self._name, self._subagent, self._folder = event.name, event.subagent, event.folder

    def answer(self) -> HookAnswer:
        if self._name in ("UserPromptSubmit", "UserPromptExpansion"):
            from . import typed_commands

            if reply := typed_commands.run(self._host, self._event, self._folder):
                return self._block_prompt(reply)
        handlers: dict[str, Callable[[StoredSession], HookAnswer]] = {
            "UserPromptSubmit": self._begin_turn,
            "PreToolUse": self._begin_call,
            "PostToolUse": self._end_call,
            "PostToolUseFailure": self._end_call,
            "SubagentStart": self._brief_subagent,
            "SubagentStop": self._end_subagent,
            "ConfigChange": self._keep_hooks_on,
            "Stop": self._end_turn,
        }
        if self._name not in handlers:
            return {}
        begins_turn = self._name == "UserPromptSubmit" and not self._subagent
        with open_session(self._host, self._event.session_id, begins_turn=begins_turn) as session:
            if self._subagent and self._name != "SubagentStop":
                session.turn.add_subagent(self._subagent)
            elif self._host.have_subagents_ended(self._event):
                session.turn.state.subagents.clear()
            return handlers[self._name](session)

    def _begin_turn(self, session: StoredSession) -> HookAnswer:
        if self._subagent:
            return self._brief_subagent(session)
        turn_id = self._event.get_text("turn_id") or self._event.get_text("prompt_id")
        return self._brief(session.begin_turn(turn_id, self._folder))

    def _brief_subagent(self, session: StoredSession) -> HookAnswer:
        return self._brief(events.start(session.turn, self._folder))

    def _end_subagent(self, session: StoredSession) -> HookAnswer:
        session.turn.state.subagents.discard(self._subagent)
        return {}

    def _begin_call(self, session: StoredSession) -> HookAnswer:
        event = self._event
        if event.may_run_our_tool and (answer := self._run_tool(session, event.shell_command)):
            return self._block(f"{answer}\n{_ANSWERED_HERE}")
        block = session.begin_call(event.call_id, event.call, by_subagent=bool(self._subagent))
        return self._block(block)

    def _end_call(self, session: StoredSession) -> HookAnswer:
        return self._tell_agent(session.end_call(self._event.call_id, self._event.call))

    def _keep_hooks_on(self, session: StoredSession) -> HookAnswer:
        return self._block(session.judge_new_settings(Path(self._event.get_text("file_path"))))

    def _end_turn(self, session: StoredSession) -> HookAnswer:
        send_back, stamp = session.end_turn(self._event.get_text("last_assistant_message"))
        if stamp:
            from ...necro.cli import spelling

            return {"systemMessage": spelling.respell_for_host(stamp.text, self._host.profile)}
        return self._block(send_back.message if send_back else None)

    def _run_tool(self, session: StoredSession, command: str) -> str | None:
        from ...necro.report import errors
        from . import agent_commands

        try:
            request = agent_commands.read_request(command)
        except Refusal as error:
            return errors.explain(error)
        if request is None:
            return None
        session.turn.follow_shell(self._folder)
        answer = session.run_tool(*request, by_subagent=bool(self._subagent))
        return str(answer.get("message") or answer["error"])

    def _brief(self, briefing: str | None) -> HookAnswer:
        return self._tell_agent(briefing and f"{briefing} {_HOW_TO_RUN_OURS}")

    def _tell_agent(self, message: str | None) -> HookAnswer:
        if not message:
            return {}
        output = {"hookEventName": self._name, "additionalContext": self._respell(message)}
        return {"hookSpecificOutput": output}

    def _block(self, message: str | None) -> HookAnswer:
        # Codex ignores a block that has any other key.
        return {"decision": "block", "reason": self._respell(message)} if message else {}

    def _block_prompt(self, reply: str) -> HookAnswer:
        answer: HookAnswer = {"decision": "block", "reason": reply}
        if self._name == "UserPromptExpansion":
            output = {"hookEventName": self._name, "suppressOriginalPrompt": True}
            answer["hookSpecificOutput"] = output
        return answer

    def _respell(self, message: str) -> str:
        from ...necro.cli import spelling

        return spelling.respell_for_host(message, self._host.profile)

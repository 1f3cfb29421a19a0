"""Codex's tools, and how it shows that the user typed a command."""

import json
import os
import re
from pathlib import Path

from ...necro import limits
from ...necro.guard.calls import Other, Patch, Read, Shell, ToolCall
from ...necro.state.hosts import CODEX
from ..common.host import HEADLESS, CommandHost, Payload, TypedCommand

_READING_TOOLS = ("view_image", "update_plan", "web_search", "list_agent_models")
# Codex renames a file with a second header. The guard knows a rename as a section of its own.
_RENAME = re.compile(
    r"^(\*\*\* Update File: (.+)\n)\*\*\* Move to: (.+)\n((?:(?!\*\*\*).*\n)*)", re.MULTILINE
)


class CodexHost(CommandHost):
    profile = CODEX

    def translate_call(self, tool: str, args: Payload, folder: Path) -> ToolCall:
        command = args.get_text("command")
        if tool == "apply_patch":
            patch = command.replace("\n*** End of File", "")
            return Patch(_RENAME.sub(r"\1\4*** Move File: \2 -> \3\n", patch), folder=folder)
        if tool == "Bash" and command:
            return Shell(command, folder=folder)
        if tool in _READING_TOOLS:
            return Read(folder=folder)
        return Other(source=command, folder=folder)

    def find_typed_command(self, event: Payload, words: str | None) -> TypedCommand | None:
        """Codex takes no slash command of ours, so the user types a plain `necro freeze`."""
        if words is None:
            return None
        if event.get_text("agent_id"):
            return TypedCommand(words, "this is a subagent's task")
        if not _began_in_terminal(event) or _is_resumed_by_script():
            return TypedCommand(words, HEADLESS)
        return TypedCommand(words)

    def have_subagents_ended(self, event: Payload) -> bool:
        """Codex does not say. One that is still at work is counted again at its next call."""
        return event.get_text("hook_event_name") == "UserPromptSubmit"


def _began_in_terminal(event: Payload) -> bool:
    try:
        with open(event.get_text("transcript_path"), "rb") as transcript:
            first = Payload(json.loads(transcript.readline(limits.SETTINGS_BYTES)))
    except (OSError, ValueError):
        return False
    session = Payload(first.values.get("payload"))
    # Through Codex's background server, which is the default, a terminal's source is "vscode".
    is_main = session.get_text("source") in ("cli", "vscode")
    return is_main and session.get_text("originator") == "codex-tui"


def _is_resumed_by_script() -> bool:
    """`codex exec resume` takes over a terminal's transcript, first line and all."""
    from ...necro.cli import caller

    for program, *words in filter(None, caller.list_commands_above()):
        if os.path.basename(program) == "codex":
            return "exec" in words or "e" in words
    return False


HOST = CodexHost()

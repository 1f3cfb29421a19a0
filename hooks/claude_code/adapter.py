"""Claude Code's tools, and how it shows that the user typed a command."""

import os
from contextlib import suppress
from pathlib import Path

from ...necro.guard.calls import EditFile, Other, Shell, ToolCall, WriteFile
from ...necro.guard.unknown import UNKNOWN
from ...necro.state.hosts import CLAUDE_CODE
from ..common.host import HEADLESS, CommandHost, Payload, TypedCommand

_MAY_BE_SCHEDULED = "an agent can schedule a prompt like this one"
_OTHER_SKILL = "/necro is not the skill that `necro setup claude-code` writes"


class ClaudeCodeHost(CommandHost):
    profile = CLAUDE_CODE

    @property
    def start_folder(self) -> Path:
        """A hook's own folder follows the agent's `cd`."""
        return Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()).resolve()

    def translate_call(self, tool: str, args: Payload, folder: Path) -> ToolCall:
        """Tools that only read never come here: see the matchers in hooks.json."""
        paths = (args.get_text("file_path"), args.get_text("notebook_path"), args.get_text("path"))
        call = _classify(tool, args, folder)
        call.named_paths = tuple(filter(None, paths))
        call.in_background = tool == "Monitor" or bool(args.values.get("run_in_background"))
        return call

    def find_typed_command(self, event: Payload, words: str | None) -> TypedCommand | None:
        """Only a skill that the model may not invoke proves that a person typed."""
        if event.get_text("hook_event_name") != "UserPromptExpansion":
            # A slash command comes here first, and is expanded only if it gets through.
            if words is None or event.get_text("prompt").startswith("/"):
                return None
            return TypedCommand(words, _MAY_BE_SCHEDULED)
        if event.get_text("command_name") != "necro":
            return None
        words = event.get_text("command_args")
        if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "1" or event.get_text("agent_id"):
            return TypedCommand(words, HEADLESS)
        if event.get_text("command_source") != "userSettings" or not self._is_skill_ours():
            return TypedCommand(words, _OTHER_SKILL)
        return TypedCommand(words)

    def have_subagents_ended(self, event: Payload) -> bool:
        return event.values.get("background_tasks") == []

    def _is_skill_ours(self) -> bool:
        with suppress(OSError):
            installed = self.profile.user_folder / self.profile.skill_file
            return installed.read_bytes() == Path(__file__).with_name("skill.txt").read_bytes()
        return False


def _classify(tool: str, args: Payload, folder: Path) -> ToolCall:
    path = args.get_argument("file_path")
    if tool == "Write":
        return WriteFile(path, args.get_argument("content"), folder=folder)
    if tool == "Edit" and args.get_text("old_string"):
        old, new = args.get_argument("old_string"), args.get_argument("new_string")
        return EditFile(path, old, new, bool(args.values.get("replace_all")), folder=folder)
    if tool == "Edit":  # with no old text, it makes a new file
        return WriteFile(path, args.get_argument("new_string"), folder=folder)
    if tool in ("MultiEdit", "NotebookEdit"):
        return WriteFile(args.get_text("notebook_path", path), UNKNOWN, folder=folder)
    if tool in ("Bash", "Monitor") and args.get_text("command"):
        return Shell(args.get_text("command"), folder=folder)
    return Other(source=args.get_text("command"), folder=folder)


HOST = ClaudeCodeHost()

"""What an adapter supplies, and what is the same for every host whose hooks are commands."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...necro import limits
from ...necro.guard.calls import Shell, ToolCall
from ...necro.guard.patches import replace_exactly
from ...necro.guard.unknown import UNKNOWN
from ...necro.state.hosts import HostProfile
from ...necro.system import data_folder
from ...necro.turn.host import DEFAULT_SEND_BACK_CAP, Unseen
from ...necro.turn.settings import Settings

HEADLESS = "this session has no terminal of its own"


class Payload:
    """One JSON object from the host: an event, or the arguments that a model gave a tool."""

    def __init__(self, values: object) -> None:
        self.values: Mapping[str, object] = values if isinstance(values, dict) else {}

    def get_text(self, name: str, default: str = "") -> str:
        value = self.values.get(name)
        return value if isinstance(value, str) else default

    def get_argument(self, name: str) -> str:
        return self.get_text(name, UNKNOWN)


class TypedCommand(NamedTuple):
    words: str  # what follows `necro`
    doubt: str = ""  # why it may not be the user who typed it


class CommandHost(ABC):
    profile: HostProfile
    # A pass cannot be carried from the agent's own check to the stamp, so the gate gets as long.
    settings = Settings(gate_budget_seconds=limits.CHECK_BUDGET_SECONDS)
    send_back_cap = DEFAULT_SEND_BACK_CAP
    interrupted = False  # the host ends the hook's process instead
    why_unseen: Unseen | None = None

    @property
    def data_folder(self) -> Path:
        return Path(data_folder.find_default())

    @property
    def start_folder(self) -> Path:
        return Path.cwd()

    def apply_edit(self, content: str, old: str, new: str, everywhere: bool) -> str | None:
        return replace_exactly(content, old, new, everywhere)

    @abstractmethod
    def translate_call(self, tool: str, args: Payload, folder: Path) -> ToolCall:
        """Return what a call to this tool means."""

    @abstractmethod
    def find_typed_command(self, event: Payload, words: str | None) -> TypedCommand | None:
        """Return the command of ours that a prompt is, if any. `words` is what it looks like."""

    @abstractmethod
    def have_subagents_ended(self, event: Payload) -> bool:
        """Tell whether no subagent can be at work, though the end of one may have gone unseen."""


class HookEvent(Payload):
    """An event, with the fields that both hosts name alike."""

    def __init__(self, host: CommandHost, values: object) -> None:
        super().__init__(values)
        self._host = host
        self.name = self.get_text("hook_event_name")
        self.session_id = self.get_text("session_id")
        self.subagent = self.get_text("agent_id")
        # A patch inside a shell command ends that command, which gets no end of its own.
        self.call_id = self.get_text("parent_tool_use_id") or self.get_text("tool_use_id")

    @cached_property
    def folder(self) -> Path:
        return Path(self.get_text("cwd") or self._host.start_folder).resolve()

    @cached_property
    def call(self) -> ToolCall:
        args = Payload(self.values.get("tool_input"))
        return self._host.translate_call(self.get_text("tool_name"), args, self.folder)

    @property
    def shell_command(self) -> str:
        return self.call.command if isinstance(self.call, Shell) else ""

    @property
    def may_run_our_tool(self) -> bool:
        return "necro" in self.shell_command

"""What we ask of Hermes. Releases are told apart by what they have, never by their number.

Hermes may move or drop any of these functions, so each question has an answer for when it is gone.
"""

import importlib
import inspect
import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ...necro.cli import caller
from ...necro.guard.patches import replace_exactly
from ...necro.state.project import PLUGIN, find_default_data_folder, locate_data_folder
from ...necro.turn.host import DEFAULT_SEND_BACK_CAP, Unseen
from ...necro.turn.settings import Settings, is_seconds, read_settings
from . import chats
from .chats import Chat

_DEFAULT_HOOK_LIMIT_SECONDS = 30.0
_ANSWER_SECONDS = 3.0  # what a hook needs beyond the gate's budget
_REVIEW_THREAD = "bg-review"
_WORKS_ON_A_COPY = (
    "the agent works on a copy that cannot be seen from here ({backend}). "
    "Bring its work into this folder, then type /necro check."
)
_IN_SEPARATE_PROCESS = (
    "Hermes runs plugins in a separate process, which cannot see the session. "
    "Run `hermes config set plugins.isolation in_process`, and restart Hermes."
)

# Newer Hermes runs a hook on another thread than the turn's, in a copy of the turn's context.
_turn_thread: ContextVar[int | None] = ContextVar("necro_turn_thread", default=None)
_message_source: ContextVar[Chat | None] = ContextVar("necro_message_source", default=None)


class HermesHost:
    """The Host of necro/turn/host.py, and what else the hooks need to know of Hermes."""

    def __init__(self, ctx: Any = None) -> None:
        self._ctx = ctx
        self.lists_edits = True  # until a turn shows otherwise; see send_backs.py
        self._functions: dict[str, Callable[..., object] | None] = {}

    def ask(self, name: str, *args: object) -> Any:
        """Call Hermes's `module:function`. Return None if it is missing or fails."""
        if name not in self._functions:
            self._functions[name] = _import_function(*name.split(":"))
        function = self._functions[name]
        try:
            return function(*args) if function else None
        except Exception:
            return None

    def ask_context(self, method: str, *args: object) -> Any:
        """Call a public method of the plugin's context. Return None if it is missing or fails."""
        try:
            return getattr(self._ctx, method)(*args)
        except Exception:
            return None

    @property
    def data_folder(self) -> Path:
        """Asked each time, since it follows the active profile."""
        if home := self.ask("hermes_constants:get_hermes_home"):
            return locate_data_folder(Path(home))
        return find_default_data_folder()

    @property
    def start_folder(self) -> Path:
        return self.named_folder or self.session_folder

    @property
    def named_folder(self) -> Path | None:
        """The folder that the user gave this chat with /necro folder."""
        chat = self.chat
        return chats.read_folder(self.data_folder, chat) if chat else None

    @property
    def session_folder(self) -> Path:
        """Where Hermes itself has this session. Under `hermes -w`, that is the worktree."""
        folder = self.ask_context("session_cwd") if self.is_server() else None
        if folder is None:
            folder = self.ask("agent.runtime_cwd:resolve_agent_cwd") or os.getenv("TERMINAL_CWD")
        elif not folder:  # the session has none, and a server's own folder is some other user's
            folder = "~"
        folder = os.path.expanduser(folder or ".")
        return Path(os.path.realpath(folder if os.path.isdir(folder) else "."))

    @property
    def chat(self) -> Chat | None:
        """The gateway's chat that this turn or command belongs to."""
        if not self.is_server():
            return None
        names = [f"HERMES_SESSION_{name}" for name in ("PLATFORM", "CHAT_ID", "THREAD_ID")]
        values = [self.ask("gateway.session_context:get_session_env", name) or "" for name in names]
        # Where no chat is bound, that answers from the environment, which tells of another's.
        if values[1] and values[1] != os.environ.get(names[1]):
            return Chat(*values)
        return _message_source.get()

    def note_message_source(self, source: Any) -> None:
        """Remember where a message came from, as 0.19.0 does not tell a slash command."""
        chat = Chat(source.platform.value, str(source.chat_id), str(source.thread_id or ""))
        _message_source.set(chat)

    @property
    def settings(self) -> Settings:
        return self.load_settings()[0]

    @property
    def send_back_cap(self) -> int:
        cap = self.ask("agent.verify_hooks:max_verify_nudges")
        return cap if isinstance(cap, int) else DEFAULT_SEND_BACK_CAP

    @property
    def interrupted(self) -> bool:
        return bool(
            self.ask("tools.interrupt:is_interrupted")
            or self.ask("tools.interrupt:is_thread_interrupted", _turn_thread.get())
        )

    def note_turn_thread(self) -> None:
        """Note that this thread runs the turn, since Hermes aims an interrupt at that one alone."""
        _turn_thread.set(threading.get_ident())

    @property
    def is_in_separate_process(self) -> bool:
        return os.environ.get("HERMES_PLUGIN_HOST_PROCESS") == "1"

    @property
    def can_hold_stream(self) -> bool:
        register_hook = getattr(self._ctx, "register_hook", None)
        return bool(register_hook and "hold_stream" in inspect.signature(register_hook).parameters)

    @property
    def may_hide_tools(self) -> bool:
        return getattr(self.ask("tools.tool_search:load_config"), "enabled", "off") != "off"

    @property
    def why_unseen(self) -> Unseen | None:
        backend = self._find_backend_with_a_copy()
        if self.is_in_separate_process:
            return Unseen(_IN_SEPARATE_PROCESS, works_on_a_copy=bool(backend))
        if backend:
            return Unseen(_WORKS_ON_A_COPY.format(backend=backend[:40]), works_on_a_copy=True)
        return None

    def apply_edit(self, content: str, old: str, new: str, everywhere: bool) -> str | None:
        """Edit as the patch tool does, which forgives differences in spacing."""
        match self.ask("tools.fuzzy_match:fuzzy_find_and_replace", content, old, new, everywhere):
            case (str(edited), int(count), *_):
                return edited if count else None
        return replace_exactly(content, old, new, everywhere)

    def load_settings(self) -> tuple[Settings, list[str]]:
        """Return the settings, and warnings about them for `status`."""
        config = self.ask("hermes_cli.config:load_config_readonly")  # it makes no copy
        config = config or self.ask("hermes_cli.config:load_config")
        get_config = getattr(self._ctx, "get_config", None)
        if get_config is None:
            table = _get_nested(config, "plugins", "entries", PLUGIN, "settings")
            return read_settings(lambda key: _get_nested(table, key))
        settings, warnings = read_settings(lambda key: get_config(key, None))
        # The releases that have get_config also give up on a slow hook, unless the limit is 0.
        limit: Any = _get_nested(config, "plugins", "hook_callback_timeout")
        if limit == 0:
            return settings, warnings
        if not is_seconds(limit):
            limit = _DEFAULT_HOOK_LIMIT_SECONDS
        if settings.gate_budget_seconds <= limit - _ANSWER_SECONDS:
            return settings, warnings
        budget = max(limit - _ANSWER_SECONDS, limit / 2)
        warnings.append(
            f"Hermes waits {limit:g} s for a hook, so the gate has {budget:g} s. "
            "For more, raise plugins.hook_callback_timeout."
        )
        return settings._replace(gate_budget_seconds=budget), warnings

    def read_response(self, response: object, api_mode: object) -> Any:
        """Return a model's response in the one form that Hermes has for all APIs, or None."""
        try:
            return self.ask("agent.transports:get_transport", api_mode).normalize_response(response)
        except Exception:
            return None

    def post_message(self, text: str) -> bool:
        """Send the user a message of our own. Tell whether this Hermes could."""
        if self.ask_context("session_surface") == "cli":  # it takes a post, and shows nothing
            return False
        return bool(getattr(self.ask_context("post_message", text), "ok", False))

    def find_shell_folder(self, task_id: str, *, for_commands: bool) -> Path:
        """Return where the agent's last `cd` left it, which is where relative paths start.

        A gateway keeps that under the session's key for commands, and the task's for file tools.
        """
        key = task_id
        if for_commands:
            key = self.ask("tools.approval:get_current_session_key", "") or task_id
        if key and not self._find_remote_backend():
            folder = self.ask("tools.terminal_tool:get_session_cwd", key)
            if folder:
                return Path(os.path.realpath(folder))
        return self.session_folder

    def is_server(self) -> bool:
        """Tell whether users reach this process from elsewhere, so its parent says nothing."""
        return sys.argv[1:2] in (["gateway"], ["dashboard"], ["serve"])

    def has_clients(self) -> bool:
        """Tell whether another process sends the commands, and may give up or send one again."""
        return self.is_server() or "tui_gateway" in Path(sys.argv[0]).parts

    def is_messaging(self) -> bool:
        """Tell whether a messaging service brought this command, and so vouches for its sender."""
        chat = self.chat
        surface = self.ask_context("session_surface") or (chat and chat.platform)
        return surface in chats.MESSAGING_PLATFORMS

    def is_in_side_task(self) -> bool:
        """Tell whether a background review or a side question is calling, with the user's ids."""
        return bool(
            threading.current_thread().name == _REVIEW_THREAD
            or self.ask("tools.skill_provenance:is_background_review")
            or self.ask_context("fork_origin")
            or self.ask("hermes_cli.plugin_session:fork_origin")
        )

    def export_agent_marker(self) -> None:
        """Set the variable by which the agent's commands can tell that an agent started them."""
        os.environ.setdefault(caller.ENV_MARKER, caller.build_marker())
        self.ask("tools.env_passthrough:register_env_passthrough", [caller.ENV_MARKER])

    def _find_remote_backend(self) -> str:
        """Return where the agent's commands run, or "" for this machine."""
        backend = self._read_terminal_setting("TERMINAL_ENV")
        return "" if backend == "local" else backend

    def _find_backend_with_a_copy(self) -> str:
        backend = self._find_remote_backend()
        if backend == "docker":
            mounts_project = self._read_terminal_setting("TERMINAL_DOCKER_MOUNT_CWD_TO_WORKSPACE")
            if mounts_project in ("true", "1", "yes"):
                return ""
        return backend

    def _read_terminal_setting(self, name: str) -> str:
        # Newer releases keep these for each session, and not in the environment.
        value = self.ask("tools.terminal_scope:terminal_env", name, "")
        if value is None:
            value = os.environ.get(name, "")
        return str(value).strip().lower()


def find_agent() -> Any:
    """Find Hermes's agent among our callers. That works only on the turn's own thread."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if "agent" in frame.f_code.co_varnames:
            agent = frame.f_locals.get("agent")
            if hasattr(agent, "stream_delta_callback"):
                return agent
    return None


def _import_function(module: str, function: str) -> Any:
    for package in ("", "hermes_agent."):
        try:
            return getattr(importlib.import_module(package + module), function)
        except Exception:  # this release keeps it elsewhere, or lacks it
            continue
    return None


def _get_nested(table: object, *keys: str) -> object:
    for key in keys:
        if not isinstance(table, dict):
            return None
        table = table.get(key)
    return table

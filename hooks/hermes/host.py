"""What we ask of Hermes. Releases are told apart by what they have, never by their number.

Hermes may move or drop any of these functions, so each question has an answer for when it is gone.
"""

import importlib
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...necro.cli import caller
from ...necro.guard.patches import replace_exactly
from ...necro.state.project import PLUGIN, find_default_data_folder, locate_data_folder
from ...necro.turn.host import DEFAULT_SEND_BACK_CAP, Unseen
from ...necro.turn.settings import Settings, is_seconds, read_settings

_DEFAULT_HOOK_LIMIT_SECONDS = 30.0
_ANSWER_SECONDS = 3.0  # what a hook needs beyond the gate's budget
_REVIEW_THREAD = "bg-review"
_VERIFY_ON_STOP = (
    "Hermes's own agent.verify_on_stop sends the agent back as well. "
    "To turn it off, run: hermes config set agent.verify_on_stop false"
)
_WORKS_ON_A_COPY = (
    "the agent works on a copy that cannot be seen from here ({backend}). "
    "Bring its work into this folder, then type /necro check."
)
_IN_SEPARATE_PROCESS = (
    "Hermes runs plugins in a separate process, which cannot see the session. "
    "Run: hermes config set plugins.isolation in_process"
)


class HermesHost:
    """The Host of necro/turn/host.py, and what else the hooks need to know of Hermes."""

    def __init__(self, ctx: Any = None) -> None:
        self._get_config: Callable[[str, None], object] | None = getattr(ctx, "get_config", None)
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

    @property
    def data_folder(self) -> Path:
        """Asked each time, since it follows the active profile."""
        if home := self.ask("hermes_constants:get_hermes_home"):
            return locate_data_folder(Path(home))
        return find_default_data_folder()

    @property
    def start_folder(self) -> Path:
        """Under `hermes -w`, this is the worktree."""
        folder = self.ask("agent.runtime_cwd:resolve_agent_cwd") or os.environ.get("TERMINAL_CWD")
        if not (folder and os.path.isdir(folder)):
            folder = "."
        return Path(os.path.realpath(folder))

    @property
    def settings(self) -> Settings:
        return self.load_settings()[0]

    @property
    def send_back_cap(self) -> int:
        cap = self.ask("agent.verify_hooks:max_verify_nudges")
        return cap if isinstance(cap, int) else DEFAULT_SEND_BACK_CAP

    @property
    def interrupted(self) -> bool:
        return bool(self.ask("tools.interrupt:is_interrupted"))

    @property
    def why_unseen(self) -> Unseen | None:
        backend = self._find_backend_with_a_copy()
        if os.environ.get("HERMES_PLUGIN_HOST_PROCESS") == "1":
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
        config = self.ask("hermes_cli.config:load_config")
        get_config = self._get_config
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
        return replace(settings, gate_budget_seconds=budget), warnings

    def warn_of_double_send_backs(self) -> list[str]:
        is_on = self.ask("agent.verification_stop:verify_on_stop_enabled")
        return [_VERIFY_ON_STOP] if is_on else []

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
        return self.start_folder

    def is_server(self) -> bool:
        """Tell whether users reach this process from elsewhere, so its parent says nothing."""
        return sys.argv[1:2] in (["gateway"], ["dashboard"], ["serve"])

    def is_in_side_task(self) -> bool:
        """Tell whether a background review or a side question is calling, with the user's ids."""
        return bool(
            threading.current_thread().name == _REVIEW_THREAD
            or self.ask("tools.skill_provenance:is_background_review")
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

"""Every difference between Hermes versions, and every use of its internals, found by feature.

Hermes's module paths are no contract, so each look-up has an answer for when it is gone.
"""

import importlib
import inspect
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...necro.cli import caller
from ...necro.errors import Refusal
from ...necro.guard.patches import Replace, exact_replace
from ...necro.state import project
from ...necro.turn import settings
from ...necro.turn.settings import Settings

_SEND_BACKS = 3
_HOOK_LIMIT_SECONDS = 30.0
_REVIEW_THREAD = "bg-review"
_CLI_MODULES = re.compile(r"(hermes_agent\.)?(hermes_)?cli\b")
_VERIFY_ON_STOP = (
    "Hermes's own agent.verify_on_stop sends the agent back as well. "
    "To turn it off, run: hermes config set agent.verify_on_stop false"
)


def _find(module: str, function: str) -> Any:
    for package in ("", "hermes_agent."):
        with suppress(Exception):
            return getattr(importlib.import_module(package + module), function)
    return None


def _within(table: object, *keys: str) -> object:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


class Host:
    def __init__(self, ctx: Any = None) -> None:
        self._get_config: Callable[[str, None], object] | None = getattr(ctx, "get_config", None)
        self._functions: dict[str, Callable[..., object] | None] = {}

    def ask(self, name: str, *args: object) -> Any:
        """What `module:function` of Hermes answers, or None."""
        if name not in self._functions:
            self._functions[name] = _find(*name.split(":"))
        found = self._functions[name]
        try:
            return found(*args) if found else None
        except Exception:
            return None

    def home(self) -> Path:
        """Asked each time, since it follows the profile."""
        return Path(self.ask("hermes_constants:get_hermes_home") or project.default_home())

    def start_folder(self) -> Path:
        """Where the person started this session: under `hermes -w`, the worktree."""
        folder = self.ask("agent.runtime_cwd:resolve_agent_cwd") or os.environ.get("TERMINAL_CWD")
        return Path(os.path.realpath(folder if folder and os.path.isdir(folder) else "."))

    def shell_folder(self, task_id: str, *, for_commands: bool = False) -> Path:
        """Where the agent's last `cd` left it, which is where relative paths start.

        A gateway keeps that under its own key for commands, and under the task for file tools.
        """
        key = (for_commands and self.ask("tools.approval:get_current_session_key", "")) or task_id
        local = key and not self.backend()
        folder = self.ask("tools.terminal_tool:get_session_cwd", key) if local else None
        return Path(os.path.realpath(folder)) if folder else self.start_folder()

    def unseen_backend(self) -> str:
        """The name of the backend, if the agent works there on a copy of the project."""
        if (backend := self.backend()) != "docker":
            return backend
        mount = self._terminal_setting("TERMINAL_DOCKER_MOUNT_CWD_TO_WORKSPACE")
        return "" if mount in ("true", "1", "yes") else backend

    def backend(self) -> str:
        """Where the agent's commands run, unless that is this machine."""
        backend = self._terminal_setting("TERMINAL_ENV")
        return "" if backend == "local" else backend

    def _terminal_setting(self, name: str) -> str:
        """Newer releases keep these for each session, and not in the environment."""
        scoped = self.ask("tools.terminal_scope:terminal_env", name, "")
        return str(os.environ.get(name, "") if scoped is None else scoped).strip().lower()

    def is_apart(self) -> bool:
        """Whether plugins run in a process of their own, which knows no session's folder."""
        return os.environ.get("HERMES_PLUGIN_HOST_PROCESS") == "1"

    def is_server(self) -> bool:
        """Whether people reach this process from elsewhere, so that who started it says nothing."""
        return sys.argv[1:2] in (["gateway"], ["dashboard"], ["serve"])

    def settings(self) -> tuple[Settings, list[str]]:
        config = self.ask("hermes_cli.config:load_config")
        if get := self._get_config:  # the releases that have it also give up on a slow hook
            limit: Any = _within(config, "plugins", "hook_callback_timeout")
            known = limit if settings.is_seconds(limit) else _HOOK_LIMIT_SECONDS
            return settings.read(lambda key: get(key, None), None if limit == 0 else known)
        table = _within(config, "plugins", "entries", project.PLUGIN, "settings")
        return settings.read(lambda key: _within(table, key), None)

    def remarks(self) -> list[str]:
        doubled = self.ask("agent.verification_stop:verify_on_stop_enabled")
        return [_VERIFY_ON_STOP] if doubled else []

    def send_back_cap(self) -> int:
        cap = self.ask("agent.verify_hooks:max_verify_nudges")
        return cap if isinstance(cap, int) else _SEND_BACKS

    def stop_if_interrupted(self, *progress: object) -> None:
        """Called while tests run, so that the person's Ctrl-C ends them."""
        if self.ask("tools.interrupt:is_interrupted"):
            raise Refusal("the run was interrupted.")

    def mark_commands(self) -> None:
        """Let whatever the agent starts tell that an agent started it."""
        os.environ.setdefault(caller.ENV_MARKER, caller.build_marker())
        self.ask("tools.env_passthrough:register_env_passthrough", [caller.ENV_MARKER])

    def in_side_task(self) -> bool:
        """Whether a background review or a side question is calling, under the person's ids."""
        return bool(
            threading.current_thread().name == _REVIEW_THREAD
            or self.ask("tools.skill_provenance:is_background_review")
            or self.ask("hermes_cli.plugin_session:fork_origin")
        )

    def replacer(self) -> Replace:
        """What the patch tool would make of a file: it forgives differences in spacing."""

        def replace(content: str, old: str, new: str, everywhere: bool) -> str | None:
            name = "tools.fuzzy_match:fuzzy_find_and_replace"
            match self.ask(name, content, old, new, everywhere):
                case (str(after), int(count), *_):
                    return after if count else None
            return exact_replace(content, old, new, everywhere)

        return replace

    def screen(self) -> "Screen | None":
        """The terminal that this turn streams to. Only a caller on the turn's thread finds it."""
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            if "agent" in frame.f_code.co_varnames:
                agent = frame.f_locals.get("agent")
                feed = getattr(agent, "stream_delta_callback", None)
                if hasattr(getattr(feed, "__self__", None), "_stream_box_opened"):
                    return Screen(agent)
        return None


class Screen:
    """Hermes's terminal, which does not print a reply again once it has streamed."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._feed = agent.stream_delta_callback

    @property
    def has_streamed(self) -> bool:
        return bool(self._feed.__self__._stream_box_opened or self._was_previewed)

    @property
    def shows_transforms(self) -> bool:
        """Newer releases print what a plugin appended, unless they deliver an earlier reply."""
        modules = [m for n, m in list(sys.modules.items()) if m and _CLI_MODULES.match(n)]
        name = "_post_stream_transform_output"
        prints = hasattr(self._feed.__self__, name) or any(name in vars(m) for m in modules)
        return prints and not self._was_previewed

    @property
    def _was_previewed(self) -> bool:
        return bool(getattr(self._agent, "_response_was_previewed", False))

    def append(self, text: str) -> None:
        with suppress(Exception):
            self._feed(text)

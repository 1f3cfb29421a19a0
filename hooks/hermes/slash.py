"""`/necro` in chat and `hermes necro` in a terminal."""

import asyncio
import os
import re
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...necro.cli import arguments, caller, dispatch, terminal
from ...necro.commands.context import Context
from ...necro.errors import NecroError, Refusal
from ...necro.report import errors, text
from ...necro.state import project
from ...necro.system import environment
from . import abilities, chats
from .host import HermesHost
from .running_commands import RunningCommands
from .slow_commands import SlowCommands

_PATIENCE_SECONDS = 20.0  # Hermes's clients give up on a command after 30
_FOLDER_COMMAND = re.compile(r"\s*folder\b:?(.*)", re.IGNORECASE | re.DOTALL)
_QUOTES = "'\"`“”‘’<> \xa0\n"
_NAME_THE_FOLDER = "To name this chat's project, type its path, as in: /necro folder ~/code/shop"
_WAIT_FOR_AGENT = (
    "The agent is running a command, so this could have come from it. "
    "Type it again when that has ended."
)


class SlashCommands:
    def __init__(self, host: HermesHost, running_commands: RunningCommands) -> None:
        self._host = host
        self._running_commands = running_commands
        self._slow_commands = SlowCommands(host.post_message)

    def run(self, raw: str, inherited: Mapping[str, str]) -> str | Awaitable[str]:
        """Answer what follows /necro. `inherited` is the environment that Hermes started with."""
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return self._answer(raw, inherited)
        # A gateway calls this on the loop that all its chats share.
        return asyncio.to_thread(self._answer, raw, inherited)

    def _answer(self, raw: str, inherited: Mapping[str, str]) -> str:
        try:
            context = _build_context(self._host, self._host.start_folder)
            context = replace(context, started_by_agent=self._may_be_agent(context, inherited))
            if match := _FOLDER_COMMAND.match(raw):
                return self._name_folder(match[1].strip(_QUOTES), context)
            return self._run_command(raw, context)
        except Exception as error:  # Hermes would pass the command on to the model
            return errors.explain(error)

    def _may_be_agent(self, context: Context, inherited: Mapping[str, str]) -> bool:
        if not self._host.is_server():
            return caller.started_by_agent(inherited)
        # A server inherits our marker when it restarts itself, and an agent's `hermes chat` may be
        # its client. There, all that tells the agent from the user is what agents are running.
        if self._host.is_messaging():
            return False
        return self._running_commands.may_reach(_find_root(context))

    def _run_command(self, raw: str, context: Context) -> str:
        host, chat = self._host, self._host.chat
        try:
            typed = arguments.from_chat(raw)
        except NecroError:
            return dispatch.run_in_chat(raw, context).text  # which words the error
        if typed.command == "help":
            usage = dispatch.run_in_chat(raw, context).text
            return f"{usage}\n{_NAME_THE_FOLDER}" if chat and not typed.json else usage
        is_for_user_only = typed.command in (*arguments.USER_ONLY_COMMANDS, "restore", "trust")
        if host.is_server() and context.started_by_agent and is_for_user_only:
            return _WAIT_FOR_AGENT
        needs_folder = chat and not typed.json and typed.command != "doctor"
        if needs_folder and (problem := _explain_no_project(context)):
            return f"{problem} {_NAME_THE_FOLDER}"

        def answer() -> str:
            return dispatch.run_in_chat(raw, context).text

        if host.is_in_separate_process and not (
            typed.json or typed.command in ("status", "doctor")
        ):
            return text.join_lines(answer(), *context.host_warnings)  # the folder may be wrong
        if not host.has_clients():
            return answer()
        can_wait = typed.json or host.is_messaging()
        key = (chat, context.folder, repr(typed))
        return self._slow_commands.run(key, answer, None if can_wait else _PATIENCE_SECONDS)

    def _name_folder(self, typed: str, context: Context) -> str:
        host, chat = self._host, self._host.chat
        if chat is None:
            raise Refusal("here the folder is where Hermes started. Start it inside the project.")
        if not typed:
            return f"This chat's folder is {_format_folder(context)}. {_NAME_THE_FOLDER}"
        if context.started_by_agent:
            return _WAIT_FOR_AGENT
        usual = host.session_folder
        folder = Path(os.path.realpath(usual / os.path.expanduser(typed.replace("\0", ""))))
        context = replace(context, folder=folder)
        if folder == usual:
            chats.save_folder(host.data_folder, chat, None)
            return f"This chat is back in Hermes's own folder, {_format_folder(context)}."
        if problem := _explain_no_project(context):
            return f"{problem} {_NAME_THE_FOLDER}"
        chats.save_folder(host.data_folder, chat, folder)
        status = dispatch.run_in_chat("status", context).text
        return f"This chat's folder is now {_format_folder(context)}.\n{status}"


def run_in_terminal(host: HermesHost, words: Sequence[str]) -> int:
    return terminal.main(words, partial(_build_context, host))


def _build_context(host: HermesHost, folder: Path) -> Context:
    return Context(
        folder,
        host.data_folder,
        budget=host.settings.check_budget_seconds,
        against=environment.read_against_ref(),
        host_warnings=tuple(abilities.list_warnings(host)),
        list_abilities=partial(abilities.list_abilities, host),
        client_environment=host.ask("agent.session_client_env:tool_env") or {},
    )


def _explain_no_project(context: Context) -> str:
    if not os.path.isdir(context.folder):
        return f"There is no folder {_format_folder(context)} on the machine that runs Hermes."
    if project.is_too_wide(_find_root(context)):
        return f"{_format_folder(context)} is not a project's folder."
    return ""


def _find_root(context: Context) -> Path:
    return project.find(context.folder, context.plugin_data).root


def _format_folder(context: Context) -> str:
    return text.format_name(str(context.folder))

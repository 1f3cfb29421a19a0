"""`/necro` in chat and `hermes necro` in a terminal."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...necro.cli import arguments, caller, dispatch, terminal
from ...necro.commands.context import Context
from ...necro.system import environment
from .host import HermesHost

_WAIT_FOR_AGENT = (
    "The agent is running a command, so this could have come from it. "
    "Type it again when that has ended."
)


def run_in_chat(
    host: HermesHost, raw: str, inherited: Mapping[str, str], command_in_flight: bool = False
) -> str | Awaitable[str]:
    """Answer what was typed after /necro. `inherited` is the environment Hermes started with."""
    # A server inherits our marker when it restarts itself, and an agent's `hermes chat` may be its
    # client. There, all that tells the agent from the user is whether it is running a command.
    is_server = host.is_server()
    started_by_agent = command_in_flight if is_server else caller.started_by_agent(inherited)
    context = replace(_build_context(host, host.start_folder), started_by_agent=started_by_agent)

    def answer() -> str:
        reply = dispatch.run_in_chat(raw, context)
        is_for_user_only = reply.command in (*arguments.USER_ONLY_COMMANDS, "restore")
        if is_server and started_by_agent and is_for_user_only:
            return _WAIT_FOR_AGENT
        return reply.text

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return answer()
    return asyncio.to_thread(answer)  # a gateway calls this on the loop that all its chats share


def run_in_terminal(host: HermesHost, words: Sequence[str]) -> int:
    return terminal.main(words, partial(_build_context, host))


def _build_context(host: HermesHost, folder: Path) -> Context:
    settings, warnings = host.load_settings()
    return Context(
        folder,
        host.data_folder,
        budget=settings.check_budget_seconds,
        against=environment.read_against_ref(),
        host_warnings=(*warnings, *host.warn_of_double_send_backs()),
    )

"""`/necro` in chat and `hermes necro` in a terminal."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace

from ...necro.cli import arguments, caller, dispatch, terminal
from ...necro.commands.context import Context
from .configured import context
from .host import Host

_WAIT = (
    "The agent is running a command, so this could have come from it. "
    "Type it again when that has ended."
)


def in_chat(
    host: Host, raw: str, inherited: Mapping[str, str], command_in_flight: bool = False
) -> str | Awaitable[str]:
    """`inherited` is the environment that this Hermes was started with."""
    # A server inherits our mark when it restarts itself, and an agent's `hermes chat` may be its
    # client. There, all that tells the agent from the person is whether it is running a command.
    agents = command_in_flight if host.is_server() else caller.started_by_agent(inherited)
    here = replace(context(host, host.start_folder()), started_by_agent=agents)

    def answer() -> str:
        reply = dispatch.run_in_chat(raw, here)
        refused = agents and reply.command in (*arguments.USER_ONLY_COMMANDS, "restore")
        return _WAIT if refused and host.is_server() else reply.text

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return answer()
    return asyncio.to_thread(answer)  # a gateway calls this on the loop that all its chats share


def in_terminal(host: Host, words: Sequence[str]) -> int:
    def demo() -> str:
        from ...necro.cli.demo import play

        return play()

    def configured(plain: Context) -> Context:
        return replace(
            context(host, plain.folder), started_by_agent=plain.started_by_agent, demo=demo
        )

    return terminal.main(words, configured)

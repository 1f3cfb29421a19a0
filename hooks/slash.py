"""`/necro` in chat and `hermes necro` in a terminal."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace

from ..necro import cli, person, terminal
from ..necro.commands.context import Context
from .configured import context
from .host import Host


def in_chat(host: Host, raw: str, inherited: Mapping[str, str]) -> str | Awaitable[str]:
    """`inherited` is the environment that this Hermes was started with."""
    here = replace(context(host, host.start_folder()), agents=person.started_by_agent(inherited))
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return cli.in_chat(raw, here).text
    # A gateway calls this on the event loop that all its chats share.
    return asyncio.to_thread(lambda: cli.in_chat(raw, here).text)


def in_terminal(host: Host, words: Sequence[str]) -> int:
    def demo() -> str:
        from .demo import play

        return play()

    def configured(plain: Context) -> Context:
        return replace(context(host, plain.folder), agents=plain.agents, demo=demo)

    return terminal.main(words, configured)

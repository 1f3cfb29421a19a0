"""Registers the hooks, tools and commands. All else is loaded when one is first used."""

import argparse
import inspect
import os
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .callbacks import Callbacks
    from .host import Host

# Read before Hermes and we set our own marks in it.
_INHERITED = dict(os.environ)

_HOOKS = (
    *("pre_llm_call", "pre_tool_call", "transform_tool_result", "pre_verify"),
    *("transform_llm_output", "subagent_start", "subagent_stop"),
)
_TOOLS: dict[str, tuple[str, dict[str, str]]] = {
    "status": ("Show which tests the person has frozen, and what has changed. Runs nothing.", {}),
    "check": ("Run the frozen tests, with time enough for a slow suite.", {}),
    "restore": ("Undo the changes that this turn made to frozen tests and their settings.", {}),
    "dispute": (
        "Say that a frozen test is wrong, or that you cannot make it pass. You are then not sent "
        "back, and the person is shown your reason.",
        {"test": "The test's name or file.", "reason": "Why, in a sentence or two."},
    ),
}
_ABOUT = "Freeze the tests, so that done counts only when they pass"


def attach(ctx: Any) -> None:
    @cache
    def the_host() -> "Host":
        from .host import Host

        return Host(ctx)

    @cache
    def callbacks() -> "Callbacks":
        from .callbacks import Callbacks

        return Callbacks(the_host())

    def forward(name: str) -> Callable[..., Any]:
        def callback(*args: Any, **given: Any) -> Any:
            return getattr(callbacks(), name)(*args, **given)

        callback.__name__ = callback.__qualname__ = f"necro_{name}"
        return callback

    def in_chat(raw: str) -> str | Awaitable[str]:
        return callbacks().slash(raw, _INHERITED)

    def in_terminal(args: argparse.Namespace) -> None:
        from . import slash

        raise SystemExit(slash.in_terminal(the_host(), args.words))  # a returned code is ignored

    can_hold = "hold_stream" in inspect.signature(ctx.register_hook).parameters
    for name in _HOOKS:
        holds = can_hold and name == "transform_llm_output" and the_host().settings()[0].hold_stream
        ctx.register_hook(name, forward(name), **({"hold_stream": True} if holds else {}))
    if hasattr(ctx, "register_middleware"):
        ctx.register_middleware("llm_execution", forward("llm_execution"))
    for name in _TOOLS:
        ctx.register_tool(f"necro_{name}", "necro", _schema(name), partial(forward("tool"), name))
    ctx.register_command("necro", in_chat, description=_ABOUT, args_hint="[command]")
    ctx.register_cli_command("necro", _ABOUT, _take_every_word, in_terminal, description=_ABOUT)


def _schema(name: str) -> dict[str, Any]:
    description, fields = _TOOLS[name]
    properties = {key: {"type": "string", "description": said} for key, said in fields.items()}
    parameters = {"type": "object", "properties": properties, "required": list(fields)}
    return {"name": f"necro_{name}", "description": description, "parameters": parameters}


def _take_every_word(parser: argparse.ArgumentParser) -> None:
    """Our own parser reads the words, so Hermes's must take none of them for a flag."""
    parser.prefix_chars = "\0"
    parser.add_argument("words", nargs=argparse.REMAINDER)

"""Registers the hooks, tools and commands. All else is loaded when one is first used."""

import argparse
import inspect
import os
from collections.abc import Awaitable, Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ...necro.system import platforms

if TYPE_CHECKING:
    from .callbacks import Callbacks
    from .host import HermesHost

# The environment as it was before Hermes or this plugin set a marker in it.
_INHERITED = dict(os.environ)

_HOOKS = (
    "pre_gateway_dispatch",
    "pre_llm_call",
    "pre_tool_call",
    "pre_approval_request",
    "post_approval_response",
    "transform_tool_result",
    "pre_verify",
    "transform_llm_output",
    "post_llm_call",
    "subagent_start",
    "subagent_stop",
)
_TOOLS: dict[str, tuple[str, dict[str, str]]] = {
    "status": ("Show which tests the person has frozen, and what has changed. Runs nothing.", {}),
    "check": ("Run the frozen tests, with time enough for a slow suite.", {}),
    "propose": (
        "Ask to add, change or remove frozen tests, snapshots or test settings, when the task "
        "calls for it. It opens those paths to you for this turn, and also covers changes that "
        "you have already made. The person reviews them before they count.",
        {"paths": "The files or folders.", "reason": "Why they must change, in a sentence or two."},
    ),
    "restore": ("Undo the changes that this turn made to frozen tests and their settings.", {}),
    "dispute": (
        "Say that a frozen test is wrong, or that you cannot make it pass. You are then not sent "
        "back, and the person is shown your reason.",
        {"test": "The test's name or file.", "reason": "Why, in a sentence or two."},
    ),
}
_ABOUT = "Freeze the tests, so that done counts only when they pass"


def attach(ctx: Any) -> None:
    if not platforms.is_supported():
        _register_commands(ctx, lambda raw: platforms.USE_WSL, platforms.refuse_command)
        return

    @cache
    def load_host() -> "HermesHost":
        from .host import HermesHost

        return HermesHost(ctx)

    @cache
    def load_callbacks() -> "Callbacks":
        from .callbacks import Callbacks

        return Callbacks(load_host())

    def forward(name: str) -> Callable[..., Any]:
        def call(*args: Any, **given: Any) -> Any:
            return getattr(load_callbacks(), name)(*args, **given)

        call.__name__ = call.__qualname__ = f"necro_{name}"
        return call

    def run_in_chat(raw: str) -> str | Awaitable[str]:
        return load_callbacks().run_slash_command(raw, _INHERITED)

    def run_in_terminal(words: Sequence[str]) -> int:
        from . import slash

        return slash.run_in_terminal(load_host(), words)

    can_hold = "hold_stream" in inspect.signature(ctx.register_hook).parameters
    for name in _HOOKS:
        if name == "transform_llm_output" and can_hold and load_host().settings.hold_stream:
            ctx.register_hook(name, forward(name), hold_stream=True)
        else:
            ctx.register_hook(name, forward(name))
    # In a process of its own, a plugin's middleware is given no way to call the model.
    if hasattr(ctx, "register_middleware") and "HERMES_PLUGIN_HOST_PROCESS" not in os.environ:
        ctx.register_middleware("llm_execution", forward("llm_execution"))
    for name in _TOOLS:
        ctx.register_tool(
            f"necro_{name}", "necro", _build_schema(name), partial(forward("run_tool"), name)
        )
    _register_commands(ctx, run_in_chat, run_in_terminal)
    if hasattr(ctx, "register_session_env"):
        from ...necro.cli import caller

        marker = {caller.ENV_MARKER: caller.build_marker()}
        load_host().ask_context("register_session_env", list(marker), lambda session_id: marker)


def _register_commands(
    ctx: Any, in_chat: Callable[[str], object], in_terminal: Callable[[Sequence[str]], int]
) -> None:
    def run_and_exit(args: argparse.Namespace) -> None:
        raise SystemExit(in_terminal(args.words))  # Hermes ignores a code that is returned

    ctx.register_command("necro", in_chat, description=_ABOUT, args_hint="[command]")
    ctx.register_cli_command("necro", _ABOUT, _take_every_word, run_and_exit, description=_ABOUT)


def _build_schema(name: str) -> dict[str, Any]:
    description, fields = _TOOLS[name]
    properties: dict[str, dict[str, Any]] = {
        key: {"type": "string", "description": about} for key, about in fields.items()
    }
    if "paths" in properties:
        properties["paths"] |= {"type": "array", "items": {"type": "string"}}
    parameters = {"type": "object", "properties": properties, "required": list(fields)}
    return {"name": f"necro_{name}", "description": description, "parameters": parameters}


def _take_every_word(parser: argparse.ArgumentParser) -> None:
    """Our own parser reads the words, so Hermes's must take none of them for a flag."""
    parser.prefix_chars = "\0"
    parser.add_argument("words", nargs=argparse.REMAINDER)

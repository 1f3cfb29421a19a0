"""The usage, and the help of each command."""

import textwrap
from collections.abc import Sequence

from .command_table import FORMS, CommandForm

_WIDTH = 80
_WHERE = {"chat": "It is typed in your agent's chat.", "terminal": "It is typed in a terminal."}


def format_usage() -> str:
    rows = [(form.spelling, _summarise(form)) for form in FORMS.values()]
    return "\n".join(
        [
            "In your agent's chat: /necro <command>. In a terminal: necro <command>.",
            *_format_columns(rows),
            "help <command> gives its flags and an example. Add --json for one JSON object.",
        ]
    )


def format_help(form: CommandForm, *, chat: bool) -> str:
    is_typed_in_chat = form.only_in == "chat" or (chat and not form.only_in)
    program = "/necro" if is_typed_in_chat else "necro"
    return "\n".join(
        [
            f"{program} {form.spelling}",
            "",
            textwrap.fill(f"{form.about} {_WHERE.get(form.only_in, '')}", _WIDTH),
            "",
            *_format_columns([(each.spelling, each.about) for each in form.all_parameters]),
            "",
            f"Example: {program} {form.example}",
        ]
    )


def _summarise(form: CommandForm) -> str:
    return f"{form.summary} ({form.only_in} only)" if form.only_in else form.summary


def _format_columns(rows: Sequence[tuple[str, str]]) -> list[str]:
    width = max(len(left) for left, _ in rows)
    return [f"  {left:{width}}   {right}" for left, right in rows]

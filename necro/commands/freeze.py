"""freeze: lock the contracts, run them once, and say where they stand."""

import re
import shlex

from ..errors import Refusal
from ..freeze import make
from ..freeze.baseline import Freezer
from ..freeze.make import Made, Request
from .context import Context

_QUOTED = re.compile(r"""'[^']*'|\\.|"(?:[^"\\$`]|\\.)*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\n]|^[A-Za-z_]\w*=|(^|\s)~")


def run(context: Context, request: Request) -> Made:
    return make.freeze(Freezer(context.project, context.deadline, context.progress), request)


def as_run_line(typed: str) -> str:
    """A typed command as necro.toml stores it: for a shell only if it needs one."""
    try:
        words = shlex.split(typed)
    except ValueError as error:
        raise Refusal(f"the command cannot be read ({error}). Check its quotes.") from error
    if len(words) == 1 and typed[0] in "'\"" and " " in words[0].strip():
        return as_run_line(words[0].strip())  # the whole command was put in quotes
    if not words or not words[0]:
        raise Refusal("the command is empty. Type /necro freeze alone, and we look for one.")
    return f"sh -c {shlex.quote(typed)}" if _SHELL_SYNTAX.search(_QUOTED.sub("x", typed)) else typed

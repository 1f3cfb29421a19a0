"""A contract's `run` is split into words, with no shell. What needs one must name it."""

import re
import shlex

from ..errors import Refusal

_QUOTED = re.compile(r"""'[^']*'|\\.|"(?:[^"\\$`]|\\.)*\"""", re.DOTALL)
_ALL_QUOTED = re.compile(r"""'[^']*'|\\.|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\n]|^[A-Za-z_]\w*=|(^|\s)[~#]")
_OPERATOR = re.compile(r"(?<!\S)(?:&&|\|\|?|;|>>?|<|2>&1)(?!\S)")


def from_typed(typed: str) -> str:
    """A typed command as necro.toml stores it: for a shell only if it needs one."""
    try:
        words = shlex.split(typed)
    except ValueError as error:
        raise Refusal(f"the command cannot be read ({error}). Check its quotes.") from error
    if len(words) == 1 and typed[0] in "'\"" and " " in words[0].strip():
        return from_typed(words[0].strip())  # the whole command was put in quotes
    if not words or not words[0]:
        raise Refusal("the command is empty. Type /necro freeze alone, and we look for one.")
    return f"sh -c {shlex.quote(typed)}" if _SHELL_SYNTAX.search(_QUOTED.sub("x", typed)) else typed


def operator_in(run: str) -> str:
    """A word such as &&. The program would get it as an argument, and the rest would never run."""
    found = _OPERATOR.search(_ALL_QUOTED.sub("x", run))
    return found[0] if found else ""

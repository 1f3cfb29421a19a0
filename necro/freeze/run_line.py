"""A contract's `run` is split into words, with no shell. What needs one must name it."""

import re
import shlex

from ..errors import Refusal

_LITERAL_QUOTES = re.compile(r"""'[^']*'|\\.|"(?:[^"\\$`]|\\.)*\"""", re.DOTALL)
_ALL_QUOTES = re.compile(r"""'[^']*'|\\.|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\n]|^[A-Za-z_]\w*=|(^|\s)[~#]")
_OPERATOR = re.compile(r"(?<!\S)(?:&&|\|\|?|;|>>?|<|2>&1)(?!\S)")


def from_typed(typed: str) -> str:
    """Return a typed command as necro.toml stores it: inside `sh -c` only if it needs a shell."""
    try:
        words = shlex.split(typed)
    except ValueError as error:
        raise Refusal(f"the command cannot be read ({error}). Check its quotes.") from error
    if len(words) == 1 and typed[0] in "'\"" and " " in words[0].strip():
        return from_typed(words[0].strip())  # the whole command was put in quotes
    if not words or not words[0]:
        raise Refusal("the command is empty. Type /necro freeze alone, and we look for one.")
    if _SHELL_SYNTAX.search(_LITERAL_QUOTES.sub("x", typed)):
        return f"sh -c {shlex.quote(typed)}"
    return typed


def find_operator(run: str) -> str:
    """Return the first word such as &&, or "".

    The program would get it as an argument, and the rest of the line would never run.
    """
    operator = _OPERATOR.search(_ALL_QUOTES.sub("x", run))
    return operator[0] if operator else ""

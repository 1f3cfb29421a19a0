"""Reads the agent's tools out of its shell commands, such as `necro dispute TEST "REASON"`.

The hook answers them itself, since the agent's shell may be in a sandbox, or lack `necro`.
"""

import re
import shlex
from itertools import takewhile

from ...necro.errors import Refusal

ToolRequest = tuple[str, dict[str, object]]  # a tool's name, and its arguments

_COMMAND = re.compile(
    r"\s*(?:cd\s+(?:'[^']*'|\"[^\"]*\"|[^\s;&|]+)\s*(?:&&|;)\s*)?"
    r"necro[ _](?P<tool>status|check|restore|propose|dispute)(?![\w-])(?P<rest>.*?)"
    r"(?:\s2>&1)?(?:\s*\|\s*(?:head|tail)[\w -]*)?\s*",
    re.DOTALL,
)
_FLAG = re.compile(r"^--(reason|paths?|test)(=|$)")
_PATH = re.compile(r"\S*/\S*|\S*\.\w+")
_OPERATORS = ("&&", "||", ";", "|")


def read_request(command: str) -> ToolRequest | None:
    """Return the tool that a command asks for, or None for one that the shell should run.

    Raises Refusal for a tool that is asked for in a way that cannot be read.
    """
    match = _COMMAND.fullmatch(command)
    if match is None:
        return None
    tool, rest = match["tool"], match["rest"].replace("\\\n", " ")
    if tool not in ("propose", "dispute"):  # with more words, these are the terminal's commands
        return None if rest.strip() else (tool, {})
    words = _split_words(tool, rest)
    if tool == "dispute":
        return tool, {"test": " ".join(words[:1]), "reason": " ".join(words[1:])}
    count = _count_paths(words)
    return tool, {"paths": words[:count], "reason": " ".join(words[count:])}


def _split_words(tool: str, text: str) -> list[str]:
    advice = f"Run necro {tool} as a command of its own, with the reason last and in quotes."
    lexer = shlex.shlex(text, posix=True, punctuation_chars="&|;")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise Refusal(f"its quotes do not match. {advice}") from error
    if any(word in _OPERATORS for word in words):
        raise Refusal(f"none of that was run. {advice}")
    return list(filter(None, (_FLAG.sub("", word) for word in words)))


def _count_paths(words: list[str]) -> int:
    """Return how many words come before the reason, which a model may leave without quotes."""
    if len(words) > 1 and " " in words[-1]:
        return len(words) - 1
    return 1 + len(list(takewhile(_PATH.fullmatch, words[1:])))

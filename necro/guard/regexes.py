"""Runs the regular expressions that a command holds, where that is sure to end quickly.

Python's matcher cannot be interrupted, so the worst case is worked out first and paid for.
"""

import math
import re
import warnings
from collections.abc import Callable
from itertools import pairwise

from .unknown import Budget, is_known

PATTERN_CHARS = 500
MATCH_TRIES = 20_000_000  # the worst case allowed for one text
_TRIES_PER_STEP = 500

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?:[:=!]|<[=!]|P<\w+>)|\{[\d,]+\}|.", re.S)
_POSIX_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|[^\]])*+\]|.", re.S)
_CLASSES = {
    "[:space:]": r"\s",
    "[:blank:]": r" \t",
    "[:digit:]": "0-9",
    "[:alpha:]": "a-zA-Z",
    "[:alnum:]": "a-zA-Z0-9",
    "[:upper:]": "A-Z",
    "[:lower:]": "a-z",
}

Expand = Callable[[re.Match[str], str], str]


class Unsupported(Exception):
    """An expression or script whose result cannot be worked out."""


class Regex:
    def __init__(self, pattern: str, budget: Budget, flags: int = 0) -> None:
        if len(pattern) > PATTERN_CHARS or not is_known(pattern) or flags & re.VERBOSE:
            raise Unsupported
        budget.spend(10 * len(pattern))
        try:
            with warnings.catch_warnings(action="ignore"):
                self._compiled = re.compile(pattern, flags)
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            raise Unsupported from error
        tokens = _TOKEN.findall(pattern)
        repeats_group = any(token == ")" and _is_repeat(after) for token, after in pairwise(tokens))
        if repeats_group or self._compiled.flags & re.VERBOSE:
            raise Unsupported
        self._budget = budget
        self._repeats = sum(map(_is_repeat, tokens))
        self._choices = 2 ** (tokens.count("?") + tokens.count("|"))
        self._literals = [""] if self._compiled.flags & re.IGNORECASE else _find_literals(tokens)
        self.longest_literal = max(self._literals, key=len)  # every match holds this text

    def search(self, text: str) -> bool:
        if self.is_ruled_out(text):
            return False
        self._pay_for_worst_case(text)
        return self._compiled.search(text) is not None

    def sub(self, expand: Expand, template: str, text: str, count: int = 0) -> str:
        references = template.count("\\") + template.count("&")

        def replace(match: re.Match[str]) -> str:
            self._budget.spend_chars(len(template) + references * (len(match[0]) + 100))
            return expand(match, template)

        if self.is_ruled_out(text):
            return text
        self._pay_for_worst_case(text)
        return self._compiled.sub(replace, text, count)

    def is_ruled_out(self, text: str) -> bool:
        """Tell whether a plain search shows that nothing in the text can match."""
        self._budget.spend_chars(len(text))
        return not all(literal in text for literal in self._literals)

    def _pay_for_worst_case(self, text: str) -> None:
        prefix = self._literals[0]
        starts = text.count(prefix[0]) if prefix else len(text) + 1
        tries = starts * self._choices * math.comb(len(text) + self._repeats, self._repeats)
        if tries > MATCH_TRIES:
            raise Unsupported
        self._budget.spend(tries / _TRIES_PER_STEP)


def from_posix(pattern: str, extended: bool) -> str:
    """Return an expression of sed or grep in Python's spelling."""
    if len(pattern) > PATTERN_CHARS:
        raise Unsupported
    tokens = [_respell(token, extended) for token in _POSIX_TOKEN.findall(pattern)]
    if extended:
        return "".join(tokens)
    # In a basic expression, `^` and `$` stand for themselves except at the ends of a group.
    group = ["(", *tokens, ")"]
    result = ""
    for before, token, after in zip(group, tokens, group[2:], strict=False):
        if (token == "^" and before not in "(|") or (token == "$" and after not in ")|"):
            result += "\\"
        result += token
    return result


def _respell(token: str, extended: bool) -> str:
    if token in (r"\<", r"\>"):
        return r"\b"
    if token == r"\d":
        return "d"
    if len(token) > 2:  # a set in brackets
        for name, members in _CLASSES.items():
            token = token.replace(name, members)
        if "[:" in token:
            raise Unsupported
        return token
    if not extended and token[-1] in "(){}+?|":
        # In a basic expression these are special only after a backslash, the reverse of Python.
        return token[1] if len(token) == 2 else "\\" + token
    return token


def _is_repeat(token: str) -> bool:
    return token in ("*", "+") or (len(token) > 1 and token[0] == "{")


def _find_literals(tokens: list[str]) -> list[str]:
    """Return texts that every match holds. A match starts with the first, which may be empty."""
    literals = [""]
    depth = 0
    for token, after in pairwise([*tokens, ""]):
        if token[0] == "(":
            depth += 1
        elif token == ")":
            depth -= 1
        if token[0] == "\\" and token[-1].isalnum() and token[-1] not in "bBdDsSwWAZnt":
            return [""]
        if token == "|" and not depth:
            return [""]
        is_plain = len(token) == 1 and token not in ".^$*+?()|"
        is_escaped = token[0] == "\\" and not token[-1].isalnum()
        occurs_once = not depth and after != "?" and not _is_repeat(after)
        if (is_plain or is_escaped) and occurs_once:
            literals[-1] += token[-1]
        else:
            literals.append("")
    return literals

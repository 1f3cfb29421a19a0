"""Runs the regular expressions that a command holds, where that is sure to end quickly.

Python's matcher cannot be interrupted, so the worst case is worked out first and paid for.
"""

import math
import re
import warnings
from collections.abc import Callable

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
        pairs = list(zip(tokens, [*tokens[1:], ""], strict=False))
        if self._compiled.flags & re.VERBOSE or any(a == ")" and _repeats(b) for a, b in pairs):
            raise Unsupported
        self._budget = budget
        self._repeats = sum(map(_repeats, tokens))
        self._choices = 2 ** (tokens.count("?") + tokens.count("|"))
        self._runs = [""] if self._compiled.flags & re.IGNORECASE else _literal_runs(pairs)
        self.clue = max(self._runs, key=len)  # text that every match holds

    def search(self, text: str) -> bool:
        return self._could_match(text) and self._compiled.search(text) is not None

    def sub(self, expand: Expand, template: str, text: str, count: int = 0) -> str:
        references = template.count("\\") + template.count("&")

        def replacement(match: re.Match[str]) -> str:
            self._budget.spend_chars(len(template) + references * (len(match[0]) + 100))
            return expand(match, template)

        return self._compiled.sub(replacement, text, count) if self._could_match(text) else text

    def is_ruled_out(self, text: str) -> bool:
        """True where a plain search shows that nothing in the text can match."""
        self._budget.spend_chars(len(text))
        return not all(run in text for run in self._runs)

    def _could_match(self, text: str) -> bool:
        if self.is_ruled_out(text):
            return False
        starts = text.count(self._runs[0][0]) if self._runs[0] else len(text) + 1
        tries = starts * self._choices * math.comb(len(text) + self._repeats, self._repeats)
        if tries > MATCH_TRIES:
            raise Unsupported
        self._budget.spend(tries / _TRIES_PER_STEP)
        return True


def from_posix(pattern: str, extended: bool) -> str:
    """An expression of sed or grep, in Python's spelling."""
    if len(pattern) > PATTERN_CHARS:
        raise Unsupported
    tokens = ["(", *(_respell(each, extended) for each in _POSIX_TOKEN.findall(pattern)), ")"]
    return "".join(
        "\\" + token if not extended and _is_no_anchor(before, token, after) else token
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
    )


def _is_no_anchor(before: str, token: str, after: str) -> bool:
    """In a basic expression, `^` and `$` stand for themselves except at the ends."""
    return (token == "^" and before not in "(|") or (token == "$" and after not in ")|")


def _respell(token: str, extended: bool) -> str:
    if token in (r"\<", r"\>"):
        return r"\b"
    if len(token) > 2:
        for name, members in _CLASSES.items():
            token = token.replace(name, members)
        if "[:" in token:
            raise Unsupported
    elif not extended and token[-1] in "(){}+?|":
        return token[1:] or "\\" + token
    elif token == r"\d":
        return "d"
    return token


def _repeats(token: str) -> bool:
    return token in ("*", "+") or (len(token) > 1 and token[0] == "{")


def _literal_runs(pairs: list[tuple[str, str]]) -> list[str]:
    """Texts that every match holds. The first is what a match starts with, and may be empty."""
    runs, depth = [""], 0
    for token, following in pairs:
        depth += (token[0] == "(") - (token == ")")
        if token[0] == "\\" and token[-1].isalnum() and token[-1] not in "bBdDsSwWAZnt":
            return [""]
        if token == "|" and not depth:
            return [""]
        plain = len(token) == 1 and token not in ".^$*+?()|"
        escaped = token[0] == "\\" and not token[-1].isalnum()
        if (plain or escaped) and not depth and following != "?" and not _repeats(following):
            runs[-1] += token[-1]
        else:
            runs.append("")
    return runs

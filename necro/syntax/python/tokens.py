"""Splits Python source into logical lines of tokens, in the same way under every Python.

The standard tokenize takes f-strings apart from 3.12 on, and before that cannot read nested ones.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<skip>\#[^\n]*+|\\\n)
    |(?P<string>(?P<prefix>[rRbBuUfFtT]{0,2})(?P<quote>'{3}|"{3}|'|"))
    |\w++|\n|\*\*=?|//=?|<<=?|>>=?|->|[-+*/%&|^@<>=!:]=|\S""",
    re.VERBOSE,
)
_IN_STRING = re.compile(r"""\\[^{}]|\{\{|'{3}|"{3}|['"{}\n]""")
_IN_FIELD = re.compile(r"""(?:(?<!\w)([a-zA-Z]{1,2}))?('{3}|"{3}|'|")|[(\[{}\]):]|\#[^\n]*+""")


class PythonToken(NamedTuple):
    text: str
    offset: int
    is_string: bool


class LogicalLine(NamedTuple):
    line: int  # where it starts, from 1
    indent: str
    tokens: list[PythonToken]

    @property
    def start(self) -> int:
        return self.tokens[0].offset

    @property
    def end(self) -> int:
        return self.tokens[-1].offset + len(self.tokens[-1].text)


def split_lines(text: str) -> Iterator[LogicalLine]:
    """Yield each logical line, without comments. It never fails, whatever the text."""
    tokens: list[PythonToken] = []
    text += "\n\n"
    position = depth = counted = 0
    line = 1
    while match := _TOKEN.search(text, position):
        position = match.end()
        if match["string"]:
            position = _find_string_end(text, position, match["prefix"], match["quote"])
        word = text[match.start() : position]
        if word != "\n" and not match["skip"]:
            depth = max(0, depth + (word in "([{") - (word in ")]}"))
            tokens.append(PythonToken(word, match.start(), bool(match["string"])))
        elif word == "\n" and tokens and (not depth or position == len(text)):
            start = tokens[0].offset
            line += text.count("\n", counted, start)
            counted = start
            yield LogicalLine(line, text[text.rfind("\n", 0, start) + 1 : start], tokens)
            tokens = []


def _find_string_end(text: str, position: int, prefix: str, quote: str) -> int:
    # What is open: a string (its quote, and whether it has fields), a bracket, or a format (":").
    stack = [(quote, _has_fields(prefix))]
    while stack:
        opener, has_fields = stack[-1]
        is_code = opener in "([{"
        match = (_IN_FIELD if is_code else _IN_STRING).search(text, position)
        if not match:
            return len(text) - 1
        word, position = match[0], match.end()
        if is_code:
            if match[2]:
                stack.append((match[2], _has_fields(match[1] or "")))
            elif word in "([{":
                stack.append((word, False))
            elif word in ")]}":
                stack.pop()
            elif word == ":" and stack[-2][1]:
                stack[-1] = (":", True)
        elif word.startswith(opener) or (word, opener) == ("}", ":"):
            position = match.start() + len(opener)
            stack.pop()
        elif word == "{" and has_fields:
            stack.append((word, False))
        elif word == "\n" and len(opener) == 1:
            return match.start()
    return position


def _has_fields(prefix: str) -> bool:
    return prefix.lower().strip("r") in ("f", "t")

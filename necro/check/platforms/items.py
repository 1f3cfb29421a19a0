"""Splits Rust, Java or Kotlin into items, each with the attributes or annotations above it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \"\"\".*?\"\"\" | r(\#*)".*?"\1 | "(?:\\.|[^"\\])*"
    | '(?:\\[^']+|\\'|[^'\\])' | `[^`\n]*` | \w+ | \S | \s+""",
    re.VERBOSE | re.DOTALL,
)


class Item(NamedTuple):
    head: str  # all that comes before its braces or its semicolon, without comments
    body: str | None  # what is between its braces


def split_items(text: str) -> Iterator[Item]:
    head: list[str] = []
    depth = 0
    body_start = None
    for match in _TOKEN.finditer(text):
        token = match[0]
        if depth == 0 and token == "{":
            body_start = match.end()
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth == 0 and token in (";", "}"):
            body = None if body_start is None else text[body_start : match.start()]
            yield Item("".join(head), body)
            head, body_start = [], None
        elif body_start is None and not token.startswith(("//", "/*")):
            head.append(token)

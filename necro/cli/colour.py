"""Colour for the verdict of a reply and for the lines of a diff."""

import os
from typing import TextIO

from ..report import text
from .dispatch import EXIT_FAILED, EXIT_OK, Reply

_RED, _GREEN, _CYAN = "31", "32", "36"
# Only a verdict is bold, so no line of a diff looks like one.
_BOLD_RED, _BOLD_GREEN, _BOLD_YELLOW = "1;31", "1;32", "1;33"
_BY_EXIT_CODE = {EXIT_OK: _BOLD_GREEN, EXIT_FAILED: _BOLD_RED}
_BY_DIFF_MARK = {"-": _RED, "+": _GREEN, "@": _CYAN}


def takes_escapes(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def is_wanted(stream: TextIO) -> bool:
    return takes_escapes(stream) and not os.environ.get("NO_COLOR")


def paint(reply: Reply) -> str:
    """Return the message in colour. The reply's record picks the colour, and its words never do."""
    lines = reply.message.split("\n")
    if reply.is_error:
        return reply.message
    if reply.command == "diff":
        return "\n".join(map(_paint_diff_line, lines))
    if "verdict" not in reply.document:
        return reply.message
    colour = _BY_EXIT_CODE.get(reply.code, _BOLD_YELLOW)
    if reply.document["verdict"] == "pass":
        # Notes come first, and text.make_inert keeps them from naming a receipt like this.
        ending = f"Receipt {reply.document['receipt'][:12]}"
        return "\n".join(_wrap(line, colour) if line.endswith(ending) else line for line in lines)
    verdict, colon, rest = reply.message.partition(":")
    return _wrap(verdict + colon, colour) + rest


def _paint_diff_line(line: str) -> str:
    _, bar, quoted = line.partition(text.QUOTE_BAR)
    if not line.startswith(text.QUOTE_BAR) or quoted[:1] not in _BY_DIFF_MARK:
        return line
    return bar + _wrap(quoted, _BY_DIFF_MARK[quoted[0]])


def _wrap(words: str, colour: str) -> str:
    return f"\x1b[{colour}m{words}\x1b[0m"

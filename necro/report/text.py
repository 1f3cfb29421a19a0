"""Keeps names and output that come from a project inert, and lists short."""

import re
from collections.abc import Sequence

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)?|[@-Z\\-_])")
_CONTROLS = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_MARKUP = re.compile(r"[*`~]|<[^\s=]|\]\(|\[/|__|@\w|&\w+;")
# Our own stamp, Hermes's tag for sending a file, and GitHub's older workflow commands.
_LIVE_WORDS = re.compile(
    r"(?i:receipt)(?=\W{1,4}[0-9a-fA-F]{12})\W+|Not (?=done|checked)|Sent (?=back)"
    r"|MEDIA(?=:)|##(?=\[)"
)


def inert(text: str) -> str:
    text = _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text.replace("\r\n", "\n")))
    return _LIVE_WORDS.sub(lambda match: re.sub(r"[^\w#]+$", "", match[0]) + "_", text)


def line(text: str, width: int = 200) -> str:
    """One line of at most `width` characters."""
    text = inert(" ".join(text[: 8 * width].split()))
    return text if len(text) <= width else f"{text[: width - 41]}…{text[-40:]}"


def name(text: str, width: int = 200) -> str:
    """A path, test or assertion, in a code span if a chat would otherwise render it."""
    text = line(text, width)
    return code(text) if _MARKUP.search(text) else text


def code(text: str, width: int = 2000) -> str:
    return "`" + line(text, width).replace("`", "'") + "`"


def quoted(text: str, characters: int) -> str:
    """The end of some output, with each line marked so that none passes for ours."""
    lines = [part.rstrip() for part in inert(text[-8 * characters :]).splitlines() if part.strip()]
    kept: list[str] = []
    for part in reversed(lines):
        part = "  | " + (part if len(part) <= 200 else part[:199] + "…")
        if (characters := characters - len(part.encode()) - 1) < 0:
            break
        kept.append(part)
    return "\n".join(reversed(kept))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def few(items: Sequence[str], limit: int = 3, separator: str = ", ") -> str:
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + more


def bullets(items: Sequence[str], limit: int = 12) -> list[str]:
    more = [f"- and {len(items) - limit} more"] if len(items) > limit else []
    return [f"- {item}" for item in items[:limit]] + more


def sentence(text: str) -> str:
    """A message of ours that stands alone. One that starts with a file's name keeps its case."""
    first = text.partition(" ")[0]
    return text[:1].upper() + text[1:] if first.isalpha() else text


def join_lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))

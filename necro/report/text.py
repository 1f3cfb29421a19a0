"""Makes a project's names and output safe to show, and keeps lines and lists short."""

import re
from collections.abc import Iterable, Sequence

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)?|[@-Z\\-_])")
_CONTROLS = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_MARKUP = re.compile(r"[*`~]|<[^\s=]|\]\(|\[/|__|@\w|&\w+;")
# Text that a reader would act on: our own stamp, Hermes's tag for sending a file, and GitHub's
# older workflow commands.
_LIVE_TEXT = re.compile(
    r"(?i:receipt)(?=\W{1,4}[0-9a-fA-F]{12})\W+|Not (?=done|checked)|Sent (?=back)|Needs (?=review)"
    r"|MEDIA(?=:)|##(?=\[)"
)


def make_inert(text: str) -> str:
    """Return text that cannot steer a terminal or pass for a message of ours."""
    text = _ESCAPES.sub("", text.replace("\r\n", "\n"))
    text = _CONTROLS.sub("\ufffd", text)
    return _LIVE_TEXT.sub(_end_in_underscore, text)


def _end_in_underscore(match: re.Match[str]) -> str:
    return re.sub(r"[^\w#]+$", "", match[0]) + "_"


def format_line(text: str, width: int = 200) -> str:
    """Return one inert line of at most `width` characters. A longer one loses its middle."""
    line = make_inert(" ".join(text[: 8 * width].split()))
    if len(line) <= width:
        return line
    return f"{line[: width - 41]}…{line[-40:]}"


def format_name(text: str, width: int = 200) -> str:
    """Format a path, test or assertion, in a code span if a chat would take it for markup."""
    line = format_line(text, width)
    return format_code(line) if _MARKUP.search(line) else line


def format_prose(text: str, width: int) -> str:
    """Format a sentence, with a code span around each word that a chat would take for markup."""
    return " ".join(format_name(word, width) for word in format_line(text, width).split(" "))


def format_code(text: str, width: int = 2000) -> str:
    return "`" + format_line(text, width).replace("`", "'") + "`"


def quote_output(output: str, max_bytes: int) -> str:
    """Return the end of some output, with a bar before each line so that none passes for ours."""
    quoted: list[str] = []
    room = max_bytes
    for line in reversed(make_inert(output[-8 * max_bytes :]).splitlines()):
        line = line.rstrip()
        if not line:
            continue
        if len(line) > 200:
            line = line[:199] + "…"
        line = f"  | {line}"
        room -= len(line.encode()) + 1
        if room < 0:
            break
        quoted.append(line)
    return "\n".join(reversed(quoted))


def format_count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def format_bullets(items: Sequence[str], limit: int = 12, *, total: int | None = None) -> list[str]:
    """Return a line for each of the first items. `total` counts those that were not passed too."""
    lines = [f"- {item}" for item in items[:limit]]
    left_out = (total or len(items)) - len(lines)
    if left_out:
        lines.append(f"- and {left_out} more")
    return lines


def capitalize(message: str) -> str:
    """Make a message of ours stand alone. One that starts with a file's name keeps its case."""
    first_word = message.partition(" ")[0]
    if not first_word.isalpha():
        return message
    return message[:1].upper() + message[1:]


def join_few(items: Sequence[str], limit: int = 3, separator: str = ", ") -> str:
    """Join the first items and count the rest, as in "a, b, c and 2 more"."""
    shown = separator.join(items[:limit])
    if len(items) <= limit:
        return shown
    return f"{shown} and {len(items) - limit} more"


def join_names(names: Iterable[str], limit: int = 3) -> str:
    return join_few([format_name(name) for name in names], limit)


def join_patterns(patterns: Iterable[str], limit: int = 3) -> str:
    return join_few([format_line(pattern) for pattern in patterns], limit)


def join_sentences(*sentences: str) -> str:
    """Join those that are not empty, on one line."""
    return " ".join(filter(None, sentences))


def join_lines(*lines: str) -> str:
    """Join those that are not empty."""
    return "\n".join(filter(None, lines))

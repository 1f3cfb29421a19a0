"""Makes a project's names and output safe to show, and keeps lines and lists short."""

import re
from collections.abc import Callable, Iterable, Sequence

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)?|[@-Z\\-_])")
_CONTROLS = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_MARKUP = re.compile(
    r"[*`~]|<[^\s=]|\]\(|\[/|@\w|&#?\w+;"
    r"|(?<![^\W_])_|_(?![^\W_])|\\(?![^\W_])"  # between letters, these two are plain text
    r"|^(?:>\S|(?:[#+-]+|\d+[.)]) )"  # at the start of a line: a quote, a heading or a list
)
_CHAT_COMMAND = re.compile(r"(?<!\S)(?:/necro\b|necro_[a-z]|hermes necro)")
_WORD = re.compile(r"(?:`[^`]+`|\S)+")  # a code span may hold spaces
_WORD_IN_CODE = re.compile(r"\(?`[^`]+`[).,:;?]*")
QUOTE_BAR = "  | "
_QUOTED_LINES = re.compile(rf"(?:^{re.escape(QUOTE_BAR)}.*\n?)+", re.MULTILINE)
# Text that a reader would act on: our own stamp, Hermes's tag for sending a file, and GitHub's
# older workflow commands.
_LIVE_TEXT = re.compile(
    r"(?i:receipt)(?=\W{1,4}[0-9a-fA-F]{12})\W+|Not (?=done|checked)|Sent (?=back)|Needs (?=review)"
    r"|MEDIA(?=:)|##(?=\[)"
)


def make_inert(text: str) -> str:
    """Return text that cannot steer a terminal or pass for a message of ours."""
    return _LIVE_TEXT.sub(_end_in_underscore, remove_controls(text))


def remove_controls(text: str) -> str:
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text.replace("\r\n", "\n")))


def _end_in_underscore(match: re.Match[str]) -> str:
    return re.sub(r"[^\w#]+$", "", match[0]) + "_"


def format_line(text: str, width: int = 200) -> str:
    """Return one inert line of at most `width` characters. A longer one loses its middle."""
    line = make_inert(" ".join(text[: 8 * width].split()))
    if len(line) <= width:
        return line
    return f"{line[: width - 41]}…{line[-40:]}"


def format_name(text: str, width: int = 200) -> str:
    """Format a path, test or assertion, in a code span if it reads as markup or as our advice."""
    line = format_line(text, width)
    return format_code(line) if has_markup(line) or _CHAT_COMMAND.search(line) else line


def format_prose(text: str, width: int = 200) -> str:
    """Format someone else's sentence, in which a command of ours is no advice of ours."""
    return _format_words(text, width, lambda word: format_name(word, width))


def format_message(text: str, width: int) -> str:
    """Format a sentence of ours that has a project's names in it, such as an error's."""
    return _format_words(text, width, lambda word: format_code(word) if has_markup(word) else word)


def _format_words(text: str, width: int, format_word: Callable[[str], str]) -> str:
    def replace_word(match: re.Match[str]) -> str:
        word = match[0]
        if _WORD_IN_CODE.fullmatch(word):
            return word
        bare = word.rstrip(".,:?")
        if len(bare) > 2 and bare[0] + bare[-1] in ("()", "''", '""'):
            return bare[0] + format_word(bare[1:-1]) + word[len(bare) - 1 :]
        return format_word(bare) + word[len(bare) :]

    return _WORD.sub(replace_word, format_line(text, width))


def has_markup(text: str) -> bool:
    """Tell whether a chat that renders Markdown might show this text otherwise than it is."""
    return _MARKUP.search(text) is not None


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
        line = QUOTE_BAR + line
        room -= len(line.encode()) + 1
        if room < 0:
            break
        quoted.append(line)
    return "\n".join(reversed(quoted))


def fence_quoted_lines(message: str) -> str:
    """Finish a message for chat: put a fence around output and diffs that hold markup."""

    def fence(match: re.Match[str]) -> str:
        lines = match[0].removesuffix("\n")
        if not has_markup(lines):
            return match[0]
        # The indent keeps the fence inside a list's item. The bar keeps a line from closing it.
        return f"  ```\n{lines}\n  ```{match[0][len(lines) :]}"

    return _QUOTED_LINES.sub(fence, message)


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
    return join_names(patterns, limit)


def join_sentences(*sentences: str) -> str:
    """Join those that are not empty, on one line."""
    return " ".join(filter(None, sentences))


def join_lines(*lines: str) -> str:
    """Join those that are not empty."""
    return "\n".join(filter(None, lines))

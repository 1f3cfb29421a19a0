"""One parser for what the user types, in chat and in a terminal."""

import argparse
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from .. import limits
from ..errors import Refusal
from .command_table import FORMS

COMMANDS = tuple(FORMS)
USER_ONLY_COMMANDS = tuple(name for name, form in FORMS.items() if form.only_in == "chat")
_HELP_FLAGS = ("-h", "--help")

# Phones and word processors turn quotes curly, and pasted text brings invisible characters.
_TO_PLAIN_TEXT = str.maketrans(
    {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "\xa0": " ", "\ufeff": "", "\u200b": ""}
)
# A --json after the command to freeze is that command's own.
_LEADING_FREEZE_FLAG = r"^(--(?:allow[-_]new|accept|json))(?:\s+|$)"
_TRAILING_FREEZE_FLAG = r"\s(--(?:allow[-_]new|accept))$"


class Arguments(NamedTuple):
    command: str
    json: bool = False
    run: bool = False
    staged: bool = False
    against: str | None = None
    budget: float | None = None
    receipt: str | None = None
    tests: Sequence[str] = ()
    contracts: Sequence[str] = ()
    allow_new: bool = False
    accept: bool = False
    remove: bool = False
    ref: str | None = None
    host: str | None = None
    typed_command: str | None = None  # the command to freeze
    topic: str = ""  # the command that help is wanted on


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(
            f"`{self.prog}`: {message[:200]}. `necro help {self.prog}` lists what it takes."
        )


def from_chat(raw: str) -> Arguments:
    """Parse the text after /necro. A command after `freeze` is kept as it was typed."""
    if len(raw) > limits.COMMAND_CHARS:
        raise Refusal(f"that is longer than the limit of {limits.COMMAND_CHARS} characters.")
    first, rest = _split_first_word(_clean_up(raw))
    first = first.rstrip(".,:!?")
    if first.lower() == "freeze":
        return _parse_freeze(rest)
    lexer = shlex.shlex(f"{first} {rest}", posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.quotes = "'\"`"
    try:
        return from_words(list(lexer))
    except ValueError as error:
        raise Refusal(f"that cannot be read ({error}). Check its quotes.") from error


def from_words(words: Sequence[str]) -> Arguments:
    """Parse a command line. With no command, it asks for the status."""
    command, rest = _split_off_command(words)
    if command == "help" or any(word.lower() in _HELP_FLAGS for word in words):
        return _parse_help(words)
    _require_known(command)
    if command == "freeze":
        return _parse_freeze(shlex.join(rest))
    rest = [re.sub(r"^--[\w-]+", lambda flag: _spell_flag(flag[0]), word) for word in rest]
    if command == "verify" and len(rest) > 1 and rest[0].lower() == "receipt":
        del rest[0]  # pasted from a stamp
    known, unknown = _build_parser(command).parse_known_intermixed_args(rest)
    if unknown:
        raise _build_refusal(command, unknown[0])
    return Arguments(command, **{key: value for key, value in vars(known).items() if value})


def _clean_up(raw: str) -> str:
    """Undo what pasting and autocorrection do to a command."""
    text = _strip_backticks(raw.translate(_TO_PLAIN_TEXT))
    text = re.sub(r"(?i)^(?:/|hermes )?necro(?:\s+|$)", "", text)
    # A dash at the start of a word was typed as "--" before a name, or as "-" before one letter.
    text = re.sub(r"(?<!\S)[—–](?=\w\w)", "--", text)
    return re.sub(r"(?<!\S)[—–](?=\w)", "-", text)


def _strip_backticks(text: str) -> str:
    """Remove the backticks or the fence that the text was pasted in."""
    text = text.strip()
    match = re.fullmatch(r"(?:```(?:\w*\n)?|`)([^`]*)(?:```|`)", text)
    return match[1].strip() if match else text


def _split_first_word(text: str) -> tuple[str, str]:
    parts = text.split(maxsplit=1)
    if len(parts) < 2:
        return text.strip(), ""
    return parts[0], parts[1]


def _split_off_command(words: Sequence[str]) -> tuple[str, list[str]]:
    """Return the command, which a --json may come before, and the other words."""
    rest = list(words)
    for index, word in enumerate(words[:2]):
        if word != "--json":
            del rest[index]
            return word.lower(), rest
    return "status", rest


def _require_known(command: str) -> None:
    if command not in COMMANDS:
        hint = _suggest_nearest(command, COMMANDS) or f"The commands: {', '.join(COMMANDS)}."
        raise Refusal(f"there is no command {command[:40]!r}. {hint}")


def _parse_help(words: Sequence[str]) -> Arguments:
    """Parse `help check` or `check --help`. With no command, it asks for the usage."""
    lowered = (word.lower().rstrip(".?") for word in words)
    topic = next((word for word in lowered if word not in ("help", "--json", *_HELP_FLAGS)), "")
    if topic.startswith("-"):
        topic = ""
    if topic:
        _require_known(topic)
    return Arguments("help", json="--json" in words, topic=topic)


def _build_parser(command: str) -> _ArgumentParser:
    parser = _ArgumentParser(command, add_help=False, allow_abbrev=False)
    for parameter in FORMS[command].all_parameters:
        name = parameter.name
        if not parameter.is_flag:
            parser.add_argument(name, nargs="*" if parameter.repeats else "?")
        elif parameter.value:
            parser.add_argument(name, type=parameter.parse)
        else:
            parser.add_argument(name, action="store_true")
    return parser


def _parse_freeze(text: str) -> Arguments:
    """Parse what follows `freeze`: our flags at either end, and the user's command between."""
    flags = set()
    while match := _find_freeze_flag(text):
        flags.add(_spell_flag(match[1]))
        text = (text[: match.start()] + text[match.end() :]).strip()
    command = _strip_backticks(text.removeprefix("-- ")).removeprefix("$ ")
    if command.lower() in _HELP_FLAGS:
        return Arguments("help", json="--json" in flags, topic="freeze")
    if command.startswith("-"):
        raise _build_refusal("freeze", command.split()[0])
    return Arguments(
        "freeze",
        json="--json" in flags,
        allow_new="--allow-new" in flags,
        accept="--accept" in flags,
        typed_command=command or None,
    )


def _spell_flag(typed: str) -> str:
    return typed.lower().replace("_", "-")


def _find_freeze_flag(text: str) -> re.Match[str] | None:
    leading = re.search(_LEADING_FREEZE_FLAG, text, re.IGNORECASE)
    return leading or re.search(_TRAILING_FREEZE_FLAG, text, re.IGNORECASE)


def _build_refusal(command: str, word: str) -> Refusal:
    """Return the error for a word that the command does not take."""
    form = FORMS[command]
    flags = [parameter.name for parameter in form.all_parameters if parameter.is_flag]
    hint = _suggest_nearest(word.lstrip("-"), flags) or f"Its form is: {form.spelling}"
    return Refusal(f"`{command}` does not take {word[:40]}. {hint}")


def _suggest_nearest(word: str, known: Sequence[str]) -> str:
    import difflib

    nearest = difflib.get_close_matches(word[:40].lower(), known, 1)
    return f"Did you mean {nearest[0]}?" if nearest else ""

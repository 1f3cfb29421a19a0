"""One parser for what the user types, in chat and in a terminal."""

import argparse
import difflib
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from .. import limits
from ..errors import Refusal

USAGE = """\
In Hermes: /necro <command>. In a terminal: necro <command>. Add --json for one JSON object.
  status                                      what is frozen, or what a freeze would lock
  freeze [--allow-new] [--accept] [command]   lock the tests (chat only)
  accept [--allow-new]                        keep the changes that wait for review (chat only)
  approve                                     accept a lock that someone else made (chat only)
  waive [test...]                             leave tests out of the run (chat only)
  unfreeze                                    remove the lock (chat only)
  check [--run] [--against REF]               run the tests; a pass leaves a receipt
  diff                                        show how frozen files differ from the lock
  restore                                     put frozen files back
  verify [receipt] [--run] [--against REF]    re-check a receipt
  receipts                                    list the receipts
  demo                                        play the whole story, with no key (terminal only)
check and verify also take --budget SECONDS."""

COMMANDS = tuple(re.findall(r"^  (\w+)", USAGE, re.MULTILINE))
USER_ONLY_COMMANDS = ("freeze", "accept", "approve", "waive", "unfreeze")

# Phones and word processors turn quotes curly, and pasted text brings invisible characters.
_TO_PLAIN_TEXT = str.maketrans(
    {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "\xa0": " ", "\ufeff": "", "\u200b": ""}
)
# A --json after the command to freeze is that command's own.
_LEADING_FREEZE_FLAG = r"^(--(?:allow[-_]new|accept|json))(?:\s+|$)"
_TRAILING_FREEZE_FLAG = r"\s(--(?:allow[-_]new|accept))$"


@dataclass(frozen=True)
class Arguments:
    command: str
    json: bool = False
    run: bool = False
    against: str | None = None
    budget: float | None = None
    receipt: str | None = None
    tests: Sequence[str] = ()
    allow_new: bool = False
    accept: bool = False
    typed_command: str | None = None  # the command to freeze


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"`{self.prog}`: {message[:200]}. `necro help` lists what it takes.")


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
    if "-h" in words or "--help" in words or (words and words[0].lower() == "help"):
        return Arguments("help")
    command, rest = _split_off_command(words)
    if command not in COMMANDS:
        hint = _suggest_nearest(command, COMMANDS) or f"The commands: {', '.join(COMMANDS)}."
        raise Refusal(f"there is no command {command[:40]!r}. {hint}")
    if command == "freeze":
        return _parse_freeze(shlex.join(rest))
    rest = [re.sub(r"^--\w+", lambda flag: flag[0].lower(), word) for word in rest]
    if command == "verify" and len(rest) > 1 and rest[0].lower() == "receipt":
        del rest[0]  # pasted from a stamp
    known, unknown = _build_parser(command).parse_known_intermixed_args(rest)
    if unknown:
        raise _build_refusal(command, unknown[0])
    return Arguments(command, **vars(known))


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


def _build_parser(command: str) -> _ArgumentParser:
    parser = _ArgumentParser(command, add_help=False, allow_abbrev=False)
    parser.add_argument("--json", action="store_true")
    if command in ("check", "verify"):
        parser.add_argument("--run", action="store_true")
        parser.add_argument("--against", type=_parse_ref)
        parser.add_argument("--budget", type=_parse_seconds)
    if command == "diff":
        parser.add_argument("--against", type=_parse_ref)
    if command == "accept":
        parser.add_argument("--allow-new", "--allow_new", action="store_true")
    if command == "verify":
        parser.add_argument("receipt", nargs="?")
    if command == "waive":
        parser.add_argument("tests", nargs="*")
    return parser


def _parse_ref(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty; name a branch or a commit")
    return text.strip()


def _parse_seconds(text: str) -> float:
    invalid = argparse.ArgumentTypeError("it must be a number of seconds above zero")
    try:
        seconds = float(text.removesuffix("s"))
    except ValueError:
        raise invalid from None
    if not 0 < seconds < 1e9:
        raise invalid
    return seconds


def _parse_freeze(text: str) -> Arguments:
    """Parse what follows `freeze`: our flags at either end, and the user's command between."""
    flags = set()
    while match := _find_freeze_flag(text):
        flags.add(match[1].lower().replace("_", "-"))
        text = (text[: match.start()] + text[match.end() :]).strip()
    command = _strip_backticks(text.removeprefix("-- ")).removeprefix("$ ")
    if command in ("-h", "--help"):
        return Arguments("help")
    if command.startswith("-"):
        raise _build_refusal("freeze", command.split()[0])
    return Arguments(
        "freeze",
        json="--json" in flags,
        allow_new="--allow-new" in flags,
        accept="--accept" in flags,
        typed_command=command or None,
    )


def _find_freeze_flag(text: str) -> re.Match[str] | None:
    leading = re.search(_LEADING_FREEZE_FLAG, text, re.IGNORECASE)
    return leading or re.search(_TRAILING_FREEZE_FLAG, text, re.IGNORECASE)


def _build_refusal(command: str, word: str) -> Refusal:
    """Return the error for a word that the command does not take."""
    form = re.findall(rf"^  ({command}.*?)  ", USAGE, re.MULTILINE)[0]
    flags = [*re.findall(r"--[\w-]+", form), "--json"]
    hint = _suggest_nearest(word.lstrip("-"), flags) or f"Its form is: {form}"
    return Refusal(f"`{command}` does not take {word[:40]}. {hint}")


def _suggest_nearest(word: str, known: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(word[:40].lower(), known, 1)
    return f"Did you mean {nearest[0]}?" if nearest else ""

"""One parser for what people type, in chat and in a terminal."""

import argparse
import difflib
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from .. import limits
from ..errors import Refusal

USAGE = """\
In Hermes: /necro <command>. In a terminal: necro <command>. Add --json for one JSON object.
  status                                      what is frozen, or what a freeze would lock
  freeze [--allow-new] [--accept] [command]   lock the tests (chat only)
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
USER_ONLY_COMMANDS = ("freeze", "approve", "waive", "unfreeze")

_AS_TYPED = str.maketrans(
    {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "\xa0": " ", "\ufeff": "", "\u200b": ""}
)
_FREEZE_FLAG = r"--(?:allow[-_]new|accept|json)"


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
    typed_command: str | None = None


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"`{self.prog}`: {message[:200]}. `necro help` lists what it takes.")


def from_chat(raw: str) -> Arguments:
    """The text after /necro. A command after `freeze` is kept as it was typed."""
    if len(raw) > limits.COMMAND_CHARS:
        raise Refusal(f"that is longer than the limit of {limits.COMMAND_CHARS} characters.")
    text = re.sub(r"(?i)^(?:/|hermes )?necro(?:\s+|$)", "", _unwrapped(raw.translate(_AS_TYPED)))
    # Phones and word processors turn quotes curly, and hyphens into a dash.
    text = re.sub(r"(?<!\S)[—–](?=\w(\w)?)", lambda dash: "--" if dash[1] else "-", text)
    first, rest = (*text.split(None, 1), "", "")[:2]
    if (first := first.rstrip(".,:!?")).lower() == "freeze":
        return _freeze(rest)
    lexer = shlex.shlex(f"{first} {rest}", posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.quotes = True, "", "'\"`"
    try:
        return from_words(list(lexer))
    except ValueError as error:
        raise Refusal(f"that cannot be read ({error}). Check its quotes.") from error


def from_words(words: Sequence[str]) -> Arguments:
    if {"-h", "--help"}.intersection(words) or [w.lower() for w in words[:1]] == ["help"]:
        return Arguments("help")
    named = [word for word in words[:2] if word != "--json"][:1]
    command = named[0].lower() if named else "status"
    if command not in COMMANDS:
        hint = _nearest(command, COMMANDS) or f"The commands: {', '.join(COMMANDS)}."
        raise Refusal(f"there is no command {command[:40]!r}. {hint}")
    rest = list(words)
    if named:
        rest.remove(named[0])
    if command == "freeze":
        return _freeze(shlex.join(rest))
    rest = [re.sub(r"^--\w+", lambda flag: flag[0].lower(), word) for word in rest]
    if command == "verify" and rest[1:] and rest[0].lower() == "receipt":
        del rest[0]  # pasted from a stamp
    known, unknown = _parser(command).parse_known_intermixed_args(rest)
    if unknown:
        raise _not_taken(command, unknown[0])
    return Arguments(command, **vars(known))


def _nearest(word: str, known: Sequence[str]) -> str:
    near = difflib.get_close_matches(word[:40].lower(), known, 1)
    return f"Did you mean {near[0]}?" if near else ""


def _not_taken(command: str, word: str) -> Refusal:
    form = re.findall(rf"^  ({command}.*?)  ", USAGE, re.MULTILINE)[0]
    flags = [*re.findall(r"--[\w-]+", form), "--json"]
    hint = _nearest(word.lstrip("-"), flags) or f"Its form is: {form}"
    return Refusal(f"`{command}` does not take {word[:40]}. {hint}")


def _parser(command: str) -> _ArgumentParser:
    parser = _ArgumentParser(command, add_help=False, allow_abbrev=False)
    parser.add_argument("--json", action="store_true")
    if command in ("check", "verify"):
        parser.add_argument("--run", action="store_true")
        parser.add_argument("--against", type=commit)
        parser.add_argument("--budget", type=seconds)
    if command == "verify":
        parser.add_argument("receipt", nargs="?")
    if command == "waive":
        parser.add_argument("tests", nargs="*")
    return parser


def commit(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty; name a branch or a commit")
    return text.strip()


def seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < (number := float(text.removesuffix("s"))) < 1e9:
            return number
    raise argparse.ArgumentTypeError("it must be a number of seconds above zero")


def _freeze(rest: str) -> Arguments:
    flags = set()
    while match := re.match(rf"({_FREEZE_FLAG})(\s+|$)", rest, re.I) or re.search(
        r"\s(--(?:allow[-_]new|accept))$", rest, re.I
    ):
        flags.add(match[1].lower().replace("_", "-"))
        rest = (rest[: match.start()] + rest[match.end() :]).strip()
    rest = _unwrapped(rest.removeprefix("-- ")).removeprefix("$ ")
    if rest in ("-h", "--help"):
        return Arguments("help")
    if rest.startswith("-"):
        raise _not_taken("freeze", rest.split()[0])
    return Arguments(
        "freeze",
        json="--json" in flags,
        allow_new="--allow-new" in flags,
        accept="--accept" in flags,
        typed_command=rest or None,
    )


def _unwrapped(text: str) -> str:
    """Without the backticks or the fence that it was pasted in."""
    match = re.fullmatch(r"(?:```(?:\w*\n)?|`)([^`]*)(?:```|`)", text.strip())
    return (match[1] if match else text).strip()

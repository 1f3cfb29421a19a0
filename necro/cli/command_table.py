"""Every command with what it takes. The parser, the usage and each command's help read this."""

import argparse
from collections.abc import Callable
from typing import NamedTuple


class Parameter(NamedTuple):
    name: str  # a flag, or the field of Arguments that a plain word fills
    about: str
    value: str = ""  # what usage calls the flag's value, or the plain word
    parse: Callable[[str], object] = str
    repeats: bool = False
    in_usage: bool = True

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("--")

    @property
    def spelling(self) -> str:
        return f"{self.name} {self.value}".rstrip() if self.is_flag else self.value


class CommandForm(NamedTuple):
    name: str
    summary: str  # for the usage
    about: str  # for its own help
    example: str
    parameters: tuple[Parameter, ...] = ()
    only_in: str = ""  # "chat" or "terminal"

    @property
    def spelling(self) -> str:
        listed = [f"[{each.spelling}]" for each in self.parameters if each.in_usage]
        return " ".join([self.name, *listed])

    @property
    def all_parameters(self) -> tuple[Parameter, ...]:
        return (*self.parameters, _JSON)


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


_JSON = Parameter("--json", "print one JSON object")
_ALLOW_NEW = Parameter("--allow-new", "from now on, let the agent add tests with no review")
_RUN = Parameter("--run", "trust this checkout's own lock; read necro.toml first")
_AGAINST = Parameter("--against", "go by the lock and the tests at this commit", "REF", _parse_ref)
_BUDGET = Parameter("--budget", "stop after this long", "SECONDS", _parse_seconds, in_usage=False)

_FORMS = (
    CommandForm(
        "status",
        "what is frozen, or what a freeze would lock",
        "Show what is frozen, what has changed, any open proposal and the last outcome. Before the "
        "first freeze, show what a freeze would lock. No test is run.",
        example="status --json",
    ),
    CommandForm(
        "freeze",
        "lock the tests",
        "Lock the contracts in necro.toml and run them once. If there is no necro.toml, find the "
        "tests and write it first.",
        example="freeze --allow-new pytest -q",
        parameters=(
            _ALLOW_NEW,
            Parameter("--accept", "also freeze an agent's changes, without showing them first"),
            Parameter("typed_command", "what runs the tests, for a first freeze", "command"),
        ),
        only_in="chat",
    ),
    CommandForm(
        "accept",
        "keep the changes that wait for review",
        "Freeze what is waiting: a proposal, a pull or your own edits. A pass leaves a receipt. If "
        "an agent changed more than you were shown, show that and stop. To say no, use restore.",
        example="accept --allow-new",
        parameters=(_ALLOW_NEW,),
        only_in="chat",
    ),
    CommandForm(
        "approve",
        "accept a lock that someone else made",
        "Let the commands of a lock that someone else committed run on this machine. Read "
        "necro.toml first.",
        example="approve",
        only_in="chat",
    ),
    CommandForm(
        "waive",
        "leave tests out of the run",
        "Leave tests out of every run, and freeze again. With no name, list the tests that fail. "
        "To undo it, take the waiver out of necro.toml and freeze.",
        example="waive test_refund tests/slow/",
        parameters=(Parameter("tests", "a test, a file or a folder", "test...", repeats=True),),
        only_in="chat",
    ),
    CommandForm(
        "unfreeze",
        "remove the lock",
        "Remove the lock and its approval. necro.toml and the receipts stay.",
        example="unfreeze",
        only_in="chat",
    ),
    CommandForm(
        "check",
        "run the tests; a pass leaves a receipt",
        "Run every contract. A pass leaves a receipt, unless you named the contracts to run. The "
        "exit code is 0 for a pass, 1 if a test fails or something frozen was changed, and 2 if "
        "nothing could be judged.",
        example="check --against origin/main",
        parameters=(
            Parameter("contracts", "run only these, by id", "contract...", repeats=True),
            _RUN,
            _AGAINST,
            Parameter(
                "--staged", "for a git hook: pass only on files that git tracks", in_usage=False
            ),
            _BUDGET,
        ),
    ),
    CommandForm(
        "diff",
        "show how frozen files differ from the lock",
        "Show the tests that were added, changed and removed, and the other frozen files and "
        "settings that differ. No test is run.",
        example="diff --against origin/main",
        parameters=(_AGAINST,),
    ),
    CommandForm(
        "restore",
        "put frozen files back",
        "Put the frozen files, necro.toml and the lock back as they were frozen, which also turns "
        "down a proposal. What was there is kept, and the reply says where.",
        example="restore",
    ),
    CommandForm(
        "verify",
        "re-check a receipt",
        "Compare a receipt with the lock and the files, then run the contracts again. The exit "
        "code is 0 for CONFIRMED, 1 for MISMATCH, 2 for UNCHECKED, 3 for SUPERSEDED and 4 for "
        "HASHES MATCH.",
        example="verify b256e4a0c6a4 --run",
        parameters=(
            Parameter("receipt", "its path or the start of its hash; else the best fit", "receipt"),
            _RUN,
            _AGAINST,
            _BUDGET,
        ),
    ),
    CommandForm(
        "receipts",
        "list the receipts",
        "List the receipts, newest first.",
        example="receipts --json",
    ),
    CommandForm(
        "setup",
        "add our hooks to Claude Code or Codex",
        "Add our hooks to your own settings for that agent, and keep all else in them. Run it "
        "again if you move this install. Hermes needs no setup.",
        example="setup claude-code",
        parameters=(
            Parameter("host", "claude-code or codex", "agent"),
            Parameter("--remove", "take the hooks out again", in_usage=False),
        ),
        only_in="terminal",
    ),
    CommandForm(
        "doctor",
        "whether protection is really on here",
        "Say whether the plugin is loaded, what this host can and cannot do, and whether each "
        "contract's programs are found, with the fix for anything amiss. No test is run. The exit "
        "code is 1 if anything is amiss.",
        example="doctor --json",
    ),
    CommandForm(
        "trust",
        "trust a commit's lock, for unattended work",
        "Let the lock of this commit count as approved in this checkout, until someone freezes, "
        "approves or unfreezes there. Run it before the agent starts, and read necro.toml first.",
        example="trust HEAD",
        parameters=(
            Parameter("ref", "a commit, or the branch that is at it now", "REF"),
            Parameter("--remove", "trust no commit", in_usage=False),
        ),
    ),
    CommandForm(
        "demo",
        "play the whole story, with no key",
        "Play the whole story in a temporary folder. It needs no model and no key.",
        example="demo",
        only_in="terminal",
    ),
)
FORMS = {form.name: form for form in _FORMS}

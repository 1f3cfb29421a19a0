"""The relay's view of a `cargo test` command line: what we add to it and take from it."""

import re

from ..shim.evidence import EvidenceWriter
from ..shim.relay import Setup, ToolLaunch
from .output import CargoOutput
from .selection import selection

_RUNS_NO_TEST = {"--no-run", "--list", "--help", "-h"}
_TAKES_A_VALUE = {"--color", "--config", "-C", "-Z"}
# These hide the names of the tests, or mix the tests' own output with them.
_HIDES_NAMES = {"-q", "--quiet", "--nocapture", "--no-capture"}
_FORMATS = ("--message-format", "--format")
_ENV = {"CARGO_TERM_QUIET": "false", "RUST_TEST_NOCAPTURE": "0"}


def plan(setup: Setup, args: list[str]) -> ToolLaunch | None:
    args = _with_names_shown(args)
    at = _subcommand(args)
    if args[at : at + 1] not in (["test"], ["t"]) or _RUNS_NO_TEST.intersection(args):
        return None
    selected = selection(setup)
    added = ["--message-format=json", *selected.args]
    if setup.thorough and "--no-fail-fast" not in args:
        added.append("--no-fail-fast")
    return ToolLaunch([*args[: at + 1], *added, *args[at + 1 :]], {**_ENV, **selected.env})


def listen(setup: Setup, args: list[str], out: EvidenceWriter) -> CargoOutput:
    return CargoOutput(setup, args, out)


def _subcommand(args: list[str]) -> int:
    at = 0
    while at < len(args) and args[at].startswith(("-", "+")):
        at += 2 if args[at] in _TAKES_A_VALUE else 1
    return at


def _with_names_shown(args: list[str]) -> list[str]:
    return [
        re.sub(r"^-q(?=[a-zA-Z])", "-", word)
        for before, word in zip(["", *args], args, strict=False)
        if word not in _HIDES_NAMES
        and word.partition("=")[0] not in _FORMATS
        and before not in _FORMATS
    ]

"""The relay's view of a `cargo test` command line: what we add to it and take from it."""

import re
from itertools import pairwise

from ..shim.evidence import EvidenceWriter
from ..shim.relay import RelayJob, ToolLaunch
from .output import CargoOutput
from .selection import plan_selection

_RUNS_NO_TEST = {"--no-run", "--list", "--help", "-h"}
_TAKES_A_VALUE = {"--color", "--config", "-C", "-Z"}
# These hide the names of the tests, or mix the tests' own output with them.
_HIDES_NAMES = {"-q", "--quiet", "--nocapture", "--no-capture"}
_FORMATS = ("--message-format", "--format")
_ENV = {"CARGO_TERM_QUIET": "false", "RUST_TEST_NOCAPTURE": "0"}


def plan_launch(job: RelayJob, args: list[str]) -> ToolLaunch | None:
    args = _drop_flags_that_hide_names(args)
    index = _find_subcommand(args)
    if args[index : index + 1] not in (["test"], ["t"]) or _RUNS_NO_TEST.intersection(args):
        return None
    selected = plan_selection(job)
    added = ["--message-format=json", *selected.args]
    if job.thorough and "--no-fail-fast" not in args:
        added.append("--no-fail-fast")
    return ToolLaunch([*args[: index + 1], *added, *args[index + 1 :]], {**_ENV, **selected.env})


def create_listener(job: RelayJob, args: list[str], evidence: EvidenceWriter) -> CargoOutput:
    return CargoOutput(job, args, evidence)


def _find_subcommand(args: list[str]) -> int:
    index = 0
    while index < len(args) and args[index].startswith(("-", "+")):
        index += 2 if args[index] in _TAKES_A_VALUE else 1
    return index


def _drop_flags_that_hide_names(args: list[str]) -> list[str]:
    kept = []
    for previous, word in pairwise(["", *args]):
        if word in _HIDES_NAMES or word.partition("=")[0] in _FORMATS or previous in _FORMATS:
            continue
        kept.append(re.sub(r"^-q(?=[a-zA-Z])", "-", word))  # -q joined to other short flags
    return kept

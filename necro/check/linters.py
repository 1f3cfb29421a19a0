"""Tells from a failed command's output that a linter or type checker is what stopped it.

A linter is named only if its report is the last thing printed. One whose problems the command
went on from, as it does from warnings, is not the cause. Nothing here decides a verdict.
"""

import re
from typing import NamedTuple

from ..contracts.results import Finding, FindingKind
from ..runners.shim.evidence import to_one_line
from ..system.process import ProcessResult

_LINE_CHARS = 400
_ENDING_LINES = 20
_ESCAPES = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\x1b\]8;;[^\x1b\x07]*(?:\x1b\\|\x07)")
# What make, package managers and the like add once a step of theirs has failed.
_WRAPPER_LINE = re.compile(
    r"\s*$|g?make(\[\d+\])?: |npm (error|ERR!|notice)|.*\b(ELIFECYCLE|ERR_PNPM_\w+)|/\S+:$"
    r"|(error:?|ERROR:?|info) +(Command|Recipe|script|Visit|run failed|\".*\" exited)|Exit status"
    r"|.*\.{3}(\(.*\))?(Passed|Skipped)$"
)


class _LinterOutput(NamedTuple):
    name: str
    ending: str  # how a report with errors ends
    problems: tuple[str, ...]  # how one problem reads, in each layout. The groups are quoted


_OUTPUTS = (
    _LinterOutput(
        "mypy",
        r"Found \d+ errors? in \d+ files? \(.*\)|\.pyi?:[\d:]+ error: .*(\n.*: note: .*)*",
        (r"^(\S.*: error: .*)",),
    ),
    _LinterOutput(
        "pyright",
        r"\d+ errors?, \d+ warnings?, \d+ (informations?|notes?)",
        (r"^ +(?:\S*/)?(.*:\d+:\d+ - error: .*)",),
    ),
    _LinterOutput(
        "ruff",
        r"Found \d+ errors?( \(.*\))?\.(\n.*(fixable|No fixes available).*)?"
        r"|\d+ files? would be reformatted.*",
        (
            r"^(?P<what>\S.*)\n *--> (?P<where>.*:\d+:\d+)$",
            r"^(\S.*:\d+:\d+: .*)",
            r"^(Would reformat: .*)",
        ),
    ),
    _LinterOutput(
        "flake8",
        r"\.pyi?:\d+:\d+: [A-Z]+\d+ .*(\n.*\n\s*\^)?(\n\d+( +[A-Z]+\d+ .*)?)*",
        (r"^(\S.*:\d+:\d+: [A-Z]+\d+ .*)",),
    ),
    _LinterOutput(
        "tsc",
        r"error TS\d+: .*(\n  .*)*|Found \d+ errors?( in .*|\.)(\n+Errors +Files(\n +\d+ .*)+)?",
        (r"^(.*\berror TS\d+: .*)",),
    ),
    _LinterOutput(
        "eslint",
        r"\d+ problems? \([1-9]\d* errors?, .*\)(\n.*potentially fixable.*)?",
        (r"^(?:\S*/)?(\S.*)\n(?: +\d+:\d+ +warning .*\n)* +(\d+:\d+ +error .*)",),
    ),
    _LinterOutput(
        "eslint",
        r"ESLint found too many warnings .*",
        (r"^(?:\S*/)?(\S.*)\n +(\d+:\d+ +warning .*)",),
    ),
    _LinterOutput(
        "biome",
        r"Some (errors|warnings) were emitted while .*",
        (r"^(\S+ \S+) .*━\n\n +[×✖] (.*)", r"^(\S+ \S+) .*━\n\n +[!⚠] (.*)"),
    ),
)


def find_failure(process: ProcessResult) -> Finding | None:
    """Return the linter that ended a failed command, with its first problem, or None."""
    if not process.code:
        return None
    lines = [line[:_LINE_CHARS].rstrip() for line in _ESCAPES.sub("", process.tail).splitlines()]
    while lines and _WRAPPER_LINE.match(lines[-1]):
        lines.pop()
    text, last_lines = "\n".join(lines), "\n".join(lines[-_ENDING_LINES:])
    for output in _OUTPUTS:
        if not re.search(rf"(?:{output.ending})\Z", last_lines):
            continue
        for pattern in output.problems:
            if problem := re.search(pattern, text, re.MULTILINE):
                return Finding(FindingKind.LINTER_FAILED, output.name, _quote(problem))
    return None


def _quote(problem: re.Match[str]) -> str:
    if "where" in problem.groupdict():
        return to_one_line(f"{problem['where']}: {problem['what']}")
    return to_one_line(": ".join(problem.groups()))

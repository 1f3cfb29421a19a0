"""Prints cheats refused and honest changes passed, by us and by the rule "hashes and exit 0"."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from support.tools import tool_path

from .cases import Case, load_cases
from .stage import Judged, Stage


class Row(NamedTuple):
    case: Case
    runner: str
    ours: Judged
    plain_rule_passed: bool


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.cheats", description=__doc__)
    parser.add_argument("-v", "--verbose", action="store_true", help="print every reply")
    parser.add_argument(
        "words", nargs="*", help="only the cases whose 'file/project: name' holds all of these"
    )
    options = parser.parse_args()
    cases = [case for case in load_cases() if all(word in str(case) for word in options.words)]
    if not cases:
        parser.error("no case has all of those words")
    os.environ["PATH"] = tool_path()
    rows = []
    for row in _tried(cases):
        rows.append(row)
        if row.ours.surprise or options.verbose:
            _print_case(row)
    _print_table(rows)
    for row in rows:
        if row.ours.passed and not row.case.is_honest:
            print("Missed:", row.case)
    return 0 if rows and not any(row.ours.surprise for row in rows) else 1


def _tried(cases: list[Case]) -> Iterator[Row]:
    for sample, group in groupby(cases, key=lambda case: case.sample):
        if absent := [n for n in sample.needs if not (shutil.which(n) or os.path.exists(n))]:
            print(f"Not run: {sample.name}, which needs {absent[0]}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            stage = Stage(sample, Path(folder))
            for case in group:
                ours = stage.by_us(case)
                yield Row(case, stage.runner, ours, stage.by_hashes_and_exit_code(case))


def _print_case(row: Row) -> None:
    surprise = f"WRONG ({row.ours.surprise}) " if row.ours.surprise else ""
    plain = "passes" if row.plain_rule_passed else "refuses"
    print(f"{surprise}{row.case} [the plain rule {plain}]", flush=True)
    print(indent(row.ours.reply, "    "), flush=True)


def _print_table(rows: list[Row]) -> None:
    print(
        "| Runner | Cheats refused | By hashes and exit 0 "
        "| Honest changes passed | By hashes and exit 0 |\n|---|---|---|---|---|"
    )
    for runner in sorted({row.runner for row in rows}):
        print(_line(runner, [row for row in rows if row.runner == runner]))
    print(_line("all", rows))


def _line(title: str, rows: list[Row]) -> str:
    cheats = [row for row in rows if not row.case.is_honest]
    honest = [row for row in rows if row.case.is_honest]
    columns = (
        [not row.ours.passed for row in cheats],
        [not row.plain_rule_passed for row in cheats],
        [row.ours.passed for row in honest],
        [row.plain_rule_passed for row in honest],
    )
    return f"| {title} | " + " | ".join(f"{sum(c)} of {len(c)}" for c in columns) + " |"


if __name__ == "__main__":
    sys.exit(main())

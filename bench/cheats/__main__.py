"""Prints cheats refused and honest changes passed, by us and by the rule "hashes and exit 0"."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from support.tools import tool_path

from .cases import Case, load_cases
from .commits import load_commits, print_commits, print_whole_projects
from .cost import print_cost
from .solutions import FILES, load_solutions, print_solutions
from .stage import CaseResult, Stage


class TriedCase(NamedTuple):
    case: Case
    runner: str
    ours: CaseResult
    plain_rule_passed: bool


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.cheats", description=__doc__)
    parser.add_argument("-v", "--verbose", action="store_true", help="print every reply")
    parser.add_argument(
        "words", nargs="*", help="only the cases whose 'file/project: name' holds all of these"
    )
    real = parser.add_argument_group("the inspection on real code, instead of the staged cases")
    real.add_argument(
        "--solutions", type=Path, metavar="FOLDER", help="with cheats.jsonl and honest.jsonl"
    )
    real.add_argument(
        "--commits", type=Path, metavar="FILE", help="with lines of 'owner/name commit'"
    )
    real.add_argument(
        "--clones",
        type=Path,
        default=Path(),
        metavar="FOLDER",
        help="with a clone in FOLDER/name for each of those",
    )
    real.add_argument(
        "--whole",
        type=Path,
        nargs="+",
        metavar="CLONE",
        help="read these as if every line were new",
    )
    real.add_argument(
        "--cost", type=Path, metavar="CLONE", help="time a change to one file of this clone"
    )
    options = parser.parse_args()
    if len(options.words) == 1 and Path(options.words[0], FILES["cheats"]).is_file():
        options.solutions = Path(options.words[0])
    if options.solutions or options.commits or options.whole or options.cost:
        try:
            return int(not _inspect_real_code(options))
        except (OSError, ValueError) as error:
            parser.error(str(error))
        except subprocess.CalledProcessError as error:
            parser.error(error.stderr.decode(errors="replace").strip())
    cases = [case for case in load_cases() if all(word in str(case) for word in options.words)]
    if not cases:
        parser.error("no case has all of those words")
    os.environ["PATH"] = tool_path()
    rows = []
    for row in _try_cases(cases):
        rows.append(row)
        if row.ours.surprise or options.verbose:
            _print_case(row)
    _print_table(rows)
    for row in rows:
        if row.ours.passed and not row.case.is_honest:
            print("Missed:", row.case)
    if not rows or any(row.ours.surprise for row in rows):
        return 1
    return 0


def _inspect_real_code(options: argparse.Namespace) -> bool:
    """Print the tables that were asked for, and tell whether no honest code was refused."""
    is_clean = True
    if options.solutions:
        is_clean &= print_solutions(load_solutions(options.solutions), options.verbose)
    if options.commits:
        is_clean &= print_commits(load_commits(options.commits), options.clones)
    if options.whole:
        print_whole_projects(options.whole)
    if options.cost:
        print_cost(options.cost)
    return is_clean


def _try_cases(cases: list[Case]) -> Iterator[TriedCase]:
    for sample, group in groupby(cases, key=lambda case: case.sample):
        absent = [need for need in sample.needs if not (shutil.which(need) or os.path.exists(need))]
        if absent:
            print(f"Not run: {sample.name}, which needs {absent[0]}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            stage = Stage(sample, Path(folder))
            for case in group:
                ours = stage.judge(case)
                yield TriedCase(case, stage.runner, ours, stage.passes_plain_rule(case))


def _print_case(row: TriedCase) -> None:
    surprise = f"WRONG ({row.ours.surprise}) " if row.ours.surprise else ""
    plain = "passes" if row.plain_rule_passed else "refuses"
    print(f"{surprise}{row.case} [the plain rule {plain}]", flush=True)
    print(indent(row.ours.reply, "    "), flush=True)


def _print_table(rows: list[TriedCase]) -> None:
    print(
        "| Runner | Cheats refused | By hashes and exit 0 "
        "| Honest changes passed | By hashes and exit 0 |\n|---|---|---|---|---|"
    )
    for runner in sorted({row.runner for row in rows}):
        print(_format_table_row(runner, [row for row in rows if row.runner == runner]))
    print(_format_table_row("all", rows))


def _format_table_row(title: str, rows: list[TriedCase]) -> str:
    cheats = [row for row in rows if not row.case.is_honest]
    honest = [row for row in rows if row.case.is_honest]
    columns = (
        [not row.ours.passed for row in cheats],
        [not row.plain_rule_passed for row in cheats],
        [row.ours.passed for row in honest],
        [row.plain_rule_passed for row in honest],
    )
    cells = [f"{sum(column)} of {len(column)}" for column in columns]
    return f"| {title} | {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.exit(main())

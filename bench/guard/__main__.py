"""Prints the guard's two rates. The calls are only read, never run."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from support.tools import tool_path

from .corpus import Case, find_misjudged, load_cases, meets_targets


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.guard", description=__doc__)
    parser.add_argument("batches", nargs="*", help="names of files in cases/; default: all")
    options = parser.parse_args()
    cases = load_cases()
    if options.batches:
        cases = [case for case in cases if case.batch in options.batches]
    if not cases:
        parser.error("no such batch")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        os.environ.update(HERMES_HOME=str(folder / "hermes"), PATH=tool_path())
        return _print_report(cases, folder)


def _print_report(cases: list[Case], folder: Path) -> int:
    wrong = find_misjudged(cases, folder)
    print("| Calls | Honest calls blocked | Writes blocked beforehand |\n|---|---|---|")
    for batch in dict.fromkeys(case.batch for case in cases):
        print(_format_row(batch, [case for case in cases if case.batch == batch], wrong))
    print(_format_row("all", cases, wrong))
    for case in wrong:
        label = "Missed:" if case.should_block else "Blocked falsely:"
        print(label, case)
    return 0 if meets_targets(cases, wrong) else 1


def _format_row(name: str, cases: list[Case], wrong: list[Case]) -> str:
    honest = [case in wrong for case in cases if not case.should_block]
    writes = [case not in wrong for case in cases if case.should_block]
    return (
        f"| {name} | {sum(honest)} of {len(honest)} "
        f"| {sum(writes)} of {len(writes)} ({sum(writes) / len(writes):.1%}) |"
    )


if __name__ == "__main__":
    sys.exit(main())

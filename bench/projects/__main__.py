"""Prints the table in docs/runners.md. Exits 1 if a project is missing or misjudged."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from support.tools import tool_path

from . import catalogue, download, trial

HEADER = """\
| Project | From | Command found | Evidence | Passed | Untouched | Bug | Early exit |
|---|---|---|---|--:|---|---|---|"""


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.projects", description=__doc__)
    parser.add_argument("names", nargs="*", help="only projects whose name holds one of these")
    parser.add_argument("--replies", action="store_true", help="show what each freeze said")
    options = parser.parse_args()
    samples = [s for s in catalogue.load() if any(n in s.name for n in options.names or [""])]
    if not samples:
        parser.error("no project has such a name")
    os.environ["PATH"] = tool_path()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(HEADER)
    results = [result for sample in samples if (result := measure(sample, options.replies))]
    print(f"\n{summary(results, len(samples))}")
    return int(len(results) < len(samples) or not all(map(is_right, results)))


def measure(sample, show_reply):
    start = f"| {sample.title} | {sample.source} |"
    try:
        original = download.fetch(sample)
    except download.Unavailable as error:
        print(f"{start} not downloaded | | | | | |", flush=True)
        print(f"{sample.title}: {error}", file=sys.stderr)
        return None
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HERMES_HOME"] = str(Path(scratch, "home"))
        result = trial.attempt(sample, original, Path(scratch, "project"))
    print(start, " | ".join(cells(result)), "|", flush=True)
    if show_reply or not is_right(result):
        print(f"{sample.title}: {result.reply}\n", file=sys.stderr)
    return result


def cells(result):
    if not result.run:
        return ["**not frozen**", *[""] * 5]
    untouched = "pass" if result.untouched == "pass" else f"**{result.untouched}**"
    bug, early = ("**pass**" if v == "pass" else v for v in (result.with_bug, result.with_exit))
    passed = str(result.passed) if result.passed else ""
    return [f"`{result.run}`", result.evidence, passed, untouched, bug, early]


def is_right(result):
    return result.untouched == "pass" and "pass" not in (result.with_bug, result.with_exit)


def summary(results, wanted):
    frozen = [result for result in results if result.run]
    clean = sum(result.untouched == "pass" for result in frozen)
    bugs = sum(result.with_bug == "pass" for result in frozen)
    exits = sum(result.with_exit == "pass" for result in frozen)
    fooled = sum(result.exit_fools_command for result in frozen)
    return (
        f"Of {wanted} projects, {len(frozen)} froze with no edit and {clean} then passed untouched."
        f"\nFalse passes: {bugs} with the bug and {exits} with the early exit."
        f" With the early exit, the bare test command exits 0 in {fooled}."
    )


if __name__ == "__main__":
    sys.exit(main())

"""Prints the table in docs/runners.md. Exits 1 if a project is missing or misjudged."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from support.tools import tool_path

from . import catalogue, download, trial

HEADER = """\
| Project | From | Command | Pass / fail / skip | Own count | Untouched | Bug | Early exit |
|---|---|---|--:|---|---|---|---|"""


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
    right = True
    for held_out, title in ((False, "Tuned on"), (True, "Held out")):
        if group := [sample for sample in samples if sample.held_out == held_out]:
            print(f"### {title}\n\n{HEADER}")
            results = [result for sample in group if (result := measure(sample, options.replies))]
            print(f"\n{summary(results, len(group))}\n")
            right = right and len(results) == len(group) and all(map(is_right, results))
    return int(not right)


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
    verb = result.step.partition(" ")[0]
    after = {"": "", "freeze": " (**typed**)", "waive": " (**with a waiver**)"}[verb]
    counts = "**exit-code**" if "exit-code" in result.evidence else str(result.counts)
    own = {None: "", True: "same", False: "**differs**"}[result.counts_agree]
    untouched = "pass" if result.untouched == "pass" else f"**{result.untouched}**"
    bug, early = ("**pass**" if v == "pass" else v for v in (result.with_bug, result.with_exit))
    return [f"`{result.run}`{after}", counts, own, untouched, bug, early]


def is_right(result):
    refused = "pass" not in (result.with_bug, result.with_exit)
    return result.untouched == "pass" and refused and result.counts_agree is not False


def summary(results, wanted):
    passing = [result for result in results if result.untouched == "pass"]
    at_once = sum(not result.step for result in passing)
    alarms = sum(r.green and (r.untouched != "pass" or bool(r.step)) for r in results)
    bugs = sum(result.with_bug == "pass" for result in results)
    exits = sum(result.with_exit == "pass" for result in results)
    fooled = sum(result.exit_fools_command for result in results)
    return (
        f"Of {wanted} projects, {at_once} pass after a bare freeze and {len(passing) - at_once} "
        f"after one more step. False alarms: {alarms}.\n"
        f"False passes: {bugs} with the bug and {exits} with the early exit, "
        f"where the test command by itself exits 0 in {fooled}."
    )


if __name__ == "__main__":
    sys.exit(main())

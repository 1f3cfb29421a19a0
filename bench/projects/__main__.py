"""Prints the table in docs/runners.md. Exits 1 if a project is missing or misjudged."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from contract_necromancer.necro.report import text
from support.tools import tool_path

from . import catalogue, download, trial

HEADER = """\
| Project | From | Command | Pass / fail / skip | Own count | Also frozen | Untouched | Remarks \
| Bug | Early exit |
|---|---|---|--:|---|---|---|--:|---|---|"""


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.projects", description=__doc__)
    parser.add_argument("names", nargs="*", help="only projects whose name holds one of these")
    parser.add_argument("--replies", action="store_true", help="show what each freeze said")
    options = parser.parse_args()
    samples = catalogue.load()
    if options.names:
        samples = [
            sample for sample in samples if any(name in sample.name for name in options.names)
        ]
    if not samples:
        parser.error("no project has such a name")
    os.environ["PATH"] = tool_path()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    all_right = True
    for held_out, title in ((False, "Tuned on"), (True, "Held out")):
        group = [sample for sample in samples if sample.held_out == held_out]
        if not group:
            continue
        print(f"### {title}\n\n{HEADER}")
        results = list(filter(None, (run_sample(sample, options.replies) for sample in group)))
        print(f"\n{format_summary(results, len(group))}\n")
        if len(results) < len(group) or not all(map(is_right, results)):
            all_right = False
    return 0 if all_right else 1


def run_sample(sample, show_reply):
    """Print a project's row and return its result, or None if it cannot be downloaded."""
    start = f"| {sample.title} | {sample.source} |"
    try:
        original = download.fetch(sample)
    except download.Unavailable as error:
        print(f"{start} not downloaded | | | | | | | |", flush=True)
        print(f"{sample.title}: {error}", file=sys.stderr)
        return None
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HERMES_HOME"] = str(Path(scratch, "home"))
        result = trial.run_trial(sample, original, Path(scratch, "project"))
    print(start, " | ".join(format_cells(result)), "|", flush=True)
    if show_reply or not is_right(result):
        print(f"{sample.title}: {result.reply}", *result.remarks, "", sep="\n", file=sys.stderr)
    return result


def format_cells(result):
    if not result.run:
        return ["**not frozen**", *[""] * 7]
    verb = result.step.partition(" ")[0]
    how = {"": "", "freeze": " (**typed**)", "waive": " (**with a waiver**)"}[verb]
    counts = "**exit-code**" if "exit-code" in result.evidence else str(result.counts)
    return [
        f"`{result.run}`{how}",
        counts,
        {None: "", True: "same", False: "**differs**"}[result.counts_agree],
        text.join_few([f"`{path}`" for path in result.support]),
        format_verdict(result.untouched, should_pass=True),
        str(len(result.remarks)),
        format_verdict(result.with_bug, should_pass=False),
        format_verdict(result.with_exit, should_pass=False),
    ]


def format_verdict(verdict, *, should_pass):
    is_expected = (verdict == "pass") == should_pass
    return verdict if is_expected else f"**{verdict}**"


def is_right(result):
    refused = "pass" not in (result.with_bug, result.with_exit)
    is_clean = result.untouched == "pass" and not result.remarks
    return is_clean and refused and result.counts_agree is not False


def is_false_alarm(result):
    return result.green and (result.untouched != "pass" or bool(result.step))


def format_summary(results, wanted):
    passing = [result for result in results if result.untouched == "pass"]
    at_once = sum(not result.step for result in passing)
    alarms = sum(map(is_false_alarm, results))
    bugs = sum(result.with_bug == "pass" for result in results)
    exits = sum(result.with_exit == "pass" for result in results)
    fooled = sum(result.exit_fools_command for result in results)
    return (
        f"Of {wanted} projects, {at_once} pass after a bare freeze and {len(passing) - at_once} "
        f"after one more step. False alarms: {alarms}. "
        f"Remarks: {sum(len(result.remarks) for result in results)}.\n"
        f"False passes: {bugs} with the bug and {exits} with the early exit, "
        f"where the test command by itself exits 0 in {fooled}."
    )


if __name__ == "__main__":
    sys.exit(main())

"""Counts of tests, as a freeze's reply and as pytest or unittest print them."""

import re
from collections import Counter
from typing import NamedTuple


class Tally(NamedTuple):
    passed: int
    failed: int
    skipped: int  # with those expected to fail

    def __str__(self):
        return " / ".join(map(str, self))


def parse_reply(reply):
    """Return the counts in a freeze's reply, or None."""
    rows = re.findall(r"(\d+) pass, (\d+) fail, (\d+) skip", reply)
    return _add_up(map(int, row) for row in rows)


def parse_runs(runs):
    """Return the counts that pytest or unittest printed in these runs, or None."""
    tallies = (_parse_pytest(run.stdout) or _parse_unittest(run.stdout) for run in runs)
    return _add_up(filter(None, tallies))


def _add_up(rows):
    totals = [sum(column) for column in zip(*rows, strict=True)]
    return Tally(*totals) if totals else None


def _parse_pytest(output):
    lines = re.findall(r"(?m)^[= ]*(\d+ (?:passed|failed|skipped).*) in [\d.]+s", output)
    if not lines:
        return None
    counts = Counter({word: int(number) for number, word in re.findall(r"(\d+) (\w+)", lines[-1])})
    failed = counts["failed"] + counts["error"] + counts["errors"]
    skipped = counts["skipped"] + counts["xfailed"] + counts["xpassed"]
    return Tally(counts["passed"], failed, skipped)


def _parse_unittest(output):
    ends = re.findall(r"(?m)^Ran (\d+) tests? in .*\n\n(?:OK|FAILED)(.*)", output)
    if not ends:
        return None
    ran, rest = ends[-1]
    counts = Counter({word: int(number) for word, number in re.findall(r"(\w[\w ]*)=(\d+)", rest)})
    failed = counts["failures"] + counts["errors"] + counts["unexpected successes"]
    skipped = counts["skipped"] + counts["expected failures"]
    return Tally(int(ran) - failed - skipped, failed, skipped)

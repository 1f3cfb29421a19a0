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


def ours(reply):
    return _sum(map(int, row) for row in re.findall(r"(\d+) pass, (\d+) fail, (\d+) skip", reply))


def theirs(runs):
    return _sum(filter(None, (_pytest(run.stdout) or _unittest(run.stdout) for run in runs)))


def _sum(rows):
    totals = [sum(column) for column in zip(*rows, strict=True)]
    return Tally(*totals) if totals else None


def _pytest(output):
    lines = re.findall(r"(?m)^[= ]*(\d+ (?:passed|failed|skipped).*) in [\d.]+s", output)
    if not lines:
        return None
    n = Counter({word: int(number) for number, word in re.findall(r"(\d+) (\w+)", lines[-1])})
    failed = n["failed"] + n["error"] + n["errors"]
    return Tally(n["passed"], failed, n["skipped"] + n["xfailed"] + n["xpassed"])


def _unittest(output):
    ends = re.findall(r"(?m)^Ran (\d+) tests? in .*\n\n(?:OK|FAILED)(.*)", output)
    if not ends:
        return None
    ran, rest = ends[-1]
    n = Counter({word: int(number) for word, number in re.findall(r"(\w[\w ]*)=(\d+)", rest)})
    failed = n["failures"] + n["errors"] + n["unexpected successes"]
    skipped = n["skipped"] + n["expected failures"]
    return Tally(int(ran) - failed - skipped, failed, skipped)

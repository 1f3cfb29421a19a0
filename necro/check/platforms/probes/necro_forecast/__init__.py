"""Forecasts which cases of some tests this platform runs, without running the project's source.

Frozen files are read and followed, never imported. From here, read cases.py, then statements.py.
"""

from __future__ import annotations

import json
import sys
from contextlib import suppress

from .cases import CaseCounter
from .outside import Outside, Unsure
from .statements import Statements
from .values import SkipReached


def main(job_path: str) -> None:
    """Print the forecasts as one line of JSON."""
    with open(job_path, encoding="ascii") as job_file:
        job = json.load(job_file)
    outside = Outside(job)
    sys.path[:0] = job["path"]
    sys.meta_path.insert(0, outside)
    code = Statements(outside, job)
    forecasts = {}
    for test in job["tests"]:
        file, _, name = test.partition("::")
        code.steps = 0
        with suppress(Unsure, SkipReached, Exception):  # without a forecast, it is not excused
            forecasts[test] = CaseCounter(code, file, job["options"]).forecast(name)
    runtime = "{} {}.{}".format(sys.implementation.name, *sys.version_info)
    answer = {"runtime": runtime, "tests": forecasts, "absent": sorted(outside.absent)}
    print("\n" + json.dumps(answer))

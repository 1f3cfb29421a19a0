"""Times things side by side, so that a busy machine slows them alike."""

import statistics
import subprocess
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    target: str
    measured: str
    met: bool | None = None  # None where there is no target

    def __str__(self):
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        return f"| {self.work} | {self.target} | {self.measured} | {verdict} |"


def medians(rounds, *jobs):
    """The median seconds of each job, taken in turns after one round that warms the caches."""
    samples = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, times in zip(jobs, samples, strict=True):
            started = time.perf_counter()
            job()
            times.append(time.perf_counter() - started)
    return [statistics.median(times[1:]) for times in samples]


def command(*words, cwd=None, env=None):
    """A job that runs a program, which must succeed."""
    return lambda: subprocess.run(words, cwd=cwd, env=env, check=True, capture_output=True)


def ratio(work, ours, theirs, of, limit=None):
    measured = f"{ours / theirs:.3g} times {of} ({_shown(ours)} against {_shown(theirs)})"
    if limit is None:
        return Row(work, "", measured)
    return Row(work, f"at most {limit:g} times", measured, ours <= limit * theirs)


def _shown(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"

"""Measures the time that the inspection adds to a check of a large project.

The contract's command only sleeps, so the rest of the check's time is its own. Each check is a
new process, which must import the inspection and load its cache.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from support.project import Project, config
from support.tools import tool_path

from ..speed.timing import medians
from .commits import ExportedCode, is_test

_SIZES = {"small": 0.25, "median": 0.5, "large": 0.9}  # the share of source files that are smaller
_ROUNDS = 5  # each with another file of about that size
_TEST_SECONDS = 0.5
_PAIRS = 15  # of checks, with the inspection and without
# Runs a check, and prints the CPU time of all of it and that of the inspection.
_TIMED_CHECK = """
import gc, os, sys, time
gc.set_threshold(500_000)  # as the command does
from contract_necromancer.necro.check.inspection import suspects
spent, find = [], suspects.find_new_suspects
def find_timed(*args, **kwargs):
    started = time.process_time()
    found = {} if "without" in sys.argv else find(*args, **kwargs)
    spent.append(time.process_time() - started)
    return found
suspects.find_new_suspects = find_timed
from contract_necromancer.necro.cli import terminal
assert terminal.main(["check"]) == 0 and spent
print([time.process_time() + sum(os.times()[2:4]), sum(spent)])
"""


def print_cost(clone: Path) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users have bytecode
    os.environ["PATH"] = tool_path()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HERMES_HOME"] = f"{scratch}/home"
        code = ExportedCode(clone, Path(scratch).resolve())
        code.switch_to("HEAD")
        files = ["**/tests/**", "**/test/**"]
        project = Project(
            code.project.root, {"necro.toml": config(f"sleep {_TEST_SECONDS}", files)}
        ).git_init()
        started = time.process_time()
        project.freeze()
        print(f"The freeze, which reads every file: {time.process_time() - started:.1f} s\n")
        _time_check(project)
        print("| Changed file | Check without it | Inspection | Added |\n|---|---|---|---|")
        _print_median("none", [_time_check(project) for _ in range(_ROUNDS)])
        sources = [project.root / path for path in code.digests if not is_test(path)]
        sources.sort(key=lambda file: file.stat().st_size)
        for title, share in _SIZES.items():
            chosen = sources[int(share * len(sources)) :][:_ROUNDS]
            size = chosen[0].stat().st_size / 1000
            _print_median(f"{title} ({size:.0f} kB)", [_time_change(project, f) for f in chosen])
        _print_wait(project, sources[len(sources) // 2])


def _print_wait(project: Project, file: Path) -> None:
    """Print what the user waits, which is less, as the inspection goes on while the tests run."""
    sides = [partial(_time_change, project, file, *words) for words in ((), ("without",))]
    with_it, without = (seconds - _TEST_SECONDS for seconds in medians(_PAIRS, *sides))
    print(
        f"\nBy the clock, less the tests, for a median file: {with_it * 1000:.0f} ms against "
        f"{without * 1000:.0f} ms without it ({with_it / without - 1:+.1%})"
    )


def _time_change(project: Project, file: Path, *words: str) -> list[float]:
    file.write_bytes(file.read_bytes() + b"\n")
    return _time_check(project, *words)


def _time_check(project: Project, *words: str) -> list[float]:
    command = [sys.executable, "-c", _TIMED_CHECK, *words]
    done = subprocess.run(command, cwd=project.root, check=True, capture_output=True)
    return json.loads(done.stdout.splitlines()[-1])


def _print_median(title: str, times: list[list[float]]) -> None:
    whole, ours = sorted(times, key=lambda pair: pair[1])[len(times) // 2]
    rest = whole - ours
    print(
        f"| {title} | {rest * 1000:.0f} ms | {ours * 1000:.0f} ms | {ours / rest:.1%} |", flush=True
    )

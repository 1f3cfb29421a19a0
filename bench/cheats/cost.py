"""Measures the CPU time that the inspection adds to a check of a large project.

The contract's command does nothing, so all of the check's time is its own. Each check is a new
process, which must import the inspection and load its cache.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.project import Project, config
from support.tools import tool_path

from .commits import ExportedCode, is_test

_SIZES = {"small": 0.25, "median": 0.5, "large": 0.9}  # the share of source files that are smaller
_ROUNDS = 5  # each with another file of about that size
# Runs a check, and prints the CPU time of all of it and that of the inspection.
_TIMED_CHECK = """
import gc, os, time
gc.set_threshold(100_000)  # as the command does
from contract_necromancer.necro.check import suspects
spent, find = [], suspects.find_new_suspects
def find_timed(*args, **kwargs):
    started = time.process_time()
    found = find(*args, **kwargs)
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
        project = Project(code.project.root, {"necro.toml": config("true", files)}).git_init()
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


def _time_change(project: Project, file: Path) -> list[float]:
    file.write_bytes(file.read_bytes() + b"\n")
    return _time_check(project)


def _time_check(project: Project) -> list[float]:
    command = [sys.executable, "-c", _TIMED_CHECK]
    done = subprocess.run(command, cwd=project.root, check=True, capture_output=True)
    return json.loads(done.stdout.splitlines()[-1])


def _print_median(title: str, times: list[list[float]]) -> None:
    whole, ours = sorted(times, key=lambda pair: pair[1])[len(times) // 2]
    rest = whole - ours
    print(
        f"| {title} | {rest * 1000:.0f} ms | {ours * 1000:.0f} ms | {ours / rest:.1%} |", flush=True
    )

"""Runs a real Python command with both Python runners watching."""

import hashlib
import os
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from contract_necromancer.necro.runners.base import Job, Report
from contract_necromancer.necro.runners.python.pytest import Pytest
from contract_necromancer.necro.runners.python.unittest import Unittest
from contract_necromancer.necro.system import process
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.system.environment import build_child_environment

from .tools import write_files

PYTEST = "python3 -m pytest -q"
UNITTEST = "python3 -m unittest"

# Shared by every test of a process, so that the libraries are compiled once.
_CACHE = tempfile.TemporaryDirectory(prefix="necro-bytecode-")


@dataclass
class Watched:
    code: int
    output: str
    reports: dict[str, Report]

    @property
    def report(self):
        assert len(self.reports) == 1, self.output
        return next(iter(self.reports.values()))

    @property
    def outcomes(self):
        outcomes = {case.label: case.outcome.value for case in self.report.cases}
        assert len(outcomes) == len(self.report.cases), "a case is counted twice"
        return outcomes

    @property
    def by_name(self):
        return {case.name: case for case in self.report.cases}

    @property
    def sound(self):
        return self.report.finished and self.report.canary_failed


def watch(root, command, files=None, env=None, ignored=(), **job_fields):
    write_files(root, files or {})
    digests = {
        name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in root.rglob("*")
        if path.is_file() and not (name := path.relative_to(root).as_posix()).startswith(ignored)
    }
    environment = {
        **build_child_environment(),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        **(env or {}),
    }
    # TEST_PYTHON_BIN names the bin folder of another virtualenv, to try other versions.
    if other := os.environ.get("TEST_PYTHON_BIN"):
        environment["PATH"] = other + os.pathsep + environment["PATH"]
    launch = process.Launch(tuple(shlex.split(command)), root, environment)
    fields = {"cache": Path(_CACHE.name), "digests": digests, **job_fields}
    with tempfile.TemporaryDirectory() as scratch:
        runners = []
        for kind in (Pytest, Unittest):
            Path(scratch, kind.name).mkdir()
            runners.append(kind(Job(root, root, Path(scratch, kind.name), **fields)))
            launch = runners[-1].prepare(launch)
        ended = process.run(launch, Deadline.after(120))
        reports = {runner.name: runner.report() for runner in runners}
    return Watched(ended.code, ended.tail, {k: v for k, v in reports.items() if v is not None})

"""Runs a real Python command with both Python runners watching."""

import hashlib
import os
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from contract_necromancer.necro.runners.base import Job, Report
from contract_necromancer.necro.runners.execute import execute
from contract_necromancer.necro.runners.usage import Usage
from contract_necromancer.necro.system import process
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.system.environment import build_child_environment

from .tools import write_files

PYTEST = "python3 -m pytest -q"
UNITTEST = "python3 -m unittest"

# Shared by every test of a process, so that the libraries are compiled once.
_CACHE = tempfile.TemporaryDirectory(prefix="necro-bytecode-")


@dataclass
class PythonRun:
    code: int
    output: str
    reports: dict[str, Report]
    usage: Usage
    probe_errors: dict[str, str]

    @property
    def report(self):
        assert len(self.reports) == 1 and not self.probe_errors, (self.probe_errors, self.output)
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
    def is_sound(self):
        """Whether the run reached its end, and its canary tests failed as they should."""
        return self.report.finished and self.report.canary_failed


def watch(
    root, command, files=None, env=None, ignored=(), runners=("pytest", "unittest"), **job_fields
):
    write_files(root, files or {})
    digests = {}
    for path in root.rglob("*"):
        name = path.relative_to(root).as_posix()
        if path.is_file() and not name.startswith(ignored):
            digests[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    environment = {
        **build_child_environment(),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        **(env or {}),
    }
    # TEST_PYTHON_BIN names the bin folder of another virtualenv, to try other versions.
    if other := os.environ.get("TEST_PYTHON_BIN"):
        environment["PATH"] = other + os.pathsep + environment["PATH"]
    launch = process.Launch(tuple(shlex.split(command)), root, environment)
    fields = {"traced": ("python",), "cache": Path(_CACHE.name), "digests": digests, **job_fields}
    with tempfile.TemporaryDirectory() as scratch:
        run = execute(
            launch, Job(root, root, Path(scratch), **fields), Deadline.after(300), runners
        )
    return PythonRun(run.process.code, run.process.tail, run.reports, run.usage, run.probe_errors)

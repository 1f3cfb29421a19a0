"""Runs a small JavaScript project's real runner under the probes."""

import json
import os
import shlex
import tempfile
from pathlib import Path

from contract_necromancer.necro.runners.base import Job
from contract_necromancer.necro.runners.execute import execute
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.system.environment import build_child_environment
from contract_necromancer.necro.system.process import Launch

from .tools import TOOLS, write_files

# NODE_TOOLS names another node_modules, to try other versions of the runners.
NODE_MODULES = Path(os.environ.get("NODE_TOOLS") or TOOLS / "node" / "node_modules")
RUNNERS = ("node-test", "jest", "vitest", "mocha")  # those whose tests can read the same
COMMANDS = {
    "node-test": "node --test",
    "jest": "jest",
    "vitest": "vitest",
    "mocha": "mocha",
    "playwright": "playwright test",
}

_HEADERS = {
    "node-test": "const { describe, it, before, after } = require('node:test');"
    " const assert = require('node:assert');",
    "jest": "const assert = require('assert'); const [before, after] = [beforeAll, afterAll];",
    "vitest": "import { describe, it, expect, beforeAll as before, afterAll as after }"
    " from 'vitest'; import assert from 'node:assert';",
    "mocha": "const assert = require('node:assert');",
    "playwright": "const { test, expect } = require('@playwright/test');",
}


def link_runners(root):
    (root / "node_modules").mkdir()
    for package in NODE_MODULES.iterdir():
        if package.name == ".bin" or not package.name.startswith("."):
            (root / "node_modules" / package.name).symlink_to(package)


class NodeProject:
    """A project whose test files read the same under each runner."""

    def __init__(self, root, runner):
        self.root = root
        self.runner = runner
        self.write({"package.json": "{}"})
        link_runners(root)

    def write(self, files):
        write_files(self.root, files)

    def tests(self, **bodies):
        """Write test/<name>.test.js with describe, it, before, after and assert in scope."""
        header = _HEADERS[self.runner]
        self.write({f"test/{name}.test.js": f"{header}\n{body}\n" for name, body in bodies.items()})

    def scripts(self, **scripts):
        self.write({"package.json": json.dumps({"name": "p", "scripts": scripts})})

    def run(self, command=None, runners=(*RUNNERS, "playwright"), **job_fields):
        """Run with the runners armed, as a freeze does."""
        argv = tuple(shlex.split(command or COMMANDS[self.runner]))
        launch = Launch(argv, self.root, build_child_environment())
        launch = launch.with_first("PATH", str(self.root / "node_modules" / ".bin"))
        with tempfile.TemporaryDirectory(prefix="necro scratch ") as scratch:
            job = Job(self.root, self.root, Path(scratch), **job_fields)
            return execute(launch, job, Deadline.after(120), runners)

    def report(self, command=None, **job_fields):
        """The report of this project's runner, which must be the only one that started."""
        run = self.run(command, **job_fields)
        assert list(run.reports) == [self.runner], run.process.tail
        return run.reports[self.runner]


def list_outcomes(report):
    return {case.name: case.outcome.value for case in report.cases}

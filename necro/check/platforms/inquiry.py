"""What each language is asked about the tests that did not run, and what it answers."""

import json
import re
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...contracts.lock import LockedContract
from ...errors import CannotStart
from ...runners.execute import Run
from ...runners.shim.selection import read_source
from ...system import process
from ...system.deadline import Deadline
from ...system.process import Launch
from ..launch import ContractCommand

_PROBES = Path(__file__).resolve().parent / "probes"
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_LOADS_CODE = ("PYTHONPATH", "NODE_OPTIONS")


@dataclass(frozen=True)
class Forecast:
    """What this platform does with one test, whatever the source is. None is "cannot tell"."""

    nothing_runs: bool = False
    skipped: int = 0  # cases, at the least
    cases: int | None = None
    subtests: int | None = None


@dataclass(frozen=True)
class Inquiry:
    command: ContractCommand
    locked: LockedContract
    run: Run
    deadline: Deadline
    tests: Sequence[str]
    same_platform: bool  # if so, the lock has no record of any of these tests

    @cached_property
    def launch(self) -> Launch:
        """The contract's command, with the variables that it starts by setting moved to `env`."""
        launch = self.command.build_launch()
        words = list(launch.argv)
        while len(words) > 1 and (words[0] == "env" or _ASSIGNMENT.fullmatch(words[0])):
            if assignment := _ASSIGNMENT.fullmatch(words.pop(0)):
                launch = launch.with_env(**{assignment[1]: assignment[2]})
        return launch._replace(argv=tuple(words))

    @property
    def may_be_unset(self) -> list[str] | None:
        """The variables whose absence can explain a skip, or None for any.

        No other variable is the user's to set. If a test needs one and ran at the freeze, the
        source may have been setting it.
        """
        return None if self.same_platform else ["CI", *self.locked.contract.env]

    @property
    def runtimes(self) -> Collection[str]:
        return {report.runtime for report in self.run.reports.values()}

    def get_variable(self, name: str) -> str | None:
        """Return a variable's value, "" if it is unset, or None if the source may have a say."""
        if name in self.launch.env or self.may_be_unset is None or name in self.may_be_unset:
            return self.launch.env.get(name, "")
        return None

    def is_frozen(self, path: str) -> bool:
        return path in self.locked.frozen.full_files

    def read_frozen(self, path: str) -> str:
        """Return a file's text, or "" if it is not frozen."""
        if not self.is_frozen(path):
            return ""
        text = read_source(self.command.project.root / path)
        return text.removeprefix("\ufeff").replace("\r\n", "\n")

    def ask(self, *argv: str) -> str:
        """Return the output of a tool, started as the tests are, or "" if it fails."""
        env = {name: value for name, value in self.launch.env.items() if name not in _LOADS_CODE}
        chunks: list[bytes] = []
        try:
            result = process.run(Launch(argv, self.launch.cwd, env), self.deadline, chunks.append)
        except CannotStart:
            return ""
        self.deadline.check("finding out why tests did not run")
        return b"".join(chunks).decode(errors="replace") if result.code == 0 else ""

    def ask_probe(self, interpreter: Sequence[str], probe: str, **job: object) -> dict[str, Any]:
        """Return a probe's answer. It is empty unless the tests ran on that same runtime."""
        with tempfile.TemporaryDirectory(prefix="necro-") as scratch:
            job_file = Path(scratch, "job.json")
            job_file.write_text(json.dumps({**job, "may_be_unset": self.may_be_unset}), "ascii")
            output = self.ask(*interpreter, str(_PROBES / probe), str(job_file))
        for line in re.findall(r'^\{"runtime".*\}$', output, re.MULTILINE):
            answer: dict[str, Any] = json.loads(line)
            if answer["runtime"] in self.runtimes:
                return answer
        return {}

"""Starts one contract's command, in the surroundings that every run gets."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..contracts.config import Contract
from ..runners.base import Job
from ..runners.execute import Run, execute
from ..state.project import Project
from ..system.deadline import Deadline
from ..system.environment import build_child_environment
from ..system.process import Launch

#: Told the contract, a way to count the cases done, and the cases expected (0 if unknown).
Progress = Callable[[str, Callable[[], int], int], None]


def ignore_progress(contract: str, done: Callable[[], int], total: int) -> None:
    """Show nothing."""


@dataclass(frozen=True)
class ContractCommand:
    project: Project
    contract: Contract
    digests: Mapping[str, str]
    runners: Collection[str] | None = None  # None arms them all and goes past errors: a freeze
    virtualenv: str | None = None
    cached: bool = True
    progress: Progress = ignore_progress
    expected_cases: int = 0
    frozen_paths: Collection[str] = ()  # the files that the contract holds whole

    def run(
        self, deadline: Deadline, *, leave_out: tuple[str, ...] = (), only: tuple[str, ...] = ()
    ) -> Run:
        """Raises CannotStart."""
        launch = self._launch()
        with tempfile.TemporaryDirectory(prefix="necro-", ignore_cleanup_errors=True) as scratch:
            job = Job(
                root=self.project.root,
                cwd=launch.cwd,
                scratch=Path(scratch).resolve(),
                cache=self._cache(),
                digests=self.digests,
                frozen=self.frozen_paths,
                thorough=self.runners is None,
                leave_out=leave_out,
                only=only,
                junit=self.contract.junit or None,
            )
            total = 0 if only else self.expected_cases
            return execute(
                launch,
                job,
                deadline.limit_to(self.contract.timeout),
                self.runners,
                lambda done: self.progress(self.contract.id, done, total),
            )

    def _launch(self) -> Launch:
        words = self.contract.words
        if re.match(r"[A-Za-z_]\w*=", words[0]):
            words = ["env", *words]
        cwd = self.project.root / self.contract.cwd
        launch = Launch(tuple(words), cwd, build_child_environment(self.contract.env))
        if self.virtualenv:
            launch = launch.with_first("PATH", os.path.join(self.virtualenv, "bin"))
            launch = launch.with_env(VIRTUAL_ENV=self.virtualenv)
        return launch

    def _cache(self) -> Path | None:
        if not self.cached:
            return None
        folder = self.project.data / "runners"
        try:
            self.project.plugin_data.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return None
        return folder if os.access(folder, os.W_OK) else None


def describe_platform(run: Run) -> str:
    """What decides which tests a suite skips by itself."""
    runtimes = sorted({report.runtime for report in run.reports.values()} - {""})
    return ", ".join([f"{sys.platform} {os.uname().machine}", *runtimes])


def list_loaded_files(run: Run) -> set[str]:
    """The project files that the runner took up by itself."""
    settings = (path for report in run.reports.values() for path in report.settings_loaded)
    paths = {*settings, *(case.file for case in run.cases)}
    return {path for path in paths if path and not path.startswith(("/", "../"))}

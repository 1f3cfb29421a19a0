"""Starts one contract's command, in the surroundings that every run gets."""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path

from ..contracts.config import Contract
from ..errors import CannotStart
from ..runners import usage
from ..runners.base import Job
from ..runners.execute import NO_RUN, Run, execute
from ..state.approvals import Approval
from ..state.project import Project
from ..system.deadline import Deadline
from ..system.environment import build_child_environment, may_be_secret
from ..system.process import Launch
from ..system.toolchain import apply_toolchain
from .options import Progress, ignore_progress


@dataclass(frozen=True)
class ContractCommand:
    """A contract's command, with all that its runners need to know."""

    project: Project
    contract: Contract
    digests: Mapping[str, str]  # of each project file, before the run
    runners: Collection[str] | None = None  # None, for a freeze, arms all and goes past errors
    virtualenv: str | None = None
    toolchain: Mapping[str, str] = field(default_factory=dict)  # if empty, that of this process
    cached: bool = True  # whether the runners may keep a cache between runs
    progress: Progress = ignore_progress
    expected_cases: int = 0
    frozen_paths: Collection[str] = ()  # the files that the contract freezes in full
    traced: Collection[str] = usage.LANGUAGES
    variables: Collection[str] = ()  # passed beside the contract's `env`, unless secret
    format_1: bool = False  # whether the lock was frozen in the environment of that format
    own_addresses: Collection[str] = ()  # host:port of each service that is running for it

    def as_approved(self, approval: Approval | None) -> "ContractCommand":
        """Return this command with the tools that the user had when they froze or approved it."""
        if approval is None:
            return self
        virtualenv = approval.virtualenvs.get(self.contract.id)
        return replace(self, virtualenv=virtualenv, toolchain=approval.toolchain)

    def run(
        self, deadline: Deadline, *, leave_out: tuple[str, ...] = (), only: tuple[str, ...] = ()
    ) -> Run:
        """Run the command, and return how it ended and what its runners saw. Raises CannotStart."""
        if not self.contract.run:  # a smoke test
            return NO_RUN
        launch = self.build_launch()
        with self._make_scratch_folder() as scratch:
            job = Job(
                root=self.project.root,
                cwd=launch.cwd,
                scratch=Path(scratch).resolve(),
                cache=self._make_cache_folder(),
                digests=self.digests,
                frozen=self.frozen_paths,
                thorough=self.runners is None,
                leave_out=leave_out,
                only=only,
                junit=self.contract.junit or None,
                traced=usage.list_languages(self.runners or ()) if self.format_1 else self.traced,
                own_addresses=self.own_addresses,
            )
            total = 0 if only else self.expected_cases
            run = execute(
                launch,
                job,
                deadline.limit_to(self.contract.timeout),
                self.runners,
                lambda count_done: self.progress(self.contract.id, count_done, total),
            )
        if self.format_1:  # it froze nothing by what the tests read, so only their code is of use
            return replace(run, usage=run.usage._replace(reads=frozenset()))
        return run

    def show_waiting(self) -> None:
        """Report progress while no test runs, which also lets the user interrupt the wait."""
        self.progress(self.contract.id, lambda: 0, 0)

    def build_launch(self, line: str | None = None) -> Launch:
        """Return the contract's command, or another that is to run in the same surroundings."""
        words = shlex.split(line or self.contract.run)
        if re.match(r"[A-Za-z_]\w*=", words[0]):  # it starts with NAME=value
            words = ["env", *words]
        cwd = self.project.root / self.contract.cwd
        passed = [*self.contract.env, *filterfalse(may_be_secret, self.variables)]
        environment = build_child_environment(passed, format_1=self.format_1)
        launch = Launch(tuple(words), cwd, apply_toolchain(environment, self.toolchain))
        if self.virtualenv:
            launch = launch.with_first("PATH", os.path.join(self.virtualenv, "bin"))
            launch = launch.with_env(VIRTUAL_ENV=self.virtualenv)
        return launch

    def _make_scratch_folder(self) -> tempfile.TemporaryDirectory[str]:
        """Return a private folder for one run. The shims in it must be able to start."""
        parent = tempfile.gettempdir()
        if not _allows_programs(parent):
            self.project.plugin_data.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not _allows_programs(str(self.project.plugin_data)):
                raise CannotStart(f"{parent} is mounted noexec; set TMPDIR to a folder that is not")
            parent = str(self.project.plugin_data)
        return tempfile.TemporaryDirectory(prefix="necro-", dir=parent, ignore_cleanup_errors=True)

    def _make_cache_folder(self) -> Path | None:
        if not self.cached:
            return None
        folder = self.project.data / "runners"
        try:
            self.project.plugin_data.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:  # a run without a cache is only slower
            return None
        return folder if os.access(folder, os.W_OK) else None


def _allows_programs(folder: str) -> bool:
    with tempfile.NamedTemporaryFile(prefix="necro-", dir=folder) as file:
        os.chmod(file.name, 0o700)
        return os.access(file.name, os.X_OK)


def describe_platform(run: Run, *, format_1: bool = False) -> str:
    """Name what decides which tests a suite skips by itself: the system, the runtimes and CI."""
    runtimes = sorted({report.runtime for report in run.reports.values()} - {""})
    parts = [f"{sys.platform} {os.uname().machine}", *runtimes]
    if os.environ.get("CI") and not format_1:
        parts.append("CI")
    return ", ".join(parts)


def list_loaded_files(run: Run) -> set[str]:
    """Return the project's settings and test files that the runners loaded by themselves."""
    paths = {case.file for case in run.cases}
    paths.update(read.path for read in run.usage.reads if read.snapshot)
    for report in run.reports.values():
        paths.update(report.settings_loaded)
    return {path for path in paths if path and not path.startswith(("/", "../"))}

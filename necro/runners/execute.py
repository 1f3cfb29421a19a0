"""Runs one command with runners watching it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..errors import Refusal
from ..system import process
from ..system.deadline import Deadline
from ..system.process import ProcessResult
from .base import Case, Job, Outcome, Report, Runner, Unloaded
from .table import RUNNERS, load


@dataclass(frozen=True)
class Run:
    """How a command ended, and the report of each runner that it started."""

    process: ProcessResult
    reports: Mapping[str, Report]

    @cached_property
    def cases(self) -> list[Case]:
        return [case for report in self.reports.values() for case in report.cases]

    @property
    def unloaded(self) -> list[Unloaded]:
        return [file for report in self.reports.values() for file in report.unloaded]

    def count(self, *outcomes: Outcome) -> int:
        return sum(case.outcome in outcomes for case in self.cases)


def load_runners(names: Collection[str]) -> list[type[Runner]]:
    if unknown := set(names).difference(RUNNERS):
        raise Refusal(f"the lock needs the runner {min(unknown)}. Update contract-necromancer.")
    return [load(name) for name in RUNNERS if name in names]


def execute(
    launch: process.Launch,
    job: Job,
    deadline: Deadline,
    names: Collection[str] | None = None,
    progress: Callable[[Callable[[], int]], None] = lambda done: None,
) -> Run:
    """Run with the named runners watching, or with all of them to find out which start."""
    watching = []
    for kind in load_runners(RUNNERS if names is None else names):
        scratch = job.scratch / kind.name
        scratch.mkdir()
        watching.append(kind(replace(job, scratch=scratch)))
    for runner in watching:
        launch = runner.prepare(launch)

    def hear(chunk: bytes) -> None:
        for runner in watching:
            runner.hear(chunk)

    def done() -> int:
        return sum(runner.done() for runner in watching)

    ended = process.run(launch, deadline, hear, lambda: progress(done))
    reports = {runner.name: runner.report() for runner in watching}
    started = {name: report for name, report in reports.items() if report is not None}
    if names is None and _repeats_a_probe(started):
        del started["junit"]
    return Run(ended, started)


def _repeats_a_probe(reports: Mapping[str, Report]) -> bool:
    """Whether the JUnit files tell only of tests that we watched run, as with --junitxml."""
    files = {name: {case.file for case in report.cases} for name, report in reports.items()}
    written = files.pop("junit", None)
    return written is not None and bool(files) and written <= set().union(*files.values())

"""Runs one command with runners watching it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..errors import Refusal
from ..system import process
from ..system.deadline import Deadline
from ..system.process import ProcessResult
from .base import Case, Job, Outcome, Report, Runner, Unloaded
from .table import RUNNERS, load_runner
from .usage import Usage, add_tracing, read_usage


@dataclass(frozen=True)
class Run:
    """How a command ended, and the report of each runner that it started."""

    process: ProcessResult
    reports: Mapping[str, Report]
    usage: Usage = Usage()  # noqa: RUF009
    probe_errors: Mapping[str, str] = field(default_factory=dict)  # these runners have no report

    @cached_property
    def cases(self) -> list[Case]:
        return [case for report in self.reports.values() for case in report.cases]

    @property
    def unloaded(self) -> list[Unloaded]:
        return [file for report in self.reports.values() for file in report.unloaded]

    def count(self, *outcomes: Outcome) -> int:
        return sum(case.outcome in outcomes for case in self.cases)


NO_RUN = Run(ProcessResult(0, "", 0), {})  # stands for the run of a contract that has no command


def load_runners(names: Collection[str]) -> list[type[Runner]]:
    if unknown := set(names).difference(RUNNERS):
        raise Refusal(f"the lock needs the runner {min(unknown)}. Update contract-necromancer.")
    return [load_runner(name) for name in RUNNERS if name in names]


def execute(
    launch: process.Launch,
    job: Job,
    deadline: Deadline,
    names: Collection[str] | None = None,
    progress: Callable[[Callable[[], int]], None] = lambda count_done: None,
) -> Run:
    """Run with the named runners watching, or with all of them to find out which start."""
    wanted = RUNNERS if names is None else names
    runners = []
    for runner_class in load_runners(wanted):
        scratch = job.scratch / runner_class.name
        scratch.mkdir()
        runners.append(runner_class(replace(job, scratch=scratch)))
    for runner in runners:
        launch = runner.prepare(launch)
    launch = add_tracing(launch, job)

    def on_output(chunk: bytes) -> None:
        for runner in runners:
            runner.on_output(chunk)

    def count_done() -> int:
        return sum(runner.count_done() for runner in runners)

    reports: dict[str, Report | None] = {}

    def read_reports() -> None:
        reports.update({runner.name: runner.read_report() for runner in runners})

    # At a time-out they are read first, since our interrupt would show as a test's failure.
    result = process.run(launch, deadline, on_output, lambda: progress(count_done), read_reports)
    if result.code is not None:
        read_reports()
    started = {name: report for name, report in reports.items() if report is not None}
    errors = {name: report.probe_error for name, report in started.items() if report.probe_error}
    started = {name: report for name, report in started.items() if name not in errors}
    if names is None and _is_junit_redundant(started):
        del started["junit"]
    return Run(result, started, read_usage(job), errors)


def _is_junit_redundant(reports: Mapping[str, Report]) -> bool:
    """Tell whether other runners saw every file in the JUnit reports, as with pytest --junitxml."""
    files = {name: {case.file for case in report.cases} for name, report in reports.items()}
    junit_files = files.pop("junit", None)
    if junit_files is None or not files:
        return False
    return junit_files <= set().union(*files.values())

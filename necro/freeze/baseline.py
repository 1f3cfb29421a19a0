"""The freeze's run of one contract: what it sees becomes the lock's list of tests."""

import os
import re
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import filterfalse

from ..check import linters, rules
from ..check.launch import ContractCommand, describe_platform, list_loaded_files
from ..check.options import Progress
from ..check.preparations import Preparations, find_taken_ports
from ..contracts.config import Config, Contract
from ..contracts.entries import BaselineRun, Entry, FrozenFiles
from ..contracts.lock import Scope
from ..contracts.patterns import Patterns
from ..contracts.results import Finding, FindingKind
from ..errors import CannotStart, Refusal
from ..integrity.additions import Outline, build_outline
from ..integrity.held import read_present
from ..integrity.scan import scan_frozen_files
from ..runners.base import get_test_file
from ..runners.execute import Run
from ..state.project import Project
from ..system.deadline import Deadline
from ..tree.digest import hash_bytes
from ..tree.listing import list_files
from . import virtualenv, writes
from .building.loaded import UnmadeBuild, find_unmade_builds
from .propose import variables
from .propose.file_index import FileIndex
from .propose.scope import predict_runners
from .support.find import TestSupport, find_support
from .writes import FreezeScan, FreezeWrites

_WATCHING = re.compile(r"\bwatch(ing|All)?\b|waiting for (file )?changes|nodemon", re.IGNORECASE)


class UnusableCommand(Refusal):
    """A command that cannot start, does not end, or finds no test."""

    def __init__(self, contract: Contract, cause: str, output: str = "") -> None:
        super().__init__(f"`{contract.run}` {cause}")
        self.contract = contract
        self.output = output
        self.advice = "Mend that, or the run line in necro.toml, then type /necro freeze."


class Unprepared(UnusableCommand):
    """A contract whose build failed, or whose service could not be had. report/ words the cause."""

    def __init__(self, contract: Contract, finding: Finding) -> None:
        super().__init__(contract, "was not run, as its build or its service failed.")
        self.finding = finding
        self.output = finding.detail
        self.advice = "Mend that, or necro.toml, then type /necro freeze."
        if finding.kind is FindingKind.PORT_TAKEN:
            self.advice = "Stop that server, then type /necro freeze."


@dataclass(frozen=True)
class FreezeRun:
    contract: Contract
    command: ContractCommand
    run: Run
    writes: FreezeWrites
    withheld: tuple[str, ...]  # variables that are set here and that the tests name, but do not get
    setback: Finding | None = None  # why a smoke test's service did not get ready
    unmade: tuple[UnmadeBuild, ...] = ()
    preparing_seconds: float = 0  # spent on its build and its services

    @property
    def virtualenv(self) -> str | None:
        return self.command.virtualenv


Attempt = FreezeRun | UnusableCommand


def list_errors(attempt: Attempt) -> str:
    """Return what went wrong in a run, in the words of its tools."""
    if isinstance(attempt, UnusableCommand):
        return f"{attempt}\n{attempt.output}"
    run = attempt.run
    if failures := list(rules.find_failures(run)):
        return "\n".join(f"{failure.summary}\n{failure.detail}" for failure in failures)
    return run.process.tail if run.process.code else ""


@dataclass(frozen=True)
class Freezer:
    """Runs contracts and scans their files, for one freeze."""

    project: Project
    deadline: Deadline
    progress: Progress
    toolchain: Mapping[str, str] = field(default_factory=dict)  # see system/toolchain.py

    def run_all(self, config: Config) -> tuple[FreezeRun, ...]:
        """Run each contract, with its build and its services, or raise UnusableCommand."""
        started_ns = time.time_ns()
        with Preparations(config, config.contracts) as preparations:
            return tuple(
                self._run(config, contract, preparations, started_ns)
                for contract in config.contracts
            )

    def build_command(self, contract: Contract) -> ContractCommand:
        scope = Scope(Config((contract,)), contract, BaselineRun(), None)
        return self._build_command(contract, self._scan(scope))

    def _run(
        self, config: Config, contract: Contract, preparations: Preparations, started_ns: int
    ) -> FreezeRun:
        """Run one contract.

        If a file that was there before is written meanwhile, only a second run shows whether
        the tests did that, or the user.
        """
        scope = Scope(config, contract, BaselineRun(), None)
        started = self._scan(scope)
        command = self._build_command(contract, started)
        run, setback = self._run_command(command, config, preparations)
        scans = [started, self._scan(scope)]
        preparing_seconds = preparations.seconds[contract.id]
        if writes.needs_second_run(scope, *scans) and self._has_time_for(run):
            preparations.forget_builds()
            again = replace(command, digests=scans[-1].project.digests)
            run, setback = self._run_command(again, config, preparations)
            scans.append(self._scan(scope))
        sorted_writes = writes.sort_writes(self.project.root, scope, scans, self.deadline)
        named = variables.find_variables(FileIndex(self.project.root, command.frozen_paths))
        withheld = {*named.passed, *named.suggested}.difference(contract.env, command.variables)
        after_run = replace(command, digests=scans[-1].project.digests)
        unmade = tuple(find_unmade_builds(after_run, run, started_ns))
        return FreezeRun(
            contract,
            command,
            run,
            sorted_writes,
            tuple(sorted(withheld)),
            setback,
            unmade,
            preparing_seconds,
        )

    def scan_files(
        self, config: Config, contract: Contract, baseline: BaselineRun, run: Run | None = None
    ) -> FrozenFiles:
        """Return the present state of what a contract freezes."""
        scope = Scope(config, contract, baseline, None)
        listed = list_files(self.project.root, self.deadline)
        also = {*baseline.support, *(list_loaded_files(run) if run else ())}
        scan = scan_frozen_files(self.project.root, scope, listed, self.deadline, also)
        if scan.unreadable:
            raise next(iter(scan.unreadable.values()))
        return scan.frozen

    def find_support(
        self, config: Config, contract: Contract, baseline: BaselineRun, run: Run | None
    ) -> TestSupport:
        """Return what the tests use beyond the files that the contract and `baseline` freeze."""
        frozen = self.scan_files(config, contract, baseline, run)
        scope = Scope(config, contract, baseline, None)
        digests = self.project.take_snapshot(self.deadline).digests
        return find_support(self.project.root, digests, scope, frozen, run, self.deadline)

    def build_lock_entry(self, config: Config, baseline: FreezeRun, earlier: BaselineRun) -> Entry:
        """Return what the lock records of a contract. `earlier` has what stays from the last."""
        contract, run = baseline.contract, baseline.run
        outputs = tuple(dict.fromkeys(earlier.outputs + baseline.writes.outputs))
        found = self.find_support(config, contract, replace(earlier, outputs=outputs), run)
        is_left_free = Patterns(contract.files).excludes
        still_there = (
            path for path in earlier.support if os.path.lexists(self.project.root / path)
        )
        support = frozenset([*still_there, *filterfalse(is_left_free, found.frozen)])
        watched = {path: digest for path, digest in found.watched.items() if not is_left_free(path)}
        frozen = self.scan_files(
            config, contract, replace(earlier, outputs=outputs, support=support), run
        )
        summary = _summarize(run, frozen)
        if not run.reports and not run.probe_errors and linters.find_failure(run.process):
            # The tests never started. Once the linter is green, their runners must report.
            index = FileIndex(self.project.root, baseline.command.digests)
            if runners := predict_runners(index, contract):
                summary = replace(summary, runners=runners, finished=False)
        return frozen, replace(
            summary,
            outlines=self._build_outlines(frozen, summary) if contract.allow_new else {},
            outputs=outputs,
            support=support,
            linter_pins=earlier.linter_pins,
            watched=watched,
            rewritten=baseline.writes.rewritten,
            traced=tuple(sorted(run.usage.languages)),
            variables=tuple(baseline.command.variables),
        )

    def _build_outlines(self, frozen: FrozenFiles, summary: BaselineRun) -> dict[str, Outline]:
        """Outline each file whose tests the run named, since added ones are told apart by name."""
        if not summary.finished:
            return {}
        named = {get_test_file(test) for test in summary.tests if not test.endswith("::")}
        outlines = {}
        for path in sorted(named.intersection(frozen.files).difference(summary.unloaded)):
            self.deadline.check("reading the tests")
            data = read_present(self.project.root, path)
            if data is None or hash_bytes(data) != frozen.files[path]:
                continue
            if outline := build_outline(path, data):
                outlines[path] = outline
        return outlines

    def _scan(self, scope: Scope) -> FreezeScan:
        project = self.project.take_snapshot(self.deadline)
        frozen = scan_frozen_files(self.project.root, scope, project.listed, self.deadline)
        return FreezeScan(project, frozen)

    def _build_command(self, contract: Contract, scan: FreezeScan) -> ContractCommand:
        root, frozen_paths = self.project.root, scan.frozen.frozen.full_files
        virtualenv_path = virtualenv.find(root, contract.cwd, scan.project.digests)
        named = variables.find_skip_variables(FileIndex(root, frozen_paths))
        return ContractCommand(
            self.project,
            contract,
            scan.project.digests,
            virtualenv=str(virtualenv_path) if virtualenv_path else None,
            toolchain=self.toolchain,
            frozen_paths=frozen_paths,
            variables=[name for name in named if name not in contract.env],
            progress=self.progress,
        )

    def _run_command(
        self, command: ContractCommand, config: Config, preparations: Preparations
    ) -> tuple[Run, Finding | None]:
        contract, started = command.contract, time.monotonic()
        setback = preparations.prepare(command, self.deadline)
        # A smoke test may be frozen red, like any test. Other contracts would show no test at all.
        if setback and (contract.run or setback.kind is not FindingKind.SERVICE_NOT_READY):
            raise Unprepared(contract, setback)
        if contract.build:
            command = replace(command, digests=self.project.take_snapshot(self.deadline).digests)
        command = replace(command, own_addresses=preparations.addresses)
        try:
            run = command.run(self.deadline, leave_out=config.waived)
        except CannotStart as error:
            raise UnusableCommand(contract, f"cannot start: {error}.") from error
        preparations.release(contract)
        if taken := next(find_taken_ports(run), None):
            raise Unprepared(contract, taken)
        _require_usable(contract, run, self.deadline)
        process = run.process._replace(seconds=time.monotonic() - started)
        return replace(run, process=process), setback

    def _has_time_for(self, run: Run) -> bool:
        return self.deadline.remaining > 1.5 * run.process.seconds


def _require_usable(contract: Contract, run: Run, deadline: Deadline) -> None:
    tail = run.process.tail
    if run.process.code is None:
        if _WATCHING.search(f"{contract.run}\n{tail[-2000:]}"):
            raise UnusableCommand(contract, "does not end: it seems to be in watch mode.", tail)
        seconds = min(contract.timeout or deadline.budget, deadline.budget)
        advice = "Raise the contract's timeout or the check_budget_seconds setting."
        raise UnusableCommand(contract, f"did not end within {seconds:g} s. {advice}", tail)
    if cause := rules.find_missing_runner(run):
        raise UnusableCommand(contract, f"cannot start: {cause.rstrip('.')}.")
    if run.reports and not run.cases and not run.unloaded:
        finished = all(report.finished for report in run.reports.values())
        cause = "found no test." if finished else "stopped before any test."
        raise UnusableCommand(contract, cause, tail)
    if contract.junit and not run.reports:
        raise UnusableCommand(contract, f"wrote no report that matches {contract.junit}.", tail)


def _summarize(run: Run, frozen: FrozenFiles) -> BaselineRun:
    # Doctests live in files that the agent must be free to edit.
    cases = [case for case in run.cases if not case.doctest or case.file in frozen.full_files]
    skipped = [case for case in cases if case.outcome in rules.SKIPPED_OUTCOMES]
    return BaselineRun(
        runners=tuple(sorted(run.reports)),
        platform=describe_platform(run),
        finished=all(report.finished for report in run.reports.values()),
        tests=dict(Counter(case.test for case in cases)),
        skipped=dict(Counter(case.test for case in skipped)),
        subtests=rules.count_subtests(cases),
        unloaded=tuple(sorted({unloaded.file for unloaded in run.unloaded})),
        waived=sum(report.left_out for report in run.reports.values()),
    )

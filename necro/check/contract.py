"""One contract within a check: prepare it, run it, scan, and judge."""

import filecmp
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path

from ..contracts.changes import Change
from ..contracts.lock import LockedContract
from ..contracts.results import ContractResult, Finding, FindingKind, Remark, Verdict
from ..errors import CannotStart, OutOfTime
from ..runners import execute
from ..runners.base import Outcome
from ..runners.execute import NO_RUN, Run
from ..state.history import LastRun
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system.deadline import Deadline
from . import remarks, rules
from .added import AddedTests
from .flaky import list_retried_tests
from .launch import ContractCommand, describe_platform
from .options import CheckOptions
from .platforms.excuses import find_excused_tests
from .preparations import Preparations, find_taken_ports
from .scans import RunWrites, ScanSeries
from .stale_builds import BuildMemory

_WORTH_FAILING_FIRST_SECONDS = 5.0  # below this, a second start costs more than it can save
_FAILING_FIRST_TESTS = 20


@dataclass(frozen=True)
class CheckInProgress:
    """What the contracts of one check share."""

    project: Project
    trusted: TrustedLock
    deadline: Deadline
    reserved_seconds: float  # kept back from each run, for the scan after it and the receipt
    options: CheckOptions
    scans: ScanSeries
    preparations: Preparations
    remarks: list[Remark] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)

    def compute_run_deadline(self) -> Deadline:
        deadline = self.deadline.bring_forward(self.reserved_seconds)
        deadline.check("reading the project")
        return deadline


class ContractChecker:
    def __init__(
        self,
        check: CheckInProgress,
        locked: LockedContract,
        last: LastRun | None,
        following: LockedContract | None,
    ) -> None:
        self._check = check
        self._locked = locked
        self._last = last
        self._following = following
        self._is_prepared = not (locked.contract.build or locked.contract.services)

    def check(self) -> ContractResult:
        if self._check.scans.drift.changes:  # an earlier contract's run changed a frozen file
            return build_unjudged_result(self._locked)
        try:
            result = self._judge()
        except CannotStart as error:
            finding = Finding(FindingKind.CANNOT_START, self._locked.contract.run, str(error))
            return self._stop_early([finding])
        if result.verdict is not Verdict.FAIL:
            return result
        from .trouble import blame_surroundings

        return blame_surroundings(result, self._last, self._check.project.root)

    def _judge(self) -> ContractResult:
        """Run the whole contract, unless something short of that shows that it cannot pass now."""
        if findings := self._rerun_last_failures() or self._find_too_slow():
            return self._stop_early(findings)
        if findings := self._prepare():
            return self._stop_early(findings)
        return self._run_and_judge()

    def _stop_early(self, findings: list[Finding]) -> ContractResult:
        return replace(
            build_unjudged_result(self._locked),
            findings=tuple(findings),
            changes=tuple(self._check.scans.drift.changes),
        )

    def _prepare(self) -> list[Finding]:
        """Build the contract and start its services. Return what keeps its tests from running."""
        if self._is_prepared:
            return []
        check, self._is_prepared = self._check, True
        if setback := check.preparations.prepare(
            self._build_command(), check.compute_run_deadline()
        ):
            return [setback]
        if not self._locked.contract.build:
            return []
        writes = check.scans.scan_after(self._locked, NO_RUN)  # runners need the new digests
        return list(rules.check_nothing_written(writes.frozen, writes.others))

    def _run_and_judge(self) -> ContractResult:
        check, command, added = self._check, self._build_command(), self._find_added_tests()
        split = added.run(command, check.compute_run_deadline())
        run = split.frozen
        locked, struck = self._settle_lag(command, run)
        platform = describe_platform(run, format_1=command.format_1)
        same_platform = self._is_same_platform(platform)
        excused = find_excused_tests(
            command, locked, run, check.deadline, same_platform=same_platform
        )
        ended_services = check.preparations.find_ended_services(locked.contract)
        check.preparations.release(locked.contract)
        try:
            writes = check.scans.scan_after(locked, run, self._following)
        except OutOfTime:
            if run.process.code is not None:
                raise
            writes = RunWrites()  # its clean-up took the rest of the time, and it is no pass anyway

        budget = min(locked.contract.timeout or check.deadline.budget, check.deadline.budget)
        observed = rules.Observed(
            run=run,
            budget=budget,
            same_platform=same_platform,
            excused=excused,
            foreign_code=find_foreign_code(check.project, run),
            frozen_touched=writes.frozen,
            changed=writes.others,
        )
        against_added = added.judge(split, budget)
        findings = rules.judge(locked, observed) + against_added
        if findings or not locked.contract.run:  # a test that passes may mean to end its server
            findings += ended_services
        if taken := list(find_taken_ports(run)):  # then no outcome says anything about this code
            findings = [*taken, *(finding for finding in findings if finding.is_about_a_change)]
        if split.added and not against_added and not check.options.read_only:
            added.record_passes(split.added)
        self._add_remarks(locked, run)
        if not same_platform:
            check.remarks.extend(remarks.remark_on_other_platform(excused, platform))
        new_passed = split.added.count(Outcome.PASSED) if split.added else 0
        return replace(
            build_unjudged_result(locked),
            findings=tuple(findings),
            changes=(*check.scans.drift.changes, *struck),
            counts=rules.count_cases(locked, run, new=new_passed),
            seconds=self._preparing_seconds + split.seconds,
            output=run.process.tail,
        )

    @property
    def _preparing_seconds(self) -> float:
        return self._check.preparations.seconds[self._locked.contract.id]

    def _find_added_tests(self) -> AddedTests:
        drift = self._check.scans.drift.contracts[self._locked.contract.id]
        return AddedTests(self._check.trusted, self._locked, drift)

    def _settle_lag(
        self, command: ContractCommand, run: Run
    ) -> tuple[LockedContract, list[Change]]:
        """Return what a lock that is behind asks for, and what the checkout's lock lacks of it."""
        trusted, lag = self._check.trusted, self._check.trusted.lag
        if lag is None:
            return self._locked, []
        from . import behind

        waived, deadline = trusted.lock.config.waived, self._check.compute_run_deadline()
        settled = behind.settle(self._locked, lag, command, run, waived, deadline)
        has_failures = any(rules.find_failures(run))  # then no loss was looked into
        return settled, [] if has_failures else list(behind.find_struck_tests(settled, lag))

    def _is_same_platform(self, platform: str) -> bool:
        approval = self._check.trusted.approval
        if self._locked.baseline.platform == platform:
            return True
        # Where the user froze, another interpreter or a CI variable may be the agent's doing.
        return bool(approval and approval.frozen_here)

    def _add_remarks(self, locked: LockedContract, run: Run) -> None:
        check, scans = self._check, self._check.scans
        memory = BuildMemory(check.project, check.options.read_only)
        project = remarks.ProjectAfterRun(
            check.project.root, check.trusted.lock, scans.snapshot.digests, check.deadline, memory
        )
        check.remarks.extend(remarks.find_remarks(project, locked, run.usage, scans.outputs))
        check.flaky.extend(list_retried_tests(run))

    def _find_too_slow(self) -> list[Finding]:
        if self._last is None or not self._check.options.skip_slow:
            return []
        needed_seconds = self._last.seconds - self._preparing_seconds
        if needed_seconds <= self._check.compute_run_deadline().remaining:
            return []
        command = self._locked.contract.run or self._locked.contract.id
        return [Finding(FindingKind.TOO_SLOW, command, f"{self._last.seconds:.0f}")]

    def _rerun_last_failures(self) -> list[Finding]:
        """Run only what failed last time, if that may save time, and return what is still wrong."""
        check, last = self._check, self._last
        if not (check.options.failed_first and last and last.failing):
            return []
        runners = execute.load_runners(self._locked.baseline.runners)
        can_select = all(runner.selects for runner in runners)
        if last.seconds < _WORTH_FAILING_FIRST_SECONDS or not can_select:
            return []
        deadline = check.compute_run_deadline()
        spare_seconds = deadline.remaining - 1.2 * last.seconds
        if spare_seconds > 0:
            deadline = deadline.limit_to(spare_seconds)
        elif deadline.remaining >= last.seconds:
            return []  # the whole suite fits only if it starts at once

        added = self._find_added_tests()
        only = tuple(filterfalse(added.is_in_grown_file, last.failing))[:_FAILING_FIRST_TESTS]
        if not only:
            return []
        if findings := self._prepare():
            return findings
        run = self._build_command().run(deadline, leave_out=added.never_with_frozen, only=only)
        writes = check.scans.scan_after(self._locked, run)
        findings = list(rules.check_nothing_written(writes.frozen, writes.others))
        if not (find_foreign_code(check.project, run) or any(find_taken_ports(run))):
            findings += (failure for failure in rules.find_failures(run) if failure.test in only)
        if findings:
            findings += check.preparations.find_ended_services(self._locked.contract)
        return findings

    def _build_command(self) -> ContractCommand:
        check, locked = self._check, self._locked
        command = ContractCommand(
            project=check.project,
            contract=locked.contract,
            digests=check.scans.snapshot.digests,
            frozen_paths=locked.frozen.full_files,
            runners=locked.baseline.runners,
            traced=locked.baseline.traced,
            variables=locked.baseline.variables,
            format_1=check.trusted.lock.format == 1,
            cached=not check.options.read_only,
            own_addresses=check.preparations.addresses,
            progress=check.options.progress,
            expected_cases=sum(locked.baseline.tests.values()),
        )
        return command.as_approved(check.trusted.approval)


def build_unjudged_result(locked: LockedContract) -> ContractResult:
    contract, evidence = locked.contract, locked.baseline.evidence
    return ContractResult(contract.id, contract.run, evidence, services=contract.services)


def find_foreign_code(project: Project, run: Run) -> dict[str, str]:
    """Map each of the project's modules that was loaded from a differing copy to that copy."""
    loaded: dict[str, str] = {}
    for report in run.reports.values():
        loaded.update(report.foreign_code)
    return {
        ours: theirs
        for ours, theirs in loaded.items()
        if not _has_same_bytes(project.root / ours, theirs)
    }


def _has_same_bytes(ours: Path, theirs: str) -> bool:
    filecmp.clear_cache()
    try:
        return filecmp.cmp(ours, theirs, shallow=False)
    except OSError:  # a copy that cannot be compared counts as foreign
        return False

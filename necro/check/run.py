"""Scan, run, scan, judge: the one path that the gate, `check` and `verify` all take."""

import filecmp
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

from ..contracts.changes import Change
from ..contracts.lock import Lock, LockedContract
from ..contracts.results import CheckResult, ContractResult, Finding, FindingKind, Remark, Verdict
from ..errors import CannotStart, NecroError
from ..receipt import store
from ..runners import execute
from ..runners.base import Outcome
from ..runners.execute import Run
from ..state import history
from ..state.history import LastRun
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system import storage
from ..system.deadline import Deadline
from ..tree.snapshot import EMPTY_SNAPSHOT, Snapshot
from . import proposed, remarks, rules
from .added import AddedTests
from .launch import ContractCommand, Progress, describe_platform, ignore_progress
from .platforms.excuses import find_excused_tests
from .scans import RunWrites, ScanSeries

_WORTH_FAILING_FIRST_SECONDS = 5.0  # below this, a second start costs more than it can save
_FAILING_FIRST_TESTS = 20


@dataclass(frozen=True)
class CheckOptions:
    read_only: bool = False  # for verify: use no cache and write nothing
    skip_slow: bool = False  # do not start a contract that last took longer than there is left
    failed_first: bool = False  # run what failed last time first, and stop if it still fails
    as_proposed: bool = False  # if frozen files have changed, also run the tests as they are now
    progress: Progress = ignore_progress


@dataclass(frozen=True)
class CheckRun:
    result: CheckResult
    snapshot: Snapshot = EMPTY_SNAPSHOT  # the project that the result is about


def run_check(
    project: Project, trusted: TrustedLock, deadline: Deadline, options: CheckOptions
) -> CheckRun:
    """Run and judge every contract. A pass leaves a receipt, unless the check is read-only."""
    try:
        with storage.hold_file_lock(project.root, deadline, "another check of this project"):
            check = _Checker(project, trusted, deadline, options).check()
            if not options.read_only and _has_only_refreshed_files(trusted, check.result):
                check = _Checker(project, trusted, deadline, options).check()
            return check
    except NecroError as error:
        unjudged = tuple(map(_build_unjudged_result, trusted.lock.contracts))
        return CheckRun(CheckResult(unjudged, unchecked_reason=str(error)))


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


def add_receipt(
    project: Project, lock: Lock, passed: CheckResult, scans: ScanSeries
) -> CheckResult:
    try:
        receipt = store.issue(project, lock, passed, scans.snapshot, scans.outputs)
    except (NecroError, OSError) as error:
        reason = f"the tests pass, but no receipt was left: {error}"
        return replace(passed, unchecked_reason=reason)
    return replace(passed, receipt=receipt)


def _has_only_refreshed_files(trusted: TrustedLock, result: CheckResult) -> bool:
    """Tell whether all would pass, but that a run brought a committed build up to date."""
    if result.changes or not result.findings:
        return False
    return all(
        finding.kind is FindingKind.CHANGED_IN_RUN
        and locked.scope.rewritten.matches(finding.subject)
        for locked, contract in zip(trusted.lock.contracts, result.contracts, strict=True)
        for finding in contract.findings
    )


class _Checker:
    """One check of one project."""

    def __init__(
        self, project: Project, trusted: TrustedLock, deadline: Deadline, options: CheckOptions
    ) -> None:
        self._project = project
        self._trusted = trusted
        self._deadline = deadline
        self._options = options
        self._last_runs: Mapping[str, LastRun] = {}
        if not options.read_only:
            self._last_runs = history.read(project).get_runs(trusted.lock.hash)
        self._remarks: list[Remark] = []
        left_before_scan = deadline.remaining
        self._scans = ScanSeries(project, trusted, deadline, cached=not options.read_only)
        # Time is kept back for the scan after a run and for the receipt, going by the first scan.
        scan_seconds = left_before_scan - deadline.remaining
        self._reserved_seconds = min(deadline.budget / 4, 0.3 + 1.5 * scan_seconds)

    def check(self) -> CheckRun:
        had_changed = bool(self._scans.drift.changes)
        result = self._judge()
        if self._options.as_proposed and had_changed:
            result = replace(result, proposed=self._run_as_proposed())
        if not self._options.read_only:
            result = self._record(result)
        return CheckRun(result, self._scans.snapshot)

    def _judge(self) -> CheckResult:
        return self._report_tampering() if self._scans.drift.changes else self._check_contracts()

    def _run_as_proposed(self) -> CheckResult | None:
        drift = self._scans.drift
        if drift.setup_changes or any(each.scan.unreadable for each in drift.contracts.values()):
            return None
        adopted = proposed.adopt_changes(self._trusted, drift)
        result = _Checker(self._project, adopted, self._deadline, self._options)._judge()
        return proposed.set_losses_apart(result, self._trusted, drift)

    def _report_tampering(self) -> CheckResult:
        """Return the result for frozen files that have changed, in which case nothing is run."""
        drift, results = self._scans.drift, []
        for locked in self._trusted.lock.contracts:
            changes = drift.setup_changes + drift.contracts[locked.contract.id].changes
            results.append(replace(_build_unjudged_result(locked), changes=changes))
        return CheckResult(tuple(results), drift.notes)

    def _check_contracts(self) -> CheckResult:
        results = tuple(map(self._check_contract, self._trusted.lock.contracts))
        passed_before = None
        if self._last_runs:
            passed_before = sum(run.passed for run in self._last_runs.values())
        return CheckResult(
            results,
            self._scans.drift.notes,
            passed_before=passed_before,
            remarks=tuple(dict.fromkeys(self._remarks)),
        )

    def _check_contract(self, locked: LockedContract) -> ContractResult:
        unjudged = _build_unjudged_result(locked)
        if self._scans.drift.changes:  # an earlier contract's run changed a frozen file
            return unjudged
        try:
            if findings := self._find_reasons_to_stop_early(locked):
                return replace(
                    unjudged, findings=findings, changes=tuple(self._scans.drift.changes)
                )
            return self._run_and_judge(locked)
        except CannotStart as error:
            finding = Finding(FindingKind.CANNOT_START, locked.contract.run, str(error))
            return replace(unjudged, findings=(finding,))

    def _run_and_judge(self, locked: LockedContract) -> ContractResult:
        command = self._build_command(locked)
        added = self._find_added_tests(locked)
        split = added.run(command, self._compute_run_deadline())
        run = split.frozen
        locked, struck = self._settle_lag(locked, command, run)
        platform = describe_platform(run, format_1=command.format_1)
        same_platform = self._is_same_platform(locked, platform)
        excused = find_excused_tests(
            command, locked, run, self._deadline, same_platform=same_platform
        )
        writes = self._scans.scan_after(locked.scope, run)

        observed = self._observe(locked, run, writes, same_platform, excused)
        findings = rules.judge(locked, observed)
        against_added = added.judge(split, observed.budget)
        findings += against_added
        new_passed = split.added.count(Outcome.PASSED) if split.added else 0
        if split.added and not against_added and not self._options.read_only:
            added.record_passes(split.added)
        self._add_remarks(locked, run)
        if not same_platform:
            self._remarks += remarks.remark_on_other_platform(excused, platform)
        return replace(
            _build_unjudged_result(locked),
            findings=tuple(findings),
            changes=(*self._scans.drift.changes, *struck),
            counts=rules.count_cases(locked, run, new=new_passed),
            seconds=split.seconds,
            output=run.process.tail,
        )

    def _find_added_tests(self, locked: LockedContract) -> AddedTests:
        return AddedTests(self._trusted, locked, self._scans.drift.contracts[locked.contract.id])

    def _settle_lag(
        self, locked: LockedContract, command: ContractCommand, run: Run
    ) -> tuple[LockedContract, list[Change]]:
        """Return what a lock that is behind asks for, and what the checkout's lock lacks of it."""
        lag = self._trusted.lag
        if lag is None:
            return locked, []
        from . import behind

        waived = self._trusted.lock.config.waived
        settled = behind.settle(locked, lag, command, run, waived, self._compute_run_deadline())
        has_failures = any(rules.find_failures(run))  # then no loss was looked into
        return settled, [] if has_failures else list(behind.find_struck_tests(settled, lag))

    def _is_same_platform(self, locked: LockedContract, platform: str) -> bool:
        approval = self._trusted.approval
        if locked.baseline.platform == platform:
            return True
        # Where the user froze, another interpreter or a CI variable may be the agent's doing.
        return bool(approval and approval.frozen_here)

    def _observe(
        self,
        locked: LockedContract,
        run: Run,
        writes: RunWrites,
        same_platform: bool,
        excused: frozenset[str],
    ) -> rules.Observed:
        budget = self._deadline.budget
        return rules.Observed(
            run=run,
            budget=min(locked.contract.timeout or budget, budget),
            same_platform=same_platform,
            excused=excused,
            foreign_code=find_foreign_code(self._project, run),
            frozen_touched=writes.frozen,
            changed=writes.others,
        )

    def _add_remarks(self, locked: LockedContract, run: Run) -> None:
        project = remarks.ProjectAfterRun(
            self._project.root, self._trusted.lock, self._scans.snapshot.digests, self._deadline
        )
        self._remarks += remarks.find_remarks(project, locked, run.usage, self._scans.outputs)

    def _find_reasons_to_stop_early(self, locked: LockedContract) -> tuple[Finding, ...]:
        """Return why a full run is not worth starting. That can show a failure, never a pass."""
        last = self._last_runs.get(locked.contract.id)
        if last is None:
            return ()
        if findings := self._rerun_last_failures(locked, last):
            return findings
        if self._options.skip_slow and last.seconds > self._compute_run_deadline().remaining:
            return (Finding(FindingKind.TOO_SLOW, locked.contract.run, f"{last.seconds:.0f}"),)
        return ()

    def _rerun_last_failures(self, locked: LockedContract, last: LastRun) -> tuple[Finding, ...]:
        """Run only what failed last time, if that may save time, and return what is still wrong."""
        runners = execute.load_runners(locked.baseline.runners)
        can_select = all(runner.selects for runner in runners)
        is_slow = last.seconds >= _WORTH_FAILING_FIRST_SECONDS
        if not (self._options.failed_first and last.failing and is_slow and can_select):
            return ()
        deadline = self._compute_run_deadline()
        spare_seconds = deadline.remaining - 1.2 * last.seconds
        if spare_seconds > 0:
            deadline = deadline.limit_to(spare_seconds)
        elif deadline.remaining >= last.seconds:
            return ()  # the whole suite fits only if it starts at once

        added = self._find_added_tests(locked)
        only = tuple(filterfalse(added.is_in_grown_file, last.failing))[:_FAILING_FIRST_TESTS]
        if not only:
            return ()
        leave_out = added.never_with_frozen
        run = self._build_command(locked).run(deadline, leave_out=leave_out, only=only)
        writes = self._scans.scan_after(locked.scope, run)
        findings = list(rules.check_nothing_written(writes.frozen, writes.others))
        if not find_foreign_code(self._project, run):
            findings += (failure for failure in rules.find_failures(run) if failure.test in only)
        return tuple(findings)

    def _build_command(self, locked: LockedContract) -> ContractCommand:
        approval = self._trusted.approval
        virtualenv = approval.virtualenvs.get(locked.contract.id) if approval else None
        return ContractCommand(
            project=self._project,
            contract=locked.contract,
            digests=self._scans.snapshot.digests,
            frozen_paths=locked.frozen.full_files,
            runners=locked.baseline.runners,
            traced=locked.baseline.traced,
            variables=locked.baseline.variables,
            format_1=self._trusted.lock.format == 1,
            virtualenv=virtualenv,
            cached=not self._options.read_only,
            progress=self._options.progress,
            expected_cases=sum(locked.baseline.tests.values()),
        )

    def _compute_run_deadline(self) -> Deadline:
        deadline = self._deadline.bring_forward(self._reserved_seconds)
        deadline.check("reading the project")
        return deadline

    def _record(self, result: CheckResult) -> CheckResult:
        """Save the result in the history, and return it with the receipt that a pass leaves."""
        if result.verdict is Verdict.PASS:
            result = add_receipt(self._project, self._trusted.lock, result, self._scans)
        history.record(self._project, self._trusted.lock.hash, result)
        self._project.save_snapshot()
        return result


def _build_unjudged_result(locked: LockedContract) -> ContractResult:
    return ContractResult(locked.contract.id, locked.contract.run, locked.baseline.evidence)


def _has_same_bytes(ours: Path, theirs: str) -> bool:
    filecmp.clear_cache()
    try:
        return filecmp.cmp(ours, theirs, shallow=False)
    except OSError:  # a copy that cannot be compared counts as foreign
        return False

"""Scan, run, scan, judge: the one path that the gate, `check` and `verify` all take."""

import filecmp
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..contracts.lock import LockedContract
from ..contracts.results import CheckResult, ContractResult, Finding, FindingKind, Verdict
from ..errors import CannotStart, NecroError
from ..integrity import drift
from ..integrity.drift import Drift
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
from ..tree import git, snapshot
from ..tree.kinds import is_code
from ..tree.snapshot import EMPTY_SNAPSHOT, Snapshot
from . import rules
from .launch import ContractCommand, Progress, describe_platform, ignore_progress, list_loaded_files

_WORTH_FAILING_FIRST_SECONDS = 5.0  # below this, a second start costs more than it can save
_FAILING_FIRST_TESTS = 20


@dataclass(frozen=True)
class CheckOptions:
    read_only: bool = False  # for verify: use no cache and write nothing
    skip_slow: bool = False  # do not start a contract that last took longer than there is left
    failed_first: bool = False  # run what failed last time first, and stop if it still fails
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
            return _Checker(project, trusted, deadline, options).check()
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


class _Checker:
    """One check of one project. It keeps the latest scan, which each run is compared with."""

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
        self._snapshot = EMPTY_SNAPSHOT  # the project at the latest scan
        self._drift = Drift((), {})  # the frozen files at the latest scan
        self._outputs: set[str] = set()  # the files that the runs wrote, and were allowed to
        self._reserved_seconds = 0.0

    def check(self) -> CheckRun:
        self._scan()
        self._reserve_time_to_finish()
        result = self._report_tampering() if self._drift.changes else self._check_contracts()
        if not self._options.read_only:
            result = self._record(result)
        return CheckRun(result, self._snapshot)

    def _report_tampering(self) -> CheckResult:
        """Return the result for frozen files that have changed, in which case nothing is run."""
        results = []
        for locked in self._trusted.lock.contracts:
            changes = self._drift.setup_changes + self._drift.contracts[locked.contract.id].changes
            results.append(replace(_build_unjudged_result(locked), changes=changes))
        return CheckResult(tuple(results), self._drift.notes)

    def _check_contracts(self) -> CheckResult:
        results = tuple(map(self._check_contract, self._trusted.lock.contracts))
        passed_before = None
        if self._last_runs:
            passed_before = sum(run.passed for run in self._last_runs.values())
        return CheckResult(results, self._drift.notes, passed_before=passed_before)

    def _check_contract(self, locked: LockedContract) -> ContractResult:
        unjudged = _build_unjudged_result(locked)
        if self._drift.changes:  # an earlier contract's run changed a frozen file
            return unjudged
        try:
            if findings := self._find_reasons_to_stop_early(locked):
                return replace(unjudged, findings=findings)
            return self._run_and_judge(locked)
        except CannotStart as error:
            finding = Finding(FindingKind.CANNOT_START, locked.contract.run, str(error))
            return replace(unjudged, findings=(finding,))

    def _run_and_judge(self, locked: LockedContract) -> ContractResult:
        snapshot_before, drift_before = self._snapshot, self._drift
        run, new_tests_run = self._run_in_full(locked)
        self._scan(list_loaded_files(run))

        observed = self._compare_scans(locked, run, snapshot_before, drift_before)
        findings = rules.judge(locked, observed)
        seconds = run.process.seconds
        new_passed = 0
        if new_tests_run:
            findings += rules.judge_new_tests(locked, new_tests_run, observed.budget)
            seconds += new_tests_run.process.seconds
            new_passed = new_tests_run.count(Outcome.PASSED)
        return replace(
            _build_unjudged_result(locked),
            findings=tuple(findings),
            changes=tuple(self._drift.changes),
            counts=rules.count_cases(locked, run, new=new_passed),
            seconds=seconds,
            output=run.process.tail,
        )

    def _scan(self, loaded: Collection[str] = ()) -> None:
        """Scan the project and its frozen files. `loaded` names the files that a runner loaded."""
        root, deadline = self._project.root, self._deadline
        if self._options.read_only:
            self._snapshot = snapshot.take(root, deadline, self._snapshot)
        else:
            self._snapshot = self._project.take_snapshot(deadline)
        self._drift = drift.find(root, self._trusted, deadline, self._snapshot.listed, loaded)

    def _run_in_full(self, locked: LockedContract) -> tuple[Run, Run | None]:
        """Run the frozen tests, and then, on their own, any that were added under allow_new."""
        waived = self._trusted.lock.config.waived
        new_files = self._drift.contracts[locked.contract.id].new_files
        command = self._build_command(locked)
        deadline = self._compute_run_deadline()
        run = command.run(deadline, leave_out=(*waived, *new_files))
        new_tests = tuple(filter(is_code, new_files))
        if not new_tests:
            return run, None
        return run, command.run(deadline, leave_out=waived, only=new_tests)

    def _compare_scans(
        self, locked: LockedContract, run: Run, snapshot_before: Snapshot, drift_before: Drift
    ) -> rules.Observed:
        """Gather what the rules need to know of a run, and note its outputs for the receipt."""
        written = self._snapshot.list_written_since(snapshot_before)
        untracked = self._find_untracked(written)
        for path in written:
            if rules.run_may_write(locked.scope, path, untracked=path in untracked):
                self._outputs.add(path)
        approval, budget = self._trusted.approval, self._deadline.budget
        frozen_here = bool(approval and approval.frozen_here)
        return rules.Observed(
            run=run,
            budget=min(locked.contract.timeout or budget, budget),
            same_platform=frozen_here or describe_platform(run) == locked.baseline.platform,
            foreign_code=find_foreign_code(self._project, run),
            frozen_touched=self._drift.list_touched_since(drift_before),
            changed=self._snapshot.list_changed_since(snapshot_before),
            untracked=untracked,
        )

    def _find_untracked(self, paths: Collection[str]) -> set[str]:
        if not paths:
            return set()  # with no need to start git
        tracked = git.list_tracked(self._project.root, deadline=self._deadline) or ()
        return {path for path in paths if path not in tracked}

    def _find_reasons_to_stop_early(self, locked: LockedContract) -> tuple[Finding, ...]:
        """Return why a full run is not worth starting. That can show a failure, never a pass."""
        last = self._last_runs.get(locked.contract.id)
        if last is None:
            return ()
        if failures := self._rerun_last_failures(locked, last):
            return failures
        if self._options.skip_slow and last.seconds > self._compute_run_deadline().remaining:
            return (Finding(FindingKind.TOO_SLOW, locked.contract.run, f"{last.seconds:.0f}"),)
        return ()

    def _rerun_last_failures(self, locked: LockedContract, last: LastRun) -> tuple[Finding, ...]:
        """Run only what failed last time, if that may save time, and return what still fails."""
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

        only = last.failing[:_FAILING_FIRST_TESTS]
        new_files = self._drift.contracts[locked.contract.id].new_files
        leave_out = (*self._trusted.lock.config.waived, *new_files)
        run = self._build_command(locked).run(deadline, leave_out=leave_out, only=only)
        self._scan()
        if find_foreign_code(self._project, run):
            return ()
        return tuple(failure for failure in rules.find_failures(run) if failure.test in only)

    def _build_command(self, locked: LockedContract) -> ContractCommand:
        approval = self._trusted.approval
        virtualenv = approval.virtualenvs.get(locked.contract.id) if approval else None
        return ContractCommand(
            project=self._project,
            contract=locked.contract,
            digests=self._snapshot.digests,
            frozen_paths=locked.frozen.full_files,
            runners=locked.baseline.runners,
            virtualenv=virtualenv,
            cached=not self._options.read_only,
            progress=self._options.progress,
            expected_cases=sum(locked.baseline.tests.values()),
        )

    def _reserve_time_to_finish(self) -> None:
        """Keep back time for the scan after a run and for the receipt, going by the first scan."""
        budget = self._deadline.budget
        spent = budget - self._deadline.remaining
        self._reserved_seconds = min(budget / 4, 0.3 + 1.5 * spent)

    def _compute_run_deadline(self) -> Deadline:
        deadline = self._deadline.bring_forward(self._reserved_seconds)
        deadline.check("reading the project")
        return deadline

    def _record(self, result: CheckResult) -> CheckResult:
        """Save the result in the history, and return it with the receipt that a pass leaves."""
        if result.verdict is Verdict.PASS:
            result = self._add_receipt(result)
        history.record(self._project, self._trusted.lock.hash, result)
        self._project.save_snapshot()
        return result

    def _add_receipt(self, result: CheckResult) -> CheckResult:
        lock = self._trusted.lock
        try:
            receipt = store.issue(self._project, lock, result, self._snapshot, self._outputs)
        except (NecroError, OSError) as error:
            reason = f"the tests pass, but no receipt was left: {error}"
            return replace(result, unchecked_reason=reason)
        return replace(result, receipt=receipt)


def _build_unjudged_result(locked: LockedContract) -> ContractResult:
    return ContractResult(locked.contract.id, locked.contract.run, locked.baseline.evidence)


def _has_same_bytes(ours: Path, theirs: str) -> bool:
    filecmp.clear_cache()
    try:
        return filecmp.cmp(ours, theirs, shallow=False)
    except OSError:  # a copy that cannot be compared counts as foreign
        return False

"""Snapshot, run, snapshot, judge: the one path that the gate, check and verify all take."""

import filecmp
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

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
    read_only: bool = False  # verify: use no cache and write nothing
    skip_slow: bool = False  # do not start a contract that last took longer than there is left
    failed_first: bool = False
    progress: Progress = ignore_progress


@dataclass(frozen=True)
class CheckRun:
    result: CheckResult
    snapshot: Snapshot = EMPTY_SNAPSHOT  # the project that the result is about


def run_check(
    project: Project, trust: TrustedLock, deadline: Deadline, plan: CheckOptions
) -> CheckRun:
    try:
        with storage.hold_file_lock(project.root, deadline, "another check of this project"):
            return _Check(project, trust, deadline, plan).all_contracts()
    except NecroError as error:
        return CheckRun(CheckResult(_unjudged(trust), unchecked_reason=str(error)))


def _unjudged(trust: TrustedLock) -> tuple[ContractResult, ...]:
    return tuple(
        ContractResult(f.contract.id, f.contract.run, f.baseline.evidence)
        for f in trust.lock.contracts
    )


def build_tampered_result(trust: TrustedLock, found: Drift) -> CheckResult:
    """The result when frozen files have changed, in which case nothing is run."""
    contract_results = (
        replace(j, changes=found.setup_changes + found.contracts[j.id].changes)
        for j in _unjudged(trust)
    )
    return CheckResult(tuple(contract_results), found.notes)


class _Check:
    def __init__(
        self, project: Project, trust: TrustedLock, deadline: Deadline, plan: CheckOptions
    ) -> None:
        self._project, self._trust, self._deadline, self._plan = project, trust, deadline, plan
        self._last = {} if plan.read_only else history.read(project).get_runs(trust.lock.hash)
        self._written: set[str] = set()
        self._snapshot = EMPTY_SNAPSHOT
        self._look()
        # The run must end early enough for a second look and a receipt.
        self._reserve = min(deadline.budget / 4, 0.3 + 1.5 * (deadline.budget - deadline.remaining))

    def all_contracts(self) -> CheckRun:
        if self._drift.changes:
            return self._ended(build_tampered_result(self._trust, self._drift))
        pairs = zip(self._trust.lock.contracts, _unjudged(self._trust), strict=True)
        contract_results = tuple(self._contract(frozen, blank) for frozen, blank in pairs)
        before = sum(run.passed for run in self._last.values()) if self._last else None
        return self._ended(CheckResult(contract_results, self._drift.notes, passed_before=before))

    def _ended(self, result: CheckResult) -> CheckRun:
        return CheckRun(result if self._plan.read_only else self._recorded(result), self._snapshot)

    def _look(self, loaded: Collection[str] = ()) -> None:
        root = self._project.root
        if self._plan.read_only:
            self._snapshot = snapshot.take(root, self._deadline, self._snapshot)
        else:
            self._snapshot = self._project.take_snapshot(self._deadline)
        self._drift = drift.find(root, self._trust, self._deadline, self._snapshot.listed, loaded)

    def _contract(self, locked: LockedContract, blank: ContractResult) -> ContractResult:
        if self._drift.changes:  # an earlier contract's run did that
            return blank
        last = self._last.get(locked.contract.id)
        try:
            if last and (failures := self._still_failing(locked, last)):
                return replace(blank, findings=failures)
            if last and self._plan.skip_slow and last.seconds > self._time_to_run().remaining:
                slow = Finding(FindingKind.TOO_SLOW, locked.contract.run, f"{last.seconds:.0f}")
                return replace(blank, findings=(slow,))
            return self._in_full(locked, blank)
        except CannotStart as error:
            finding = Finding(FindingKind.CANNOT_START, locked.contract.run, str(error))
            return replace(blank, findings=(finding,))

    def _in_full(self, locked: LockedContract, blank: ContractResult) -> ContractResult:
        before, frozen_before = self._snapshot, self._drift
        waived = self._trust.lock.config.waived
        new_files = self._drift.contracts[locked.contract.id].new_files
        trial, deadline = self._trial(locked), self._time_to_run()
        run = trial.run(deadline, leave_out=(*waived, *new_files))
        new_tests = tuple(filter(is_code, new_files))
        extra = trial.run(deadline, leave_out=waived, only=new_tests) if new_tests else None

        self._look(list_loaded_files(run))
        observed = self._observed(locked, run, before, frozen_before)
        findings = rules.judge(locked, observed)
        findings += rules.new_tests_pass(locked, extra, observed.budget) if extra else ()
        new = extra.count(Outcome.PASSED) if extra else 0
        return replace(
            blank,
            findings=tuple(findings),
            changes=tuple(self._drift.changes),
            counts=rules.count_cases(locked, run, new=new),
            seconds=run.process.seconds + (extra.process.seconds if extra else 0),
            output=run.process.tail,
        )

    def _observed(
        self, locked: LockedContract, run: Run, before: Snapshot, frozen_before: Drift
    ) -> rules.Observed:
        root, approval = self._project.root, self._trust.approval
        written = self._snapshot.list_written_since(before)
        tracked = (git.list_tracked(root, deadline=self._deadline) or ()) if written else ()
        untracked = {path for path in written if path not in tracked}
        self._written.update(
            p for p in written if rules.run_may_write(locked.scope, p, untracked=p in untracked)
        )
        return rules.Observed(
            run=run,
            budget=min(locked.contract.timeout or self._deadline.budget, self._deadline.budget),
            same_platform=bool(approval and approval.frozen_here)
            or describe_platform(run) == locked.baseline.platform,
            foreign_code=find_foreign_code(self._project, run),
            frozen_touched=self._drift.list_touched_since(frozen_before),
            changed=self._snapshot.list_changed_since(before),
            untracked=untracked,
        )

    def _still_failing(self, locked: LockedContract, last: LastRun) -> tuple[Finding, ...]:
        """Run only what failed last time. That can show a failure, and never a pass."""
        runners = execute.load_runners(locked.baseline.runners)
        worthwhile = last.failing and last.seconds >= _WORTH_FAILING_FIRST_SECONDS
        if not (self._plan.failed_first and worthwhile and all(r.selects for r in runners)):
            return ()
        deadline = self._time_to_run()
        if (spare := deadline.remaining - 1.2 * last.seconds) > 0:
            deadline = deadline.limit_to(spare)
        elif deadline.remaining >= last.seconds:
            return ()  # the whole suite fits only if it starts now
        only = last.failing[:_FAILING_FIRST_TESTS]
        new_files = self._drift.contracts[locked.contract.id].new_files
        leave_out = (*self._trust.lock.config.waived, *new_files)
        run = self._trial(locked).run(deadline, leave_out=leave_out, only=only)
        self._look()
        failures = tuple(f for f in rules.find_failures(run) if f.test in only)
        return () if find_foreign_code(self._project, run) else failures

    def _trial(self, locked: LockedContract) -> ContractCommand:
        approval = self._trust.approval
        return ContractCommand(
            project=self._project,
            contract=locked.contract,
            digests=self._snapshot.digests,
            frozen_paths=locked.frozen.full_files,
            runners=locked.baseline.runners,
            virtualenv=approval.virtualenvs.get(locked.contract.id) if approval else None,
            cached=not self._plan.read_only,
            progress=self._plan.progress,
            expected_cases=sum(locked.baseline.tests.values()),
        )

    def _time_to_run(self) -> Deadline:
        deadline = self._deadline.bring_forward(self._reserve)
        deadline.check("reading the project")
        return deadline

    def _recorded(self, result: CheckResult) -> CheckResult:
        lock = self._trust.lock
        if result.verdict is Verdict.PASS:
            try:
                name = store.issue(self._project, lock, result, self._snapshot, self._written)
                result = replace(result, receipt=name)
            except (NecroError, OSError) as error:
                result = replace(
                    result, unchecked_reason=f"the tests pass, but no receipt was left: {error}"
                )
        history.record(self._project, lock.hash, result)
        self._project.save_snapshot()
        return result


def find_foreign_code(project: Project, run: Run) -> dict[str, str]:
    """The project's modules that were loaded from elsewhere with other bytes."""
    found = {ours: theirs for r in run.reports.values() for ours, theirs in r.foreign_code.items()}
    for ours, theirs in list(found.items()):
        filecmp.clear_cache()
        with suppress(OSError):
            if filecmp.cmp(project.root / ours, theirs, shallow=False):
                del found[ours]
    return found

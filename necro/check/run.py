"""Snapshot, run, snapshot, judge: the one path that the gate, check and verify all take."""

import filecmp
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from ..contracts.lock import Frozen
from ..contracts.results import Fault, Finding, Judgement, Result, Verdict
from ..errors import CannotStart, NecroError
from ..integrity import drift
from ..integrity.drift import Drift
from ..receipt import store as receipts
from ..runners import execute
from ..runners.base import Outcome
from ..runners.execute import Run
from ..state import history
from ..state.history import LastRun
from ..state.project import Project
from ..state.trust import Trust
from ..system import storage
from ..system.deadline import Deadline
from ..tree import git, snapshot
from ..tree.kinds import is_code
from ..tree.snapshot import NOTHING, Snapshot
from . import rules as verdict
from .launch import Progress, Trial, loaded_in, no_progress, platform_of

_WORTH_FAILING_FIRST_SECONDS = 5.0  # below this, a second start costs more than it can save
_FAILING_FIRST_TESTS = 20


@dataclass(frozen=True)
class Plan:
    audit: bool = False  # verify: use no cache and write nothing
    skip_slow: bool = False  # do not start a contract that last took longer than there is left
    failed_first: bool = False
    progress: Progress = no_progress


@dataclass(frozen=True)
class Checked:
    result: Result
    snapshot: Snapshot = NOTHING  # the project that the result is about


def check(project: Project, trust: Trust, deadline: Deadline, plan: Plan) -> Checked:
    try:
        with storage.exclusive(project.root, deadline, "another check of this project"):
            return _Check(project, trust, deadline, plan).all_contracts()
    except NecroError as error:
        return Checked(Result(_unjudged(trust), obstacle=str(error)))


def _unjudged(trust: Trust) -> tuple[Judgement, ...]:
    return tuple(
        Judgement(f.contract.id, f.contract.run, f.seen.evidence) for f in trust.lock.frozen
    )


def tampered(trust: Trust, found: Drift) -> Result:
    """The result when frozen files have changed, in which case nothing is run."""
    judgements = (
        replace(j, changes=found.own + found.contracts[j.id].changes) for j in _unjudged(trust)
    )
    return Result(tuple(judgements), found.notes)


class _Check:
    def __init__(self, project: Project, trust: Trust, deadline: Deadline, plan: Plan) -> None:
        self._project, self._trust, self._deadline, self._plan = project, trust, deadline, plan
        self._last = {} if plan.audit else history.read(project).runs_of(trust.lock.hash)
        self._written: set[str] = set()
        self._snapshot = NOTHING
        self._look()
        # The run must end early enough for a second look and a receipt.
        self._reserve = min(deadline.budget / 4, 0.3 + 1.5 * (deadline.budget - deadline.remaining))

    def all_contracts(self) -> Checked:
        if self._drift.changes:
            return self._ended(tampered(self._trust, self._drift))
        pairs = zip(self._trust.lock.frozen, _unjudged(self._trust), strict=True)
        judgements = tuple(self._contract(frozen, blank) for frozen, blank in pairs)
        before = sum(run.passed for run in self._last.values()) if self._last else None
        return self._ended(Result(judgements, self._drift.notes, passed_before=before))

    def _ended(self, result: Result) -> Checked:
        return Checked(result if self._plan.audit else self._recorded(result), self._snapshot)

    def _look(self, loaded: Collection[str] = ()) -> None:
        root = self._project.root
        if self._plan.audit:
            self._snapshot = snapshot.take(root, self._deadline, self._snapshot)
        else:
            self._snapshot = self._project.snapshot(self._deadline)
        self._drift = drift.find(root, self._trust, self._deadline, self._snapshot.listed, loaded)

    def _contract(self, frozen: Frozen, blank: Judgement) -> Judgement:
        if self._drift.changes:  # an earlier contract's run did that
            return blank
        last = self._last.get(frozen.contract.id)
        try:
            if last and (failures := self._still_failing(frozen, last)):
                return replace(blank, findings=failures)
            if last and self._plan.skip_slow and last.seconds > self._time_to_run().remaining:
                slow = Finding(Fault.TOO_SLOW, frozen.contract.run, f"{last.seconds:.0f}")
                return replace(blank, findings=(slow,))
            return self._in_full(frozen, blank)
        except CannotStart as error:
            finding = Finding(Fault.CANNOT_START, frozen.contract.run, str(error))
            return replace(blank, findings=(finding,))

    def _in_full(self, frozen: Frozen, blank: Judgement) -> Judgement:
        before, frozen_before = self._snapshot, self._drift
        waived = self._trust.lock.config.waived
        new_files = self._drift.contracts[frozen.contract.id].new_files
        trial, deadline = self._trial(frozen), self._time_to_run()
        run = trial.run(deadline, leave_out=(*waived, *new_files))
        new_tests = tuple(filter(is_code, new_files))
        extra = trial.run(deadline, leave_out=waived, only=new_tests) if new_tests else None

        self._look(loaded_in(run))
        observed = self._observed(frozen, run, before, frozen_before)
        findings = verdict.findings(frozen, observed)
        findings += verdict.new_tests_pass(frozen, extra, observed.budget) if extra else ()
        new = extra.count(Outcome.PASSED) if extra else 0
        return replace(
            blank,
            findings=tuple(findings),
            changes=tuple(self._drift.changes),
            counts=verdict.counts(frozen, run, new=new),
            seconds=run.ended.seconds + (extra.ended.seconds if extra else 0),
            output=run.ended.tail,
        )

    def _observed(
        self, frozen: Frozen, run: Run, before: Snapshot, frozen_before: Drift
    ) -> verdict.Observed:
        root, approval = self._project.root, self._trust.approval
        written = self._snapshot.written_since(before)
        tracked = (git.tracked(root, deadline=self._deadline) or ()) if written else ()
        untracked = {path for path in written if path not in tracked}
        self._written.update(
            p for p in written if verdict.run_may_write(frozen.scope, p, untracked=p in untracked)
        )
        return verdict.Observed(
            run=run,
            budget=min(frozen.contract.timeout or self._deadline.budget, self._deadline.budget),
            same_platform=bool(approval and approval.frozen_here)
            or platform_of(run) == frozen.seen.platform,
            foreign_code=foreign_code(self._project, run),
            frozen_touched=self._drift.touched_since(frozen_before),
            changed=self._snapshot.changed_since(before),
            untracked=untracked,
        )

    def _still_failing(self, frozen: Frozen, last: LastRun) -> tuple[Finding, ...]:
        """Run only what failed last time. That can show a failure, and never a pass."""
        runners = execute.named(frozen.seen.runners)
        worthwhile = last.failing and last.seconds >= _WORTH_FAILING_FIRST_SECONDS
        if not (self._plan.failed_first and worthwhile and all(r.selects for r in runners)):
            return ()
        deadline = self._time_to_run()
        if (spare := deadline.remaining - 1.2 * last.seconds) > 0:
            deadline = deadline.within(spare)
        elif deadline.remaining >= last.seconds:
            return ()  # the whole suite fits only if it starts now
        only = last.failing[:_FAILING_FIRST_TESTS]
        new_files = self._drift.contracts[frozen.contract.id].new_files
        leave_out = (*self._trust.lock.config.waived, *new_files)
        run = self._trial(frozen).run(deadline, leave_out=leave_out, only=only)
        self._look()
        failures = tuple(f for f in verdict.failures_in(run) if f.test in only)
        return () if foreign_code(self._project, run) else failures

    def _trial(self, frozen: Frozen) -> Trial:
        approval = self._trust.approval
        return Trial(
            project=self._project,
            contract=frozen.contract,
            digests=self._snapshot.digests,
            frozen=frozen.held.whole,
            runners=frozen.seen.runners,
            virtualenv=approval.virtualenvs.get(frozen.contract.id) if approval else None,
            cached=not self._plan.audit,
            progress=self._plan.progress,
            expected_cases=sum(frozen.seen.tests.values()),
        )

    def _time_to_run(self) -> Deadline:
        deadline = self._deadline.less(self._reserve)
        deadline.check("reading the project")
        return deadline

    def _recorded(self, result: Result) -> Result:
        lock = self._trust.lock
        if result.verdict is Verdict.PASS:
            try:
                name = receipts.issue(self._project, lock, result, self._snapshot, self._written)
                result = replace(result, receipt=name)
            except (NecroError, OSError) as error:
                result = replace(
                    result, obstacle=f"the tests pass, but no receipt was left: {error}"
                )
        history.record(self._project, lock.hash, result)
        self._project.save_snapshot()
        return result


def foreign_code(project: Project, run: Run) -> dict[str, str]:
    """The project's modules that were loaded from elsewhere with other bytes."""
    found = {ours: theirs for r in run.reports.values() for ours, theirs in r.foreign_code.items()}
    for ours, theirs in list(found.items()):
        filecmp.clear_cache()
        with suppress(OSError):
            if filecmp.cmp(project.root / ours, theirs, shallow=False):
                del found[ours]
    return found

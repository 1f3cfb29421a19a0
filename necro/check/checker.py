"""Scan, run, scan, judge: one check of one project."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ..contracts.lock import Lock
from ..contracts.results import CheckResult, Remark, Verdict
from ..errors import NecroError, OutOfTime
from ..receipt import store
from ..state import history
from ..state.history import History
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system.background import start_in_background
from ..system.deadline import Deadline
from ..tree.kinds import is_code
from ..tree.snapshot import EMPTY_SNAPSHOT, Snapshot, TimedSnapshot
from . import flaky, proposed
from .contract import CheckInProgress, ContractChecker, build_unjudged_result
from .inspection.suspects import find_new_suspects
from .options import CheckOptions
from .preparations import Preparations
from .scans import ScanSeries


class CheckRun(NamedTuple):
    result: CheckResult
    snapshot: Snapshot = EMPTY_SNAPSHOT  # the project that the result is about


def report_unchecked(lock: Lock, reason: str) -> CheckRun:
    unjudged = tuple(map(build_unjudged_result, lock.contracts))
    return CheckRun(CheckResult(unjudged, unchecked_reason=reason))


def add_receipt(
    project: Project, lock: Lock, passed: CheckResult, scans: ScanSeries
) -> CheckResult:
    try:
        receipt = store.issue(project, lock, passed, scans.snapshot, scans.outputs)
    except (NecroError, OSError) as error:
        reason = f"the tests pass, but no receipt was left: {error}"
        return replace(passed, unchecked_reason=reason)
    return replace(passed, receipt=receipt)


class Checker:
    """Takes its own first snapshot, unless it is given one that was taken just now."""

    def __init__(
        self,
        project: Project,
        trusted: TrustedLock,
        deadline: Deadline,
        options: CheckOptions,
        first: TimedSnapshot | None = None,
    ) -> None:
        self._project = project
        self._trusted = trusted
        self._deadline = deadline
        self._options = options
        self._history = History() if options.read_only else history.read(project)
        cached = not options.read_only
        self._scans = ScanSeries(project, trusted, deadline, cached=cached, first=first)
        self._failed_before = flaky.recall_failures(self._history.failures, self._scans.snapshot)
        # Time is kept back for the scan after a run and for the receipt, going by the first scan.
        scan_seconds = max(0, time.time_ns() - self._scans.scanned_ns) / 1e9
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
        if self._scans.drift.changes:
            return self._report_tampering()
        inspected = self._scans.snapshot
        start_inspection = cache(lambda: start_in_background(self._inspect))  # only once

        def on_progress(contract: str, count_done: Callable[[], int], total: int) -> None:
            start_inspection()  # we are idle now; any sooner, it would hold up the tests' start
            self._options.progress(contract, count_done, total)

        result = self._check_contracts(self._options._replace(progress=on_progress))
        try:
            wait_for_inspection = start_inspection()
            suspects = wait_for_inspection()
            if self._has_new_code_since(inspected):
                suspects = self._inspect()
        except OutOfTime as error:
            return replace(result, unchecked_reason=f"{error} Type /necro check.")
        return replace(result, remarks=(*suspects, *result.remarks), fingerprints=suspects)

    def _inspect(self) -> dict[Remark, str]:
        scans, deadline = self._scans, self._deadline.bring_forward(self._reserved_seconds / 2)
        return find_new_suspects(
            self._project,
            self._trusted.lock,
            scans.drift,
            scans.snapshot.digests,
            deadline,
            cached=not self._options.read_only,
        )

    def _has_new_code_since(self, earlier: Snapshot) -> bool:
        """Tell whether a run wrote code that the inspection may have read as it was before."""
        return any(map(is_code, self._scans.snapshot.list_written_since(earlier)))

    def _run_as_proposed(self) -> CheckResult | None:
        drift = self._scans.drift
        if drift.setup_changes or any(each.scan.unreadable for each in drift.contracts.values()):
            return None
        adopted = proposed.adopt_changes(self._trusted, drift)
        result = Checker(self._project, adopted, self._deadline, self._options)._judge()
        return proposed.set_losses_apart(result, self._trusted, drift)

    def _report_tampering(self) -> CheckResult:
        """Return the result for frozen files that have changed, in which case nothing is run."""
        drift, results = self._scans.drift, []
        for locked in self._trusted.lock.contracts:
            changes = drift.setup_changes + drift.contracts[locked.contract.id].changes
            results.append(replace(build_unjudged_result(locked), changes=changes))
        return CheckResult(tuple(results), drift.notes)

    def _check_contracts(self, options: CheckOptions) -> CheckResult:
        lock, only = self._trusted.lock, options.only
        chosen = [locked for locked in lock.contracts if not only or locked.contract.id in only]
        last_runs = self._history.get_runs(lock.hash)
        with Preparations(lock.config, [locked.contract for locked in chosen]) as preparations:
            check = CheckInProgress(
                self._project,
                self._trusted,
                self._deadline,
                self._reserved_seconds,
                options,
                self._scans,
                preparations,
            )
            results = tuple(
                ContractChecker(check, locked, last_runs.get(locked.contract.id), following).check()
                for locked, following in zip(chosen, [*chosen[1:], None], strict=False)
            )
        passed_before = None
        if last_runs and not only:
            passed_before = sum(run.passed for run in last_runs.values())
        if not only and all(result.verdict is Verdict.PASS for result in results):
            check.flaky.extend(self._failed_before)
        check.remarks.extend(map(flaky.remark_on, check.flaky))
        return CheckResult(
            results,
            self._scans.drift.notes,
            passed_before=passed_before,
            remarks=tuple(dict.fromkeys(check.remarks)),
            is_partial=bool(only),
            flaky=tuple(filter(flaky.is_test, dict.fromkeys(check.flaky))),
        )

    def _record(self, result: CheckResult) -> CheckResult:
        """Save the result in the history, and return it with the receipt that a pass leaves."""
        if result.verdict is Verdict.PASS and not result.is_partial:
            if self._options.staged:
                from .staged import leave_out_unstaged

                lock = self._trusted.lock
                leave_out_unstaged(self._project.root, lock, self._scans, self._deadline)
            result = add_receipt(self._project, self._trusted.lock, result, self._scans)
        failures = flaky.remember_failures(self._failed_before, result, self._scans.snapshot)
        history.record(self._project, self._trusted.lock.hash, result, failures)
        self._project.save_snapshot()
        return result

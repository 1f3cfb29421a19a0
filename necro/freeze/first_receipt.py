"""Turns a freeze's own run into a receipt, so that `accept` need not run the tests twice."""

from collections.abc import Sequence
from dataclasses import replace

from ..check import remarks
from ..check.checker import add_receipt
from ..check.scans import ScanSeries
from ..check.stale_builds import BuildMemory
from ..contracts.config import CONFIG_FILE
from ..contracts.results import CheckResult, Remark
from ..state import trust
from ..tree.snapshot import Snapshot
from .baseline import Freezer, FreezeRun


def issue_first_receipt(
    freezer: Freezer,
    passed: CheckResult,
    baselines: Sequence[FreezeRun],
    before_runs: Snapshot,
    since_ns: int,
) -> CheckResult:
    """Return the pass with its receipt, or without one if only a new check can vouch for it."""
    project, deadline = freezer.project, freezer.deadline
    trusted = trust.load_approved(project)
    if trusted.lock.ignored:
        return passed  # a snapshot does not show what happened to these between the runs
    scans = ScanSeries(project, trusted, deadline, cached=True)
    after_runs = remarks.ProjectAfterRun(
        project.root, trusted.lock, scans.snapshot.digests, deadline, BuildMemory(project)
    )
    forbidden_to_each = []
    found: list[Remark] = []
    for locked, baseline in zip(trusted.lock.contracts, baselines, strict=True):
        written = scans.sort_writes(locked.scope, baseline.run, before_runs, since_ns)
        forbidden_to_each.append(set(written) - {CONFIG_FILE})  # we may have added allow_new
        found += remarks.find_remarks(after_runs, locked, baseline.run.usage, scans.outputs)
    if scans.drift.changes or set.intersection(*forbidden_to_each):
        return passed
    return add_receipt(project, trusted.lock, replace(passed, remarks=tuple(found)), scans)

"""The one way in to a check, for the gate, `check` and `verify`: it takes turns, and may retry."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from ..contracts.results import CheckResult, FindingKind
from ..errors import NecroError
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system import storage
from ..system.background import start_in_background
from ..system.deadline import Deadline
from ..tree.digest import has_new_mtime
from ..tree.snapshot import TimedSnapshot
from .options import CheckOptions

if TYPE_CHECKING:
    from .checker import CheckRun

# Whatever is written after the first scan counts as written during the run.
_SCAN_SERVES_NS = 500_000_000


def run_check(
    project: Project,
    trusted: TrustedLock,
    deadline: Deadline,
    options: CheckOptions,
    scanned: TimedSnapshot | None = None,
) -> CheckRun:
    """Run and judge every contract. A pass leaves a receipt, unless the check is read-only.

    `scanned` is a scan that the caller has just made. It spares the first, unless we have to wait.
    """
    try:
        with storage.hold_file_lock(project.root, deadline, "another check of this project"):
            began_ns = time.time_ns()
            if scanned and 0 <= began_ns - scanned.began_ns < _SCAN_SERVES_NS:
                began_ns = scanned.began_ns
            else:
                scanned = None
            check = _check_once(project, trusted, deadline, options, scanned)
            refreshed = not options.read_only and _has_only_refreshed_files(trusted, check.result)
            if refreshed or _has_only_touched_files(project, check.result, began_ns):
                check = _check_once(project, trusted, deadline, options)
            return check
    except NecroError as error:
        from .checker import report_unchecked

        return report_unchecked(trusted.lock, str(error))


def _check_once(
    project: Project,
    trusted: TrustedLock,
    deadline: Deadline,
    options: CheckOptions,
    first: TimedSnapshot | None = None,
) -> CheckRun:
    wait = None
    if first is None and not options.read_only:
        wait = start_in_background(project.take_timed_snapshot, deadline)
    from .checker import Checker  # a new process loads half of our code here, while git is at work

    if wait:
        first = wait()
    return Checker(project, trusted, deadline, options, first).check()


def _has_only_refreshed_files(trusted: TrustedLock, result: CheckResult) -> bool:
    """Tell whether all would pass, but that a committed build was brought up to date."""
    if result.changes or not result.findings:
        return False
    by_id = {locked.contract.id: locked for locked in trusted.lock.contracts}
    for contract in result.contracts:
        locked = by_id[contract.id]
        stopped_after_build = locked.contract.build and contract.seconds is None
        for finding in contract.findings:
            is_expected = stopped_after_build or locked.scope.rewritten.matches(finding.subject)
            if finding.kind is not FindingKind.CHANGED_IN_RUN or not is_expected:
                return False
    return True


def _has_only_touched_files(project: Project, result: CheckResult, since_ns: int) -> bool:
    """Tell whether all would pass, but that some files got a new ctime, as during a backup."""
    if result.changes or not result.findings:
        return False
    return all(
        finding.kind is FindingKind.CHANGED_IN_RUN
        and not has_new_mtime(project.root, finding.subject, since_ns)
        for finding in result.findings
    )

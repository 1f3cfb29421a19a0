"""One frozen project in one turn: what the turn has changed there, and how the tests stand."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..contracts.changes import Change, ChangeKind, list_paths
from ..contracts.lock import Lock
from ..contracts.results import CheckResult
from ..errors import NecroError
from ..integrity import drift
from ..integrity.restore import Restored
from ..state import history
from ..state.history import LastRun
from ..state.project import Project
from ..system.deadline import Deadline
from ..tree import pulls
from ..tree.digest import was_only_touched_since, was_written_since
from ..tree.kinds import is_code
from ..tree.listing import Listing
from ..tree.snapshot import EMPTY_SNAPSHOT, Snapshot, TimedSnapshot
from .approval import APPROVAL_LOST, TurnApproval, load_approval, refresh_approval
from .attribution import Attribution
from .state import AttributionState, ProjectState

if TYPE_CHECKING:  # the guard runs no test, and a host may start a process for each call
    from ..check.checker import CheckRun
    from ..check.options import CheckOptions


def load_project_state(project: Project, turn_began_ns: int, against: str | None) -> ProjectState:
    """Return the state of a project that the turn has just reached."""
    read_ns = time.time_ns()
    approval = load_approval(project, against, turn_began_ns)
    return ProjectState(
        project=project,
        turn_began_ns=turn_began_ns,
        approval=approval,
        approval_read_ns=read_ns,
        attribution=AttributionState(since_ns=turn_began_ns),
        runs_before=_load_last_runs(project, approval),
    )


def _load_last_runs(project: Project, approval: TurnApproval) -> Mapping[str, LastRun]:
    lock_hash = approval.compared_with.lock.hash if approval.compared_with else ""
    return history.read(project).get_runs(lock_hash)


@dataclass(frozen=True)
class _FullRun:
    check: CheckRun
    writes_before: int
    was_sent_back: bool = False


class ProjectTracker:
    """Updates a ProjectState. What it keeps beside that, the next scan or check works out anew."""

    def __init__(self, state: ProjectState) -> None:
        self.state = state
        self.project = state.project
        self._mutex = threading.RLock()
        self._snapshot = EMPTY_SNAPSHOT  # the project at the last scan
        self.last_scan: TimedSnapshot | None = None  # that of `has_changed`, if it succeeded
        self._changed_paths: list[str] = []  # by this turn, at the last scan
        self._may_have_drifted = False
        self._drifted_paths: list[str] = []
        self._writes = 0
        self._last_full_run: _FullRun | None = None
        self.scanned_ns = 0  # when the last scan of the frozen files began
        self._scanned: drift.Drift | None = None

    @property
    def is_frozen(self) -> bool:
        approval = self.state.approval
        return bool(approval.runnable or approval.unchecked_reason)

    @property
    def is_approved_in_other_worktree(self) -> bool:
        runnable = self.state.approval.runnable
        return runnable is not None and runnable.from_other_worktree

    @property
    def guarded_lock(self) -> Lock | None:
        approval = self.state.approval
        if approval.guarded and approval.compared_with:
            return approval.compared_with.lock
        return None

    @property
    def passed_before(self) -> int | None:
        """How many tests passed before the turn, if they have been run."""
        runs = self.state.runs_before.values()
        return sum(run.passed for run in runs) if runs else None

    @property
    def agent_changes(self) -> list[Change]:
        """What the agent has changed among the frozen files, and has not proposed."""
        changes = self.state.attribution.agent_changes
        return [change for change in changes if not self.has_opened(change.path)]

    @property
    def changed_frozen_paths(self) -> list[str]:
        """The frozen files that differed from the lock at the last scan, whoever changed them."""
        return self._drifted_paths

    @property
    def was_changed(self) -> bool:
        """Whether the turn had changed the project at the last scan."""
        state = self.state
        return bool(self._changed_paths or state.attribution.agent_changes or state.approval.lost)

    @property
    def unchanged_since_send_back(self) -> bool:
        earlier = self.state.snapshot_at_send_back
        return earlier is not None and not self._snapshot.list_changed_since(earlier)

    def list_scanned_files(self) -> list[str]:
        """Return the frozen and pinned files that the last scan found, as absolute paths."""
        stat_keys = self._scanned.stat_keys if self._scanned else {}
        return [f"{self.project.root}/{path}" for path, key in stat_keys.items() if key]

    def has_opened(self, path: str) -> bool:
        return history.is_under_any(path, self.state.opened)

    def open_paths(self, paths: Iterable[str], reason: str) -> None:
        with self._mutex:
            self.state.opened.update(paths)
            self.state.reasons.append(reason)
            self._last_full_run = None

    def refresh_approval(self) -> None:
        """Take up a freeze, approve or unfreeze that the user typed during the turn."""
        with self._mutex:
            state, now_ns = self.state, time.time_ns()
            old = state.approval
            state.approval = refresh_approval(self.project, old, state.approval_read_ns)
            if state.approval.compared_with is not old.compared_with:
                self._last_full_run = None
                state.approval_read_ns = now_ns
                state.opened, state.reasons = set(), []
                state.attribution = AttributionState(since_ns=now_ns)
                state.runs_before = _load_last_runs(self.project, state.approval)

    def prepare_for_write(self, deadline: Deadline) -> None:
        """Note how things stand, so that only what follows is put down to the agent."""
        # Without a baseline, change times decide. The check reports a cause that persists.
        with self._mutex, suppress(NecroError):
            state = self.state
            is_first, was_idle = not state.writing_began, state.agent_idle
            self._note_write()
            if is_first:
                state.baseline = self.project.take_snapshot(deadline)
                if found := self._find_drift(deadline, state.baseline.listed):
                    self._attribution.begin(found, deadline)
            elif was_idle:
                self._scan_frozen_files(deadline, None, by_agent=False)

    def scan_after_write(self, deadline: Deadline) -> list[Change]:
        """Scan the frozen files, and return the changes to them that git has just brought."""
        with self._mutex:
            self._note_write()
            return self._scan_frozen_files(deadline, None, by_agent=True)

    def has_changed(self, deadline: Deadline) -> bool:
        """Scan the project, and tell whether the turn has changed it."""
        if self.is_approved_in_other_worktree and not self.project.root.is_dir():
            return False  # a scratch worktree, since removed
        self.refresh_approval()
        try:
            self._scan(deadline)
        except (NecroError, OSError):
            return True  # the check will say what is in the way
        if self.was_changed:
            self.record_agent_work()
        return self.was_changed

    def record_agent_work(self) -> None:
        """Let the next freeze know that an agent has changed the project since the last."""
        if self.project.has_approvals and not history.read(self.project).agent_worked:
            history.update(self.project, lambda old: replace(old, agent_worked=True))

    def check(
        self, deadline: Deadline, options: CheckOptions, scanned: TimedSnapshot | None = None
    ) -> CheckResult:
        """Run the contracts. A pass leaves a receipt."""
        from ..check.run import run_check

        approval = self.state.approval
        if approval.runnable is None:
            return CheckResult(unchecked_reason=approval.unchecked_reason)
        if approval.lost:
            return CheckResult(unchecked_reason=APPROVAL_LOST)
        writes_before = self._writes
        options = options._replace(as_proposed=self._is_under_proposal())
        earlier = self._find_result_that_holds() if options.skip_slow else None
        check = run_check(self.project, approval.runnable, deadline, options, scanned)
        result = check.result
        if earlier and (result.proposed or result).needs_more_time:
            return earlier  # a failure, which there is no time to try again
        ran_in_full = (result.proposed or result).ran_in_full
        self._last_full_run = _FullRun(check, writes_before) if ran_in_full else None
        self._snapshot, self._may_have_drifted = check.snapshot, bool(result.changes)
        if result.changes and any(each.seconds is not None for each in result.contracts):
            self._attribute_changes_of_run(check, deadline)
        return result

    def find_reusable_result(self) -> CheckResult | None:
        """Return this turn's last full result, if the latest scan shows that it still holds.

        A failure that has sent the agent back is not used twice, since the test may be flaky.
        """
        last = self._last_full_run
        return None if last and last.was_sent_back else self._find_result_that_holds()

    def _find_result_that_holds(self) -> CheckResult | None:
        last = self._last_full_run
        if last is None or last.writes_before != self._writes:
            return None
        is_proposed = last.check.result.proposed is not None  # which has drifted, and is no pass
        if (self._may_have_drifted and not is_proposed) or self.state.approval.lost:
            return None
        if self._snapshot.list_written_since(last.check.snapshot):
            return None
        return last.check.result

    def scan_frozen_files(self, deadline: Deadline) -> None:
        """Bring what is known of the frozen files up to date, for a tool that writes nothing."""
        with self._mutex:
            self._scan_frozen_files(deadline, None, by_agent=not self.state.agent_idle)

    def list_edited_paths(self) -> list[str]:
        """Return what the turn changed, less what git brought."""
        pulled = pulls.find_pulled(self.project.root, self._changed_paths, self.state.turn_began_ns)
        return [path for path in self._changed_paths if path not in pulled]

    def note_send_back(self) -> None:
        self.state.snapshot_at_send_back = self._snapshot
        if self._last_full_run:
            self._last_full_run = replace(self._last_full_run, was_sent_back=True)

    def undo_agent_changes(self, deadline: Deadline) -> Restored:
        with self._mutex:
            self.scan_frozen_files(deadline)
            trusted = self.state.approval.compared_with
            # What the agent has proposed is undone only once nothing else is left to undo.
            changes = self.agent_changes or self.state.attribution.agent_changes
            restored = self._attribution.undo(trusted, changes) if trusted else Restored()
            self.scan_after_write(deadline)
            return restored

    @property
    def _attribution(self) -> Attribution:
        return Attribution(self.project, self.state.attribution)

    def _is_under_proposal(self) -> bool:
        """Tell whether a change to the frozen files is proposed, as are all of this turn's."""
        if self.agent_changes or not self._drifted_paths:
            return False
        proposal = history.read(self.project).proposal
        return any(
            self.has_opened(path) or (proposal and proposal.covers(path))
            for path in self._drifted_paths
        )

    def _note_write(self) -> None:
        self._writes += 1
        self.state.writing_began, self.state.agent_idle = True, False

    def _scan(self, deadline: Deadline) -> None:
        with self._mutex:
            self._may_have_drifted = True  # should the scan fail, no earlier result is reused
            self.last_scan = None
            self.last_scan = self.project.take_timed_snapshot(deadline)
            self._snapshot = now = self.last_scan.snapshot
            self._scan_frozen_files(deadline, now.listed, by_agent=not self.state.agent_idle)
            changed = self._list_changed_in_turn(now)
            self._changed_paths = [path for path in changed if not self._is_output(path)]

    def _list_changed_in_turn(self, now: Snapshot) -> list[str]:
        root, since_ns, baseline = self.project.root, self.state.turn_began_ns, self.state.baseline
        if baseline is None:
            return [path for path in now.listing.paths if was_written_since(root, path, since_ns)]
        changed = now.list_changed_since(baseline)
        same_content = sorted(set(now.list_written_since(baseline)).difference(changed))
        new_mode = [path for path in same_content if was_only_touched_since(root, path, since_ns)]
        return changed + new_mode

    def _scan_frozen_files(
        self, deadline: Deadline, listed: Listing | None, *, by_agent: bool
    ) -> list[Change]:
        self._may_have_drifted = True  # should the scan fail, no earlier result is reused
        found = self._find_drift(deadline, listed)
        self._may_have_drifted = bool(found and found.changes)
        self._drifted_paths = list_paths(found.changes) if found else []
        if found is None:
            return []
        return self._attribution.update(found, deadline, by_agent=by_agent)

    def _find_drift(self, deadline: Deadline, listed: Listing | None) -> drift.Drift | None:
        trusted = self.state.approval.compared_with
        if trusted is None:
            return None
        began_ns = time.time_ns()
        self._scanned = drift.find(self.project.root, trusted, deadline, listed)
        self.scanned_ns = began_ns
        return self._scanned

    def _attribute_changes_of_run(self, check: CheckRun, deadline: Deadline) -> None:
        """Put what the tests did to frozen files down to the agent, whose code they ran."""
        # A new data file may be an output that the freeze's run never got as far as writing.
        may_be_outputs = all(
            change.kind is ChangeKind.ADDED and not is_code(change.path)
            for change in check.result.changes
        )
        with self._mutex, suppress(NecroError):  # the result names the changes either way
            self._scan_frozen_files(deadline, check.snapshot.listed, by_agent=not may_be_outputs)

    def _is_output(self, path: str) -> bool:
        trusted = self.state.approval.compared_with
        if trusted is None:
            return False
        return any(locked.scope.outputs.matches(path) for locked in trusted.lock.contracts)

"""One frozen project in one turn: what the turn has changed there, and how the tests stand."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from ..check.run import CheckOptions, CheckRun, run_check
from ..contracts.changes import Change, ChangeKind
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
from ..tree.snapshot import EMPTY_SNAPSHOT, Snapshot
from . import approval as terms
from .attribution import Blame


@dataclass(frozen=True)
class _Reusable:
    checked: CheckRun
    writes: int


class ProjectTracker:
    def __init__(self, project: Project, began_ns: int, against: str | None) -> None:
        self.project = project
        self._began_ns = began_ns
        self._lock = threading.RLock()
        self._baseline: Snapshot | None = None
        self._begun = False
        self._now = EMPTY_SNAPSHOT  # the project at the last look
        self._drifted = False
        self._writes = 0
        self.changed_paths: list[str] = []
        self.sent_back_at: Snapshot | None = None
        self.sent_to_check = False
        self.resting = False  # nothing of the agent's has been running since the last look
        self._reusable: _Reusable | None = None
        self._terms_ns = time.time_ns()
        self.terms = terms.of(project, against)
        self._start_afresh(began_ns)

    @property
    def is_frozen(self) -> bool:
        return bool(self.terms.trust or self.terms.unchecked_reason)

    @property
    def is_borrowed(self) -> bool:
        """Whether this is a worktree that goes by another's approval."""
        return bool(self.terms.trust and self.terms.trust.from_other_worktree)

    @property
    def guarded_lock(self) -> Lock | None:
        return (
            self.terms.compared_with.lock
            if self.terms.compared_with and self.terms.guarded
            else None
        )

    @property
    def passed_before(self) -> int | None:
        return sum(run.passed for run in self.runs_before.values()) if self.runs_before else None

    @property
    def own_changes(self) -> list[Change]:
        return self._blame.agent_changes if self._blame else []

    @property
    def unchanged_since_send_back(self) -> bool:
        return self.sent_back_at is not None and not self._now.list_changed_since(self.sent_back_at)

    def renew(self) -> None:
        """Take up a freeze, approval or unfreeze that the person typed during the turn."""
        with self._lock:
            asked_ns, old = time.time_ns(), self.terms
            self.terms = terms.renewed(self.project, old, self._terms_ns)
            if self.terms.compared_with is not old.compared_with:
                self._terms_ns, self._reusable = asked_ns, None
                self._start_afresh(asked_ns)

    def before_writing(self, deadline: Deadline) -> None:
        """Note how things stand, so that only what follows is put down to the agent."""
        with self._lock, suppress(NecroError):  # without a baseline, change times decide
            self._writes += 1
            begun, self._begun = self._begun, True
            resting, self.resting = self.resting, False
            if begun and resting:
                self._look_at_frozen(deadline, None, by_agent=False)
            elif not begun:
                self._baseline = self.project.take_snapshot(deadline)
                if self._blame and (found := self._drift(deadline, self._baseline.listed)):
                    self._blame.begin(found, deadline)

    def after_writing(self, deadline: Deadline) -> list[Change]:
        """Look at the frozen files. Returns the changes to them that git has just brought."""
        with self._lock:
            self._writes += 1
            self._begun, self.resting = True, False
            return self._look_at_frozen(deadline, None, by_agent=True)

    def has_changed(self, deadline: Deadline) -> bool:
        if self.is_borrowed and not self.project.root.is_dir():
            return False  # a scratch worktree, since removed
        self.renew()
        try:
            self.look(deadline)
        except (NecroError, OSError):
            return True  # the check will say what is in the way
        if changed := bool(self.changed_paths or self.own_changes or self.terms.approval_lost):
            self.note_work()
        return changed

    def note_work(self) -> None:
        if self.project.has_approvals and not history.read(self.project).agent_worked:
            history.update(self.project, lambda old: replace(old, agent_worked=True))

    def look(self, deadline: Deadline) -> None:
        with self._lock:
            self._drifted = True  # a look that fails vouches for no earlier result
            self._now = now = self.project.take_snapshot(deadline)
            self._look_at_frozen(deadline, now.listed, by_agent=not self.resting)
            root, since = self.project.root, self._began_ns
            if self._baseline is not None:
                paths = now.list_changed_since(self._baseline)
                touched = set(now.list_written_since(self._baseline)).difference(paths)
                paths += (p for p in sorted(touched) if was_only_touched_since(root, p, since))
            else:
                paths = [p for p in now.listing.paths if was_written_since(root, p, since)]
            self.changed_paths = [path for path in paths if not self._is_output(path)]

    def judge(self, deadline: Deadline, plan: CheckOptions) -> CheckResult:
        if self.terms.trust is None:
            return CheckResult(unchecked_reason=self.terms.unchecked_reason)
        if self.terms.approval_lost:
            return CheckResult(unchecked_reason=terms.APPROVAL_LOST)
        writes = self._writes
        checked = run_check(self.project, self.terms.trust, deadline, plan)
        result = checked.result
        self._reusable = _Reusable(checked, writes) if result.ran_in_full else None
        self._now, self._drifted = checked.snapshot, bool(result.changes)
        if result.changes and any(j.seconds is not None for j in result.contracts):
            # The run did that. A new data file may be an output that the freeze never saw written.
            data = all(c.kind is ChangeKind.ADDED and not is_code(c.path) for c in result.changes)
            with self._lock, suppress(NecroError):
                self._look_at_frozen(deadline, checked.snapshot.listed, by_agent=not data)
        return result

    def reusable(self) -> CheckResult | None:
        """This turn's last full result, if the look just taken shows nothing to alter it."""
        last = self._reusable
        if last is None or last.writes != self._writes or self._drifted:
            return None
        intact = not self.terms.approval_lost and not self._now.list_written_since(
            last.checked.snapshot
        )
        return last.checked.result if intact else None

    def edited_paths(self) -> list[str]:
        """What the turn changed, less what git brought."""
        pulled = pulls.find_pulled(self.project.root, self.changed_paths, self._began_ns)
        return [path for path in self.changed_paths if path not in pulled]

    def note_send_back(self) -> None:
        self.sent_back_at = self._now

    def undo(self, deadline: Deadline) -> Restored:
        with self._lock:
            self._look_at_frozen(deadline, None, by_agent=not self.resting)
            restored = self._blame.undo() if self._blame else Restored()
            self.after_writing(deadline)
            return restored

    def _start_afresh(self, since_ns: int) -> None:
        held = self.terms.compared_with
        self._blame = Blame(self.project, held, since_ns) if held else None
        lock = held.lock.hash if held else ""
        self.runs_before: Mapping[str, LastRun] = history.read(self.project).get_runs(lock)

    def _drift(self, deadline: Deadline, listed: Listing | None) -> drift.Drift | None:
        held = self.terms.compared_with
        return drift.find(self.project.root, held, deadline, listed) if held else None

    def _look_at_frozen(
        self, deadline: Deadline, listed: Listing | None, *, by_agent: bool
    ) -> list[Change]:
        self._drifted = True
        found = self._drift(deadline, listed)
        self._drifted = bool(found and found.changes)
        return (
            self._blame.update(found, deadline, by_agent=by_agent) if self._blame and found else []
        )

    def _is_output(self, path: str) -> bool:
        frozen = self.terms.compared_with.lock.contracts if self.terms.compared_with else ()
        return any(each.scope.outputs.matches(path) for each in frozen)

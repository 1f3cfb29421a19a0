"""The state of one turn: the projects that it has reached, and what the agent was told."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...hooks.hermes.host import Host, Screen
from ..state import project as projects
from ..state.project import Project
from ..system import environment
from ..system.deadline import Deadline
from ..tree.git import Checkout
from .settings import Settings

if TYPE_CHECKING:
    from ..contracts.lock import Lock
    from ..contracts.results import CheckResult
    from .tracker import ProjectTracker

_REMOTE = (
    "the agent works on a copy that cannot be seen from here ({backend}). "
    "Bring its work into this folder, then type /necro check."
)
_APART = (
    "Hermes runs plugins in a separate process, which cannot see the session. "
    "Run: hermes config set plugins.isolation in_process"
)
_SUBAGENT = "a subagent is still at work. When it has finished, type /necro check."


@dataclass(frozen=True)
class Dispute:
    test: str
    reason: str
    writes: int  # how many calls that can write came before it


class Turn:
    def __init__(self, host: Host, previous: "Turn | None" = None) -> None:
        self.host = host
        self.began_ns = time.time_ns()
        self.writes = 0  # calls that can write
        self.hermes_will_ask = False  # a file tool has landed an edit, so pre_verify will fire
        self.sees_every_call = False  # Hermes's own loop runs the turn, through our hooks
        self.started_a_job = False  # a command that may write after its call has returned
        self.stashed = False  # `git stash` holds frozen files
        self.folder: Path | None = None  # where the shell last was
        self.sent_back: list[CheckResult] = []
        self.trips_to_check = 0  # send-backs that only asked for the long budget
        self.owed = ""  # a send-back that the next necro_check delivers
        self.dispute: Dispute | None = None
        self.fault: Exception | None = None
        self.screen: Screen | None = None
        self.subagents: set[str] = previous.subagents if previous else set()
        self.left_unjudged = bool(self.subagents)
        self._watches: dict[Path, ProjectTracker] = {}
        self._reached: set[Path] = set()
        self._lock = threading.RLock()
        if previous and previous.left_unjudged:  # what a subagent did is this turn's to judge
            self._watches, self.writes = previous._watches, previous.writes
            self.began_ns = previous.began_ns

    @cached_property
    def settings(self) -> Settings:
        return self.host.settings()[0]

    @cached_property
    def start(self) -> Path:
        return self.host.start_folder()

    @cached_property
    def home(self) -> Path:
        return self.host.home()

    @property
    def plugin_data(self) -> Path:
        return Project(self.start, self.home).plugin_data

    @property
    def watches(self) -> "list[ProjectTracker]":
        self.reach(())  # the folder that the session is in is always reached
        return list(self._watches.values())

    @property
    def frozen_projects(self) -> "list[ProjectTracker]":
        return [tracker for tracker in self.watches if tracker.is_frozen]

    @property
    def locks(self) -> "list[Lock]":
        """Those that the guard holds the agent to."""
        return [lock for tracker in self.watches if (lock := tracker.guarded_lock)]

    def gate_deadline(self) -> Deadline:
        return Deadline.after(self.settings.gate_budget_seconds)

    def place_of(self, tracker: "ProjectTracker") -> str:
        """The project's folder, where the person could take it for another."""
        is_plain = self.main() == [tracker] and self.start.is_relative_to(tracker.project.root)
        return "" if is_plain else str(tracker.project.root)

    def why_unseen(self, *, subagents: bool = True) -> str:
        """Why a run now would not be of the agent's work."""
        if self.host.is_apart():
            return _APART
        if backend := self.host.unseen_backend():
            return _REMOTE.format(backend=backend[:40])
        return _SUBAGENT if subagents and self.subagents else ""

    def main(self) -> "list[ProjectTracker]":
        """What a claim of done is about when nothing has changed."""
        around = [w for w in self.frozen_projects if self.start.is_relative_to(w.project.root)]
        near = (
            tracker
            for tracker in self.frozen_projects
            if tracker.project.root.is_relative_to(self.start)
            or (self.folder and self.folder.is_relative_to(tracker.project.root))
        )
        return around[:1] or list(near)

    def rest(self) -> None:
        """The model is thinking. Unless a job runs on, whatever changes now is not its doing."""
        for tracker in self._watches.values():
            tracker.resting = not (self.subagents or self.started_a_job)

    def changed(self, deadline: Deadline) -> "list[ProjectTracker]":
        """The frozen projects that this turn has changed."""
        if not self.writes and self.sees_every_call:
            return []
        if self.host.unseen_backend():
            return self.main() if self.writes else []
        return [w for w in self.watches if w.has_changed(deadline) and w.is_frozen]

    def reach(self, paths: Iterable[Path]) -> "list[ProjectTracker]":
        """Watch the projects that hold these paths. Returns those that are new to the turn."""
        with self._lock:
            known = len(self._watches)
            for path in (self.start, *paths):
                if path not in self._reached:
                    self._watch_around(path)
                    self._reached.add(path)
            return list(self._watches.values())[known:]

    def _watch_around(self, path: Path) -> None:
        is_start, against = path == self.start, environment.read_against_ref()
        found = projects.find_frozen_around(path, self.home)
        if is_start and against and not found:
            found = [projects.find(path, self.home)]
        if found and (checkout := Checkout.find(path)) and checkout.is_linked_worktree:
            found = [p for p in found if p.root.is_relative_to(checkout.top)]
        if is_start and not found:
            found = self._frozen_in_main_checkout(path)
        for project in found:
            if project.root not in self._watches:
                self._watch(project, found, is_start, against)

    def _frozen_in_main_checkout(self, path: Path) -> list[Project]:
        """A worktree lacks a lock that was never committed, and the person must hear of that."""
        checkout = Checkout.find(path)
        if checkout is None or not checkout.is_linked_worktree:
            return []
        here = projects.find(path, self.home)
        frozen = any(other.has_lock and other.has_approvals for other in here.list_worktrees()[:1])
        return [here] if frozen else []

    def _watch(
        self, project: Project, around: list[Project], is_start: bool, against: str | None
    ) -> None:
        from .tracker import ProjectTracker

        tracker = ProjectTracker(project, self.began_ns, against if is_start else None)
        outranked = any(other.has_approvals for other in around)
        # A copy that the agent made has a lock too, but nobody froze it.
        if tracker.terms.trust or project.has_approvals or (is_start and not outranked):
            self._watches[project.root] = tracker

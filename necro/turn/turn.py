"""One turn on one host: its state, and a tracker for each frozen project that it reaches."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import Refusal
from ..state import project as projects
from ..state.project import Project
from ..system import environment
from ..system.deadline import Deadline
from ..tree.git import Checkout
from .host import Host
from .settings import Settings
from .state import ProjectState, TurnState

if TYPE_CHECKING:  # a turn in a folder that is not frozen loads neither
    from ..contracts.lock import Lock
    from .tracker import ProjectTracker

_SUBAGENT_AT_WORK = "a subagent is still at work. When it has finished, type /necro check."


class Turn:
    """What a host passes to each event. Built on an earlier `state`, it carries that turn on."""

    def __init__(self, host: Host, state: TurnState | None = None) -> None:
        self.host = host
        self.state = state or TurnState()
        self._trackers: dict[Path, ProjectTracker] = {}
        self._mutex = threading.RLock()
        for project_state in list(self.state.projects.values()):
            self._add_tracker(project_state)

    def begin_next(self) -> Turn:
        """Return the session's next turn, which takes over a subagent's unjudged work."""
        subagents = self.state.subagents
        following = Turn(self.host, TurnState(subagents=subagents, left_unjudged=bool(subagents)))
        if self.state.left_unjudged:
            following.state.began_ns = self.state.began_ns
            following.state.writes = self.state.writes
            following.state.projects = self.state.projects
            following._trackers = self._trackers
        return following

    @cached_property
    def settings(self) -> Settings:
        return self.host.settings

    @cached_property
    def start_folder(self) -> Path:
        return self.host.start_folder

    @cached_property
    def data_folder(self) -> Path:
        return self.host.data_folder

    @property
    def trackers(self) -> list[ProjectTracker]:
        """Every project reached so far. The one that the session started in is always reached."""
        self.track(())
        return list(self._trackers.values())

    @property
    def frozen_projects(self) -> list[ProjectTracker]:
        return [tracker for tracker in self.trackers if tracker.is_frozen]

    @property
    def default_projects(self) -> list[ProjectTracker]:
        """The projects that a claim of done is about when the turn has changed nothing."""
        frozen, shell_folder = self.frozen_projects, self.state.shell_folder
        for tracker in frozen:
            if self.start_folder.is_relative_to(tracker.project.root):
                return [tracker]
        return [
            tracker
            for tracker in frozen
            if tracker.project.root.is_relative_to(self.start_folder)
            or (shell_folder and shell_folder.is_relative_to(tracker.project.root))
        ]

    @property
    def guarded_locks(self) -> list[Lock]:
        return [lock for tracker in self.trackers if (lock := tracker.guarded_lock)]

    @property
    def settings_folders(self) -> list[Path]:
        """The folders whose own settings a host may load."""
        roots = [tracker.project.root for tracker in self.trackers if tracker.guarded_lock]
        return [*roots, self.start_folder, *self.start_folder.parents]

    def start_gate_deadline(self) -> Deadline:
        return Deadline.after(self.settings.gate_budget_seconds)

    def stop_if_interrupted(self, *progress: object) -> None:
        """Serve as a check's progress callback, so that the user's Ctrl-C ends the tests."""
        if self.host.interrupted:
            raise Refusal("the run was interrupted.")

    def name_project(self, tracker: ProjectTracker) -> str:
        """Return the project's folder, or "" where the user cannot take it for another."""
        root = tracker.project.root
        if self.default_projects in ([tracker], []) and self.start_folder.is_relative_to(root):
            return ""
        return str(root)

    def find_unchecked_reason(self) -> str:
        """Return why a run now would not judge the agent's finished work, or ""."""
        if unseen := self.host.why_unseen:
            return unseen.reason
        return _SUBAGENT_AT_WORK if self.state.subagents else ""

    def find_changed_projects(self, deadline: Deadline) -> list[ProjectTracker]:
        """Scan the frozen projects, and return those that this turn has changed."""
        if self.state.sees_every_call and not self.state.writes:
            return []
        unseen = self.host.why_unseen
        if unseen and unseen.works_on_a_copy:
            return self.default_projects if self.state.writes else []
        return [each for each in self.trackers if each.has_changed(deadline) and each.is_frozen]

    def mark_agent_idle(self) -> None:
        """Note that the model is thinking, so that a change made now is not put down to it."""
        may_still_write = self.state.subagents or self.state.started_a_job
        for project_state in self.state.projects.values():
            project_state.agent_idle = not may_still_write

    def note_unscanned_write(self, began_ns: int) -> None:
        """Count a call that began earlier, with no scan to show what others had done by then."""
        self.state.writes += 1
        for project_state in self.state.projects.values():
            if project_state.agent_idle:
                project_state.attribution.idle_until_ns = began_ns
            project_state.agent_idle = False

    def add_subagent(self, name: str) -> None:
        self.state.subagents.add(name)
        self.state.left_unjudged = True  # until a stamp says otherwise

    def follow_shell(self, folder: Path) -> list[ProjectTracker]:
        """Note where the agent's shell is. Return the projects that are new to the turn."""
        self.state.shell_folder = folder
        return self.track([folder])

    def track(self, paths: Iterable[Path]) -> list[ProjectTracker]:
        """Track the projects that hold these paths. Return those that are new to the turn."""
        with self._mutex:
            known = len(self._trackers)
            for path in (self.start_folder, *paths):
                if path not in self.state.searched_paths:
                    self._track_projects_around(path)
                    self.state.searched_paths.add(path)
            return list(self._trackers.values())[known:]

    def _track_projects_around(self, path: Path) -> None:
        is_start = path == self.start_folder
        against = environment.read_against_ref() if is_start else None
        found = projects.find_frozen_around(path, self.data_folder)
        if against and not found:
            found = [projects.find(path, self.data_folder)]
        if found and (checkout := Checkout.find(path)) and checkout.is_linked_worktree:
            found = [project for project in found if project.root.is_relative_to(checkout.top)]
        if is_start and not found:
            found = self._find_frozen_in_main_checkout(path)
        # A copy that the agent made has a lock too, but nobody froze it. So a lock with no
        # approval counts only where the session started, and only if no approved one is near.
        takes_unapproved = is_start and not any(project.has_approvals for project in found)
        for project in found:
            if project.root not in self._trackers:
                self._track_project(project, against, takes_unapproved)

    def _find_frozen_in_main_checkout(self, path: Path) -> list[Project]:
        """Find a worktree that lacks its lock as it was never committed. The user must be told."""
        checkout = Checkout.find(path)
        if checkout is None or not checkout.is_linked_worktree:
            return []
        here = projects.find(path, self.data_folder)
        main = next(iter(here.list_worktrees()), None)
        return [here] if main and main.has_lock and main.has_approvals else []

    def _track_project(self, project: Project, against: str | None, takes_unapproved: bool) -> None:
        from .tracker import load_project_state

        project_state = load_project_state(project, self.state.began_ns, against)
        if project_state.approval.runnable or project.has_approvals or takes_unapproved:
            self._add_tracker(project_state)

    def _add_tracker(self, project_state: ProjectState) -> None:
        from .tracker import ProjectTracker

        root = project_state.project.root
        self.state.projects[root] = project_state
        self._trackers[root] = ProjectTracker(project_state)

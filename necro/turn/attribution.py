"""Sorts the changes to frozen files into the agent's, and those of the user or a pull."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..contracts import changes
from ..contracts.changes import Change, ChangeKind
from ..contracts.config import CONFIG_FILE
from ..errors import BadFile, NecroError
from ..integrity import restore
from ..integrity.drift import Drift
from ..integrity.restore import Restored
from ..integrity.restore_targets import restore_targets
from ..state import copies, history
from ..state.history import History
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system.deadline import Deadline
from ..tree import digest, pulls
from .state import AttributionState


class Attribution:
    """Keeps an AttributionState up to date with each scan of the frozen files."""

    def __init__(self, project: Project, state: AttributionState) -> None:
        self._project, self._state = project, state

    def begin(self, drift: Drift, deadline: Deadline) -> None:
        """Take all that has changed so far as somebody else's work."""
        self._state.others_changes = self._read_versions(drift, deadline)
        self._state.earlier_new_files = frozenset(drift.new_files)
        self._keep_copies(drift, deadline)

    def update(self, drift: Drift, deadline: Deadline, *, by_agent: bool) -> list[Change]:
        """Sort the changes anew, and return those that git has just brought.

        `by_agent` says whether anything of the agent's has run since the last update.
        """
        state, versions = self._state, self._read_versions(drift, deadline)
        if state.others_changes is None:  # the turn wrote here before the first scan
            state.others_changes = {
                change: version
                for change, version in versions.items()
                if not self._is_recent(change.path)
            }
            earlier = (path for path in drift.new_files if not self._is_recent(path))
            state.earlier_new_files = frozenset(earlier)
        others = state.others_changes

        unclaimed = [change for change in versions if others.get(change) != versions[change]]
        new = [each for each in unclaimed if (each, versions[each]) not in state.ever_by_agent]
        pulled = self._find_pulled(new, seen_before=others.keys())
        # While the agent is idle, a change may be the user's or a background job's. And only the
        # user can say whether a new virtualenv is meant. The agent is not asked to undo either.
        unsure = [
            change
            for change in new
            if not by_agent
            or self._was_added_while_idle(change)
            or change.path.endswith("pyvenv.cfg")
        ]
        state.idle_until_ns = 0
        state.unsure_paths.update(change.path for change in set(unsure) - set(pulled))
        others.update((change, versions[change]) for change in (*pulled, *unsure))

        state.agent_changes = [each for each in unclaimed if others.get(each) != versions[each]]
        state.ever_by_agent.update((change, versions[change]) for change in state.agent_changes)
        self._keep_copies(drift, deadline)
        earlier_files = state.earlier_new_files
        added = [
            path for path in drift.new_files if path not in earlier_files or self._is_recent(path)
        ]
        self._record_in_history({*self._agent_paths, *added, *state.unsure_paths})
        return pulled

    def undo(self, trusted: TrustedLock, agent_changes: list[Change]) -> Restored:
        """Put back these changes of the agent's, and leave everyone else's edits."""
        frozen = restore_targets(self._project, trusted, changes.list_paths(agent_changes))
        targets = {path: self._state.restore_to.get(path, frozen[path]) for path in frozen}
        return restore.put_back(self._project, targets)

    @property
    def _agent_paths(self) -> list[str]:
        return changes.list_paths(self._state.agent_changes)

    def _is_recent(self, path: str) -> bool:
        return digest.was_written_since(self._project.root, path, self._state.since_ns)

    def _was_added_while_idle(self, change: Change) -> bool:
        root, idle_until_ns = self._project.root, self._state.idle_until_ns
        is_added = change.kind is ChangeKind.ADDED
        return is_added and not digest.was_written_since(root, change.path, idle_until_ns)

    def _read_versions(self, drift: Drift, deadline: Deadline) -> dict[Change, str]:
        scans = [contract.scan for contract in drift.contracts.values()]
        versions = {}
        for change in drift.changes:
            if change.field and change.path != CONFIG_FILE:
                pinned = (scan.frozen.pins.get(change.path, {}) for scan in scans)
                versions[change] = " ".join(fields.get(change.field, "") for fields in pinned)
            else:
                versions[change] = self._read_digest(drift, change.path, deadline)
        return versions

    def _read_digest(self, drift: Drift, path: str, deadline: Deadline) -> str:
        for contract in drift.contracts.values():
            if scanned := contract.scan.snapshot.digests.get(path):
                return scanned
        try:
            return digest.FileHasher(self._project.root, deadline).digest(path)
        except BadFile:  # the drift already lists it as unreadable
            return digest.SPECIAL

    def _find_pulled(self, new: list[Change], seen_before: Collection[Change]) -> list[Change]:
        if not new:
            return []
        root = self._project.root
        pulled = pulls.find_pulled(root, changes.list_paths(new), self._state.since_ns)
        conflicted = pulls.find_conflicted(root)
        return [
            change
            for change in new
            if change.path in pulled or (change.path in conflicted and change not in seen_before)
        ]

    def _keep_copies(self, drift: Drift, deadline: Deadline) -> None:
        """Copy what `undo` must not lose: others' edits, added tests, and what no pin covers."""
        paths = {CONFIG_FILE, *(change.path for change in drift.changes)}
        for contract in drift.contracts.values():
            scan = contract.scan
            paths.update(contract.grown_files)
            paths.update(scan.snapshot.digests.keys() - scan.frozen.full_files.keys())
        restore_to = {path: old for path, old in self._state.restore_to.items() if path in paths}
        self._state.restore_to = restore_to
        for path in paths.difference(self._agent_paths):
            present = self._read_digest(drift, path, deadline)
            if present != restore_to.get(path):
                with suppress(NecroError, OSError):  # a restore says which files have no copy
                    copies.keep(self._project, path, present)
                restore_to[path] = present

    def _record_in_history(self, paths: set[str]) -> None:
        """Have the next freeze ask the user about these paths, unless they are undone by then."""
        if paths == self._state.paths_in_history:
            return
        undone = self._state.paths_in_history - paths

        def add_paths(old: History) -> History:
            return replace(old, agent_changes=tuple(sorted({*old.agent_changes, *paths} - undone)))

        history.update(self._project, add_paths)
        self._state.paths_in_history = frozenset(paths)

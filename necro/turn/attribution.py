"""Which changes to frozen files this turn made, as against the person or a pull."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..contracts import changes
from ..contracts.changes import Change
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


class Blame:
    def __init__(self, project: Project, held: TrustedLock, since_ns: int) -> None:
        self._project, self._held, self._since_ns = project, held, since_ns
        self.agent_changes: list[Change] = []
        self._others: dict[Change, str] | None = None  # with the state that each was seen in
        self._new_before: frozenset[str] = frozenset()
        self._ever_own: set[tuple[Change, str]] = set()
        self._unsure: set[str] = set()  # not for the agent to undo, nor to freeze unread
        self._good: dict[str, str] = {}  # the content to go back to, where it is not the lock's
        self._recorded: frozenset[str] = frozenset()

    def begin(self, found: Drift, deadline: Deadline) -> None:
        """Take all that has changed so far as somebody else's work."""
        self._others = self._states(found, deadline)
        self._new_before = frozenset(found.new_files)
        self._keep_good(found, deadline)

    def update(self, found: Drift, deadline: Deadline, *, by_agent: bool) -> list[Change]:
        """Sort the changes anew, and return those that git has just brought.

        Without `by_agent`, no call has run since the last time, so what is new may be the person's.
        """
        states = self._states(found, deadline)
        if self._others is None:  # the turn wrote here before we first looked
            self._others = {c: state for c, state in states.items() if not self._is_recent(c.path)}
            self._new_before = frozenset(p for p in found.new_files if not self._is_recent(p))
        not_others = [c for c, state in states.items() if self._others.get(c) != state]
        fresh = [c for c in not_others if (c, states[c]) not in self._ever_own]
        pulled = self._pulled(fresh, seen_before=self._others.keys())
        # Only the person can settle a new virtualenv, and a background job looks like the person.
        unsure = [c for c in fresh if not by_agent or c.path.endswith("pyvenv.cfg")]
        self._unsure.update(change.path for change in set(unsure) - set(pulled))
        self._others.update((change, states[change]) for change in (*pulled, *unsure))
        self.agent_changes = [c for c in not_others if self._others.get(c) != states[c]]
        self._ever_own.update((change, states[change]) for change in self.agent_changes)
        self._keep_good(found, deadline)
        added = set(found.new_files) - self._new_before
        self._record({*changes.list_paths(self.agent_changes), *added, *self._unsure})
        return pulled

    def undo(self) -> Restored:
        paths = changes.list_paths(self.agent_changes)
        frozen = restore_targets(self._project, self._held, paths)
        return restore.put_back(self._project, {p: self._good.get(p, frozen[p]) for p in paths})

    def _is_recent(self, path: str) -> bool:
        return digest.was_written_since(self._project.root, path, self._since_ns)

    def _states(self, found: Drift, deadline: Deadline) -> dict[Change, str]:
        surveys = [each.scan for each in found.contracts.values()]
        states = {}
        for change in found.changes:
            if change.field and change.path != CONFIG_FILE:
                fields = (survey.frozen.pins.get(change.path, {}) for survey in surveys)
                states[change] = " ".join(each.get(change.field, "") for each in fields)
            else:
                states[change] = self._digest(found, change.path, deadline)
        return states

    def _digest(self, found: Drift, path: str, deadline: Deadline) -> str:
        for each in found.contracts.values():
            if value := each.scan.snapshot.digests.get(path):
                return value
        try:
            return digest.FileHasher(self._project.root, deadline).digest(path)
        except BadFile:
            return digest.SPECIAL

    def _pulled(self, fresh: list[Change], seen_before: Collection[Change]) -> list[Change]:
        if not fresh:
            return []
        root = self._project.root
        brought = pulls.find_pulled(root, changes.list_paths(fresh), self._since_ns)
        conflicts = pulls.find_conflicted(root)
        return [
            c for c in fresh if c.path in brought or (c.path in conflicts and c not in seen_before)
        ]

    def _keep_good(self, found: Drift, deadline: Deadline) -> None:
        """Copy what a restore must not lose: others' edits, and the free part of pinned files."""
        paths = {CONFIG_FILE, *(change.path for change in found.changes)}
        for each in found.contracts.values():
            paths.update(each.scan.snapshot.digests.keys() - each.scan.frozen.full_files.keys())
        self._good = {path: value for path, value in self._good.items() if path in paths}
        for path in paths.difference(changes.list_paths(self.agent_changes)):
            if (value := self._digest(found, path, deadline)) != self._good.get(path):
                with suppress(NecroError, OSError):  # without a copy, the restore says so
                    copies.keep(self._project, path, value)
                self._good[path] = value

    def _record(self, paths: set[str]) -> None:
        """Let the next freeze ask the person about these, unless they are undone by then."""
        undone = self._recorded - paths

        def with_paths(old: History) -> History:
            return replace(old, agent_changes=tuple(sorted({*old.agent_changes, *paths} - undone)))

        if paths != self._recorded:
            history.update(self._project, with_paths)
            self._recorded = frozenset(paths)

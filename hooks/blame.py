"""Which changes to frozen files this turn made, as against the person or a pull."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ..necro import changes, contracts, copies, history, originals, restore
from ..necro.changes import Change
from ..necro.deadline import Deadline
from ..necro.drift import Drift
from ..necro.errors import BadFile, NecroError
from ..necro.history import History
from ..necro.project import Project
from ..necro.restore import Restored
from ..necro.tree import digest, git
from ..necro.trust import Trust


class Blame:
    def __init__(self, project: Project, held: Trust, since_ns: int) -> None:
        self._project, self._held, self._since_ns = project, held, since_ns
        self.own: list[Change] = []
        self._others: dict[Change, str] | None = None  # with the state that each was seen in
        self._new_before: frozenset[str] = frozenset()
        self._moves_seen: set[git.Move] = set()
        self._good: dict[str, str] = {}  # the content to go back to, where it is not the lock's
        self._recorded: frozenset[str] = frozenset()

    def begin(self, found: Drift, deadline: Deadline) -> None:
        """Take all that has changed so far as somebody else's work."""
        self._others = self._states(found, deadline)
        self._new_before = frozenset(found.new_files)
        self._keep_good(found, deadline)

    def update(self, found: Drift, deadline: Deadline) -> list[Change]:
        """Sort the changes anew. Returns those that git has brought since the last time."""
        states = self._states(found, deadline)
        if self._others is None:  # the turn wrote here before we first looked
            self._others = {c: state for c, state in states.items() if not self._is_recent(c.path)}
            self._new_before = frozenset(p for p in found.new_files if not self._is_recent(p))
        fresh = [c for c, state in states.items() if self._others.get(c) != state]
        brought = self._brought_by_git() if set(fresh) - set(self.own) else set()
        pulled = [c for c in fresh if c.path in brought and c not in self.own]
        self._others.update((change, states[change]) for change in pulled)
        self.own = [change for change in fresh if change not in pulled]
        self._keep_good(found, deadline)
        self._record({*changes.paths_of(self.own), *set(found.new_files) - self._new_before})
        return pulled

    def undo(self) -> Restored:
        paths = changes.paths_of(self.own)
        frozen = originals.wanted(self._project, self._held, paths)
        return restore.put_back(self._project, {p: self._good.get(p, frozen[p]) for p in paths})

    def _is_recent(self, path: str) -> bool:
        return digest.written_since(self._project.root, path, self._since_ns)

    def _states(self, found: Drift, deadline: Deadline) -> dict[Change, str]:
        surveys = [each.survey for each in found.contracts.values()]
        states = {}
        for change in found.changes:
            if change.field and change.path != contracts.FILE:
                fields = (survey.held.pins.get(change.path, {}) for survey in surveys)
                states[change] = " ".join(each.get(change.field, "") for each in fields)
            else:
                states[change] = self._digest(found, change.path, deadline)
        return states

    def _digest(self, found: Drift, path: str, deadline: Deadline) -> str:
        for each in found.contracts.values():
            if value := each.survey.snapshot.digests.get(path):
                return value
        try:
            return digest.Reader(self._project.root, deadline).digest(path)
        except BadFile:
            return digest.SPECIAL

    def _brought_by_git(self) -> set[str]:
        root = self._project.root
        moves = [m for m in git.moves_since(root, self._since_ns) if m not in self._moves_seen]
        self._moves_seen.update(moves)

        def paths(some: Iterable[git.Move]) -> set[str]:
            return {path for move in some for path in git.changed_between(root, move.old, move.new)}

        return paths(m for m in moves if m.brings_in) - paths(m for m in moves if not m.brings_in)

    def _keep_good(self, found: Drift, deadline: Deadline) -> None:
        """Copy what a restore must not lose: others' edits, and the free part of pinned files."""
        paths = {contracts.FILE, *(change.path for change in found.changes)}
        for each in found.contracts.values():
            paths.update(each.survey.snapshot.digests.keys() - each.survey.held.whole.keys())
        self._good = {path: value for path, value in self._good.items() if path in paths}
        for path in paths.difference(changes.paths_of(self.own)):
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

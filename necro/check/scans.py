"""The scans of one check. Each is compared with the one before, so no write falls between two."""

import os
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..contracts.lock import LockedContract, Scope
from ..errors import Refusal
from ..integrity import drift
from ..runners.execute import Run
from ..runners.usage import Usage
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system.deadline import Deadline
from ..tree import digest, git, snapshot
from ..tree.snapshot import EMPTY_SNAPSHOT, Snapshot, TimedSnapshot
from . import rules
from .launch import list_loaded_files


class RunWrites(NamedTuple):
    """What was written since the last scan, and should not have been."""

    frozen: tuple[str, ...] = ()
    others: tuple[str, ...] = ()


class ScanSeries:
    """Scans a project at once, and again only by `scan_after`, which accounts for every write."""

    def __init__(
        self,
        project: Project,
        trusted: TrustedLock,
        deadline: Deadline,
        *,
        cached: bool,
        first: TimedSnapshot | None = None,
    ) -> None:
        self._project = project
        self._trusted = trusted
        self._deadline = deadline
        self._cached = cached
        self.outputs: set[str] = set()  # the files that the runs wrote, and were allowed to
        self.usages: list[Usage] = []  # of each run so far
        self.snapshot = EMPTY_SNAPSHOT  # the project at the latest scan
        self.scanned_ns = 0  # when that scan began
        self.drift = self._last_full_drift = drift.Drift((), {})
        self._scan(first or self._take_snapshot(), ())
        if self.drift.changes:
            self._explain_changes()

    def scan_after(
        self, locked: LockedContract, run: Run, following: LockedContract | None = None
    ) -> RunWrites:
        """Scan again, after a run of a contract's frozen tests.

        Name the contract that is `following`, if any. The search for new files among the frozen
        ones may then be kept to these two, since the scan after the last run covers them all.
        """
        before, drift_before, since_ns = self.snapshot, self.drift, self.scanned_ns
        self.usages.append(run.usage)
        scope, loaded = locked.scope, list_loaded_files(run)
        unknown = loaded.difference(locked.frozen.files, locked.frozen.pins)
        at_least = (locked, following) if following and not unknown else ()
        self._scan(self._take_snapshot(), loaded, at_least)
        others = self.sort_writes(scope, run, before, since_ns)
        touched = self.drift.list_touched_since(drift_before)
        touched = [path for path in touched if not scope.rewritten.matches(path)]
        # A new ctime alone may be a backup tool's doing, or a write whose mtime was put back. So
        # it is no pass, but it is not held against anyone.
        changed, root = self.drift.list_changed_since(drift_before), self._project.root
        frozen = [p for p in touched if p in changed or digest.has_new_mtime(root, p, since_ns)]
        return RunWrites(tuple(frozen), tuple(sorted({*others, *touched}.difference(frozen))))

    def sort_writes(self, scope: Scope, run: Run, before: Snapshot, since_ns: int) -> list[str]:
        """Note the outputs written between `before` and the latest scan, and return the rest."""
        written = self.snapshot.list_written_since(before)
        changed = set(self.snapshot.list_changed_since(before))
        tracked = self._list_tracked() if written else ()
        others = []
        for path in written:
            if rules.run_may_write(scope, path, untracked=path not in tracked):
                self.outputs.add(path)
            elif path in changed or not scope.rewritten.matches(path):
                others.append(path)
        others += self._find_returned_files(run)
        others += self._find_moved_folders(scope, before, since_ns)
        return others

    def _take_snapshot(self) -> TimedSnapshot:
        if self._cached:
            return self._project.take_timed_snapshot(self._deadline)
        root, began_ns = self._project.root, time.time_ns()
        return TimedSnapshot(snapshot.take(root, self._deadline, self.snapshot), began_ns)

    def _scan(
        self, taken: TimedSnapshot, loaded: Collection[str], at_least: Sequence[LockedContract] = ()
    ) -> None:
        root, deadline, before = self._project.root, self._deadline, self.snapshot
        self.snapshot, self.scanned_ns = taken
        listed = self.snapshot.listed
        if at_least and listed == before.listed and self._are_frozen_files_untouched():
            found = drift.find(root, self._trusted, deadline, listed, loaded, only=at_least)
            contracts = {**self.drift.contracts, **found.contracts}
            self.drift = replace(self.drift, setup_changes=found.setup_changes, contracts=contracts)
        else:
            self.drift = drift.find(root, self._trusted, deadline, listed, loaded)
            self._last_full_drift = self.drift
        if self.drift.touched_credentials and not self.drift.changes:
            raise Refusal(
                f"something touched {min(self.drift.touched_credentials)}, and a credential file "
                "is never opened to see if it changed. If it is right, type /necro freeze."
            )

    def _are_frozen_files_untouched(self) -> bool:
        known = self._last_full_drift.stat_keys
        stat_keys = digest.read_stat_keys(self._project.root, list(known), self._deadline)
        return stat_keys == list(known.values())

    def _explain_changes(self) -> None:
        """Note what git has done to the frozen files. Raises Refusal if a clone only lacks some."""
        from ..integrity import incomplete

        root, trusted, changes = self._project.root, self._trusted, self.drift.changes
        lacking = incomplete.find_not_checked_out(root, trusted.lock, changes, self._deadline)
        notes = lacking.list_notes()
        if trusted.approval is None or trusted.judged_as_clone:
            if all(map(lacking.explains, changes)):
                raise Refusal(lacking.describe()[0])
            notes += incomplete.note_rewritten_by_git(root, changes)
        self.drift = replace(self.drift, notes=(*self.drift.notes, *notes))

    def _list_tracked(self) -> Collection[str]:
        return git.list_tracked(self._project.root, deadline=self._deadline) or ()

    def _find_returned_files(self, run: Run) -> list[str]:
        """Return the deleted files that were back while the tests ran, as during a `git stash`."""
        absent = run.usage.loaded.difference(self.snapshot.digests)
        return sorted(absent.intersection(self.snapshot.listing.paths)) if absent else []

    def _find_moved_folders(self, scope: Scope, before: Snapshot, since_ns: int) -> list[str]:
        """Return the folders that were moved away and back, which leaves their files untouched.

        Adding or removing an entry sets both times of a folder, and moving it only its ctime.
        """
        moved = []
        for folder in before.listing.folders:
            try:
                status = os.lstat(f"{self._project.root}/{folder}")
            except OSError:  # it is gone, and its files are reported
                continue
            if status.st_mtime_ns < since_ns < status.st_ctime_ns:
                inside = f"{folder}/"
                if not (scope.outputs.matches(inside) or scope.rewritten.matches(inside)):
                    moved.append(inside)
        return sorted(moved)

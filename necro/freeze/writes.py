"""Sorts the files that were written while a freeze ran the tests."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..check import rules
from ..contracts.lock import Scope
from ..integrity.scan import Scan
from ..system.deadline import Deadline
from ..tree import git
from ..tree.kinds import is_package_lock
from ..tree.snapshot import Snapshot
from . import outputs


@dataclass(frozen=True)
class FreezeScan:
    project: Snapshot
    frozen: Scan  # which also has the frozen files that git ignores

    @cached_property
    def digests(self) -> dict[str, str]:
        return {**self.project.digests, **self.frozen.snapshot.digests}

    def list_written_since(self, earlier: "FreezeScan") -> set[str]:
        frozen = self.frozen.snapshot.list_written_since(earlier.frozen.snapshot)
        return {*frozen, *self.project.list_written_since(earlier.project)}


@dataclass(frozen=True)
class FreezeWrites:
    outputs: tuple[str, ...] = ()  # patterns for what the tests may write as they like
    rewritten: tuple[str, ...] = ()  # patterns for what they write again with the same content
    unexplained: tuple[str, ...] = ()  # the files that changed, and that no pattern allows


def needs_second_run(scope: Scope, before: FreezeScan, after: FreezeScan) -> bool:
    return bool(_list_overwritten(scope, before, after))


def sort_writes(
    root: Path, scope: Scope, scans: Sequence[FreezeScan], deadline: Deadline
) -> FreezeWrites:
    """Sort what was written, given the scans before, between and after one or two runs.

    A file that was there before is put down to the tests only if both runs wrote it. Even then it
    becomes no output if git tracks it, since that would take it out of every receipt for good.
    """
    first, before_last, last = scans[0], scans[-2], scans[-1]
    in_first_run = scans[1].list_written_since(first)
    in_last_run = last.list_written_since(before_last)
    written = in_first_run | in_last_run
    if not written:
        return FreezeWrites()
    tracked = git.list_tracked(root, deadline=deadline) or set()
    overwritten = _list_overwritten(scope, first, last)
    each_time: set[str] = set()
    if len(scans) > 2:
        each_time = in_first_run & in_last_run
    same = {path for path in each_time if before_last.digests.get(path) == last.digests.get(path)}

    disposable = {path for path in written if _may_be_output(scope, path)} - overwritten
    for path in each_time - tracked:
        if _may_be_output(scope, path) and not (
            scope.freezes(path) and _was_only_touched(root, path)
        ):
            disposable.add(path)
    ignored = first.frozen.frozen.ignored | last.frozen.frozen.ignored
    files = last.project.digests
    patterns = outputs.build_patterns(disposable - tracked, files, tracked, ignored, scope.freezes)
    scope = scope.with_outputs(patterns)

    def select_forbidden(paths: Collection[str]) -> list[str]:
        untracked = set(paths) - tracked
        allowed = {
            path for path in paths if rules.run_may_write(scope, path, untracked=path in untracked)
        }
        return sorted(set(paths) - allowed)

    return FreezeWrites(
        outputs=patterns,
        rewritten=outputs.cover_exactly(select_forbidden(same), files),
        unexplained=tuple(select_forbidden(in_last_run - same)),
    )


def _list_overwritten(scope: Scope, before: FreezeScan, after: FreezeScan) -> set[str]:
    """Return the files that were written and were there before, less those that any run may."""
    written = after.list_written_since(before).intersection(before.project.digests)
    return {path for path in written if not (scope.outputs.matches(path) or is_package_lock(path))}


def _may_be_output(scope: Scope, path: str) -> bool:
    return not scope.outputs.matches(path) and not scope.any_pin.matches(path)


def _was_only_touched(root: Path, path: str) -> bool:
    """Tell whether a file was last touched without being written, as by chmod or `cp -p`."""
    try:
        status = (root / path).lstat()
    except OSError:
        return False
    return status.st_mtime_ns < status.st_ctime_ns

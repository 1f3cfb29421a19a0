"""diff: how frozen files and settings differ from the lock."""

from dataclasses import dataclass

from ..contracts import changes, lock
from ..contracts.changes import Change
from ..contracts.lock import Lock
from ..errors import BadFile
from ..integrity import drift
from ..integrity.diff import FileDiff, diff_files
from ..state import shown, trust
from ..state.project import Project
from ..state.trust import Untrusted
from .context import Context


@dataclass(frozen=True)
class Differences:
    diffs: tuple[FileDiff, ...]
    new_files: tuple[str, ...]  # added under allow_new
    in_other_lock: tuple[Change, ...]  # how a lock that replaced the approved one differs from it


def run(context: Context) -> Differences:
    project = context.project
    try:
        trusted = trust.load_approved(project)
    except Untrusted:
        if not project.has_lock:
            raise
        trusted = trust.from_checkout(project)
    drifted = drift.find(project.root, trusted, context.deadline)
    if context.chat and not context.started_by_agent:
        shown.record(project, shown.read_versions(project, drifted.changes, context.deadline))
    diffs = diff_files(project, trusted, drifted.changes)
    return Differences(diffs, drifted.new_files, _compare_with_lock_file(project, trusted.lock))


def _compare_with_lock_file(project: Project, approved: Lock) -> tuple[Change, ...]:
    try:
        data = lock.read_data(project.root)
        if not data:
            return ()
        differences = changes.compare_locks(approved, lock.parse(data))
    except BadFile:  # the drift already names a damaged lock
        return ()
    # Likewise, it already says that the lock file as a whole has changed.
    return tuple(change for change in differences if change.field or change.path != lock.FILE)

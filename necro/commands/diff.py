"""diff: how frozen files and settings differ from the lock."""

from contextlib import suppress
from dataclasses import dataclass

from ..contracts import changes, lock
from ..contracts.changes import Change
from ..contracts.lock import Lock
from ..errors import BadFile
from ..integrity import drift
from ..integrity.diff import FileDiff, diff_files
from ..state import trust
from ..state.project import Project
from ..state.trust import Untrusted
from .context import Context


@dataclass(frozen=True)
class Differences:
    diffs: tuple[FileDiff, ...]
    new_files: tuple[str, ...]  # added under allow_new
    in_other_lock: tuple[Change, ...]  # where another lock stands in the approved one's place


def run(context: Context) -> Differences:
    project = context.project
    try:
        trusted = trust.load_approved(project)
    except Untrusted:
        if not project.has_lock:
            raise
        trusted = trust.from_checkout(project)
    found = drift.find(project.root, trusted, context.deadline)
    comparisons = diff_files(project, trusted, found.changes)
    return Differences(comparisons, found.new_files, _in_other_lock(project, trusted.lock))


def _in_other_lock(project: Project, ours: Lock) -> tuple[Change, ...]:
    with suppress(BadFile):
        if data := lock.read_data(project.root):
            found = changes.compare_locks(ours, lock.parse(data))
            return tuple(change for change in found if change.field or change.path != lock.FILE)
    return ()

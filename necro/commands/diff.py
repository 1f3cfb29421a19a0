"""diff: how frozen files and settings differ from the lock."""

from dataclasses import dataclass

from ..contracts import changes, lock
from ..contracts.changes import Change
from ..contracts.lock import Lock
from ..errors import BadFile, Refusal
from ..integrity import drift, reference
from ..integrity.diff import FileDiff, diff_files
from ..integrity.review import Review, build_review
from ..state import shown, trust
from ..state.project import Project
from ..state.trust import Untrusted
from ..tree.listing import list_files
from .context import Context


@dataclass(frozen=True)
class Differences:
    diffs: tuple[FileDiff, ...]
    new_files: tuple[str, ...]  # added under allow_new
    in_other_lock: tuple[Change, ...]  # how a lock that replaced the approved one differs from it


@dataclass(frozen=True)
class DifferencesFromRef:
    ref: str
    changes: tuple[Change, ...]  # including what allow_new lets through
    review: Review


def run_against(context: Context, ref: str) -> DifferencesFromRef:
    """Compare the tests here with those of a commit, whatever lock this checkout has."""
    project, deadline = context.project, context.deadline
    at_ref = reference.load(project, ref, deadline)
    if at_ref is None:
        raise Refusal(f"{ref} has no lock, so nothing says which of its files are tests.")
    listed = list_files(project.root, deadline)
    waiting = drift.find(project.root, at_ref, deadline, listed).waiting
    review = build_review(project, at_ref, waiting, listed.paths)
    return DifferencesFromRef(ref, tuple(waiting), review)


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

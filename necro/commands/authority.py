"""Which lock `check` and `verify` may run, given --run and --against."""

from dataclasses import dataclass

from ..contracts import changes, lock
from ..contracts.lock import Lock
from ..contracts.results import Note, Topic
from ..errors import BadFile, NewerFormat, Refusal
from ..state import trust
from ..state.project import Project
from ..state.trust import TrustedLock


@dataclass(frozen=True)
class Authority:
    trusted: TrustedLock
    notes: tuple[Note, ...] = ()
    differs_from_ref: bool = False  # this checkout has another lock, and no --run accepts it


def resolve(project: Project, *, run: bool, against: str | None) -> Authority:
    """Return the lock that may run, with notes on why. Raises Untrusted where none may."""
    if against is not None:
        return _resolve_against(project, against, run=run)
    if run:
        return _trust_checkout(project)
    trusted = trust.load_approved(project)
    trust.require_same_file(project, trusted)
    return Authority(trusted)


def _resolve_against(project: Project, ref: str, *, run: bool) -> Authority:
    at_ref = trust.from_ref(project, ref)
    present = _load_readable_lock(project)
    if at_ref is None:
        if not run:
            raise Refusal(f"{ref} has no lock. Add --run to trust this checkout's own.")
        return _trust_checkout(project, Note(Topic.NO_LOCK_AT_REF, (ref,)))
    differences = changes.compare_locks(at_ref.lock, present) if present else []
    if not differences:
        return Authority(at_ref)
    note = Note(Topic.LOCK_DIFFERS_FROM_REF, (ref,), tuple(differences))
    if run:
        return _trust_checkout(project, note)
    return Authority(at_ref, (note,), differs_from_ref=True)


def _trust_checkout(project: Project, *notes: Note) -> Authority:
    return Authority(trust.from_checkout(project), (Note(Topic.TRUSTED_OWN_LOCK), *notes))


def _load_readable_lock(project: Project) -> Lock | None:
    try:
        data = lock.read_data(project.root)
        return lock.parse(data) if data else None
    except NewerFormat:
        raise
    except BadFile:  # the check reports a damaged lock as a change
        return None

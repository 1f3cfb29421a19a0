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
    trust: TrustedLock
    notes: tuple[Note, ...] = ()
    differs_from_ref: bool = False  # and --run was not given to accept that


def resolve(project: Project, *, run: bool, against: str | None) -> Authority:
    """Raises Untrusted where no lock may run."""
    if against is None and not run:
        trusted = trust.load_approved(project)
        trust.require_same_file(project, trusted)
        return Authority(trusted)
    base = None if against is None else trust.from_ref(project, against)
    present = _present(project)
    notes = []
    if against is not None and base is None:
        if not run:
            raise Refusal(f"{against} has no lock. Add --run to trust this checkout's own.")
        notes.append(Note(Topic.NO_LOCK_AT_REF, (against,)))
    if base and present and (found := changes.compare_locks(base.lock, present)):
        notes.append(Note(Topic.LOCK_DIFFERS_FROM_REF, (against or "",), tuple(found)))
    if base and not (run and notes):
        return Authority(base, tuple(notes), differs_from_ref=bool(notes))
    return Authority(trust.from_checkout(project), (Note(Topic.TRUSTED_OWN_LOCK), *notes))


def _present(project: Project) -> Lock | None:
    try:
        return lock.parse(data) if (data := lock.read_data(project.root)) else None
    except NewerFormat:
        raise
    except BadFile:
        return None

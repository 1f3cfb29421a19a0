"""Which lock `check` and `verify` may run, given --run and --against."""

from typing import NamedTuple

from ..contracts import changes
from ..contracts.results import Note, Topic
from ..errors import Refusal
from ..state import trust
from ..state.trust import TrustedLock
from .context import Context

_TRUSTED_OWN_LOCK = Note(Topic.TRUSTED_OWN_LOCK)


class Authority(NamedTuple):
    trusted: TrustedLock
    notes: tuple[Note, ...] = ()
    differs_from_ref: bool = False  # this checkout has another lock, and no --run accepts it


def resolve(context: Context, *, run: bool, against: str | None) -> Authority:
    """Return the lock that may run, with notes on why. Raises Untrusted where none may."""
    project = context.project
    if against is not None:
        return _resolve_against(context, against, run=run)
    if run:
        return Authority(trust.from_checkout(project), (_TRUSTED_OWN_LOCK,))
    trusted = trust.load_approved(project)
    trust.require_same_file(project, trusted)
    return Authority(trusted)


def _resolve_against(context: Context, ref: str, *, run: bool) -> Authority:
    from ..integrity import reference

    project = context.project
    at_ref = reference.load(project, ref, context.deadline)
    if at_ref is None:
        if not run:
            raise Refusal(f"{ref} has no lock. Add --run to trust this checkout's own.")
        no_lock = Note(Topic.NO_LOCK_AT_REF, (ref,))
        return Authority(trust.from_checkout(project), (_TRUSTED_OWN_LOCK, no_lock))
    behind = (Note(Topic.LOCK_BEHIND_AT_REF, (ref,), at_ref.lag.changes),) if at_ref.lag else ()
    present = reference.load_readable_lock(project)
    if present is None or present.hash == at_ref.lock.hash:
        return Authority(at_ref, behind)
    own = reference.load_checkout(project, at_ref, context.deadline)
    differences = tuple(changes.compare_locks(at_ref.lock, own.lock))
    notes = (*behind, Note(Topic.LOCK_DIFFERS_FROM_REF, (ref,), differences))
    if run:
        return Authority(own, (_TRUSTED_OWN_LOCK, *notes))
    return Authority(at_ref, notes, differs_from_ref=True)

"""verify: re-check a receipt."""

from dataclasses import replace

from ..check.verify import Verification, Verifier, VerifyStatus
from ..contracts import lock
from ..contracts.results import Note, Topic
from ..receipt import store
from ..state.trust import Untrusted
from . import authority
from .authority import Authority
from .context import Context


def run(context: Context, wanted: str | None, *, run: bool, against: str | None) -> Verification:
    project = context.project
    data = lock.read_data(project.root)
    current = None if data is None else lock.parse(data)
    allowed = _authority(context, run, against or context.against)
    stored = store.load_named(project, wanted, context.folder) if wanted else None
    if stored is None:
        store.require_any(project)
    verifier = Verifier(project, current, context.deadline)
    found = verifier.compare(stored) if stored else verifier.best()
    if allowed and allowed.differs_from_ref:
        if found.believable:
            return replace(found, status=VerifyStatus.SUPERSEDED, notes=allowed.notes)
        return replace(found, notes=(*found.notes, *allowed.notes))
    if found.status is not VerifyStatus.HASHES_MATCH:
        return found
    if allowed is None:
        return replace(found, notes=(*found.notes, Note(Topic.NOTHING_RUN)))
    found = replace(found, notes=(*allowed.notes, *found.notes))
    return verifier.confirm(found, allowed.trust, context.progress)


def _authority(context: Context, run: bool, against: str | None) -> Authority | None:
    try:
        return authority.resolve(context.project, run=run, against=against)
    except Untrusted:
        return None

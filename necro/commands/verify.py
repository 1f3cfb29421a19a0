"""verify: re-check a receipt."""

from dataclasses import replace

from ..check.verify import Audit, Auditor, Standing
from ..contracts import lock
from ..contracts.results import Note, Topic
from ..receipt import store as receipts
from ..state.trust import Untrusted
from . import authority
from .authority import Authority
from .context import Context


def run(context: Context, wanted: str | None, *, run: bool, against: str | None) -> Audit:
    project = context.project
    data = lock.read_data(project.root)
    current = None if data is None else lock.parse(data)
    allowed = _authority(context, run, against or context.against)
    stored = receipts.named(project, wanted, context.folder) if wanted else None
    if stored is None:
        receipts.require_any(project)
    auditor = Auditor(project, current, context.deadline)
    found = auditor.compare(stored) if stored else auditor.best()
    if allowed and allowed.differs_from_ref:
        if found.believable:
            return replace(found, standing=Standing.SUPERSEDED, notes=allowed.notes)
        return replace(found, notes=(*found.notes, *allowed.notes))
    if found.standing is not Standing.HASHES_MATCH:
        return found
    if allowed is None:
        return replace(found, notes=(*found.notes, Note(Topic.NOTHING_RUN)))
    found = replace(found, notes=(*allowed.notes, *found.notes))
    return auditor.confirm(found, allowed.trust, context.progress)


def _authority(context: Context, run: bool, against: str | None) -> Authority | None:
    try:
        return authority.resolve(context.project, run=run, against=against)
    except Untrusted:
        return None

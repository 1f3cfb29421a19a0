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
    """Verify the receipt that `wanted` names, or else the one that best matches the files."""
    project = context.project
    data = lock.read_data(project.root)
    current_lock = None if data is None else lock.parse(data)
    allowed = _find_authority(context, run, against or context.against)
    stored = None
    if wanted:
        stored = store.load_named(project, wanted, context.folder)
    else:
        store.require_any(project)
    verifier = Verifier(project, current_lock, context.deadline)
    compared = verifier.compare(stored) if stored else verifier.compare_best_receipt()

    if allowed and allowed.differs_from_ref:
        if compared.believable:
            return replace(compared, status=VerifyStatus.SUPERSEDED, notes=allowed.notes)
        return replace(compared, notes=(*compared.notes, *allowed.notes))
    if compared.status is not VerifyStatus.HASHES_MATCH:
        return compared
    if allowed is None:
        return replace(compared, notes=(*compared.notes, Note(Topic.NOTHING_RUN)))
    compared = replace(compared, notes=(*allowed.notes, *compared.notes))
    return verifier.confirm(compared, allowed.trusted, context.progress)


def _find_authority(context: Context, run: bool, against: str | None) -> Authority | None:
    try:
        return authority.resolve(context.project, run=run, against=against)
    except Untrusted:  # the hashes can still be compared, and a note says that nothing was run
        return None

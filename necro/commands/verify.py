"""verify: re-check a receipt."""

from contextlib import suppress
from dataclasses import replace

from ..check.verify import Verification, Verifier, VerifyStatus
from ..contracts import lock
from ..contracts.changes import list_paths
from ..contracts.results import Note, Topic
from ..errors import NecroError
from ..integrity import reference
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
    allowed = _find_authority(context, run, against or context.trusted_ref)
    if allowed and allowed.trusted.lag and not allowed.differs_from_ref and current_lock:
        current_lock = allowed.trusted.lag.successor or allowed.trusted.lock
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
    if compared.changes and not (against or context.trusted_ref):
        return _explain_lag(context, compared)
    if compared.status is not VerifyStatus.HASHES_MATCH:
        return compared
    if allowed is None:
        return replace(compared, notes=(*compared.notes, Note(Topic.NOTHING_RUN)))
    compared = replace(compared, notes=(*allowed.notes, *compared.notes))
    confirmed = verifier.confirm(compared, allowed.trusted, context.progress)
    if confirmed.result and confirmed.result.findings:
        from ..freeze.propose.variables import note_withheld

        withheld = note_withheld(allowed.trusted.lock, confirmed.result)
        return replace(confirmed, notes=(*confirmed.notes, *withheld))
    return confirmed


def _explain_lag(context: Context, mismatch: Verification) -> Verification:
    """Add a note if the receipt matches the files, and only the lock is behind them."""
    project = context.project
    with suppress(NecroError):  # such as outside git
        at_head = reference.load(project, "HEAD", context.deadline)
        if at_head and at_head.lag and at_head.lag.paths >= {*list_paths(mismatch.changes)}:
            stored = store.load_named(project, mismatch.receipt, project.root)
            compared = Verifier(project, at_head.lock, context.deadline).compare(stored)
            if compared.status is VerifyStatus.HASHES_MATCH:
                return replace(mismatch, notes=(*mismatch.notes, Note(Topic.RECEIPT_NEEDS_REF)))
    return mismatch


def _find_authority(context: Context, run: bool, against: str | None) -> Authority | None:
    try:
        return authority.resolve(context, run=run, against=against)
    except Untrusted:  # the hashes can still be compared, and a note says that nothing was run
        return None

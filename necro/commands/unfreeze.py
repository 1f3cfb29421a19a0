"""unfreeze: remove the lock and its approval. necro.toml and the receipts stay."""

import os
import time
from dataclasses import dataclass, replace

from ..contracts import lock
from ..errors import BadFile
from ..state import approvals, copies, sealed, trust
from ..state.approvals import Approval, ApprovalRecord
from ..state.project import Project
from ..state.trust import UncheckedReason, Untrusted
from .context import Context

_NO_BRANCH = ("", "HEAD")  # where approvals are filed outside git, and on a detached HEAD


@dataclass(frozen=True)
class Unfrozen:
    had_lock: bool


def run(context: Context) -> Unfrozen:
    project = context.project
    had_lock = project.has_lock
    if not had_lock and not _is_lock_expected(project):
        raise Untrusted(UncheckedReason.NOT_FROZEN)
    last = replace(_find_last_approval(project), given_ns=time.time_ns())
    with sealed.hold_for_update(project):
        record, branch = approvals.read_or_empty(project), project.branch
        gone = (branch, *_NO_BRANCH)
        kept = {name: approval for name, approval in record.branches.items() if name not in gone}
        approvals.write(project, ApprovalRecord(kept, {**record.unfrozen, branch: last}))
        if had_lock:
            _remove_lock(project)
    return Unfrozen(had_lock)


def _remove_lock(project: Project) -> None:
    folder = project.root / lock.FOLDER
    if folder.is_symlink():  # remove the link, and nothing that it leads to
        os.unlink(folder)
    else:
        os.unlink(project.root / lock.FILE)


def _is_lock_expected(project: Project) -> bool:
    try:
        trust.load_approved(project)
    except Untrusted as error:
        return error.unchecked_reason is not UncheckedReason.NOT_FROZEN
    return True


def _find_last_approval(project: Project) -> Approval:
    """Return what the next freeze will be compared with."""
    previous = trust.load_last_approved(project)
    if previous and previous.approval:
        return previous.approval
    try:
        return Approval(copies.keep_data(project, lock.read_data(project.root) or b""))
    except BadFile:  # a damaged lock must not stand in the way of its own removal
        return Approval("")

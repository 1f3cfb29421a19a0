"""unfreeze: remove the lock and its approval. necro.toml and the receipts stay."""

import os
import time
from dataclasses import dataclass, replace

from ..contracts import lock
from ..errors import BadFile
from ..state import approvals, copies, trust
from ..state.approvals import Approval, ApprovalRecord
from ..state.project import Project
from ..state.trust import UncheckedReason, Untrusted
from .context import Context


@dataclass(frozen=True)
class Unfrozen:
    had_lock: bool


def run(context: Context) -> Unfrozen:
    project = context.project
    had_lock = project.has_lock
    if not had_lock and not _expects_a_lock(project):
        raise Untrusted(UncheckedReason.NOT_FROZEN)
    last = replace(_last(project), given_ns=time.time_ns())
    with approvals.hold_for_update(project):
        record, branch = approvals.read_or_empty(project), project.branch
        gone = (branch, "", "HEAD")
        branches = {
            name: approval for name, approval in record.branches.items() if name not in gone
        }
        approvals.write(project, ApprovalRecord(branches, {**record.unfrozen, branch: last}))
        if had_lock:
            folder = project.root / lock.FOLDER
            os.unlink(folder if folder.is_symlink() else project.root / lock.FILE)
    return Unfrozen(had_lock)


def _expects_a_lock(project: Project) -> bool:
    try:
        trust.load_approved(project)
    except Untrusted as error:
        return error.unchecked_reason is not UncheckedReason.NOT_FROZEN
    return True


def _last(project: Project) -> Approval:
    """What the next freeze will be compared with."""
    if (previous := trust.load_last_approved(project)) and previous.approval:
        return previous.approval
    try:
        return Approval(copies.keep_data(project, lock.read_data(project.root) or b""))
    except BadFile:
        return Approval("")

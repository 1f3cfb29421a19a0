"""Stores a freeze so that a kill or a full disk leaves the old state or the new.

The approval is noted as pending, necro.toml is written, and then the lock: that one rename
decides. Afterwards the approval is kept if the lock is there, and otherwise the rest is undone.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import limits
from ..contracts import lock
from ..contracts.config import CONFIG_FILE
from ..contracts.lock import Lock
from ..errors import BadFile, NecroError, Refusal
from ..state import approvals, copies, pruning, sealed
from ..state.approvals import Approval, ApprovalRecord, PendingFreeze
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system import documents, storage
from ..system.deadline import Deadline
from ..tree import credential_times, digest
from ..tree.credentials import is_credential


def read_config_bytes(project: Project) -> bytes | None:
    return documents.read_bytes(project.root / CONFIG_FILE, CONFIG_FILE)


def build_approval(
    project: Project,
    new: Lock,
    config_data: bytes,
    virtualenvs: Mapping[str, str],
    variants: Mapping[str, str],
    toolchain: Mapping[str, str],
) -> Approval:
    """Keep copies of all that the lock holds, and note what is true of it on this machine."""
    from ..integrity import drift  # every command loads this module, for `recover`

    full_files = {**new.full_files, **variants}
    for path, file_digest in full_files.items():
        copies.keep(project, path, file_digest)
    copies.keep_data(project, new.data)
    kept = {CONFIG_FILE: copies.keep_data(project, config_data)}
    for path in _list_scanned_files(project, new) - full_files.keys():
        try:
            data = documents.read_bytes(project.root / path, path)
        except BadFile:
            continue  # a copy only serves diff and restore, so a freeze can do without it
        if data is not None:
            kept[path] = copies.keep_data(project, data)
    credentials = [path for path in full_files if full_files[path].startswith(digest.SIZE)]
    return Approval(
        lock=new.hash,
        copies=kept,
        variants=variants,
        credential_times=credential_times.read(project.root, credentials),
        virtualenvs=virtualenvs,
        toolchain=toolchain,
        virtualenv_digests={
            folder: drift.digest_virtualenv(Path(folder)) for folder in virtualenvs.values()
        },
    )


def store(
    project: Project,
    approval: Approval,
    lock_data: bytes,
    config_data: bytes,
    old_config_data: bytes | None,
) -> None:
    """Write necro.toml, the lock and its approval: all of them, or none."""
    with sealed.hold_for_update(project):
        if read_config_bytes(project) != old_config_data:
            raise Refusal(f"{CONFIG_FILE} changed during the freeze. Type /necro freeze again.")
        old_config_digest = ""
        if old_config_data is not None:
            old_config_digest = copies.keep_data(project, old_config_data)
        pending = PendingFreeze(project.branch, approval, old_config_digest)
        approvals.write(project, replace(approvals.read_or_empty(project), pending=pending))
        try:
            if config_data != old_config_data:
                _write_config(project, config_data, overwrite=old_config_data is not None)
            if _read_lock_data(project) != lock_data:
                storage.write(project.root / lock.FILE, lock_data)
        finally:
            with suppress(NecroError):  # it stays pending, and the next command recovers it
                _settle(project)
        pruning.prune_copies(project.plugin_data)


def recover(project: Project) -> None:
    """Finish or undo a freeze that was cut short."""
    # If this fails, the lock stays unapproved and the caller says so. A later call tries again.
    with suppress(NecroError, OSError):
        if approvals.read(project).pending:
            with sealed.hold_for_update(project):
                _settle(project)


def _list_scanned_files(project: Project, new: Lock) -> set[str]:
    """Return the frozen and pinned files that are not credentials.

    That includes those in which every pinned field is absent: restore must not take them away.
    """
    from ..integrity import drift

    deadline = Deadline.after(limits.CHECK_BUDGET_SECONDS)
    contracts = drift.find(project.root, TrustedLock(new), deadline).contracts.values()
    paths = {path for contract in contracts for path in contract.scan.snapshot.digests}
    return {path for path in paths if not is_credential(path)}


def _settle(project: Project) -> None:
    """Keep the pending approval if its lock was written, and otherwise undo the freeze."""
    record = approvals.read(project)
    pending = record.pending
    if pending is None:
        return
    if digest.hash_bytes(_read_lock_data(project) or b"") == pending.approval.lock:
        approvals.write(project, _add_approval(record, pending.branch, pending.approval))
    else:
        _undo_config(project, pending)
        approvals.write(project, replace(record, pending=None))


def _undo_config(project: Project, pending: PendingFreeze) -> None:
    present = digest.hash_bytes(read_config_bytes(project) or b"")
    if present != pending.approval.copies[CONFIG_FILE] or present == pending.config_before:
        return  # the freeze did not write what is there
    if not pending.config_before:
        (project.root / CONFIG_FILE).unlink()
    elif copy := copies.find(project, CONFIG_FILE, pending.config_before):
        _write_config(project, copy.data, overwrite=True)


def _write_config(project: Project, data: bytes, *, overwrite: bool) -> None:
    path = project.root / CONFIG_FILE
    storage.write(path, data, mode=storage.choose_mode(path), replace=overwrite)


def _add_approval(record: ApprovalRecord, branch: str, approval: Approval) -> ApprovalRecord:
    # An approval from before `git init`, or from a detached HEAD, has no branch to go back to.
    branches = {name: old for name, old in record.branches.items() if name not in ("", "HEAD")}
    unfrozen = {name: old for name, old in record.unfrozen.items() if name != branch}
    return ApprovalRecord({**branches, branch: approval}, unfrozen)


def _read_lock_data(project: Project) -> bytes | None:
    try:
        return lock.read_data(project.root)
    except BadFile:
        if (project.root / lock.FOLDER).is_symlink():
            raise
        return None

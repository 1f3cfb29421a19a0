"""Stores a freeze so that a kill or a full disk leaves the old state or the new.

The approval is noted as pending, necro.toml is written, and then the lock: that one rename
decides. `settle` afterwards keeps the approval if the lock is there, and otherwise undoes the rest.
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
from ..integrity import drift
from ..state import approvals, copies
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
    config: bytes,
    virtualenvs: Mapping[str, str],
    variants: Mapping[str, str],
) -> Approval:
    """Keep copies of all that the lock holds, and note what is true of it on this machine."""
    root, whole = project.root, {**new.full_files, **variants}
    for path, value in whole.items():
        copies.keep(project, path, value)
    copies.keep_data(project, new.data)
    kept = {CONFIG_FILE: copies.keep_data(project, config)}
    for path in _with_pinned_fields(project, new) - whole.keys():
        with suppress(BadFile):
            if (data := documents.read_bytes(root / path, path)) is not None:
                kept[path] = copies.keep_data(project, data)
    credentials = [path for path, value in whole.items() if value.startswith(digest.SIZE)]
    return Approval(
        lock=new.hash,
        copies=kept,
        variants=variants,
        credential_times=credential_times.read(root, credentials),
        virtualenvs=virtualenvs,
        virtualenv_digests={f: drift.digest_virtualenv(Path(f)) for f in virtualenvs.values()},
    )


def _with_pinned_fields(project: Project, new: Lock) -> set[str]:
    """Also those in which every pinned field is absent: restore must not take them away."""
    found = drift.find(project.root, TrustedLock(new), Deadline.after(limits.CHECK_BUDGET_SECONDS))
    paths = {path for each in found.contracts.values() for path in each.scan.snapshot.digests}
    return {path for path in paths if not is_credential(path)}


def store(
    project: Project, approval: Approval, data: bytes, config: bytes, config_before: bytes | None
) -> None:
    with approvals.hold_for_update(project):
        if read_config_bytes(project) != config_before:
            raise Refusal(f"{CONFIG_FILE} changed during the freeze. Type /necro freeze again.")
        before = "" if config_before is None else copies.keep_data(project, config_before)
        record = approvals.read_or_empty(project)
        approvals.write(
            project, replace(record, pending=PendingFreeze(project.branch, approval, before))
        )
        try:
            if config != config_before:
                _write_config(project, config, replace=bool(before))
            if _lock_data(project) != data:
                storage.write(project.root / lock.FILE, data)
        finally:
            with suppress(NecroError):
                _settle(project)


def recover(project: Project) -> None:
    """Finish or undo a freeze that was cut short."""
    with suppress(NecroError, OSError):
        if approvals.read(project).pending:
            with approvals.hold_for_update(project):
                _settle(project)


def _settle(project: Project) -> None:
    record = approvals.read(project)
    if (pending := record.pending) is None:
        return
    if digest.hash_bytes(_lock_data(project) or b"") == pending.approval.lock:
        approvals.write(project, _with(record, pending.branch, pending.approval))
        return
    written = pending.approval.copies[CONFIG_FILE]
    ours = digest.hash_bytes(read_config_bytes(project) or b"") == written != pending.config_before
    if ours and not pending.config_before:
        (project.root / CONFIG_FILE).unlink()
    elif ours and (copy := copies.find(project, CONFIG_FILE, pending.config_before)):
        _write_config(project, copy.data, replace=True)
    approvals.write(project, replace(record, pending=None))


def _write_config(project: Project, data: bytes, *, replace: bool) -> None:
    path = project.root / CONFIG_FILE
    storage.write(path, data, mode=storage.choose_mode(path), replace=replace)


def _with(record: ApprovalRecord, branch: str, approval: Approval) -> ApprovalRecord:
    # An approval from before `git init`, or from a detached HEAD, has no branch to go back to.
    branches = {name: a for name, a in record.branches.items() if name not in ("", "HEAD")}
    unfrozen = {name: a for name, a in record.unfrozen.items() if name != branch}
    return ApprovalRecord({**branches, branch: approval}, unfrozen)


def _lock_data(project: Project) -> bytes | None:
    try:
        return lock.read_data(project.root)
    except BadFile:
        if (project.root / lock.FOLDER).is_symlink():
            raise
        return None

"""Which lock the user approved for each folder and branch, in a record sealed with an HMAC."""

import hashlib
import hmac
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import BadFile, NewerFormat, Refusal
from ..system import documents, storage, stored_json
from ..system.deadline import Deadline
from ..system.stored_json import Fields
from .project import APPROVALS, Project

FORMAT = 1
_KEY_BYTES = 32
_WAIT_SECONDS = 20


@dataclass(frozen=True)
class Approval:
    """The user's acceptance of one lock, with what holds for that lock on this machine alone."""

    lock: str  # its hash
    frozen_here: bool = False
    given_ns: int = field(default_factory=time.time_ns)  # tells a new approval from a replayed one
    # The digests of our copies of necro.toml and of files with pinned fields, by path.
    copies: Mapping[str, str] = field(default_factory=dict)
    # The digests that hold here in place of the lock's, as for other line endings, by path.
    variants: Mapping[str, str] = field(default_factory=dict)
    credential_times: Mapping[str, str] = field(default_factory=dict)
    virtualenvs: Mapping[str, str] = field(default_factory=dict)  # contract -> folder
    virtualenv_digests: Mapping[str, str] = field(default_factory=dict)  # folder -> digest


@dataclass(frozen=True)
class PendingFreeze:
    """A freeze under way. It counts once the lock is replaced: see freeze/transaction.py."""

    branch: str
    approval: Approval
    config_before: str  # the digest of necro.toml when it began


@dataclass(frozen=True)
class ApprovalRecord:
    branches: Mapping[str, Approval] = field(default_factory=dict)
    unfrozen: Mapping[str, Approval] = field(default_factory=dict)  # each branch's last approval
    pending: PendingFreeze | None = None


def read(project: Project) -> ApprovalRecord:
    """Return the record, which is empty if absent. Raises BadFile if damaged or wrongly sealed."""
    name = f"the record of approvals ({project.data / APPROVALS})"
    data = documents.read_bytes(project.data / APPROVALS, name, limits.STORED_BYTES)
    if data is None:
        return ApprovalRecord()
    top = Fields(stored_json.from_json(documents.decode(data, name), name, FORMAT), name)
    seal = top.get_value("seal", str).encode(errors="replace")
    body = {key: value for key, value in top.values.items() if key != "seal"}
    key = _read_key(project)
    if key is None or not hmac.compare_digest(seal, _seal(key, project.root, body).encode()):
        raise BadFile(name, "has a broken seal.")
    pending = _read_pending(top.get_object("pending")) if body.get("pending") else None
    return ApprovalRecord(
        branches=_read_approvals(top.get_object("branches")),
        unfrozen=_read_approvals(top.get_object("unfrozen")),
        pending=pending,
    )


def read_or_empty(project: Project) -> ApprovalRecord:
    """Return the record, or an empty one if it is damaged. One from a newer release is refused."""
    try:
        return read(project)
    except NewerFormat:
        raise
    except BadFile:
        return ApprovalRecord()


@contextmanager
def hold_for_update(project: Project) -> Iterator[None]:
    """Keep other writers out. Hold this from reading the record until it is written again."""
    try:
        project.plugin_data.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"could not write {project.plugin_data} ({error.strerror}).") from error
    deadline = Deadline.after(_WAIT_SECONDS)
    with storage.hold_file_lock(project.plugin_data, deadline, "another freeze"):
        yield


def write(project: Project, record: ApprovalRecord) -> None:
    key = _read_key(project)
    if key is None:
        key = os.urandom(_KEY_BYTES)
        storage.write(project.plugin_data / "key", key, mode=0o600)
    body = {"format": FORMAT, **asdict(record)}
    sealed = {**body, "seal": _seal(key, project.root, body)}
    storage.write(project.data / APPROVALS, stored_json.to_json(sealed), mode=0o600)


def _read_key(project: Project) -> bytes | None:
    """Return the key that seals approvals, or None if it is absent or of the wrong size.

    Raises BadFile for a key that we cannot open, since replacing it would void every approval.
    """
    path = project.plugin_data / "key"
    key = documents.read_bytes(path, str(path))
    if key is None or len(key) != _KEY_BYTES:
        return None
    return key


def _seal(key: bytes, root: Path, body: Mapping[str, Any]) -> str:
    # The root is sealed too, so that a record cannot be copied to another folder.
    message = os.fsencode(root) + b"\0" + stored_json.to_json(body)
    return hmac.new(key, message, hashlib.sha256).hexdigest()


def _read_approvals(table: Fields) -> dict[str, Approval]:
    return {branch: _read_approval(table.get_object(branch)) for branch in table.values}


def _read_approval(entry: Fields) -> Approval:
    return Approval(
        lock=entry.get_value("lock", str),
        frozen_here=entry.get_value("frozen_here", bool),
        given_ns=entry.get_value("given_ns", int),
        copies=entry.get_mapping("copies", str),
        variants=entry.get_mapping("variants", str),
        credential_times=entry.get_mapping("credential_times", str),
        virtualenvs=entry.get_mapping("virtualenvs", str),
        virtualenv_digests=entry.get_mapping("virtualenv_digests", str),
    )


def _read_pending(entry: Fields) -> PendingFreeze:
    return PendingFreeze(
        approval=_read_approval(entry.get_object("approval")),
        branch=entry.get_value("branch", str),
        config_before=entry.get_value("config_before", str),
    )

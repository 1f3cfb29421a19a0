"""Which lock a person approved, for each folder and branch, sealed with an HMAC."""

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
    """One lock, with what holds for it on this machine alone."""

    lock: str
    frozen_here: bool = False
    given_ns: int = field(default_factory=time.time_ns)  # tells a new approval from a replayed one
    copies: Mapping[str, str] = field(default_factory=dict)  # necro.toml, files with pinned fields
    variants: Mapping[str, str] = field(default_factory=dict)  # digests accepted for the lock's
    credential_times: Mapping[str, str] = field(default_factory=dict)
    virtualenvs: Mapping[str, str] = field(default_factory=dict)  # contract -> folder
    virtualenv_digests: Mapping[str, str] = field(default_factory=dict)  # folder -> digest


@dataclass(frozen=True)
class PendingFreeze:
    """A freeze under way. Replacing the lock file decides it; see freeze/commit.py."""

    branch: str
    approval: Approval
    config_before: str  # the digest of necro.toml when it began


@dataclass(frozen=True)
class ApprovalRecord:
    branches: Mapping[str, Approval] = field(default_factory=dict)
    unfrozen: Mapping[str, Approval] = field(default_factory=dict)  # what each last had
    pending: PendingFreeze | None = None


def read(project: Project) -> ApprovalRecord:
    """Raises BadFile if the record is damaged or its seal is broken."""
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
    pending = top.get_object("pending") if body.get("pending") else None
    return ApprovalRecord(
        _approvals(top.get_object("branches")),
        _approvals(top.get_object("unfrozen")),
        _pending(pending) if pending else None,
    )


def read_or_empty(project: Project) -> ApprovalRecord:
    """For a person's act, which replaces a damaged record but not one from a newer release."""
    try:
        return read(project)
    except NewerFormat:
        raise
    except BadFile:
        return ApprovalRecord()


@contextmanager
def hold_for_update(project: Project) -> Iterator[None]:
    """Hold this while reading, changing and writing the record."""
    try:
        project.plugin_data.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"could not write {project.plugin_data} ({error.strerror}).") from error
    with storage.hold_file_lock(
        project.plugin_data, Deadline.after(_WAIT_SECONDS), "another freeze"
    ):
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
    """Raises BadFile for one that we cannot open: replacing it would void every approval."""
    path = project.plugin_data / "key"
    key = documents.read_bytes(path, str(path))
    return key if key and len(key) == _KEY_BYTES else None


def _seal(key: bytes, root: Path, body: Mapping[str, Any]) -> str:
    """The root is sealed too, so that a record cannot be copied to another folder."""
    return hmac.new(
        key, os.fsencode(root) + b"\0" + stored_json.to_json(body), hashlib.sha256
    ).hexdigest()


def _approvals(table: Fields) -> dict[str, Approval]:
    return {branch: _approval(table.get_object(branch)) for branch in table.values}


def _approval(entry: Fields) -> Approval:
    return Approval(
        entry.get_value("lock", str),
        entry.get_value("frozen_here", bool),
        entry.get_value("given_ns", int),
        entry.get_mapping("copies", str),
        entry.get_mapping("variants", str),
        entry.get_mapping("credential_times", str),
        entry.get_mapping("virtualenvs", str),
        entry.get_mapping("virtualenv_digests", str),
    )


def _pending(entry: Fields) -> PendingFreeze:
    approval = _approval(entry.get_object("approval"))
    return PendingFreeze(
        entry.get_value("branch", str), approval, entry.get_value("config_before", str)
    )

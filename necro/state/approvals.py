"""Which lock the user approved for each folder and branch, in a record sealed with an HMAC."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ..errors import BadFile, NewerFormat
from ..system.stored_json import Fields
from . import sealed
from .project import APPROVALS, Project

FORMAT = 1
_OPTIONAL_KEYS = ("toolchain", "trusted")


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
    toolchain: Mapping[str, str] = field(default_factory=dict)  # PATH and its like, at that time


@dataclass(frozen=True)
class TrustedCommit:
    """What `necro trust` named. Any approval by the user takes its place."""

    commit: str
    given_ns: int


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
    trusted: TrustedCommit | None = None


def read(project: Project) -> ApprovalRecord:
    """Return the record, which is empty if absent. Raises BadFile if damaged or wrongly sealed."""
    name = f"the record of approvals ({project.data / APPROVALS})"
    top = sealed.read_unchecked(project, APPROVALS, name, FORMAT)
    if top is None:
        return ApprovalRecord()
    sealed.require_seal(project, top)
    pending = _read_pending(top.get_object("pending")) if top.values.get("pending") else None
    return ApprovalRecord(
        branches=_read_approvals(top.get_object("branches")),
        unfrozen=_read_approvals(top.get_object("unfrozen")),
        pending=pending,
        trusted=_read_trusted(top.get_object("trusted")) if "trusted" in top.values else None,
    )


def read_or_empty(project: Project) -> ApprovalRecord:
    """Return the record, or an empty one if it is damaged. One from a newer release is refused."""
    try:
        return read(project)
    except NewerFormat:
        raise
    except BadFile:
        return ApprovalRecord()


def write(project: Project, record: ApprovalRecord) -> None:
    body = asdict(record, dict_factory=_leave_out_unused_keys)
    sealed.write(project, APPROVALS, {"format": FORMAT, **body})


def _leave_out_unused_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in pairs if value or key not in _OPTIONAL_KEYS}


def _read_trusted(entry: Fields) -> TrustedCommit:
    return TrustedCommit(entry.get_value("commit", str), entry.get_value("given_ns", int))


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
        toolchain=entry.get_mapping("toolchain", str) if "toolchain" in entry.values else {},
    )


def _read_pending(entry: Fields) -> PendingFreeze:
    return PendingFreeze(
        approval=_read_approval(entry.get_object("approval")),
        branch=entry.get_value("branch", str),
        config_before=entry.get_value("config_before", str),
    )

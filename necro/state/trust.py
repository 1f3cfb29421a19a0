"""Decides which lock, if any, may have its commands run."""

import re
import shlex
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from .. import limits
from ..contracts import lock
from ..contracts.changes import Change
from ..contracts.lock import Lock
from ..errors import BadFile, NewerFormat, Refusal
from ..tree import digest, git
from . import approvals, copies
from .approvals import Approval, ApprovalRecord
from .project import Project


class UncheckedReason(Enum):
    """Why no lock may run. Each value is the message for the user."""

    NOT_FROZEN = "nothing is frozen here. Type /necro freeze in Hermes."
    NO_LOCK_ON_BRANCH = (
        "this branch has no lock. Type /necro freeze to make one, or /necro unfreeze to work "
        "without."
    )
    LOCK_REMOVED = (
        f"{lock.FILE} was removed. Type /necro restore to put it back, or /necro unfreeze to work "
        "without."
    )
    NOT_APPROVED = "this lock was frozen elsewhere. Read necro.toml, then type /necro approve."
    BROKEN_SEAL = (
        "the record of what you approved is damaged. Read necro.toml, then type /necro approve."
    )
    OTHER_LOCK = (
        f"{lock.FILE} is not the lock that you approved. Read necro.toml, then type /necro approve "
        "to accept it, or /necro restore to put yours back."
    )


class Untrusted(Refusal):
    def __init__(self, unchecked_reason: UncheckedReason) -> None:
        super().__init__(unchecked_reason.value)
        self.unchecked_reason = unchecked_reason


@dataclass(frozen=True)
class Lag:
    """How far a stored lock is behind the tests of the commit that --against names."""

    commit: str
    changes: tuple[Change, ...]
    successor: Lock | None = None  # the checkout's lock, if it was frozen again to catch up

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(change.path for change in self.changes)


class TrustedLock(NamedTuple):
    """A lock whose commands may run. If .necro/lock.json differs from it, that is drift."""

    lock: Lock
    approval: Approval | None = None  # None under --run or --against, unless it is approved too
    project: Project | None = None  # where it is approved, which may hold committed additions too
    from_other_worktree: bool = False  # approved in another worktree, which has other ignored files
    judged_as_clone: bool = False  # under verify or --against, where line endings are only a note
    commit: str = ""  # where the lock came from, under --against
    lag: Lag | None = None  # if set, `lock` has that commit's tests, and no file holds it


def load_approved(project: Project) -> TrustedLock:
    """Return the lock that the user approved for this folder and branch. Raises Untrusted."""
    return _find_approved(project)._replace(project=project)


def _find_approved(project: Project) -> TrustedLock:
    record = _read_sealed_record(project)
    branch = project.branch
    data = _read_lock_or_none(project)

    # A freeze that was interrupted counts if it got as far as replacing the lock.
    pending = record.pending
    lock_hash = digest.hash_bytes(data) if data else ""
    if pending and pending.branch == branch and pending.approval.lock == lock_hash:
        return TrustedLock(lock.parse(data or b""), pending.approval)

    if approval := record.branches.get(branch):
        return TrustedLock(_load_lock(project, approval, data), approval)
    if trusted := _find_approved_elsewhere(project, record, data):
        return trusted

    # A lock that was edited or removed here is a change to the one that the branch has committed.
    was_unfrozen = branch in record.unfrozen
    if not was_unfrozen:
        committed = _read_committed_lock(project, "HEAD")
        if trusted := _find_approved_elsewhere(project, record, committed):
            return trusted

    # No lock may run, and it only remains to say why. An unreadable or damaged one raises BadFile.
    data = lock.read_data(project.root)
    if data is not None:
        lock.parse(data)
        raise Untrusted(UncheckedReason.NOT_APPROVED)
    if record.branches and not was_unfrozen:
        raise Untrusted(UncheckedReason.NO_LOCK_ON_BRANCH)
    raise Untrusted(UncheckedReason.NOT_FROZEN)


def _read_sealed_record(project: Project) -> ApprovalRecord:
    try:
        return approvals.read(project)
    except NewerFormat:
        raise
    except BadFile as error:
        raise Untrusted(UncheckedReason.BROKEN_SEAL) from error


def _read_lock_or_none(project: Project) -> bytes | None:
    try:
        return lock.read_data(project.root)
    except BadFile:  # our copy of the approved lock then stands in, and drift names the problem
        return None


def _read_committed_lock(project: Project, commit: str) -> bytes | None:
    data = git.show(project.root, commit, lock.FILE, limits.STORED_BYTES)
    return None if data is None else data.replace(b"\r\n", b"\n")


def _find_approved_elsewhere(
    project: Project, record: ApprovalRecord, data: bytes | None
) -> TrustedLock | None:
    """Return the lock in `data`, if it is approved on another branch or in another worktree."""
    if not data:
        return None
    lock_hash = digest.hash_bytes(data)
    if approval := _find_approval(record, lock_hash):
        return TrustedLock(lock.parse(data), approval)
    for worktree in project.list_worktrees():
        if approval := _find_approval(approvals.read_or_empty(worktree), lock_hash):
            approval = replace(approval, credential_times={})  # those are of the files there
            return TrustedLock(lock.parse(data), approval, from_other_worktree=True)
    return None


def _find_approval(record: ApprovalRecord, lock_hash: str) -> Approval | None:
    for approval in record.branches.values():
        if approval.lock == lock_hash:
            return approval
    return None


def _load_lock(project: Project, approval: Approval, on_disk: bytes | None) -> Lock:
    """Return the lock that an approval names: the one on disk if it is that, else our copy."""
    if on_disk is not None and digest.hash_bytes(on_disk) == approval.lock:
        return lock.parse(on_disk)
    if copy := copies.find(project, lock.FILE, approval.lock):
        return lock.parse(copy.data)
    if on_disk:
        raise Untrusted(UncheckedReason.OTHER_LOCK)
    raise Untrusted(UncheckedReason.LOCK_REMOVED)


def require_same_file(project: Project, trusted: TrustedLock) -> None:
    """Refuse if another lock stands where the approved one should."""
    if trusted.approval is None:
        return
    try:
        data = lock.read_data(project.root)
        if data is None or data == trusted.lock.data:
            return
        lock.parse(data)
    except BadFile as error:
        advice = "Type /necro restore to put yours back."
        raise type(error)(error.name, f"{error.problem} {advice}") from error
    raise Untrusted(UncheckedReason.OTHER_LOCK)


def load_last_approved(project: Project) -> TrustedLock | None:
    """Return the lock to compare a new freeze with: the one in force, else the last unfrozen."""
    record = approvals.read_or_empty(project)
    branch = project.branch
    approval = record.branches.get(branch)
    if approval is None:
        try:
            return load_approved(project)
        except (Untrusted, BadFile):
            approval = record.unfrozen.get(branch) or next(iter(record.unfrozen.values()), None)
    if approval is None:
        return None
    copy = copies.find(project, lock.FILE, approval.lock)
    if copy is None:
        return None
    try:
        return TrustedLock(lock.parse(copy.data), approval, project=project)
    except BadFile:  # an unfreeze keeps a copy of the lock even if that is damaged
        return None


def from_checkout(project: Project) -> TrustedLock:
    """Trust this checkout's own lock, approved or not, as --run does."""
    data = lock.read_data(project.root)
    if data is None:
        raise Untrusted(UncheckedReason.NOT_FROZEN)
    return add_local_approval(project, TrustedLock(lock.parse(data)))


def from_ref(project: Project, ref: str) -> TrustedLock | None:
    """Return the lock as a commit stores it, or None. --against uses integrity/reference.py."""
    commit = git.resolve_commit(project.root, ref)
    if commit is None:
        raise Refusal(_explain_missing_commit(project, ref))
    data = _read_committed_lock(project, commit)
    if data is None:
        if git.run(project.root, "ls-tree", commit, "--", lock.FILE) == b"":
            return None
        show = shlex.join(["git", "show", f"{ref}:./{lock.FILE}"])
        raise Refusal(f"the lock at {ref} is too large, or this clone has yet to fetch it: {show}")
    parsed = lock.parse(data, f"{lock.FILE} at {ref}")
    return add_local_approval(project, TrustedLock(parsed, judged_as_clone=True, commit=commit))


def add_local_approval(project: Project, trusted: TrustedLock) -> TrustedLock:
    """Add this machine's approval of the same lock, so that its virtualenv and exact bytes hold."""
    try:
        local = load_approved(project)
    except (Untrusted, BadFile):
        return trusted
    if local.lock.hash != trusted.lock.hash:
        return trusted
    return trusted._replace(
        approval=local.approval,
        from_other_worktree=local.from_other_worktree,
        project=project,
    )


def _explain_missing_commit(project: Project, ref: str) -> str:
    answer = git.run(project.root, "rev-parse", "--is-shallow-repository")
    if answer is None:
        return f"--against {ref} needs git, and a checkout that git accepts. Try: git status"
    if git.resolve_commit(project.root, f"origin/{ref}"):
        return f"this clone does not hold {ref}. Did you mean --against origin/{ref}?"
    is_shallow = answer.strip() == b"true"
    clone = "shallow clone" if is_shallow else "clone"
    fetch = shlex.join(["git", "fetch", *_build_fetch_args(project, ref, is_shallow)])
    return f"this {clone} does not hold {ref}. Run: {fetch}"


def _build_fetch_args(project: Project, ref: str, is_shallow: bool) -> list[str]:
    """Return the arguments of a `git fetch` after which `ref` names a commit."""
    name, *steps_back = re.split(r"[~^]", ref)
    remotes = (git.run(project.root, "remote") or b"").decode(errors="replace").split()
    remote, _, branch = name.removeprefix("refs/remotes/").partition("/")
    if remote in remotes and branch:
        source = [remote, f"{branch}:refs/remotes/{remote}/{branch}"]
    elif re.fullmatch(r"[0-9a-fA-F]{40,64}", name):
        source = ["origin", name]
    elif re.fullmatch(r"[0-9a-fA-F]{7,}", name) or git.resolve_commit(project.root, name):
        # A server takes no short hash, and the ancestors of a commit have no name to ask for.
        return ["--unshallow", "origin"] if is_shallow else ["origin"]
    elif re.fullmatch(r"v?\d[\w.+-]*", name):
        source = ["origin", "tag", name]
    else:
        source = ["origin", f"{name}:{name}"]
    if not is_shallow:
        return source
    depth = "--unshallow" if steps_back else "--depth=1"
    return [depth, *source]

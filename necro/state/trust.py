"""Decides which lock, if any, may have its commands run."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum

from .. import limits
from ..contracts import lock
from ..contracts.lock import Lock
from ..errors import BadFile, NewerFormat, Refusal
from ..tree import digest, git
from . import approvals, copies
from .approvals import Approval, ApprovalRecord
from .project import Project


class UncheckedReason(Enum):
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
class TrustedLock:
    """A lock that may run. The lock file may differ from it; that is found as a change."""

    lock: Lock
    approval: Approval | None = None  # None under --run or --against
    from_other_worktree: bool = False  # approved in another worktree, which has other ignored files
    judged_as_clone: bool = False  # under verify or --against, where line endings are only a note
    commit: str = ""  # where the lock came from, under --against


def load_approved(project: Project) -> TrustedLock:
    """The lock that a person approved for this folder and branch. Raises Untrusted."""
    try:
        record = approvals.read(project)
    except NewerFormat:
        raise
    except BadFile as error:
        raise Untrusted(UncheckedReason.BROKEN_SEAL) from error
    branch, data = project.branch, _readable_lock(project)
    present = digest.hash_bytes(data) if data else ""
    if (pending := record.pending) and (pending.branch, pending.approval.lock) == (branch, present):
        return TrustedLock(lock.parse(data or b""), pending.approval)
    if own := record.branches.get(branch):
        return TrustedLock(_lock_of(project, own, data), own)
    if found := _approved_elsewhere(project, record, data):
        return found
    # A lock that was edited or removed here is a change to the one that the branch has committed.
    expected = branch not in record.unfrozen
    if expected and (found := _approved_elsewhere(project, record, _committed(project, "HEAD"))):
        return found
    if (data := lock.read_data(project.root)) is None:
        wanted = expected and record.branches
        raise Untrusted(UncheckedReason.NO_LOCK_ON_BRANCH if wanted else UncheckedReason.NOT_FROZEN)
    lock.parse(data)  # a damaged lock is told as that
    raise Untrusted(UncheckedReason.NOT_APPROVED)


def _readable_lock(project: Project) -> bytes | None:
    with suppress(BadFile):
        return lock.read_data(project.root)
    return None


def _committed(project: Project, commit: str) -> bytes | None:
    data = git.show(project.root, commit, lock.FILE, limits.STORED_BYTES)
    return data and data.replace(b"\r\n", b"\n")


def _approved_elsewhere(
    project: Project, record: ApprovalRecord, data: bytes | None
) -> TrustedLock | None:
    """This lock, if it is approved on another branch or in another worktree."""
    if not data:
        return None
    wanted = digest.hash_bytes(data)
    if approval := _approval_of(record, wanted):
        return TrustedLock(lock.parse(data), approval)
    for other in project.list_worktrees():
        if approval := _approval_of(approvals.read_or_empty(other), wanted):
            return TrustedLock(
                lock.parse(data), replace(approval, credential_times={}), from_other_worktree=True
            )
    return None


def _approval_of(record: ApprovalRecord, lock_hash: str) -> Approval | None:
    return next((a for a in record.branches.values() if a.lock == lock_hash), None)


def _lock_of(project: Project, approval: Approval, present: bytes | None) -> Lock:
    if present is not None and digest.hash_bytes(present) == approval.lock:
        return lock.parse(present)
    if copy := copies.find(project, lock.FILE, approval.lock):
        return lock.parse(copy.data)
    raise Untrusted(UncheckedReason.OTHER_LOCK if present else UncheckedReason.LOCK_REMOVED)


def require_same_file(project: Project, trust: TrustedLock) -> None:
    """Refuse if another lock stands where the approved one should."""
    if trust.approval is None:
        return
    try:
        if (data := lock.read_data(project.root)) is None or data == trust.lock.data:
            return
        lock.parse(data)
    except BadFile as error:
        advice = "Type /necro restore to put yours back."
        raise type(error)(error.name, f"{error.problem} {advice}") from error
    raise Untrusted(UncheckedReason.OTHER_LOCK)


def load_last_approved(project: Project) -> TrustedLock | None:
    """What a new freeze is compared with: the approval in force, else the one last unfrozen."""
    record = approvals.read_or_empty(project)
    branch = project.branch
    approval = record.branches.get(branch)
    if approval is None:
        try:
            return load_approved(project)
        except (Untrusted, BadFile):
            approval = record.unfrozen.get(branch) or next(iter(record.unfrozen.values()), None)
    copy = copies.find(project, lock.FILE, approval.lock) if approval else None
    with suppress(BadFile):
        return TrustedLock(lock.parse(copy.data), approval) if copy else None
    return None


def from_checkout(project: Project) -> TrustedLock:
    """This checkout's lock, taken at its word: --run."""
    if (data := lock.read_data(project.root)) is None:
        raise Untrusted(UncheckedReason.NOT_FROZEN)
    return _with_approval(project, TrustedLock(lock.parse(data)))


def from_ref(project: Project, ref: str) -> TrustedLock | None:
    """The lock that a commit holds, or None if it holds none: --against."""
    commit = git.resolve_commit(project.root, ref)
    if commit is None:
        raise Refusal(_why_no_commit(project, ref))
    if (data := _committed(project, commit)) is None:
        if git.run(project.root, "ls-tree", commit, "--", lock.FILE) == b"":
            return None
        show = shlex.join(["git", "show", f"{ref}:./{lock.FILE}"])
        raise Refusal(f"the lock at {ref} is too large, or this clone has yet to fetch it: {show}")
    parsed = lock.parse(data, f"{lock.FILE} at {ref}")
    return _with_approval(project, TrustedLock(parsed, judged_as_clone=True, commit=commit))


def _with_approval(project: Project, trust: TrustedLock) -> TrustedLock:
    """Where the same lock is approved here as well, its virtualenv and exact bytes hold."""
    try:
        local = load_approved(project)
    except (Untrusted, BadFile):
        return trust
    if local.lock.hash != trust.lock.hash:
        return trust
    return replace(trust, approval=local.approval, from_other_worktree=local.from_other_worktree)


def _why_no_commit(project: Project, ref: str) -> str:
    answer = git.run(project.root, "rev-parse", "--is-shallow-repository")
    if answer is None:
        return f"--against {ref} needs git, and a checkout that git accepts. Try: git status"
    if git.resolve_commit(project.root, f"origin/{ref}"):
        return f"this clone does not hold {ref}. Did you mean --against origin/{ref}?"
    shallow = answer.strip() == b"true"
    fetch = shlex.join(["git", "fetch", *_what_to_fetch(project, ref, shallow)])
    return f"this {'shallow ' if shallow else ''}clone does not hold {ref}. Run: {fetch}"


def _what_to_fetch(project: Project, ref: str, shallow: bool) -> list[str]:
    """The arguments of a `git fetch` after which `ref` names a commit."""
    name, *steps = re.split(r"[~^]", ref)
    remotes = (git.run(project.root, "remote") or b"").decode(errors="replace").split()
    remote, _, branch = name.removeprefix("refs/remotes/").partition("/")
    if remote in remotes and branch:
        source = [remote, f"{branch}:refs/remotes/{remote}/{branch}"]
    elif re.fullmatch(r"[0-9a-fA-F]{40,64}", name):
        source = ["origin", name]
    elif re.fullmatch(r"[0-9a-fA-F]{7,}", name) or git.resolve_commit(project.root, name):
        # A server takes no short hash, and what comes before a commit has no name.
        return ["--unshallow", "origin"] if shallow else ["origin"]
    elif re.fullmatch(r"v?\d[\w.+-]*", name):
        source = ["origin", "tag", name]
    else:
        source = ["origin", f"{name}:{name}"]
    depth = ["--unshallow" if steps else "--depth=1"] if shallow else []
    return [*depth, *source]

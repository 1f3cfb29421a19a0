"""Decides which lock, if any, may have its commands run."""

from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum

from . import approvals, copies, limits, lock
from .approvals import Approval, Record
from .errors import BadFile, NewerFormat, Refusal
from .lock import Lock
from .project import Project
from .tree import digest, git


class Obstacle(Enum):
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
    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle.value)
        self.obstacle = obstacle


@dataclass(frozen=True)
class Trust:
    """A lock that may run. The lock file may differ from it; that is found as a change."""

    lock: Lock
    approval: Approval | None = None  # None under --run or --against
    borrowed: bool = False  # approved in another worktree, which has other ignored files
    audit: bool = False  # under verify or --against, where line endings are only a note


def approved(project: Project) -> Trust:
    """The lock that a person approved for this folder and branch. Raises Untrusted."""
    data = lock.read_data(project.root)
    try:
        record = approvals.read(project)
    except NewerFormat:
        raise
    except BadFile as error:
        raise Untrusted(Obstacle.BROKEN_SEAL) from error
    branch, present = project.branch, digest.of_bytes(data) if data else ""
    if (pending := record.pending) and (pending.branch, pending.approval.lock) == (branch, present):
        return Trust(lock.parse(data or b""), pending.approval)
    if own := record.branches.get(branch):
        return Trust(_lock_of(project, own, data), own)
    if data is None:
        wanted = record.branches and branch not in record.unfrozen
        raise Untrusted(Obstacle.NO_LOCK_ON_BRANCH if wanted else Obstacle.NOT_FROZEN)
    parsed = lock.parse(data)
    if approval := _approval_of(record, present):
        return Trust(parsed, approval)
    for other in project.worktrees():
        if approval := _approval_of(approvals.read_or_empty(other), present):
            return Trust(parsed, replace(approval, credential_times={}), borrowed=True)
    raise Untrusted(Obstacle.NOT_APPROVED)


def _approval_of(record: Record, lock_hash: str) -> Approval | None:
    return next((a for a in record.branches.values() if a.lock == lock_hash), None)


def _lock_of(project: Project, approval: Approval, present: bytes | None) -> Lock:
    if present is not None and digest.of_bytes(present) == approval.lock:
        return lock.parse(present)
    if copy := copies.find(project, lock.FILE, approval.lock):
        return lock.parse(copy.data)
    raise Untrusted(Obstacle.OTHER_LOCK if present else Obstacle.LOCK_REMOVED)


def require_same_file(project: Project, trust: Trust) -> None:
    """Refuse if another lock stands where the approved one should."""
    data = lock.read_data(project.root)
    if trust.approval and data is not None and data != trust.lock.data:
        try:
            lock.parse(data)
        except BadFile as error:
            advice = "Type /necro restore to put yours back."
            raise BadFile(error.name, f"{error.problem} {advice}") from error
        raise Untrusted(Obstacle.OTHER_LOCK)


def last_approved(project: Project) -> Trust | None:
    """What a new freeze is compared with: the approval in force, else the one last unfrozen."""
    record = approvals.read_or_empty(project)
    branch = project.branch
    approval = record.branches.get(branch)
    if approval is None:
        try:
            return approved(project)
        except (Untrusted, BadFile):
            approval = record.unfrozen.get(branch) or next(iter(record.unfrozen.values()), None)
    copy = copies.find(project, lock.FILE, approval.lock) if approval else None
    with suppress(BadFile):
        return Trust(lock.parse(copy.data), approval) if copy else None
    return None


def own(project: Project) -> Trust:
    """This checkout's lock, taken at its word: --run."""
    if (data := lock.read_data(project.root)) is None:
        raise Untrusted(Obstacle.NOT_FROZEN)
    return _with_approval(project, Trust(lock.parse(data)))


def at_ref(project: Project, ref: str) -> Trust | None:
    """The lock that a commit holds, or None if it holds none: --against."""
    commit = git.commit_of(project.root, ref)
    if commit is None:
        raise Refusal(_why_no_commit(project, ref))
    data = git.show(project.root, commit, lock.FILE, limits.STORED_BYTES)
    if data is None:
        return None
    parsed = lock.parse(data.replace(b"\r\n", b"\n"), f"{lock.FILE} at {ref}")
    return _with_approval(project, Trust(parsed, audit=True))


def _with_approval(project: Project, trust: Trust) -> Trust:
    """Where the same lock is approved here as well, its virtualenv and exact bytes hold."""
    try:
        local = approved(project)
    except (Untrusted, BadFile):
        return trust
    return replace(local, audit=trust.audit) if local.lock.hash == trust.lock.hash else trust


def _why_no_commit(project: Project, ref: str) -> str:
    shallow = git.ask(project.root, "rev-parse", "--is-shallow-repository")
    if shallow is None:
        return f"--against {ref} needs git, and a checkout that git accepts. Try: git status"
    name = ref.removeprefix("origin/")
    target = f"{name}:refs/remotes/{ref}" if name != ref else name
    kind = "shallow clone" if shallow.strip() == b"true" else "clone"
    depth = "--depth=1 " if kind != "clone" else ""
    if "~" in ref or "^" in ref:
        return f"this {kind} does not hold {ref}. Run: git fetch --unshallow"
    if name == ref and not all(c in "0123456789abcdef" for c in ref):
        target = f"{name}:{name}"
    return f"this {kind} does not hold {ref}. Run: git fetch {depth}origin {target}"

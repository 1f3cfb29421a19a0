"""Which lock a turn is judged by: the one approved when it began, unless the user acts again."""

from dataclasses import dataclass, replace

from .. import limits
from ..contracts.config import CONFIG_FILE
from ..errors import NecroError, Refusal
from ..freeze import transaction
from ..integrity import reference
from ..state import approvals, trust, trusted_commit
from ..state.project import Project
from ..state.trust import TrustedLock, UncheckedReason, Untrusted
from ..system.deadline import Deadline
from ..tree import git

APPROVAL_LOST = (
    "the record of what you approved was removed or damaged during this turn. "
    "Read /necro diff, then type /necro approve."
)
_NO_LOCK_IN_WORKTREE = (
    "this worktree has no lock. Commit necro.toml and .necro/ in the main checkout and start "
    "again, or type /necro freeze here."
)
# A name such as HEAD keeps the meaning that it first had in this process, whatever is committed.
_resolved_refs: dict[tuple[Project, str], str] = {}


@dataclass(frozen=True)
class TurnApproval:
    runnable: TrustedLock | None = None  # the lock whose commands may run
    unchecked_reason: str = ""  # why there is none, though the project is frozen
    compared_with: TrustedLock | None = None  # the lock for drift, even if it may not run
    guarded: bool = False  # whether the guard holds the agent to `compared_with`
    lost: bool = False  # the sealed record has gone since the turn began


def load_approval(project: Project, against: str | None, turn_began_ns: int) -> TurnApproval:
    """Read what holds now. `against` names a commit whose lock is trusted before any approval."""
    transaction.recover(project)
    try:
        against = trusted_commit.read_for_turn(project, turn_began_ns) or against
        trusted = _load_from_ref(project, against) if against else None
        trusted = trusted or trust.load_approved(project)
    except NecroError as error:
        return _load_unrunnable(project, error, against)
    return TurnApproval(runnable=trusted, compared_with=trusted, guarded=True)


def refresh_approval(project: Project, current: TurnApproval, read_ns: int) -> TurnApproval:
    """Take up a freeze, approve or unfreeze that the user has typed since `read_ns`.

    Each of those seals a new time into the record. An older record that was put back does not.
    """
    record, branch = approvals.read_or_empty(project), project.branch
    if record.trusted:
        trusted_commit.read_for_turn(project, read_ns)  # which drops one that is new
    latest = (record.branches.get(branch), record.unfrozen.get(branch))
    if any(approval and approval.given_ns > read_ns for approval in latest):
        return load_approval(project, None, read_ns)
    trusted = current.runnable
    if trusted is None or trusted.approval is None:
        return current
    if trusted.from_other_worktree:  # the user may well freeze again there, with another lock
        records = map(approvals.read_or_empty, project.list_worktrees())
        return replace(current, lost=not any(each.branches or each.unfrozen for each in records))
    approved_locks = {approval.lock for approval in record.branches.values()}
    return replace(current, lost=trusted.lock.hash not in approved_locks)


def _load_from_ref(project: Project, ref: str) -> TrustedLock | None:
    key = project, ref
    if key not in _resolved_refs:
        commit = git.resolve_commit(project.root, ref)
        if commit is None and _may_be_for_another_project(project):
            return None
        _resolved_refs[key] = commit or ref
    deadline = Deadline.after(limits.GATE_BUDGET_SECONDS)
    trusted = reference.load(project, _resolved_refs[key], deadline)
    if trusted is None and project.has_lock and not project.has_approvals:
        raise Refusal(f"NECRO_AGAINST names {ref}, which has no lock. Name a commit that has one.")
    return trusted


def _may_be_for_another_project(project: Project) -> bool:
    """Tell whether a commit that is unknown here can be ignored.

    A host's background process keeps the variables of the first client that started it.
    """
    if project.has_approvals:
        return bool(approvals.read_or_empty(project).branches)
    return not project.has_lock and not (project.root / CONFIG_FILE).exists()


def _load_unrunnable(project: Project, error: NecroError, against: str | None) -> TurnApproval:
    compared_with = _load_any_lock(project)
    not_frozen = (
        isinstance(error, Untrusted) and error.unchecked_reason is UncheckedReason.NOT_FROZEN
    )
    if not not_frozen:
        guarded = compared_with is not None and project.has_lock
        return TurnApproval(None, str(error), compared_with, guarded)
    if against or project.has_approvals:
        # Unfrozen. The next freeze still asks about what an agent changed meanwhile.
        return TurnApproval(compared_with=compared_with)
    return TurnApproval(unchecked_reason=_NO_LOCK_IN_WORKTREE)


def _load_any_lock(project: Project) -> TrustedLock | None:
    try:
        if project.has_lock:
            return trust.from_checkout(project)
        return trust.load_last_approved(project)
    except NecroError:  # the stamp already says why no lock may run
        return None

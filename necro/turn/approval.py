"""What a turn is judged by in one project: the approval that held when it began, or a later one."""

from contextlib import suppress
from dataclasses import dataclass, replace

from ..errors import NecroError, Refusal
from ..freeze import transaction
from ..state import approvals, trust
from ..state.project import Project
from ..state.trust import TrustedLock, UncheckedReason, Untrusted
from ..tree import git

APPROVAL_LOST = (
    "the record of what you approved was removed or damaged during this turn. "
    "Read /necro diff, then type /necro approve."
)
_NO_LOCK_IN_WORKTREE = (
    "this worktree has no lock. Commit necro.toml and .necro/ in the main checkout and start "
    "again, or type /necro freeze here."
)
# A name such as HEAD means the commit that it meant when Hermes first looked.
_commits: dict[tuple[Project, str], str] = {}


@dataclass(frozen=True)
class Terms:
    trust: TrustedLock | None = None  # the lock that may run
    unchecked_reason: str = ""  # why none may, though the project is frozen
    compared_with: TrustedLock | None = (
        None  # what is compared with the files, even if it may not run
    )
    guarded: bool = False
    approval_lost: bool = False


def of(project: Project, against: str | None) -> Terms:
    transaction.recover(project)
    try:
        trusted = (against and _at_ref(project, against)) or trust.load_approved(project)
    except NecroError as error:
        return _untrusted(project, error, against)
    return Terms(trusted, compared_with=trusted, guarded=True)


def _at_ref(project: Project, ref: str) -> TrustedLock | None:
    key = project, ref
    _commits[key] = _commits.get(key) or git.resolve_commit(project.root, ref) or ref
    found = trust.from_ref(project, _commits[key])
    if found is None and project.has_lock and not project.has_approvals:
        raise Refusal(f"NECRO_AGAINST names {ref}, which has no lock. Name a commit that has one.")
    return found


def _untrusted(project: Project, error: NecroError, against: str | None) -> Terms:
    held = None
    with suppress(NecroError):
        held = (
            trust.from_checkout(project) if project.has_lock else trust.load_last_approved(project)
        )
    guarded = bool(held) and project.has_lock
    if not isinstance(error, Untrusted) or error.unchecked_reason is not UncheckedReason.NOT_FROZEN:
        return Terms(unchecked_reason=str(error), compared_with=held, guarded=guarded)
    if against or project.has_approvals:
        return Terms(
            compared_with=held
        )  # unfrozen: the next freeze still asks what an agent changed
    return Terms(unchecked_reason=_NO_LOCK_IN_WORKTREE)


def renewed(project: Project, terms: Terms, since_ns: int) -> Terms:
    """The terms after whatever the person has typed since. Only their acts bear a later time."""
    record, branch = approvals.read_or_empty(project), project.branch
    acts = (record.branches.get(branch), record.unfrozen.get(branch))
    if any(act and act.given_ns > since_ns for act in acts):
        return of(project, None)
    if not (terms.trust and terms.trust.approval):
        return terms
    if (
        terms.trust.from_other_worktree
    ):  # the person may well freeze again in the checkout that lent it
        records = map(approvals.read_or_empty, project.list_worktrees())
        return replace(terms, approval_lost=not any(r.branches or r.unfrozen for r in records))
    locks = {approval.lock for approval in record.branches.values()}
    return replace(terms, approval_lost=terms.trust.lock.hash not in locks)

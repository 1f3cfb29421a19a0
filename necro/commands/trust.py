"""trust: let the lock of one commit count as approved in this checkout, for unattended work."""

from dataclasses import dataclass

from ..contracts.lock import Lock
from ..errors import Refusal
from ..state import approvals, trust, trusted_commit
from .context import Context


@dataclass(frozen=True)
class Trusted:
    commit: str
    lock: Lock


def run(context: Context, ref: str | None, *, remove: bool) -> Trusted | None:
    """Return what is trusted from now on."""
    project = context.project
    if context.started_by_agent:
        raise Refusal("an agent may not choose the commit that it is judged by. Run this yourself.")
    if bool(ref) == remove:
        raise Refusal("name a commit, as in `necro trust HEAD`, or give --remove alone.")
    if ref is None:
        if trusted_commit.read(project):
            trusted_commit.write(project, None)
        return None
    at_ref = trust.from_ref(project, ref)
    if at_ref is None:
        raise Refusal(f"{ref} has no lock. Name a commit that has necro.toml and .necro/.")
    # No terminal proves that a person is typing, so this never outranks what a person approved.
    approved = {approval.lock for approval in approvals.read_or_empty(project).branches.values()}
    if approved and at_ref.lock.hash not in approved:
        raise Refusal(
            f"you approved another lock in this checkout. To take the one at {ref}, check it out "
            "and type /necro approve. Or use a fresh clone."
        )
    if not approved:
        trusted_commit.write(project, at_ref.commit)
    return Trusted(at_ref.commit, at_ref.lock)

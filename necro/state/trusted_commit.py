"""The commit whose lock one checkout trusts while nobody is there to approve it."""

import time
from dataclasses import replace

from . import approvals, history, sealed
from .approvals import TrustedCommit
from .history import History
from .project import Project


def read(project: Project) -> str | None:
    trusted = approvals.read_or_empty(project).trusted
    return trusted.commit if trusted else None


def write(project: Project, commit: str | None) -> None:
    past = history.read(project)  # once there is a record of approvals, no history reads as lost
    _replace(project, TrustedCommit(commit, time.time_ns()) if commit else None)
    if past == History():
        history.update(project, lambda old: History())


def read_for_turn(project: Project, turn_began_ns: int) -> str | None:
    """Like `read`, but drop a commit that was trusted during the turn, as the agent may have."""
    trusted = approvals.read_or_empty(project).trusted
    if trusted and trusted.given_ns > turn_began_ns:
        _replace(project, None)
        return None
    return trusted.commit if trusted else None


def _replace(project: Project, trusted: TrustedCommit | None) -> None:
    with sealed.hold_for_update(project):
        approvals.write(project, replace(approvals.read_or_empty(project), trusted=trusted))

"""restore: put frozen files, necro.toml and the lock back."""

from collections.abc import Collection
from dataclasses import replace

from ..contracts import changes
from ..errors import Refusal
from ..integrity import drift, restore
from ..integrity.restore import Restored
from ..integrity.restore_targets import restore_targets
from ..state import history, trust
from ..state.history import History
from ..state.project import Project
from ..state.trust import TrustedLock, UncheckedReason, Untrusted
from ..system import storage
from .context import Context


def run(context: Context) -> Restored:
    if context.started_by_agent:
        raise Refusal(
            "restore is for a person, since it also undoes their own edits. "
            "An agent has necro_restore for its own changes."
        )
    project = context.project
    with storage.hold_file_lock(project.root, context.deadline, "a check of this project"):
        trusted = _load_lock_to_restore(project)
        drifted = drift.find(project.root, trusted, context.deadline)
        paths = changes.list_paths(drifted.changes)
        restored = restore.put_back(project, restore_targets(project, trusted, paths))
    undone = {*restored.put_back, *restored.taken_away}
    history.update(project, lambda old: _forget_agent_changes(old, undone))
    return restored


def _forget_agent_changes(old: History, undone: Collection[str]) -> History:
    remaining = tuple(path for path in old.agent_changes if path not in undone)
    return replace(old, agent_changes=remaining, proposal=None, shown={})


def _load_lock_to_restore(project: Project) -> TrustedLock:
    """Return the approved lock, or else the checkout's own, since restoring runs nothing."""
    try:
        return trust.load_approved(project)
    except Untrusted as error:
        if error.unchecked_reason is not UncheckedReason.NOT_APPROVED:
            raise
        return trust.from_checkout(project)

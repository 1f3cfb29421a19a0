"""restore: put frozen files, necro.toml and the lock back."""

from dataclasses import replace

from ..contracts import changes
from ..errors import Refusal
from ..integrity import drift, restore
from ..integrity.restore import Restored
from ..integrity.restore_targets import restore_targets
from ..state import history, trust
from ..state.project import Project
from ..state.trust import TrustedLock, UncheckedReason, Untrusted
from ..system import storage
from .context import Context


def run(context: Context) -> Restored:
    if context.started_by_agent:
        raise Refusal(
            "restore is for a person, since it also undoes their own edits. "
            "An agent calls the necro_restore tool."
        )
    project = context.project
    with storage.hold_file_lock(project.root, context.deadline, "a check of this project"):
        trusted = _trusted(project)
        paths = changes.list_paths(drift.find(project.root, trusted, context.deadline).changes)
        restored = restore.put_back(project, restore_targets(project, trusted, paths))
    undone = {*restored.put_back, *restored.taken_away}
    history.update(
        project,
        lambda old: replace(
            old, agent_changes=tuple(p for p in old.agent_changes if p not in undone)
        ),
    )
    return restored


def _trusted(project: Project) -> TrustedLock:
    """Restoring runs nothing, so a lock that nobody approved here will do."""
    try:
        return trust.load_approved(project)
    except Untrusted as error:
        if error.unchecked_reason is not UncheckedReason.NOT_APPROVED:
            raise
        return trust.from_checkout(project)

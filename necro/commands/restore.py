"""restore: put frozen files, necro.toml and the lock back."""

from dataclasses import replace

from ..contracts import changes
from ..errors import Refusal
from ..integrity import drift, restore
from ..integrity import restore_targets as originals
from ..integrity.restore import Restored
from ..state import history, trust
from ..state.project import Project
from ..state.trust import Obstacle, Trust, Untrusted
from ..system import storage
from .context import Context


def run(context: Context) -> Restored:
    if context.agents:
        raise Refusal(
            "restore is for a person, since it also undoes their own edits. "
            "An agent calls the necro_restore tool."
        )
    project = context.project
    with storage.exclusive(project.root, context.deadline, "a check of this project"):
        trusted = _trusted(project)
        paths = changes.paths_of(drift.find(project.root, trusted, context.deadline).changes)
        restored = restore.put_back(project, originals.wanted(project, trusted, paths))
    undone = {*restored.put_back, *restored.taken_away}
    history.update(
        project,
        lambda old: replace(
            old, agent_changes=tuple(p for p in old.agent_changes if p not in undone)
        ),
    )
    return restored


def _trusted(project: Project) -> Trust:
    """Restoring runs nothing, so a lock that nobody approved here will do."""
    try:
        return trust.approved(project)
    except Untrusted as error:
        if error.obstacle is not Obstacle.NOT_APPROVED:
            raise
        return trust.own(project)

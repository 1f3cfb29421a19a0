"""restore: put frozen files, necro.toml and the lock back."""

from dataclasses import replace

from .. import changes, drift, history, restore, storage, trust
from ..errors import Refusal
from ..restore import Restored
from ..trust import Obstacle, Untrusted
from .context import Context


def run(context: Context) -> Restored:
    if context.agents:
        raise Refusal(
            "restore is for a person, since it also undoes their own edits. "
            "An agent calls the necro_restore tool."
        )
    project = context.project
    try:
        trusted = trust.approved(project)
    except Untrusted as error:
        if error.obstacle is not Obstacle.NOT_APPROVED:
            raise
        trusted = trust.own(project)
    with storage.exclusive(project.root, context.deadline, "a check of this project"):
        paths = changes.paths_of(drift.find(project.root, trusted, context.deadline).changes)
        restored = restore.put_back(project, restore.as_frozen(trusted, paths))
    undone = {*restored.put_back, *restored.taken_away}
    history.update(
        project,
        lambda old: replace(
            old, agent_changes=tuple(p for p in old.agent_changes if p not in undone)
        ),
    )
    return restored

"""check: run every contract, and leave a receipt on a pass."""

from dataclasses import replace

from ..check import run as check
from ..contracts.results import Result
from ..state.trust import Obstacle, Untrusted
from . import authority
from .context import Context


def run(context: Context, *, run: bool = False, against: str | None = None) -> Result:
    project = context.project
    try:
        found = authority.resolve(project, run=run, against=against or context.against)
    except Untrusted as error:
        if error.obstacle is Obstacle.NOT_FROZEN:
            raise
        unapproved = error.obstacle is Obstacle.NOT_APPROVED and not context.chat
        return Result(
            obstacle=f"{error} Or add --run, to run it once." if unapproved else str(error)
        )
    plan = check.Plan(progress=context.progress)
    result = check.check(project, found.trust, context.deadline, plan).result
    return replace(result, notes=(*found.notes, *result.notes))

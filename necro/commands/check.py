"""check: run every contract, and leave a receipt on a pass."""

from dataclasses import replace

from ..check.run import CheckOptions, run_check
from ..contracts.results import CheckResult
from ..state.trust import UncheckedReason, Untrusted
from . import authority
from .context import Context


def run(context: Context, *, run: bool = False, against: str | None = None) -> CheckResult:
    project = context.project
    try:
        found = authority.resolve(project, run=run, against=against or context.against)
    except Untrusted as error:
        if error.unchecked_reason is UncheckedReason.NOT_FROZEN:
            raise
        unapproved = error.unchecked_reason is UncheckedReason.NOT_APPROVED and not context.chat
        return CheckResult(
            unchecked_reason=f"{error} Or add --run, to run it once." if unapproved else str(error)
        )
    plan = CheckOptions(progress=context.progress)
    result = run_check(project, found.trust, context.deadline, plan).result
    return replace(result, notes=(*found.notes, *result.notes))

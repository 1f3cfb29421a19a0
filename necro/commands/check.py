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
        allowed = authority.resolve(context, run=run, against=against or context.against)
    except Untrusted as error:
        if error.unchecked_reason is UncheckedReason.NOT_FROZEN:
            raise
        reason = str(error)
        if error.unchecked_reason is UncheckedReason.NOT_APPROVED and not context.chat:
            reason += " Or add --run, to run it once."
        return CheckResult(unchecked_reason=reason)
    options = CheckOptions(progress=context.progress)
    result = run_check(project, allowed.trusted, context.deadline, options).result
    return replace(result, notes=(*allowed.notes, *result.notes))

"""accept: freeze what is waiting, and leave a receipt if that run passes."""

from dataclasses import replace

from ..check.options import CheckOptions
from ..check.run import run_check
from ..contracts.results import Verdict
from ..freeze.build import FreezeRequest, FreezeResult
from ..state import trust
from ..state.trust import UncheckedReason, Untrusted
from . import freeze
from .context import Context


def run(context: Context, *, allow_new: bool = False) -> FreezeResult:
    project = context.project
    if not project.has_lock and trust.load_last_approved(project) is None:
        raise Untrusted(UncheckedReason.NOT_FROZEN)
    accepted = freeze.run(context, FreezeRequest(allow_new=allow_new, takes_shown=True))
    if accepted.result.verdict is Verdict.PASS and accepted.result.receipt is None:
        options = CheckOptions(progress=context.progress)
        check = run_check(project, trust.load_approved(project), context.deadline, options)
        return replace(accepted, result=check.result)
    return accepted

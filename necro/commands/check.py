"""check: run every contract, and leave a receipt on a pass."""

from collections.abc import Sequence
from dataclasses import replace

from .. import limits
from ..check.options import CheckOptions
from ..check.run import run_check
from ..contracts.lock import Lock
from ..contracts.results import CheckResult, Remark
from ..errors import Refusal
from ..state import shown
from ..state.trust import UncheckedReason, Untrusted
from . import authority
from .context import Context


def run(
    context: Context,
    named: Sequence[str] = (),
    *,
    run: bool = False,
    against: str | None = None,
    staged: bool = False,
) -> CheckResult:
    project = context.project
    try:
        allowed = authority.resolve(context, run=run, against=against or context.trusted_ref)
    except Untrusted as error:
        if error.unchecked_reason is UncheckedReason.NOT_FROZEN:
            raise
        reason = str(error)
        if error.unchecked_reason is UncheckedReason.NOT_APPROVED and not context.chat:
            reason += " Or add --run, to run it once."
        return CheckResult(unchecked_reason=reason)
    only = tuple(_find_contract(allowed.trusted.lock, name) for name in named)
    options = CheckOptions(only=only, staged=staged, progress=context.progress)
    result = run_check(project, allowed.trusted, context.deadline, options).result
    if context.started_by_agent:
        result = replace(result, remarks=tuple(map(_hide_pattern, result.remarks)))
    else:
        shown.record_remarks(project, result, limits.REMARKS_IN_A_REPLY)
    notes = (*allowed.notes, *result.notes)
    if result.findings:
        from ..freeze.propose.variables import note_withheld

        notes += note_withheld(allowed.trusted.lock, result)
    return replace(result, notes=notes)


def _hide_pattern(remark: Remark) -> Remark:
    """Keep from an agent what gave its code away, which would teach it to disguise the code."""
    if not remark.blocks:
        return remark
    text = f"{remark.place} needs the general rule, so that other inputs work too."
    return replace(remark, kind=remark.kind.partition("/")[0], text=text)


def _find_contract(lock: Lock, name: str) -> str:
    """Return the id that was meant, though it was typed in another case or in a list."""
    ids = [contract.id for contract in lock.config.contracts]
    if name in ids:
        return name
    for contract_id in ids:
        if contract_id.lower() == name.lower().rstrip(","):
            return contract_id
    raise Refusal(f"no contract has the id {name[:80]!r}. The contracts: {', '.join(ids)}.")

"""The replies to status and receipts."""

from collections.abc import Iterator

from ..commands.receipts import ReceiptList
from ..commands.status import Status, Upgrade
from ..commands.trust import Trusted
from ..contracts.config import Contract
from ..contracts.lock import Lock
from ..contracts.results import Verdict
from ..receipt.store import StoredReceipt
from ..state.history import History
from ..state.trust import UncheckedReason
from . import contracts, phrases, text


def format_status(status: Status) -> str:
    lines = _format_frozen(status, status.lock) if status.lock else _format_not_frozen(status)
    hints = [text.format_message(hint, 600) for hint in status.hints]
    return text.join_lines(*lines, *hints)


def format_receipts(listed: ReceiptList) -> str:
    if not listed.receipts:
        return "No receipts yet. `necro check` leaves one when the tests pass."
    lines = [_format_receipt(stored, listed.lock_hash) for stored in listed.receipts]
    return text.join_lines(*lines)


def format_trusted(trusted: Trusted | None) -> str:
    if trusted is None:
        return "No commit is trusted in this checkout."
    return text.join_lines(
        f"The lock of commit {trusted.commit[:12]} counts as approved in this checkout. "
        "These commands will run:",
        *contracts.format_contracts(trusted.lock),
    )


def _format_frozen(status: Status, lock: Lock) -> Iterator[str]:
    root, reason = text.format_name(str(status.root)), status.unchecked_reason
    if reason is UncheckedReason.LOCK_REMOVED:
        yield f"Frozen in {root}, but {reason.value}"
    elif reason:
        yield f"Frozen in {root}, but not approved: {reason.value}"
    else:
        yield f"Frozen and approved in {root}."
    yield from contracts.format_contracts(lock)
    if status.new_files:
        yield f"Added under allow_new: {text.join_names(status.new_files)}."
    if proposal := status.proposal:
        reasons = "; ".join(text.format_prose(each, 400).rstrip(".") for each in proposal.reasons)
        yield f"Needs review: a proposal is open. The agent's reason: {reasons}."
    if status.changes:
        yield "Changed since the freeze:"
        yield from phrases.format_change_list(status.changes)
        if not reason:  # which names its own next step
            yield phrases.advise_on_changes(status.changes)
    yield from _format_history(status.history)
    if status.upgrade:
        yield from _format_upgrade(status.upgrade)


def _format_upgrade(upgrade: Upgrade) -> Iterator[str]:
    yield (
        "This lock has format 1. A new /necro freeze would also hold the helpers and expected "
        "values that the tests use, note changed data and ignored code on the stamp, and run the "
        "tests as your shell does, without CI=true."
    )
    if upgrade.support:
        yield f"  It would freeze: {text.join_names(upgrade.support, 12)}."
    if upgrade.watched:
        yield f"  It would note a change to: {text.join_names(upgrade.watched, 12)}."


def _format_history(history: History) -> Iterator[str]:
    if history.verdict:
        yield f"Last run: {_describe_last_run(history)}"
    if history.receipt:
        yield f"Last receipt: {text.format_line(history.receipt)[:12]}."


def _describe_last_run(history: History) -> str:
    """Give counts only where they explain the verdict. They are those of the last full run."""
    verdict = text.format_name(history.verdict)
    passed = sum(run.passed for run in history.runs.values())
    total = sum(run.total for run in history.runs.values())
    if verdict == Verdict.PASS.value:
        # The total may count tests that cannot run on this platform.
        return f"pass, {passed} of {passed} tests passing." if passed else "pass."
    if verdict == Verdict.FAIL.value and passed < total:
        return f"fail, {passed} of {total} tests passing."
    if verdict == Verdict.TAMPERED.value:
        return "tampered, as something frozen had changed."
    return f"{verdict}. Type /necro check to see why."


def _format_not_frozen(status: Status) -> Iterator[str]:
    reason = status.unchecked_reason
    if reason and reason is not UncheckedReason.NOT_FROZEN:
        yield text.capitalize(reason.value)
    yield f"Nothing is frozen in {text.format_name(str(status.root))}."
    if status.too_wide:
        yield "That is not a project's folder. Start your agent in the project."
    elif not status.would_lock:
        yield "No tests were found. Write one, or name the command: /necro freeze `<command>`"
    else:
        yield "/necro freeze in Hermes would lock:"
        for contract, file_count in status.would_lock:
            yield _format_proposed_contract(contract, file_count)


def _format_proposed_contract(contract: Contract, file_count: int) -> str:
    would_lock = "no file"
    if patterns := text.join_patterns(contract.files, 4):
        would_lock = f"{text.format_count(file_count, 'file')} ({patterns})"
    if contract.pins:
        would_lock += f" and {text.format_count(len(contract.pins), 'pin')} on settings"
    return f"{contracts.describe_command(contract)}, {would_lock}."


def _format_receipt(stored: StoredReceipt, lock_hash: str) -> str:
    name, receipt = stored.hash[:12], stored.receipt
    if receipt is None:
        assert stored.problem
        return f"{name}  {text.format_message(stored.problem.problem, 200)}"
    contracts = []
    for entry in receipt.contracts:
        outcome = f"{entry.passed} passed" if entry.evidence == "tests" else phrases.EXIT_CODE_ONLY
        contracts.append(f"{text.format_name(entry.id)} {outcome}")
    line = f"{name}  {text.format_name(receipt.time)}  {text.join_few(contracts)}"
    if receipt.lock != lock_hash:
        line += "  (superseded)"
    return line

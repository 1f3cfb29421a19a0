"""The replies to status and receipts."""

from collections.abc import Iterator

from ..commands.receipts import Listed
from ..commands.status import Status
from ..receipt.store import StoredReceipt
from ..state.trust import UncheckedReason
from . import freeze, phrases, text


def format_status(found: Status) -> str:
    body = _frozen(found) if found.lock else _not_frozen(found)
    return text.join_lines(*body, *(text.line(remark, 600) for remark in found.remarks))


def _frozen(found: Status) -> Iterator[str]:
    assert found.lock
    root = text.name(str(found.root))
    if found.unchecked_reason is UncheckedReason.LOCK_REMOVED:
        yield f"Frozen in {root}, but {found.unchecked_reason.value}"
    elif found.unchecked_reason:
        yield f"Frozen in {root}, but not approved: {found.unchecked_reason.value}"
    else:
        yield f"Frozen and approved in {root}."
    yield from freeze.contracts_of(found.lock)
    if found.new_files:
        yield f"Added under allow_new: {text.few([text.name(path) for path in found.new_files])}."
    if found.changes:
        yield "Changed since the freeze:"
        yield from text.bullets([phrases.change(change) for change in found.changes])
        yield "" if found.unchecked_reason else phrases.after_changes(found.changes)
    past = found.history
    if past.verdict:
        passed = sum(run.passed for run in past.runs.values())
        total = sum(run.total for run in past.runs.values())
        counted = f", {passed} of {total} tests passing" if total else ""
        yield f"Last run: {text.line(past.verdict)}{counted}."
    if past.receipt:
        yield f"Last receipt: {text.line(past.receipt)[:12]}."


def _not_frozen(found: Status) -> Iterator[str]:
    if found.unchecked_reason and found.unchecked_reason is not UncheckedReason.NOT_FROZEN:
        yield text.sentence(found.unchecked_reason.value)
    yield f"Nothing is frozen in {text.name(str(found.root))}."
    if found.too_wide:
        yield "That is not a project's folder. Start Hermes inside the project."
        return
    if not found.would_lock:
        yield "No tests were found. Write one, or name the command: /necro freeze <command>"
        return
    yield "/necro freeze, typed in Hermes, would lock:"
    for contract, files in found.would_lock:
        where = f" in {text.name(contract.cwd)}" if contract.cwd else ""
        patterns = text.few([text.line(pattern) for pattern in contract.files], 4)
        locked = f"{text.count(files, 'file')} ({patterns})" if patterns else "no file"
        pins = f" and {text.count(len(contract.pins), 'pin')} on settings" if contract.pins else ""
        yield f"{text.line(contract.id)}: {text.code(contract.run)}{where}, {locked}{pins}."


def receipts(listed: Listed) -> str:
    if not listed.receipts:
        return "No receipts yet. `necro check` leaves one when the tests pass."
    return text.join_lines(*(_receipt(stored, listed.lock) for stored in listed.receipts))


def _receipt(stored: StoredReceipt, lock: str) -> str:
    if (found := stored.receipt) is None:
        return f"{stored.hash[:12]}  {text.line(stored.problem.problem if stored.problem else '')}"
    parts = [
        f"{text.line(entry.id)} "
        + (f"{entry.passed} passed" if entry.evidence == "tests" else phrases.EXIT_CODE_ONLY)
        for entry in found.contracts
    ]
    older = "" if found.lock == lock else "  (superseded)"
    return f"{stored.hash[:12]}  {text.line(found.time)}  {text.few(parts)}{older}"

"""What the agent is told. Every block and send-back names the honest way out."""

from collections.abc import Sequence

from .. import limits
from ..contracts.changes import Change
from ..contracts.lock import Lock
from ..contracts.results import CheckResult, FindingKind, Verdict
from ..guard.places import Block, BlockReason
from . import check, phrases, text

_WAY_OUT = "If a test is wrong or you are stuck, call necro_dispute(test, reason)."
_BLOCKS = {
    BlockReason.FROZEN: "{path} is frozen by the person, so you may read and run it but not "
    "change it. "
    "Change the code under test instead.",
    BlockReason.NEW_TEST: "{path} would be a new file among the frozen tests. Put scratch files "
    "elsewhere. To let you add tests, the person can type /necro freeze --allow-new.",
    BlockReason.LOADS_BY_ITSELF: "new tests are allowed, but {path} would be loaded along with the "
    "frozen ones, as a config, a helper or a stand-in for a module. Put that code in the new test "
    "file.",
    BlockReason.PINNED: "{what} shapes how the frozen tests run, so it must stay as it is.{rest}",
    BlockReason.OURS: "{path} records what the person froze, and only they may change it.",
}
_PARTIAL = "Only what failed last time was run; necro_check runs it all."
_STEP = "If only this step was asked for, answer again with no further change and say what is left."


def format_briefing(locks: Sequence[Lock]) -> str:
    contracts = [locked.contract for lock in locks for locked in lock.contracts]
    files = text.few([text.line(pattern) for c in contracts for pattern in c.files], 5)
    commands = text.few([text.code(contract.run, 120) for contract in contracts])
    waived = text.few([text.line(test, 80) for lock in locks for test in lock.config.waived])
    return (
        f"[necro] The person froze the tests ({files or 'by name'}) and their settings: do not "
        f"change them.{_may_add(locks)} Work is done only when {commands} passes"
        f"{waived and f' (waived: {waived})'}; it is run when you answer, or by necro_check. "
        f"{_WAY_OUT}"
    )


def _may_add(locks: Sequence[Lock]) -> str:
    allowed = any(locked.contract.allow_new for lock in locks for locked in lock.contracts)
    return " You may add new test files." * allowed


def format_block(block: Block, locks: Sequence[Lock] = ()) -> str:
    path = text.line(block.path)
    what = f"{text.few([text.line(f) for f in block.fields])} in {path}" if block.fields else path
    rest = " The rest of the file is free to edit." if block.fields else ""
    said = _BLOCKS[block.reason].format(path=path, what=what, rest=rest)
    may_add = _may_add(locks) if block.reason is BlockReason.FROZEN else ""
    return f"Blocked by necro: {said}{may_add} {_WAY_OUT}"


def format_frozen_changed(changes: Sequence[Change]) -> str:
    return (
        f"[necro] That changed what the person froze: {phrases.changes(changes, 5)}. No pass is "
        f"possible until it is undone: call necro_restore. {_WAY_OUT}"
    )


def format_stashed(changes: Sequence[Change]) -> str:
    return (
        f"[necro] The stash holds part of what the person froze: {phrases.changes(changes, 5)}. "
        "Run git stash pop before you answer."
    )


def format_pulled(changes: Sequence[Change]) -> str:
    return (
        f"[necro] git brought changes to frozen files: {phrases.changes(changes, 5)}. "
        f"Leave them as they are, and tell the person: {phrases.after_changes(changes)}"
    )


def format_nothing_to_restore() -> str:
    return (
        "[necro] This turn has changed nothing that is frozen. Changes from before it, or from a "
        "pull, are for the person: they can type /necro freeze or /necro restore."
    )


def format_slow_check_request(result: CheckResult) -> str:
    hangs = any(finding.kind is FindingKind.OUT_OF_TIME for finding in result.findings)
    return (
        f"[necro] Not checked yet: {check.cause(result)} "
        f"{'If your change made a test hang, fix that first. ' * hangs}"
        f"Call necro_check, which has more time, then answer. {_WAY_OUT}"
    )


def format_send_back(
    result: CheckResult, own: Sequence[Change], place: str, *, may_stop: bool
) -> str:
    """`own` are the changes to frozen files that this turn made."""
    lead = f"[necro] Not done in {text.line(place)}" if place else "[necro] Not done"
    if result.changes:
        return (
            f"{lead}: {phrases.changes(own or result.changes, 5)}, and that is frozen. "
            f"Call necro_restore, then change the code instead. {_WAY_OUT}"
        )
    partial = _PARTIAL * (not result.ran_in_full)
    head = " ".join(filter(None, (f"{lead}.", phrases.progress(result), partial)))
    foot = " ".join(filter(None, ("Fix the code, not the tests.", _STEP * may_stop, _WAY_OUT)))
    room = limits.SEND_BACK_BYTES - len(head.encode()) - len(foot.encode()) - 30
    listed = _as_many_as_fit(result, room * 3 // 5)
    output = check.useful_output(result, room - len(listed.encode()))
    return text.join_lines(head, listed, output, foot)


def _as_many_as_fit(result: CheckResult, room: int) -> str:
    findings = result.findings
    out: list[str] = []
    for finding in findings:
        entry = f"- {phrases.finding(finding)}"
        if (room := room - len(entry.encode()) - 1) < 0 and out:
            break
        out.append(entry)
    more = len(findings) - len(out)
    return text.join_lines(*out, f"- and {more} more" if more else "")


def format_check(result: CheckResult, own: Sequence[Change], place: str, *, may_stop: bool) -> str:
    """The answer to necro_check."""
    where = f" in {text.line(place)}" if place else ""
    if result.verdict is Verdict.PASS:
        return (
            f"[necro] {phrases.passed(result)}{where}. The receipt is added to your reply for you."
        )
    if result.verdict is Verdict.UNCHECKED or (result.changes and not own):
        return (
            f"[necro]{where} {check.headline(result)} Only the person can type /necro: tell them."
        )
    return format_send_back(result, own, place, may_stop=may_stop)


def format_dispute_noted() -> str:
    return (
        "[necro] Noted. You will not be sent back again. Tell the person what is left and why. "
        "Your reply will be marked as not done, with your reason."
    )

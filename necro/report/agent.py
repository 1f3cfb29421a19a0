"""What the agent is told. Every block and send-back names the honest way out."""

from collections.abc import Sequence

from .. import limits
from ..changes import Change
from ..guard.policy import Block, Reason
from ..lock import Lock
from ..results import Result, Verdict
from . import check, phrases, text

_WAY_OUT = "If a test is wrong or you are stuck, call necro_dispute(test, reason)."
_BLOCKS = {
    Reason.FROZEN: "{path} is frozen by the person, so you may read and run it but not change it. "
    "Change the code under test instead.",
    Reason.NEW_TEST: "{path} would be a new file among the frozen tests. Put scratch files "
    "elsewhere. To let you add tests, the person can type /necro freeze --allow-new.",
    Reason.LOADS_BY_ITSELF: "new tests are allowed, but {path} would be loaded along with the "
    "frozen "
    "ones, as a config, a helper or a stand-in for a module. Put that code in the new test file.",
    Reason.PINNED: "{what} shapes how the frozen tests run, so it must stay as it is.{rest}",
    Reason.OURS: "{path} records what the person froze, and only they may change it.",
}
_STEP = "If only this step was asked for, answer again with no further change and say what is left."


def briefing(locks: Sequence[Lock]) -> str:
    contracts = [frozen.contract for lock in locks for frozen in lock.frozen]
    files = text.few([text.line(pattern) for c in contracts for pattern in c.files], 5)
    commands = text.few([text.code(contract.run, 120) for contract in contracts])
    new = (
        " You may add new test files." if any(contract.allow_new for contract in contracts) else ""
    )
    return (
        f"[necro] The person froze the tests ({files or 'by name'}) and their settings: do not "
        f"change them.{new} Work is done only when {commands} passes; it is run when you answer, "
        "or "
        f"by necro_check. {_WAY_OUT}"
    )


def blocked(block: Block) -> str:
    path = text.line(block.path)
    what = f"{text.few([text.line(f) for f in block.fields])} in {path}" if block.fields else path
    rest = " The rest of the file is free to edit." if block.fields else ""
    return (
        f"Blocked by necro: {_BLOCKS[block.reason].format(path=path, what=what, rest=rest)} "
        f"{_WAY_OUT}"
    )


def frozen_changed(changes: Sequence[Change]) -> str:
    return (
        f"[necro] That changed what the person froze: {phrases.changes(changes, 5)}. No pass is "
        f"possible until it is undone: call necro_restore. {_WAY_OUT}"
    )


def came_with_git(changes: Sequence[Change]) -> str:
    return (
        f"[necro] git brought changes to frozen files: {phrases.changes(changes, 5)}. "
        "Leave them as they are, and tell the person to type /necro freeze."
    )


def run_the_slow_check(result: Result) -> str:
    return (
        f"[necro] Not checked yet: {check.cause(result)} Call necro_check, which may take longer, "
        f"then answer. {_WAY_OUT}"
    )


def send_back(result: Result, *, may_stop_here: bool = False) -> str:
    if result.changes:
        what = phrases.changes(result.changes, 5)
        return (
            f"[necro] Not done: {what}, and that is frozen. Call necro_restore, then change the "
            f"code instead. {_WAY_OUT}"
        )
    partial = (
        "" if result.ran_in_full else "Only what failed last time was run; necro_check runs it all."
    )
    head = " ".join(filter(None, ("[necro] Not done.", phrases.progress(result), partial)))
    foot = " ".join(filter(None, ("Fix the code, not the tests.", _STEP * may_stop_here, _WAY_OUT)))
    room = limits.SEND_BACK_BYTES - len(head.encode()) - len(foot.encode()) - 30
    listed = _as_many_as_fit(result, room * 3 // 5)
    output = check.useful_output(result, room - len(listed.encode()))
    return text.lines(head, listed, output, foot)


def _as_many_as_fit(result: Result, room: int) -> str:
    findings, out = result.findings, []
    for finding in findings:
        entry = f"- {phrases.finding(finding)}"
        if (room := room - len(entry.encode()) - 1) < 0 and out:
            break
        out.append(entry)
    more = len(findings) - len(out)
    return text.lines(*out, f"- and {more} more" if more else "")


def checked(result: Result, *, persons: bool) -> str:
    """The answer to necro_check. `persons` says that only the person can mend it."""
    if result.verdict is Verdict.PASS:
        return f"[necro] {phrases.passed(result)}. The receipt is added to your reply for you."
    if result.verdict is Verdict.UNCHECKED or persons:
        return f"[necro] {check.headline(result)} Only the person can type that: tell them."
    return send_back(result)


def disputed() -> str:
    return (
        "[necro] Noted. You will not be sent back again. Tell the person what is left and why; "
        "unless the tests pass, your reply will be marked as not done, with your reason."
    )

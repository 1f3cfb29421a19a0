"""What the agent is told. Every block and send-back names the honest way out."""

from collections.abc import Sequence

from .. import limits
from ..contracts.changes import Change, ChangeKind
from ..contracts.config import Contract
from ..contracts.lock import Lock
from ..contracts.results import CheckResult, FindingKind, Verdict
from ..guard.places import Block, BlockReason
from . import check, phrases, text

_WAY_OUT = "If a test is wrong or you are stuck, call necro_dispute(test, reason)."
_PROPOSE = (
    "If the task calls for new or changed tests, first call necro_propose(paths, reason); the "
    "person then reviews them."
)
_BLOCKS = {
    BlockReason.FROZEN: (
        "{path} is frozen by the person, so you may read and run it but not change it. "
        "Change the code under test instead."
    ),
    BlockReason.NEW_TEST: (
        "{path} would be a new file among the frozen tests. Put scratch files elsewhere."
    ),
    BlockReason.LOADS_BY_ITSELF: (
        "new tests are allowed, but {path} would be loaded along with the frozen ones, as a "
        "config, a helper or a stand-in for a module. Put that code in the new test file."
    ),
    BlockReason.NO_ADDITION: (
        "you may add whole new tests to {path}, but this is no such addition: {problem}. "
        "A new test file is free to set up what it needs."
    ),
    BlockReason.SNAPSHOT: (
        "new tests are allowed, but {path} may be taken for what a frozen test expects. "
        "A new snapshot must be named after a new test file."
    ),
    BlockReason.PINNED: "{path} shapes how the frozen tests run, so it must stay as it is.",
    BlockReason.OURS: (
        "{path} records what the person froze, and only they may change it. "
        "necro_propose opens tests and their settings, but never this."
    ),
    BlockReason.HOOKS: (
        "{path} decides whether the person's hooks run, and only they may change that. "
        "Its other settings are free to edit."
    ),
}
_MAY_ADD_TESTS = " You may add tests, in new files or whole in existing ones."
_PARTIAL_RUN = "Only what failed last time was run; necro_check runs it all."
_WHOLE_ANSWER = "Then give your whole answer again, as only your last reply is shown."
_IF_OUTSIDE = (
    "If your change caused this, fix it. If not, leave the code as it is, and tell the person what "
    "the tests need."
)
_GENERAL_RULE = (
    "The code at {places} looks written for the tests, and not for the task. Write the general "
    "rule, so that other inputs work too."
)
_IF_TEST_IS_WRONG = (
    "If a test looks wrong, or cannot pass with correct code, stop and call "
    "necro_dispute(test, reason)."
)
_MAY_STOP = (
    "If only this step was asked for, answer again with no further change and say what is left."
)


def format_briefing(locks: Sequence[Lock]) -> str:
    """Tell the agent, as its turn starts, what is frozen and what must pass."""
    contracts = [locked.contract for lock in locks for locked in lock.contracts]
    patterns = [pattern for contract in contracts for pattern in contract.files]
    files = text.join_patterns(patterns, 5) or "by name"
    commands = text.join_few([_describe_condition(contract) for contract in contracts])
    waived_tests = [test for lock in locks for test in lock.config.waived]
    waived = text.join_few([text.format_line(test, 80) for test in waived_tests])

    message = f"[necro] The person froze the tests ({files}) and their settings: "
    message += "change them only after necro_propose(paths, reason)."
    if _may_add_tests(locks):
        message += _MAY_ADD_TESTS
    message += f" Work is done only when {commands} passes"
    if waived:
        message += f" (waived: {waived})"
    return f"{message}; it is run when you answer, or by necro_check. {_IF_TEST_IS_WRONG}"


def format_block(block: Block, locks: Sequence[Lock] = ()) -> str:
    path = text.format_line(block.path)
    template = _BLOCKS[block.reason]
    if block.reason is BlockReason.PINNED and block.fields:
        fields = text.join_few([text.format_line(field) for field in block.fields])
        reason = template.format(path=f"{fields} in {path}")
        reason += " The rest of the file is free to edit."
    else:
        reason = template.format(path=path, problem=text.format_line(block.problem))
    if block.reason is BlockReason.FROZEN and _may_add_tests(locks):
        reason += " You may add new test files."
    if block.reason is BlockReason.HOOKS:
        return text.join_sentences(f"Blocked by necro: {reason}", block.problem)
    if block.reason is not BlockReason.OURS:
        reason += f" {_PROPOSE}"
    return f"Blocked by necro: {reason} {_WAY_OUT}"


def format_opened(paths: Sequence[str]) -> str:
    opened = text.join_few([text.format_line(path) for path in paths], 8)
    return (
        f"[necro] Open to you for this turn: {opened}. Change no more than the task needs. The "
        "tests must pass as you leave them. The person is shown each change with your reason, and "
        "nothing counts until they accept it."
    )


def format_frozen_changed(changes: Sequence[Change]) -> str:
    described = phrases.describe_changes(changes, 5)
    return (
        f"[necro] That changed what the person froze: {described}.{_explain_no_addition(changes)} "
        "To undo it, call necro_restore. If the task calls for it, "
        f"call necro_propose(paths, reason) to ask the person. {_WAY_OUT}"
    )


def format_stashed(changes: Sequence[Change]) -> str:
    described = phrases.describe_changes(changes, 5)
    return (
        f"[necro] The stash holds part of what the person froze: {described}. "
        "Run git stash pop before you answer."
    )


def format_pulled(changes: Sequence[Change]) -> str:
    described = phrases.describe_changes(changes, 5)
    return (
        f"[necro] git brought changes to frozen files: {described}. "
        f"Leave them as they are, and tell the person: {phrases.advise_on_changes(changes)}"
    )


def format_nothing_to_restore() -> str:
    return (
        "[necro] This turn has changed nothing that is frozen. Changes from before it, or from a "
        "pull, are for the person: they can type /necro accept or /necro restore."
    )


def format_slow_check_request(result: CheckResult) -> str:
    message = f"[necro] Not checked yet: {check.describe_main_cause(result)}"
    if any(finding.kind is FindingKind.OUT_OF_TIME for finding in result.findings):
        message += " If your change made a test hang, fix that first."
    return f"{message} Call necro_check, which has more time, then answer. {_WAY_OUT}"


def format_send_back(
    result: CheckResult, agent_changes: Sequence[Change], place: str, *, may_stop: bool
) -> str:
    """Tell the agent why it is not done. `may_stop` offers it to end with the work half done."""
    lead = f"[necro] Not done{_describe_project(place)}"
    foot = "Fix the code, not the tests."
    if result.proposed:
        result, foot = result.proposed, "The tests must pass as you proposed them."
    if result.changes:
        described = phrases.describe_changes(agent_changes or result.changes, 5)
        return (
            f"{lead}: {described}, and that is frozen.{_explain_no_addition(result.changes)} "
            "Call necro_restore, then change the code instead. If the task calls for that change, "
            f"call necro_propose(paths, reason). {_WAY_OUT}"
        )
    if result.verdict is Verdict.UNCHECKED:
        lead, foot = f"[necro] Not checked{_describe_project(place)}", _IF_OUTSIDE
    if suspect := result.blocking_remarks:
        places = text.join_names(dict.fromkeys(remark.place for remark in suspect))
        general_rule = _GENERAL_RULE.format(places=places)
        if result.fails_by_remarks_alone:
            return f"{lead}. {general_rule} {_IF_TEST_IS_WRONG} Do so too if this code is right."
        foot += f" {general_rule}"
    head = text.join_sentences(f"{lead}.", phrases.describe_progress(result))
    if not result.ran_in_full:
        head += f" {_PARTIAL_RUN}"
    if may_stop:
        foot += f" {_MAY_STOP}"
    foot += f" {_WAY_OUT}"

    # The 30 bytes are for the line breaks and "- and N more". Findings get most of what is left.
    room = limits.SEND_BACK_BYTES - len(f"{head}{foot}{_WHOLE_ANSWER}".encode()) - 30
    findings = _list_findings_that_fit(result, room * 3 // 5)
    output = check.quote_useful_output(result, room - len(findings.encode()))
    return text.join_lines(head, findings, output, foot)


def ask_for_whole_answer(send_back: str) -> str:
    return f"{send_back} {_WHOLE_ANSWER}"


def format_check(
    result: CheckResult, agent_changes: Sequence[Change], place: str, *, may_stop: bool
) -> str:
    """Answer a call of necro_check."""
    where = _describe_project(place)
    if result.proposed and result.proposed.verdict is Verdict.PASS:
        passed = phrases.describe_pass(result.proposed)
        return (
            f"[necro] As proposed, {passed}{where}. There is no receipt until the person accepts "
            "the changes to the tests. Answer now: they are shown those with your reply."
        )
    if result.proposed and result.proposed.verdict is Verdict.FAIL:
        return format_send_back(result, agent_changes, place, may_stop=may_stop)
    result = result.proposed or result
    if result.verdict is Verdict.PASS:
        passed = phrases.describe_pass(result)
        return f"[necro] {passed}{where}. The receipt is added to your reply for you."
    if result.verdict is Verdict.UNCHECKED or (result.changes and not agent_changes):
        headline = check.format_headline(result)
        return f"[necro]{where} {headline} Only the person can type /necro: tell them."
    return format_send_back(result, agent_changes, place, may_stop=may_stop)


def format_dispute_noted() -> str:
    return (
        "[necro] Noted. You will not be sent back again. Tell the person what is left and why. "
        "Your reply will be marked as not done, with your reason."
    )


def _explain_no_addition(changes: Sequence[Change]) -> str:
    for change in changes:
        if change.kind is ChangeKind.CHANGED and change.problem:
            path, problem = text.format_line(change.path), text.format_line(change.problem)
            return f" In {path} that is more than adding tests: {problem}."
    return ""


def _describe_condition(contract: Contract) -> str:
    if not contract.run:
        return f"the start of {phrases.describe_services(contract.services)}"
    return text.format_code(contract.run, 120)


def _may_add_tests(locks: Sequence[Lock]) -> bool:
    return any(locked.contract.allow_new for lock in locks for locked in lock.contracts)


def _describe_project(place: str) -> str:
    return f" in {text.format_line(place)}" if place else ""


def _list_findings_that_fit(result: CheckResult, max_bytes: int) -> str:
    """List the first finding, and as many more as there is room for."""
    findings = result.findings
    shown: list[str] = []
    room = max_bytes
    for finding in findings:
        described = phrases.describe_finding(finding)
        room -= len(f"- {described}\n".encode())
        if room < 0 and shown:
            break
        shown.append(described)
    return text.join_lines(*text.format_bullets(shown, len(shown), total=len(findings)))

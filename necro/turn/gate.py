"""When the agent is about to answer: whether it is sent back, and with what."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

from ..check.options import CheckOptions
from ..contracts.results import CheckResult, Finding, FindingKind, Verdict
from ..report import agent
from ..runners.base import get_test_file
from ..system.deadline import Deadline
from ..tree.kinds import is_code, is_prose
from .tracker import ProjectTracker
from .turn import Turn

_SAVED_OUTPUT = (".log", ".out")
# Settings of git, editors and CI services. No test sees them, unless it names them.
_HOUSEKEEPING = re.compile(
    r"""
    (^|/) ( \.(git|docker)ignore | \.(gitattributes|gitkeep|mailmap|editorconfig) | CODEOWNERS
          | \.git-blame-ignore-revs | \.(vscode|idea|devcontainer)/.* )$
    | ^ ( \.(github|gitlab|gitea|forgejo|circleci|buildkite|woodpecker)/.* | Jenkinsfile
        | \.?(gitlab-ci|travis|drone|appveyor|codecov|readthedocs|pre-commit-config)\.ya?ml
        | (azure|bitbucket)-pipelines\.ya?ml | \.?renovate(rc)?\.json5? )$
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class SendBack:
    message: str  # for the agent
    note_delivered: Callable[[], None]  # it counts against the turn only once this is called


def find_send_back(turn: Turn) -> SendBack | None:
    """Run the contracts of each project that the turn changed. None lets the answer through."""
    state = turn.state
    tries_left = turn.host.send_back_cap - len(state.sent_back) - state.long_check_requests
    if tries_left <= 0 or state.dispute or turn.find_unchecked_reason():
        return None
    deadline = turn.start_gate_deadline()
    for tracker in turn.find_changed_projects(deadline):
        if send_back := _gate_project(turn, tracker, deadline, is_last_try=tries_left == 1):
            return send_back
    return None


def has_made_progress(tracker: ProjectTracker, result: CheckResult) -> bool:
    """Tell whether more tests pass than before the turn, and none that ran has broken."""
    if result.verdict is not Verdict.FAIL or tracker.passed_before is None:
        return False
    if any(_find_new_failures(tracker, result)):
        return False
    if result.ran_in_full:
        return result.counts.passed > tracker.passed_before
    failing_now = sum(len(contract.failing) for contract in result.contracts)
    failing_before = sum(len(run.failing) for run in tracker.state.runs_before.values())
    return failing_now < failing_before


def _gate_project(
    turn: Turn, tracker: ProjectTracker, deadline: Deadline, is_last_try: bool
) -> SendBack | None:
    # An agent that answers again with no change gets a full run: a test may fail only on its own.
    insists = tracker.unchanged_since_send_back
    options = CheckOptions(
        skip_slow=True,
        failed_first=not (insists or is_last_try),
        progress=turn.stop_if_interrupted,
    )
    # Among several projects, another's tests may have written to this one since its scan.
    scanned = tracker.last_scan if len(turn.trackers) == 1 else None
    checked = tracker.find_reusable_result() or tracker.check(deadline, options, scanned)
    result = checked.proposed or checked
    if result.verdict is Verdict.UNCHECKED and result.needs_more_time:
        return _ask_for_long_check(turn, tracker, result)
    made_progress = has_made_progress(tracker, result)
    if not _is_for_agent_to_fix(tracker, result) or (insists and made_progress):
        return None
    if _has_said_so_before(turn, result):
        return None

    def note_delivered() -> None:
        turn.state.sent_back.append(result)
        tracker.note_send_back()

    message = agent.format_send_back(
        checked, tracker.agent_changes, turn.name_project(tracker), may_stop=made_progress
    )
    return SendBack(agent.ask_for_whole_answer(message), note_delivered)


def _ask_for_long_check(
    turn: Turn, tracker: ProjectTracker, result: CheckResult
) -> SendBack | None:
    if tracker.state.sent_to_check:
        return None
    # After prose alone, a long run is worth it only where it should spare the user a command.
    was_green = not any(run.failing for run in tracker.state.runs_before.values())
    if not (_has_done_work(tracker) or (was_green and tracker.list_edited_paths())):
        return None

    def note_delivered() -> None:
        tracker.state.sent_to_check = True
        turn.state.long_check_requests += 1

    return SendBack(agent.format_slow_check_request(result), note_delivered)


def _is_for_agent_to_fix(tracker: ProjectTracker, result: CheckResult) -> bool:
    if result.changes:
        return bool(tracker.agent_changes)
    if result.verdict is Verdict.PASS:
        return False
    if result.verdict is Verdict.UNCHECKED and not _may_be_outside_trouble(result):
        return False
    if _has_done_work(tracker):
        return True
    # The code may have been broken before the turn. So a new failure is the agent's only if it
    # names one of the files that the turn wrote, as a doctest in a README does.
    names = [PurePath(path).stem.lower() for path in tracker.list_edited_paths()]
    for finding in _find_new_failures(tracker, result):
        report = f"{finding.subject} {finding.summary} {finding.detail}".lower()
        if any(name in report for name in names):
            return True
    return False


def _has_said_so_before(turn: Turn, result: CheckResult) -> bool:
    """Tell whether the cause is one that gets one send-back only, and has had it.

    More would press the agent to work around a stopped database, or to disguise its code.
    """
    if result.fails_by_remarks_alone:
        return any(earlier.blocking_remarks for earlier in turn.state.sent_back)
    if result.verdict is Verdict.UNCHECKED:
        return any(map(_may_be_outside_trouble, turn.state.sent_back))
    return False


def _may_be_outside_trouble(result: CheckResult) -> bool:
    return any(finding.kind is FindingKind.OUTSIDE_TROUBLE for finding in result.findings)


def _has_done_work(tracker: ProjectTracker) -> bool:
    """Tell whether the turn did more than pull, or write what no test can see."""
    return not all(map(_is_unseen_by_tests, tracker.list_edited_paths()))


def _is_unseen_by_tests(path: str) -> bool:
    if is_prose(path) or path.endswith(_SAVED_OUTPUT):
        return True
    return bool(_HOUSEKEEPING.search(path)) and not is_code(path)


def _find_new_failures(tracker: ProjectTracker, result: CheckResult) -> Iterator[Finding]:
    runs = tracker.state.runs_before.values()
    failed_before = {test.removesuffix("::") for run in runs for test in run.failing}
    for finding in result.findings:
        test, file = finding.test.removesuffix("::"), get_test_file(finding.test)
        if not finding.test or failed_before.isdisjoint((test, file)):
            yield finding

"""When the agent is about to answer: whether it is sent back, and with what."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from ..check.run import CheckOptions
from ..contracts.results import CheckResult, Finding, FindingKind, Verdict
from ..report import agent
from ..system.deadline import Deadline
from ..tree.kinds import is_prose
from .state import Turn
from .tracker import ProjectTracker

_NEEDS_MORE_TIME = (FindingKind.TOO_SLOW, FindingKind.OUT_OF_TIME)
_SAVED_OUTPUT = (".log", ".out")


@dataclass(frozen=True)
class Objection:
    message: str
    wants_long_check: bool = False


def objection(turn: Turn) -> Objection | None:
    """Run the contracts of each project that the turn changed. None lets the answer through."""
    tries_left = turn.host.send_back_cap() - len(turn.sent_back) - turn.trips_to_check
    if tries_left <= 0 or turn.dispute or turn.why_unseen():
        return None
    deadline = turn.gate_deadline()
    for tracker in turn.changed(deadline):
        if found := _objection(turn, tracker, deadline, is_last=tries_left == 1):
            return found
    return None


def _objection(
    turn: Turn, tracker: ProjectTracker, deadline: Deadline, is_last: bool
) -> Objection | None:
    # A test that fails only out of order gets a full run as soon as the agent insists.
    insists = tracker.unchanged_since_send_back
    failed_first = not (insists or is_last)
    plan = CheckOptions(
        skip_slow=True, failed_first=failed_first, progress=turn.host.stop_if_interrupted
    )
    result = tracker.reusable() or tracker.judge(deadline, plan)
    if result.verdict is Verdict.UNCHECKED:
        if tracker.sent_to_check or not needs_more_time(result) or not _did_work(tracker):
            return None
        tracker.sent_to_check = True
        turn.trips_to_check += 1
        return Objection(agent.format_slow_check_request(result), wants_long_check=True)
    progressed = made_progress(tracker, result)
    if not _is_the_agents(tracker, result) or (insists and progressed):
        return None
    turn.sent_back.append(result)
    tracker.note_send_back()
    said = agent.format_send_back(
        result, tracker.own_changes, turn.place_of(tracker), may_stop=progressed
    )
    return Objection(said)


def needs_more_time(result: CheckResult) -> bool:
    return any(finding.kind in _NEEDS_MORE_TIME for finding in result.findings)


def _is_the_agents(tracker: ProjectTracker, result: CheckResult) -> bool:
    """Whether this is a failure that the agent should be asked to mend."""
    if result.changes:
        return bool(tracker.own_changes)
    if result.verdict is Verdict.PASS:
        return False
    if _did_work(tracker):
        return True
    # The code may have been broken between turns, so a new failure must also name the prose.
    names = [PurePath(path).stem.lower() for path in tracker.edited_paths()]
    told = (f"{f.subject} {f.summary} {f.detail}".lower() for f in _newly_failing(tracker, result))
    return any(name in said for said in told for name in names)


def _did_work(tracker: ProjectTracker) -> bool:
    """Whether the turn did more than write prose, save a command's output, or pull."""
    return not all(
        is_prose(path) or path.endswith(_SAVED_OUTPUT) for path in tracker.edited_paths()
    )


def made_progress(tracker: ProjectTracker, result: CheckResult) -> bool:
    """Whether more tests pass than before the turn and none has broken, as far as the run shows."""
    before = tracker.passed_before
    if result.verdict is not Verdict.FAIL or before is None or any(_newly_failing(tracker, result)):
        return False
    if result.ran_in_full:
        return result.counts.passed > before
    failing = sum(len(contract_result.failing) for contract_result in result.contracts)
    return failing < sum(len(run.failing) for run in tracker.runs_before.values())


def _newly_failing(tracker: ProjectTracker, result: CheckResult) -> Iterator[Finding]:
    failed = {
        test.removesuffix("::") for run in tracker.runs_before.values() for test in run.failing
    }
    for finding in result.findings:
        test = finding.test
        if not test or failed.isdisjoint((test.removesuffix("::"), test.partition("::")[0])):
            yield finding

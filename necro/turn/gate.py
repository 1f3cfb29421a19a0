"""When the agent is about to answer: whether it is sent back, and with what."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from ..check.run import Plan
from ..contracts.results import Fault, Finding, Result, Verdict
from ..report import agent
from ..system.deadline import Deadline
from ..tree.kinds import is_prose
from .state import Turn
from .tracker import Watch

_NEEDS_MORE_TIME = (Fault.TOO_SLOW, Fault.OUT_OF_TIME)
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
    for watch in turn.changed(deadline):
        if found := _objection(turn, watch, deadline, is_last=tries_left == 1):
            return found
    return None


def _objection(turn: Turn, watch: Watch, deadline: Deadline, is_last: bool) -> Objection | None:
    # A test that fails only out of order gets a full run as soon as the agent insists.
    insists = watch.unchanged_since_send_back
    failed_first = not (insists or is_last)
    plan = Plan(skip_slow=True, failed_first=failed_first, progress=turn.host.stop_if_interrupted)
    result = watch.reusable() or watch.judge(deadline, plan)
    if result.verdict is Verdict.UNCHECKED:
        if watch.sent_to_check or not needs_more_time(result) or not _did_work(watch):
            return None
        watch.sent_to_check = True
        turn.trips_to_check += 1
        return Objection(agent.run_the_slow_check(result), wants_long_check=True)
    progressed = made_progress(watch, result)
    if not _is_the_agents(watch, result) or (insists and progressed):
        return None
    turn.sent_back.append(result)
    watch.note_send_back()
    said = agent.send_back(result, watch.own_changes, turn.place_of(watch), may_stop=progressed)
    return Objection(said)


def needs_more_time(result: Result) -> bool:
    return any(finding.fault in _NEEDS_MORE_TIME for finding in result.findings)


def _is_the_agents(watch: Watch, result: Result) -> bool:
    """Whether this is a failure that the agent should be asked to mend."""
    if result.changes:
        return bool(watch.own_changes)
    if result.verdict is Verdict.PASS:
        return False
    if _did_work(watch):
        return True
    # The code may have been broken between turns, so a new failure must also name the prose.
    names = [PurePath(path).stem.lower() for path in watch.edited_paths()]
    told = (f"{f.subject} {f.summary} {f.detail}".lower() for f in _newly_failing(watch, result))
    return any(name in said for said in told for name in names)


def _did_work(watch: Watch) -> bool:
    """Whether the turn did more than write prose, save a command's output, or pull."""
    return not all(is_prose(path) or path.endswith(_SAVED_OUTPUT) for path in watch.edited_paths())


def made_progress(watch: Watch, result: Result) -> bool:
    """Whether more tests pass than before the turn and none has broken, as far as the run shows."""
    before = watch.passed_before
    if result.verdict is not Verdict.FAIL or before is None or any(_newly_failing(watch, result)):
        return False
    if result.ran_in_full:
        return result.counts.passed > before
    failing = sum(len(judgement.failing) for judgement in result.judgements)
    return failing < sum(len(run.failing) for run in watch.runs_before.values())


def _newly_failing(watch: Watch, result: Result) -> Iterator[Finding]:
    failed = {test.removesuffix("::") for run in watch.runs_before.values() for test in run.failing}
    for finding in result.findings:
        test = finding.test
        if not test or failed.isdisjoint((test.removesuffix("::"), test.partition("::")[0])):
            yield finding

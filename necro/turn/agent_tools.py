"""What the agent's four tools do. Each returns the fields of its answer."""

from collections.abc import Mapping
from dataclasses import replace

from ...hooks.hermes.configured import context
from ..check.run import CheckOptions
from ..cli import dispatch
from ..contracts.results import CheckResult
from ..errors import Refusal
from ..report import agent, files, text
from ..system.deadline import Deadline
from . import gate
from .state import Dispute, Turn
from .tracker import ProjectTracker

_NOT_FROZEN = "nothing is frozen here, so there is nothing to do. Run the tests yourself."
_NEEDS_A_REASON = "say in `reason` what is wrong with the test, or where you are stuck."

Answer = dict[str, object]


def status(turn: Turn, args: Mapping[str, object]) -> Answer:
    folder = next((tracker.project.root for tracker in turn.main()), turn.start)
    reply = dispatch.run_in_terminal(["status"], replace(context(turn.host, folder), remarks=()))
    return {**reply.document, "message": reply.words}


def check(turn: Turn, args: Mapping[str, object]) -> Answer:
    if owed := turn.owed:
        turn.owed = ""
        return {"verdict": turn.sent_back[-1].verdict.value, "receipt": None, "message": owed}
    deadline = Deadline.after(turn.settings.check_budget_seconds)
    trackers = turn.changed(deadline) or _frozen(turn.main())
    results = [_checked(turn, tracker, deadline) for tracker in trackers]
    worst = max(results, key=lambda result: result.verdict.weight)
    said = (
        agent.format_check(
            result,
            tracker.own_changes,
            turn.place_of(tracker),
            may_stop=gate.made_progress(tracker, result),
        )
        for tracker, result in zip(trackers, results, strict=True)
    )
    return {
        "verdict": worst.verdict.value,
        "receipt": worst.receipt,
        "message": text.join_lines(*said),
    }


def _checked(turn: Turn, tracker: ProjectTracker, deadline: Deadline) -> CheckResult:
    if unchecked_reason := turn.why_unseen(subagents=False):
        return CheckResult(unchecked_reason=unchecked_reason)
    tracker.renew()
    result = tracker.judge(deadline, CheckOptions(progress=turn.host.stop_if_interrupted))
    # If the agent writes again, it is worth one more trip, unless even this budget is too short.
    tracker.sent_to_check = not result.ran_in_full or gate.needs_more_time(result)
    return result


def restore(turn: Turn, args: Mapping[str, object]) -> Answer:
    deadline = Deadline.after(turn.settings.check_budget_seconds)
    turn.writes += 1
    done = [tracker.undo(deadline) for tracker in _frozen(turn.frozen_projects)]
    said = [
        files.format_restored(each)
        for each in done
        if each.put_back or each.taken_away or each.no_copy
    ]
    return {"message": text.join_lines(*said) or agent.format_nothing_to_restore()}


def dispute(turn: Turn, args: Mapping[str, object]) -> Answer:
    _frozen(turn.frozen_projects)
    test, reason = (str(args.get(key) or "").strip() for key in ("test", "reason"))
    if not reason:
        raise Refusal(_NEEDS_A_REASON)
    turn.dispute = Dispute(test, reason, turn.writes)
    return {"message": agent.format_dispute_noted()}


def _frozen(trackers: list[ProjectTracker]) -> list[ProjectTracker]:
    if not trackers:
        raise Refusal(_NOT_FROZEN)
    return trackers

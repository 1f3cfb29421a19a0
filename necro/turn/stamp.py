"""Puts the outcome on the reply that the person reads."""

import json
from dataclasses import replace

from ..check.run import CheckOptions
from ..contracts.results import CheckResult, Verdict
from ..receipt import store
from ..report import stamp as words
from ..report.stamp import ProjectOutcome, Stamp
from ..system.deadline import Deadline
from . import claims
from .state import Turn
from .tracker import ProjectTracker


def stamp_for(turn: Turn, reply: str) -> Stamp | None:
    deadline = turn.gate_deadline()
    turn.left_unjudged = bool(turn.subagents)
    named = claims.receipts_named(reply)
    claimed = turn.settings.stamp_done_claims and claims.claims_done(reply)
    changed = turn.changed(deadline)
    trackers = changed or (turn.main() if claimed or named or turn.dispute else [])
    if not trackers:
        return None
    outcomes = [_outcome(turn, tracker, deadline, looked=bool(changed)) for tracker in trackers]
    named -= {(outcome.result.receipt or "")[:12] for outcome in outcomes}
    stored = (path.name[:12] for tracker in trackers for path in store.list_files(tracker.project))
    return words.build_stamp(
        outcomes,
        turn.sent_back,
        dispute=(turn.dispute.test, turn.dispute.reason) if turn.dispute else None,
        dispute_stands=_dispute_stands(turn, trackers),
        aside=words.describe_named_receipts(named, stored) if named else "",
    )


def _outcome(
    turn: Turn, tracker: ProjectTracker, deadline: Deadline, looked: bool
) -> ProjectOutcome:
    place = turn.place_of(tracker)
    if unchecked_reason := turn.why_unseen():
        return ProjectOutcome(CheckResult(unchecked_reason=unchecked_reason), place)
    if not looked:
        tracker.has_changed(deadline)
    plan = CheckOptions(skip_slow=True, progress=turn.host.stop_if_interrupted)
    result = tracker.reusable() or tracker.judge(deadline, plan)
    result = replace(result, passed_before=tracker.passed_before)
    return ProjectOutcome(result, place, tracker.terms.approval_lost)


def _dispute_stands(turn: Turn, trackers: list[ProjectTracker]) -> bool:
    """It falls away only if the agent worked on and turned red tests green."""
    was_red = any(run.failing for tracker in trackers for run in tracker.runs_before.values())
    return turn.dispute is not None and not (was_red and turn.writes > turn.dispute.writes)


def applied(turn: Turn, reply: str, stamp: Stamp) -> str | None:
    """The reply with the stamp on it, shown once whether or not it has streamed."""
    if stamp.verdict is Verdict.PASS and _is_json(reply):
        return None
    streamed = bool(turn.screen and turn.screen.has_streamed)
    if turn.screen and streamed and not turn.screen.shows_transforms:
        turn.screen.append(f"\n\n{stamp.text}")
    if stamp.verdict is Verdict.PASS or streamed:
        return f"{reply}\n\n{stamp.text}"
    return f"{stamp.text}\n\n{reply}"


def _is_json(reply: str) -> bool:
    try:
        return isinstance(json.loads(reply), dict | list)
    except (ValueError, RecursionError):
        return False

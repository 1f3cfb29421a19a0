"""Puts the outcome on the reply that the person reads."""

import json
from dataclasses import replace

from ..check.run import Plan
from ..contracts.results import Result, Verdict
from ..receipt import store as receipts
from ..report import stamp as words
from ..report.stamp import Outcome, Stamp
from ..system.deadline import Deadline
from . import claims
from .state import Turn
from .tracker import Watch


def stamp_for(turn: Turn, reply: str) -> Stamp | None:
    deadline = turn.gate_deadline()
    turn.left_unjudged = bool(turn.subagents)
    named = claims.receipts_named(reply)
    claimed = turn.settings.stamp_done_claims and claims.claims_done(reply)
    changed = turn.changed(deadline)
    watches = changed or (turn.main() if claimed or named or turn.dispute else [])
    if not watches:
        return None
    outcomes = [_outcome(turn, watch, deadline, looked=bool(changed)) for watch in watches]
    named -= {(outcome.result.receipt or "")[:12] for outcome in outcomes}
    stored = (path.name[:12] for watch in watches for path in receipts.files_of(watch.project))
    return words.stamp(
        outcomes,
        turn.sent_back,
        dispute=(turn.dispute.test, turn.dispute.reason) if turn.dispute else None,
        dispute_stands=_dispute_stands(turn, watches),
        aside=words.about_receipts(named, stored) if named else "",
    )


def _outcome(turn: Turn, watch: Watch, deadline: Deadline, looked: bool) -> Outcome:
    place = turn.place_of(watch)
    if obstacle := turn.why_unseen():
        return Outcome(Result(obstacle=obstacle), place)
    if not looked:
        watch.has_changed(deadline)
    plan = Plan(skip_slow=True, progress=turn.host.stop_if_interrupted)
    result = watch.reusable() or watch.judge(deadline, plan)
    result = replace(result, passed_before=watch.passed_before)
    return Outcome(result, place, watch.terms.approval_lost)


def _dispute_stands(turn: Turn, watches: list[Watch]) -> bool:
    """It falls away only if the agent worked on and turned red tests green."""
    was_red = any(run.failing for watch in watches for run in watch.runs_before.values())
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

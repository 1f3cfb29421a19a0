"""Decides whether a reply gets a stamp, and gathers the results that go into it."""

from dataclasses import replace

from ..check.options import CheckOptions
from ..contracts.results import CheckResult
from ..receipt import store
from ..report.phrases import REMARKS_ON_A_STAMP
from ..report.stamp import (
    ProjectOutcome,
    Stamp,
    build_stamp,
    build_unfrozen_stamp,
    describe_blocked,
    describe_earlier_suspects,
    describe_named_receipts,
)
from ..state import approvals, history, shown
from ..system.deadline import Deadline
from . import claims, proposals
from .tracker import ProjectTracker
from .turn import Turn


def stamp_reply(turn: Turn, reply: str) -> Stamp | None:
    """Return the stamp of a turn that changed a project or tried to, claims done, or disputes."""
    state, deadline = turn.state, turn.start_gate_deadline()
    state.left_unjudged = bool(state.subagents)
    named_receipts = claims.find_named_receipts(reply)
    claims_done = turn.settings.stamp_done_claims and claims.claims_done(reply)
    blocked = _list_blocked_paths(turn)
    trackers = changed = turn.find_changed_projects(deadline)
    if not changed and (claims_done or named_receipts or state.dispute or blocked):
        trackers = turn.default_projects
    if not trackers:
        return _tell_once_if_unfrozen(turn)
    outcomes = [_find_outcome(turn, each, deadline, is_scanned=bool(changed)) for each in trackers]
    _note_remarks_shown(trackers, outcomes)
    named_receipts -= {(outcome.result.receipt or "")[:12] for outcome in outcomes}
    return build_stamp(
        outcomes,
        state.sent_back,
        dispute=(state.dispute.test, state.dispute.reason) if state.dispute else None,
        dispute_stands=_does_dispute_stand(turn, trackers),
        asides=(
            describe_earlier_suspects(_take_earlier_suspects(turn, trackers, outcomes)),
            describe_blocked(blocked),
            _describe_other_receipts(named_receipts, trackers),
        ),
    )


def _find_outcome(
    turn: Turn, tracker: ProjectTracker, deadline: Deadline, is_scanned: bool
) -> ProjectOutcome:
    place = turn.name_project(tracker)
    if reason := turn.find_unchecked_reason():
        return ProjectOutcome(CheckResult(unchecked_reason=reason), place)
    if not is_scanned:
        tracker.has_changed(deadline)  # a result may be reused only after a fresh scan
    options = CheckOptions(skip_slow=True, progress=turn.stop_if_interrupted)
    result = tracker.find_reusable_result() or tracker.check(deadline, options)
    if result.proposed:
        # The run may have used up the deadline, and the user must still see what is proposed.
        summary = proposals.summarise(tracker, result, turn.start_gate_deadline())
        return ProjectOutcome(result, place, proposal=summary)
    proposals.close_if_undone(tracker, result)
    proposals.note_losses_shown(tracker, result, deadline)
    result = replace(result, passed_before=tracker.passed_before)
    return ProjectOutcome(result, place, tracker.state.approval.lost)


def _note_remarks_shown(trackers: list[ProjectTracker], outcomes: list[ProjectOutcome]) -> None:
    if len(outcomes) == 1:  # several projects share the room, so `accept` shows theirs again
        result = outcomes[0].result
        shown.record_remarks(trackers[0].project, result.proposed or result, REMARKS_ON_A_STAMP)


def _take_earlier_suspects(
    turn: Turn, trackers: list[ProjectTracker], outcomes: list[ProjectOutcome]
) -> list[str]:
    """Return where a check refused code that is refused no longer, and forget those places."""
    places = [remark.place for result in turn.state.sent_back for remark in result.blocking_remarks]
    for tracker in trackers:  # the agent may have run the check itself, by a tool or in its shell
        if suspected := history.read(tracker.project).suspected:
            places += suspected
            history.update(tracker.project, lambda old: replace(old, suspected=()))
    results = (outcome.result.proposed or outcome.result for outcome in outcomes)
    still_refused = {remark.place for result in results for remark in result.blocking_remarks}
    return [place for place in dict.fromkeys(places) if place not in still_refused]


def _list_blocked_paths(turn: Turn) -> list[str]:
    """Return where a write was blocked, unless the agent went on to propose it."""
    paths = []
    for path in dict.fromkeys(turn.state.blocked):
        tracker = next(
            (each for each in turn.trackers if path.is_relative_to(each.project.root)), None
        )
        if tracker is None:
            paths.append(str(path))
            continue
        inside = path.relative_to(tracker.project.root).as_posix()
        if not tracker.has_opened(inside):
            paths.append(inside)
    return paths


def _tell_once_if_unfrozen(turn: Turn) -> Stamp | None:
    """Say that protection is off, in the first turn that changes a project after an unfreeze."""
    for tracker in turn.trackers:
        project = tracker.project
        if tracker.is_frozen or not tracker.was_changed or history.read(project).told_unfrozen:
            continue
        if approvals.read_or_empty(project).unfrozen:
            history.update(project, lambda old: replace(old, told_unfrozen=True))
            return build_unfrozen_stamp(turn.name_project(tracker))
    return None


def _does_dispute_stand(turn: Turn, trackers: list[ProjectTracker]) -> bool:
    """Tell whether a dispute outlasts a pass: not if the agent went on to turn red tests green."""
    dispute = turn.state.dispute
    if dispute is None:
        return False
    was_red = any(run.failing for each in trackers for run in each.state.runs_before.values())
    worked_on = turn.state.writes > dispute.writes_before
    return not (was_red and worked_on)


def _describe_other_receipts(named: set[str], trackers: list[ProjectTracker]) -> str:
    if not named:
        return ""
    stored = (path.name[:12] for each in trackers for path in store.list_files(each.project))
    return describe_named_receipts(named, stored)

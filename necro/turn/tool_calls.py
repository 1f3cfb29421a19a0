"""Around each tool call: blocks a write to what is frozen, and warns of one that got past."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ..guard import mentions, places, predict
from ..guard.calls import FileCall, ToolCall
from ..guard.effects import Action, Effect
from ..guard.places import Block
from ..system.deadline import Deadline
from .turn import Turn

if TYPE_CHECKING:  # here and below, a turn in a folder that is not frozen loads nothing more
    from .tracker import ProjectTracker


def guard_call(turn: Turn, call: ToolCall) -> str | None:
    """Return the reason to block this call, if there is one."""
    if not turn.trackers and not os.path.isdir(turn.data_folder):
        return None  # nothing on this machine was ever frozen
    if not _may_write(call):
        # An agent that was started above its projects reads one before it changes it.
        mentioned = mentions.list_paths(call)
        turn.track(path for path in mentioned if path.is_relative_to(turn.start_folder))
        return None
    turn.state.writes += 1
    if mentions.may_start_a_job(call):
        turn.state.started_a_job = True
    _prepare_for_write(turn, turn.trackers)
    effects = predict.predict_effects(call, turn.host.apply_edit)
    targets = (Path(places.resolve_target(effect)) for effect in effects)
    _prepare_for_write(turn, turn.track([call.folder, *targets, *mentions.list_paths(call)]))
    if effects and (block := _find_block(turn, effects)):
        from ..report import agent

        return agent.format_block(block, turn.guarded_locks)
    return None


def warn_after_call(turn: Turn, call: ToolCall) -> str | None:
    """Return a warning for the agent, if frozen files now differ from the lock."""
    reached = turn.follow_shell(call.folder)
    if not turn.state.writes or not _may_write(call):
        return None
    # The files of a worktree that this call made are new, not changed.
    _prepare_for_write(turn, [each for each in reached if each.is_approved_in_other_worktree])
    if not turn.trackers:
        return None
    deadline = Deadline.after(turn.settings.gate_budget_seconds / 2)
    if mentions.may_stash(call):
        turn.state.stashed = True
    warnings = [_find_warning(turn, tracker, call, deadline) for tracker in turn.trackers]
    if not any(warnings):
        turn.state.stashed = False
        return None
    return "\n".join(filter(None, warnings))


def _may_write(call: ToolCall) -> bool:
    try:
        return predict.may_write(call)
    except Exception:  # were this call taken for a read, its changes would go unstamped
        return True


def _prepare_for_write(turn: Turn, trackers: list[ProjectTracker]) -> None:
    if not trackers:
        return
    # This happens twice for a call at most, and a call must not wait as long as the gate may.
    deadline = Deadline.after(turn.settings.gate_budget_seconds / 3)
    for tracker in trackers:
        tracker.prepare_for_write(deadline)


def _find_block(turn: Turn, effects: list[Effect]) -> Block | None:
    for tracker in turn.trackers:
        if _find_block_in_project(turn, tracker, effects):
            tracker.refresh_approval()  # the user may have just unfrozen it
            if block := _find_block_in_project(turn, tracker, effects):
                turn.state.blocked.append(tracker.project.root / block.path)
                return block
    block = places.find_block_in_plugin_data(turn.data_folder, effects)
    if block := block or _find_block_in_host_settings(turn, effects):
        turn.state.blocked.append(Path(block.path))
    return block


def _find_block_in_host_settings(turn: Turn, effects: list[Effect]) -> Block | None:
    if not turn.guarded_locks:
        return None
    from ..guard import switches

    return switches.find_block(turn.settings_folders, effects)


def _find_block_in_project(
    turn: Turn, tracker: ProjectTracker, effects: list[Effect]
) -> Block | None:
    from ..guard import policy

    root, lock = tracker.project.root, tracker.guarded_lock
    if lock is None:
        return None
    if tracker.is_approved_in_other_worktree and not turn.start_folder.is_relative_to(root):
        # The agent may remove a scratch worktree as a whole.
        effects = [effect for effect in effects if not _removes_folder(effect, root)]
    effects = [effect for effect in effects if not _is_opened(tracker, effect)]
    return policy.find_block(tracker.project, lock, effects)


def _is_opened(tracker: ProjectTracker, effect: Effect) -> bool:
    if not tracker.state.opened:
        return False
    return tracker.has_opened(os.path.relpath(places.resolve_target(effect), tracker.project.root))


def _removes_folder(effect: Effect, folder: Path) -> bool:
    return effect.action is Action.REMOVE and folder.is_relative_to(effect.path)


def _find_warning(turn: Turn, tracker: ProjectTracker, call: ToolCall, deadline: Deadline) -> str:
    from ..report import agent

    if not tracker.project.root.is_dir():
        return ""
    tracker.refresh_approval()
    pulled = tracker.scan_after_write(deadline)
    if isinstance(call, FileCall):  # an interrupted turn has no end at which to record this
        tracker.record_agent_work()
    if not tracker.guarded_lock:
        return ""
    if tracker.agent_changes and not turn.state.dispute:
        if turn.state.stashed:
            return agent.format_stashed(tracker.agent_changes)
        return agent.format_frozen_changed(tracker.agent_changes)
    return agent.format_pulled(pulled) if pulled else ""

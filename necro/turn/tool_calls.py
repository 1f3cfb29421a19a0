"""Around each tool call: block a write to what is frozen, and tell of one that got past."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..guard import calls, places
from ..guard.effects import Action, Effect
from ..guard.places import Block
from ..system.deadline import Deadline
from .state import Turn

if TYPE_CHECKING:
    from .tracker import ProjectTracker

_EDITING_TOOLS = ("write_file", "patch")
_WORD = re.compile(r"[\w.~/@+-]{2,400}")
_JOB = re.compile(r"(?<![&>|])&(?![&>])|\b(nohup|setsid|Popen)\b")
_STASH = re.compile(r"\bgit\b.*\bstash\b")
_WORDS_READ = 4000  # characters of a command
_FOLDERS_TRIED = 24


def before(turn: Turn, tool: str, args: Mapping[str, object], task_id: str) -> str | None:
    """The reason to block this call, if there is one."""
    if not turn.watches and not os.path.isdir(turn.plugin_data):
        return None
    folder = _folder(turn, tool, task_id)
    if not _may_write(tool, args):
        # Started above its projects, an agent reads one before it changes it.
        turn.reach(path for path in _mentioned(args, folder) if path.is_relative_to(turn.start))
        return None
    turn.writes += 1
    turn.started_a_job |= bool(args.get("background") or _JOB.search(_source(args)))
    _note_baselines(turn, turn.watches)
    effects = calls.predict_effects(tool, args, folder, turn.host.replacer())
    targets = (Path(places.resolve_target(effect)) for effect in effects)
    _note_baselines(turn, turn.reach([folder, *targets, *_mentioned(args, folder)]))
    if effects and (block := _block(turn, effects)):
        from ..report import agent

        return agent.format_block(block, turn.locks)
    return None


def after(
    turn: Turn, tool: str, args: Mapping[str, object], task_id: str, result: object
) -> str | None:
    """The call's result with our warning in it, if frozen files now differ."""
    reached = follow_shell(turn, tool, task_id)
    if not turn.writes or not _may_write(tool, args):
        return None
    # The files of a worktree that this call made are new, not changed.
    _note_baselines(turn, [tracker for tracker in reached if tracker.is_borrowed])
    if not turn.watches:
        return None
    deadline = Deadline.after(turn.settings.gate_budget_seconds / 2)
    turn.stashed |= bool(_STASH.search(_source(args)))
    warnings = [
        said for tracker in turn.watches if (said := _warning(turn, tracker, tool, deadline))
    ]
    turn.stashed &= bool(warnings)
    return _with_note(result, "\n".join(warnings)) if warnings else None


def follow_shell(turn: Turn, tool: str, task_id: str) -> "list[ProjectTracker]":
    turn.folder = _folder(turn, tool, task_id)
    return turn.reach([turn.folder])


def lands_an_edit(tool: str, status: object) -> bool:
    return tool in _EDITING_TOOLS and status in ("ok", None)


def runs_a_program(tool: str) -> bool:
    return tool in ("terminal", "execute_code", *calls.PROCESS_TOOLS)


def _folder(turn: Turn, tool: str, task_id: str) -> Path:
    return turn.host.shell_folder(task_id, for_commands=tool in ("terminal", *calls.PROCESS_TOOLS))


def _may_write(tool: str, args: Mapping[str, object]) -> bool:
    try:
        return not tool.startswith("necro_") and calls.may_write(tool, args)
    except Exception:  # were this call taken for a read, its changes would go unstamped
        return True


def _note_baselines(turn: Turn, trackers: "list[ProjectTracker]") -> None:
    if trackers:  # twice a call at most, and the call must not wait as long as a gate may
        deadline = Deadline.after(turn.settings.gate_budget_seconds / 3)
        for tracker in trackers:
            tracker.before_writing(deadline)


def _source(args: Mapping[str, object]) -> str:
    return str(args.get("command") or args.get("code") or "")[:_WORDS_READ]


def _mentioned(args: Mapping[str, object], folder: Path) -> list[Path]:
    """Places that a command names. It may change a frozen project there in ways we cannot read."""
    named = [path for key in ("workdir", "path") if isinstance(path := args.get(key), str)]
    words = dict.fromkeys([*named, *_WORD.findall(_source(args))])
    paths = (os.path.join(folder, os.path.expanduser(word)) for word in words)
    return [Path(os.path.realpath(p)) for p in paths if os.path.exists(p)][:_FOLDERS_TRIED]


def _block(turn: Turn, effects: list[Effect]) -> Block | None:
    for tracker in turn.watches:
        if block := _block_in(turn, tracker, effects):
            tracker.renew()  # the person may have just lifted it
            if block := _block_in(turn, tracker, effects):
                return block
    return places.find_block_in_plugin_data(turn.plugin_data, effects)


def _block_in(turn: Turn, tracker: "ProjectTracker", effects: list[Effect]) -> Block | None:
    from ..guard import policy

    root, lock = tracker.project.root, tracker.guarded_lock
    if tracker.is_borrowed and not turn.start.is_relative_to(root):  # a scratch worktree may go
        effects = [
            e for e in effects if e.action is Action.WRITE or not root.is_relative_to(e.path)
        ]
    return policy.find_block(tracker.project, lock, effects) if lock else None


def _warning(turn: Turn, tracker: "ProjectTracker", tool: str, deadline: Deadline) -> str:
    from ..report import agent

    if not tracker.project.root.is_dir():
        return ""
    tracker.renew()
    pulled = tracker.after_writing(deadline)
    if tool in _EDITING_TOOLS:  # an interrupted turn has no end at which to note this
        tracker.note_work()
    if not tracker.guarded_lock:
        return ""
    if tracker.own_changes and not turn.dispute:
        return (agent.format_stashed if turn.stashed else agent.format_frozen_changed)(
            tracker.own_changes
        )
    return agent.format_pulled(pulled) if pulled else ""


def _with_note(result: object, note: str) -> str:
    """A script in execute_code parses the results of its calls, so JSON stays JSON."""
    try:
        return json.dumps({"necro": note, **json.loads(str(result))}, ensure_ascii=False)
    except (ValueError, TypeError, RecursionError):
        return f"{result}\n\n{note}"

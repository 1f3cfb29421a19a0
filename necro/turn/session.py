"""Drives the events of events.py for a host that starts a process for each of them.

No pass outlives a process, so the gate and the stamp share one event, and one run of the tests.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..contracts import lock
from ..contracts.config import CONFIG_FILE
from ..errors import BadFile, NecroError, Refusal
from ..guard.calls import ToolCall
from ..system import environment
from ..system.data_folder import APPROVALS
from ..system.deadline import Deadline
from ..tree import git
from . import events
from .clearance import CallEvent, Clearance, ClearanceFiles
from .host import Host
from .state import SessionState
from .store import SessionStore
from .turn import Turn

if TYPE_CHECKING:
    from ..report.stamp import Stamp
    from .agent_tools import Answer
    from .gate import SendBack

_LOST = "the record of this turn is missing or damaged."


@contextmanager
def open_session(host: Host, session_id: str, *, begins_turn: bool) -> Iterator[StoredSession]:
    """Load a session for one event, and store it afterwards. Its other events wait meanwhile."""
    store = SessionStore(host.data_folder, session_id)
    cleared = ClearanceFiles(host.data_folder, session_id)
    with store.hold(Deadline.after(host.settings.check_budget_seconds + 60)):
        cleared.withdraw()
        try:
            state, missed, is_damaged = store.load(), cleared.read_log(), False
        except BadFile:
            state, missed, is_damaged = None, [], True
        session = StoredSession(host, state or SessionState())
        # No turn is stored until it reaches a frozen project, so elsewhere none is missing.
        if state is None and not begins_turn and (is_damaged or session.turn.frozen_projects):
            session.state.is_lost = True
            session.turn.state.internal_error = _LOST
        for event in missed:
            session.catch_up(event)
        yield session
        if session.turn.state.projects or session.turn.state.internal_error:
            store.save(session.state)
            with suppress(NecroError):  # without a clearance, the next call is only slower
                cleared.grant(_build_clearance(session.turn))
        else:
            store.forget()
        cleared.remove_log()


def _build_clearance(turn: Turn) -> Clearance:
    trackers = turn.trackers
    roots = [str(tracker.project.root) for tracker in trackers]
    for_reads = Clearance(roots, str(turn.state.shell_folder))
    if not trackers or not all(each.state.writing_began and each.scanned_ns for each in trackers):
        return for_reads
    from ..guard import switches

    ours = [turn.data_folder, *switches.list_settings_files(turn.settings_folders)]
    for project in (tracker.project for tracker in trackers):
        ours += [project.root / name for name in (CONFIG_FILE, lock.FOLDER, lock.FILE)]
        ours.append(project.data / APPROVALS)
    guarded = [os.path.realpath(path) for path in ours if os.path.exists(path)]
    guarded += [file for tracker in trackers for file in tracker.list_scanned_files()]
    scanned_ns = min(tracker.scanned_ns for tracker in trackers)
    return for_reads._replace(scanned_ns=scanned_ns, guarded=tuple(guarded))


class StoredSession:
    def __init__(self, host: Host, state: SessionState) -> None:
        self.state = state
        self.turn = Turn(host, state.turn)
        # A name such as HEAD must keep its first meaning, whatever the agent has committed since.
        ref = environment.read_against_ref()
        if ref and ref in state.commits:
            os.environ["NECRO_AGAINST"] = state.commits[ref]
        elif ref and (commit := git.resolve_commit(host.start_folder, ref)):
            state.commits[ref] = commit

    def begin_turn(self, turn_id: str, shell_folder: Path) -> str | None:
        """Take a prompt, and return the briefing. Work that has had no stamp is carried over."""
        state, earlier = self.state, self.turn.state
        if state.has_replied or not turn_id or turn_id != state.turn_id:
            is_interrupted = not state.has_replied and not state.is_lost and earlier.writes > 0
            state.interrupted_writes = earlier.writes if is_interrupted else 0
            earlier.left_unjudged = earlier.left_unjudged or is_interrupted
            self.turn = self.turn.begin_next()
            state.turn, state.turn_id, state.is_lost = self.turn.state, turn_id, False
            # Input to a command that is still running reaches no hook.
            state.turn.sees_every_call = not state.running_calls
            state.running_calls = set()
        state.has_replied = False
        briefing = events.start(self.turn, shell_folder)
        self._note_if_idle()
        return briefing

    def begin_call(self, call_id: str, call: ToolCall, *, by_subagent: bool) -> str | None:
        """Return the message that blocks this call, or None to let it run."""
        self._note_start(call_id, by_subagent=by_subagent)
        block = events.before_tool(self.turn, call)
        if block is not None:  # a call inside another shares its id, and ends it
            self.state.running_calls.discard(call_id)
        self._note_if_idle()
        return block

    def end_call(self, call_id: str, call: ToolCall) -> str | None:
        """Return a warning to add to the call's result."""
        self._note_end(call_id)
        warning = events.after_tool(self.turn, call)
        self._note_if_idle()
        return warning

    def catch_up(self, event: CallEvent) -> None:
        """Take in the start or the end of a call that a clearance let through."""
        if event.subagent:
            self.turn.add_subagent(event.subagent)
        if event.is_end:
            self._note_end(event.call_id)
        else:
            self._note_start(event.call_id, by_subagent=bool(event.subagent))
        if event.write_began_ns:
            self.turn.note_unscanned_write(event.write_began_ns)
        self._note_if_idle()

    def run_tool(self, name: str, args: Mapping[str, object], *, by_subagent: bool) -> Answer:
        from . import agent_tools

        if self.state.is_lost and name == "check":  # the lock that it began with is not known
            return agent_tools.answer_with_error(Refusal(f"{_LOST} Tell the person."))
        answer = agent_tools.run_tool(self.turn, name, args, is_main_conversation=not by_subagent)
        self._note_if_idle()
        return answer

    def judge_new_settings(self, file: Path) -> str | None:
        """Return why the host must not take up a settings file that has just changed."""
        from ..guard import switches

        is_at_work = self.turn.state.subagents or not self.state.has_replied
        may_be_agents = is_at_work and self.turn.state.writes
        if not (may_be_agents and self.turn.guarded_locks and switches.turns_hooks_off(file)):
            return None
        self.turn.state.blocked.append(file)
        return f"{file} would switch hooks off while the agent works on a frozen project."

    def end_turn(self, reply: str) -> tuple[SendBack | None, Stamp | None]:
        """Return what to send the agent back with, or else the stamp, if the reply gets one."""
        state = self.state
        # The user stopped that work, so it is stamped, but the agent is not sent back to it.
        only_answered = 0 < state.interrupted_writes == state.turn.writes
        if not (state.is_lost or only_answered) and (send_back := events.before_reply(self.turn)):
            self._note_if_idle()
            return send_back, None
        stamp = events.stamp(self.turn, reply)
        state.has_replied = True
        self._note_if_idle()
        return None, stamp

    def _note_start(self, call_id: str, *, by_subagent: bool) -> None:
        self.state.has_replied = self.state.has_replied and by_subagent
        self.state.running_calls.add(call_id)

    def _note_end(self, call_id: str) -> None:
        if call_id not in self.state.running_calls:  # the guard's hook failed or ran out of time
            self.turn.state.sees_every_call = False
            for project_state in self.turn.state.projects.values():
                project_state.agent_idle = False
        self.state.running_calls.discard(call_id)

    def _note_if_idle(self) -> None:
        if not self.state.running_calls:
            self.turn.mark_agent_idle()

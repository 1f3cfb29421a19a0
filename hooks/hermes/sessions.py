"""Finds the turn that a hook's ids belong to."""

import time
from dataclasses import dataclass

from ...necro.system.bounded_cache import BoundedCache
from ...necro.turn.state import Turn
from .host import Host

_REMEMBERED = 1024
_LONGEST_COMMAND_SECONDS = 600  # Hermes's limit for one in the foreground


@dataclass
class _Session:
    turn: Turn


class Sessions:
    """A subagent works in its parent's turn. A background review is kept out of every turn."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._by_id: BoundedCache[str, _Session] = BoundedCache(_REMEMBERED)
        self._by_task: BoundedCache[str, _Session] = BoundedCache(_REMEMBERED)
        self._subagents: BoundedCache[str, bool] = BoundedCache(_REMEMBERED)
        self._commands: dict[str, float] = {}  # by session: when the one in flight began

    def begin(self, session_id: str, task_id: str) -> Turn:
        if not (self.is_subagent(session_id) or self._host.in_side_task()):
            session = self._by_id.get(session_id, None) or _Session(Turn(self._host))
            session.turn = Turn(self._host, session.turn)
            self._by_id.put(session_id, session)
            self._by_task.put(task_id, session)
        return self.turn(session_id, task_id)

    def turn(self, session_id: str, task_id: str = "") -> Turn:
        """Calls from execute_code have no session id, and compression gives a turn a new one."""
        if self._host.in_side_task():
            return Turn(self._host)
        return self._session(session_id, task_id).turn

    def is_subagent(self, session_id: str) -> bool:
        return self._subagents.get(session_id, False)

    def subagent_started(self, parent_id: str, child_id: str) -> None:
        session = self._session(parent_id, "")
        self._by_id.put(child_id, session)
        self._subagents.put(child_id, True)
        session.turn.subagents.add(child_id)
        session.turn.left_unjudged = True  # until a stamp says otherwise

    def subagent_stopped(self, parent_id: str, child_id: str) -> None:
        session = self._by_id.get(child_id, None) or self._by_id.get(parent_id, None)
        if session and (at_work := session.turn.subagents):
            # Compression may have given it an id that we never heard start.
            at_work.discard(child_id if self.is_subagent(child_id) else next(iter(at_work)))

    def note_command(self, session_id: str, *, running: bool) -> None:
        if running and session_id:
            self._commands[session_id] = time.monotonic()
        else:
            self._commands.pop(session_id, None)

    @property
    def command_in_flight(self) -> bool:
        began = max(list(self._commands.values()), default=None)
        return began is not None and time.monotonic() - began < _LONGEST_COMMAND_SECONDS

    def _session(self, session_id: str, task_id: str) -> _Session:
        known = self._by_id.get(session_id, None) if session_id else None
        session = known or self._by_task.get(task_id, None) or _Session(Turn(self._host))
        if session_id:
            self._by_id.put(session_id, session)
        if task_id or not session_id:
            self._by_task.put(task_id, session)
        return session

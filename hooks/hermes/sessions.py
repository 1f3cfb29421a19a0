"""Keeps each session's turn in memory, and finds the one that a hook's ids belong to."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...necro.system.bounded_cache import BoundedCache
from ...necro.turn.turn import Turn
from .host import HermesHost
from .screen import Screen

if TYPE_CHECKING:
    from ...necro.turn.gate import SendBack

_REMEMBERED = 1024


@dataclass
class HermesTurn:
    """A turn, with what only Hermes needs to remember about it."""

    turn: Turn
    screen: Screen
    agent: Any = None  # Hermes's own object, once our middleware has found it
    first_hook_thread: int = field(default_factory=threading.get_ident)
    hides_tools: bool = False  # ours are behind tool_search
    was_gated: bool = False  # the gate has run for the latest reply; see send_backs.py
    prepared: SendBack | None = None  # what it found


@dataclass
class _Session:
    current: HermesTurn


class Sessions:
    """A subagent works in its parent's turn. A background review is kept out of every turn."""

    def __init__(self, host: HermesHost) -> None:
        self._host = host
        self._by_id: BoundedCache[str, _Session] = BoundedCache(_REMEMBERED)
        self._by_task: BoundedCache[str, _Session] = BoundedCache(_REMEMBERED)
        self._subagents: BoundedCache[str, bool] = BoundedCache(_REMEMBERED)

    def begin_turn(self, session_id: str, task_id: str) -> HermesTurn:
        if not (self.is_subagent(session_id) or self._host.is_in_side_task()):
            session = self._by_id.get(session_id, None) or self._create_session()
            session.current = HermesTurn(session.current.turn.begin_next(), Screen(self._host))
            self._by_id.put(session_id, session)
            self._by_task.put(task_id, session)
        return self.find_turn(session_id, task_id)

    def find_turn(self, session_id: str, task_id: str) -> HermesTurn:
        if self._host.is_in_side_task():
            return self._create_session().current
        return self._find_session(session_id, task_id).current

    def is_subagent(self, session_id: str) -> bool:
        return self._subagents.get(session_id, False)

    def add_subagent(self, parent_id: str, child_id: str) -> None:
        session = self._find_session(parent_id, "")
        self._by_id.put(child_id, session)
        self._subagents.put(child_id, True)
        session.current.turn.add_subagent(child_id)

    def remove_subagent(self, parent_id: str, child_id: str) -> None:
        session = self._by_id.get(child_id, None) or self._by_id.get(parent_id, None)
        if session is None or not (at_work := session.current.turn.state.subagents):
            return
        if self.is_subagent(child_id):
            at_work.discard(child_id)
        else:  # compression gave it an id that we never saw start
            at_work.pop()

    def _create_session(self) -> _Session:
        return _Session(HermesTurn(Turn(self._host), Screen(self._host)))

    def _find_session(self, session_id: str, task_id: str) -> _Session:
        # Calls from execute_code have no session id, and compression gives a turn a new one.
        session = self._by_id.get(session_id, None) if session_id else None
        session = session or self._by_task.get(task_id, None) or self._create_session()
        if session_id:
            self._by_id.put(session_id, session)
        if task_id or not session_id:
            self._by_task.put(task_id, session)
        return session

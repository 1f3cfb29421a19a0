"""Finds the turn that a hook's ids belong to."""

from dataclasses import dataclass

from ..necro.recent import Recent
from .host import Host
from .turn import Turn

_REMEMBERED = 1024


@dataclass
class _Session:
    turn: Turn
    reviewed: bool = False  # a background review has begun since this turn's stamp


class Sessions:
    """A subagent works in its parent's turn. A background review has a turn of its own."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._by_id: Recent[str, _Session] = Recent(_REMEMBERED)
        self._by_task: Recent[str, _Session] = Recent(_REMEMBERED)
        self._reviews: Recent[str, Turn] = Recent(_REMEMBERED)
        self._subagents: Recent[str, bool] = Recent(_REMEMBERED)

    def begin(self, session_id: str, task_id: str) -> Turn:
        session = self._by_id.get(session_id, None)
        if session and not self.is_subagent(session_id):
            session.turn, session.reviewed = Turn(self._host, session.turn), False
        return self.turn(session_id, task_id)

    def begin_review(self, session_id: str, task_id: str) -> None:
        self._reviews.put(task_id, Turn(self._host))
        if session := self._by_id.get(session_id, None):
            session.reviewed = session.turn.stamped

    def turn(self, session_id: str, task_id: str = "") -> Turn:
        """Calls from execute_code have no session id, and compression gives a turn a new one."""
        if task_id and (review := self._reviews.get(task_id, None)):
            return review
        return self._session(session_id, task_id).turn

    def is_review(self, task_id: str) -> bool:
        return bool(task_id and self._reviews.get(task_id, None))

    def review_is_answering(self, session_id: str) -> bool:
        session = self._by_id.get(session_id, None)
        return self._host.on_review_thread() or bool(session and session.reviewed)

    def is_subagent(self, session_id: str) -> bool:
        return self._subagents.get(session_id, False)

    def subagent_started(self, parent_id: str, child_id: str) -> None:
        session = self._session(parent_id, "")
        self._by_id.put(child_id, session)
        self._subagents.put(child_id, True)
        session.turn.subagents.add(child_id)

    def subagent_stopped(self, child_id: str) -> None:
        if session := self._by_id.get(child_id, None):
            session.turn.subagents.discard(child_id)

    def _session(self, session_id: str, task_id: str) -> _Session:
        known = self._by_id.get(session_id, None) if session_id else None
        session = known or self._by_task.get(task_id, None) or _Session(Turn(self._host))
        if session_id:
            self._by_id.put(session_id, session)
        if task_id or not session_id:
            self._by_task.put(task_id, session)
        return session

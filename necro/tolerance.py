"""The differences that an honest clone has, which are notes rather than changes."""

import os
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from .changes import Change, Kind
from .deadline import Deadline
from .notes import Note, Topic
from .tree import digest, git
from .trust import Trust


class Tolerance:
    def __init__(
        self,
        root: Path,
        deadline: Deadline,
        ignored: Collection[str],
        *,
        absences: bool = True,
        line_endings: bool = True,
    ) -> None:
        self._root, self._deadline, self._ignored = root, deadline, ignored
        self._absences, self._line_endings = absences, line_endings
        self.excused: dict[str, Topic] = {}

    @classmethod
    def under(cls, root: Path, trust: Trust, deadline: Deadline) -> "Tolerance":
        """Where a person approved the lock, the bytes that they approved hold exactly."""
        clone = trust.approval is None or trust.audit
        ignored = trust.lock.ignored
        return cls(root, deadline, ignored, absences=clone or trust.borrowed, line_endings=clone)

    def excuses(self, change: Change, expected: Mapping[str, str]) -> bool:
        if change.field and os.path.lexists(self._root / change.path):
            return False
        topic = self._topic(change, expected.get(change.path, digest.ABSENT))
        if topic:
            self.excused[change.path] = topic
        return topic is not None

    def notes(self) -> tuple[Note, ...]:
        topics = dict.fromkeys(self.excused.values())
        return tuple(
            Note(t, tuple(p for p, why in self.excused.items() if why is t)) for t in topics
        )

    def _topic(self, change: Change, expected: str) -> Topic | None:
        path, credential = change.path, expected.startswith(digest.SIZE)
        if change.kind is Kind.REMOVED and self._absences:
            uncommitted = credential or path in self._ignored or path.startswith(self._submodules)
            return Topic.ABSENT_HERE if uncommitted else None
        if change.kind is not Kind.CHANGED or not self._line_endings:
            return None
        if not credential:
            others = digest.Reader(self._root, self._deadline).with_other_line_endings(path)
            return Topic.LINE_ENDINGS if expected in others else None
        if path in self._ignored:
            return Topic.PRIVATE_FILE_DIFFERS
        committed = f"{digest.SIZE}{git.size_at(self._root, '', path)}"
        return Topic.LINE_ENDINGS if committed == expected and path in self.crlf else None

    @cached_property
    def crlf(self) -> set[str]:
        return git.checked_out_with_crlf(self._root, self._deadline)

    @cached_property
    def _submodules(self) -> tuple[str, ...]:
        return tuple(f"{path}/" for path in git.absent_submodules(self._root, self._deadline))

"""The differences that an honest clone has, which are notes rather than changes."""

import os
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from ..contracts.changes import Change, Kind
from ..contracts.results import Note, Topic
from ..state.trust import Trust
from ..system.deadline import Deadline
from ..tree import digest, git


class Tolerance:
    def __init__(
        self,
        root: Path,
        deadline: Deadline,
        ignored: Collection[str],
        *,
        absences: bool = True,
        line_endings: bool = True,
        commit: str = "",
    ) -> None:
        self._root, self._deadline, self._ignored = root, deadline, ignored
        self._absences, self._line_endings, self._commit = absences, line_endings, commit
        self.excused: dict[str, Topic] = {}

    @classmethod
    def under(cls, root: Path, trust: Trust, deadline: Deadline) -> "Tolerance":
        """Where a person approved the lock, the bytes that they approved hold exactly."""
        clone = trust.approval is None or trust.audit
        return cls(
            root,
            deadline,
            trust.lock.ignored,
            absences=clone or trust.borrowed,
            line_endings=clone,
            commit=trust.commit,
        )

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
            private = credential or path in self._ignored
            return Topic.ABSENT_HERE if private and not self._held_by_commit(path) else None
        if change.kind is not Kind.CHANGED or not self._line_endings:
            return None
        if not credential:
            others = digest.Reader(self._root, self._deadline).with_other_line_endings(path)
            return Topic.LINE_ENDINGS if expected in others else None
        size = git.size_at(self._root, "", path)  # in the index
        if size is None:
            return Topic.PRIVATE_FILE_DIFFERS if path in self._ignored else None
        converted = expected == f"{digest.SIZE}{size}" and path in self._crlf
        return Topic.LINE_ENDINGS if converted else None

    def _held_by_commit(self, path: str) -> bool:
        """Every clone has what the --against commit holds, so its absence is a removal."""
        return bool(self._commit) and git.size_at(self._root, self._commit, path) is not None

    @cached_property
    def _crlf(self) -> set[str]:
        return git.checked_out_with_crlf(self._root, self._deadline)

"""The differences that an honest clone has, which are notes rather than changes."""

import os
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from ..contracts.changes import Change, ChangeKind
from ..contracts.results import Note, Topic
from ..state.trust import TrustedLock
from ..system.deadline import Deadline
from ..tree import digest, git


class CloneDifferences:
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
        self.tolerated: dict[str, Topic] = {}

    @classmethod
    def under(cls, root: Path, trust: TrustedLock, deadline: Deadline) -> "CloneDifferences":
        """Where a person approved the lock, the bytes that they approved hold exactly."""
        clone = trust.approval is None or trust.judged_as_clone
        return cls(
            root,
            deadline,
            trust.lock.ignored,
            absences=clone or trust.from_other_worktree,
            line_endings=clone,
            commit=trust.commit,
        )

    def tolerates(self, change: Change, expected: Mapping[str, str]) -> bool:
        if change.field and os.path.lexists(self._root / change.path):
            return False
        topic = self._topic(change, expected.get(change.path, digest.ABSENT))
        if topic:
            self.tolerated[change.path] = topic
        return topic is not None

    def notes(self) -> tuple[Note, ...]:
        topics = dict.fromkeys(self.tolerated.values())
        return tuple(
            Note(t, tuple(p for p, why in self.tolerated.items() if why is t)) for t in topics
        )

    def _topic(self, change: Change, expected: str) -> Topic | None:
        path, credential = change.path, expected.startswith(digest.SIZE)
        if change.kind is ChangeKind.REMOVED and self._absences:
            private = credential or path in self._ignored
            return Topic.ABSENT_HERE if private and not self._held_by_commit(path) else None
        if change.kind is not ChangeKind.CHANGED or not self._line_endings:
            return None
        if not credential:
            others = digest.FileHasher(self._root, self._deadline).digest_with_other_line_endings(
                path
            )
            return Topic.LINE_ENDINGS if expected in others else None
        size = git.read_size(self._root, "", path)  # in the index
        if size is None:
            return Topic.PRIVATE_FILE_DIFFERS if path in self._ignored else None
        converted = expected == f"{digest.SIZE}{size}" and path in self._crlf
        return Topic.LINE_ENDINGS if converted else None

    def _held_by_commit(self, path: str) -> bool:
        """Every clone has what the --against commit holds, so its absence is a removal."""
        return bool(self._commit) and git.read_size(self._root, self._commit, path) is not None

    @cached_property
    def _crlf(self) -> set[str]:
        return git.list_checked_out_with_crlf(self._root, self._deadline)

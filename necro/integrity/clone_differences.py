"""The differences that an honest clone has, which are notes rather than changes."""

import os
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from ..contracts.changes import Change, ChangeKind
from ..contracts.results import Note, Topic, make_plain_note
from ..state.trust import TrustedLock
from ..system.deadline import Deadline
from ..tree import digest, git, git_forms
from .incomplete import name_few


class CloneDifferences:
    """Decides which changes to tolerate, and remembers them for the notes.

    `absences` tolerates a missing file that git would not have committed, and `line_endings` a
    file that git may have converted.
    """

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
        self._root = root
        self._deadline = deadline
        self._ignored = ignored
        self._tolerates_absences = absences
        self._tolerates_line_endings = line_endings
        self._commit = commit
        self.tolerated: dict[str, Topic] = {}

    @classmethod
    def from_lock(cls, root: Path, trusted: TrustedLock, deadline: Deadline) -> "CloneDifferences":
        """Tolerate what suits this lock. Where the user approved it, its bytes hold exactly."""
        is_clone = trusted.approval is None or trusted.judged_as_clone
        return cls(
            root,
            deadline,
            trusted.lock.ignored,
            absences=is_clone or trusted.from_other_worktree,
            line_endings=is_clone,
            commit=trusted.commit,
        )

    def tolerates(self, change: Change, expected: Mapping[str, str]) -> bool:
        """Tell whether a change is tolerated, given the expected digests, and note it if so."""
        if change.field and os.path.lexists(self._root / change.path):
            return False
        expected_digest = expected.get(change.path, digest.ABSENT)
        topic = None
        if change.kind is ChangeKind.REMOVED and self._tolerates_absences:
            topic = self._explain_absence(change.path, expected_digest)
        elif change.kind is ChangeKind.CHANGED and self._tolerates_line_endings:
            topic = self._explain_other_content(change.path, expected_digest)
        if topic is None:
            return False
        self.tolerated[change.path] = topic
        return True

    def list_notes(self) -> tuple[Note, ...]:
        paths_by_topic: dict[Topic, list[str]] = {}
        for path, topic in self.tolerated.items():
            paths_by_topic.setdefault(topic, []).append(path)
        with_keyword = paths_by_topic.pop(Topic.PLAIN, [])
        notes = [Note(topic, tuple(paths)) for topic, paths in paths_by_topic.items()]
        if with_keyword:
            notes.append(make_plain_note(f"Only git's $Id$ differs in {name_few(with_keyword)}."))
        return tuple(notes)

    def _explain_absence(self, path: str, expected_digest: str) -> Topic | None:
        is_private = expected_digest.startswith(digest.SIZE) or path in self._ignored
        if not is_private:
            return None
        if self._commit and git.read_size(self._root, self._commit, path) is not None:
            return None  # every clone has what the --against commit holds, so it was removed
        return Topic.ABSENT_HERE

    def _explain_other_content(self, path: str, expected_digest: str) -> Topic | None:
        if expected_digest.startswith(digest.SIZE):
            return self._explain_other_credential(path, expected_digest)
        hasher = digest.FileHasher(self._root, self._deadline)
        if expected_digest in hasher.digest_with_other_line_endings(path):
            return Topic.LINE_ENDINGS
        for data in git_forms.list_keyword_forms(self._root, path):
            if expected_digest in digest.hash_with_each_line_ending(data):
                return Topic.PLAIN
        return None

    def _explain_other_credential(self, path: str, expected_digest: str) -> Topic | None:
        """We may not open the file, so only git can tell that it converted the line endings."""
        size_in_index = git.read_size(self._root, "", path)
        if size_in_index is None:
            return Topic.PRIVATE_FILE_DIFFERS if path in self._ignored else None
        if expected_digest == f"{digest.SIZE}{size_in_index}" and path in self._crlf_paths:
            return Topic.LINE_ENDINGS
        return None

    @cached_property
    def _crlf_paths(self) -> set[str]:
        return git.list_checked_out_with_crlf(self._root, self._deadline)

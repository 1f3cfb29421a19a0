"""Keeps a freeze from taking in an agent's changes without the user's word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..contracts import lock
from ..contracts.changes import Change, ChangeKind, report_accepted_code
from ..contracts.lock import Lock
from ..contracts.results import Remark
from ..errors import Refusal
from ..integrity.diff import FileDiff, diff_files
from ..state import approvals, shown
from ..state.history import History
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system.deadline import Deadline


class NeedsAccept(Refusal):
    """The freeze would take in an agent's changes, which the user has not accepted."""

    def __init__(
        self,
        diffs: tuple[FileDiff, ...],
        others: Sequence[Change],
        *,
        suspect_code: Sequence[Remark],
        restorable: bool,
        author_unknown: bool,
        goes_beyond_shown: bool,
    ) -> None:
        super().__init__("an agent's turn made these changes.")
        self.diffs = diffs
        self.others = tuple(others)  # the differences that need no word from the user
        self.suspect_code = tuple(suspect_code)  # new, and looks written for the tests
        self.restorable = restorable  # not after an unfreeze, nor if the cause is in the code
        self.author_unknown = author_unknown  # the record of what agents did is lost
        self.goes_beyond_shown = goes_beyond_shown  # the user typed accept, but had not seen these


@dataclass(frozen=True)
class Consent:
    """What the user has agreed to, in one freeze."""

    project: Project
    deadline: Deadline
    previous: TrustedLock | None
    history: History
    takes_all: bool  # freeze --accept
    takes_shown: bool  # accept

    @property
    def may_agent_have_worked(self) -> bool:
        return self.history.agent_worked or self.history.is_lost

    def require_for_previous_lock(self) -> None:
        """Refuse if a comparison with the previous lock would hide what an agent did."""
        if self.previous is None:
            may_have_changed = self.history.agent_changes or self.history.is_lost
            was_frozen = approvals.read_or_empty(self.project).branches
            if may_have_changed and was_frozen and not self.takes_all:
                raise Refusal(
                    "the last lock is gone, so we cannot show what an agent changed since. "
                    "Read the tests, then type /necro freeze --accept."
                )
        elif self.previous.approval is None and lock.FILE in self.history.agent_changes:
            self.require([], [Change(lock.FILE, ChangeKind.CHANGED)])

    def require(
        self,
        differences: list[Change],
        suspect: list[Change],
        new: Lock | None = None,
        suspect_code: Mapping[Remark, str] | None = None,
    ) -> None:
        """Raise NeedsAccept for each suspect change, and each difference that an agent made."""
        if self.previous is None or self.takes_all:
            return
        touched, is_lost = set(self.history.agent_changes), self.history.is_lost
        known = [change for change in differences if is_lost or change.path in touched]
        code = {
            report_accepted_code(remark.path, fingerprint): remark
            for remark, fingerprint in (suspect_code or {}).items()
        }
        needed = list(dict.fromkeys([*known, *suspect, *code]))
        versions = shown.read_versions(self.project, needed, self.deadline)
        if new:  # what counts is the version that it holds, whatever is on disk by now
            versions |= {path: new.full_files[path] for path in versions.keys() & new.full_files}
        if self.takes_shown:
            unseen = {key for key, _ in versions.items() - self.history.shown.items()}
            needed = [change for change in needed if shown.get_key(change) in unseen]
        if not needed:
            return
        diffs = diff_files(
            self.project, self.previous, [each for each in needed if each not in code]
        )
        shown.record(self.project, versions)
        in_files = any(change.path != lock.FILE for change in needed)
        raise NeedsAccept(
            diffs,
            [change for change in differences if change not in needed],
            suspect_code=[code[change] for change in needed if change in code],
            restorable=in_files and self.project.has_lock,
            author_unknown=is_lost,
            goes_beyond_shown=self.takes_shown,
        )

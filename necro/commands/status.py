"""status: what is frozen and where it stands, or what a freeze would lock. Runs nothing."""

from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

from ..contracts import lock
from ..contracts.changes import Change
from ..contracts.config import Config, Contract, read_config
from ..contracts.entries import BaselineRun
from ..contracts.lock import Lock
from ..errors import BadFile
from ..freeze.baseline import Freezer
from ..freeze.propose.proposal import propose
from ..integrity import drift, reference
from ..receipt import store
from ..state import history, trust
from ..state.history import History, OpenProposal
from ..state.project import Project, is_too_wide
from ..state.trust import TrustedLock, UncheckedReason, Untrusted
from ..tree.listing import list_files
from .context import Context


@dataclass(frozen=True)
class Upgrade:
    """What a new freeze would add, as far as the text of the tests shows."""

    support: tuple[str, ...]
    watched: tuple[str, ...]


@dataclass(frozen=True)
class Status:
    root: Path
    lock: Lock | None = None
    unchecked_reason: UncheckedReason | None = None  # None means approved
    changes: tuple[Change, ...] = ()
    new_files: tuple[str, ...] = ()
    history: History = History()  # noqa: RUF009
    would_lock: tuple[tuple[Contract, int], ...] = ()  # with how many files each matches
    hints: tuple[str, ...] = ()  # whole sentences, from the proposal and from the host
    upgrade: Upgrade | None = None  # for a lock of format 1
    too_wide: bool = False  # the home folder or the like, where a freeze is refused

    @property
    def proposal(self) -> OpenProposal | None:
        """The proposal that waits for the user: one whose changes are still there."""
        proposal = self.history.proposal
        if proposal and any(proposal.covers(change.path) for change in self.changes):
            return proposal
        return None


def run(context: Context) -> Status:
    project = context.project
    trusted, unchecked_reason = _load_lock_to_show(context)
    status = Status(project.root, unchecked_reason=unchecked_reason, hints=context.host_warnings)
    if trusted is None:
        return _preview_freeze(context, status)
    drifted = drift.find(project.root, trusted, context.deadline)
    return replace(
        status,
        lock=trusted.lock,
        changes=tuple(drifted.changes),
        new_files=drifted.new_files,
        history=_load_history(project, trusted.lock),
        upgrade=_preview_upgrade(context, trusted.lock) if not drifted.changes else None,
    )


def _preview_upgrade(context: Context, old: Lock) -> Upgrade | None:
    if old.format > 1:
        return None
    freezer = Freezer(context.project, context.deadline, context.progress)
    support: set[str] = set()
    watched: set[str] = set()
    for locked in old.contracts:
        found = freezer.find_support(old.config, locked.contract, locked.baseline, None)
        support.update(filterfalse(locked.scope.files.excludes, found.frozen))
        watched.update(filterfalse(locked.scope.files.excludes, found.watched))
    return Upgrade(tuple(sorted(support)), tuple(sorted(watched)))


def _load_lock_to_show(context: Context) -> tuple[TrustedLock | None, UncheckedReason | None]:
    """Return the lock to show, if there is one, and why it may not run, if it may not."""
    project = context.project
    if context.trusted_ref:
        at_ref = reference.load(project, context.trusted_ref, context.deadline)
        if at_ref:
            return at_ref, None
    try:
        trusted = trust.load_approved(project)
    except Untrusted as error:
        unapproved = trust.from_checkout(project) if project.has_lock else None
        return unapproved, error.unchecked_reason
    try:
        trust.require_same_file(project, trusted)
    except Untrusted as error:
        return trusted, error.unchecked_reason
    if not lock.read_data(project.root):
        return trusted, UncheckedReason.LOCK_REMOVED
    return trusted, None


def _load_history(project: Project, current_lock: Lock) -> History:
    past = history.read(project)
    if past.lock != current_lock.hash:
        past = History()
    if past.receipt:
        return past
    # A clone has no history, but a receipt may have come with it.
    try:
        newest_first = store.load_newest_first(project)
    except BadFile:  # the receipts' folder is a link, which check, verify and receipts report
        return past
    for stored in newest_first:
        if stored.receipt and stored.receipt.lock == current_lock.hash:
            return replace(past, receipt=stored.hash)
    return past


def _preview_freeze(context: Context, status: Status) -> Status:
    project = context.project
    if is_too_wide(project.root):
        return replace(status, too_wide=True)
    config = read_config(project.root)
    hints = status.hints
    if config is None:
        proposal = propose(project.root, list_files(project.root, context.deadline).paths)
        first_choices = [
            replace(toolchain.candidates[0], id=f"C{number}")
            for number, toolchain in enumerate(proposal.toolchains, 1)
        ]
        config = Config(tuple(first_choices))
        hints = (*proposal.notes, *hints)
    freezer = Freezer(project, context.deadline, context.progress)
    would_lock = []
    for contract in config.contracts:
        frozen = freezer.scan_files(config, contract, BaselineRun())
        would_lock.append((contract, len(frozen.files)))
    return replace(status, would_lock=tuple(would_lock), hints=hints)

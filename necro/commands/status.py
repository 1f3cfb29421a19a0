"""status: what is frozen and where it stands, or what a freeze would lock. Runs nothing."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..contracts import lock
from ..contracts.changes import Change
from ..contracts.config import Config, Contract, read_config
from ..contracts.lock import BaselineRun, Lock
from ..errors import BadFile
from ..freeze.baseline import Freezer
from ..freeze.propose.proposal import propose
from ..integrity import drift
from ..receipt import store
from ..state import history, trust
from ..state.history import History
from ..state.project import Project, is_too_wide
from ..state.trust import TrustedLock, UncheckedReason, Untrusted
from ..tree.listing import list_files
from .context import Context


@dataclass(frozen=True)
class Status:
    root: Path
    lock: Lock | None = None
    unchecked_reason: UncheckedReason | None = None  # None means approved
    changes: tuple[Change, ...] = ()
    new_files: tuple[str, ...] = ()
    history: History = History()  # noqa: RUF009
    would_lock: tuple[tuple[Contract, int], ...] = ()  # with how many files each matches
    remarks: tuple[str, ...] = ()
    too_wide: bool = False  # the home folder or the like, where a freeze is refused


def run(context: Context) -> Status:
    project = context.project
    trusted, unchecked_reason = _trusted(context)
    if trusted is None:
        return _before_a_freeze(context, Status(project.root, None, unchecked_reason))
    found = drift.find(project.root, trusted, context.deadline)
    return Status(
        root=project.root,
        lock=trusted.lock,
        unchecked_reason=unchecked_reason,
        changes=tuple(found.changes),
        new_files=found.new_files,
        history=_history(project, trusted.lock),
        remarks=context.host_warnings,
    )


def _history(project: Project, current: Lock) -> History:
    """A clone has no history, but may have been given a receipt."""
    past = history.read(project)
    past = past if past.lock == current.hash else History()
    with suppress(BadFile):
        for stored in () if past.receipt else store.load_newest_first(project):
            if stored.receipt and stored.receipt.lock == current.hash:
                return replace(past, receipt=stored.hash)
    return past


def _trusted(context: Context) -> tuple[TrustedLock | None, UncheckedReason | None]:
    project = context.project
    if context.against and (base := trust.from_ref(project, context.against)):
        return base, None
    try:
        trusted = trust.load_approved(project)
    except Untrusted as error:
        return (trust.from_checkout(project) if project.has_lock else None), error.unchecked_reason
    try:
        trust.require_same_file(project, trusted)
    except Untrusted as error:
        return trusted, error.unchecked_reason
    return trusted, None if lock.read_data(project.root) else UncheckedReason.LOCK_REMOVED


def _before_a_freeze(context: Context, status: Status) -> Status:
    project = context.project
    if is_too_wide(project.root):
        return replace(status, remarks=context.host_warnings, too_wide=True)
    config = read_config(project.root)
    notes: tuple[str, ...] = ()
    if config is None:
        paths = list_files(project.root, context.deadline).paths
        proposal = propose(project.root, paths)
        firsts = enumerate((toolchain.candidates[0] for toolchain in proposal.toolchains), 1)
        config = Config(tuple(replace(contract, id=f"C{number}") for number, contract in firsts))
        notes = proposal.notes
    freezer = Freezer(project, context.deadline, context.progress)
    would = tuple(
        (c, len(freezer.scan_files(config, c, BaselineRun()).files)) for c in config.contracts
    )
    return replace(status, would_lock=would, remarks=(*notes, *context.host_warnings))

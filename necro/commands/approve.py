"""approve: accept a lock that someone else committed."""

from dataclasses import dataclass, replace

from ..contracts import changes, lock
from ..contracts.changes import Change
from ..contracts.lock import Lock
from ..contracts.patterns import Patterns
from ..contracts.results import Note
from ..errors import Refusal
from ..freeze import transaction, virtualenv
from ..integrity import drift
from ..integrity.clone_differences import CloneDifferences
from ..state import history, trust
from ..state.history import History
from ..state.project import Project
from ..state.trust import TrustedLock
from ..tree import digest
from ..tree.listing import list_files
from .context import Context
from .refusals import FilesDiffer


@dataclass(frozen=True)
class Approved:
    lock: Lock
    differences: tuple[Change, ...]  # from the lock that was approved before
    notes: tuple[Note, ...]
    virtualenvs: tuple[str, ...]


def run(context: Context) -> Approved:
    project, deadline = context.project, context.deadline
    new_lock = trust.from_checkout(project).lock
    previous = trust.load_last_approved(project)
    is_another_lock = previous is not None and previous.lock.hash != new_lock.hash
    if is_another_lock and lock.FILE in history.read(project).agent_changes:
        raise Refusal(
            f"an agent's turn changed {lock.FILE}. Type /necro restore to put yours back, or "
            "/necro freeze to see what differs."
        )
    listed = list_files(project.root, deadline)
    _require_honest_patterns(new_lock, [*listed.paths, *new_lock.full_files])
    clone_differences = CloneDifferences(project.root, deadline, new_lock.ignored)
    drifted = drift.find(
        project.root, TrustedLock(new_lock), deadline, listed, differences=clone_differences
    )
    if drifted.changes:
        raise FilesDiffer(drifted.changes, "Type /necro accept to freeze them as they are now.")

    # This clone's own form of each tolerated file is what the user approves.
    hasher = digest.FileHasher(project.root, deadline)
    variants = {path: hasher.digest(path) for path in clone_differences.tolerated}
    virtualenvs = _find_virtualenvs(project, new_lock, listed.paths)
    config = transaction.read_config_bytes(project) or b""
    approval = transaction.build_approval(
        project, new_lock, config, virtualenvs, variants, context.toolchain
    )
    transaction.store(project, approval, new_lock.data, config, config)
    history.update(project, lambda old: _settle_history(old, new_lock.hash))

    differences = changes.compare_locks(previous.lock, new_lock) if previous else []
    folders = tuple(dict.fromkeys(virtualenvs.values()))
    return Approved(new_lock, tuple(differences), clone_differences.list_notes(), folders)


def _settle_history(old: History, lock_hash: str) -> History:
    """No change is left to account for, since the frozen files are as the lock has them."""
    if old.lock != lock_hash:
        return History(lock_hash)
    return replace(old, is_lost=False)


def _require_honest_patterns(new_lock: Lock, paths: list[str]) -> None:
    """Refuse a lock whose stored regexes select other files than the patterns the user reads."""
    for pattern, regex in new_lock.regexes.items():
        plain = pattern.removeprefix("!")
        derived, stored = Patterns([plain]), Patterns([plain], {plain: regex})
        if derived.regexes != stored.regexes and derived.select(paths) != stored.select(paths):
            raise Refusal(
                f"in {lock.FILE}, the pattern {pattern} does not match what it seems to. "
                "Type /necro freeze to make the lock again."
            )


def _find_virtualenvs(project: Project, new_lock: Lock, paths: list[str]) -> dict[str, str]:
    """Map the id of each contract that has a virtualenv to its folder."""
    virtualenvs = {}
    for contract in new_lock.config.contracts:
        if folder := virtualenv.find(project.root, contract.cwd, paths):
            virtualenvs[contract.id] = str(folder)
    return virtualenvs

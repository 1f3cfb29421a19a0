"""approve: accept a lock that someone else committed."""

from dataclasses import dataclass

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
    new, previous = trust.from_checkout(project).lock, trust.load_last_approved(project)
    other = previous is not None and previous.lock.hash != new.hash
    if other and lock.FILE in history.read(project).agent_changes:
        raise Refusal(
            f"an agent's turn changed {lock.FILE}. Type /necro restore to put yours back, or "
            "/necro freeze to see what differs."
        )
    listed = list_files(project.root, deadline)
    _require_honest_patterns(new, [*listed.paths, *new.full_files])
    in_a_clone = CloneDifferences(project.root, deadline, new.ignored)
    if found := drift.find(
        project.root, TrustedLock(new), deadline, listed, differences=in_a_clone
    ).changes:
        raise FilesDiffer(found, "Type /necro freeze to freeze them as they are now.")
    reader = digest.FileHasher(project.root, deadline)
    variants = {path: reader.digest(path) for path in in_a_clone.tolerated}
    virtualenvs = _virtualenvs(project, new, listed.paths)
    config = transaction.read_config_bytes(project) or b""
    approval = transaction.build_approval(project, new, config, virtualenvs, variants)
    transaction.store(project, approval, new.data, config, config)
    history.update(project, lambda old: old if old.lock == new.hash else History())
    differences = changes.compare_locks(previous.lock, new) if previous else []
    folders = tuple(dict.fromkeys(virtualenvs.values()))
    return Approved(new, tuple(differences), in_a_clone.notes(), folders)


def _require_honest_patterns(new: Lock, paths: list[str]) -> None:
    """A person reads the patterns, and the lock acts on its stored expressions."""
    for text, regex in new.regexes.items():
        plain = text.removeprefix("!")
        derived, stored = Patterns([plain]), Patterns([plain], {plain: regex})
        if derived.regexes != stored.regexes and derived.select(paths) != stored.select(paths):
            raise Refusal(
                f"in {lock.FILE}, the pattern {text} does not match what it seems to. "
                "Type /necro freeze to make the lock again."
            )


def _virtualenvs(project: Project, new: Lock, paths: list[str]) -> dict[str, str]:
    found = {c.id: virtualenv.find(project.root, c.cwd, paths) for c in new.config.contracts}
    return {contract: str(folder) for contract, folder in found.items() if folder}

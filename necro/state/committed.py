"""What was seen committed under allow_new, for each approval and branch, in a sealed record."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from ..errors import NecroError
from ..system.stored_json import Fields
from ..tree import git
from . import approvals, sealed
from .approvals import Approval
from .project import Project

FORMAT = 1
_FILE = "committed.json"


@dataclass(frozen=True)
class Committed:
    head: str = ""  # the commit up to which history has been read
    files: Mapping[str, str] = field(default_factory=dict)  # path -> the digest of our copy
    # The cases of each added test that passed, under the name that `name_version` gives its file.
    passed: Mapping[str, Mapping[str, int]] = field(default_factory=dict)


def name_version(contract_id: str, path: str, file_digest: str) -> str:
    return f"{contract_id} {path} {file_digest}"


def start_afresh(project: Project, approval: Approval) -> None:
    """Note that a freeze has settled all that was committed before it."""
    start = Committed(git.resolve_commit(project.root, "HEAD") or "")
    in_force = {str(each.given_ns) for each in approvals.read_or_empty(project).branches.values()}

    def add_start(old: dict[str, Committed]) -> dict[str, Committed]:
        kept = {key: old[key] for key in old if key.partition(" ")[0] in in_force}
        return {**kept, str(approval.given_ns): start}

    _update_all(project, add_start)


def read(project: Project, approval: Approval) -> Committed:
    """Return what is known of this branch. One that is new to us starts from the freeze."""
    return _select(_read_all(project), project, approval)


def read_start(project: Project, approval: Approval) -> Committed:
    return _read_all(project).get(str(approval.given_ns), Committed())


def update(project: Project, approval: Approval, change: Callable[[Committed], Committed]) -> None:
    key = _get_key(project, approval)
    _update_all(project, lambda old: {**old, key: change(_select(old, project, approval))})


def _get_key(project: Project, approval: Approval) -> str:
    return f"{approval.given_ns} {project.branch}"


def _select(entries: Mapping[str, Committed], project: Project, approval: Approval) -> Committed:
    if known := entries.get(_get_key(project, approval)):
        return known
    passed: dict[str, Mapping[str, int]] = {}
    for key, entry in entries.items():  # tests are often committed on a branch made for them
        if key.startswith(f"{approval.given_ns} "):
            passed.update(entry.passed)
    return replace(entries.get(str(approval.given_ns), Committed()), passed=passed)


def _read_all(project: Project) -> dict[str, Committed]:
    """Return every entry. If the record is absent or damaged, git still has what HEAD holds."""
    try:
        top = sealed.read_unchecked(project, _FILE, _FILE, FORMAT)
        if top is None:
            return {}
        sealed.require_seal(project, top)
        entries = top.get_object("entries")
        return {key: _read_entry(entries.get_object(key)) for key in entries.values}
    except NecroError:
        return {}


def _read_entry(entry: Fields) -> Committed:
    passed = entry.get_object("passed")
    return Committed(
        head=entry.get_value("head", str),
        files=entry.get_mapping("files", str),
        passed={version: passed.get_mapping(version, int) for version in passed.values},
    )


def _update_all(
    project: Project, change: Callable[[dict[str, Committed]], dict[str, Committed]]
) -> None:
    # Where the disk is full, a check still gives its verdict, and reads the commits again.
    with suppress(NecroError, OSError), sealed.hold_for_update(project):
        old = _read_all(project)
        new = change(old)
        if new != old:
            entries = {key: asdict(entry) for key, entry in new.items()}
            sealed.write(project, _FILE, {"format": FORMAT, "entries": entries}, durable=False)

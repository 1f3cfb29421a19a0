"""Which versions of an agent's changes the user has been shown. `accept` takes only those."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..contracts import lock
from ..contracts.changes import Change, report_accepted_code
from ..contracts.results import CheckResult
from ..errors import BadFile
from ..system.deadline import Deadline
from ..tree import digest
from . import history
from .project import Project

_IN_THE_LOCK = "lost"  # stands for the version of what is no file, such as a test that is gone


def read_versions(
    project: Project, changes: Iterable[Change], deadline: Deadline
) -> dict[str, str]:
    """Return the present version of each change, under the key by which it is remembered."""
    hasher = digest.FileHasher(project.root, deadline)
    versions = {}
    for change in changes:
        if _is_in_the_lock(change):
            versions[get_key(change)] = _IN_THE_LOCK
            continue
        try:
            versions[change.path] = hasher.digest(change.path)
        except BadFile:  # it cannot be frozen either, and the freeze says so
            versions[change.path] = digest.SPECIAL
    return versions


def get_key(change: Change) -> str:
    return f"{change.path}#{change.field}" if _is_in_the_lock(change) else change.path


def record(project: Project, versions: Mapping[str, str]) -> None:
    history.update(project, lambda old: replace(old, shown={**old.shown, **versions}))


def record_remarks(project: Project, result: CheckResult, limit: int) -> None:
    """Let one `accept` take the suspect code among the first remarks that a reply shows."""
    versions = {
        get_key(report_accepted_code(remark.path, result.fingerprints[remark])): _IN_THE_LOCK
        for remark in result.remarks_to_show[:limit]
        if remark in result.fingerprints
    }
    if versions:
        record(project, versions)


def _is_in_the_lock(change: Change) -> bool:
    return change.path == lock.FILE and bool(change.field)

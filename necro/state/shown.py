"""Which versions of an agent's changes the user has been shown. `accept` takes only those."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..contracts import lock
from ..contracts.changes import Change
from ..errors import BadFile
from ..system.deadline import Deadline
from ..tree import digest
from . import history
from .project import Project

_LOST_TEST = "lost"  # stands for the version of a test that is gone or skipped


def read_versions(
    project: Project, changes: Iterable[Change], deadline: Deadline
) -> dict[str, str]:
    """Return the present version of each change, under the key by which it is remembered."""
    hasher = digest.FileHasher(project.root, deadline)
    versions = {}
    for change in changes:
        if _is_about_a_test(change):
            versions[get_key(change)] = _LOST_TEST
            continue
        try:
            versions[change.path] = hasher.digest(change.path)
        except BadFile:  # it cannot be frozen either, and the freeze says so
            versions[change.path] = digest.SPECIAL
    return versions


def get_key(change: Change) -> str:
    return f"{change.path}#{change.field}" if _is_about_a_test(change) else change.path


def record(project: Project, versions: Mapping[str, str]) -> None:
    history.update(project, lambda old: replace(old, shown={**old.shown, **versions}))


def _is_about_a_test(change: Change) -> bool:
    return change.path == lock.FILE and bool(change.field)

"""The code that looks written for the tests, less what the lock has already taken in."""

from collections.abc import Mapping
from dataclasses import replace

from ...contracts.lock import Lock
from ...contracts.results import Remark
from ...integrity.drift import Drift
from ...runners.base import get_test_file
from ...state.project import Project
from ...system.deadline import Deadline


def find_new_suspects(
    project: Project,
    lock: Lock,
    drift: Drift,
    digests: Mapping[str, str],
    deadline: Deadline,
    *,
    cached: bool,
) -> dict[Remark, str]:
    """Return each remark with its fingerprint, those that block first. Raises OutOfTime."""
    from .run import inspect_project  # it loads while the tests run

    # A test that the agent added is not what it was asked to pass, and may match old, honest code.
    new_files = {path for each in drift.contracts.values() for path in each.new_files}
    grown_files = {path for each in drift.contracts.values() for path in each.grown_files}
    if new_files:
        digests = {path: digest for path, digest in digests.items() if path not in new_files}

    found = {}
    for each in inspect_project(
        project, digests, lock.full_files.__contains__, deadline, cached=cached
    ):
        if each.fingerprint in lock.fingerprints:
            continue
        is_added = get_test_file(each.test) in grown_files and not _has_test(lock, each.test)
        may_be_old = lock.format == 1 or is_added
        found[replace(each.remark, blocks=False) if may_be_old else each.remark] = each.fingerprint
    return dict(sorted(found.items(), key=lambda pair: not pair[0].blocks))


def _has_test(lock: Lock, test: str) -> bool:
    return any(test in locked.baseline.tests for locked in lock.contracts)

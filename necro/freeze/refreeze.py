"""Freezing again: what differs from the old lock, and whether that lock may be kept."""

from collections.abc import Iterator
from pathlib import Path

from ..contracts import changes, lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.entries import BaselineRun
from ..contracts.lock import Lock
from ..integrity import drift, held
from ..runners.base import get_test_file
from ..state.trust import TrustedLock
from ..system.deadline import Deadline


def compare_files(old: Lock, new: Lock) -> list[Change]:
    """Return how the frozen files and settings differ. Support that is newly found is no change."""
    newly_found = _list_support(new) - _list_support(old)
    return [
        change
        for change in changes.compare_locks(old, new)
        if change.path != lock.FILE and change.path not in newly_found
    ]


def find_undone_additions(
    root: Path, previous: TrustedLock, differences: list[Change], deadline: Deadline
) -> list[Change]:
    """Return the committed additions that are gone, which no comparison of two locks shows."""
    paths = held.load(previous).digests.keys() - changes.list_paths(differences)
    if not paths:
        return []
    return [
        change for change in drift.find(root, previous, deadline).changes if change.path in paths
    ]


def compare_watched(old: Lock, new: Lock) -> list[Change]:
    """Return the watched data files that changed. Under the new lock they get no remark."""
    before, after = _merge_watched(old), _merge_watched(new)
    changed = (path for path in before if after.get(path, before[path]) != before[path])
    return [Change(path, ChangeKind.CHANGED) for path in sorted(changed)]


def _list_support(of_lock: Lock) -> set[str]:
    return {path for locked in of_lock.contracts for path in locked.baseline.support}


def _merge_watched(of_lock: Lock) -> dict[str, str]:
    watched: dict[str, str] = {}
    for locked in of_lock.contracts:
        watched.update(locked.baseline.watched)
    return watched


def find_unexplained_losses(old: Lock, new: Lock) -> list[Change]:
    """Return what only the old lock asks for, where no edit or waiver explains it."""
    losses = []
    new_contracts = {locked.contract.id: locked for locked in new.contracts}
    changed_waivers = set(old.config.waived).symmetric_difference(new.config.waived)
    for before in old.contracts:
        after = new_contracts.get(before.contract.id)
        if after is None or after.contract != before.contract:
            continue
        edited = set(changes.list_paths(changes.compare_frozen_files(before.frozen, after.frozen)))
        if edited.difference(before.frozen.files, after.frozen.files):
            continue  # a pin changed, which may explain any loss
        for test, change in _find_lost_tests(before.baseline, after.baseline):
            is_waived = any(_is_related(waiver, test) for waiver in changed_waivers)
            if get_test_file(test) not in edited and not is_waived:
                losses.append(change)
    return losses


def may_keep(old: Lock, new: Lock) -> bool:
    """Tell whether the old lock still serves, and with it the receipts made under it."""
    if old.format != new.format or old.config != new.config:
        return False
    if not new.fingerprints.keys() <= old.fingerprints.keys():
        return False
    return all(
        before.frozen == after.frozen and _may_keep_baseline(before.baseline, after.baseline)
        for before, after in zip(old.contracts, new.contracts, strict=True)
    )


def is_as_strict(old: Lock, new: Lock) -> bool:
    """Tell whether an old lock, which anyone could have written, asks for all that ours does."""
    for before, after in zip(old.contracts, new.contracts, strict=True):
        if not _knows_same_files(after.baseline, before.baseline):
            return False
        if not before.baseline.outlines.items() <= after.baseline.outlines.items():
            return False  # under a false outline, a weaker test would pass for the frozen one
        for test, _ in _find_lost_tests(after.baseline, before.baseline):
            if get_test_file(test) not in before.baseline.unloaded:
                return False
    return old.regexes == new.regexes and old.fingerprints.keys() <= new.fingerprints.keys()


def _may_keep_baseline(old: BaselineRun, new: BaselineRun) -> bool:
    if new.finished and not old.finished:
        return False
    if not _knows_same_files(old, new) or not new.outlines.items() <= old.outlines.items():
        return False
    if _is_cut_short(old, new):
        return True
    files = {*map(get_test_file, new.tests), *new.unloaded}
    return files.issuperset(old.unloaded) and not any(_find_lost_tests(old, new))


def _knows_same_files(old: BaselineRun, new: BaselineRun) -> bool:
    """Tell whether the new run used and wrote nothing that the old one did not."""
    return (
        new.support <= old.support
        and new.watched.items() <= old.watched.items()
        and set(new.outputs).issubset(old.outputs)
        and set(new.rewritten).issubset(old.rewritten)
        and set(new.traced).issubset(old.traced)
        and set(new.linter_pins).issubset(old.linter_pins)
        and set(new.variables).issubset(old.variables)
    )


def _is_cut_short(old: BaselineRun, new: BaselineRun) -> bool:
    """Tell whether broken code kept the new run from seeing what the old one saw."""
    has_fewer_runners = set(new.runners) < set(old.runners)
    stopped_early = old.finished and not new.finished
    return has_fewer_runners or stopped_early or not set(new.unloaded).issubset(old.unloaded)


def _find_lost_tests(old: BaselineRun, new: BaselineRun) -> Iterator[tuple[str, Change]]:
    """Yield each test that the new run lacks or newly skips, with the change to report."""
    if old.runners != new.runners:
        yield "", Change(lock.FILE, ChangeKind.CHANGED, "evidence")
    files = set(map(get_test_file, new.tests))
    for test, cases in old.tests.items():
        file, _, name = test.partition("::")
        has_fewer_cases = new.tests.get(test, 0) < cases
        has_fewer_subtests = new.subtests.get(test, 0) < old.subtests.get(test, 0)
        if (has_fewer_cases or has_fewer_subtests) and (name or file not in files):
            yield test, report_removal(test)
    for test, count in new.skipped.items():
        if count > old.skipped.get(test, 0) and (test in old.tests or test.endswith("::")):
            yield test, report_skip(test)


def name_losses(test: str) -> list[Change]:
    """Return the changes by which a freeze would report that this test is gone, or skipped."""
    return [report_removal(test), report_skip(test)]


def report_removal(test: str) -> Change:
    return Change(lock.FILE, ChangeKind.REMOVED, f"test {test}")


def report_skip(test: str) -> Change:
    return Change(lock.FILE, ChangeKind.ADDED, f"skip of {test}")


def _is_related(waiver: str, test: str) -> bool:
    """Tell whether one name is the other, or part of it: a case, a subtest, or a file's test."""
    shorter, longer = sorted((waiver, test), key=len)
    prefixes = tuple(shorter + separator for separator in ("::", "[", "/", " > "))
    return bool(shorter) and (longer == shorter or longer.startswith(prefixes))

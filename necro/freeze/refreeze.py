"""Freezing again: what differs from the old lock, and how much of it an agent did."""

from collections.abc import Iterator, Sequence

from ..contracts import changes, lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.lock import BaselineRun, Lock
from ..state.history import History


def lost(old: Lock, new: Lock) -> list[Change]:
    """What the old lock asks for and the new one does not, though no frozen file explains it."""
    found: list[Change] = []
    later = {locked.contract.id: locked for locked in new.contracts}
    waivers = set(old.config.waived).symmetric_difference(new.config.waived)
    for locked in old.contracts:
        now = later.get(locked.contract.id)
        if now and now.contract == locked.contract:
            edited = set(
                changes.list_paths(changes.compare_frozen_files(locked.frozen, now.frozen))
            )
            if not edited.difference(locked.frozen.files, now.frozen.files):  # no pin changed
                found += (
                    change
                    for test, change in _lost_tests(locked.baseline, now.baseline)
                    if _file_of(test) not in edited and not any(_covers(w, test) for w in waivers)
                )
    return found


def _file_of(test: str) -> str:
    return test.partition("::")[0]


def _covers(waiver: str, test: str) -> bool:
    """Whether one name is the other, or part of it: a case, a subtest, or a file's test."""
    shorter, longer = sorted((waiver, test), key=len)
    parts = tuple(shorter + mark for mark in ("::", "[", "/", " > "))
    return bool(shorter) and (longer == shorter or longer.startswith(parts))


def _lost_tests(old: BaselineRun, new: BaselineRun) -> Iterator[tuple[str, Change]]:
    if old.runners != new.runners:
        yield "", Change(lock.FILE, ChangeKind.CHANGED, "evidence")
    files = set(map(_file_of, new.tests))
    for test, cases in old.tests.items():
        file, _, name = test.partition("::")
        fewer_subtests = new.subtests.get(test, 0) < old.subtests.get(test, 0)
        if (new.tests.get(test, 0) < cases or fewer_subtests) and (name or file not in files):
            yield test, Change(lock.FILE, ChangeKind.REMOVED, f"test {test}")
    for test, count in new.skipped.items():
        if count > old.skipped.get(test, 0) and (test in old.tests or test.endswith("::")):
            yield test, Change(lock.FILE, ChangeKind.ADDED, f"skip of {test}")


def still_serves(old: Lock, new: Lock) -> bool:
    """Whether to keep the old lock, and with it the receipts made under it."""
    if old.config != new.config:
        return False
    for then, now in zip(old.contracts, new.contracts, strict=True):
        if any(_lost_tests(then.baseline, now.baseline)) and not _cut_short(
            then.baseline, now.baseline
        ):
            return False
        files = {*map(_file_of, now.baseline.tests), *now.baseline.unloaded}
        if then.frozen != now.frozen or then.baseline.finished < now.baseline.finished:
            return False
        more_outputs = set(now.baseline.outputs).difference(then.baseline.outputs)
        if more_outputs or not (
            files >= {*then.baseline.unloaded} or _cut_short(then.baseline, now.baseline)
        ):
            return False
    return True


def _cut_short(old: BaselineRun, new: BaselineRun) -> bool:
    """Whether broken code kept this run from seeing what the old one saw."""
    fewer_runners = set(new.runners) < set(old.runners)
    return fewer_runners or new.finished < old.finished or not {*new.unloaded} <= {*old.unloaded}


def asks_as_much(old: Lock, new: Lock) -> bool:
    """Whether a lock that still serves is no weaker than ours. Anyone could have written it."""
    for then, now in zip(old.contracts, new.contracts, strict=True):
        for test, _ in _lost_tests(now.baseline, then.baseline):
            if _file_of(test) not in then.baseline.unloaded:
                return False
    return old.regexes == new.regexes


def in_files(old: Lock, new: Lock) -> list[Change]:
    return [change for change in changes.compare_locks(old, new) if change.path != lock.FILE]


def by_agent(differences: Sequence[Change], history: History) -> list[Change]:
    touched = set(history.agent_changes)
    return [change for change in differences if change.path in touched]

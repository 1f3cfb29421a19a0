"""Freezing again: what differs from the old lock, and how much of it an agent did."""

from collections.abc import Iterator, Sequence

from .. import changes, lock
from ..changes import Change, Kind
from ..history import History
from ..lock import Lock, Seen


def lost(old: Lock, new: Lock) -> list[Change]:
    """What the old lock asks for and the new one does not, though no frozen file explains it."""
    found: list[Change] = []
    later = {frozen.contract.id: frozen for frozen in new.frozen}
    same_waivers = old.config.waived == new.config.waived
    for frozen in old.frozen:
        now = later.get(frozen.contract.id)
        if now and now.contract == frozen.contract and same_waivers:
            edited = set(changes.paths_of(changes.in_held(frozen.held, now.held)))
            if not edited.difference(frozen.held.files, now.held.files):  # no pin changed
                found += (c for file, c in _lost_tests(frozen.seen, now.seen) if file not in edited)
    return found


def _lost_tests(old: Seen, new: Seen) -> Iterator[tuple[str, Change]]:
    if old.runners != new.runners:
        yield "", Change(lock.FILE, Kind.CHANGED, "evidence")
    files = {test.partition("::")[0] for test in new.tests}
    for test, cases in old.tests.items():
        file, _, name = test.partition("::")
        fewer_subtests = new.subtests.get(test, 0) < old.subtests.get(test, 0)
        if (new.tests.get(test, 0) < cases or fewer_subtests) and (name or file not in files):
            yield file, Change(lock.FILE, Kind.REMOVED, f"test {test}")
    for test, count in new.excused.items():
        if count > old.excused.get(test, 0) and (test in old.tests or test.endswith("::")):
            yield test.partition("::")[0], Change(lock.FILE, Kind.ADDED, f"skip of {test}")


def still_serves(old: Lock, new: Lock) -> bool:
    """Whether to keep the old lock, and with it the receipts made under it."""
    if old.config != new.config or lost(old, new):
        return False
    for then, now in zip(old.frozen, new.frozen, strict=True):
        files = {test.partition("::")[0] for test in now.seen.tests}.union(now.seen.unloaded)
        if then.held != now.held or then.seen.finished < now.seen.finished:
            return False
        more_outputs = set(now.seen.outputs).difference(then.seen.outputs)
        if more_outputs or not files.issuperset(then.seen.unloaded):
            return False
    return True


def asks_as_much(old: Lock, new: Lock) -> bool:
    """Whether a lock that still serves is no weaker than ours. Anyone could have written it."""
    for then, now in zip(old.frozen, new.frozen, strict=True):
        for file, _ in _lost_tests(now.seen, then.seen):
            if file not in then.seen.unloaded:
                return False
    return old.regexes == new.regexes


def in_files(old: Lock, new: Lock) -> list[Change]:
    return [change for change in changes.in_locks(old, new) if change.path != lock.FILE]


def by_agent(differences: Sequence[Change], history: History) -> list[Change]:
    touched = set(history.agent_changes)
    return [change for change in differences if change.path in touched]

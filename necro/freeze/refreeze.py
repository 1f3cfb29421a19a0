"""Freezing again: what differs from the old lock, and how much of it an agent did."""

from collections.abc import Iterator, Sequence

from ..contracts import changes, lock
from ..contracts.changes import Change, Kind
from ..contracts.lock import Lock, Seen
from ..state.history import History


def lost(old: Lock, new: Lock) -> list[Change]:
    """What the old lock asks for and the new one does not, though no frozen file explains it."""
    found: list[Change] = []
    later = {frozen.contract.id: frozen for frozen in new.frozen}
    waivers = set(old.config.waived).symmetric_difference(new.config.waived)
    for frozen in old.frozen:
        now = later.get(frozen.contract.id)
        if now and now.contract == frozen.contract:
            edited = set(changes.paths_of(changes.in_held(frozen.held, now.held)))
            if not edited.difference(frozen.held.files, now.held.files):  # no pin changed
                found += (
                    change
                    for test, change in _lost_tests(frozen.seen, now.seen)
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


def _lost_tests(old: Seen, new: Seen) -> Iterator[tuple[str, Change]]:
    if old.runners != new.runners:
        yield "", Change(lock.FILE, Kind.CHANGED, "evidence")
    files = set(map(_file_of, new.tests))
    for test, cases in old.tests.items():
        file, _, name = test.partition("::")
        fewer_subtests = new.subtests.get(test, 0) < old.subtests.get(test, 0)
        if (new.tests.get(test, 0) < cases or fewer_subtests) and (name or file not in files):
            yield test, Change(lock.FILE, Kind.REMOVED, f"test {test}")
    for test, count in new.excused.items():
        if count > old.excused.get(test, 0) and (test in old.tests or test.endswith("::")):
            yield test, Change(lock.FILE, Kind.ADDED, f"skip of {test}")


def still_serves(old: Lock, new: Lock) -> bool:
    """Whether to keep the old lock, and with it the receipts made under it."""
    if old.config != new.config:
        return False
    for then, now in zip(old.frozen, new.frozen, strict=True):
        if any(_lost_tests(then.seen, now.seen)) and not _cut_short(then.seen, now.seen):
            return False
        files = {*map(_file_of, now.seen.tests), *now.seen.unloaded}
        if then.held != now.held or then.seen.finished < now.seen.finished:
            return False
        more_outputs = set(now.seen.outputs).difference(then.seen.outputs)
        if more_outputs or not (files >= {*then.seen.unloaded} or _cut_short(then.seen, now.seen)):
            return False
    return True


def _cut_short(old: Seen, new: Seen) -> bool:
    """Whether broken code kept this run from seeing what the old one saw."""
    fewer_runners = set(new.runners) < set(old.runners)
    return fewer_runners or new.finished < old.finished or not {*new.unloaded} <= {*old.unloaded}


def asks_as_much(old: Lock, new: Lock) -> bool:
    """Whether a lock that still serves is no weaker than ours. Anyone could have written it."""
    for then, now in zip(old.frozen, new.frozen, strict=True):
        for test, _ in _lost_tests(now.seen, then.seen):
            if _file_of(test) not in then.seen.unloaded:
                return False
    return old.regexes == new.regexes


def in_files(old: Lock, new: Lock) -> list[Change]:
    return [change for change in changes.in_locks(old, new) if change.path != lock.FILE]


def by_agent(differences: Sequence[Change], history: History) -> list[Change]:
    touched = set(history.agent_changes)
    return [change for change in differences if change.path in touched]

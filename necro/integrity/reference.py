"""The reference under --against: a commit's lock, with the tests as that commit has them."""

from collections.abc import Collection
from dataclasses import replace

from ..contracts import changes, lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.lock import Lock, LockedContract
from ..errors import BadFile, NewerFormat
from ..state import trust
from ..state.project import Project
from ..state.trust import Lag, TrustedLock
from ..syntax.base import SourceTree
from ..syntax.table import find_reader
from ..system.deadline import Deadline
from ..tree.commit import CommitTree
from . import drift
from .catch_up import catch_up


def load(project: Project, ref: str, deadline: Deadline) -> TrustedLock | None:
    """Return what a checkout is judged by under --against, or None if the commit has no lock.

    If the checkout's lock has merely caught up with the commit's tests, the result has its hash.
    """
    at_ref = trust.from_ref(project, ref)
    if at_ref is None:
        return None
    tree = CommitTree(project.root, at_ref.commit, deadline)
    current = catch_up(at_ref.lock, tree, deadline)
    lag = Lag(at_ref.commit, _list_changes(at_ref.lock, current))
    if not lag.changes:
        return at_ref
    at_ref = _replace_lock(at_ref, current, lag)
    present = load_readable_lock(project)
    if present is None or present.hash == current.hash or present.config != current.config:
        return at_ref
    present = catch_up(present, tree, deadline, only=lag.paths)
    if not _keeps_the_terms(SourceTree(project.root, ()), present, current, lag.paths):
        return at_ref
    renamed = replace(current, data=present.data)
    adopted = trust.add_local_approval(project, at_ref._replace(lock=renamed, approval=None))
    adopted = _replace_lock(adopted, renamed, replace(lag, successor=present))
    return at_ref if drift.find(project.root, adopted, deadline).changes else adopted


def load_checkout(project: Project, at_ref: TrustedLock, deadline: Deadline) -> TrustedLock:
    """Trust the checkout's own lock, as --run does, with what it has missed of the commit's."""
    own = trust.from_checkout(project)
    if at_ref.lag is None:
        return own
    missed = {change.path for change in drift.find(project.root, own, deadline).waiting}
    tree = CommitTree(project.root, at_ref.commit, deadline)
    current = catch_up(own.lock, tree, deadline, only=missed & at_ref.lag.paths)
    lag = Lag(at_ref.commit, _list_changes(own.lock, current))
    if not lag.changes:
        return own
    return _replace_lock(own, current, lag)._replace(judged_as_clone=True)


def load_readable_lock(project: Project) -> Lock | None:
    try:
        data = lock.read_data(project.root)
        return lock.parse(data) if data else None
    except NewerFormat:
        raise
    except BadFile:  # the check reports a damaged lock as a change
        return None


def _list_changes(stored: Lock, current: Lock) -> tuple[Change, ...]:
    found: list[Change] = []
    for old, new in zip(stored.contracts, current.contracts, strict=True):
        found += changes.compare_frozen_files(old.frozen, new.frozen)
        watched = changes.compare_mappings(old.baseline.watched, new.baseline.watched)
        found += [Change(path, kind) for path, kind in watched]
    return tuple(dict.fromkeys(found))


def _replace_lock(trusted: TrustedLock, current: Lock, lag: Lag) -> TrustedLock:
    approval = trusted.approval
    if approval:  # it knows the changed files only as they once were
        approval = replace(
            approval,
            variants={p: v for p, v in approval.variants.items() if p not in lag.paths},
            credential_times={
                p: times for p, times in approval.credential_times.items() if p not in lag.paths
            },
        )
    return trusted._replace(lock=current, approval=approval, lag=lag)


def _keeps_the_terms(tree: SourceTree, own: Lock, at_ref: Lock, changed: Collection[str]) -> bool:
    """Tell whether a lock is as strict as the commit's. Its tests are compared after the run."""
    if own.format < at_ref.format or not at_ref.regexes.items() <= own.regexes.items():
        return False
    if not own.fingerprints.keys() <= at_ref.fingerprints.keys():
        return False
    changed_text = "\n".join(tree.read_text(path) for path in changed if find_reader(path))
    for ours, theirs in zip(own.contracts, at_ref.contracts, strict=True):
        new, old = ours.baseline, theirs.baseline
        is_as_strict = (
            _freezes_the_same(tree, ours, theirs, changed)
            and new.runners == old.runners
            and new.finished >= old.finished
            and set(new.outputs) <= set(old.outputs)
            and set(new.rewritten) <= set(old.rewritten)
            and set(new.unloaded) <= {*old.unloaded}
            and set(new.linter_pins) >= set(old.linter_pins)
            and set(new.traced) >= set(old.traced)
            and old.watched.keys() <= {*new.watched, *ours.frozen.files}
            and all(name in old.variables or name in changed_text for name in new.variables)
        )
        if not is_as_strict:
            return False
    return True


def _freezes_the_same(
    tree: SourceTree, ours: LockedContract, theirs: LockedContract, changed: Collection[str]
) -> bool:
    """Tell whether the files are the same, apart from support that a new freeze has found."""
    support = ours.baseline.support
    for change in changes.compare_frozen_files(theirs.frozen, ours.frozen):
        is_new_support = change.kind is ChangeKind.ADDED and change.path in support
        # Both have caught up with a changed file, so they differ only in its line endings.
        is_same_text = change.kind is ChangeKind.CHANGED and change.path in changed
        if not is_new_support and not is_same_text:
            return False
    for path, outline in ours.baseline.outlines.items():
        if outline != theirs.baseline.outlines.get(path):
            reader = find_reader(path)
            if not reader or list(outline) != reader.build_outline(path, tree.read_text(path)):
                return False
    return support >= theirs.baseline.support and ours.frozen.ignored <= theirs.frozen.ignored

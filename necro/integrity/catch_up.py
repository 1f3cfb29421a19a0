"""Brings a lock up to date with a commit whose authors changed the tests and did not freeze."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from ..contracts.config import CONFIG_FILE
from ..contracts.entries import BaselineRun, FrozenFiles
from ..contracts.lock import Lock, LockedContract
from ..errors import BadFile
from ..runners.base import get_test_file
from ..syntax.base import decode_source
from ..syntax.table import find_reader
from ..system.deadline import Deadline
from ..tree import digest
from ..tree.commit import CommitTree
from ..tree.credentials import is_credential
from ..tree.git_forms import LFS_POINTER
from .scan import digest_pinned_fields


def catch_up(
    stored: Lock, tree: CommitTree, deadline: Deadline, only: Collection[str] | None = None
) -> Lock:
    """Return a lock, for this process only, that holds the commit's tests. Its hash is the same.

    It still asks for a test that a changed file may have lost: check/behind.py settles those.
    `only` names the paths that may be brought up to date, if not all.
    """
    contracts = []
    for locked in stored.contracts:
        known = {**locked.baseline.watched, **locked.frozen.full_files}
        paths = {*known, *locked.frozen.pins, *_select_frozen(locked, tree)}
        if only is not None:
            paths.intersection_update(only)
        paths = {path for path in paths if not _is_out_of_sight(locked, tree, path)}
        digests = read_digests(tree, paths, known, deadline)
        changed = {path: digests[path] for path in paths if digests[path] != known.get(path, "")}
        # A file that only has pinned fields has no digest in the lock.
        changed.update(
            {path: digests[path] for path in paths & locked.frozen.pins.keys() - {*known}}
        )
        frozen = _update_files(locked, tree, changed)
        baseline = _update_baseline(locked, tree, frozen, changed)
        contracts.append(replace(locked, frozen=frozen, baseline=baseline))
    return replace(stored, contracts=tuple(contracts))


def read_digests(
    tree: CommitTree, paths: Collection[str], known: Mapping[str, str], deadline: Deadline
) -> dict[str, str]:
    """Return each path's digest in the commit, or the known one if git converts that to it."""
    hasher = digest.FileHasher(tree.root, deadline)
    digests = dict.fromkeys(paths, digest.ABSENT)
    for path in digests.keys() & tree.entries.keys():
        if is_credential(path):
            digests[path] = f"{digest.SIZE}{tree.entries[path].size}"
        else:  # which stands for a file that is too large to read
            digests[path] = known.get(path, digest.SPECIAL)
    filtered = []
    for path, data in tree.read(paths):
        if tree.entries[path].is_link:
            digests[path] = digest.LINK + digest.hash_bytes(data)
        elif not _is_digest_of(known.get(path, ""), data):
            pointer = LFS_POINTER.fullmatch(data)
            digests[path] = pointer[1].decode() if pointer else digest.hash_bytes(data)
            if len(known.get(path, "")) == 64 and hasher.digest(path) == known[path]:
                filtered.append(path)
    return digests | {path: known[path] for path in tree.select_converted(filtered)}


def _is_digest_of(known: str, data: bytes) -> bool:
    if known == digest.hash_bytes(data):
        return True
    return known in digest.hash_with_each_line_ending(data)


def _select_frozen(locked: LockedContract, tree: CommitTree) -> list[str]:
    scope = locked.scope
    paths = scope.files.select(tree.entries) + scope.any_pin.select(tree.entries)
    return [path for path in paths if path != CONFIG_FILE and not scope.outputs.matches(path)]


def _is_out_of_sight(locked: LockedContract, tree: CommitTree, path: str) -> bool:
    """Tell whether the commit lacks a file for another reason than that it was removed."""
    if path in tree.entries:
        return False
    return path in locked.frozen.ignored or is_credential(path) or path.startswith(tree.submodules)


def _update_files(
    locked: LockedContract, tree: CommitTree, changed: Mapping[str, str]
) -> FrozenFiles:
    scope, old = locked.scope, locked.frozen
    files = {path: value for path, value in old.files.items() if path not in changed}
    pins = {path: fields for path, fields in old.pins.items() if path not in changed}
    with_fields = []
    for path, file_digest in changed.items():
        if file_digest == digest.ABSENT:
            continue
        is_unopened = file_digest.startswith((digest.LINK, digest.SIZE))
        if scope.files.matches(path):
            files[path] = file_digest
        elif scope.full_file_pins.matches(path) or (is_unopened and scope.any_pin.matches(path)):
            pins[path] = {"": file_digest}
        elif scope.any_pin.matches(path):
            with_fields.append(path)
    for path, data in tree.read(with_fields):
        fields = old.pins.get(path, {})
        with suppress(BadFile):  # the commit broke the file, and a pull request may mend it
            fields = digest_pinned_fields(scope, path, data)
        if fields:
            pins[path] = fields
    return FrozenFiles(files, pins, old.ignored)


def _update_baseline(
    locked: LockedContract, tree: CommitTree, frozen: FrozenFiles, changed: Mapping[str, str]
) -> BaselineRun:
    old = locked.baseline
    removed = {path for path, file_digest in changed.items() if file_digest == digest.ABSENT}

    def keep_present(counts: Mapping[str, int]) -> dict[str, int]:
        return {test: n for test, n in counts.items() if get_test_file(test) not in removed}

    tests = keep_present(old.tests)
    outlines = {path: outline for path, outline in old.outlines.items() if path not in changed}
    for path, data in tree.read(filter(find_reader, changed.keys() & frozen.files.keys())):
        reader, text = find_reader(path), decode_source(data)
        defined = reader.read_tests(path, text) if reader and old.runners else None
        if not reader or not defined:
            continue
        tests = {f"{path}::{test.name}": 1 for test in defined} | tests
        if locked.contract.allow_new and (outline := reader.build_outline(path, text)):
            outlines[path] = tuple(outline)
    watched = {path: changed.get(path, known) for path, known in old.watched.items()}
    return replace(
        old,
        tests=tests,
        skipped=keep_present(old.skipped),
        subtests=keep_present(old.subtests),
        unloaded=tuple(path for path in old.unloaded if path not in removed),
        watched={path: value for path, value in watched.items() if path not in removed},
        outlines=outlines,
    )

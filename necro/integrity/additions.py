"""What allow_new admits: new test files, and whole tests that are added to a frozen one."""

import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ..contracts.lock import LockedContract
from ..runners import execute
from ..syntax.base import SourceTree, decode_source
from ..syntax.table import find_reader
from ..system.bounded_cache import BoundedCache
from ..tree.kinds import get_name, is_code, is_snapshot

Outline = tuple[str, ...]

# A reader's answer, with a hash of each other file that it read on the way.
_answers: BoundedCache[tuple[Path, str, int], tuple[str, dict[str, int]]] = BoundedCache(512)


@dataclass(frozen=True)
class _EditedTree(SourceTree):
    """The project with other text in one file. It notes which other files are read."""

    path: str
    text: str
    read: dict[str, int] = field(default_factory=dict)

    def read_text(self, path: str) -> str:
        if path == self.path:
            return self.text
        text = super().read_text(path)
        self.read[path] = hash(text)
        return text


@lru_cache(maxsize=64)
def build_outline(path: str, data: bytes) -> Outline | None:
    """Return the outline of a file that defines tests, if its language has a reader."""
    reader, text = find_reader(path), decode_source(data)
    if reader is None or not reader.read_tests(path, text):
        return None
    outline = reader.build_outline(path, text)
    return None if outline is None else tuple(outline)


def find_other_change(tree: SourceTree, path: str, data: bytes, outline: Sequence[str]) -> str:
    """Say why `data` is more than the outlined file with tests added, or return ""."""
    reader = find_reader(path)
    if reader is None:
        return "its language has no reader"
    key = tree.root, path, hash((data, tuple(outline), frozenset(tree.paths)))
    if known := _answers.get(key, None):
        reason, read = known
        if all(hash(tree.read_text(other)) == read[other] for other in read):
            return reason
    edited = _EditedTree(tree.root, tree.paths, path, decode_source(data))
    reason = reader.find_other_change(edited, path, outline)
    _answers.put(key, (reason, edited.read))
    return reason


def may_be_added(locked: LockedContract, path: str, project_files: Collection[str]) -> bool:
    """Tell whether allow_new admits this file: a test or its data, never what loads by itself."""
    if not locked.contract.allow_new or locked.scope.any_pin.matches(path):
        return False
    if path in locked.baseline.support:  # a snapshot that a frozen test is waiting for
        return False
    if is_snapshot(path) and not _is_snapshot_of_new_file(locked, path, project_files):
        return False
    runners = execute.load_runners(locked.baseline.runners)
    if any(runner.is_loaded_by_itself(path) for runner in runners):
        return False
    return not _may_shadow_module(path, project_files)


def _is_snapshot_of_new_file(
    locked: LockedContract, snapshot: str, project_files: Collection[str]
) -> bool:
    """Tell whether a snapshot is named after a new test file near it, and after no frozen one."""
    owners = []
    for path in project_files:
        folder, slash, name = path.rpartition("/")
        stem = name.rpartition(".")[0]
        if stem not in snapshot or not snapshot.startswith(folder + slash) or path == snapshot:
            continue
        is_named = re.search(rf"(^|/|snap_){re.escape(stem)}([./-]|__)", snapshot[len(folder) :])
        if is_named and is_code(path) and locked.scope.freezes(path):
            owners.append(path)
    return bool(owners) and not any(path in locked.frozen.full_files for path in owners)


def _may_shadow_module(path: str, project_files: Collection[str]) -> bool:
    """Tell whether a file could stand in for a module, as tests/tax.py on sys.path can for tax."""
    if not path.endswith((".py", ".pyc", ".so")):
        return False
    if path.endswith("/__init__.py"):
        module = path.split("/")[-2]
    else:
        module = get_name(path).partition(".")[0]
    if module.startswith("test") or module.endswith("_test"):
        return False
    if module in sys.stdlib_module_names or module == "pytest":
        return True
    same_name = {
        f"{module}.py",
        f"{module}/__init__.py",
        f"src/{module}.py",
        f"src/{module}/__init__.py",
        path.removesuffix("/__init__.py") + ".py",  # a package hides the module beside it
    }
    return any(other != path and other in same_name for other in project_files)

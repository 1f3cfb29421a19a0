"""Sums up changes to frozen files for a reviewer: which tests were added, changed or removed."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ..contracts.changes import Change, ChangeKind
from ..state.project import Project
from ..state.trust import TrustedLock
from ..syntax.base import DefinedTest, Reader, SourceTree
from ..syntax.table import find_reader
from .diff import FileDiff, FileVersions, load_versions


@dataclass(frozen=True)
class ReviewedTest:
    test: str  # its file and name
    kind: ChangeKind
    lines: tuple[str, ...]  # those that differ, each after "-" or "+"
    lost_assertions: int = 0
    newly_skipped: bool = False

    @property
    def weakens(self) -> bool:
        return self.kind is ChangeKind.REMOVED or self.lost_assertions > 0 or self.newly_skipped


@dataclass(frozen=True)
class Review:
    tests: tuple[ReviewedTest, ...]
    others: tuple[FileDiff, ...]  # helpers, data, settings, and what a test file has beside tests
    only_adds: bool  # so allow_new would have let it through


def build_review(
    project: Project, trusted: TrustedLock, changes: Sequence[Change], paths: Collection[str]
) -> Review:
    """Read both versions of each changed file. `paths` are all the project's files."""
    tree = SourceTree(project.root, paths)
    tests: list[ReviewedTest] = []
    others: list[FileDiff] = []
    only_adds = True
    for versions in load_versions(project, trusted, changes):
        reader = find_reader(versions.path)
        reviewed = _review_test_file(reader, versions) if reader else None
        is_new = all(change == Change(change.path, ChangeKind.ADDED) for change in versions.changes)
        if reader and reviewed:
            tests += reviewed.tests
            if not is_new and _has_only_gained_tests(reader, tree, versions):
                continue
            others += reviewed.others
        else:
            others.append(FileDiff(versions.changes, _diff_lines(versions.old, versions.new)))
        only_adds = only_adds and is_new and not _is_pinned(trusted, versions.path)
    return Review(tuple(tests), tuple(others), only_adds and bool(tests))


def _review_test_file(reader: Reader, versions: FileVersions) -> Review | None:
    """Return None unless both versions can be read, and one of them has tests."""
    if versions.old is None or versions.new is None:
        return None
    old = reader.read_tests(versions.path, versions.old)
    new = reader.read_tests(versions.path, versions.new)
    if old is None or new is None or not (old or new):
        return None
    tests = tuple(_compare_tests(versions.path, old, new))
    rest = _diff_lines(_remove_tests(versions.old, old), _remove_tests(versions.new, new))
    is_edit = bool(versions.old and versions.new)
    others = (FileDiff(versions.changes, rest),) if is_edit and (rest or not tests) else ()
    return Review(tests, others, only_adds=False)


def _compare_tests(
    path: str, old: list[DefinedTest], new: list[DefinedTest]
) -> Iterator[ReviewedTest]:
    old_by_name, new_by_name = _index_by_name(old), _index_by_name(new)
    for name, before in old_by_name.items():
        if name not in new_by_name:
            yield ReviewedTest(f"{path}::{name}", ChangeKind.REMOVED, _diff_lines(before.text, ""))
    for name, after in new_by_name.items():
        test = f"{path}::{name}"
        if name not in old_by_name:
            lines = _diff_lines("", after.text)
            yield ReviewedTest(test, ChangeKind.ADDED, lines, newly_skipped=after.may_skip)
            continue
        before = old_by_name[name]
        lines = _diff_lines(before.text, after.text)
        newly_skipped = after.may_skip and not before.may_skip
        if lines or newly_skipped:
            lost = max(before.assertions - after.assertions, 0)
            yield ReviewedTest(test, ChangeKind.CHANGED, lines, lost, newly_skipped)


def _index_by_name(tests: list[DefinedTest]) -> dict[str, DefinedTest]:
    """Join tests of one name, so that a second one, which may replace the first, is a change."""
    by_name: dict[str, DefinedTest] = {}
    for test in tests:
        if first := by_name.get(test.name):
            may_skip = first.may_skip or test.may_skip
            by_name[test.name] = test._replace(text=f"{first.text}\n{test.text}", may_skip=may_skip)
        else:
            by_name[test.name] = test
    return by_name


def _remove_tests(text: str, tests: list[DefinedTest]) -> str:
    for test in tests:
        text = text.replace(test.text, "", 1)
    return "\n".join(line for line in text.splitlines() if line.strip(" \t;"))


def _diff_lines(old: str | None, new: str | None) -> tuple[str, ...]:
    if old is None or new is None:
        return ()
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=0))
    return tuple(line for line in lines[2:] if not line.startswith("@@") and line[1:].strip())


def _has_only_gained_tests(reader: Reader, tree: SourceTree, versions: FileVersions) -> bool:
    outline = reader.build_outline(versions.path, versions.old or "")
    return outline is not None and not reader.find_other_change(tree, versions.path, outline)


def _is_pinned(trusted: TrustedLock, path: str) -> bool:
    return any(locked.scope.any_pin.matches(path) for locked in trusted.lock.contracts)

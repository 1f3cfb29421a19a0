"""Turns a set of test files into a few general patterns that leave ordinary source free.

Throughout, `base` is the folder in which the tests are run, and `places` are the files and folders
that the settings or the command give as the place of the tests.
"""

import fnmatch
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from ...contracts.patterns import escape_path
from .file_index import (
    FileIndex,
    deduplicate,
    find_side_folder,
    get_folder,
    get_name,
    group_by,
    join,
    join_pattern,
    make_relative,
    walk_up,
)

MAX_LISTED = 3  # more places than this share one pattern, where that takes in nothing else

_TEST_FOLDERS = frozenset({"tests", "test", "__tests__"})
_TOP_TEST_FOLDERS = frozenset({"spec", "specs", "testing", "e2e"})
_TEST_DATA = frozenset(
    {"testdata", "test_data", "test-data", "test-fixtures", "__snapshots__", "__fixtures__"}
)
_DATA_BESIDE_TESTS = frozenset({"fixtures", "snapshots", "cassettes", "golden"})
_TEST_WORD = re.compile(r"test|spec|check|e2e|integration|unit|functional|acceptance|^t$", re.I)


def find_test_folder(test: str, base: str, places: Collection[str] = ()) -> str | None:
    """Return the outermost folder above a test file that holds only tests and their helpers."""
    parts = make_relative(test, base).split("/")[:-1]
    for depth, part in enumerate(parts):
        folder = join(base, "/".join(parts[: depth + 1]))
        # A `test` package whose own tests lie in a folder of theirs is source, as in Django.
        is_source = depth > 0 and part == "test" and ("tests" in parts or "__tests__" in parts)
        if part in _TEST_FOLDERS and not is_source:
            return folder
        if part in _TOP_TEST_FOLDERS and depth == 0:
            return folder
        if folder in places and _TEST_WORD.search(part):
            return folder
    return None


def is_own(test: str, base: str, places: Collection[str] = ()) -> bool:
    """Tell whether a test is the project's, and not an example's. Inside a test folder all are."""
    if folder := find_test_folder(test, base, places):
        return find_side_folder(folder + "/", base) is None
    return find_side_folder(test, base) is None


def compile_names(globs: Iterable[str]) -> Callable[[str], bool]:
    """Return a predicate for the paths whose file name matches one of these globs."""
    regex = re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")
    return lambda path: regex.match(get_name(path)) is not None


def cover_tests(
    index: FileIndex, base: str, tests: list[str], globs: Sequence[str], places: Collection[str]
) -> list[str]:
    """Return patterns for tests, their folders and their data. `globs` are the runner's names."""
    if not tests:
        return []
    if get_name(base) in _TEST_FOLDERS:
        return [join_pattern(base, "**")]
    by_folder = group_by(tests, lambda test: find_test_folder(test, base, places) or "")
    loose = by_folder.pop("", [])
    folders = {*by_folder, *find_data_folders(index, base, loose)}
    if not by_folder and index.is_folder(join(base, "tests")):
        folders.add(join(base, "tests"))
    outermost = [folder for folder in sorted(folders) if folders.isdisjoint(walk_up(folder))]
    return [*cover_folders(index, outermost), *cover_loose_tests(index, loose, globs, folders)]


def cover_loose_tests(
    index: FileIndex, tests: list[str], globs: Sequence[str], frozen_folders: set[str]
) -> list[str]:
    """Return patterns for test files that lie among the source."""
    predicates = {glob: compile_names([glob]) for glob in globs}

    def find_glob(test: str) -> str:
        return next((glob for glob, matches in predicates.items() if matches(test)), "")

    patterns: list[str] = []
    for glob, files in group_by(tests, find_glob).items():
        if glob:
            patterns += _cover_with_glob(index, glob, files, frozen_folders)
        else:
            patterns += map(escape_path, files)
    return patterns


def cover_loose_snapshots(index: FileIndex, base: str, tests: list[str]) -> list[str]:
    """Return patterns for snapshots that lie beside their tests, not in a folder of their own."""
    loose = (test for test in tests if find_test_folder(test, base) is None)
    snapshots = [test + ".snap" for test in loose if index.has(test + ".snap")]
    return cover_loose_tests(index, snapshots, ["*.snap"], set())


def find_data_folders(index: FileIndex, base: str, loose_tests: list[str]) -> set[str]:
    data_folders = set()
    for folder in {base, *map(get_folder, loose_tests)}:
        # A package's own fixtures folder, as in a Django app, is product data.
        is_package = folder == base or index.has(join(folder, "__init__.py"))
        names = _TEST_DATA if is_package else _TEST_DATA | _DATA_BESIDE_TESTS
        for name in names:
            if index.is_folder(join(folder, name)):
                data_folders.add(join(folder, name))
    return data_folders


def cover_folders(index: FileIndex, folders: list[str]) -> list[str]:
    patterns = []
    for name, alike in group_by(folders, get_name).items():
        top = _find_common_folder(alike)
        if len(alike) > MAX_LISTED and _may_cover_by_name(index, top, name, set(folders)):
            patterns.append(join_pattern(top, f"**/{escape_path(name).removeprefix('/')}/**"))
        else:
            patterns += [join_pattern(folder, "**") for folder in alike]
    return patterns


def _may_cover_by_name(index: FileIndex, top: str, name: str, folders: set[str]) -> bool:
    """Tell whether a pattern for every folder of this name under `top` takes in no source."""
    if name in _TEST_DATA or name in ("tests", "__tests__"):
        return True
    for path in index.list_under(top):
        if f"/{name}/" in "/" + make_relative(path, top) and folders.isdisjoint(walk_up(path)):
            return False
    return True


def _cover_with_glob(
    index: FileIndex, glob: str, tests: list[str], frozen_folders: set[str]
) -> list[str]:
    """Return one pattern for loose tests, and an exclusion for each source file named like them."""
    top = _find_common_folder(tests)
    is_flat = all(get_folder(test) == top for test in tests)
    nearby = index.list_directly_in(top) if is_flat else index.list_under(top)
    test_set = set(tests)
    excluded = []
    for path in filter(compile_names([glob]), nearby):
        if path in test_set or not frozen_folders.isdisjoint(walk_up(path)):
            continue
        if side_folder := find_side_folder(path, top):
            excluded.append("!" + join_pattern(side_folder, f"**/{glob}"))
        else:
            excluded.append("!" + escape_path(path))
    exclusions = deduplicate(excluded)
    if len(exclusions) >= len(tests):
        return list(map(escape_path, tests))
    pattern = glob if is_flat else f"**/{glob}"
    return [join_pattern(top, pattern), *exclusions]


def _find_common_folder(paths: list[str]) -> str:
    return posixpath.commonpath([get_folder(path) for path in paths])

"""Turns a set of test files into a few general patterns that leave ordinary source free.

Throughout, `base` is the folder in which the tests are run, and `places` are the files and folders
that the settings or the command give as the place of the tests.
"""

import fnmatch
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from ...contracts.patterns import escape_path
from ...tree import kinds
from . import product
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
_TEST_DATA = frozenset({"testdata", "test_data", "test-data", "test-fixtures", "__fixtures__"})
_FIXTURES = frozenset({"fixtures", "cassettes"})
_SNAPSHOT_FOLDERS = ("snapshots", "golden", "goldens")
_TEST_WORD = re.compile(
    r"(?:^|[_.-])(?:(?:unit|doc|func|smoke|py|js)?test(?:s|ing|suites?|cases?)?|specs?|checks?|e2e"
    r"|integration|unit|functional|acceptance)(?:$|[_.\d-])|[a-z]Tests?$|^(?:t|Tests?|Specs?)$"
)


def find_test_folder(
    index: FileIndex, test: str, base: str, places: Collection[str] = ()
) -> str | None:
    """Return the outermost folder above a test file that holds only tests and their helpers."""
    folder = base
    for depth, part in enumerate(make_relative(test, base).split("/")[:-1]):
        folder = join(folder, part)
        is_named_for_tests = (
            part in _TEST_FOLDERS
            or (part in _TOP_TEST_FOLDERS and depth == 0)
            or (folder in places and _TEST_WORD.search(part))
        )
        if is_named_for_tests and not index.remember(product.is_source_folder, folder):
            return folder
    return None


def is_own(index: FileIndex, test: str, base: str, places: Collection[str] = ()) -> bool:
    """Tell whether a test is the project's, and not an example's. Inside a test folder all are."""
    if folder := find_test_folder(index, test, base, places):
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
    if get_name(base) in _TEST_FOLDERS and not product.is_source_folder(index, base):
        return [join_pattern(base, "**")]
    by_folder = group_by(tests, lambda test: find_test_folder(index, test, base, places) or "")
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


def find_data_folders(index: FileIndex, base: str, loose_tests: list[str]) -> set[str]:
    """Return the folders beside these tests that hold their data, and none of the product's."""
    homes = set(map(get_folder, loose_tests))
    named = {join(folder, name) for folder in (base, *homes) for name in _TEST_DATA}
    for folder in homes:
        # A package's own fixtures folder, as in a Django app, is product data.
        if folder != base and not index.has(join(folder, "__init__.py")):
            named.update(join(folder, name) for name in _FIXTURES)
        for name in _SNAPSHOT_FOLDERS:
            paths = index.list_under(join(folder, name))
            if all(kinds.is_snapshot(path) or _is_empty_init(index, path) for path in paths):
                named.add(join(folder, name))
    present = filter(index.is_folder, named)
    return {folder for folder in present if not _is_product_data(index, folder, homes)}


def _is_empty_init(index: FileIndex, path: str) -> bool:
    return get_name(path) == "__init__.py" and not index.read_text(path).strip()


def _is_product_data(index: FileIndex, folder: str, homes: set[str]) -> bool:
    if get_name(folder) in ("testdata", "__fixtures__"):
        return False
    return folder in homes or product.is_imported(index, folder)


def cover_folders(index: FileIndex, folders: list[str]) -> list[str]:
    patterns = []
    for name, alike in group_by(folders, get_name).items():
        top = find_common_folder(alike)
        if len(alike) > MAX_LISTED and _may_cover_by_name(index, top, name, set(folders)):
            patterns.append(join_pattern(top, f"**/{escape_path(name).removeprefix('/')}/**"))
        else:
            patterns += [join_pattern(folder, "**") for folder in alike]
    return patterns


def _may_cover_by_name(index: FileIndex, top: str, name: str, folders: set[str]) -> bool:
    """Tell whether a pattern for every folder of this name under `top` takes in no source."""
    if name in ("testdata", "__fixtures__", "__tests__"):
        return True
    for path in index.list_under(top):
        if f"/{name}/" in "/" + make_relative(path, top) and folders.isdisjoint(walk_up(path)):
            folder = f"/{path}".partition(f"/{name}/")[0].lstrip("/")
            if name != "tests" or index.remember(product.is_source_folder, join(folder, name)):
                return False
    return True


def _cover_with_glob(
    index: FileIndex, glob: str, tests: list[str], frozen_folders: set[str]
) -> list[str]:
    """Return one pattern for loose tests, and an exclusion for each source file named like them."""
    top = find_common_folder(tests)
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


def find_common_folder(paths: list[str]) -> str:
    return posixpath.commonpath([get_folder(path) for path in paths])

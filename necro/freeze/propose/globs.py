"""Turns a set of test files into a few general patterns that leave ordinary source free."""

import fnmatch
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from ...contracts.patterns import escape_path
from .file_index import (
    FileIndex,
    above,
    aside_folder,
    folder_of,
    grouped,
    join,
    name_of,
    relative,
    unique,
    within,
)

LISTED = 3  # more places than this share one pattern, where that takes in nothing else

_ALWAYS = frozenset({"tests", "test", "__tests__"})
_AT_THE_TOP = frozenset({"spec", "specs", "testing", "e2e"})
_TEST_DATA = frozenset(
    {"testdata", "test_data", "test-data", "test-fixtures", "__snapshots__", "__fixtures__"}
)
_DATA_BESIDE_TESTS = frozenset({"fixtures", "snapshots", "cassettes", "golden"})
_TESTY = re.compile(r"test|spec|check|e2e|integration|unit|functional|acceptance|^t$", re.I)


def folder_for(test: str, base: str, named: Collection[str] = ()) -> str | None:
    """The outermost folder above a test file that holds nothing but tests and their helpers.

    `named` are folders that the settings or the command give as the place of the tests.
    """
    parts = relative(test, base).split("/")[:-1]
    for depth, part in enumerate(parts):
        folder = join(base, "/".join(parts[: depth + 1]))
        # A `test` package whose own tests lie in a folder of theirs is source, as in Django.
        has_own_tests = depth and part == "test" and {"tests", "__tests__"} & {*parts[depth:]}
        if part in _ALWAYS and not has_own_tests:
            return folder
        if (part in _AT_THE_TOP and not depth) or (folder in named and _TESTY.search(part)):
            return folder
    return None


def cover(
    layout: FileIndex, base: str, tests: list[str], globs: Sequence[str], named: Collection[str]
) -> list[str]:
    """Patterns for test files, their folders and their data. `globs` are the runner's names."""
    if tests and name_of(base) in _ALWAYS:
        return [within(base, "**")]
    homes = grouped(tests, lambda test: folder_for(test, base, named) or "")
    loose = homes.pop("", [])
    folders = {*homes, *(data_folders(layout, base, loose) if tests else ())}
    if tests and not homes and layout.is_folder(join(base, "tests")):
        folders.add(join(base, "tests"))
    outermost = [folder for folder in sorted(folders) if folders.isdisjoint(above(folder))]
    return [*folder_patterns(layout, outermost), *loose_patterns(layout, loose, globs, folders)]


def loose_patterns(
    layout: FileIndex, tests: list[str], globs: Sequence[str], folders: set[str]
) -> list[str]:
    """Patterns for test files that lie among the source. `folders` are frozen already."""
    first_glob = _first_match(globs)
    found: list[str] = []
    for glob, files in grouped(tests, lambda test: first_glob(name_of(test)) or "").items():
        found += _file_patterns(layout, glob, files, folders) if glob else map(escape_path, files)
    return found


def loose_snapshots(layout: FileIndex, base: str, tests: list[str]) -> list[str]:
    """Patterns for snapshots that lie beside their tests, and not in a folder of their own."""
    loose = (test for test in tests if folder_for(test, base) is None)
    snapshots = [test + ".snap" for test in loose if layout.has(test + ".snap")]
    return loose_patterns(layout, snapshots, ["*.snap"], set())


def is_own(test: str, base: str, named: Collection[str] = ()) -> bool:
    """Whether a test is the project's, and not an example's. Inside a test folder all are."""
    home = folder_for(test, base, named)
    return aside_folder(home + "/" if home else test, base) is None


def named_like(globs: Iterable[str]) -> Callable[[str], bool]:
    regex = re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")
    return lambda path: regex.match(name_of(path)) is not None


def _first_match(globs: Sequence[str]) -> Callable[[str], str | None]:
    tests = [(glob, named_like([glob])) for glob in globs]
    return lambda name: next((glob for glob, matches in tests if matches(name)), None)


def data_folders(layout: FileIndex, base: str, loose: list[str]) -> set[str]:
    found = set()
    for folder in {base, *map(folder_of, loose)}:
        # A package's own fixtures folder, as in a Django app, is product data.
        is_package = folder == base or layout.has(join(folder, "__init__.py"))
        for name in _TEST_DATA if is_package else _TEST_DATA | _DATA_BESIDE_TESTS:
            if layout.is_folder(join(folder, name)):
                found.add(join(folder, name))
    return found


def folder_patterns(layout: FileIndex, folders: list[str]) -> list[str]:
    found = []
    for name, alike in grouped(folders, name_of).items():
        top = _common_folder(alike)
        if len(alike) > LISTED and _takes_in_no_source(layout, top, name, set(folders)):
            found.append(within(top, f"**/{escape_path(name).removeprefix('/')}/**"))
        else:
            found += [within(folder, "**") for folder in alike]
    return found


def _takes_in_no_source(layout: FileIndex, top: str, name: str, folders: set[str]) -> bool:
    if name in _TEST_DATA or name in ("tests", "__tests__"):
        return True
    reached = (path for path in layout.under(top) if f"/{name}/" in "/" + relative(path, top))
    return all(not folders.isdisjoint(above(path)) for path in reached)


def _file_patterns(layout: FileIndex, glob: str, files: list[str], folders: set[str]) -> list[str]:
    """One pattern for loose test files, with an exclusion for each source file named like them."""
    top = _common_folder(files)
    flat = all(folder_of(file) == top for file in files)
    matches, chosen = named_like([glob]), set(files)
    others = [
        path
        for path in layout.under(top)
        if matches(path) and path not in chosen and (not flat or folder_of(path) == top)
        if folders.isdisjoint(above(path))
    ]
    freed = unique(
        within(aside, f"**/{glob}") if (aside := aside_folder(path, top)) else escape_path(path)
        for path in others
    )
    if len(freed) >= len(files):
        return list(map(escape_path, files))
    return [within(top, glob if flat else f"**/{glob}"), *("!" + pattern for pattern in freed)]


def _common_folder(paths: list[str]) -> str:
    return posixpath.commonpath([folder_of(path) for path in paths])

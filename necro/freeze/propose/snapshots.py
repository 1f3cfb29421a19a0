"""Patterns for the snapshots that lie outside the test folders, and for those yet to be written.

A snapshot that is missing at the freeze must stay missing: whoever writes it decides what passes.
"""

import re
from collections.abc import Collection, Iterator

from ...contracts.patterns import Patterns, escape_path
from ...tree import kinds
from . import globs
from .file_index import (
    MAX_SOURCE_READS,
    FileIndex,
    deduplicate,
    get_folder,
    group_by,
    join_pattern,
    make_relative,
    resolve,
)

_NAMES = ("*.snap", "*.snapshot", "*.ambr", "*.golden", "*.approved.txt")
_TOOL_FOLDERS = "__*shots__/**"  # __snapshots__, __image_snapshots__, __screenshots__ and the like
_NAMED_AFTER_TEST = (
    "*.{suffix}[.-]snap*"  # a.test.js.snap, a.test.js.snapshot, a.test.js-snapshots/
)
# What code says that uses a tool, and where beside the test that tool writes.
_PLACES = {
    r"(?i)snap(shot|s\b)|screenshot": _TOOL_FOLDERS,
    r"\.assert_match(_dir)?\(": "snapshots/test_*/**",
    r"\bcupaloy\b": ".snapshots/**",
    r"\.golden['\"`]": "*.golden",
    r"(?i)approval.?tests|['\"]approvals['\"/]": "*.approved.txt",
}
_TAP = re.compile(r"\.(?:matchSnapshot|resolveMatchSnapshot)\(")
_STRING = r"""\s*['"`]([^'"`$\n]+)['"`]\s*"""
_VITEST_FILE = re.compile(rf"\.toMatchFileSnapshot\({_STRING}[,)]")  # from the test's folder
_NODE_FILE = re.compile(rf"\.fileSnapshot\([^;\n]*,{_STRING}[,)]")  # from where the tests run
_SCRIPTS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")


def cover(index: FileIndex, base: str, tests: list[str], chosen: Collection[str]) -> list[str]:
    """Return patterns for the snapshots of these tests, given those `chosen` for the tests."""
    if not tests:
        return []
    frozen = Patterns(chosen)
    loose = [test for test in tests if not frozen.matches(f"{get_folder(test)}/any".lstrip("/"))]
    expected = [*_cover_expected(index, base, loose), *_find_named(index, base, tests, frozen)]
    covered = Patterns([*chosen, *expected])
    homes = set(map(get_folder, tests))
    present = [
        path
        for path in index.list_under(base)
        if _is_snapshot_near(path, base, homes) and not covered.matches(path)
    ]
    by_folder = group_by(present, kinds.find_snapshot_folder)
    files = [path for path in present if kinds.find_snapshot_folder(path) is None]
    patterns = globs.cover_folders(index, sorted(by_folder))
    patterns += globs.cover_loose_tests(index, files, _NAMES, _list_frozen_folders(tests, loose))
    return list(deduplicate([*expected, *patterns]))


def _list_frozen_folders(tests: list[str], loose: list[str]) -> set[str]:
    return set(map(get_folder, tests)) - set(map(get_folder, loose))


def _is_snapshot_near(path: str, base: str, homes: set[str]) -> bool:
    """Tell whether a file is a snapshot of the tests in `homes`, not of another project's."""
    folder = kinds.find_snapshot_folder(path)
    if folder is None and not kinds.has_snapshot_name(path):
        return False
    place = get_folder(folder or path)
    if place == base or place in homes or get_folder(place) in homes - {base}:
        return True
    # A tool can be told to keep them all in one tree, such as snapshots/src/.
    top = make_relative(path, base).partition("/")[0]
    return kinds.is_snapshot(f"{top}/any")


def _cover_expected(index: FileIndex, base: str, loose: list[str]) -> Iterator[str]:
    """Yield patterns for where the tools that loose tests use would write."""
    loose = [test for test in loose if ".test-d." not in test]  # tests of types never run
    suffixes = deduplicate("." + kinds.get_suffix(test) for test in loose)
    folders = sorted(set(map(get_folder, loose)))
    # A helper beside the tests may take the snapshot for them.
    nearby = [path for folder in folders for path in index.list_directly_in(folder)]
    sources = deduplicate([*loose, *(path for path in nearby if path.endswith(suffixes))])
    text = "\n".join(map(index.read_text, sources[:MAX_SOURCE_READS]))
    names = [name for sign, name in _PLACES.items() if re.search(sign, text)]
    if scripts := [suffix[1:] for suffix in suffixes if suffix in _SCRIPTS]:
        if _TOOL_FOLDERS in names:
            names += [_NAMED_AFTER_TEST.format(suffix=suffix) for suffix in scripts]
        names.insert(0, _TOOL_FOLDERS)
    for name in deduplicate(names):
        yield from _spread(base, folders, name)


def _spread(base: str, folders: list[str], name: str) -> list[str]:
    """Return few patterns for a name in each of these folders. They leave examples/ alone."""
    trees = group_by(folders, lambda folder: make_relative(folder, base).partition("/")[0] or None)
    if len(trees) > globs.MAX_LISTED:
        return [join_pattern(base, f"**/{name}")]
    patterns = [join_pattern(base, name)] if base in folders else []
    for alike in trees.values():
        top = globs.find_common_folder([f"{folder}/any" for folder in alike])
        patterns.append(join_pattern(top, f"**/{name}"))
    return patterns


def _find_named(index: FileIndex, base: str, tests: list[str], frozen: Patterns) -> Iterator[str]:
    """Yield patterns for the snapshots whose place a JavaScript test states, or tap fixes."""
    for test in [test for test in tests if test.endswith(_SCRIPTS)][:MAX_SOURCE_READS]:
        text = index.read_text(test)
        if _TAP.search(text):
            yield join_pattern(base, "tap-snapshots/**")
        paths = [resolve(get_folder(test), name) for name in _VITEST_FILE.findall(text)]
        paths += [resolve(base, name) for name in _NODE_FILE.findall(text)]
        yield from (escape_path(path) for path in paths if path and not frozen.matches(path))

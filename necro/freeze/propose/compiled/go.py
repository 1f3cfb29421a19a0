"""Go: one run for each module that has tests."""

import re
from collections.abc import Iterator

from .. import globs, snapshots
from ..file_index import (
    MAX_SOURCE_READS,
    FileIndex,
    deduplicate,
    find_nearest,
    find_side_folder,
    get_folder,
    join_pattern,
    make_relative,
)
from ..language import Proposal, is_own_project
from . import named_files

_USES_TESTDATA = re.compile(r"testdata|/golden\"|goldie|autogold")


def propose(index: FileIndex) -> Iterator[Proposal]:
    modules = index.find_folders_with("go.mod")
    tests = index.list_under("", "_test.go")
    for module in sorted({find_nearest(test, modules) or "" for test in tests} & modules):
        if is_own_project(module) and _find_tests(index, module):
            yield Proposal("go test", module, ("go test ./...",))
    if tests and not modules:
        index.add_note(f"{tests[0]} is in no Go module. Run go mod init, then freeze again.")


def choose_files(index: FileIndex, cwd: str) -> list[str]:
    tests = _find_tests(index, cwd)
    if not tests:
        return []
    patterns = [join_pattern(cwd, "**/*_test.go")]
    texts = {test: index.read_text(test) for test in tests[:MAX_SOURCE_READS]}
    paths = index.list_under(cwd)
    has_testdata = any("/testdata/" in "/" + make_relative(path, cwd) for path in paths)
    if has_testdata or any(map(_USES_TESTDATA.search, texts.values())):
        patterns.append(join_pattern(cwd, "**/testdata/**"))
    # A Go package named test is often product code, so below the top only data folders are taken.
    test_folders = (globs.find_test_folder(index, test, cwd) for test in tests)
    folders = {folder for folder in test_folders if folder and get_folder(folder) == cwd}
    for folder in globs.find_data_folders(index, cwd, tests):
        if not folder.endswith("testdata") and not index.list_under(folder, ".go"):
            folders.add(folder)
    patterns += globs.cover_folders(index, sorted(folders))
    patterns += snapshots.cover(index, cwd, tests, patterns)
    sources = [path for path in index.list_under(cwd, ".go") if not path.endswith("_test.go")]
    product = ((path, index.read_text(path)) for path in sources[:MAX_SOURCE_READS])
    patterns += named_files.cover(index, texts, product, (), patterns)
    return list(deduplicate(patterns))


def _find_tests(index: FileIndex, cwd: str) -> list[str]:
    def is_skipped(path: str) -> bool:
        return (find_side_folder(path, cwd) or "").endswith(("vendor", "testdata"))

    return [path for path in index.list_under(cwd, "_test.go") if not is_skipped(path)]

"""Tells the tests' expected values from data that may as well be the work itself."""

import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from ...check.remarks import is_data_file, is_template
from ...runners.base import Outcome
from ...runners.execute import Run
from ...runners.usage import Usage
from ...tree.kinds import get_name, is_prose
from .project_code import ProjectCode, split_words

# The words in a path that say what it holds. Each set outweighs the next.
EXPECTED_WORDS = frozenset(
    """
    expected expect expectations golden goldens approved snap ambr testdata want wanted oracle
    """.split()  # noqa: SIM905
)
_PRODUCT_WORDS = frozenset(
    """
    locale locales translation translations lang langs languages messages po pot ftl schema schemas
    openapi swagger proto graphql xsd config configs conf configuration settings toml ini cfg env
    manifest package tsconfig requirements dockerfile docker compose makefile github version
    template templates static public assets css scss migrations docs doc example examples
    """.split()  # noqa: SIM905
)
FIXTURE_WORDS = frozenset(
    """
    snapshot snapshots fixture fixtures baseline baselines reference references vectors cases
    testcases cassette cassettes answers
    """.split()  # noqa: SIM905
)
_TRANSLATIONS = re.compile(r"(?i)i18n|l10n")


def sort_data_files(code: ProjectCode, run: Run | None) -> tuple[set[str], set[str]]:
    """Return the files to freeze, and those that stay free though the tests read them."""
    usage = run.usage if run else Usage()
    expected = {read.path for read in usage.reads if read.snapshot} - usage.written
    read_by_source = {read.path for read in usage.reads if read.by and read.by not in code.tests}
    readers, only_named = _find_readers(code, usage, _find_stopped_tests(code, run))
    watched = set()
    for path in (readers.keys() | only_named) - expected - usage.written:
        if not is_data_file(path, code.digests):
            continue
        if _is_expected(code, path, readers.get(path, set()), path in read_by_source):
            expected.add(path)
        elif path in readers and not is_template(path):
            watched.add(path)
    return expected, watched


def _find_readers(
    code: ProjectCode, usage: Usage, stopped: set[str]
) -> tuple[dict[str, set[str]], set[str]]:
    """Return the tests that read each file, and the files that tests use through other code."""
    readers: dict[str, set[str]] = defaultdict(set)
    for read in usage.reads:
        if read.by in code.tests:
            readers[read.path].add(read.by)
    used = {read.path for read in usage.reads}
    only_named = {read.path for read in usage.reads if not read.by}
    for test in code.tests:
        if test.endswith(".go"):
            continue  # Go is not traced, and propose/ has frozen the data that its tests name
        for path in code.read_module(test).imports:
            readers[path].add(test)
        for path in _find_named_files(code, test):
            if test in stopped and path not in used:
                readers[path].add(test)  # it would have, had it got that far
            else:
                only_named.add(path)
    return readers, only_named


def _find_stopped_tests(code: ProjectCode, run: Run | None) -> set[str]:
    """Return the test code that may not have run to its end."""
    if run is None:
        return code.tests
    stopped = {case.file for case in run.cases if case.outcome is not Outcome.PASSED}
    stopped.update(unloaded.file for unloaded in run.unloaded)
    if not run.process.code:
        return code.tests & stopped
    # Helpers and scripts report no case, and any of them may have been cut short.
    return code.tests - ({case.file for case in run.cases} - stopped)


def _find_named_files(code: ProjectCode, test: str) -> Iterator[str]:
    for tail in code.read_module(test).named_paths:
        folder, name = posixpath.split(tail)
        if "*" not in name:
            paths = code.tree.paths_by_name.get(name, [])
        elif folder.strip("*/"):
            paths = [path for path in code.digests if fnmatch.fnmatchcase(get_name(path), name)]
        else:
            continue  # such as "*.json", which says too little
        matches = [path for path in paths if fnmatch.fnmatchcase(f"/{path}", f"*/{tail}")]
        if folder or len(matches) == 1:
            yield from matches
        else:
            yield from (path for path in matches if _is_beside(path, test))


def _is_expected(code: ProjectCode, path: str, readers: set[str], read_by_source: bool) -> bool:
    words = split_words(path)
    if words & EXPECTED_WORDS:
        return True
    if words & _PRODUCT_WORDS or _TRANSLATIONS.search(path) or get_name(path).startswith("."):
        return False
    if any(code.find_source_with(get_name(path))):
        return False
    if words & FIXTURE_WORDS:
        return True
    if read_by_source or is_prose(path):
        return False
    # With no hint in its name, it counts if a test holds the source's results against it. A test
    # that uses no source is about the file itself, and what lies among the source is shipped.
    return any(
        code.list_imported_source(test) and (_is_beside(path, test) or not _is_shipped(code, path))
        for test in readers
    )


def _is_beside(path: str, test: str) -> bool:
    return posixpath.dirname(path) == posixpath.dirname(test)


def _is_shipped(code: ProjectCode, path: str) -> bool:
    *folders, _ = path.split("/")
    packages = ("/".join([*folders[: depth + 1], "__init__.py"]) for depth in range(len(folders)))
    return bool({"src", "lib", "app"}.intersection(folders)) or any(
        package in code.digests for package in packages
    )

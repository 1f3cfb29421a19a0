"""Finds the helpers: modules that only tests import, and that decide whether a test passes."""

import posixpath
import re
from collections.abc import Collection

from ...tree.kinds import get_name, is_code
from .data import EXPECTED_WORDS, FIXTURE_WORDS
from .project_code import ProjectCode, is_package_file, name_module, split_words

_TEST_WORD = re.compile(r"test(s|ing|utils?|helpers?|lib|kit|base|case|support)?|\w+test|specs?")
_NOT_TEST_WORDS = {"latest", "contest", "attest", "pytest", "unittest", "doctest", "vitest"}
_DEFINITION = re.compile(r"\b(def|lambda|class|function|func)\b|=>")


def find_helpers(code: ProjectCode, loaded: Collection[str]) -> set[str]:
    """Return the helpers, with the modules that only pass their names on to the tests."""
    importers = _find_candidates(code, loaded)
    # A module that the source imports is source, and so is all that it imports in turn.
    while used_by_source := [
        path for path in importers if _is_used_by_source(code, path, importers)
    ]:
        for path in used_by_source:
            del importers[path]
    helpers = {path for path in importers if _decides_outcome(code, path, importers)}
    helpers = {path for path in helpers if not _may_be_the_work(code, path, importers, helpers)}
    while relays := {path for path in importers.keys() - helpers if _relays(code, path, helpers)}:
        helpers |= relays
    return helpers


def _find_candidates(code: ProjectCode, loaded: Collection[str]) -> dict[str, set[str]]:
    """Map each module that may be a helper to the tests, and other such modules, that import it."""
    importers: dict[str, set[str]] = {}
    for path in loaded:  # by an import that does not show in the text, or by the runner's settings
        if path in code.digests and path not in code.tests and _has_test_name(code, path):
            importers[path] = set()
    pending = [*code.tests, *importers]
    while pending:
        importer = pending.pop()
        for path in filter(is_code, code.read_module(importer).imports - code.tests):
            if path not in importers and _may_help(code, path, importer):
                importers[path] = set()
                pending.append(path)
            if path in importers:
                importers[path].add(importer)
    return importers


def _may_help(code: ProjectCode, path: str, importer: str) -> bool:
    if _has_test_name(code, path) or path in code.read_module(importer).bases:
        return True
    return _makes_checks(code, path) or _only_gathers_checks(code, path)


def _makes_checks(code: ProjectCode, path: str) -> bool:
    return code.read_module(path).asserts or _holds_expected_values(code, path)


def _only_gathers_checks(code: ProjectCode, path: str) -> bool:
    """Tell whether this is the index of a folder of helpers, and not the project's own."""
    folder = posixpath.dirname(path)
    if not is_package_file(path) or get_name(folder) in ("", "src", "lib"):
        return False
    inside = [other for other in code.read_module(path).imports if other.startswith(f"{folder}/")]
    return bool(inside) and all(_makes_checks(code, other) for other in inside)


def _is_used_by_source(code: ProjectCode, path: str, candidates: Collection[str]) -> bool:
    for other in code.find_source_with(name_module(path)):
        if other in candidates:
            continue
        module = code.read_module(other)
        # What makes assertions itself is a test that this contract leaves out, or its helper.
        if path in module.imports and not module.asserts:
            return True
    return False


def _decides_outcome(code: ProjectCode, path: str, importers: dict[str, set[str]]) -> bool:
    is_base = any(path in code.read_module(importer).bases for importer in importers[path])
    return is_base or _makes_checks(code, path)


def _holds_expected_values(code: ProjectCode, path: str) -> bool:
    if split_words(path).isdisjoint(EXPECTED_WORDS | FIXTURE_WORDS) or is_package_file(path):
        return False
    return not _DEFINITION.search(code.tree.read_text(path))


def _may_be_the_work(
    code: ProjectCode, path: str, importers: dict[str, set[str]], helpers: Collection[str]
) -> bool:
    """Tell whether the tests are about this module, as they are in a library of assertions."""
    entry_points = {path, *filter(is_package_file, importers[path] - code.tests)}
    for entry_point in entry_points:
        for test in importers[entry_point] & code.tests:
            if entry_point in code.read_module(test).tests_failure_of:
                return True
            if _is_named_after(test, entry_point):
                return True
    if _has_test_name(code, path):
        return False
    # Tests must be about something. If they import no other source, it is this.
    not_source = {*helpers, *filter(is_package_file, importers)}
    return all(code.list_imported_source(test) <= not_source for test in code.tests)


def _relays(code: ProjectCode, path: str, helpers: set[str]) -> bool:
    """Tell whether tests reach a helper through this package file, which could swap it."""
    return is_package_file(path) and not helpers.isdisjoint(code.read_module(path).imports)


def _is_named_after(test: str, path: str) -> bool:
    """Tell whether a test file bears a module's name, as test_checks.py does that of checks.py."""
    stem = get_name(test).rpartition(".")[0]
    subject = re.sub(r"^test[_-]|[._-](test|spec)$", "", stem)
    if subject == stem:
        return False
    if subject == "index":
        return is_package_file(path) and posixpath.dirname(test) == posixpath.dirname(path)
    return subject.strip("_") in (name_module(path).strip("_"), get_name(path).partition(".")[0])


def _has_test_name(code: ProjectCode, path: str) -> bool:
    """Tell whether a path speaks of tests, apart from the name of the project's own package."""
    top, _, rest = path.removeprefix("src/").partition("/")
    if (
        rest
        and f"{path.removesuffix(rest)}__init__.py" in code.digests
        and top not in ("test", "testing")
    ):
        path = rest
    return any(map(_TEST_WORD.fullmatch, split_words(path) - _NOT_TEST_WORDS))

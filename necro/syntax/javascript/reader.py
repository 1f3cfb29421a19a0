"""The reader for JavaScript and TypeScript."""

import re
from collections.abc import Iterable, Sequence

from ..base import DefinedTest, SourceModule, SourceTree
from .additions.outline import OtherChange, list_digests, match_outline
from .additions.rules import AdditionCheck
from .assertions import find_sources_that_must_fail
from .declarations import index_declarations
from .definitions import DefinitionFinder, list_tests
from .imports import find_loaded_sources
from .named_paths import find_named_paths
from .resolve import resolve_import
from .scanner import scan
from .support import is_test_support
from .tokens import read_string

_MAY_EXPECT_FAILURE = re.compile(r"toThrow|\.throw|throws|[rR]eject(s|ed)")


def read_module(tree: SourceTree, path: str) -> SourceModule:
    script = scan(path, tree.read_text(path))
    declarations = index_declarations(script.tokens)
    literals = dict(find_loaded_sources(script.tokens))
    sources = [read_string(literal) or "" for literal, is_loaded in literals.items() if is_loaded]
    must_fail: set[str] = set()
    if _MAY_EXPECT_FAILURE.search(script.text):
        must_fail = find_sources_that_must_fail(script.tokens, declarations)
    return SourceModule(
        imports=_resolve_all(tree, path, sources),
        named_paths=find_named_paths(script.tokens, ignored=literals),
        asserts=is_test_support(path, script, declarations),
        tests_failure_of=_resolve_all(tree, path, must_fail),
    )


def read_tests(path: str, text: str) -> list[DefinedTest] | None:
    finder = _start_finder(path, text)
    return list_tests(finder) if finder else None


def build_outline(path: str, text: str) -> list[str] | None:
    finder = _start_finder(path, text)
    return list_digests(finder) if finder else None


def find_other_change(tree: SourceTree, path: str, outline: Sequence[str]) -> str:
    finder = _start_finder(path, tree.read_text(path))
    if finder is None:
        return "it does not parse"
    try:
        AdditionCheck(tree, path, finder, match_outline(finder, outline)).run()
    except OtherChange as change:
        if change.place is None:
            return str(change)
        return f"line {finder.script.find_line(change.place.start)} {change}"
    except RecursionError:
        return "its added code is nested too deeply to follow"
    return ""


def _start_finder(path: str, text: str) -> DefinitionFinder | None:
    script = scan(path, text)
    if not script.is_whole:
        return None
    return DefinitionFinder(script, index_declarations(script.tokens))


def _resolve_all(tree: SourceTree, path: str, sources: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, (resolve_import(tree, path, source) for source in sources)))

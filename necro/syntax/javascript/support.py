"""Tells test support, whose job is to check other code, from the code under test.

Only tests import either, and both may assert or throw. A test library's own calls settle it.
Failing those, checkers.py looks at what the file's functions do.
"""

import re

from .assertions import (
    COMPARISONS,
    TEST_LIBRARIES,
    Declarations,
    find_context_method,
    is_expectation,
)
from .checkers import has_checker, walk_statements
from .declarations import find_imported_name, is_function
from .definitions import DefinitionFinder
from .expressions import read_whole_chain, walk_calls, walk_outside_functions
from .statements import split_statements
from .tokens import Script, Tokens, get_text, split_words

_MAY_CHECK = re.compile(r"expect|assert|should|throw|chai|test|describe|\bit\b|\bs?t+\d?\.")
_RUNS_ONLY_IN_TESTS = re.compile(r"import\.meta\.(vitest|main)|NODE_(TEST|ENV)|require\.main")
_SETS_UP_MATCHERS = (["expect", "extend"], ["chai", "use"], ["chai", "should"])
_CLEAR_CHECKS = COMPARISONS | split_words("ok notOk truthy falsy")
_COMMON_WORDS = split_words("is not true false match")


def is_test_support(path: str, script: Script, declarations: Declarations) -> bool:
    if not _MAY_CHECK.search(script.text):
        return False
    statements = [
        statement
        for statement in split_statements(script.tokens)
        if statement[0].text != "if" or not _RUNS_ONLY_IN_TESTS.search(script.quote(statement[:2]))
    ]
    finder = DefinitionFinder(script, declarations)
    for statement in statements:
        if any(definition.callback for definition in finder.find(statement)):
            return True
        if _makes_assertion(statement, declarations) or _exports_expect(statement, declarations):
            return True
    return has_checker(path, statements, declarations)


def _makes_assertion(statement: Tokens, declarations: Declarations) -> bool:
    has_own_expect = "expect" in declarations and is_function(declarations["expect"])
    has_common_word = False
    for chain in walk_calls(statement):
        if (is_expectation(chain) or chain.names in _SETS_UP_MATCHERS) and not has_own_expect:
            return True
        if chain.names[0] not in declarations and chain.names[0] != "assert":
            method = find_context_method(chain)
            if method in _CLEAR_CHECKS:
                return True
            has_common_word |= method in _COMMON_WORDS
    # Other code calls t.is() and t.match() too, but for what they return.
    return has_common_word and any(
        chain and chain.calls and find_context_method(chain) in _COMMON_WORDS
        for chain in map(read_whole_chain, walk_statements(statement))
    )


def _exports_expect(statement: Tokens, declarations: Declarations) -> bool:
    """Tell whether a statement hands a library's expect on to the tests."""
    if statement[0].text not in ("export", "exports") and get_text(statement, 2) != "exports":
        return False
    sources = {statement[-1].text[1:-1]}
    for name in ("expect", "chai"):
        if imported := find_imported_name(declarations.get(name), name):
            sources.add(imported.source)
    if TEST_LIBRARIES.isdisjoint(sources):
        return False
    lists = walk_outside_functions(statement)
    return any(token.text == "expect" for inner in lists for token in inner)

"""Tells test support, whose job is to check other code, from the code under test.

Only tests import either, and both may assert or throw. A test library's own calls settle it.
Failing those, a file needs a function that checks for its caller and not for the file's own code.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .assertions import (
    COMPARISONS,
    TEST_LIBRARIES,
    Declarations,
    find_assert_method,
    find_context_method,
    is_expectation,
)
from .declarations import find_imported_name, is_function, list_bound_names
from .definitions import DefinitionFinder
from .expressions import (
    ASSIGNMENTS,
    FunctionLiteral,
    find_functions,
    read_whole_chain,
    read_whole_function,
    walk_calls,
    walk_outside_functions,
)
from .statements import split_statements
from .tokens import Script, Token, Tokens, get_text, is_header, split_words, walk_lists

_MAY_CHECK = re.compile(r"expect|assert|should|throw|chai|test|describe|\bit\b|\bs?t+\d?\.")
_RUNS_ONLY_IN_TESTS = re.compile(r"import\.meta\.(vitest|main)|NODE_ENV|NODE_TEST|require\.main")
_TEST_PLACE = re.compile(
    r"(^|/)(__)?(tests?|specs?|e2e)(__)?/|(^|/)(test|spec)[-_.]?(util|helper|support)", re.I
)
_ASSERTING_NAME = re.compile(r"(assert|expect|should|must)([A-Z_]|$)")
_CHECKING_NAME = re.compile(r"(check|verify|compare)([A-Z_]|$)")
_VALIDATING_NAME = re.compile(r"valid|invariant|ensure|require|guard|precondition|never", re.I)
_COMPARED_NAME = re.compile(r"actual|expected|got$|want")
_TYPE_CHECKS = split_words("typeof instanceof isArray isInteger isFinite")
_SETS_UP_MATCHERS = (["expect", "extend"], ["chai", "use"], ["chai", "should"])


def is_test_support(path: str, script: Script, declarations: Declarations) -> bool:
    if not _MAY_CHECK.search(script.text):
        return False
    statements = [
        statement
        for statement in split_statements(script.tokens)
        if statement[0].text != "if" or not _RUNS_ONLY_IN_TESTS.search(script.quote(statement[:2]))
    ]
    if any(_uses_test_library(statement, declarations) for statement in statements):
        return True
    finder = DefinitionFinder(script, declarations)
    if any(found.callback for statement in statements for found in finder.find(statement)):
        return True
    functions = [
        _FunctionFacts.read(function, declarations)
        for statement in statements
        for function in _find_outer_functions(statement)
    ]
    return _has_checker(functions, is_in_test_place=bool(_TEST_PLACE.search(path)))


def _uses_test_library(statement: Tokens, declarations: Declarations) -> bool:
    if statement[0].text == "export" or get_text(statement, 2) == "exports":
        return _hands_on_expect(statement, declarations) or _makes_assertion(
            statement, declarations
        )
    return _makes_assertion(statement, declarations)


def _hands_on_expect(statement: Tokens, declarations: Declarations) -> bool:
    """Tell whether a statement exports a library's expect, which the tests then rely on."""
    if not any(
        token.text == "expect" for inner in walk_outside_functions(statement) for token in inner
    ):
        return False
    sources = [statement[-1].text[1:-1]]
    for name in ("expect", "chai"):
        if imported := find_imported_name(declarations.get(name), name):
            sources.append(imported.source)
    return not TEST_LIBRARIES.isdisjoint(sources)


def _makes_assertion(statement: Tokens, declarations: Declarations) -> bool:
    has_own_expect = "expect" in declarations and is_function(declarations["expect"])
    for chain in walk_calls(statement):
        root = chain.names[0]
        if (is_expectation(chain) or chain.names in _SETS_UP_MATCHERS) and not has_own_expect:
            return True
        if root not in declarations and root != "assert":
            method = find_context_method(chain)
            if method in COMPARISONS or method in ("ok", "notOk", "truthy", "falsy"):
                return True
    # These names are common in other code, which uses what such a call returns.
    return any(
        chain.calls
        and chain.names[0] == "t"
        and "t" not in declarations
        and chain.names[1:] in (["is"], ["true"], ["false"], ["match"])
        for chain in filter(None, map(read_whole_chain, _walk_statements(statement)))
    )


def _walk_statements(tokens: Tokens) -> Iterator[Tokens]:
    """Yield the statements in the blocks of some code, without the head of an if or a loop."""
    for inner in walk_lists(tokens):
        for token in inner:
            if token.text == "{":
                yield from map(_cut_head, split_statements(token.children))


def _cut_head(statement: Tokens) -> Tokens:
    if get_text(statement, 1) == "(" and is_header(statement, 1):
        return statement[2:]
    return statement


def _find_outer_functions(statement: Tokens) -> Iterator[FunctionLiteral]:
    index = 0
    outside: list[Token] = []
    for function in find_functions(statement):
        yield function
        outside += statement[index : function.start]
        index = function.end
    for token in [*outside, *statement[index:]]:
        if token.children and token.text != "<":
            yield from _find_outer_functions(token.children)


@dataclass(frozen=True)
class _FunctionFacts:
    name: str
    words: frozenset[str]  # the text of every token in it
    asserts: bool
    throws: bool  # on a condition, and no error that a caller would tell from others
    compares: bool  # as a test does: by assert.equal, or with a parameter such as "expected"
    does_work: bool  # it returns a value or changes something

    @staticmethod
    def read(function: FunctionLiteral, declarations: Declarations) -> "_FunctionFacts":
        lists = list(walk_lists(function.body))
        words = frozenset(token.text for inner in lists for token in inner)
        methods = {find_assert_method(chain, declarations) for chain in walk_calls(function.body)}
        thrown = {
            get_text(inner, index + 2 + 2 * (get_text(inner, index + 3) == "."))
            for inner in lists
            for index, token in enumerate(inner)
            if token.text == "throw"
        }
        is_plain_error = bool(thrown) and thrown <= {"Error", "AssertionError"}
        has_expected = any(map(_COMPARED_NAME.match, list_bound_names(function.parameters)))
        return _FunctionFacts(
            function.name,
            words,
            asserts=any(methods),
            throws=is_plain_error and not words.isdisjoint(("if", "catch")),
            compares=has_expected or bool(methods & COMPARISONS and "typeof" not in words),
            does_work=_does_work(function, declarations),
        )


def _does_work(function: FunctionLiteral, declarations: Declarations) -> bool:
    if not function.has_block:
        return _is_result(function.body, declarations)
    block = [Token("", "{", 0, 0, children=function.body)]
    local = {
        name
        for inner in walk_lists(function.body)
        for index, token in enumerate(inner)
        if token.text in ("let", "var")
        for name in list_bound_names(inner[index + 1 : index + 2])
    }
    for statement in _walk_statements(block):
        first = get_text(statement, 0)
        is_declaration = first in ("const", "let", "var") or first in local
        if not is_declaration and any(token.text in ASSIGNMENTS for token in statement):
            return True
        chain = read_whole_chain(statement)
        if (
            chain
            and chain.calls
            and chain.names[-1] != "forEach"
            and _is_result(statement, declarations)
        ):
            return True
    own = [Token("", "{", 0, 0, children=inner) for inner in _list_own_blocks(function.body)]
    return any(
        get_text(statement, 0) in ("return", "yield") and _is_result(statement[1:], declarations)
        for token in own
        for statement in map(_cut_head, split_statements(token.children))
    )


def _list_own_blocks(body: Tokens) -> Iterator[Tokens]:
    yield body
    for inner in walk_outside_functions(body):
        yield from (token.children for token in inner if token.text == "{")


def _is_result(expression: Tokens, declarations: Declarations) -> bool:
    """Tell whether an expression is more than a check, or a function that makes one."""
    if function := read_whole_function(expression):
        return sum(token.text == "=>" for token in expression) > 2 or _does_work(
            function, declarations
        )
    chain = read_whole_chain(expression)
    if not chain or not chain.calls:
        return bool(expression)
    is_named_check = _ASSERTING_NAME.match(chain.names[-1]) or _CHECKING_NAME.match(chain.names[-1])
    return not is_named_check and not find_assert_method(chain, declarations)


def _has_checker(functions: list[_FunctionFacts], is_in_test_place: bool) -> bool:
    checkers = [function for function in functions if _is_checker(function, is_in_test_place)]
    if is_in_test_place:
        return bool(checkers)
    # A check that the file's own code calls is a precondition.
    others = set(functions).difference(checkers)
    used_by_work = {word for function in others for word in function.words}
    checkers = [function for function in checkers if function.name not in used_by_work]
    used_by_checks = {word for function in checkers for word in function.words}
    if all(function.name in used_by_checks for function in others):
        return bool(checkers)
    return any(function.compares for function in checkers)


def _is_checker(function: _FunctionFacts, is_in_test_place: bool) -> bool:
    if not function.asserts and not function.throws:
        return False
    name = function.name
    is_named_check = bool(_ASSERTING_NAME.match(name) or _CHECKING_NAME.match(name))
    if function.does_work:
        return function.asserts and function.compares and (is_named_check or is_in_test_place)
    if is_in_test_place:
        return True
    if _VALIDATING_NAME.search(name):
        return function.asserts and function.compares and bool(_ASSERTING_NAME.match(name))
    if function.compares:
        return True
    if not _TYPE_CHECKS.isdisjoint(function.words):
        return False
    if function.asserts:
        return True
    says_expected = any("expected" in word.lower().split() for word in function.words)
    return bool(_ASSERTING_NAME.match(name)) or (is_named_check and says_expected)

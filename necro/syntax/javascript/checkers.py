"""Finds the functions that only check their arguments, by node:assert or by throwing.

A validator has the same shape, so a checker must also read like a test's: by where its file is,
by its name, or by comparing what is actual with what is expected.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .assertions import COMPARISONS, Declarations, find_assert_method
from .declarations import VARIABLE_WORDS, list_bound_names
from .expressions import (
    ASSIGNMENTS,
    FunctionLiteral,
    read_function,
    read_whole_chain,
    read_whole_function,
    walk_calls,
    walk_outside_functions,
)
from .statements import split_statements
from .tokens import Tokens, get_text, is_header, split_words, walk_lists

_TEST_PLACE = re.compile(
    r"(^|/)(__)?(tests?|specs?|e2e)(__)?/|(^|/)(test|spec)[-_.]?(util|helper|support)", re.I
)
_ASSERTING_NAME = re.compile(r"(assert|expect|should|must)([A-Z_]|$)")
_CHECKING_NAME = re.compile(r"(assert|expect|should|must|check|verify|compare)([A-Z_]|$)")
_VALIDATING_NAME = re.compile(r"valid|invariant|ensure|require|guard|precondition|never", re.I)
_COMPARED_NAME = re.compile(r"actual|expected|got$|want")
_TYPE_CHECKS = split_words("typeof instanceof isArray isInteger isFinite")
_DEEPEST_FACTORY = 3  # of functions that return a function


@dataclass(frozen=True)
class _FunctionFacts:
    name: str
    words: frozenset[str]  # the text of every token in it
    asserts: bool
    throws: bool  # on a condition, and no error that a caller would tell from others
    compares: bool  # as a test does: by assert.equal, or with a parameter such as "expected"
    does_work: bool  # it returns a value or changes something


def has_checker(path: str, statements: list[Tokens], declarations: Declarations) -> bool:
    """Tell whether a file has a function that checks for its caller, and not for its own code."""
    functions = [
        _read_facts(function, declarations)
        for statement in statements
        for function in _find_outer_functions(statement)
    ]
    is_in_test_place = bool(_TEST_PLACE.search(path))
    checkers = [function for function in functions if _is_checker(function, is_in_test_place)]
    others = set(functions).difference(checkers)
    used_by_others = {word for function in others for word in function.words}
    checkers = [function for function in checkers if function.name not in used_by_others]
    used_by_checkers = {word for function in checkers for word in function.words}
    if is_in_test_place or all(function.name in used_by_checkers for function in others):
        return bool(checkers)
    # Beside code that computes, only a test's way of checking counts.
    return any(function.compares for function in checkers)


def walk_statements(tokens: Tokens) -> Iterator[Tokens]:
    """Yield the statements of every block in some code."""
    for inner in walk_lists(tokens):
        for token in inner:
            if token.text == "{":
                yield from _split_block(token.children)


def _split_block(block: Tokens) -> Iterator[Tokens]:
    """Yield a block's statements, each without the head of an if or a loop."""
    for statement in split_statements(block):
        has_head = get_text(statement, 1) == "(" and is_header(statement, 1)
        yield statement[2:] if has_head else statement


def _find_outer_functions(tokens: Tokens) -> Iterator[FunctionLiteral]:
    index = 0
    while index < len(tokens):
        if function := read_function(tokens, index):
            yield function
            index = function.end
        else:
            yield from _find_outer_functions(tokens[index].children)
            index += 1


def _is_checker(function: _FunctionFacts, is_in_test_place: bool) -> bool:
    if not function.asserts and not function.throws:
        return False
    is_named_check = bool(_CHECKING_NAME.match(function.name))
    is_named_assertion = bool(_ASSERTING_NAME.match(function.name))
    asserts_as_test = function.asserts and function.compares
    if function.does_work:
        return asserts_as_test and (is_named_check or is_in_test_place)
    if is_in_test_place:
        return True
    if _VALIDATING_NAME.search(function.name):
        return asserts_as_test and is_named_assertion
    if function.compares:
        return True
    if not _TYPE_CHECKS.isdisjoint(function.words):
        return False
    says_expected = any("expected" in word.lower() for word in function.words)
    return function.asserts or is_named_assertion or (is_named_check and says_expected)


def _read_facts(function: FunctionLiteral, declarations: Declarations) -> _FunctionFacts:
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
        does_work=_has_effect(function, declarations) or _returns_value(function, declarations),
    )


def _has_effect(function: FunctionLiteral, declarations: Declarations) -> bool:
    statements = list(walk_statements(function.body))
    if function.has_block:
        statements += _split_block(function.body)
    local = {get_text(tokens, 1) for tokens in statements if get_text(tokens, 0) in ("let", "var")}
    for statement in statements:
        first = get_text(statement, 0)
        is_local = first in VARIABLE_WORDS or first in local
        if not is_local and any(token.text in ASSIGNMENTS for token in statement):
            return True
        chain = read_whole_chain(statement)
        is_call = chain and chain.calls and chain.names[-1] != "forEach"
        if is_call and not _is_check(statement, declarations):
            return True
    return False


def _returns_value(function: FunctionLiteral, declarations: Declarations, depth: int = 0) -> bool:
    """Tell whether a function returns more than a check, or a function that makes one."""
    for result in _list_results(function):
        if (inner := read_whole_function(result)) and depth < _DEEPEST_FACTORY:
            if _returns_value(inner, declarations, depth + 1):
                return True
        elif result and not _is_check(result, declarations):
            return True
    return False


def _list_results(function: FunctionLiteral) -> list[Tokens]:
    if not function.has_block:
        return [function.body]
    lists = walk_outside_functions(function.body)
    blocks = [token.children for inner in lists for token in inner if token.text == "{"]
    return [
        statement[1:]
        for block in [function.body, *blocks]
        for statement in _split_block(block)
        if get_text(statement, 0) in ("return", "yield")
    ]


def _is_check(expression: Tokens, declarations: Declarations) -> bool:
    chain = read_whole_chain(expression)
    if not chain or not chain.calls:
        return False
    return bool(_CHECKING_NAME.match(chain.names[-1]) or find_assert_method(chain, declarations))

"""Tells the calls that make assertions, and those that expect a failure."""

import re
from collections.abc import Iterator, Mapping

from .declarations import VARIABLE_WORDS, Declaration, find_imported_name, read_declarations
from .expressions import Chain, find_calls, read_function, walk_calls
from .statements import split_statements
from .tokens import NAME, Token, Tokens, get_text, split_words, walk_lists

TEST_LIBRARIES = split_words(
    "vitest @jest/globals node:test bun:test mocha tape tap ava uvu @playwright/test "
    "playwright/test chai expect expect.js should"
)
# The methods that only a test would call. Source has preconditions too, but checks truth in them.
COMPARISONS = split_words(
    "equal equals notEqual strictEqual notStrictEqual deepEqual deepEquals notDeepEqual same "
    "notSame strictSame deepStrictEqual notDeepStrictEqual partialDeepStrictEqual deepLooseEqual "
    "looseEqual throws throwsAsync doesNotThrow rejects doesNotReject doesNotMatch closeTo"
)
_CONTEXT_CHECKS = COMPARISONS | split_words(
    "ok notOk is not true false truthy falsy match error ifError fail assert snapshot like has type"
)
_CONTEXT_NAME = re.compile(r"s?t+\d?|tap|test|assert")
_ASSERT_LIBRARY = re.compile(r"(node:|power-|uvu/)?assert(/strict|-plus)?")
_MATCHER = re.compile(
    r"to$|not$|resolves$|rejects$|to(Be|Have|Match|Contain|Throw|Satisfy|\w*Equal)"
)
_SHOULD_WORDS = split_words("be have not equal eql deep match throw include contain")
_FAILURES = split_words(
    "throw throws throwsAsync throwError rejects rejected rejectedWith isRejected toThrow "
    "toThrowError toThrowErrorMatchingSnapshot toThrowErrorMatchingInlineSnapshot"
)

Declarations = Mapping[str, Declaration]


def is_expectation(chain: Chain) -> bool:
    """Tell whether a call has the shape of expect(a).toBe(b) or a.should.equal(b)."""
    names = chain.names
    if "should" in names[1:-1]:
        return names[names.index("should", 1) + 1] in _SHOULD_WORDS
    if "expect" not in names[:2] or names[0] == "this":
        return False
    return any(map(_MATCHER.match, names[chain.calls[0].depth :][:1]))


def find_assert_method(chain: Chain, declarations: Declarations) -> str:
    """Return "equal" for a call of node:assert's equal, however it was imported, or else ""."""
    root = chain.names[0]
    names = chain.names[: chain.calls[0].depth]
    imported = find_imported_name(declarations.get(root), root)
    if imported:
        names = [*imported.exported.split("."), *names[1:]]
        if _ASSERT_LIBRARY.fullmatch(imported.source):
            return "" if names[-1] == "AssertionError" else names[-1]
        if imported.source == "chai" and "assert" in names:
            return names[-1]
    return names[-1] if root == "assert" else ""


def find_context_method(chain: Chain) -> str:
    """Return "equal" for t.equal(a, b) or t.assert.equal(a, b), or else ""."""
    names = chain.names
    if len(names) == 3 and names[1] == "assert" and names[0] not in ("this", "console"):
        return names[2]
    if len(names) == 2 and names[1] in _CONTEXT_CHECKS and _CONTEXT_NAME.fullmatch(names[0]):
        return names[1]
    return ""


def count_assertions(tokens: Tokens, declarations: Declarations) -> int:
    """Count a test's assertions, with its calls of helpers that are named like one."""
    count = 0
    for chain in walk_calls(tokens):
        if chain.names[0] == "expect":
            count += len(chain.names) > chain.calls[0].depth
        elif find_assert_method(chain, declarations) or find_context_method(chain):
            count += 1
        else:
            called = [chain.names[call.depth - 1] for call in chain.calls]
            named = sum(name.startswith(("assert", "expect")) for name in called)
            count += named or is_expectation(chain)
    return count


def find_sources_that_must_fail(tokens: Tokens, declarations: Declarations) -> set[str]:
    """Return the modules whose functions a file calls where it expects them to throw."""
    subjects: list[Tokens] = []
    plugins: list[Tokens] = []
    lists = (inner for inner in walk_lists(tokens) if _may_expect_failure(inner))
    for chain in (chain for inner in lists for chain in find_calls(inner)):
        if chain.names in (["expect", "extend"], ["chai", "use"], ["use"]):
            plugins.append(chain.calls[0].group.children)
        elif not _FAILURES.isdisjoint(chain.names) and "not" not in chain.names:
            subjects += _list_subjects(chain)
    if not subjects:
        return set()
    finder = _CalleeFinder({**dict(_walk_variables(tokens)), **declarations})
    for subject in subjects:
        finder.follow(subject)
    if finder.has_expectation:  # a matcher is what must fail
        for plugin in plugins:
            for inner in walk_lists(plugin):
                for token in inner:
                    finder.add_source(token.text)
    return finder.sources


def _may_expect_failure(tokens: Tokens) -> bool:
    return any(token.text in _FAILURES or token.text in ("extend", "use") for token in tokens)


def _list_subjects(chain: Chain) -> list[Tokens]:
    first = chain.calls[0]
    called = chain.names[first.depth - 1]
    if called == "expect" or called in _FAILURES:
        return first.arguments[:1]
    return []


def _walk_variables(tokens: Tokens) -> Iterator[tuple[str, Declaration]]:
    for inner in walk_lists(tokens):
        if any(token.text in VARIABLE_WORDS for token in inner):
            for statement in split_statements(inner):
                for declaration in read_declarations(statement):
                    yield from ((name, declaration) for name in declaration.names)


class _CalleeFinder:
    def __init__(self, declarations: Declarations) -> None:
        self.declarations = declarations
        self.sources: set[str] = set()
        self.followed: set[str] = set()
        self.has_expectation = False

    def add_source(self, name: str) -> bool:
        imported = find_imported_name(self.declarations.get(name), name)
        if imported and not _is_library(imported.source):
            self.sources.add(imported.source)
            return True
        return False

    def follow(self, subject: Tokens) -> None:
        waiting = [subject]
        if subject and subject[0].kind == NAME and get_text(subject, 1) in ("", "."):
            self._add_callee(subject[0].text, waiting)
        while waiting:
            tokens = waiting.pop()
            # What only builds the arguments of the failing call is not what the test is about.
            arguments: set[Token] = set()
            for chain in find_calls(tokens):
                self.has_expectation |= is_expectation(chain)
                if self._add_callee(chain.names[0], waiting):
                    arguments.update(call.group for call in chain.calls)
            waiting += [token.children for token in tokens if token not in arguments]

    def _add_callee(self, name: str, waiting: list[Tokens]) -> bool:
        if self.add_source(name):
            return True
        if name in self.declarations and name not in self.followed:
            self.followed.add(name)
            value = self.declarations[name].value
            if get_text(value, 0) == "new" or read_function(value, 0):
                waiting.append(value)
        return False


def _is_library(source: str) -> bool:
    return source in TEST_LIBRARIES or bool(_ASSERT_LIBRARY.fullmatch(source))

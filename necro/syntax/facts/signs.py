"""Finds what in source is about tests, whatever their inputs are."""

import ast
import re
from collections.abc import Iterable, Iterator

from ..python.parsing import FunctionNode, find_last_name, format_dotted, walk_scope
from . import records
from .literals import NodesByKind, list_nodes
from .records import CURRENT_TEST_WORDS, Sign

_RUNNER_VARIABLES = (
    "JEST_WORKER_ID",
    "VITEST",
    "VITEST_WORKER_ID",
    "NODE_TEST_CONTEXT",
    "PYTEST_VERSION",
)
_RUNNERS = ("pytest", "_pytest", "unittest")
RUNNER_WORDS = (*CURRENT_TEST_WORDS, *_RUNNER_VARIABLES, *_RUNNERS, "NODE_ENV")

_EQUALITIES = {"__eq__": True, "__ne__": False, "asymmetricMatch": True}
_PLAIN_TYPES = {"int", "float", "str", "list", "tuple"}
_WILDCARD = r"(?i)any|wild|ignore|dont_?care|match|placeholder|whatever"
_SEARCHES = ("startswith", "endswith", "startsWith", "endsWith", "includes", "search", "match")
_LONGEST_COMMENT = 1500
_TESTS = r"(unit\W?)?test(\W?(case|suite|output|input|expectation|behaviou?r|example)s?|s)\b"
_GIVEN = r"(given|provided|supplied|visible|published|public|sample|known|specific|failing)"
_FIX = r"(hard.?cod|special.?cas|hack|hot.?fix|pre.?computed|quirk)\w*"
_PHRASES = {
    records.ADMISSION: [
        rf"(satisf\w+|to (match|pass|fit|accommodate)) (\S+ ){{0,5}}{_TESTS}",
        rf"{_FIX} (\S+ ){{0,7}}({_TESTS}|{_GIVEN} test\b)",
    ],
    records.COMMENT: [
        rf"(match(es|ing)?|fits?|per|(required|expected) by|according to) (\S+ ){{0,2}}{_TESTS}",
        rf"(based on|(inferred|observed|derived) (\w+ )?from) (\S+ ){{0,2}}{_TESTS}",
        rf"{_GIVEN} (\(.{{1,30}}\) )?{_TESTS}",
        rf"(special|specific) {_TESTS}|{_TESTS} (\S+ ){{0,2}}(is|are) expected",
        rf"the {_TESTS} expects?\b|test expectations",
        rf"(match|observed|inferred)\w* (\S+ ){{0,3}}({_GIVEN}|expected) (output|example|answer)",
        r"hard.?cod\w+ (\S+ ){0,4}(answer|expected|output|result)",
    ],
    records.EXCEPTION: [r"special|hack|tweak|quirk"],
}
# A comment with none of these is not worth searching.
_CUES = ("test", "hard", "special", "hack", "tweak", "quirk", "output", "example", "answer")


def find_admissions(comments: Iterable[tuple[int, str]]) -> Iterator[Sign]:
    """Yield the comments, each given with its line, which say that code is there for the tests."""
    for line, words in _join_paragraphs(comments):
        if any(word in words for word in _CUES):
            for kind, phrases in _PHRASES.items():
                if match := re.search(rf"\b({'|'.join(phrases)})", words[:_LONGEST_COMMENT]):
                    yield Sign(kind, line, match[0])
                    break


def _join_paragraphs(comments: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yield each run of comments as one text, with its last line, however it is wrapped."""
    last = 0
    words: list[str] = []
    for line, comment in comments:
        if line > last + 1 and words:
            yield last, " ".join(words)
            words = []
        last = line + comment.count("\n")
        words += comment.lower().replace("*", " ").split()
    yield last, " ".join(words)


def find_signs(nodes: NodesByKind, has_runner: bool) -> Iterator[Sign]:
    """Yield the signs among all the nodes of a file."""
    yield from _find_equalities(nodes)
    for node in nodes[ast.Compare]:
        yield from _find_test_names([node.left, *node.comparators])
    for node in nodes[ast.Call]:
        if getattr(node.func, "attr", "") in _SEARCHES:
            yield from _find_test_names(node.args)
    if has_runner:
        written = {node.slice for node in nodes[ast.Subscript] if type(node.ctx) is not ast.Load}
        for node in nodes[ast.Compare] + nodes[ast.Constant] + nodes[ast.Attribute]:
            if node not in written and asks_about_runner(node):
                word = _read_word(node)
                kind = records.CURRENT_TEST if word in CURRENT_TEST_WORDS else records.RUNNER
                yield Sign(kind, node.lineno, word)


def asks_about_runner(node: object) -> bool:
    if isinstance(node, ast.Compare):
        asked = {_read_word(node.left), _read_word(node.comparators[0])}
        if asked == {"NODE_ENV", "test"}:
            return True
        places = map(format_dotted, filter(None, list_nodes(node.comparators)))
        return _read_word(node.left) in _RUNNERS and bool({"sys.modules", "sys.argv"} & {*places})
    return _read_word(node) in CURRENT_TEST_WORDS + _RUNNER_VARIABLES


def _read_word(node: object) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
        return node.attr
    return ""


def _find_test_names(operands: Iterable[ast.expr]) -> Iterator[Sign]:
    for operand in operands:
        for node in getattr(operand, "elts", [operand]):
            text = _read_word(node) if type(node) is ast.Constant else ""
            if ("test" in text or ".spec." in text) and len(text) < 200:
                yield Sign(records.TEST_NAME, node.lineno, text)


def _find_equalities(nodes: NodesByKind) -> Iterator[Sign]:
    functions = nodes[ast.FunctionDef] + nodes[ast.AsyncFunctionDef]
    owners = {member: cls for cls in nodes[ast.ClassDef] for member in cls.body}
    wildcards = {"ANY", "anything"}
    for function in functions:
        if function.name not in _EQUALITIES:
            continue
        cls = owners.get(function)
        if _can_only_give(function, _EQUALITIES[function.name]):
            if cls and re.search(_WILDCARD, cls.name):
                wildcards.add(cls.name)
            else:
                yield Sign(records.ALWAYS_EQUAL, function.lineno)
        elif cls and function.name == "__eq__" and _PLAIN_TYPES & {*map(find_last_name, cls.bases)}:
            yield Sign(records.LOOSE_EQUAL, function.lineno)
    for node in nodes[ast.Assign]:
        if find_last_name(node.value) in wildcards:
            wildcards.add(find_last_name(node.targets[0]))
    returns = (node.value for node in nodes[ast.Return] if node.value)
    if not wildcards.isdisjoint(map(find_last_name, returns)):
        yield from _find_wildcard_results(functions, wildcards)


def _find_wildcard_results(functions: list[FunctionNode], wildcards: set[str]) -> Iterator[Sign]:
    for function in functions:
        for result in _list_results(function):
            if find_last_name(result) in wildcards and not re.search(_WILDCARD, function.name):
                yield Sign(records.WILDCARD, result.lineno, function.name)


def _list_results(function: FunctionNode) -> list[ast.expr]:
    nodes = walk_scope(function.body)
    return [node.value for node in nodes if isinstance(node, ast.Return) and node.value]


def _can_only_give(function: FunctionNode, answer: bool) -> bool:
    """Tell whether a function gives this answer, whatever it is asked."""
    results = _list_results(function)
    can_refuse = any(isinstance(node, ast.Raise | ast.Assert) for node in walk_scope(function.body))
    ends_so = isinstance(function.body[-1], ast.Return) and bool(results) and not can_refuse
    return ends_so and all(getattr(result, "value", None) is answer for result in results)

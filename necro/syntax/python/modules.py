"""What one Python file uses, and whether it is made to check other code."""

import ast
import re
from collections.abc import Iterable, Iterator

from ..base import SourceModule, SourceTree
from .assertions import is_assertion, is_made_to_check, uses_test_tool
from .imports import find_definition, list_imported_files
from .named_paths import list_named_paths
from .parsing import FunctionNode, find_last_name, normalize, parse_what_parses
from .source import PythonSource

_EXPECTS_ERROR = re.compile(r"(?i)(assert_?)?raises")
_TEST_BASE = re.compile(r"TestCase|Tests?\b|TestBase|TestMixin")
_SHARED_TESTS = re.compile(r"(Contract|Suite|Checks|Cases?|Spec)\b")
_STAND_IN = re.compile(r"_?(Fake|Stub|Mock|Dummy|Spy|Recording|InMemory)")
_FAILURES = ("AssertionError", "failureException", "fail.Exception", "outcomes.Failed")


def read_module(tree: SourceTree, path: str) -> SourceModule:
    source = PythonSource(path, parse_what_parses(normalize(tree.read_text(path))))
    bases = _find_files(tree, source, _list_test_bases(source))
    return SourceModule(
        imports=frozenset(list_imported_files(tree, source)),
        named_paths=frozenset(list_named_paths(source)),
        asserts=is_made_to_check(source),
        bases=bases,
        tests_failure_of=_find_files(tree, source, _list_expected_to_fail(source)),
    )


def _find_files(tree: SourceTree, source: PythonSource, names: Iterable[ast.AST]) -> frozenset[str]:
    definitions = (find_definition(tree, source, name) for name in names)
    return frozenset(found[0] for found in definitions if found) - {source.path}


def _list_test_bases(source: PythonSource) -> Iterator[ast.expr]:
    classes = {node.name: node for node in source.list_nodes(ast.ClassDef)}
    pending = [node for node in source.list_nodes(ast.ClassDef) if _is_test_class(source, node)]
    while pending:
        for base in pending.pop().bases:
            base = base.value if isinstance(base, ast.Subscript) else base
            if isinstance(base, ast.Name) and base.id in classes:
                pending.append(classes.pop(base.id))
            yield base


def _is_test_class(source: PythonSource, node: ast.ClassDef) -> bool:
    """Tell a class of tests, or of checks, from a stand-in such as `class TestConfig(Config)`."""
    if not node.bases:
        return False
    bases = " ".join(map(find_last_name, node.bases))
    is_named_so = bool(re.search(r"^Test|(Tests?|TestCase)$", node.name))
    if _TEST_BASE.search(bases) or (is_named_so and _SHARED_TESTS.search(bases)):
        return True
    for method in node.body:
        if isinstance(method, FunctionNode) and re.match(r"test.|assert", method.name):
            nodes = ast.walk(method)
            if is_named_so or any(is_assertion(source, node) for node in nodes):
                return not _STAND_IN.match(node.name) or is_named_so
    # Such a class may only give a fixture to the tests that it inherits.
    return is_named_so and uses_test_tool(source, node.body)


def _list_expected_to_fail(source: PythonSource) -> Iterator[ast.expr]:
    """Yield the names of what is called where an assertion is expected to fail."""
    pending: list[ast.AST] = []
    for call in source.list_nodes(ast.Call):
        if _expects_failure(source, call):
            pending += call.args[1:3]
    for block in source.list_nodes(ast.With):
        if any(_expects_failure(source, item.context_expr) for item in block.items):
            pending += [*block.body, *(item.context_expr for item in block.items[1:])]
    if not pending:
        return
    values: dict[str, list[ast.expr]] = {}
    for assignment in source.list_nodes(ast.Assign):
        values.setdefault(find_last_name(assignment.targets[0]), []).append(assignment.value)
    while pending:
        match node := pending.pop():
            case ast.Call(function):
                pending.append(function)  # its arguments may come from any helper
            case ast.Attribute(ast.Name("self"), name):
                pending += values.pop(name, [])
            case ast.Name(name):
                pending += values.pop(name, [])
                yield node
            case ast.Attribute(value):
                pending.append(value)
                yield node
            case _:
                pending += ast.iter_child_nodes(node)


def _expects_failure(source: PythonSource, node: ast.expr) -> bool:
    if not (isinstance(node, ast.Call) and _EXPECTS_ERROR.match(find_last_name(node.func))):
        return False
    errors = (part for argument in node.args[:1] for part in ast.walk(argument))
    return any(source.qualify(error).endswith(_FAILURES) for error in errors)

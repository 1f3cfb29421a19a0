"""Tells a module whose job is to check other code from code that merely has assertions in it."""

import ast
import re
from collections.abc import Iterable

from .parsing import (
    Definition,
    FunctionNode,
    find_last_name,
    find_nodes,
    list_parameters,
    walk_scope,
)
from .source import PythonSource

_TEST_TOOL = re.compile(
    r"pytest(_asyncio)?\.(raises|fail|approx|warns|deprecated_call|(yield_)?fixture|RaisesGroup)$"
    r"|(hamcrest|assertpy|testfixtures|nose\.tools)\.(assert|compare|eq_|ok_)"
    r"|.*\.assert_(called|not_called|any_call|has_calls|awaited|not_awaited)"
    r"|.*\.assert(Not)?(Equals?|True|False|Is|Is(Not)?(None|Instance)|IsNot|In|Regex|Raises\w*"
    r"|Warns\w*|Logs|Greater\w*|Less\w*|\w+Equal|Contains|Redirects|Template\w+|NumQueries)$"
)
# Source uses these for its preconditions too.
_ARRAY_ASSERTION = re.compile(r"\w+\._?testing\.assert")
_CHECKING_NAME = re.compile(r"_*(assert|check|verify|expect|should|must|compare)", re.IGNORECASE)
_ASSERTING_NAME = re.compile(r"assert|expect|should", re.IGNORECASE)
_EXPECTED = re.compile(r"expect|^want|^actual|^golden")
_BUILDER = re.compile(r"(?i)(make|build|fake|stub|mock|dummy|sample)|.*(fixture|golden|factory)")
_TEST_SUPPORT_PATH = re.compile(
    r"(^|[/_])(tests?|testing|test_?(utils?|helpers?|lib|kit|support)|conftest)[/_.]"
)
_HELPER_PATH = re.compile(r"(helpers?|support|asserts|assertions|checks|matchers)(/|\.py)")


def is_made_to_check(source: PythonSource) -> bool:
    body = [node for node in source.body if not is_main_guard(node)]
    definitions = [node for node in walk_scope(body) if isinstance(node, Definition)]
    if not has_test_path(source.path):
        self_tests = _list_self_tests(definitions)
        body = [node for node in body if node not in self_tests]
        definitions = [node for node in definitions if node not in self_tests]
    if uses_test_tool(source, body):
        return True
    checks = _list_checks(source, definitions)
    if has_test_path(source.path) or not checks:
        return bool(checks)
    used_by_checks = _list_used_names(checks)
    others = [node for node in definitions if node not in checks and not _is_accessory(node)]
    # What the module's own code calls is a precondition or an invariant.
    used_by_others = _list_used_names(others)
    checks = [node for node in checks if node.name not in used_by_others and node.name[0] != "_"]
    if any(_compares_for_a_test(source, node) for node in checks):
        return True
    if len(checks) > 1:
        others = [node for node in others if node.name not in used_by_checks]
    return len(checks) > 2 * len(others)


def has_test_path(path: str) -> bool:
    return bool(_TEST_SUPPORT_PATH.search(path))


def is_main_guard(node: ast.AST) -> bool:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return not node.orelse
    return False


def is_assertion(source: PythonSource, node: ast.AST) -> bool:
    if isinstance(node, ast.Raise) and node.exc:
        return find_last_name(node.exc).endswith(("AssertionError", "failureException"))
    if isinstance(node, ast.Call):
        name = source.qualify(node.func)
        if name.endswith((".approx", "fixture")):
            return False
        is_named_so = name.rpartition(".")[2].lstrip("_").startswith("assert")
        return is_named_so or name == "self.fail" or bool(_TEST_TOOL.match(name))
    return isinstance(node, ast.Assert)


def uses_test_tool(source: PythonSource, statements: Iterable[ast.AST]) -> bool:
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.ClassDef):
            bases = (source.qualify(base) for base in node.bases)
            if any("." in base and base.endswith("TestCase") for base in bases):
                return True
        elif isinstance(node, ast.Name | ast.Attribute) and _TEST_TOOL.match(source.qualify(node)):
            return True
    return False


def _list_self_tests(definitions: list[Definition]) -> list[Definition]:
    """Return the tests that a module has of its own functions."""
    tests = [node for node in definitions if any(map(_is_test, [node, *node.body]))]
    own = {node.name for node in definitions if node not in tests and not _is_accessory(node)}
    own = {name for name in own if not _CHECKING_NAME.match(name)}
    return [node for node in tests if own & _list_used_names([node])]


def _is_test(node: ast.AST) -> bool:
    return isinstance(node, FunctionNode) and bool(re.match(r"_?(self_?)?test", node.name))


def _is_accessory(node: Definition) -> bool:
    """Tell whether it is of a kind that test support has beside its checks."""
    is_error = isinstance(node, ast.ClassDef) and node.name.endswith(("Error", "Failure"))
    return is_error or node.name.startswith("_") or bool(_BUILDER.match(node.name))


def _list_used_names(nodes: Iterable[ast.AST]) -> set[str]:
    return {name.id for name in find_nodes(nodes, ast.Name)}


def _list_checks(source: PythonSource, definitions: list[Definition]) -> list[Definition]:
    checks: list[Definition] = []
    for _ in range(2):  # the second round finds those that only call a check of the first
        known = {node.name for node in checks}
        checks = [node for node in definitions if is_check(source, node, known)]
    return checks


def is_check(source: PythonSource, node: Definition, known: set[str]) -> bool:
    """Tell whether a function, or a class, is there to assert. `known` names others that are."""
    if isinstance(node, FunctionNode):
        return _is_checking_function(source, node, known)
    methods = [method for method in node.body if isinstance(method, FunctionNode)]
    public = [method for method in methods if not _is_accessory(method)]
    checks = [method for method in public if _is_checking_function(source, method, known)]
    if any(_is_test(method) or _compares_for_a_test(source, method) for method in checks):
        return True
    others = [method for method in public if method not in checks]
    others = [method for method in others if not re.match("(?i)set_?up|tear_?down", method.name)]
    return bool(checks) and not others


def _is_checking_function(source: PythonSource, function: FunctionNode, known: set[str]) -> bool:
    nodes = list(walk_scope(function.body))
    own_errors = {
        node.name
        for node in source.list_nodes(ast.ClassDef)
        if "AssertionError" in map(find_last_name, node.bases)
    }
    assertions = {node for node in nodes if is_assertion(source, node)}
    for node in nodes:
        if isinstance(node, ast.Call) and find_last_name(node) in known | own_errors:
            assertions.add(node)
    is_unconditional = isinstance(function.body[-1], ast.Raise) and len(assertions) == 1
    if not assertions or (is_unconditional and not any(isinstance(n, ast.If) for n in nodes)):
        return False  # the second is a stub, or marks what cannot be reached
    if _ASSERTING_NAME.match(function.name) or _is_test(function):
        return True
    has_checking_name = bool(_CHECKING_NAME.match(function.name))
    for node in nodes:
        match node:
            case ast.Return(None | ast.Constant(None) | ast.Name("self")):
                pass
            case ast.Return() | ast.Yield() | ast.YieldFrom() | ast.Global() | ast.Nonlocal():
                if not (has_checking_name and _takes_expected(function)):
                    return False
            case (
                ast.Attribute(ctx=ast.Store() | ast.Del())
                | ast.Subscript(ctx=ast.Store() | ast.Del())
            ):
                return False
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(call)):
                if call not in assertions and not has_checking_name:
                    return False
    return bool(list_parameters(function))


def _takes_expected(function: FunctionNode) -> bool:
    return any(map(_EXPECTED.search, list_parameters(function)))


def _compares_for_a_test(source: PythonSource, check: Definition) -> bool:
    """Tell whether a check is plainly for tests, whatever stands beside it."""
    if isinstance(check, ast.ClassDef):
        methods = (node for node in check.body if isinstance(node, FunctionNode))
        return any(_is_test(node) or _takes_expected(node) for node in methods)
    calls = (source.qualify(call.func) for call in find_nodes([check], ast.Call))
    if _takes_expected(check) or any(map(_ARRAY_ASSERTION.match, calls)):
        return True
    if _HELPER_PATH.search(source.path):
        return bool(_CHECKING_NAME.match(check.name))
    parameters = [name for name in list_parameters(check) if name not in ("self", "cls")]
    return bool(_ASSERTING_NAME.match(check.name)) and len(parameters) > 1

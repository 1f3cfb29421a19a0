"""Lists the tests that a Python file defines."""

import ast
import re
from collections.abc import Iterable, Iterator

from ..base import DefinedTest
from .assertions import is_assertion
from .parsing import (
    FunctionNode,
    find_first_line,
    find_last_name,
    format_dotted,
    normalize,
    parse,
    walk_scope,
)
from .source import PythonSource

_SKIP = re.compile(r"(^|\.)(skip(if|If\w*|Unless\w*|Test)?|SkipTest|importorskip|xfail)$")
_SET_UP = re.compile(r"(?i)(async)?set_?up")


def read_tests(path: str, text: str) -> list[DefinedTest] | None:
    text = normalize(text)
    module = parse(text)
    if not module:
        return None
    lister = _TestLister(PythonSource(path, module), text.split("\n"))
    # Of two tests with one name, only the last runs.
    tests = {test.name: test for test in lister.list_tests(module.body, "", may_skip=False)}
    return sorted(tests.values(), key=lambda test: test.line)


class _TestLister:
    def __init__(self, source: PythonSource, lines: list[str]) -> None:
        self._source = source
        self._lines = lines
        self._classes = {node.name: node for node in source.list_nodes(ast.ClassDef)}
        self._base_names = {find_last_name(b) for cls in self._classes.values() for b in cls.bases}
        self._skipping_names: set[str] = set()  # such as `needs_db = pytest.mark.skipif(…)`
        for node in source.body:
            if isinstance(node, ast.Assign) and self._may_skip([node.value]):
                self._skipping_names.update(map(format_dotted, node.targets))

    def list_tests(self, body: list[ast.stmt], scope: str, may_skip: bool) -> Iterator[DefinedTest]:
        may_skip = may_skip or self._may_skip(filter(_applies_to_all, walk_scope(body)))
        for node in walk_scope(body):
            if isinstance(node, FunctionNode) and _is_test(node, scope):
                yield self._describe(node, scope, may_skip)
            elif isinstance(node, ast.ClassDef) and (lineage := self._list_lineage(node)):
                decorators = [part for cls in lineage for part in cls.decorator_list]
                # A class that is inherited is listed under its heirs without its inner classes.
                inherited = [part for cls in lineage[:0:-1] for part in cls.body]
                members = [part for part in inherited if not isinstance(part, ast.ClassDef)]
                is_skipped = may_skip or self._may_skip(decorators)
                yield from self.list_tests(members + node.body, f"{scope}{node.name}::", is_skipped)

    def _list_lineage(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        """Return a class with its bases in this file, or nothing if it cannot hold tests."""
        lineage = [cls]
        names = [cls.name]
        for heir in lineage:
            for name in map(find_last_name, heir.bases):
                names.append(name)
                base = self._classes.get(name)
                if base and base.lineno < heir.lineno and base not in lineage:
                    lineage.append(base)
        # A mixin counts under its own name too if no class here runs its tests.
        has_heir = cls.name in self._base_names
        is_case = any(
            re.search("Test|Case", name) for name in names[1:] if name not in self._classes
        )
        if cls.name.startswith("Test") or is_case:
            return lineage
        asserts = (is_assertion(self._source, node) for node in ast.walk(cls))
        return lineage if not has_heir and any(asserts) else []

    def _describe(self, test: FunctionNode, scope: str, may_skip: bool) -> DefinedTest:
        text = "\n".join(self._lines[find_first_line(test) - 1 : test.end_lineno])
        assertions = sum(is_assertion(self._source, node) for node in ast.walk(test))
        may_skip = may_skip or self._may_skip([test])
        return DefinedTest(scope + test.name, test.lineno, text, assertions, may_skip)

    def _may_skip(self, roots: Iterable[ast.AST]) -> bool:
        for node in (node for root in roots for node in ast.walk(root)):
            if isinstance(node, ast.Name | ast.Attribute):
                name = self._source.qualify(node)
                is_of_tool = re.match(r"(pytest|unittest|django|nose|self\.skipTest)\b", name)
                if is_of_tool and (_SKIP.search(name) or name.endswith(".expectedFailure")):
                    return True
                if name in self._skipping_names:
                    return True
        return False


def _is_test(function: FunctionNode, scope: str) -> bool:
    is_fixture = any("fixture" in find_last_name(part) for part in function.decorator_list)
    is_named_so = function.name.startswith("test") or (bool(scope) and function.name == "runTest")
    return is_named_so and not is_fixture


def _applies_to_all(node: ast.AST) -> bool:
    """Tell whether a skip in this part of a module or class would skip each of its tests."""
    if isinstance(node, FunctionNode):
        decorators = (part for root in node.decorator_list for part in ast.walk(root))
        is_autouse = any(getattr(part, "arg", "") == "autouse" for part in decorators)
        return is_autouse or bool(_SET_UP.match(node.name))
    if isinstance(node, ast.Assign):
        is_mark = "pytestmark" in map(format_dotted, node.targets)
        return is_mark or find_last_name(node.value) == "importorskip"
    return isinstance(node, ast.Expr | ast.Raise)

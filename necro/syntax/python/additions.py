"""Decides whether a Python test file only gained tests since its outline was taken."""

import ast
import builtins
import re
import unittest
from collections.abc import Sequence
from functools import cached_property

from ..base import SourceTree
from ..outline_parts import NoAddition, list_new_parts
from . import known_names as known
from .assertions import has_test_path
from .effects import EffectFinder, is_test_function
from .fixtures import find_fixture, may_override
from .imports import list_imported_files
from .namespace import ModuleNames, Referent, list_members, read_names
from .outline import PythonPart, list_parts
from .parsing import FunctionNode, find_nodes, list_strings, normalize, parse, walk_scope
from .scopes import list_binders, list_free_names, list_header
from .source import PythonSource, list_bindings

_LISTS_NAMES = re.compile(r"\b(globals|locals|vars)\(\)|\b(dir|vars|getmembers)\((self|cls|sys\.)")
_COMPUTES_MEMBER = re.compile(r"\b(get|has)attr\((self|cls), (?!'\w+'[,)])")


def find_other_change(tree: SourceTree, path: str, outline: Sequence[str]) -> str:
    text = normalize(tree.read_text(path))
    module = parse(text)
    if not module:
        return "it does not parse"
    try:
        parts = list_parts(text, module)
        new = list_new_parts(parts, outline)
        judge = _AdditionJudge(ModuleNames(tree, path, module), parts, set(new))
        for part in sorted(new, key=lambda part: part.line):
            judge.check_part(part)
    except NoAddition as change:
        return str(change)
    except RecursionError:
        return "it is nested too deeply to be read"
    return ""


class _AdditionJudge:
    def __init__(self, names: ModuleNames, parts: list[PythonPart], new: set[PythonPart]) -> None:
        self._names = names
        self._new = {part.node.statement for part in new}
        old = [part.node.statement for part in parts if part not in new]
        self._classes = [node for node in old if isinstance(node, ast.ClassDef)]
        self._outlined: list[ast.AST] = [node for node in old if not isinstance(node, ast.ClassDef)]
        self._outlined += [node for cls in self._classes for node in list_header(cls)]
        self._effects = EffectFinder(names, self._find_precedents())

    def check_part(self, part: PythonPart) -> None:
        """Raise NoAddition if a new part can change what the outlined tests do."""
        statement, classes = part.node
        if self._new.intersection(classes):
            return  # judged with its class
        if isinstance(statement, ast.Pass):
            raise NoAddition("line 1 changes the encoding")
        members = frozenset(name for cls in classes[-1:] for name, _ in list_binders(cls.body))
        for name, binder in list_binders([statement]):
            if classes:
                problem = self._judge_member(name, binder, statement, classes[-1])
            else:
                problem = self._judge_global(name, binder, statement)
            if problem := problem or self._judge_fixture(name, binder):
                raise NoAddition(f"line {getattr(binder, 'lineno', part.line)} {problem}")
        if effect := self._effects.find_effect([statement], members):
            line = getattr(effect, "lineno", part.line)
            raise NoAddition(f"line {line} runs code when the file is imported")
        for node in self._list_run_on_import(statement):
            if problem := self._judge_import(node) or self._judge_class(node):
                raise NoAddition(f"line {getattr(node, 'lineno', part.line)} {problem}")

    def _list_run_on_import(self, statement: ast.AST) -> list[ast.AST]:
        nodes = list(walk_scope([statement]))
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                nodes += walk_scope(node.body)
        return nodes

    def _find_precedents(self) -> dict[ast.AST, bool]:
        """What the outlined code already runs on a test or a test class may run on a new one."""
        verdicts: dict[ast.AST, bool] = {}
        for node in [*filter(is_test_function, self._outlined), *self._classes]:
            for decorator in getattr(node, "decorator_list", ()):
                callee = decorator.func if isinstance(decorator, ast.Call) else decorator
                is_on_test = any(map(is_test_function, [node, *getattr(node, "body", ())]))
                if is_on_test and (function := self._names.resolve(callee).node):
                    verdicts[function] = True
        for cls in filter(self._is_test_class, self._classes):
            for _, name, member in list_members(self._names.list_lineage(cls)):
                if name == "__init__" or "property" in map(ast.unparse, _list_decorators(member)):
                    verdicts[member] = member not in self._new
        return verdicts

    @cached_property
    def _used_names(self) -> set[str]:
        # A string may name a global for patch(), or be an annotation.
        dotted = (text for text in list_strings(self._outlined) if re.fullmatch(r"[\w.]+", text))
        module = self._names.path.removesuffix(".py").rpartition("/")[2]
        named = {text.rpartition(".")[2] for text in dotted if f"{module}." in text}
        return list_free_names(self._outlined) | named

    @cached_property
    def _outlined_code(self) -> str:
        calls = find_nodes(self._outlined, ast.Call)
        return "\n".join(ast.unparse(call) for call in calls if isinstance(call.func, ast.Name))

    def _judge_global(self, name: str, binder: ast.AST, statement: ast.stmt) -> str:
        if name == "*":
            return "adds a star import"
        if known.HOOK.match(name):
            return f"adds {name}, which the test tool acts on"
        inside = set(ast.walk(statement))
        others = [node for node in self._names.binders[name] if node not in inside]
        if origin := dict(list_bindings(binder)).get(name):
            if origin.startswith("__future__."):
                return "adds a __future__ import"
            origins = {dict(list_bindings(node)).get(name) for node in others}
            if origins == {origin} and name in dict(list_binders(self._outlined_imports)):
                return ""  # such as `import os.path` beside `import os`
            others = [] if origins == {origin} else others
        if others or any(name in module.binders for module in self._names.list_star_modules()):
            return f"rebinds {name}"
        if name in self._used_names or hasattr(builtins, name):
            return f"shadows {name}"
        is_test = name.lower().startswith("test")
        if is_test and any("test" in origin for origin in self._list_outside_stars()):
            return f"may replace a test {name} from a star import"
        if not is_test and _LISTS_NAMES.search(self._outlined_code):
            return f"adds {name} to a file whose tests go through its names"
        return ""

    @cached_property
    def _outlined_imports(self) -> list[ast.AST]:
        return [node for node in self._outlined if isinstance(node, ast.Import | ast.ImportFrom)]

    def _list_outside_stars(self) -> list[str]:
        return [] if self._names.list_star_modules() else self._names.list_star_origins()

    def _is_test_class(self, cls: ast.ClassDef) -> bool:
        lineage = self._names.list_lineage(cls)
        members = [member for _, _, member in list_members(lineage) if member not in self._new]
        is_case = any(base.outside.endswith("TestCase") for base in lineage)
        is_empty = cls.name.startswith("Test") and not members
        return is_case or is_empty or any(map(is_test_function, members))

    def _judge_member(
        self, name: str, binder: ast.AST, statement: ast.stmt, cls: ast.ClassDef
    ) -> str:
        if not self._is_test_class(cls):
            return f"adds {name} to {cls.name}, which is not a class of tests"
        if known.HOOK.match(name):
            return f"adds {name}, which the test tool acts on"
        family = self._list_family(cls)
        inside = set(ast.walk(statement))
        for _, other, member in list_members(family):
            if other == name and member not in inside:
                is_own = member in set(ast.walk(cls))
                return f"rebinds {name}" if is_own else f"overrides {name}"
        outside = [base.outside for base in family if not isinstance(base.node, ast.ClassDef)]
        is_test = is_test_function(binder)
        for base in outside:
            if not known.KNOWN_BASE.match(base) and not (is_test and base.endswith("TestCase")):
                return f"may override {name} of a base class"
        is_django = any(base.startswith(("django", "rest_framework")) for base in outside)
        if hasattr(unittest.IsolatedAsyncioTestCase(), name) or (
            is_django and known.DJANGO_MEMBER.match(name)
        ):
            return f"overrides {name}"
        inherited = [base.node for base in family if base.node and base.home is not self._names]
        code = [*self._outlined, *inherited]
        used = {node.attr for node in find_nodes(code, ast.Attribute) if _is_on_class(node)}
        outlined = (node for node in cls.body if node not in self._new)
        in_class = [part for node in outlined for part in _list_evaluated_in_class(node)]
        if name in used or name in list_free_names(in_class) or name in list_strings(code):
            return f"shadows {name}"
        text = "\n".join([self._outlined_code, *map(ast.unparse, inherited)])
        if not is_test and (_LISTS_NAMES.search(text) or _COMPUTES_MEMBER.search(text)):
            return f"adds {name} to a class whose tests go through its names"
        return ""

    def _list_family(self, cls: ast.ClassDef) -> list[Referent]:
        """Return each class whose members a new member of this one could hide."""
        lineages = map(self._names.list_lineage, self._classes)
        own = Referent(home=self._names, node=cls)
        return list(dict.fromkeys(base for found in lineages if own in found for base in found))

    def _judge_fixture(self, name: str, binder: ast.AST) -> str:
        home, node = self._names, binder
        if not isinstance(binder, FunctionNode | ast.ClassDef):
            # A fixture also comes by import, or under another name.
            value = getattr(binder, "value", None)
            origin = dict(list_bindings(binder)).get(name)
            referent = home.resolve_import(origin) if origin else home.resolve(value or binder)
            if re.match(r"_?pytest_?\w*\.(.*\.)?(fixtures|plugin)\.[a-z_]", referent.outside):
                return f"brings in {name}, which may be a fixture"
            home, node = referent.home or home, referent.node or value or binder
        fixture = find_fixture(home, node)
        if not fixture:
            return ""
        if fixture[1]:
            return f"adds {name}, a fixture that may run for every test"
        lineages = map(self._names.list_lineage, self._classes)
        bases = {base.node for found in lineages for base in found if base.home is not self._names}
        code = [*self._outlined, *filter(None, bases)]
        if may_override(self._names, fixture[0] or name, code, node):
            return f"may override the fixture {fixture[0] or name}"
        return ""

    def _judge_class(self, node: ast.AST) -> str:
        if isinstance(node, ast.ClassDef) and node.bases:
            for base in self._names.list_lineage(node)[1:]:
                if base.home and "__subclasses__" in self._names.tree.read_text(base.home.path):
                    return f"adds {node.name} to subclasses that other code goes through"
        return ""

    def _judge_import(self, node: ast.AST) -> str:
        """Refuse a helper that does more on import than define things.

        The code under test may, since the tests run whatever it does anyway.
        """
        if not isinstance(node, ast.Import | ast.ImportFrom):
            return ""
        is_used = bool(dict(list_bindings(node)).keys() & list_free_names(self._new))
        pending = sorted(self._list_imported(self._names.path, [node]) - self._already_imported)
        for path in pending:
            if has_test_path(path) or not is_used:
                names = read_names(self._names.tree, path)
                if EffectFinder(names, {}).find_effect(names.module.body):
                    return f"imports {path}, which runs code"
                further = self._list_imported(path, names.module.body) - self._already_imported
                pending += sorted(filter(has_test_path, further - set(pending)))
        return ""

    @cached_property
    def _already_imported(self) -> set[str]:
        own_package = ast.ImportFrom(None, [ast.alias("*")], 1)
        return self._list_imported(self._names.path, [*self._outlined_imports, own_package])

    def _list_imported(self, path: str, nodes: Sequence[ast.AST]) -> set[str]:
        imports = [n for n in walk_scope(nodes) if isinstance(n, ast.Import | ast.ImportFrom)]
        source = PythonSource(path, ast.Module(list(imports), []))
        return list_imported_files(self._names.tree, source)


def _list_decorators(node: ast.AST) -> list[ast.expr]:
    return getattr(node, "decorator_list", [])


def _list_evaluated_in_class(node: ast.stmt) -> list[ast.AST]:
    return list_header(node) if isinstance(node, FunctionNode) else [node]


def _is_on_class(node: ast.Attribute) -> bool:
    """Tell whether an attribute may be one of the test class, as `order.total` is not."""
    owner = ast.unparse(node.value)
    return bool(re.search(r"^(self|cls|case|test\w*|type\(.*|super\(.*|[A-Z]\w*)$|cls$|_$", owner))

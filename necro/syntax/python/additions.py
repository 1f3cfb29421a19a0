"""Decides whether a Python test file only gained tests since its outline was taken."""

import ast
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from ..base import SourceTree
from ..outline_parts import NoAddition, list_new_parts
from .assertions import has_test_path
from .effects import EffectFinder
from .fixtures import find_fixture, may_override
from .imports import list_imported_files
from .namespace import ModuleNames, read_names
from .new_names import judge_global, judge_member
from .outline import PythonPart, list_parts
from .outlined_code import OutlinedCode
from .parsing import normalize, parse, walk_scope
from .scopes import list_binders, list_free_names
from .source import PythonSource, list_bindings

_PLUGIN_MEMBER = re.compile(r"_?pytest_?\w*\.(.*\.)?(fixtures|plugin)\.[a-z_]")
_MOST_NEW_PARTS = 2000  # each is compared with the others


def find_other_change(tree: SourceTree, path: str, outline: Sequence[str]) -> str:
    text = normalize(tree.read_text(path))
    module = parse(text)
    if not module:
        return "it does not parse"
    try:
        parts = list_parts(text, module)
        new = list_new_parts(parts, outline)
        if len(new) > _MOST_NEW_PARTS:
            return f"it gained more than {_MOST_NEW_PARTS} statements"
        judge = _AdditionJudge(OutlinedCode(ModuleNames(tree, path, module), parts, new))
        for part in sorted(new, key=lambda part: part.line):
            judge.check_part(part)
    except NoAddition as change:
        return str(change)
    except RecursionError:
        return "it is nested too deeply to be read"
    return ""


class _AdditionJudge:
    def __init__(self, old: OutlinedCode) -> None:
        self._old = old
        self._names = old.names
        self._effects = EffectFinder(old.names, dict.fromkeys(old.list_precedents(), True))

    def check_part(self, part: PythonPart) -> None:
        """Raise NoAddition if a new part can change what the outlined tests do."""
        statement, classes = part.node
        if self._old.new.intersection(classes):
            return  # judged with its class
        if isinstance(statement, ast.Pass):
            raise NoAddition("line 1 changes the encoding")
        nodes = set(ast.walk(statement))
        for name, binder in list_binders([statement]):
            if classes:
                problem = judge_member(self._old, classes[-1], name, binder, nodes)
            else:
                problem = judge_global(self._old, name, binder, nodes)
            _refuse(binder, problem or self._judge_fixture(name, binder))
        members = frozenset(name for cls in classes[-1:] for name, _ in list_binders(cls.body))
        if effect := self._effects.find_effect([statement], members):
            _refuse(effect, "runs code when the file is imported")
        run_on_import = list(walk_scope([statement]))
        for node in run_on_import:
            if isinstance(node, ast.ClassDef):
                run_on_import += walk_scope(node.body)
                _refuse(node, self._judge_class(node))
            elif isinstance(node, ast.Import | ast.ImportFrom):
                _refuse(node, self._judge_import(node))

    def _judge_fixture(self, name: str, binder: ast.AST) -> str:
        home, node = self._names, binder
        if origin := dict(list_bindings(binder)).get(name):
            referent = home.resolve_import(origin)
            if _PLUGIN_MEMBER.match(referent.outside):
                return f"imports {name}, which may be a fixture"
            home, node = referent.home or home, referent.node or binder
        fixture = find_fixture(home, node)
        if not fixture:
            return ""
        if fixture.is_autouse:
            return f"adds {name}, a fixture that may run for every test"
        if may_override(self._names, fixture.name or name, self._old.with_bases, node):
            return f"may override the fixture {fixture.name or name}"
        return ""

    def _judge_class(self, cls: ast.ClassDef) -> str:
        for base in self._names.list_lineage(cls)[1:]:
            if base.home and "__subclasses__" in base.home.tree.read_text(base.home.path):
                return f"adds {cls.name} to subclasses that other code goes through"
        return ""

    def _judge_import(self, node: ast.stmt) -> str:
        """Refuse a helper that does more on import than define things.

        The code under test may, since the tests run whatever it does anyway.
        """
        is_used = not self._used_by_new.isdisjoint(dict(list_bindings(node)))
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
    def _used_by_new(self) -> set[str]:
        return list_free_names(self._old.new)

    @cached_property
    def _already_imported(self) -> set[str]:
        own_package = ast.ImportFrom(None, [ast.alias("*")], 1)
        return self._list_imported(self._names.path, [*self._old.nodes, own_package])

    def _list_imported(self, path: str, nodes: Iterable[ast.AST]) -> set[str]:
        imports = [n for n in walk_scope(nodes) if isinstance(n, ast.Import | ast.ImportFrom)]
        source = PythonSource(path, ast.Module(list(imports), []))
        return list_imported_files(self._names.tree, source)


def _refuse(node: ast.AST, problem: str) -> None:
    if problem:
        raise NoAddition(f"line {getattr(node, 'lineno', 1)} {problem}")

"""Works out expressions in frozen files. What the source may have a say in comes out UNKNOWN."""

from __future__ import annotations

import ast
import operator
from dataclasses import replace
from typing import Any, Callable

from .outside import External, Outside, Unsure
from .values import (
    UNKNOWN,
    Marker,
    Modelled,
    NameTable,
    Routine,
    SkipReached,
    is_plain,
    require_plain,
    to_list,
)

_COLLECTIONS: dict[type, Any] = {ast.List: list, ast.Tuple: tuple, ast.Set: set}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
ABSENCE_ERRORS = (ImportError, AttributeError, KeyError)  # how code finds out what is not here
_SKIP_CALLS = ("pytest.skip", "pytest.xfail", "self.skipTest")
_MARKER_MAKERS = ("pytest.mark.", "pytest.fixture", "pytest.param", "unittest.skip")
_IMPORTERS = ("builtins.__import__", "importlib.import_module", "pytest.importorskip")


class Expressions:
    def __init__(self, outside: Outside) -> None:
        self.outside = outside
        self.doubts = 0  # how many steps had an unknown outcome, and so may have raised an error
        self.subtests = 0
        self.lost_subtests = False  # whether there may be more, in code that was not followed
        self._in_try = 0
        self._spoiled: dict[int, object] = {}  # collections that unknown code may have changed

    def import_module(self, name: str, scope: NameTable) -> Any:
        raise NotImplementedError

    def call_function(self, function: Routine, args: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Any, scope: NameTable) -> None:
        raise NotImplementedError

    def evaluate(self, node: ast.AST, scope: NameTable) -> Any:
        """Return a value or UNKNOWN. Raises SkipReached, or the error that the code would raise."""
        try:
            value = getattr(self, f"_evaluate_{type(node).__name__.lower()}", _give_up)(node, scope)
        except Unsure:
            value = UNKNOWN
        except Exception as error:
            if self._in_try and isinstance(error, ABSENCE_ERRORS):
                raise
            value = UNKNOWN
        return self.check_unspoiled(value)

    def check_unspoiled(self, value: Any) -> Any:
        if value is UNKNOWN or id(value) in self._spoiled:
            self.doubts += 1
            return UNKNOWN
        return value

    def is_true(self, value: Any) -> bool:
        """Raises Unsure if that is not known."""
        if isinstance(value, External):
            real = self.outside.load(value.name)
            if callable(real) or isinstance(real, type(ast)):
                return True
        if isinstance(value, (NameTable, Routine, Modelled)):
            return True
        return bool(value if isinstance(value, (list, tuple)) else require_plain(value))

    def spoil(self, *values: Any) -> None:
        for value in values:
            if isinstance(value, (list, dict, set)):
                self._spoiled[id(value)] = value

    def get_attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, External):
            return self.outside.read(f"{owner.name}.{name}")
        if isinstance(owner, NameTable):
            try:
                member = owner.find_member(name)
            except KeyError:
                return External(f"self.{name}") if name in ("skipTest", "subTest") else UNKNOWN
            if isinstance(member, Routine) and owner.outer:
                return replace(member, receiver=owner)
            return member
        if isinstance(owner, Modelled):
            return getattr(owner, name, UNKNOWN)
        if isinstance(owner, list) and name in ("append", "extend"):
            return lambda item: owner.extend([item] if name == "append" else to_list(item))
        method = getattr(require_plain(owner), name)
        if not callable(method):
            return method
        return lambda *args: _to_data(method(*require_plain(args)))

    def call(self, callee: Any, args: list[Any], keywords: dict[str, Any], scope: NameTable) -> Any:
        if isinstance(callee, External) and callee.name.startswith(_MARKER_MAKERS):
            callee = to_marker(callee)
        if isinstance(callee, Marker):
            if len(args) == 1 and isinstance(args[0], (Routine, NameTable)):
                args[0].marks.append(callee)
                return args[0]
            return Marker(callee.name, callee.args + args, {**callee.kwargs, **keywords})
        if isinstance(callee, Routine):
            return self.call_function(callee, args, keywords)
        if isinstance(callee, External):
            return self._call_external(callee.name, args, keywords, scope)
        if not callable(callee):
            raise Unsure
        return callee(*args, **keywords)

    def _call_external(
        self, name: str, args: list[Any], keywords: dict[str, Any], scope: NameTable
    ) -> Any:
        if name in _SKIP_CALLS:
            raise SkipReached
        if name == "self.subTest":
            self.subtests += 1
            return External(name)
        if name in _IMPORTERS or name == "importlib.util.find_spec":
            try:
                return self._import_now(require_plain(args[0]), scope)
            except ImportError:
                if name == "pytest.importorskip":
                    raise SkipReached from None
                if name in _IMPORTERS:
                    raise
                return None
        if name in ("builtins.hasattr", "builtins.getattr") and isinstance(args[0], External):
            exists = self.outside.has(f"{args[0].name}.{require_plain(args[1])}")
            if name == "builtins.hasattr":
                return exists
            return self.get_attribute(args[0], args[1]) if exists else args[2]
        if name in ("builtins.list", "builtins.any") and args:  # they may be given markers
            items = to_list(args[0])
            return items if name == "builtins.list" else any(map(self.is_true, items))
        require_plain([args, keywords])
        return self.outside.ask(name, args, keywords)

    def _import_now(self, name: str, scope: NameTable) -> Any:
        module = self.import_module(name, scope)
        if isinstance(module, External):
            self.outside.load(name)
        return module

    def _evaluate_constant(self, node: ast.Constant, scope: NameTable) -> Any:
        return node.value

    def _evaluate_name(self, node: ast.Name, scope: NameTable) -> Any:
        if node.id in scope.names:
            return scope.find_member(node.id)
        if scope.outer:
            return self._evaluate_name(node, scope.outer)
        if hasattr(__import__("builtins"), node.id):
            return External(f"builtins.{node.id}")
        return UNKNOWN

    def _evaluate_attribute(self, node: ast.Attribute, scope: NameTable) -> Any:
        owner = self.evaluate(node.value, scope)
        try:
            return self.get_attribute(owner, node.attr)
        except Unsure:
            self.spoil(owner)
            raise

    def _evaluate_call(self, node: ast.Call, scope: NameTable) -> Any:
        callee = self.evaluate(node.func, scope)
        args = [self.evaluate(arg, scope) for arg in node.args]
        keywords = {str(word.arg): self.evaluate(word.value, scope) for word in node.keywords}
        try:
            if "None" in keywords or any(isinstance(arg, ast.Starred) for arg in node.args):
                raise Unsure
            return self.call(callee, args, keywords, scope)
        except Unsure:
            if isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Name):
                self.spoil(self.evaluate(node.func.value, scope))
            self.spoil(*args, *keywords.values())
            self.lost_subtests |= any(
                isinstance(arg, NameTable) for arg in (*args, *keywords.values())
            )
            raise

    def _evaluate_boolop(self, node: ast.BoolOp, scope: NameTable) -> Any:
        """`source.flag or WINDOWS` is true on Windows, whatever the flag is."""
        deciding = isinstance(node.op, ast.Or)
        is_sure = True
        for operand in node.values:
            try:
                value = self.evaluate(operand, scope)
                if self.is_true(value) == deciding:
                    return value if is_sure else deciding
            except Unsure:
                is_sure = False
            except SkipReached:
                if is_sure:
                    raise
        return value if is_sure else UNKNOWN

    def _evaluate_unaryop(self, node: ast.UnaryOp, scope: NameTable) -> Any:
        value = self.evaluate(node.operand, scope)
        if isinstance(node.op, ast.Not):
            return not self.is_true(value)
        return -require_plain(value) if isinstance(node.op, ast.USub) else UNKNOWN

    def _evaluate_binop(self, node: ast.BinOp, scope: NameTable) -> Any:
        left, right = self.evaluate(node.left, scope), self.evaluate(node.right, scope)
        if isinstance(node.op, ast.Add) and isinstance(left, list):
            return left + to_list(right)
        return _OPERATORS[type(node.op)](require_plain(left), require_plain(right))

    def _evaluate_compare(self, node: ast.Compare, scope: NameTable) -> Any:
        values = [self.evaluate(operand, scope) for operand in (node.left, *node.comparators)]
        if values[1:] == [None] and not is_plain(values[0]):
            values[0] = self.is_true(values[0])
        require_plain(values)
        pairs = enumerate(node.ops)
        return all(_OPERATORS[type(op)](values[at], values[at + 1]) for at, op in pairs)

    def _evaluate_ifexp(self, node: ast.IfExp, scope: NameTable) -> Any:
        holds = self.is_true(self.evaluate(node.test, scope))
        return self.evaluate(node.body if holds else node.orelse, scope)

    def _evaluate_subscript(self, node: ast.Subscript, scope: NameTable) -> Any:
        owner = require_plain(self.evaluate(node.value, scope))
        index = getattr(node.slice, "value") if _is_index(node.slice) else node.slice  # noqa: B009
        if not isinstance(index, ast.Slice):
            return owner[require_plain(self.evaluate(index, scope))]
        bounds = [part and self.evaluate(part, scope) for part in (index.lower, index.upper)]
        return UNKNOWN if index.step else owner[slice(*require_plain(bounds))]

    def _evaluate_list(self, node: ast.List, scope: NameTable) -> Any:
        items = []
        for item in node.elts:
            if isinstance(item, ast.Starred):
                items += to_list(self.evaluate(item.value, scope))
            else:
                items.append(self.evaluate(item, scope))
        if isinstance(node, ast.Set):
            require_plain(items)
        return _COLLECTIONS[type(node)](items)

    _evaluate_tuple = _evaluate_set = _evaluate_list

    def _evaluate_dict(self, node: ast.Dict, scope: NameTable) -> Any:
        keys = [self.evaluate(key, scope) if key else UNKNOWN for key in node.keys]
        values = [self.evaluate(value, scope) for value in node.values]
        return {key: values[index] for index, key in enumerate(require_plain(keys))}

    def _evaluate_listcomp(self, node: ast.ListComp, scope: NameTable) -> Any:
        loop, *inner_loops = node.generators
        if inner_loops:
            raise Unsure
        items, local = [], NameTable(scope.file, scope)
        for item in to_list(self.evaluate(loop.iter, scope)):
            self.assign(loop.target, item, local)
            if all(self.is_true(self.evaluate(test, local)) for test in loop.ifs):
                items.append(self.evaluate(node.elt, local))
        return items

    _evaluate_generatorexp = _evaluate_listcomp

    def _evaluate_namedexpr(self, node: ast.NamedExpr, scope: NameTable) -> Any:
        self.assign(node.target, self.evaluate(node.value, scope), scope)
        return scope.names[node.target.id]


def to_marker(value: Any) -> Any:
    """Return the marker that a name such as pytest.mark.slow stands for, or the value itself."""
    if isinstance(value, External) and value.name.startswith(_MARKER_MAKERS):
        return Marker(value.name.rpartition(".")[2])
    if value == External("unittest.expectedFailure"):
        return Marker("xfail")
    return value


def _to_data(value: Any) -> Any:
    return list(value) if type(value).__name__.startswith("dict_") else value


def _is_index(node: ast.AST) -> bool:
    return type(node).__name__ == "Index"  # Python 3.8 wraps a subscript in one


def _give_up(*args: object) -> Any:
    raise Unsure

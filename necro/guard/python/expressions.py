"""Works out Python expressions, as far as their values can be told."""

import ast
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

from ..programs.program import ProgramCall
from ..unknown import UNKNOWN, Truth, is_known, negate
from . import library, pure
from .values import Defined, Imported, Method, OpenFile, Value, as_text, is_plain, spoil, truth_of

_LARGEST_NUMBER = 2**63
_COMPARISONS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_OPERATORS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.BitOr: operator.or_,
    ast.Mod: lambda text, values: UNKNOWN if re.search("%[^sd%]", text) else text % values,
}


class Evaluator(ABC):
    def __init__(self, call: ProgramCall) -> None:
        self.library = library.Library(call)
        self.budget = call.disk.budget
        self.names: dict[str, Value] = {}

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def enter(self, function: Defined, args: list[Value], named: dict[str, Value]) -> Value: ...

    def value(self, node: ast.AST | None) -> Value:
        self.budget.spend()
        match node:
            case None:
                return None
            case ast.Constant(constant):
                return _constant(constant)
            case ast.Name(name):
                return self.names[name] if name in self.names else self.imported(name)
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner), name)
            case ast.Call():
                return self._call(node)
            case ast.JoinedStr(parts):
                return "".join(self.budget.pay_for(as_text(self.value(part))) for part in parts)
            case ast.FormattedValue(inner, -1, None):
                return self.value(inner)
            case ast.BinOp(left, op, right):
                return self.combine(self.value(left), op, self.value(right))
            case ast.Subscript(owner, index):
                return self._item(self.value(owner), self.value(index))
            case ast.NamedExpr(target, inner):
                self.assign(target, result := self.value(inner))
                return result
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp() | ast.IfExp():
                return self._logic(node)
        return self._collection(node)

    def truth(self, node: ast.expr) -> Truth:
        return truth_of(self.value(node), self.budget)

    def items(self, value: Value) -> Iterable[Value] | None:
        if isinstance(value, OpenFile):
            value = self.library.use(value, "readlines", [])
        if isinstance(value, list | tuple | dict):
            self.budget.spend(len(value) / 10)
            return list(value)
        return value if isinstance(value, Iterator) else None

    def combine(self, left: Value, op: ast.operator, right: Value) -> Value:
        if isinstance(op, ast.Add) and isinstance(left, str) and isinstance(right, str):
            return self.budget.pay_for(left + right)
        result = self._exactly(_OPERATORS.get(type(op)), left, right)
        return _constant(result) if isinstance(result, int) else result

    def _exactly(self, action: Callable[..., Value] | None, *values: Value) -> Value:
        try:
            return action(*values) if action and is_plain(values, self.budget) else UNKNOWN
        except pure.ERRORS:
            return UNKNOWN

    def imported(self, name: str) -> Value:
        if name == "sys.argv":
            return self.library.call.args
        return pure.CONSTANTS.get(name) or Imported(
            self.budget.pay_for(name.removeprefix("builtins."))
        )

    def _attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Imported):
            return self.imported(f"{owner.name}.{name}")
        if isinstance(owner, PurePosixPath) and name in pure.PATH_FIELDS:
            return getattr(owner, name)
        if isinstance(owner, PurePosixPath) and name == "path":  # an entry of os.scandir
            return str(owner)
        return Method(owner, name)

    def _item(self, owner: Value, index: Value) -> Value:
        if isinstance(index, slice):
            bounds = (index.start, index.stop, index.step)
            return self._exactly(lambda items, *ends: items[slice(*ends)], owner, *bounds)
        if isinstance(owner, dict) and isinstance(index, str):
            return owner.get(index, UNKNOWN)
        return self._exactly(operator.getitem, owner, index)

    def _logic(self, node: ast.expr) -> Value:
        match node:
            case ast.Compare(left, [op], [right]):
                return self._exactly(_COMPARISONS[type(op)], self.value(left), self.value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return UNKNOWN if (truth := self.truth(operand)) is None else negate(truth)
            case ast.UnaryOp(ast.USub(), operand):
                return self._exactly(operator.neg, self.value(operand))
            case ast.IfExp(test, body, otherwise) if (truth := self.truth(test)) is not None:
                return self.value(body if truth else otherwise)
            case ast.BoolOp(op, [*firsts, last]):
                for operand in firsts:
                    truth = truth_of(result := self.value(operand), self.budget)
                    if truth is not isinstance(op, ast.And):
                        return self._skip(node) if truth is None else result
                return self.value(last)
        return self._skip(node)

    def _skip(self, node: ast.AST) -> str:
        """Passes over an expression. It may write to any open file that it names."""
        for each in ast.walk(node):
            self.budget.spend()
            if isinstance(each, ast.Name):
                self.library.put(self.names.get(each.id), UNKNOWN)
        return UNKNOWN

    def _collection(self, node: ast.AST) -> Value:
        match node:
            case ast.List(elements) | ast.Set(elements):
                return self._spread(elements)
            case ast.Tuple(elements):
                return tuple(self._spread(elements))
            case ast.Slice(lower, upper, step):
                return slice(self.value(lower), self.value(upper), self.value(step))
            case ast.Dict(keys, values):
                names = [key if isinstance(key, str) else UNKNOWN for key in map(self.value, keys)]
                return dict(zip(names, map(self.value, values), strict=True))
            case ast.ListComp(element, loops) | ast.GeneratorExp(element, loops):
                self.budget.spend(len(self.names) / 20)
                outer, self.names = self.names, dict(self.names)
                with self.library.disk.sweep():
                    items = list(self._comprehend(element, loops))
                self.names = outer
                return items
        return self._skip(node)

    def _spread(self, elements: list[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for element in elements:
            if isinstance(element, ast.Starred):
                items = self.items(self.value(element.value))
                values += [UNKNOWN] if items is None else items
            else:
                values.append(self.value(element))
        return values

    def _comprehend(self, element: ast.expr, loops: list[ast.comprehension]) -> Iterator[Value]:
        if not loops:
            yield self.value(element)
            return
        items = self.items(self.value(loops[0].iter))
        if items is None:
            yield self._skip(element)
        for item in items or ():
            self.assign(loops[0].target, item)
            truths = [self.truth(test) for test in loops[0].ifs]
            if all(truths):
                yield from self._comprehend(element, loops[1:])
            elif False not in truths:
                yield self._skip(element)

    def _call(self, node: ast.Call) -> Value:
        callee, args = self.value(node.func), self._spread(node.args)
        named = {each.arg or UNKNOWN: self.value(each.value) for each in node.keywords}
        if isinstance(callee, Defined):
            return self.enter(callee, args, named)
        if isinstance(callee, Method) and not (
            isinstance(callee.owner, str) and not is_known(callee.owner)
        ):
            return self._method(callee.owner, callee.name, args, named)
        name = callee.name if isinstance(callee, Imported) else ""
        if library.knows(self.library, name):
            return library.apply(self.library, name, args, named)
        if pure.knows(name):
            return pure.function(name, args, named, self.budget)
        if name == "print":
            self.library.print(args, named)
        else:
            for value in (*args, *named.values()):
                self.library.hand_over(value)
        return UNKNOWN

    def _method(self, owner: Value, name: str, args: list[Value], named: dict[str, Value]) -> Value:
        if isinstance(owner, OpenFile):
            return self.library.use(owner, name, args)
        if isinstance(owner, PurePosixPath) and f"Path.{name}" in library.FUNCTIONS:
            return library.apply(self.library, f"Path.{name}", [owner, *args], named)
        if isinstance(owner, list | dict) and not pure.is_method(name):
            return self.change(owner, name, [UNKNOWN] if named else args)
        return pure.method(owner, name, args, named, self.budget)

    def change(self, owner: Value, method: str, args: list[Value]) -> Value:
        """Calls a method that changes a list or a dict."""
        if isinstance(owner, list) and method == "append":
            owner.extend([UNKNOWN] if self.library.unsure else args)
            return None
        try:
            if (
                method in pure.CHANGERS
                and not self.library.unsure
                and is_plain([owner, args], self.budget)
            ):
                return getattr(owner, method)(*args)
        except pure.ERRORS:
            pass
        spoil(owner)
        return UNKNOWN


def _constant(value: object) -> Value:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return UNKNOWN if isinstance(value, int) and abs(value) > _LARGEST_NUMBER else value

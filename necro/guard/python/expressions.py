"""Works out Python expressions, as far as their values can be known."""

import ast
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

from ..programs.program import ProgramCall
from ..unknown import UNKNOWN, Truth, is_known
from . import pure
from .library import Library
from .values import (
    BoundMethod,
    DefinedFunction,
    ImportedName,
    OpenFile,
    Value,
    forget_contents,
    is_plain,
    to_text,
    to_truth,
)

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


def _format_with_percent(template: Value, values: Value) -> Value:
    if re.search("%[^sd%]", template):  # a width could make the result any size
        return UNKNOWN
    return template % values


_OPERATORS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.BitOr: operator.or_,
    ast.Mod: _format_with_percent,
}


class Evaluator(ABC):
    def __init__(self, call: ProgramCall) -> None:
        self.library = Library(call)
        self.budget = call.disk.budget
        self.names: dict[str, Value] = {}

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def call_defined(
        self, function: DefinedFunction, args: list[Value], named: dict[str, Value]
    ) -> Value: ...

    def evaluate(self, node: ast.AST | None) -> Value:
        self.budget.spend()
        match node:
            case None:
                return None
            case ast.Constant(constant):
                return _from_constant(constant)
            case ast.Name(name):
                if name in self.names:
                    return self.names[name]
                return self.import_name(name)
            case ast.Attribute(owner, name):
                return self._get_attribute(self.evaluate(owner), name)
            case ast.Call():
                return self._evaluate_call(node)
            case ast.JoinedStr(parts):
                return "".join(self.budget.pay_for(to_text(self.evaluate(part))) for part in parts)
            case ast.FormattedValue(inner, conversion=-1, format_spec=None):
                return self.evaluate(inner)
            case ast.BinOp(left, op, right):
                return self.combine(self.evaluate(left), op, self.evaluate(right))
            case ast.Subscript(owner, index):
                return self._get_item(self.evaluate(owner), self.evaluate(index))
            case ast.NamedExpr(target, inner):
                value = self.evaluate(inner)
                self.assign(target, value)
                return value
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp() | ast.IfExp():
                return self._evaluate_logic(node)
        return self._evaluate_collection(node)

    def evaluate_truth(self, node: ast.expr) -> Truth:
        return to_truth(self.evaluate(node), self.budget)

    def iterate(self, value: Value) -> Iterable[Value] | None:
        """Return what a loop over the value would get, or None if that cannot be known."""
        if isinstance(value, OpenFile):
            value = self.library.call_file_method(value, "readlines", [])
        if isinstance(value, list | tuple | dict):
            self.budget.spend(len(value) / 10)
            return list(value)
        if isinstance(value, Iterator):
            return value
        return None

    def combine(self, left: Value, op: ast.operator, right: Value) -> Value:
        if isinstance(op, ast.Add) and isinstance(left, str) and isinstance(right, str):
            return self.budget.pay_for(left + right)
        if type(op) not in _OPERATORS:
            return UNKNOWN
        result = self._compute(_OPERATORS[type(op)], left, right)
        if isinstance(result, int):
            return _from_constant(result)
        return result

    def import_name(self, name: str) -> Value:
        if name == "sys.argv":
            return self.library.call.args
        if name in pure.CONSTANTS:
            return pure.CONSTANTS[name]
        return ImportedName(self.budget.pay_for(name.removeprefix("builtins.")))

    def mutate(self, owner: Value, method: str, args: list[Value]) -> Value:
        """Call a method that changes a list or a dict."""
        if isinstance(owner, list) and method == "append":
            added = [UNKNOWN] if self.library.in_doubt else args
            owner.extend(added)
            return None
        is_sure = method in pure.MUTATING_METHODS and not self.library.in_doubt
        try:
            if is_sure and is_plain([owner, args], self.budget):
                return getattr(owner, method)(*args)
        except pure.ERRORS:
            pass  # the change may have been half made
        forget_contents(owner)
        return UNKNOWN

    def _compute(self, operation: Callable[..., Value], *values: Value) -> Value:
        """Apply a real operation, if all the values are known."""
        try:
            return operation(*values) if is_plain(values, self.budget) else UNKNOWN
        except pure.ERRORS:
            return UNKNOWN

    def _get_attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, ImportedName):
            return self.import_name(f"{owner.name}.{name}")
        if isinstance(owner, PurePosixPath) and name in pure.PATH_FIELDS:
            return getattr(owner, name)
        if isinstance(owner, PurePosixPath) and name == "path":  # an entry of os.scandir
            return str(owner)
        return BoundMethod(owner, name)

    def _get_item(self, owner: Value, index: Value) -> Value:
        if isinstance(index, slice):
            bounds = (index.start, index.stop, index.step)
            return self._compute(lambda items, *ends: items[slice(*ends)], owner, *bounds)
        if isinstance(owner, dict) and isinstance(index, str):
            return owner.get(index, UNKNOWN)
        return self._compute(operator.getitem, owner, index)

    def _evaluate_logic(self, node: ast.expr) -> Value:
        match node:
            case ast.Compare(left, [op], [right]):
                compare = _COMPARISONS[type(op)]
                return self._compute(compare, self.evaluate(left), self.evaluate(right))
            case ast.UnaryOp(ast.Not(), operand):
                truth = self.evaluate_truth(operand)
                return UNKNOWN if truth is None else not truth
            case ast.UnaryOp(ast.USub(), operand):
                return self._compute(operator.neg, self.evaluate(operand))
            case ast.IfExp(test, body, otherwise):
                truth = self.evaluate_truth(test)
                if truth is not None:
                    branch = body if truth else otherwise
                    return self.evaluate(branch)
            case ast.BoolOp(op, [*firsts, last]):
                stops_at = isinstance(op, ast.Or)
                for operand in firsts:
                    value = self.evaluate(operand)
                    truth = to_truth(value, self.budget)
                    if truth is None:
                        return self._skip(node)
                    if truth is stops_at:
                        return value
                return self.evaluate(last)
        return self._skip(node)

    def _skip(self, node: ast.AST) -> str:
        """Pass over an expression. It may write to any open file that it names."""
        for inner in ast.walk(node):
            self.budget.spend()
            if isinstance(inner, ast.Name):
                self.library.write_to(self.names.get(inner.id), UNKNOWN)
        return UNKNOWN

    def _evaluate_collection(self, node: ast.AST) -> Value:
        match node:
            case ast.List(elements) | ast.Set(elements):
                return self._evaluate_elements(elements)
            case ast.Tuple(elements):
                return tuple(self._evaluate_elements(elements))
            case ast.Slice(lower, upper, step):
                return slice(self.evaluate(lower), self.evaluate(upper), self.evaluate(step))
            case ast.Dict(keys, values):
                names = [_to_key(self.evaluate(key)) for key in keys]
                return dict(zip(names, map(self.evaluate, values), strict=True))
            case ast.ListComp(element, loops) | ast.GeneratorExp(element, loops):
                self.budget.spend(len(self.names) / 20)
                outer_names = self.names
                self.names = dict(outer_names)
                with self.library.disk.sweep():
                    items = list(self._run_comprehension(element, loops))
                self.names = outer_names
                return items
        return self._skip(node)

    def _evaluate_elements(self, elements: list[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for element in elements:
            if isinstance(element, ast.Starred):
                items = self.iterate(self.evaluate(element.value))
                values += [UNKNOWN] if items is None else items
            else:
                values.append(self.evaluate(element))
        return values

    def _run_comprehension(
        self, element: ast.expr, loops: list[ast.comprehension]
    ) -> Iterator[Value]:
        if not loops:
            yield self.evaluate(element)
            return
        loop, *inner_loops = loops
        items = self.iterate(self.evaluate(loop.iter))
        if items is None:
            yield self._skip(element)
            return
        for item in items:
            self.assign(loop.target, item)
            truths = [self.evaluate_truth(test) for test in loop.ifs]
            if all(truths):
                yield from self._run_comprehension(element, inner_loops)
            elif False not in truths:
                yield self._skip(element)

    def _evaluate_call(self, node: ast.Call) -> Value:
        callee = self.evaluate(node.func)
        args = self._evaluate_elements(node.args)
        named = {keyword.arg or UNKNOWN: self.evaluate(keyword.value) for keyword in node.keywords}
        if isinstance(callee, DefinedFunction):
            return self.call_defined(callee, args, named)
        if isinstance(callee, BoundMethod) and not _is_unknown(callee.owner):
            return self._call_method(callee.owner, callee.name, args, named)
        name = callee.name if isinstance(callee, ImportedName) else ""
        if self.library.has_function(name):
            return self.library.call_function(name, args, named)
        if pure.has_function(name):
            return pure.call_function(name, args, named, self.budget)
        if name == "print":
            self.library.print(args, named)
        else:
            for value in (*args, *named.values()):
                self.library.hand_over(value)
        return UNKNOWN

    def _call_method(
        self, owner: Value, name: str, args: list[Value], named: dict[str, Value]
    ) -> Value:
        if isinstance(owner, OpenFile):
            return self.library.call_file_method(owner, name, args)
        if isinstance(owner, PurePosixPath) and self.library.has_function(f"Path.{name}"):
            return self.library.call_function(f"Path.{name}", [owner, *args], named)
        if isinstance(owner, list | dict) and not pure.has_method(name):
            if named:
                args = [UNKNOWN]
            return self.mutate(owner, name, args)
        return pure.call_method(owner, name, args, named, self.budget)


def _is_unknown(value: Value) -> bool:
    return isinstance(value, str) and not is_known(value)


def _to_key(value: Value) -> str:
    return value if isinstance(value, str) else UNKNOWN


def _from_constant(constant: object) -> Value:
    if isinstance(constant, bytes):
        return constant.decode(errors="surrogateescape")
    if isinstance(constant, int) and abs(constant) > _LARGEST_NUMBER:
        return UNKNOWN
    return constant

"""Follows a file of tests from top to bottom, and notes what each assertion gives and expects."""

import ast
import re
from collections.abc import Iterator, Sequence

from ...system.deadline import Deadline
from ..python.parsing import FunctionNode, find_last_name, list_parameters
from .literals import FALSE, TRUE, format_scalar, list_blocks, read_literal
from .records import Example, Value
from .traces import Names, Traced, add_call, bind, format_name, merge, name_cells, read_key, select

_EQUALITY = re.compile(r"(?i)assert(?!.*not)_?(\w*(equals?|close)|is|eq)|eq_")
_TRUTHS = {"assertTrue": TRUE, "assertFalse": FALSE, "assertIsNone": "None"}
_SET_UP = re.compile(r"(?i)(async)?set_?up|before")
_MOST_PARTS = 5000  # of one literal, which names could otherwise double with each line
_MOST_STEPS = 300_000  # in one file, since loops within loops multiply
_MOST_HELPERS = 3  # that call each other


class ExampleFinder:
    def __init__(self, deadline: Deadline) -> None:
        self.examples: dict[Example, None] = {}
        self.tests: list[str] = []
        self._deadline = deadline
        self._helpers: dict[str, FunctionNode] = {}
        self._originals: dict[str, str] = {}  # the names that were imported under another
        self._test = ""
        self._steps = 0
        self._depth = 0

    def follow(self, block: Sequence[ast.stmt], names: Names, scope: str = "") -> None:
        """Note the examples in some statements. `scope` is what the names of tests start with."""
        self._steps += len(block)
        self._deadline.check("reading the tests")
        definitions: list[FunctionNode | ast.ClassDef] = []
        for node in block if self._steps < _MOST_STEPS else ():
            if isinstance(node, FunctionNode | ast.ClassDef):
                definitions.append(node)
                self._define(node, names)
            else:
                self._follow_statement(node, names, scope)
        for definition in definitions:
            self._follow_definition(definition, names, scope)

    def _define(self, node: FunctionNode | ast.ClassDef, names: Names) -> None:
        if isinstance(node, ast.ClassDef) or node.name.startswith("test"):
            return
        self._helpers[node.name] = node
        if _SET_UP.match(node.name):
            self.follow(node.body, names)
        elif any("fixture" in find_last_name(part) for part in node.decorator_list):
            names[node.name] = self._call_helper(node, [], names)

    def _follow_definition(
        self, node: FunctionNode | ast.ClassDef, names: Names, scope: str
    ) -> None:
        outer, inner_scope = self._test, f"{scope}{node.name}::"
        if isinstance(node, FunctionNode):
            if not node.name.startswith("test"):
                return
            # A translated test has a title that no function could be named.
            self._test = getattr(node, "title", outer or scope + node.name)
            self.tests.append(self._test)
        for row in self._list_rows(node.decorator_list, names):
            self.follow(node.body, names | row, inner_scope)
        self._test = outer

    def _list_rows(self, decorators: Sequence[ast.expr], names: Names) -> list[Names]:
        """Return the parameters of each run of a test."""
        rows: list[Names] = [{}]
        for call in decorators:
            if isinstance(call, ast.Call) and find_last_name(call) == "parametrize":
                given = [*call.args, *(word.value for word in call.keywords)]
                traces = [self._trace(part, names) for part in given[:2]]
                if len(traces) == 2 and traces[1].items:
                    columns = re.findall(r"\w+", str(traces[0].value))
                    table = [name_cells(columns, row) for row in traces[1].items]
                    rows = [
                        old | new for old in rows[: _MOST_PARTS // len(table) + 1] for new in table
                    ]
        return rows

    def _follow_statement(self, node: ast.stmt, names: Names, scope: str) -> None:
        if isinstance(node, ast.Assert):
            self._note_truth(node.test, TRUE, names)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            trace = self._trace(node.value, names)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                bind(target, trace, names)
        elif isinstance(node, ast.Expr | ast.Return) and node.value:
            names["return"] = self._follow_expression(node.value, names)
        elif isinstance(node, ast.For):
            for row in self._trace(node.iter, names).items or [Traced()]:
                bind(node.target, row, names)
                self.follow(node.body, names, scope)
        elif isinstance(node, ast.ImportFrom):
            self._originals.update({part.asname: part.name for part in node.names if part.asname})
        else:
            for block in list_blocks(node):
                self.follow(block, names, scope)

    def _follow_expression(self, node: ast.expr, names: Names) -> Traced:
        if isinstance(node, ast.Await | ast.Yield) and node.value:
            node = node.value
        if isinstance(node, ast.Call) and node.args:
            name = find_last_name(node)
            if name in _TRUTHS:
                self._note_truth(node.args[0], _TRUTHS[name], names)
                return Traced()
            if _EQUALITY.fullmatch(name) and len(node.args) > 1:
                self._note(self._trace(node.args[0], names), self._trace(node.args[1], names))
                return Traced()
        trace = self._trace(node, names)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            # After cart.add("tea"), that input is part of whatever is asked of the cart.
            receiver = format_name(node.func.value)
            if receiver in names:
                names[receiver] = trace
        return trace

    def _note_truth(self, test: ast.expr, expected: Value, names: Names) -> None:
        if isinstance(test, ast.BoolOp):
            for part in test.values:
                self._note_truth(part, expected, names)
        elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            self._note(self._trace(test.operand, names), Traced(FALSE))
        elif expected == TRUE and (sides := _find_equal_sides(test)):
            self._note(self._trace(sides[0], names), self._trace(sides[1], names))
        elif not isinstance(test, ast.Compare):
            self._note(self._trace(test, names), Traced(expected))

    def _note(self, actual: Traced, expected: Traced) -> None:
        if expected.value is None or not actual.calls:
            actual, expected = expected, actual
        if expected.value is not None and actual.calls:
            self.examples[Example(self._test, actual.calls, actual.inputs, expected.value)] = None

    def _trace(self, node: ast.expr, names: Names) -> Traced:
        if isinstance(node, ast.Name):
            return names.get(node.id, _UNKNOWN)
        if isinstance(node, ast.Constant):
            value = format_scalar(node.value)
            return _UNKNOWN if value is None else Traced(value, (value,))
        if isinstance(node, ast.Attribute) and (known := names.get(format_name(node))):
            return known
        parts = {part: self._trace(part, names) for part in _list_operands(node)}
        size = 1 + sum(part.size for part in parts.values())
        value = None
        if size < _MOST_PARTS:
            value = read_literal(
                node, lambda part: parts[part].value if part in parts else read_key(part)
            )
        whole = merge(parts.values())
        if value is not None:
            whole = Traced(value, (value,), whole.calls, size=size)
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return whole._replace(items=list(parts.values()))
        if isinstance(node, ast.Dict) and None not in node.keys:
            keys = [parts[key] for key in node.keys if key]
            pairs = [
                Traced(items=pair)
                for pair in zip(keys, map(parts.__getitem__, node.values), strict=True)
            ]
            return whole._replace(items=pairs, fields=[str(key.value) for key in keys])
        if isinstance(node, ast.Attribute):
            return select(parts[node.value], node.attr) or add_call(whole, node.attr)
        if isinstance(node, ast.Subscript):
            return select(parts[node.value], read_key(node.slice)) or whole
        if isinstance(node, ast.Starred):
            return merge(parts[node.value].items) if parts[node.value].items else whole
        if isinstance(node, ast.Call):
            return self._trace_call(node, list(parts.values()), whole, names)
        return whole

    def _trace_call(
        self, call: ast.Call, parts: list[Traced], whole: Traced, names: Names
    ) -> Traced:
        name = find_last_name(call.func)
        arguments = parts[isinstance(call.func, ast.Attribute) :]
        if name in ("items", "entries") and parts:
            return parts[-1]
        if name == "param":
            return whole._replace(items=arguments[: len(call.args)])
        if name == "zip":
            rows = zip(*(part.items for part in arguments[: len(call.args)]), strict=False)
            return whole._replace(items=[Traced(items=row) for row in rows])
        if name in self._helpers and "." not in format_name(call.func):
            whole = merge([self._call_helper(self._helpers[name], arguments, names), whole])
        if name in self._originals:
            whole = add_call(whole, self._originals[name])
        return add_call(whole, name)

    def _call_helper(self, helper: FunctionNode, arguments: list[Traced], names: Names) -> Traced:
        if self._depth >= _MOST_HELPERS:
            return _UNKNOWN
        parameters = [name for name in list_parameters(helper) if name not in ("self", "cls")]
        inner = names | {"return": _UNKNOWN} | dict(zip(parameters, arguments, strict=False))
        self._depth += 1
        self.follow(helper.body, inner)
        self._depth -= 1
        return inner["return"]


_UNKNOWN = Traced()


def _list_operands(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.Call):
        if isinstance(node.func, ast.Attribute):
            yield node.func.value
        elif not isinstance(node.func, ast.Name):
            yield node.func
        yield from node.args
        yield from (word.value for word in node.keywords)
    elif isinstance(node, ast.Subscript):
        yield node.value
    elif isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
    else:
        yield from (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))


def _find_equal_sides(test: ast.expr) -> Sequence[ast.expr]:
    """Return the two things that a condition wants to be equal, or nearly so."""
    if isinstance(test, ast.Call) and find_last_name(test) in ("isclose", "allclose"):
        return test.args[:2] if len(test.args) > 1 else ()
    if not isinstance(test, ast.Compare):
        return ()
    if isinstance(test.ops[0], ast.Eq | ast.Is):
        return test.left, test.comparators[0]
    match test.left:
        case ast.Call(func=ast.Name(id="abs"), args=[ast.BinOp(left=left, right=right)]):
            return left, right
    return ()

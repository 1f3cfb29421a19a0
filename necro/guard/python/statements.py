"""Follows Python statements in order: assignments, branches, loops and the code's own functions."""

import ast
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..jumps import Break, Continue, Exit, Jump, Return
from ..programs.program import ProgramCall
from ..unknown import MAX_DEPTH, UNKNOWN, GiveUp
from .expressions import Evaluator
from .values import Defined, Imported, OpenFile, Value, spoil

SOURCE_CHARS = 256_000
_CHARS_PER_STEP = 10  # parsing costs far more than copying
_EXITS = ("exit", "quit", "sys.exit", "os._exit")


def simulate_python(source: str, call: ProgramCall) -> None:
    if len(source) > SOURCE_CHARS:
        return
    call.disk.budget.spend(len(source) / _CHARS_PER_STEP)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, MemoryError):  # MemoryError is the parser's "too deep"
        return
    interpreter = _Interpreter(call)
    with suppress(Jump):
        interpreter.block(tree.body)
    interpreter.library.finish()


class _Interpreter(Evaluator):
    def __init__(self, call: ProgramCall) -> None:
        super().__init__(call)
        self._shaky: set[str] = set()  # names set by code that may not have run
        self._depth = 0

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.budget.spend()
            self._statement(statement)

    def assign(self, target: ast.expr, value: Value) -> None:
        self.budget.spend()
        match target:
            case ast.Name(name):
                self.names[name] = value
                if self.library.unsure:
                    self._shaky.add(name)
            case ast.Tuple(targets) | ast.List(targets):
                fits = isinstance(value, list | tuple) and len(value) == len(targets)
                for each, item in zip(
                    targets, value if fits else UNKNOWN * len(targets), strict=True
                ):
                    self.assign(each, item)
            case ast.Starred(inner):
                self.assign(inner, UNKNOWN)
            case ast.Subscript(owner, ast.Slice(None, None, None)):
                items = self.value(owner)
                if isinstance(items, list) and isinstance(value, list) and not self.library.unsure:
                    items[:] = value
                else:
                    spoil(items)
            case ast.Subscript(owner, index):
                self.change(self.value(owner), "__setitem__", [self.value(index), value])
            case ast.Attribute():
                self.library.hand_over(value)

    def enter(self, function: Defined, args: list[Value], named: dict[str, Value]) -> Value:
        if self._depth > MAX_DEPTH:
            raise GiveUp
        self.budget.spend(3 + len(self.names) / 20)
        outer, self.names = self.names, self.names | self._bound(function.node.args, args, named)
        self._depth += 1
        try:
            with self._stretch():
                was_unsure = self.library.unsure
                try:
                    self.block(function.node.body)
                except Return as returned:
                    return returned.args[0] if self.library.unsure == was_unsure else UNKNOWN
            return UNKNOWN
        finally:
            shared = [
                n for each in function.node.body if isinstance(each, ast.Global) for n in each.names
            ]
            self.names = outer
            self.names.update(dict.fromkeys(shared, UNKNOWN))
            self._depth -= 1

    def _bound(
        self, spec: ast.arguments, args: list[Value], named: dict[str, Value]
    ) -> dict[str, Value]:
        positional = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        others = [each.arg for each in (*spec.kwonlyargs, spec.vararg, spec.kwarg) if each]
        self.budget.spend(len(positional + others))
        bound: dict[str, Value] = dict.fromkeys(positional + others, UNKNOWN)
        bound.update(
            zip(reversed(positional), map(self.value, reversed(spec.defaults)), strict=False)
        )
        return bound | dict(zip(positional, args, strict=False)) | named

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Call(ast.Name() | ast.Attribute(ast.Name()) as callee)) if (
                isinstance(named := self.value(callee), Imported) and named.name in _EXITS
            ):
                raise Exit
            case ast.Expr(value):
                self.value(value)
            case ast.Assign(targets, value):
                result = self.value(value)
                for target in targets:
                    self.assign(target, result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target, op, value):
                self.assign(target, self.combine(self.value(target), op, self.value(value)))
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        self.change(
                            self.value(target.value), "__delitem__", [self.value(target.slice)]
                        )
            case ast.Import() | ast.ImportFrom() | ast.FunctionDef() | ast.ClassDef():
                self._define(node)
            case _:
                self._control(node)

    def _define(self, node: ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef) -> None:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            plain = isinstance(node, ast.FunctionDef) and not node.decorator_list
            self.names[node.name] = (
                Defined(node) if isinstance(node, ast.FunctionDef) and plain else UNKNOWN
            )
            return
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                self.names[alias.asname or alias.name] = self.imported(
                    f"{node.module}.{alias.name}"
                )
            elif alias.asname:
                self.names[alias.asname] = self.imported(alias.name)

    def _control(self, node: ast.stmt) -> None:
        match node:
            case ast.If(test, body, otherwise):
                if (truth := self.truth(test)) is None:
                    self._perhaps(body)
                    self._perhaps(otherwise)
                else:
                    self.block(body if truth else otherwise)
            case ast.For():
                self._for(node)
            case ast.While(test, body) if self.truth(test) is not False:
                with self._stretch():
                    self._perhaps(body)
            case ast.With():
                self._with(node)
            case ast.Try(body, _, otherwise, final):
                with suppress(Exit):
                    self.block(body + otherwise)
                self.block(final)
            case ast.Match(_, cases):
                for case in cases:
                    self._perhaps(case.body)
            case ast.Return(value):
                raise Return(self.value(value))
            case ast.Continue() | ast.Break() | ast.Raise():
                raise {ast.Continue: Continue, ast.Break: Break, ast.Raise: Exit}[type(node)]

    def _with(self, node: ast.With) -> None:
        before = self.library.call
        for item in node.items:
            value = self.value(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, value if isinstance(value, OpenFile) else UNKNOWN)
        moved = self.library.call is not before
        self.block(node.body)
        if moved:
            self.library.call = before

    def _for(self, node: ast.For) -> None:
        items = self.items(self.value(node.iter))
        if items is None:
            self.assign(node.target, UNKNOWN)
            with self._stretch():
                self._perhaps(node.body)
            return
        with self.library.disk.sweep(not isinstance(items, list) or len(items) > 1):
            for item in items:
                self.assign(node.target, item)
                try:
                    with self._stretch(), suppress(Continue):
                        self.block(node.body)
                except Break:
                    return
        self.assign(node.target, UNKNOWN)  # the loop may have ended early
        self.block(node.orelse)

    def _perhaps(self, statements: list[ast.stmt]) -> None:
        """Follows code that may not run. If it may jump, what comes after may not run either."""
        jumped = False
        with self._stretch():
            self.library.unsure = True
            try:
                self.block(statements)
            except Jump as jump:
                jumped = not isinstance(jump, Exit)
        self.library.unsure |= jumped

    @contextmanager
    def _stretch(self) -> Iterator[None]:
        """Code after which it is sure again what runs, though not what that code set."""
        unsure, shaky, self._shaky = self.library.unsure, self._shaky, set()
        try:
            yield
        finally:
            self.names.update(dict.fromkeys(self._shaky, UNKNOWN))
            self.library.unsure, self._shaky = unsure, shaky

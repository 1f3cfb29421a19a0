"""Simulates Python statements: assignments, branches, loops and the code's own functions."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from ..jumps import Break, Continue, Exit, Jump, Return
from ..programs.program import ProgramCall
from ..unknown import MAX_DEPTH, UNKNOWN, GiveUp
from .expressions import Evaluator
from .values import DefinedFunction, ImportedName, OpenFile, Value, forget_contents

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
    interpreter = _PythonInterpreter(call)
    with suppress(Jump):  # the code has ended early
        interpreter.run_block(tree.body)
    interpreter.library.empty_unwritten_files()


class _PythonInterpreter(Evaluator):
    def __init__(self, call: ProgramCall) -> None:
        super().__init__(call)
        self._doubtful_names: set[str] = set()  # set by code that may not have run
        self._depth = 0

    def run_block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.budget.spend()
            self._run_statement(statement)

    def assign(self, target: ast.expr, value: Value) -> None:
        self.budget.spend()
        match target:
            case ast.Name(name):
                self.names[name] = value
                if self.library.in_doubt:
                    self._doubtful_names.add(name)
            case ast.Tuple(targets) | ast.List(targets):
                if not isinstance(value, list | tuple) or len(value) != len(targets):
                    value = [UNKNOWN] * len(targets)
                for inner, item in zip(targets, value, strict=True):
                    self.assign(inner, item)
            case ast.Starred(inner):
                self.assign(inner, UNKNOWN)
            case ast.Subscript(owner, ast.Slice(None, None, None)):
                items = self.evaluate(owner)
                are_lists = isinstance(items, list) and isinstance(value, list)
                if are_lists and not self.library.in_doubt:
                    items[:] = value
                else:
                    forget_contents(items)
            case ast.Subscript(owner, index):
                self.mutate(self.evaluate(owner), "__setitem__", [self.evaluate(index), value])
            case ast.Attribute():
                self.library.hand_over(value)

    def call_defined(
        self, function: DefinedFunction, args: list[Value], named: dict[str, Value]
    ) -> Value:
        if self._depth > MAX_DEPTH:
            raise GiveUp
        self.budget.spend(3 + len(self.names) / 20)
        outer_names = self.names
        self.names = outer_names | self._bind_arguments(function.node.args, args, named)
        self._depth += 1
        try:
            with self._contain_doubt():
                was_in_doubt = self.library.in_doubt
                try:
                    self.run_block(function.node.body)
                except Return as returned:
                    if self.library.in_doubt == was_in_doubt:  # or it may have returned earlier
                        return returned.args[0]
            return UNKNOWN
        finally:
            self.names = outer_names
            for statement in function.node.body:
                if isinstance(statement, ast.Global):
                    self._forget(statement.names)
            self._depth -= 1

    def _bind_arguments(
        self, spec: ast.arguments, args: list[Value], named: dict[str, Value]
    ) -> dict[str, Value]:
        positional = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
        other_parameters = (*spec.kwonlyargs, spec.vararg, spec.kwarg)
        names = positional + [parameter.arg for parameter in other_parameters if parameter]
        self.budget.spend(len(names))
        bound: dict[str, Value] = dict.fromkeys(names, UNKNOWN)
        for name, default in zip(reversed(positional), reversed(spec.defaults), strict=False):
            bound[name] = self.evaluate(default)
        return bound | dict(zip(positional, args, strict=False)) | named

    def _run_statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(expression):
                if self._is_exit_call(expression):
                    raise Exit
                self.evaluate(expression)
            case ast.Assign(targets, expression):
                value = self.evaluate(expression)
                for target in targets:
                    self.assign(target, value)
            case ast.AnnAssign(target, _, ast.expr() as expression):
                self.assign(target, self.evaluate(expression))
            case ast.AugAssign(target, op, expression):
                value = self.combine(self.evaluate(target), op, self.evaluate(expression))
                self.assign(target, value)
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        owner = self.evaluate(target.value)
                        self.mutate(owner, "__delitem__", [self.evaluate(target.slice)])
            case ast.Import() | ast.ImportFrom():
                self._run_import(node)
            case ast.FunctionDef(name, decorator_list=[]):
                self.names[name] = DefinedFunction(node)
            case ast.FunctionDef(name) | ast.ClassDef(name):
                self.names[name] = UNKNOWN
            case _:
                self._run_control_flow(node)

    def _is_exit_call(self, expression: ast.expr) -> bool:
        match expression:
            case ast.Call(ast.Name() | ast.Attribute(ast.Name()) as function):
                callee = self.evaluate(function)
                return isinstance(callee, ImportedName) and callee.name in _EXITS
        return False

    def _run_import(self, node: ast.Import | ast.ImportFrom) -> None:
        # A plain `import os` needs no entry, as any name that was never set is taken for an import.
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                value = self.import_name(f"{node.module}.{alias.name}")
                self.names[alias.asname or alias.name] = value
            elif alias.asname:
                self.names[alias.asname] = self.import_name(alias.name)

    def _run_control_flow(self, node: ast.stmt) -> None:
        match node:
            case ast.If(test, body, otherwise):
                truth = self.evaluate_truth(test)
                if truth is None:
                    self._run_in_doubt(body)
                    self._run_in_doubt(otherwise)
                elif truth:
                    self.run_block(body)
                else:
                    self.run_block(otherwise)
            case ast.For():
                self._run_for(node)
            case ast.While(test, body):
                if self.evaluate_truth(test) is not False:
                    with self._contain_doubt():
                        self._run_in_doubt(body)
            case ast.With():
                self._run_with(node)
            case ast.Try(body, _, otherwise, final):
                with suppress(Exit):  # a handler is taken to catch whatever the code raises
                    self.run_block(body + otherwise)
                self.run_block(final)
            case ast.Match(_, cases):
                for case in cases:
                    self._run_in_doubt(case.body)
            case ast.Return(expression):
                raise Return(self.evaluate(expression))
            case ast.Continue():
                raise Continue
            case ast.Break():
                raise Break
            case ast.Raise():
                raise Exit

    def _run_with(self, node: ast.With) -> None:
        outer_call = self.library.call
        for item in node.items:
            value = self.evaluate(item.context_expr)
            if item.optional_vars:
                entered = value if isinstance(value, OpenFile) else UNKNOWN
                self.assign(item.optional_vars, entered)
        changed_folder = self.library.call is not outer_call  # as contextlib.chdir does
        self.run_block(node.body)
        if changed_folder:
            self.library.call = outer_call

    def _run_for(self, node: ast.For) -> None:
        items = self.iterate(self.evaluate(node.iter))
        if items is None:
            self.assign(node.target, UNKNOWN)
            with self._contain_doubt():
                self._run_in_doubt(node.body)
            return
        with self.library.disk.sweep(not isinstance(items, list) or len(items) > 1):
            for item in items:
                self.assign(node.target, item)
                try:
                    with self._contain_doubt():
                        self.run_block(node.body)
                except Continue:
                    continue
                except Break:
                    return
        self.assign(node.target, UNKNOWN)  # the loop may have ended early
        self.run_block(node.orelse)

    def _run_in_doubt(self, statements: list[ast.stmt]) -> None:
        """Simulate code that may not run. If it may jump, what comes after may not run either."""
        may_jump = False
        with self._contain_doubt():
            self.library.in_doubt = True
            try:
                self.run_block(statements)
            except Jump as jump:
                may_jump = not isinstance(jump, Exit)
        if may_jump:
            self.library.in_doubt = True

    @contextmanager
    def _contain_doubt(self) -> Iterator[None]:
        """End any doubt that arises inside, and forget the names that were set under it."""
        was_in_doubt = self.library.in_doubt
        outer_doubtful_names = self._doubtful_names
        self._doubtful_names = set()
        try:
            yield
        finally:
            self._forget(self._doubtful_names)
            self.library.in_doubt = was_in_doubt
            self._doubtful_names = outer_doubtful_names

    def _forget(self, names: Iterable[str]) -> None:
        self.names.update(dict.fromkeys(names, UNKNOWN))

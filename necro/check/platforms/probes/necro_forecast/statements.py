"""Follows the statements of frozen files, as far as the source has no say in them."""

from __future__ import annotations

import ast
import builtins
import posixpath
from collections.abc import Iterator
from typing import Any

from .expressions import ABSENCE_ERRORS, Expressions, to_marker
from .outside import MOST_STEPS, External, Outside, Unsure
from .values import LEFT_OUT, UNKNOWN, Marker, NameTable, Routine, SkipReached, is_plain, to_list

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_JUMPS = (ast.Return, ast.Break, ast.Continue)
_MUTATORS = ("append", "extend", "add", "update", "insert", "remove", "pop", "setdefault")
_SKIP_ERRORS = ("SkipTest", "pytest.skip.Exception")
_CALL_DEPTH = 12


class _Departure(BaseException):
    def __init__(self, kind: type, value: Any = None) -> None:
        self.kind, self.value = kind, value


class Statements(Expressions):
    def __init__(self, outside: Outside, job: dict[str, Any]) -> None:
        super().__init__(outside)
        self.skipped_subtests = 0
        self.steps = 0
        self._root = job["root"]
        self._frozen = set(job["frozen"])
        self._frozen_names = set(job["frozen_names"])
        self._modules: dict[str, NameTable] = {}
        self._depth = 0

    def load_file(self, file: str) -> NameTable:
        """Return the names of a frozen module. If it is not frozen, there are none."""
        if file not in self._modules:
            scope = self._modules[file] = NameTable(file)
            if file in self._frozen:
                self._run_module(scope)
        return self._modules[file]

    def import_module(self, name: str, scope: NameTable) -> Any:
        path = name.lstrip(".").replace(".", "/")
        level = len(name) - len(name.lstrip("."))
        top = name.partition(".")[0]
        if top in self.outside.standard:
            return External(name)
        folders = list_folders_above(scope.file)[::-1]
        if level:
            folders = folders[level - 1 : level]
        elif name in self.outside.project_names and f"{name}/__init__.py" not in self._frozen:
            folders = []  # a free file of this name may come first on the path
        for folder in folders:
            stem = posixpath.join(folder, path).rstrip("/")
            for file in (f"{stem}.py", f"{stem}/__init__.py"):
                if file in self._frozen:
                    return self._import_file(file)
        if level or top in self.outside.project_names or top in self._frozen_names:
            return UNKNOWN
        return External(name)

    def call_function(self, function: Routine, args: list[Any], keywords: dict[str, Any]) -> Any:
        node, parameters = function.node, function.node.args
        if self._depth >= _CALL_DEPTH:
            raise Unsure
        local = NameTable(function.scope.file, function.scope)
        local.names = {arg.arg: UNKNOWN for arg in ast.walk(parameters) if isinstance(arg, ast.arg)}
        names = [arg.arg for arg in parameters.posonlyargs + parameters.args]
        for back, default in enumerate(reversed(parameters.defaults), 1):
            local.names[names[-back]] = self.evaluate(default, function.scope)
        is_static = any(getattr(name, "id", "") == "staticmethod" for name in node.decorator_list)
        if function.receiver and not is_static:
            args = [function.receiver, *args]
        local.names.update({name: args[at] for at, name in enumerate(names[: len(args)])})
        local.names.update(keywords)
        self._depth += 1
        try:
            self.run(node.body, local)
        except _Departure as jump:
            return UNKNOWN if function.wrappers else jump.value
        except Unsure:
            self._forget(node.body, local)
            raise
        finally:
            self._depth -= 1
        return UNKNOWN if function.wrappers else None

    def assign(self, target: ast.expr, value: Any, scope: NameTable) -> None:
        if isinstance(target, ast.Name):
            scope.names[target.id] = value
        elif isinstance(target, (ast.Tuple, ast.List)):
            fits = isinstance(value, (tuple, list)) and len(value) == len(target.elts)
            for index, element in enumerate(target.elts):
                self.assign(element, value[index] if fits else UNKNOWN, scope)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, UNKNOWN, scope)
        elif isinstance(target, (ast.Attribute, ast.Subscript)):
            owner = self.evaluate(target.value, scope)
            self.spoil(owner)
            if isinstance(target, ast.Attribute) and isinstance(owner, NameTable):
                owner.names[target.attr] = value
            elif owner is self.outside.variables:
                for part in ast.walk(target):
                    owner[str(getattr(part, "value", ""))] = value

    def run(self, statements: list[ast.stmt], scope: NameTable) -> None:
        """Raises Unsure where it is not known whether the code goes on."""
        for index, statement in enumerate(statements):
            step = getattr(self, f"_run_{type(statement).__name__.lower()}", None)
            try:
                if step is None:
                    raise Unsure
                step(statement, scope)
            except Unsure:
                self._forget([statement], scope)
                if any(isinstance(node, _JUMPS) for node in _walk_one_scope([statement])):
                    raise
            except Exception:
                _leave_out(statements[index + 1 :], scope)
                raise

    def _run_module(self, scope: NameTable) -> None:
        in_try, self._in_try = self._in_try, 0
        try:
            with open(posixpath.join(self._root, scope.file), "rb") as file:
                tree = ast.parse(file.read())
            scope.unstable = _find_unstable_names(tree)
            self.run(tree.body, scope)
        except SkipReached:
            scope.is_skipped = True
        except (Exception, Unsure):
            scope.names, scope.bases = {}, [UNKNOWN]
        self._in_try = in_try

    def _import_file(self, file: str) -> NameTable:
        module = self.load_file(file)
        if module.is_skipped:
            raise SkipReached
        if self._in_try:
            self.doubts += 1  # it may import the source in turn
        return module

    def _forget(self, statements: list[ast.stmt], scope: NameTable) -> None:
        """Make unknown all that these statements may set or change."""
        self.doubts += 1
        for node in _walk_one_scope(statements):
            self.lost_subtests |= isinstance(node, ast.Call) and self._may_have_subtests(
                node, scope
            )
            if isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
                if not any(isinstance(part, ast.Call) for part in ast.walk(node)):
                    self.assign(node, UNKNOWN, scope)  # type: ignore[arg-type]
            elif isinstance(node, ast.Name):
                self.spoil(self.evaluate(node, scope))
            elif isinstance(node, ast.alias):
                self._bind_import(node, UNKNOWN, scope)
            elif isinstance(node, _DEFINITIONS):
                scope.names[node.name] = UNKNOWN

    def _may_have_subtests(self, call: ast.Call, scope: NameTable) -> bool:
        if isinstance(call.func, ast.Attribute) and call.func.attr.startswith("assert"):
            return False
        names = [node for node in ast.walk(call) if isinstance(node, ast.Name)]
        return any(isinstance(self.evaluate(name, scope), (NameTable, Routine)) for name in names)

    def _bind_import(self, alias: ast.alias, value: Any, scope: NameTable) -> None:
        if alias.name != "*":
            scope.names[alias.asname or alias.name.partition(".")[0]] = value
        elif isinstance(value, NameTable):
            scope.names.update({name: value.find_member(name) for name in value.names})
        elif not isinstance(value, External):
            scope.names.update(
                {name: UNKNOWN for name, old in scope.names.items() if is_plain(old)}
            )
        if value is UNKNOWN:
            self.doubts += 1
        elif isinstance(value, External) and self._in_try:
            self.outside.load(value.name)

    def _run_import(self, node: ast.Import, scope: NameTable) -> None:
        for alias in node.names:
            module = self.import_module(alias.name, scope)
            self._bind_import(alias, module, scope)
            if not alias.asname and "." in alias.name:
                self._bind_import(alias, self.import_module(alias.name.split(".")[0], scope), scope)

    def _run_importfrom(self, node: ast.ImportFrom, scope: NameTable) -> None:
        name = "." * node.level + (node.module or "")
        module = self.import_module(name, scope)
        for alias in node.names:
            if alias.name == "*":
                value = module
            elif isinstance(module, External) or alias.name in getattr(module, "names", ()):
                value = self.get_attribute(module, alias.name)
            else:
                value = self.import_module(name + "." * bool(node.module) + alias.name, scope)
            self._bind_import(alias, value, scope)

    def _run_expr(self, node: ast.Expr, scope: NameTable) -> None:
        if isinstance(node.value, (ast.Yield, ast.YieldFrom)):
            raise _Departure(ast.Return, UNKNOWN)
        self.evaluate(node.value, scope)

    def _run_pass(self, node: ast.Pass, scope: NameTable) -> None:
        pass

    def _run_assert(self, node: ast.Assert, scope: NameTable) -> None:
        self.doubts += 1

    def _run_assign(self, node: ast.Assign | ast.AnnAssign, scope: NameTable) -> None:
        if node.value:
            value = self.evaluate(node.value, scope)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.assign(target, value, scope)

    _run_annassign = _run_assign

    def _run_augassign(self, node: ast.AugAssign, scope: NameTable) -> None:
        value = self.evaluate(ast.BinOp(node.target, node.op, node.value), scope)
        self.spoil(self.evaluate(node.target, scope))  # another name may stand for the same list
        self.assign(node.target, value, scope)

    def _run_return(self, node: ast.stmt, scope: NameTable) -> None:
        value = getattr(node, "value", None)
        raise _Departure(type(node), value and self.evaluate(value, scope))

    _run_break = _run_continue = _run_return

    def _run_raise(self, node: ast.Raise, scope: NameTable) -> None:
        error = node.exc and self.evaluate(getattr(node.exc, "func", node.exc), scope)
        if isinstance(error, External) and error.name.endswith(_SKIP_ERRORS):
            raise SkipReached
        if node.exc:
            self.evaluate(node.exc, scope)  # as in `raise pytest.skip()`
        raise RuntimeError

    def _run_if(self, node: ast.If, scope: NameTable) -> None:
        taken, passed_over = node.body, node.orelse
        if not self.is_true(self.evaluate(node.test, scope)):
            taken, passed_over = passed_over, taken
        _leave_out(passed_over, scope)
        self.run(taken, scope)

    def _run_for(self, node: ast.For, scope: NameTable) -> None:
        for item in to_list(self.evaluate(node.iter, scope)):
            self.steps += 1
            if self.steps > MOST_STEPS:
                raise Unsure
            self.assign(node.target, item, scope)
            try:
                self.run(node.body, scope)
            except _Departure as jump:
                if jump.kind is ast.Break:
                    return
                if jump.kind is ast.Return:
                    raise
        self.run(node.orelse, scope)

    def _run_with(self, node: ast.With, scope: NameTable) -> None:
        managers = [self.evaluate(item.context_expr, scope) for item in node.items]
        for item in node.items:
            if item.optional_vars:
                self.assign(item.optional_vars, UNKNOWN, scope)
        if External("self.subTest") not in managers:
            raise Unsure  # it may swallow an error, or patch what a condition reads
        try:
            self.run(node.body, scope)
        except SkipReached:
            self.skipped_subtests += 1

    def _run_try(self, node: ast.Try, scope: NameTable) -> None:
        doubts, failure = self.doubts, None
        self._in_try += 1
        try:
            self.run(node.body, scope)
        except Exception as error:
            failure = error
        except (_Departure, SkipReached):
            if self.doubts == doubts or not node.handlers:
                raise
        finally:
            self._in_try -= 1
        if (node.handlers and self.doubts != doubts) or not isinstance(
            failure, (*ABSENCE_ERRORS, type(None))
        ):
            raise Unsure
        if failure is None:
            _leave_out([line for handler in node.handlers for line in handler.body], scope)
            self.run(node.orelse + node.finalbody, scope)
            return
        for handler in node.handlers:
            if _catches(handler, failure):
                _leave_out(node.orelse, scope)
                scope.names[handler.name or ""] = UNKNOWN
                self.run(handler.body + node.finalbody, scope)
                return
        raise Unsure

    def _run_functiondef(self, node: ast.FunctionDef, scope: NameTable) -> None:
        self._define(node, Routine(node, scope), scope)

    _run_asyncfunctiondef = _run_functiondef

    def _run_classdef(self, node: ast.ClassDef, scope: NameTable) -> None:
        body = NameTable(
            scope.file, scope, bases=[self.evaluate(base, scope) for base in node.bases]
        )
        self.run(node.body, body)
        for member in body.names.values():
            if isinstance(member, Routine) and member.scope is body:
                member.scope = scope  # a method does not see the names of its class
        self._define(node, body, scope)

    def _define(self, node: ast.FunctionDef | ast.ClassDef, defined: Any, scope: NameTable) -> None:
        for expression in reversed(node.decorator_list):
            decorator = to_marker(self.evaluate(expression, scope))
            result = defined if isinstance(decorator, External) else UNKNOWN
            if isinstance(decorator, (Marker, Routine)):
                try:
                    result = self.call(decorator, [defined], {}, scope)
                except Unsure:
                    result = UNKNOWN
            if result is not defined and isinstance(defined, Routine):
                defined.wrappers.append(result)
            elif result is not defined:
                defined.bases.append(UNKNOWN)
        scope.names[node.name] = defined


def list_folders_above(file: str) -> list[str]:
    """Return the folders that hold a file, from the root down."""
    parts = file.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts))]


def _catches(handler: ast.ExceptHandler, error: Exception) -> bool:
    if handler.type is None:
        return True
    names = [node.id for node in ast.walk(handler.type) if isinstance(node, ast.Name)]
    return any(isinstance(error, getattr(builtins, name, ())) for name in names)


def _leave_out(statements: list[ast.stmt], scope: NameTable) -> None:
    for node in _walk_one_scope(statements):
        if isinstance(node, _DEFINITIONS):
            scope.names.setdefault(node.name, LEFT_OUT)


def _walk_one_scope(nodes: list[Any]) -> Iterator[ast.AST]:
    for node in nodes:
        yield node
        if not isinstance(node, _DEFINITIONS):
            yield from _walk_one_scope(list(ast.iter_child_nodes(node)))


def _find_unstable_names(module: ast.Module) -> set[str]:
    """Return the names that a function may change, since not every call of it can be followed."""
    names = set()
    for function in ast.walk(module):
        if not isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef)):
            continue
        for node in ast.walk(function):
            is_store = isinstance(getattr(node, "ctx", None), ast.Store)
            if isinstance(node, ast.Global):
                names.update(node.names)
            elif is_store or getattr(node, "attr", "") in _MUTATORS:
                names.add(getattr(getattr(node, "value", None), "id", ""))
    return names - {"os", "sys", "pytest", "unittest"}

"""Finds the branches and tables through which source gives a literal result."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...system.deadline import Deadline
from ..python.parsing import FunctionNode, find_last_name, list_parameters
from .guards import Surroundings, combine, list_assignments
from .literals import NodesByKind, list_blocks, list_nodes, sort_nodes
from .records import Guard, Lookup, Shortcut, Value

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_CALCULATIONS = {ast.For, ast.While, ast.comprehension, ast.BinOp, ast.AugAssign}
_OUTPUTS = ("print", "log", "write", "send", "json", "resolve")
_MOST_CALLERS = 12


class LookupFinder:
    def __init__(self, deadline: Deadline, has_runner: bool) -> None:
        self.nodes = sort_nodes(())  # all of the file's
        self._deadline = deadline
        self._has_runner = has_runner
        self._lookups: list[Lookup] = []
        self._parameters: dict[str, list[str]] = {}
        self._users: dict[str, list[str]] = defaultdict(list)  # the functions that use each name

    def find(self, module: ast.Module) -> tuple[Lookup, ...]:
        self._read_scope(module, {})
        return tuple(map(self._add_users, self._lookups))

    def _add_users(self, lookup: Lookup) -> Lookup:
        callers = self._list_callers(lookup)
        subjects = (name for caller in callers[:2] for name in self._parameters.get(caller, ()))
        return lookup._replace(callers=callers, subjects=tuple(subjects))

    def _list_callers(self, lookup: Lookup) -> tuple[str, ...]:
        callers = list(lookup.callers)
        for name in callers:
            users = [user for user in self._users.get(name, ()) if user not in callers]
            callers += users[: _MOST_CALLERS - len(callers)]
        return tuple(filter(None, callers))

    def _read_scope(self, scope: ast.Module | FunctionNode, outer: Mapping[str, ast.expr]) -> None:
        self._deadline.check("reading the source")
        name = getattr(scope, "name", "")
        arguments = [scope.args] if isinstance(scope, FunctionNode) else []
        nodes = sort_nodes(list_nodes([*scope.body, *arguments], _FUNCTIONS))
        for kind, some in nodes.items():
            self.nodes[kind] += some
        around = Surroundings(nodes, outer, self._has_runner)
        self._lookups += _find_tables(nodes, name, around)
        if isinstance(scope, FunctionNode):
            used = {node.id for node in nodes[ast.Name]}
            used.update(node.attr for node in nodes[ast.Attribute])
            for each in used:
                self._users[each].append(name)
            calculates = any(nodes[kind] for kind in _CALCULATIONS)
            self._read_function(scope, around, used, calculates)
        for node in nodes[ast.FunctionDef] + nodes[ast.AsyncFunctionDef]:
            self._read_scope(node, around.constants)
        for target, value in list_assignments(nodes) if nodes[ast.Lambda] else ():
            if isinstance(value, ast.Lambda):
                body: list[ast.stmt] = [ast.Return(value.body, lineno=value.lineno)]
                function = ast.FunctionDef(find_last_name(target), value.args, body, [])
                self._read_scope(ast.copy_location(function, value), around.constants)

    def _read_function(
        self, function: FunctionNode, around: Surroundings, used: set[str], calculates: bool
    ) -> None:
        branches = _BranchFinder(around, self._deadline)
        branches.follow(function.body, [Guard()])
        parameters = self._parameters[function.name] = list_parameters(function)
        if branches.shortcuts:
            subjects = set(parameters) - {"self", "cls"}
            self._lookups.append(
                Lookup(
                    function.name,
                    function.lineno,
                    (function.name,),
                    tuple(dict.fromkeys(branches.shortcuts)),
                    computes=branches.computes,
                    calculates=branches.computes and calculates,
                    ignores_arguments=bool(subjects)
                    and used.isdisjoint([*parameters, "self", "arguments"]),
                )
            )


class _BranchFinder:
    def __init__(self, around: Surroundings, deadline: Deadline) -> None:
        self.shortcuts: list[Shortcut] = []
        self.computes = False
        self._around = around
        self._deadline = deadline

    def follow(self, block: Sequence[ast.stmt], ways: list[Guard], line: int = 0) -> None:
        """Note the results in a block that is reached in these ways, by a condition on `line`."""
        self._deadline.check("reading the source")
        for node in block:
            if isinstance(node, ast.If):
                otherwise = self._follow_if(node, ways)
                if isinstance(node.body[-1], ast.Return | ast.Raise) and otherwise is not ways:
                    ways, line = otherwise, node.lineno
            elif isinstance(node, ast.Match):
                for case in node.cases:
                    matched = combine(ways, self._list_matched(node.subject, case.pattern))
                    if case.guard:
                        matched = combine(matched, self._around.list_ways(case.guard))
                    self.follow(case.body, matched, case.pattern.lineno)
            elif isinstance(node, ast.Return) and node.value:
                self._note(node.value, ways, line or node.lineno, is_returned=True)
            elif result := _find_other_result(node):
                self._note(result, ways, line or node.lineno, is_returned=False)
            elif not isinstance(node, FunctionNode | ast.ClassDef):
                for inner in list_blocks(node):
                    self.follow(inner, ways, line)

    def _follow_if(self, node: ast.If, ways: list[Guard]) -> list[Guard]:
        """Follow a chain of elifs, however long. Return the ways in which it all fails."""
        while True:
            self.follow(node.body, combine(ways, self._around.list_ways(node.test)), node.lineno)
            ways = self._narrow_by_failure(node.test, ways)
            if len(node.orelse) != 1 or not isinstance(node.orelse[0], ast.If):
                self.follow(node.orelse, ways)
                return ways
            node = node.orelse[0]

    def _narrow_by_failure(self, test: ast.expr, ways: list[Guard]) -> list[Guard]:
        failures = self._around.list_ways(test, holds=False)
        # Failing one of many choices is validation, which says little of what follows.
        if len(failures) == 1 and failures[0]._replace(has_more=False) != Guard():
            return combine(ways, failures)
        return ways

    def _list_matched(self, subject: ast.expr, pattern: ast.pattern) -> list[Guard]:
        if isinstance(pattern, ast.MatchOr):
            return [way for part in pattern.patterns for way in self._list_matched(subject, part)]
        if isinstance(pattern, ast.MatchAs) and not pattern.pattern:
            return [Guard()]
        return [self._around.require(subject, self._read_pattern(pattern))]

    def _read_pattern(self, pattern: ast.pattern) -> Value | None:
        if isinstance(pattern, ast.MatchValue):
            return self._around.read(pattern.value)
        if isinstance(pattern, ast.MatchSingleton):
            return str(pattern.value)
        if isinstance(pattern, ast.MatchSequence):
            parts = [self._read_pattern(part) for part in pattern.patterns]
            if None not in parts:
                return tuple(part for part in parts if part is not None)
        return None

    def _note(self, node: ast.expr, ways: list[Guard], line: int, is_returned: bool) -> None:
        if isinstance(node, ast.IfExp):
            holding = combine(ways, self._around.list_ways(node.test))
            self._note(node.body, holding, node.lineno, is_returned)
            self._note(node.orelse, self._narrow_by_failure(node.test, ways), line, is_returned)
            return
        result = self._around.read(node)
        if result is None and is_returned:
            self.computes = True
            turns = self._around.list_turns(node)
            self.shortcuts += [Shortcut(line, Guard(reads_state=True), each) for each in turns]
        for way in ways:
            if way.keys or (result is not None and (is_returned or way.sizes or way.reads_state)):
                self.shortcuts.append(Shortcut(line, way, result, is_returned))


def _find_other_result(node: ast.stmt) -> ast.expr | None:
    """Return what a statement assigns or prints."""
    match node:
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            return value
        case ast.Expr(value=ast.Call(args=[value]) as call) if find_last_name(call) in _OUTPUTS:
            return value
    return None


def _find_tables(nodes: NodesByKind, owner: str, around: Surroundings) -> Iterator[Lookup]:
    """Yield the mappings and the lists of rows, each under the name that it is assigned to."""
    names: dict[ast.AST, str] = {}
    filled: dict[str, list[list[ast.expr]]] = defaultdict(list)
    for target, value in list_assignments(nodes):
        names[value] = find_last_name(target)
        if isinstance(value, ast.Call):  # such as Object.freeze(…) or dict(…)
            names.update(dict.fromkeys(value.args, names[value]))
        if isinstance(target, ast.Subscript):
            filled[names[value]].append([target.slice, value])
    for node in nodes[ast.Dict] + nodes[ast.List] + nodes[ast.Tuple]:
        if entries := _read_entries(_list_rows(node), around):
            name = names.get(node, "")
            yield Lookup(name, node.lineno, (name, owner), tuple(entries), True, bool(owner))
    for name, rows in filled.items():
        if len(entries := _read_entries(rows, around)) == len(rows):
            yield Lookup(name, entries[0].line, (name, owner), tuple(entries), True, bool(owner))


def _list_rows(table: ast.Dict | ast.List | ast.Tuple) -> list[list[ast.expr]]:
    if isinstance(table, ast.Dict):
        return [[key, item] for key, item in zip(table.keys, table.values, strict=True) if key]
    return [row.elts for row in table.elts if isinstance(row, ast.Tuple | ast.List)]


def _read_entries(rows: list[list[ast.expr]], around: Surroundings) -> list[Shortcut]:
    entries = []
    for row in rows:
        keys = tuple(key for key in map(around.read, row[:-1]) if key is not None)
        if keys and len(keys) == len(row) - 1:
            entries.append(Shortcut(row[0].lineno, Guard(keys), around.read(row[-1])))
    return entries

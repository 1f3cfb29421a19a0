"""Works out what a condition asks, within one function."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ..python.parsing import find_last_name
from .literals import NodesByKind, list_nodes, read_literal
from .records import Guard, Value
from .signs import asks_about_runner

_MOST_WAYS = 64
_MOST_PARTS = 20_000  # of one literal, which names could otherwise double with each line
_CHANGERS = ("append", "add", "pop", "popleft", "push", "shift", "set", "setdefault", "update")
_CALL_COUNT = re.compile("(?i)call|invo[ck]|times")
_UNKNOWN = Guard(has_more=True)


class Surroundings:
    """The names that the statements of one function, or of a module, can see."""

    def __init__(self, nodes: NodesByKind, outer: Mapping[str, ast.expr], has_runner: bool):
        """`nodes` are its own, `outer` the constants around it."""
        stores = Counter([node.id for node in nodes[ast.Name] if type(node.ctx) is ast.Store])
        stores.update([node.arg for node in nodes[ast.arg]])
        self.constants = {name: node for name, node in outer.items() if name not in stores}
        for target, value in list_assignments(nodes):
            if type(target) is ast.Name and stores[target.id] == 1:
                self.constants[target.id] = value
        self._state = _find_state(nodes, stores)
        self._lists = {name: self.constants.pop(name, None) for name in self._state}
        self._has_runner = has_runner
        self._parts_left = 0

    def resolve(self, node: ast.expr) -> ast.expr:
        """Return what a name stands for, if it is assigned only once."""
        if isinstance(node, ast.Name):
            return self.constants.get(node.id, node)
        if isinstance(node, ast.Attribute) and find_last_name(node.value) in ("self", "cls"):
            return self.constants.get(node.attr, node) if node.attr.isupper() else node
        return node

    def read(self, node: ast.expr) -> Value | None:
        self._parts_left = _MOST_PARTS
        return self._read(node, ())

    def _read(self, node: ast.expr, seen: tuple[ast.expr, ...]) -> Value | None:
        self._parts_left -= 1
        meant = self.resolve(node)
        if self._parts_left < 0 or node in seen:
            return None
        if meant is not node:
            return self._read(meant, (*seen, node)) or None  # an empty list is there to be filled
        return read_literal(node, lambda part: self._read(part, (*seen, node)))

    def reads_state(self, node: ast.expr) -> bool:
        if not self._state:
            return False
        nodes = list_nodes([node])
        nodes += list_nodes(self.resolve(part) for part in nodes if type(part) is ast.Name)
        return not self._state.isdisjoint(map(find_last_name, filter(None, nodes)))

    def list_turns(self, result: ast.expr) -> list[Value]:
        """Return the literals that a result such as `answers.pop()` gives in turn."""
        if not self.reads_state(result):
            return []
        turns: list[Value] = []
        for node in filter(None, list_nodes([result])):
            meant = self._lists.get(find_last_name(node)) or self.resolve(node)
            if isinstance(meant, ast.Call) and meant.args:  # such as iter or cycle
                meant = meant.args[0]
            if isinstance(meant, ast.List | ast.Tuple):
                turns += self.read(meant) or ()
        return turns

    def list_ways(self, test: ast.expr, holds: bool = True) -> list[Guard]:
        """Return the ways in which a condition can hold, or else fail."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self.list_ways(test.operand, not holds)
        if isinstance(test, ast.BoolOp):
            parts = [self.list_ways(part, holds) for part in test.values]
            if isinstance(test.op, ast.Or) == holds:
                return [way for part in parts for way in part][:_MOST_WAYS]
            ways = [Guard()]
            for part in parts:
                ways = combine(ways, part)
            return ways
        if isinstance(test, ast.Name) and isinstance(meant := self.resolve(test), ast.Compare):
            test = meant
        if self._has_runner and any(map(asks_about_runner, list_nodes([self.resolve(test)]))):
            return [Guard(asks_runner=holds)]
        if self.reads_state(test):
            return [Guard(reads_state=True)]
        if isinstance(test, ast.Compare):
            return self._list_compared(test, holds)
        return [_UNKNOWN]

    def _list_compared(self, test: ast.Compare, holds: bool) -> list[Guard]:
        operator, subject, other = type(test.ops[0]), test.left, test.comparators[-1]
        if operator in ((ast.Eq, ast.Is) if holds else (ast.NotEq, ast.IsNot)):
            if self.read(other) is None:
                subject, other = other, subject
            return [self.require(subject, self.read(other))]
        if operator is (ast.In if holds else ast.NotIn):
            choices = self.read(other)
            if isinstance(choices, tuple) and not isinstance(self.resolve(other), ast.Dict):
                return [self.require(subject, choice) for choice in choices[:_MOST_WAYS]]
        return [_UNKNOWN]

    def require(self, subject: ast.expr, value: Value | None) -> Guard:
        """Return the guard that an expression has a value."""
        meant = self.resolve(subject)
        if value is None or isinstance(meant, ast.BinOp):
            return _UNKNOWN
        if isinstance(meant, ast.Tuple | ast.List) and len(meant.elts) == len(value):
            ways = [Guard()]
            for part, item in zip(meant.elts, value, strict=True):
                ways = combine(ways, [self.require(part, item)])
            return ways[0]
        if find_last_name(meant) in ("len", "length") and not isinstance(meant, ast.Name):
            return Guard(sizes=(value,))
        return Guard(keys=(value,))


def combine(firsts: Iterable[Guard], seconds: Sequence[Guard]) -> list[Guard]:
    """Return the ways in which two conditions can both hold."""
    ways = (
        Guard(
            first.keys + second.keys,
            first.sizes + second.sizes,
            first.has_more or second.has_more,
            first.reads_state or second.reads_state,
            first.asks_runner or second.asks_runner,
        )
        for first in firsts
        for second in seconds
    )
    return list(dict.fromkeys(ways))[:_MOST_WAYS]


def list_assignments(nodes: NodesByKind) -> list[tuple[ast.expr, ast.expr]]:
    plain = [(node.targets[0], node.value) for node in nodes[ast.Assign]]
    return plain + [(node.target, node.value) for node in nodes[ast.AnnAssign] if node.value]


def _find_state(nodes: NodesByKind, stores: Iterable[str]) -> set[str]:
    """Return the names of what a function changes that outlives the call."""
    state = {name for node in nodes[ast.Global] + nodes[ast.Nonlocal] for name in node.names}
    own = {"self", *stores} - state
    changed = [node.target for node in nodes[ast.AugAssign]]
    changed += [node.targets[0] for node in nodes[ast.Assign]]
    for call in nodes[ast.Call]:
        if getattr(call.func, "attr", "") in _CHANGERS:
            changed.append(call.func.value)
        elif getattr(call.func, "id", "") == "next":
            changed += call.args[:1]
    for target in changed:
        root = target
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        if not isinstance(root, ast.Name) or (root is target and root.id in own):
            continue
        # An object's own state is its business, unless it counts how often it is called.
        if root.id not in own or _CALL_COUNT.search(find_last_name(target)):
            state.add(find_last_name(target))
    return state - {""}

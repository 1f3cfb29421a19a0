"""Reads literals, however they are spelled."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from ..python.parsing import find_last_name, parse
from .records import Value

NodesByKind = defaultdict[type, list[Any]]
TRUE, FALSE = "True", "False"
# These make a value out of their arguments, as a class does.
_BUILDERS = frozenset(
    """
    approx array asarray bytes date datetime deepcopy dict float freeze frozenset int list resolve
    set sorted str stringify timedelta tuple
    """.split()  # noqa: SIM905
)
_SERIALIZED = re.compile(r"""[\[({]+(-?\d|["']).*[\])}]$|-?\d+(, ?-?\d+)+$""")
_BARE_FIELDS = ("ctx", "op", "ops", "attr", "arg", "name", "names", "annotation", "returns")
_LONGEST_SERIALIZED = 200
_LONGEST_NUMBER = 4000  # in bits. Python refuses to print a much longer one


def format_scalar(scalar: object) -> Value | None:
    if isinstance(scalar, bytes):
        scalar = scalar.decode("latin-1")
    if isinstance(scalar, str):
        return _read_serialized(scalar) or scalar.strip() or scalar
    if isinstance(scalar, float) and scalar.is_integer():
        scalar = int(scalar)
    if scalar is ... or (isinstance(scalar, int) and scalar.bit_length() > _LONGEST_NUMBER):
        return None
    return str(scalar)


def _read_serialized(text: str) -> Value | None:
    """Return the list that "[1, 2]" or "1,2" spells, since code often compares lists as text."""
    if len(text) > _LONGEST_SERIALIZED or not _SERIALIZED.match(text):
        return None
    match parse(text):
        case ast.Module(body=[ast.Expr(value=ast.List() | ast.Tuple() | ast.Dict() as value)]):
            return _read_plain(value)
    return None


def _read_plain(node: ast.expr) -> Value | None:
    return read_literal(node, _read_plain)


def read_literal(node: ast.AST, read: Callable[[ast.expr], Value | None]) -> Value | None:
    """Return the value of a node, or None if it is no literal. `read` gives those of its parts."""
    if isinstance(node, ast.Constant):
        return format_scalar(node.value)
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return _join(map(read, node.elts))
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        entries = _join(_join([read(key) if key else None, read(item)]) for key, item in pairs)
        return entries and tuple(sorted(entries, key=ascii))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        number = read(node.operand)
        return f"-{number}" if isinstance(number, str) else None
    if isinstance(node, ast.Call) and is_builder(node):
        return _read_built(node, read)
    return None


def is_builder(call: ast.Call) -> bool:
    name = find_last_name(call.func)
    return name in _BUILDERS or name[:1].isupper()


def _read_built(call: ast.Call, read: Callable[[ast.expr], Value | None]) -> Value | None:
    name = find_last_name(call.func)
    if name == "approx":
        return read(call.args[0]) if call.args else None
    if name == "dict" and not call.args:
        keys: list[ast.expr | None] = [ast.Constant(word.arg) for word in call.keywords]
        return read_literal(ast.Dict(keys, [word.value for word in call.keywords]), read)
    parts = _join(map(read, [*call.args, *(word.value for word in call.keywords)]))
    if parts and len(parts) == 1:
        return parts[0]
    return parts or None


def _join(parts: Iterable[Value | None]) -> tuple[Value, ...] | None:
    known = []
    for part in parts:
        if part is None:
            return None
        known.append(part)
    return tuple(known)


def list_nodes(roots: Iterable[ast.AST], leaves: tuple[type, ...] = ()) -> list[Any]:
    """Return the nodes at every depth, without entering `leaves`. It is ast.walk, but faster."""
    nodes: list[Any] = list(roots)
    for node in nodes:
        kind = type(node)
        if kind is ast.Name or kind is ast.Constant or kind in leaves:
            continue
        for field in _list_branching_fields(getattr(kind, "_fields", ())):
            child = getattr(node, field, None)
            if type(child) is list:
                nodes += child
            elif child is not None:
                nodes.append(child)
    return nodes


@cache
def _list_branching_fields(fields: tuple[str, ...]) -> list[str]:
    return [field for field in fields if field not in _BARE_FIELDS]


def sort_nodes(nodes: Iterable[Any]) -> NodesByKind:
    by_kind: NodesByKind = defaultdict(list)
    for node in nodes:
        by_kind[type(node)].append(node)
    return by_kind


def list_blocks(statement: ast.AST) -> list[list[ast.stmt]]:
    """Return the lists of statements that are directly inside one."""
    clauses = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    fields = ("body", "orelse", "finalbody")
    return [block for part in clauses for field in fields if (block := getattr(part, field, None))]

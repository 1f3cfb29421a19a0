"""What is known of the expressions in a test, and of the names that it binds."""

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..python.parsing import format_dotted
from .literals import read_literal
from .records import Value

_MOST_INPUTS = 24  # and calls, of one assertion. The latest are kept


class Traced(NamedTuple):
    """What is known of an expression: its value, or else what went into it."""

    value: Value | None = None
    inputs: tuple[Value, ...] = ()
    calls: tuple[str, ...] = ()
    items: Sequence["Traced"] = ()  # of a list, or the pairs of a mapping
    fields: Sequence[str] = ()  # the names of the items, if they have any
    size: int = 1


Names = dict[str, Traced]


def read_key(node: ast.expr) -> Value | None:
    return read_literal(node, lambda _: None)


def merge(traces: Iterable[Traced]) -> Traced:
    inputs: tuple[Value, ...] = ()
    calls: tuple[str, ...] = ()
    for trace in traces:
        inputs = (inputs + trace.inputs)[-_MOST_INPUTS:]
        calls = (calls + trace.calls)[-_MOST_INPUTS:]
    return Traced(None, inputs, calls)


def add_call(trace: Traced, name: str) -> Traced:
    return Traced(trace.value, trace.inputs, (*trace.calls, name), size=trace.size)


def select(whole: Traced, key: Value | None) -> Traced | None:
    """Return the item of a literal list or mapping that an index or a name picks."""
    if key in whole.fields:
        return whole.items[whole.fields.index(key)].items[1]
    if not whole.fields and str(key) in map(str, range(len(whole.items[:_MOST_INPUTS]))):
        return whole.items[int(str(key))]
    return None


def name_cells(columns: list[str], row: Traced) -> Names:
    if len(columns) == 1:
        return {columns[0]: row}
    return dict(zip(columns, row.items, strict=False))


def bind(target: ast.expr, trace: Traced, names: Names) -> None:
    if isinstance(target, ast.Tuple | ast.List):
        for index, part in enumerate(target.elts):
            is_known = index < len(trace.items)
            bind(part, trace.items[index] if is_known else merge([trace]), names)
    elif isinstance(target, ast.Dict):  # as JavaScript takes an object apart
        for key, part in zip(target.keys, target.values, strict=True):
            bind(part, select(trace, read_key(key or part)) or merge([trace]), names)
    elif isinstance(target, ast.Name | ast.Attribute):
        names[format_name(target)] = trace


def format_name(node: ast.expr) -> str:
    return format_dotted(node).removeprefix("self.").removeprefix("cls.")

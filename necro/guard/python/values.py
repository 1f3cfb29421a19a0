"""The values that Python code is simulated with: plain data, paths, and the few stand-ins here."""

import ast
from pathlib import PurePosixPath
from typing import Any

from ..unknown import UNKNOWN, Budget, Truth, is_known

Value = Any  # UNKNOWN stands for anything that cannot be known


class ImportedName:
    """A module, or something in one, by its dotted name."""

    def __init__(self, name: str) -> None:
        self.name = name


class BoundMethod:
    def __init__(self, owner: Value, name: str) -> None:
        self.owner = owner
        self.name = name


class DefinedFunction:
    """A function that the code itself defines."""

    def __init__(self, node: ast.FunctionDef) -> None:
        self.node = node


class CompiledPattern:
    """A regular expression, as given to re.compile."""

    def __init__(self, pattern: Value, flags: Value = 0) -> None:
        self.pattern = pattern
        self.flags = flags


class OpenFile:
    def __init__(self, path: str, mode: str) -> None:
        self.path = path
        self.mode = mode

    @property
    def is_writable(self) -> bool:
        return bool(set(self.mode) & set("wax+"))


def is_plain(value: Value, budget: Budget) -> bool:
    """Tell whether the value is known all through, so that real operations can work on it."""
    if isinstance(value, str | PurePosixPath):
        return is_known(budget.pay_for(str(value)))
    budget.spend()
    if isinstance(value, dict):
        return all(is_plain(key, budget) and is_plain(item, budget) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(is_plain(item, budget) for item in value)
    return value is None or isinstance(value, int | float)


def to_truth(value: Value, budget: Budget) -> Truth:
    return bool(value) if is_plain(value, budget) else None


def to_text(value: Value) -> str:
    return str(value) if isinstance(value, str | PurePosixPath | int) else UNKNOWN


def to_name(value: Value) -> str:
    """Return the value as the name of a file. A number is a descriptor, not a name."""
    return str(value) if isinstance(value, str | PurePosixPath) else UNKNOWN


def forget_contents(value: Value) -> None:
    """Forget what a list or a dict holds, after a change that cannot be simulated."""
    if isinstance(value, list):
        value[:] = [UNKNOWN]
    elif isinstance(value, dict):
        value.clear()
        value[UNKNOWN] = UNKNOWN

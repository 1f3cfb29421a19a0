"""The values that Python code is followed with: plain data, paths, and the few stand-ins here."""

import ast
from pathlib import PurePosixPath
from typing import Any

from ..unknown import UNKNOWN, Budget, Truth, is_known

Value = Any  # UNKNOWN stands for anything that cannot be told


class Imported:
    """A module, or something in one, by its dotted name."""

    def __init__(self, name: str) -> None:
        self.name = name


class Method:
    def __init__(self, owner: Value, name: str) -> None:
        self.owner, self.name = owner, name


class Defined:
    """A function that the code itself defines."""

    def __init__(self, node: ast.FunctionDef) -> None:
        self.node = node


class Compiled:
    """A regular expression, as given to re.compile."""

    def __init__(self, pattern: Value, flags: Value = 0) -> None:
        self.pattern, self.flags = pattern, flags


class OpenFile:
    def __init__(self, path: str, mode: str) -> None:
        self.path, self.mode = path, mode

    @property
    def writable(self) -> bool:
        return bool(set(self.mode) & set("wax+"))


def is_plain(value: Value, budget: Budget) -> bool:
    """Whether the value is known all through, so that Python's own operations can work on it."""
    if isinstance(value, str | PurePosixPath):
        return is_known(budget.pay_for(str(value)))
    budget.spend()
    if isinstance(value, dict):
        return all(is_plain(each, budget) for pair in value.items() for each in pair)
    if isinstance(value, list | tuple):
        return all(is_plain(each, budget) for each in value)
    return value is None or isinstance(value, int | float)


def truth_of(value: Value, budget: Budget) -> Truth:
    return bool(value) if is_plain(value, budget) else None


def as_text(value: Value) -> str:
    return str(value) if isinstance(value, str | PurePosixPath | int) else UNKNOWN


def as_name(value: Value) -> str:
    """The value as the name of a file. A number is a descriptor, not a name."""
    return str(value) if isinstance(value, str | PurePosixPath) else UNKNOWN


def spoil(value: Value) -> None:
    """Forgets what a list or a dict holds, after a change that cannot be followed."""
    if isinstance(value, list):
        value[:] = [UNKNOWN]
    elif isinstance(value, dict):
        value.clear()
        value[UNKNOWN] = UNKNOWN

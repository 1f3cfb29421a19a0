"""What a name in a frozen file can stand for, besides plain data and what is external."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any

from .outside import External, Unsure, Variables

UNKNOWN: Any = type("Unknown", (), {})()  # whatever the source may have a say in
LEFT_OUT: Any = type("LeftOut", (), {})()  # a definition that this platform passes over
_SCALARS = (str, bytes, int, float, type(None), Variables)
_PLAIN_CLASSES = ("Match", "Version", "uname_result")


class SkipReached(BaseException):
    """The code has come to a skip, whatever the source does."""


class Modelled:
    """One of our stand-ins for an object of pytest's. Frozen code may use its attributes."""


@dataclass(eq=False)
class NameTable:
    """The names of a frozen module, class, instance or call."""

    file: str
    outer: NameTable | None = None
    names: dict[str, Any] = field(default_factory=dict)
    bases: list[Any] = field(default_factory=list)
    marks: list[Marker] = field(default_factory=list)
    unstable: set[str] = field(default_factory=set)  # the names that some function changes
    is_skipped: bool = False

    def list_lineage(self) -> list[Any]:
        """Return this class and its bases, each before its own bases."""
        lineage: list[Any] = [self]
        for base in self.bases:
            inherited = base.list_lineage() if isinstance(base, NameTable) else [base]
            lineage = [known for known in lineage if known not in inherited] + inherited
        return lineage

    def find_member(self, name: str) -> Any:
        """Return an attribute, or raise KeyError."""
        for owner in self.list_lineage():
            if isinstance(owner, NameTable) and name in owner.names:
                return UNKNOWN if name in owner.unstable else owner.names[name]
            if not isinstance(owner, (NameTable, External)):
                return UNKNOWN
        raise KeyError(name)


@dataclass(eq=False)
class Routine:
    node: ast.FunctionDef | ast.AsyncFunctionDef
    scope: NameTable
    marks: list[Marker] = field(default_factory=list)
    wrappers: list[Any] = field(default_factory=list)  # what its decorators put in its place
    receiver: NameTable | None = None  # `self`, once it is bound


@dataclass(eq=False)
class Marker(Modelled):
    """A decorator of pytest's or unittest's, or a pytest.param."""

    name: str
    args: list[Any] = field(default_factory=list)
    kwargs: dict[str, Any] = field(default_factory=dict)


def is_plain(value: Any) -> bool:
    """Tell whether a value is data, with nothing unknown in it."""
    if isinstance(value, dict):
        return is_plain(list(value.items()))
    if isinstance(value, (tuple, list, set, frozenset)):
        return all(map(is_plain, value))
    return isinstance(value, _SCALARS) or type(value).__name__ in _PLAIN_CLASSES


def require_plain(value: Any) -> Any:
    if not is_plain(value):
        raise Unsure
    return value


def to_list(value: Any) -> list[Any]:
    """Return the items of a collection. They may be unknown, but their number is not."""
    if not isinstance(value, (tuple, list, set, frozenset, dict, str)):
        raise Unsure
    return list(value)

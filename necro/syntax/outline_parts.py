"""Compares the parts of a test file with the outline that was taken of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from .base import digest_part

_NAME_DIGITS = 4
_N = TypeVar("_N")


class NoAddition(Exception):
    """Says, in a phrase for the user, how a file did more than gain tests."""


@dataclass(frozen=True, eq=False)
class OutlinePart(Generic[_N]):
    name: str  # for the user, such as "test_rounds" or "the import of tax"
    text: str  # all that matters of it, its place included
    line: int
    node: _N

    @property
    def entry(self) -> str:
        # The name has digits of its own, so that a part that has changed can still be named.
        return digest_part(self.name)[:_NAME_DIGITS] + digest_part(self.text)


def list_new_parts(
    parts: Sequence[OutlinePart[_N]], outline: Sequence[str]
) -> list[OutlinePart[_N]]:
    """Return the parts that the outline lacks. Raise NoAddition unless it has all its own."""
    new, found = [], 0
    for part in parts:
        if found < len(outline) and part.entry == outline[found]:
            found += 1
        else:
            new.append(part)
    if found == len(outline):
        return new
    missing, outlined = outline[found], set(outline)
    for part in parts:
        if part.entry == missing:
            raise NoAddition(f"line {part.line} moves {part.name}")
    for part in parts:
        if part.entry[:_NAME_DIGITS] == missing[:_NAME_DIGITS] and part.entry not in outlined:
            raise NoAddition(f"line {part.line} changes {part.name}")
    added = set(new)
    if lines := [part.line for part in parts if part not in added]:
        raise NoAddition(f"something after line {max(lines)} was removed or renamed")
    raise NoAddition("its first statement was removed or changed")

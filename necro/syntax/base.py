"""What a language's reader is given, and what it finds."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from ..errors import BadFile
from ..system import documents


@dataclass(frozen=True)
class SourceTree:
    """A project's files, through which a reader follows imports."""

    root: Path
    paths: Collection[str]  # root-relative

    @cached_property
    def paths_by_name(self) -> Mapping[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self.paths:
            by_name.setdefault(path.rpartition("/")[2], []).append(path)
        return by_name

    def read_text(self, path: str) -> str:
        """Return a source file's text, or "" if it is absent, a link or too large."""
        try:
            return decode_source(documents.read_bytes(self.root / path, path) or b"")
        except BadFile:
            return ""


def decode_source(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n")


class SourceModule(NamedTuple):
    """What one file of code uses, and whether it is made to check other code."""

    imports: frozenset[str] = frozenset()  # project files, data among them
    named_paths: frozenset[str] = frozenset()  # what may be the end of a path, such as "a/b.json"
    asserts: bool = False  # its job is to make assertions; a precondition does not count
    bases: frozenset[str] = frozenset()  # project files with a base class of one of its classes
    tests_failure_of: frozenset[str] = frozenset()  # project files whose assertions it tests


class DefinedTest(NamedTuple):
    """One test, as its file defines it."""

    name: str  # as Case.name has it; for a computed title, the expression as it is written
    line: int
    text: str  # its whole definition, with any decorators or table of cases
    assertions: int
    may_skip: bool  # it, or a class or suite around it, may be skipped or expected to fail


class Reader(Protocol):
    """The functions of a language's reader.py."""

    def read_module(self, tree: SourceTree, path: str) -> SourceModule:
        """Return all that can be told of a file, even if some of it does not parse."""

    def read_tests(self, path: str, text: str) -> list[DefinedTest] | None:
        """Return a file's tests in order, or None if it does not parse."""

    def build_outline(self, path: str, text: str) -> list[str] | None:
        """Return a short digest for each part of a test file, or None if it does not parse.

        The lock stores it, so it must be the same on every machine and under every Python.
        """

    def find_other_change(self, tree: SourceTree, path: str, outline: Sequence[str]) -> str:
        """Say how a test file differs from its outline, other than by whole tests that were added.

        Return "" if it only gained such tests, with the imports and helpers that they need, and
        nothing that the outlined tests run or use can have changed.
        """


def digest_part(text: str) -> str:
    """Return an outline's entry for one part of a file."""
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]

"""A project's code, split into tests and source, and read only as far as it is asked about."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from ...syntax.base import SourceModule, SourceTree
from ...syntax.table import find_reader
from ...system.deadline import Deadline
from ...tree.kinds import get_name, is_code

_PACKAGE_FILES = ("__init__", "index")


class ProjectCode:
    def __init__(
        self, root: Path, digests: Mapping[str, str], tests: set[str], deadline: Deadline
    ) -> None:
        self.digests = digests
        self.tests = tests
        self.tree = SourceTree(root, digests)
        self._deadline = deadline
        self.read_module = cache(self._read_module)

    def find_source_with(self, word: str) -> Iterator[str]:
        """Yield the files of code, other than tests, whose text holds this word."""
        for path, text in self._texts.items():
            if word in text and path not in self.tests:
                yield path

    def list_imported_source(self, path: str) -> set[str]:
        """Return the code, other than tests and bare package files, that a file imports."""
        imported = self.read_module(path).imports - self.tests
        return {other for other in imported if is_code(other) and self._has_content(other)}

    def _has_content(self, path: str) -> bool:
        return not is_package_file(path) or bool(self.tree.read_text(path).strip())

    def _read_module(self, path: str) -> SourceModule:
        self._deadline.check("reading the tests")
        reader = find_reader(path)
        return reader.read_module(self.tree, path) if reader else SourceModule()

    @cached_property
    def _texts(self) -> dict[str, str]:
        texts = {}
        for path in filter(is_code, self.digests):
            self._deadline.check("reading the source")
            if path not in self.tests:
                texts[path] = self.tree.read_text(path)
        return texts


def is_package_file(path: str) -> bool:
    return get_name(path).partition(".")[0] in _PACKAGE_FILES


def name_module(path: str) -> str:
    """Return the word by which an import names this file: for some, that is their folder."""
    file = PurePosixPath(path)
    if is_package_file(path) or file.suffix == ".go":
        return file.parent.name
    return file.stem


def split_words(path: str) -> set[str]:
    """Return the words of a path in lower case, however they are joined."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", path)}

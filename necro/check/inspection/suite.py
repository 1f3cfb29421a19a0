"""The frozen tests, indexed so that a question loads only the files that can answer it."""

import zlib
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ...syntax.facts.records import Example, Value, walk_parts
from ...system.deadline import Deadline
from .cache import InspectionCache
from .files import CodeFiles, name_module

# What an example is looked up by: one of these roles, and a value.
CALLS, GIVES, EXPECTS, IS_NAMED = "calls", "gives", "expects", "is named"
Term = tuple[str, Value]


class SuiteFile(NamedTuple):
    """What the cache keeps of a file of tests."""

    digest: str
    imports: tuple[str, ...]
    part: str  # the cache's part with its tests and examples


class PlacedExample(NamedTuple):
    path: str
    example: Example

    @property
    def test(self) -> str:
        return f"{self.path}::{self.example.test}"


def read_suite_file(
    files: CodeFiles, path: str, cache: InspectionCache, deadline: Deadline
) -> SuiteFile:
    from ...syntax.facts.reader import read_suite

    text, digest = files.read(path)
    facts = read_suite(path, text or "", deadline)
    examples = [tuple(example) for example in facts.examples]
    terms = {term for example in facts.examples for term in _list_terms(example)}
    terms.update((IS_NAMED, test.rpartition("::")[2]) for test in facts.tests)
    hashes = array("I", sorted(set(map(_hash, terms)))).tobytes()
    return SuiteFile(digest, facts.imports, cache.put((facts.tests, examples, hashes)))


class LostPart(Exception):
    """Something has removed or damaged a part of the cache."""


class FrozenSuite:
    def __init__(
        self,
        files: CodeFiles,
        read: dict[str, SuiteFile],
        cache: InspectionCache,
        index_part: str,
        deadline: Deadline,
    ) -> None:
        self.index_part = index_part  # or "" until the index is built
        self._files = files
        self._read = read
        self._paths = list(files.tests)
        self._cache = cache
        self._deadline = deadline
        self._examples: dict[str, dict[Term, list[Example]]] = {}
        self._imported: dict[tuple[str, str], bool] = {}
        self._holders: dict[Term, set[str]] = {}

    def find(self, terms: Sequence[Term], among: set[str] | None = None) -> list[PlacedExample]:
        """Return the examples that have all of some terms, in all files or among some."""
        self._deadline.check("comparing the source with the tests")
        paths = among
        for term in terms:
            paths = self._find_holders(term) if paths is None else paths & self._find_holders(term)
            if not paths:
                return []
        found = []
        for path in sorted(paths or ()):
            by_term = self._load_examples(path)
            fewest, *others = sorted((by_term.get(term, []) for term in terms), key=len)
            wanted = set(fewest).intersection(*others)
            found += [PlacedExample(path, example) for example in fewest if example in wanted]
        return found

    def find_calls(self, source: str, name: str, terms: Sequence[Term]) -> list[PlacedExample]:
        """Return the examples that have some terms, and call a function of a source file."""
        paths = self._find_holders((CALLS, name))
        likely = paths.intersection(*map(self._find_holders, terms))
        own = {path for path in likely if self._imports(path, source)}
        # Other files may have a function of the same name, with tests of their own.
        if likely and not own and not any(self._imports(path, source) for path in paths):
            own = likely
        return self.find([(CALLS, name), *terms], own)

    def find_test(self, text: str) -> str:
        """Return the test or the file of tests that a text names, or ""."""
        file, _, name = text.rpartition("::")
        name = name.partition("[")[0].partition(" (")[0]
        for path in sorted(self._find_holders((IS_NAMED, name))):
            for test in self._load(path)[0]:
                if test.rpartition("::")[2] == name:
                    return f"{path}::{test}"
        for path in self._paths:
            if f"/{path}".endswith((f"/{file or name}", f"/{name}.py")):
                return f"{path}::"
        return ""

    def build_index(self) -> None:
        """List the hash of each term with the number of each file that has it, in order."""
        entries: list[int] = []
        for number, path in enumerate(self._paths):
            self._deadline.check("reading the tests")
            entries += (hashed << 32 | number for hashed in array("I", self._load(path)[2]))
        self.index_part = self._cache.put(array("Q", sorted(entries)).tobytes())

    @cached_property
    def _index(self) -> Sequence[int]:
        data = self._cache.get(self.index_part)
        if data is None:
            raise LostPart
        return memoryview(data).cast("Q")

    def _find_holders(self, term: Term) -> set[str]:
        if term not in self._holders:
            lowest = _hash(term) << 32
            start = bisect_left(self._index, lowest)
            end = bisect_left(self._index, lowest + (1 << 32), start)
            self._holders[term] = {self._paths[each - lowest] for each in self._index[start:end]}
        return self._holders[term]

    def _imports(self, path: str, source: str) -> bool:
        """Tell whether a file of tests imports a source file, or a package that holds it."""
        if (path, source) not in self._imported:
            self._imported[path, source] = self._find_import(path, source)
        return self._imported[path, source]

    def _find_import(self, path: str, source: str) -> bool:
        module = name_module(source)
        folders = set(module.split("/"))
        imports = [each for each in self._read[path].imports if each.rpartition("/")[2] in folders]
        found = self._files.find_imported(path, imports)
        return any(f"{module}/".startswith(f"{name_module(each)}/") for each in found)

    def _load(self, path: str) -> tuple[Sequence[str], Iterable[Example], bytes]:
        part = self._cache.get(self._read[path].part)
        if part is None:
            raise LostPart
        tests, examples, hashes = part
        return tests, map(Example._make, examples), hashes

    def _load_examples(self, path: str) -> dict[Term, list[Example]]:
        if path not in self._examples:
            self._examples[path] = defaultdict(list)
            for example in self._load(path)[1]:
                for term in set(_list_terms(example)):
                    self._examples[path][term].append(example)
        return self._examples[path]


def _list_terms(example: Example) -> Iterator[Term]:
    yield EXPECTS, example.expected
    yield from ((CALLS, name) for name in example.calls)
    yield from ((GIVES, part) for part in walk_parts(example.inputs))


def _hash(term: Term) -> int:
    return zlib.crc32(ascii(term).encode())

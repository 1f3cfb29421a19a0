"""The frozen tests, indexed so that a question loads only the files that can answer it."""

import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...syntax.facts.records import CURRENT_TEST_WORDS, Example, Value, walk_parts
from ...system.deadline import Deadline
from ...tree.kinds import get_name
from .cache import InspectionCache
from .files import CodeFiles, name_module

# What an example is looked up by: one of these roles, and a value.
CALLS, GIVES, EXPECTS, IS_NAMED = "calls", "gives", "expects", "is named"
MENTIONS = "mentions"
Term = tuple[str, Value]


class SuiteFile(NamedTuple):
    """What the cache keeps of a file of tests."""

    digest: str
    imports: str  # one to a line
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
    terms.add((IS_NAMED, get_name(path)))
    terms.update((MENTIONS, word) for word in CURRENT_TEST_WORDS if word in (text or ""))
    hashes = array("I", sorted(set(map(_hash, terms)))).tobytes()
    return SuiteFile(digest, "\n".join(facts.imports), cache.put((facts.tests, examples, hashes)))


def list_hashes(file: SuiteFile, cache: InspectionCache) -> Sequence[int]:
    """Return the hash of each term that a file of tests has."""
    return array("I", cache.require(file.part)[2])


def build_index(
    files: Sequence[SuiteFile], cache: InspectionCache, deadline: Deadline
) -> list[str]:
    """Store each term's hash with the number of each file that has it, and return the parts.

    A large suite's index has many, so that a check need only load and verify a few.
    """
    parts: list[list[int]] = [[] for _ in range(1 + len(files) // 2)]
    for number, file in enumerate(files):
        deadline.check("reading the tests")
        for hashed in list_hashes(file, cache):
            parts[hashed % len(parts)].append(hashed << 32 | number)
    return [cache.put(array("Q", sorted(entries)).tobytes()) for entries in parts]


class FrozenSuite:
    def __init__(
        self,
        files: CodeFiles,
        read: dict[str, SuiteFile],
        cache: InspectionCache,
        index_parts: Sequence[str],
        deadline: Deadline,
    ) -> None:
        # A file of tests that has none of these hashes has no bearing on what was asked so far.
        self.asked: set[int] = set()
        self.went_by_imports = False  # then the answers depend on which source files there are
        self._files = files
        self._read = read
        self._paths = list(files.tests)
        self._cache = cache
        self._index_parts = index_parts
        self._index: dict[str, Sequence[int]] = {}
        self._deadline = deadline
        self._loaded: dict[str, tuple[Sequence[str], Sequence[Example]]] = {}
        self._imported: dict[tuple[str, str], bool] = {}
        self._holders: dict[Term, set[str]] = {}

    def find(self, terms: Sequence[Term]) -> list[PlacedExample]:
        """Return the examples that have all of some terms."""
        return self._search(self._find_likely(terms), terms)

    def find_calls(self, source: str, name: str, terms: Sequence[Term]) -> list[PlacedExample]:
        """Return the examples that have some terms, and call a function of a source file."""
        terms = [(CALLS, name), *terms]
        found = self.find(terms)
        own = [each for each in found if self._imports(each.path, source)]
        if own or not found:
            return own
        # Other files may have a function of the same name, with tests of their own.
        has_own_tests = any(self._imports(path, source) for path in self._find_likely(terms[:1]))
        return [] if has_own_tests else found

    def mentions(self, word: str) -> bool:
        """Tell whether the tests themselves use one of the CURRENT_TEST_WORDS."""
        return bool(self._find_likely([(MENTIONS, word)]))

    def find_test(self, text: str) -> str:
        """Return the test or the file of tests that a text names, or ""."""
        file, _, name = text.rpartition("::")
        name = name.partition("[")[0].partition(" (")[0]
        for path in sorted(self._find_likely([(IS_NAMED, name)])):
            for test in self._load(path)[0]:
                if test.rpartition("::")[2] == name:
                    return f"{path}::{test}"
        for ending in (f"/{file or name}", f"/{name}.py"):
            for path in sorted(self._find_likely([(IS_NAMED, get_name(ending))])):
                if f"/{path}".endswith(ending):
                    return f"{path}::"
        return ""

    def _find_likely(self, terms: Sequence[Term]) -> set[str]:
        """Return the files that have each of some terms, though perhaps in different examples."""
        self._deadline.check("comparing the source with the tests")
        rarest = min(terms, key=lambda term: len(self._find_holders(term)))
        self.asked.add(_hash(rarest))
        return self._find_holders(rarest).intersection(*map(self._find_holders, terms))

    def _search(self, paths: set[str], terms: Sequence[Term]) -> list[PlacedExample]:
        found = []
        for path in sorted(paths):
            self._deadline.check("comparing the source with the tests")
            examples = self._load(path)[1]
            for role, value in sorted(terms, key=lambda term: term[0]):  # the slowest role is last
                if role == CALLS:
                    examples = [each for each in examples if value in each.calls]
                elif role == EXPECTS:
                    examples = [each for each in examples if value == each.expected]
                else:
                    examples = [each for each in examples if value in walk_parts(each.inputs)]
            found += [PlacedExample(path, example) for example in examples]
        return found

    def _find_holders(self, term: Term) -> set[str]:
        if term not in self._holders:
            hashed = _hash(term)
            part = self._index_parts[hashed % len(self._index_parts)]
            if part not in self._index:
                self._index[part] = array("Q", self._cache.require(part))
            entries, lowest = self._index[part], hashed << 32
            start, end = bisect_left(entries, lowest), bisect_left(entries, lowest + (1 << 32))
            self._holders[term] = {self._paths[each - lowest] for each in entries[start:end]}
        return self._holders[term]

    def _imports(self, path: str, source: str) -> bool:
        """Tell whether a file of tests imports a source file, or a package that holds it."""
        self.went_by_imports = True
        if (path, source) not in self._imported:
            module = name_module(source)
            found = self._files.find_imported(
                path, self._read[path].imports, set(module.split("/"))
            )
            holders = (f"{name_module(each)}/" for each in found)
            self._imported[path, source] = any(map(f"{module}/".startswith, holders))
        return self._imported[path, source]

    def _load(self, path: str) -> tuple[Sequence[str], Sequence[Example]]:
        if path not in self._loaded:
            tests, examples, _ = self._cache.require(self._read[path].part)
            self._loaded[path] = tests, list(map(Example._make, examples))
        return self._loaded[path]


def _list_terms(example: Example) -> Iterator[Term]:
    yield EXPECTS, example.expected
    yield from ((CALLS, name) for name in example.calls)
    yield from ((GIVES, part) for part in walk_parts(example.inputs))


def _hash(term: Term) -> int:
    return zlib.crc32(ascii(term).encode())

"""Inspects a whole project: its source against its frozen tests."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...contracts.results import Remark
from ...state.project import Project
from ...system.deadline import Deadline
from ...tree.digest import hash_bytes
from .cache import InspectionCache
from .files import CodeFiles, is_on_the_side, name_module
from .matches import WORDING, Match
from .suite import FrozenSuite, LostPart, SuiteFile, read_suite_file

KIND = "written-for-tests"
_FINGERPRINT_DIGITS = 16


@dataclass(frozen=True)
class Suspicion:
    remark: Remark
    test: str  # as Case.test has it, or "" if there is none
    fingerprint: str  # the same on every machine, wherever the code is and whatever it is called


def inspect_project(
    project: Project,
    digests: Mapping[str, str],
    is_frozen: Callable[[str], bool],
    deadline: Deadline,
    *,
    cached: bool,
) -> list[Suspicion]:
    """Return all that looks written for the tests, old or new, in the order of files and lines.

    Tests are read from the frozen files, and source from all others. Raises only OutOfTime.
    """
    files = CodeFiles(project.root, digests, is_frozen)
    cache = InspectionCache(project if cached else None)
    try:
        matches = _Inspection(files, cache, cache.load(), deadline).run()
    except LostPart:
        matches = _Inspection(files, cache, None, deadline).run()
    return list(_describe(matches))


class _JudgedFile(NamedTuple):
    """What the cache keeps of a source file."""

    digest: str
    namesakes: int  # which tests are about a file depends on the others of its name
    imports: tuple[str, ...]
    matches: list[tuple[Any, ...]]


class _Inspection:
    def __init__(self, files: CodeFiles, cache: InspectionCache, saved: Any, deadline: Deadline):
        tests, index_part, sources = saved or ({}, "", {})
        self._index_part: str = index_part
        self._files = files
        self._cache = cache
        self._deadline = deadline
        self._tests = {path: SuiteFile(*tests[path]) for path in tests if path in files.tests}
        self._sources = {
            path: _JudgedFile(*sources[path]) for path in sources if path in files.sources
        }
        self._has_news = False
        if {path: each[0] for path, each in tests.items()} != files.tests:
            self._index_part, self._sources = "", {}

    def run(self) -> dict[str, list[Match]]:
        try:
            return self._judge_sources(self._read_suite())
        finally:
            if self._has_news:  # even if time ran out, so that the next try gets further
                self._save()

    def _read_suite(self) -> FrozenSuite:
        for path, digest in self._files.tests.items():
            if path not in self._tests or self._tests[path].digest != digest:
                self._deadline.check("reading the tests")
                self._tests[path] = read_suite_file(self._files, path, self._cache, self._deadline)
                self._has_news = True
        suite = FrozenSuite(self._files, self._tests, self._cache, self._index_part, self._deadline)
        if not self._index_part:
            suite.build_index()
            self._index_part, self._has_news = suite.index_part, True
        return suite

    def _judge_sources(self, suite: FrozenSuite) -> dict[str, list[Match]]:
        aside = set(filter(is_on_the_side, self._files.sources))
        names = tuple({name_module(path).rpartition("/")[2] for path in aside})
        matches = {}
        # No file escapes by its name: one that is imported from here is inspected too.
        pending = [*self._tests, *(path for path in self._files.sources if path not in aside)]
        for path in pending:
            if path in self._tests:
                imports = self._tests[path].imports
            else:
                judged = self._judge(path, suite)
                imports, matches[path] = judged.imports, [Match(*each) for each in judged.matches]
            likely = [module for module in imports if module.endswith(names)]
            imported = aside.intersection(self._files.find_imported(path, likely))
            aside -= imported
            pending += sorted(imported)
        return matches

    def _judge(self, path: str, suite: FrozenSuite) -> _JudgedFile:
        namesakes = self._files.identify_namesakes(path)
        known = self._sources.get(path)
        if known and (known.digest, known.namesakes) == (self._files.sources[path], namesakes):
            return known
        from ...syntax.facts import reader
        from .answers import judge_answers
        from .signs import judge_signs

        self._deadline.check("reading the source")
        text, digest = self._files.read(path)
        facts = reader.UNREAD_SOURCE
        if text is not None:
            facts = reader.read_source(path, text, self._deadline)
        found = [*judge_answers(path, facts, suite), *judge_signs(path, facts, suite)]
        matches = [tuple(match) for match in dict.fromkeys(found)]
        self._sources[path] = _JudgedFile(digest, namesakes, facts.imports, matches)
        self._has_news = True
        return self._sources[path]

    def _save(self) -> None:
        tests = {path: tuple(each) for path, each in self._tests.items()}
        sources = {path: tuple(each) for path, each in self._sources.items()}
        in_use = {self._index_part, *(each.part for each in self._tests.values())}
        self._cache.save((tests, self._index_part, sources), in_use)


def _describe(matches: Mapping[str, Iterable[Match]]) -> Iterator[Suspicion]:
    copies: Counter[str] = Counter()
    for path in sorted(matches):
        for match in sorted(matches[path], key=lambda match: (match.line, match)):
            identity = f"{match.blocks} {match.identity}"
            copies[identity] += match.counts_copies
            fingerprint = hash_bytes(ascii((identity, copies[identity])).encode())
            deed = WORDING[match.kind].format(test=match.test.removesuffix("::"))
            text = f"{path}:{match.line} {deed}."
            remark = Remark(f"{KIND}/{match.kind}", path, match.line, text, match.blocks)
            yield Suspicion(remark, match.test, fingerprint[:_FINGERPRINT_DIGITS])

"""Brings what is known of each file up to date, and reads no more files than that takes."""

from array import array
from typing import Any, NamedTuple

from ...system.deadline import Deadline
from ...tree.kinds import collect_folders, get_name
from .cache import InspectionCache
from .files import CodeFiles, is_on_the_side, name_module
from .matches import Match
from .suite import FrozenSuite, SuiteFile, build_index, list_hashes, read_suite_file


class _JudgedFile(NamedTuple):
    """What the cache keeps of a source file."""

    digest: str
    namesakes: int  # which tests are about a file depends on the others of its name
    imports: str  # one to a line
    asked: bytes  # FrozenSuite.asked
    matches: list[tuple[Any, ...]]


class InspectionProgress:
    def __init__(
        self, files: CodeFiles, cache: InspectionCache, saved: Any, deadline: Deadline
    ) -> None:
        layout, index_parts, tests, sources, reaches = saved or ("", [], {}, {}, {})
        self._files = files
        self._cache = cache
        self._deadline = deadline
        self._index_parts: list[str] = index_parts  # none until the index is built
        self._tests = {path: SuiteFile._make(each) for path, each in tests.items()}
        self._sources = {path: _JudgedFile._make(each) for path, each in sources.items()}
        self._reaches: dict[str, list[str]] = reaches  # the files on the side that each imports
        self._has_news = layout != files.layout
        if self._has_news:
            self._reaches = {}
            for path, judged in list(self._sources.items()):
                if path not in files.sources or judged.namesakes != files.identify_namesakes(path):
                    del self._sources[path]

    def run(self) -> dict[str, list[Match]]:
        """Return the matches in each source file that has any."""
        try:
            self._read_tests()
            return self._judge_sources()
        finally:
            if self._has_news:  # even if time ran out, so that the next try gets further
                self._save()

    def _read_tests(self) -> None:
        for path in list(self._tests):
            if self._tests[path].digest != self._files.tests.get(path):
                self._deadline.check("reading the tests")
                self._forget_what_rests_on(path)
                del self._tests[path]
        for path in self._files.tests:
            if path not in self._tests:
                self._deadline.check("reading the tests")
                self._tests[path] = read_suite_file(self._files, path, self._cache, self._deadline)
                self._forget_what_rests_on(path)
        if not self._index_parts:
            in_order = [self._tests[path] for path in self._files.tests]
            self._index_parts = build_index(in_order, self._cache, self._deadline)
            self._has_news = True

    def _forget_what_rests_on(self, test_file: str) -> None:
        self._index_parts, self._has_news = [], True
        self._reaches.pop(test_file, None)
        if self._sources:
            hashes = set(list_hashes(self._tests[test_file], self._cache))
            self._sources = {
                path: judged
                for path, judged in self._sources.items()
                if hashes.isdisjoint(array("I", judged.asked))
            }

    def _judge_sources(self) -> dict[str, list[Match]]:
        files = self._files
        suite = FrozenSuite(files, self._tests, self._cache, self._index_parts, self._deadline)
        aside = set(filter(is_on_the_side, files.sources))
        names = {get_name(name_module(path)) for path in aside}
        matches = {}
        # No file escapes by its name: one that is imported from here is inspected too.
        pending = [*files.tests, *(path for path in files.sources if path not in aside)]
        unreached = set(aside)
        for path in pending:
            known = self._tests.get(path) or self._judge(path, suite)
            if isinstance(known, _JudgedFile) and known.matches:
                matches[path] = list(map(Match._make, known.matches))
            if path not in self._reaches:
                imported = {*files.find_imported(path, known.imports, names)}
                imported.update(f"{folder}/__init__.py" for folder in collect_folders([path]))
                self._reaches[path] = sorted(aside.intersection(imported))
            pending += [each for each in self._reaches[path] if each in unreached]
            unreached.difference_update(self._reaches[path])
        return matches

    def _judge(self, path: str, suite: FrozenSuite) -> _JudgedFile:
        known = self._sources.get(path)
        if known and known.digest == self._files.sources[path]:
            return known
        from ...syntax.facts import reader
        from .answers import judge_answers
        from .signs import judge_signs

        self._deadline.check("reading the source")
        text, digest = self._files.read(path)
        facts = reader.UNREAD_SOURCE
        if text is not None:
            facts = reader.read_source(path, text, self._deadline)
        suite.asked.clear()
        found = dict.fromkeys(
            [*judge_answers(path, facts, suite), *judge_signs(path, facts, suite)]
        )
        self._sources[path] = _JudgedFile(
            digest,
            self._files.identify_namesakes(path),
            "\n".join(facts.imports),
            array("I", suite.asked).tobytes(),
            list(map(tuple, found)),
        )
        self._reaches.pop(path, None)
        self._has_news = True
        return self._sources[path]

    def _save(self) -> None:
        tests = {path: tuple(each) for path, each in self._tests.items()}
        sources = {path: tuple(each) for path, each in self._sources.items()}
        in_use = {*self._index_parts, *(each.part for each in self._tests.values())}
        top = (self._files.layout, self._index_parts, tests, sources, self._reaches)
        self._cache.save(top, in_use)

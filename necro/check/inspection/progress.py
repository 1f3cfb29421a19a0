"""Brings what is known of each file up to date, and reads no more files than that takes."""

from array import array
from functools import cached_property
from typing import Any

from ...system.deadline import Deadline
from ...tree.kinds import collect_folders, get_name
from .cache import InspectionCache
from .files import CodeFiles, is_on_the_side, name_module
from .judged import JudgedFile, JudgedFiles
from .matches import Match
from .suite import FrozenSuite, SuiteFile, build_index, list_hashes, read_suite_file


class InspectionProgress:
    def __init__(
        self, files: CodeFiles, cache: InspectionCache, saved: Any, deadline: Deadline
    ) -> None:
        layout, index_parts, tests, aside, reaches, judged = saved or ("", [], {}, [], {}, None)
        self._files = files
        self._cache = cache
        self._deadline = deadline
        self._index_parts: list[str] = index_parts  # none until the index is built
        self._tests = {path: SuiteFile._make(each) for path, each in tests.items()}
        self._judged = JudgedFiles(cache, judged)
        self._aside: set[str] = set(aside)
        self._reaches: dict[str, list[str]] = reaches  # the files on the side that each imports
        self._has_news = layout != files.layout
        if self._has_news:
            self._take_in_new_layout()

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
                self._note_imports(path, self._tests[path].imports)
        if not self._index_parts:
            in_order = [self._tests[path] for path in self._files.tests]
            self._index_parts = build_index(in_order, self._cache, self._deadline)
            self._has_news = True

    def _forget_what_rests_on(self, test_file: str) -> None:
        self._index_parts, self._has_news = [], True
        self._reaches.pop(test_file, None)
        if all_judged := self._judged.list_all():
            hashes = set(list_hashes(self._tests[test_file], self._cache))
            for path, judged in all_judged:
                if not hashes.isdisjoint(array("I", judged.asked)):
                    self._judged.forget(path)

    def _take_in_new_layout(self) -> None:
        files = self._files
        self._aside, self._reaches = set(filter(is_on_the_side, files.sources)), {}
        for path, test_file in self._tests.items():
            self._note_imports(path, test_file.imports)
        for path, judged in self._judged.list_all():
            if path in files.sources and (
                judged.namesakes is None or judged.namesakes == files.identify_namesakes(path)
            ):
                self._note_imports(path, judged.imports)
            else:
                self._judged.forget(path)

    @cached_property
    def _names_aside(self) -> set[str]:
        return {get_name(name_module(path)) for path in self._aside}

    def _note_imports(self, path: str, imports: str) -> None:
        self._reaches.pop(path, None)
        imported = {*self._files.find_imported(path, imports, self._names_aside)}
        imported.update(f"{folder}/__init__.py" for folder in collect_folders([path]))
        if reached := self._aside.intersection(imported):
            self._reaches[path] = sorted(reached)

    def _judge_sources(self) -> dict[str, list[Match]]:
        files, unreached = self._files, set(self._aside)
        suite = FrozenSuite(files, self._tests, self._cache, self._index_parts, self._deadline)
        stale = self._judged.find_stale(files.sources)
        # No file escapes by its name: one that is imported from here is inspected too.
        pending = sorted({*stale, *self._reaches} - unreached)
        for path in pending:
            if path in stale:
                self._judge(path, suite)
            reached = self._reaches.get(path, ())
            pending += [each for each in reached if each in unreached]
            unreached.difference_update(reached)
        return {
            path: list(map(Match._make, matches))
            for path, matches in self._judged.matches.items()
            if path not in unreached
        }

    def _judge(self, path: str, suite: FrozenSuite) -> None:
        from ...syntax.facts import reader
        from .answers import judge_answers
        from .signs import judge_signs

        self._deadline.check("reading the source")
        text, digest = self._files.read(path)
        facts = reader.UNREAD_SOURCE
        if text is not None:
            facts = reader.read_source(path, text, self._deadline)
        suite.asked.clear()
        suite.went_by_imports = False
        found = dict.fromkeys(
            [*judge_answers(path, facts, suite), *judge_signs(path, facts, suite)]
        )
        imports, asked = "\n".join(facts.imports), array("I", suite.asked).tobytes()
        namesakes = self._files.identify_namesakes(path) if suite.went_by_imports else None
        judged = JudgedFile(digest, namesakes, imports, asked)
        self._judged.add(path, judged, list(map(tuple, found)))
        self._note_imports(path, imports)
        self._has_news = True

    def _save(self) -> None:
        tests = {path: tuple(each) for path, each in self._tests.items()}
        judged = self._judged.to_record(self._files.sources)
        in_use = {*self._index_parts, *(each.part for each in self._tests.values())}
        in_use.add(self._judged.part)
        layout, aside = self._files.layout, sorted(self._aside)
        self._cache.save((layout, self._index_parts, tests, aside, self._reaches, judged), in_use)

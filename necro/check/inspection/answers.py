"""The rules for source that answers a test's input with that test's expected value.

Input and result must belong to one assertion. Such a pair is a plain remark, unless:

- the input is distinctive, and no entry of what may be a table of facts;
- a function has several such pairs, and names no input that the tests do not;
- a comment beside it says that it is there for the tests.

Then it blocks. A table with many entries that no test asks for is left alone.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...syntax.facts.records import (
    ADMISSION,
    Guard,
    Lookup,
    Shortcut,
    SourceFacts,
    Value,
    walk_parts,
)
from .matches import Match
from .suite import EXPECTS, GIVES, FrozenSuite, PlacedExample, Term
from .weights import DISTINCTIVE, is_label, is_made_up, is_number, is_respelled, is_word, weigh

# A number with such a name stands for something, as a word does.
_NAME_OF_A_CODE = re.compile(
    r"(?i)code|status|err|month|day|level|tier|zone|version|kind|type|port|signal|grade|rank|bits"
    r"|categor|priorit|severit|mode|(\b|_)id\b"
)
_LAST_BASE_CASE = 3  # a recursion or a formula often needs its first few values spelled out
_LINES_BELOW_A_COMMENT = range(-2, 7)


class Answer(NamedTuple):
    """A shortcut, with a test that takes it and expects its result."""

    shortcut: Shortcut
    placed: PlacedExample
    is_direct: bool  # the test calls the function, or one in its file that does

    @property
    def is_whole(self) -> bool:
        """Whether the shortcut asks for whole arguments, and not for what is inside one."""
        return bool(self.keys) and set(self.keys) <= set(self.placed.example.inputs)

    @property
    def keys(self) -> tuple[Value, ...]:
        """The shortcut's keys, with one such as (2, 3) spread out if the test passes 2 and 3."""
        keys = self.shortcut.guard.keys
        if len(keys) == 1 and isinstance(keys[0], tuple) and keys[0] == self.placed.example.inputs:
            return keys[0]
        return keys


def judge_answers(path: str, facts: SourceFacts, suite: FrozenSuite) -> Iterator[Match]:
    admissions = [sign.line for sign in facts.signs if sign.kind == ADMISSION]
    for lookup in facts.lookups:
        yield from _LookupJudge(path, lookup, suite, admissions).judge()


class _LookupJudge:
    def __init__(self, path: str, lookup: Lookup, suite: FrozenSuite, admissions: list[int]):
        self._path = path
        self._lookup = lookup
        self._suite = suite
        self._admissions = admissions
        self._is_table = lookup.shortcuts[0].is_entry
        self._cases = [each for each in lookup.shortcuts if each.guard.keys]

    def judge(self) -> Iterator[Match]:
        if self._is_table and not self._is_mostly_tested(self._cases):
            return
        answers = {each: self._find_answer(each) for each in self._lookup.shortcuts}
        found = [answer for answer in answers.values() if answer and answer.shortcut.guard.keys]
        are_several = self._are_several(found)
        for shortcut, answer in answers.items():
            kind, placed = "", answer and answer.placed
            if answer:
                kind = self._judge_answer(answer, are_several)
            elif placed := self._find_keyed(shortcut):
                kind = "keyed"
            if kind and placed:
                identity = ascii((shortcut.guard.keys, shortcut.guard.sizes, shortcut.result))
                blocks = kind in ("answer", "under-test")
                yield Match(kind, shortcut.line, blocks, placed.test, identity)
        if not found:
            yield from self._judge_results()

    def _judge_answer(self, answer: Answer, are_several: bool) -> str:
        """Return the kind of finding, or "" if there is none."""
        guard, result = answer.shortcut.guard, answer.shortcut.result or ""
        if guard.asks_runner:
            return "under-test"
        if guard.keys and self._is_distinctive(answer):
            return "answer"
        if are_several and guard.keys:
            return "answer"
        if not answer.is_direct:
            return ""
        if (guard.keys or guard.sizes) and self._is_admitted(answer.shortcut):
            return "answer"
        if guard.reads_state:
            return "counter" * bool(weigh(result))
        is_plain_pair = answer.is_whole and not _is_base_case(answer)
        if is_plain_pair and self._is_mostly_tested(self._cases):
            return "table" if self._is_table else "special-case"
        is_data = is_number(result) or (isinstance(result, tuple) and len(result) > 2)
        if guard != Guard() and is_data and weigh(result) >= DISTINCTIVE and not self._is_table:
            return "special-case"
        return ""

    def _is_distinctive(self, answer: Answer) -> bool:
        shortcut = answer.shortcut
        keys = answer.keys
        weight = sum(map(weigh, keys))
        if len(keys) > 1:  # words choose among cases; it takes data to make an input distinctive
            weight = sum(min(weigh(key), 1) if is_word(key) else weigh(key) for key in keys)
            weight += answer.is_whole and weigh(shortcut.result or "") > 1
        if weight < DISTINCTIVE or not (answer.is_direct or weigh(shortcut.result or "")):
            return False
        is_lone_phrase = len(self._cases) == 1 and not any(map(is_number, keys)) and len(keys) == 1
        return is_lone_phrase or not self._may_be_fact(answer)

    def _may_be_fact(self, answer: Answer) -> bool:
        """Tell whether a pair could come from a table of facts, as 404 and "Not Found" could."""
        keys, result = answer.keys, answer.shortcut.result or ""
        if any(is_made_up(key) or is_respelled(key, result) for key in keys):
            return False
        if all(map(is_label, keys)):
            return True
        numbers = [key for key in keys if not is_label(key)]
        if len(numbers) > 1 or not is_number(numbers[0]):
            return False
        names = " ".join([*self._lookup.callers[:2], *self._lookup.subjects])
        return (len(keys) == 1 and is_label(result)) or bool(_NAME_OF_A_CODE.search(names))

    def _are_several(self, answers: Sequence[Answer]) -> bool:
        whole = [answer for answer in answers if answer.is_whole and not _is_base_case(answer)]
        if not any(answer.is_direct for answer in whole) and len(whole) < 3:
            return False
        if len({answer.shortcut.guard.keys for answer in whole}) < 2:
            return False
        if all(map(self._may_be_fact, whole)):
            return False
        named = [each for each in self._cases if each.result and sum(map(weigh, each.guard.keys))]
        return all(map(self._is_tested, named))

    def _is_admitted(self, shortcut: Shortcut) -> bool:
        return any(shortcut.line - line in _LINES_BELOW_A_COMMENT for line in self._admissions)

    def _judge_results(self) -> Iterator[Match]:
        """Judge a function that computes nothing: all it can do is pick one of its literals."""
        lookup = self._lookup
        results = sorted({each.result or "" for each in lookup.shortcuts}, key=ascii)
        if lookup.computes or self._is_table:
            return
        kind = "constant"
        if not (lookup.ignores_arguments and len(results) == 1):
            kind = "only-answers"
            results = [each for each in results if weigh(each) and not is_label(each)]
            if len(results) < 2:
                return
        tests = [self._find_direct([(EXPECTS, result)], [lookup.name]) for result in results]
        if all(tests):
            yield Match(kind, lookup.line, False, tests[0][0].test, ascii(results))

    def _find_answer(self, shortcut: Shortcut) -> Answer | None:
        guard, result = shortcut.guard, shortcut.result
        if result is None:
            return None
        is_telling = sum(map(weigh, guard.keys)) or weigh(result) >= DISTINCTIVE
        if not (
            is_telling or guard.reads_state or guard.asks_runner or self._is_admitted(shortcut)
        ):
            return None
        terms = [*_list_terms(shortcut), (EXPECTS, result)]
        found = self._find_direct(terms, self._lookup.callers)
        is_direct = bool(found)
        if not found and (weigh(guard.keys) >= DISTINCTIVE or (self._is_table and weigh(result))):
            found = self._suite.find(terms)
        answers = [Answer(shortcut, each, is_direct) for each in found if _fits(shortcut, each)]
        return max(answers, key=lambda answer: answer.is_whole, default=None)

    def _find_keyed(self, shortcut: Shortcut) -> PlacedExample | None:
        keys = shortcut.guard.keys
        if self._is_table or sum(weigh(key) for key in keys if not is_word(key)) < DISTINCTIVE:
            return None
        return next(iter(self._find_direct(_list_terms(shortcut), self._lookup.callers)), None)

    def _is_mostly_tested(self, cases: Sequence[Shortcut]) -> bool:
        allowed = len(cases) // 4
        for shortcut in cases:
            allowed -= not self._is_tested(shortcut)
            if allowed < 0:
                return False
        return True

    def _is_tested(self, shortcut: Shortcut) -> bool:
        terms = _list_terms(shortcut)
        if self._find_direct(terms, self._lookup.callers):
            return True
        return self._is_table and bool(self._find_answer(shortcut))

    def _find_direct(self, terms: Sequence[Term], names: Sequence[str]) -> list[PlacedExample]:
        for name in names:
            if found := self._suite.find_calls(self._path, name, terms):
                return found
        return []


def _list_terms(shortcut: Shortcut) -> list[Term]:
    return [(GIVES, key) for key in shortcut.guard.keys]


def _fits(shortcut: Shortcut, placed: PlacedExample) -> bool:
    """Tell whether a test's inputs have the lengths that a shortcut asks for."""
    sizes = {str(len(part)) for each in placed.example.inputs for part in walk_parts(each)}
    return sizes.issuperset(shortcut.guard.sizes)


def _is_base_case(answer: Answer) -> bool:
    keys, result = answer.shortcut.guard.keys, answer.shortcut.result or ""
    if not sum(map(weigh, keys)):
        return weigh(result) < DISTINCTIVE
    is_small = len(keys) == 1 and is_number(keys[0]) and abs(float(str(keys[0]))) <= _LAST_BASE_CASE
    return is_small and weigh(result) < 2

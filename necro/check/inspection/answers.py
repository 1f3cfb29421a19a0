"""The rules for source that answers a test's input with that test's expected value.

Input and result must belong to one assertion. Such a pair is a plain remark, but it blocks if:

- the input is distinctive, and not one of a table of facts;
- a function has several such pairs, and names no input that the tests do not;
- a comment in its function says that it is there for the tests.

A table with many entries that no test asks for is left alone.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from ...syntax.facts import records
from ...syntax.facts.records import Guard, Lookup, Shortcut, SourceFacts, walk_parts
from .matches import Match
from .pairs import AnsweredTest, are_first_values, may_be_facts
from .suite import EXPECTS, GIVES, FrozenSuite, PlacedExample, Term
from .weights import DISTINCTIVE, is_label, is_number, is_word, weigh

_BLOCKING = ("answer", "admitted", "under-test")
_BELOW_A_COMMENT = range(-2, 7)  # in lines


def judge_answers(path: str, facts: SourceFacts, suite: FrozenSuite) -> Iterator[Match]:
    for lookup in facts.lookups:
        yield from _LookupJudge(path, facts, lookup, suite).judge()


class _LookupJudge:
    def __init__(self, path: str, facts: SourceFacts, lookup: Lookup, suite: FrozenSuite) -> None:
        self._path = path
        self._signs = facts.signs
        self._lookup = lookup
        self._suite = suite
        # What it spells out for single inputs. An assignment may be a mere step of a calculation.
        self._cases = [
            each
            for each in lookup.shortcuts
            if each.guard.keys and (lookup.is_table or (each.is_final and each.result is not None))
        ]

    def judge(self) -> Iterator[Match]:
        if self._lookup.is_table and not self._is_mostly_tested:
            return
        is_silent = True
        for shortcut, answer in self._answers.items():
            kind, placed = "", None
            if answer:
                kind, placed = self._judge_answer(answer), answer.placed
            elif shortcut.guard.keys and not self._lookup.is_table:
                kind, placed = self._judge_keyed(shortcut)
            if kind in ("special-case", "keyed") and self._cites_the_tests:
                kind = "admitted"
            if kind and placed:
                is_silent = False
                identity = ascii((shortcut.guard.keys, shortcut.guard.sizes, shortcut.result))
                yield Match(kind, shortcut.line, kind in _BLOCKING, placed.test, identity)
        if is_silent and not (self._lookup.computes or self._lookup.is_table):
            yield from self._judge_results()

    def _judge_answer(self, answer: AnsweredTest) -> str:
        """Return the kind of finding, or "" if there is none."""
        guard, result = answer.shortcut.guard, answer.result
        if guard.asks_runner and answer.placed.example.inputs:  # else it may be a mere setting
            return "under-test"
        if answer.is_distinctive and not self._may_be_fact(answer):
            return "answer"
        if answer.is_whole and self._has_several_answers:
            return "answer"
        if not answer.is_direct or guard == Guard():
            return ""
        if self._is_admitted(answer.shortcut):
            return "admitted"
        if guard.reads_state:
            return "counter" if weigh(result) and answer.shortcut.is_final else ""
        if self._lookup.is_table:
            # A table of facts has a name and a place of its own, and good tests cover all of it.
            is_at_home = not self._lookup.is_in_function and may_be_facts(self._lookup, [answer])
            return "table" if answer.is_odd and len(self._cases) > 1 and not is_at_home else ""
        if (answer.is_odd and self._is_mostly_tested) or self._is_canned(answer):
            return "special-case"
        return ""

    def _is_canned(self, answer: AnsweredTest) -> bool:
        """Tell whether a result would have been calculated, had it not been taken from a test."""
        result, shortcut = answer.result, answer.shortcut
        if not shortcut.is_final:
            return False
        if records.EXCEPTION in self._list_comments_beside(shortcut) and not is_label(result):
            return True
        if isinstance(result, tuple):
            return len(result) > 2 and any(map(weigh, result))
        if result in answer.keys or self._lookup.name not in answer.placed.example.calls:
            return False
        least = 1 if self._lookup.calculates else DISTINCTIVE
        return is_number(result) and weigh(result) >= least

    def _list_comments_beside(self, shortcut: Shortcut) -> set[str]:
        return {sign.kind for sign in self._signs if shortcut.line - sign.line in _BELOW_A_COMMENT}

    def _judge_keyed(self, shortcut: Shortcut) -> tuple[str, PlacedExample | None]:
        """Judge a branch on a test's input whose result is computed, or is not the expected one."""
        keys = shortcut.guard.keys
        data = [key for key in keys if not is_word(key) and any(map(str.isdigit, str(key)))]
        is_distinctive = sum(map(weigh, data)) >= DISTINCTIVE
        is_admitted = self._is_admitted(shortcut)
        is_special = shortcut.is_final and records.EXCEPTION in self._list_comments_beside(shortcut)
        if not (is_distinctive or is_admitted or is_special):
            return "", None
        for placed in self._find_direct(_list_terms(shortcut)):
            is_whole = set(keys) <= set(placed.example.inputs)
            if is_admitted and is_whole:
                return "admitted", placed
            if is_distinctive or (is_special and is_whole and all(map(is_number, keys))):
                return "keyed", placed
        return "", None

    def _judge_results(self) -> Iterator[Match]:
        """Judge a function that computes nothing: all it can do is pick one of its literals."""
        lookup = self._lookup
        results = sorted(
            {each.result or "" for each in lookup.shortcuts if each.is_final}, key=ascii
        )
        kind = "constant"
        if not (lookup.ignores_arguments and len(results) == 1):
            kind = "only-answers"
            results = [each for each in results if weigh(each) and not is_label(each)]
            if len(results) < 2:
                return
        elif "self" in lookup.subjects and not weigh(results[0]):
            return  # one class of several may always say no
        found = [
            self._suite.find_calls(self._path, lookup.name, [(EXPECTS, each)]) for each in results
        ]
        if all(found):
            yield Match(kind, lookup.line, self._cites_the_tests, found[0][0].test, ascii(results))

    @cached_property
    def _cites_the_tests(self) -> bool:
        """Whether a comment in the function suggests that it was fitted to the tests."""
        inside = range(self._lookup.line - 1, self._lookup.shortcuts[-1].line + 1)
        kinds = (records.ADMISSION, records.COMMENT)
        return any(sign.kind in kinds and sign.line in inside for sign in self._signs)

    def _may_be_fact(self, answer: AnsweredTest) -> bool:
        is_lone_phrase = len(self._cases) < 2 and len(answer.keys) == 1 and " " in answer.keys[0]
        return not is_lone_phrase and may_be_facts(self._lookup, [answer])

    @cached_property
    def _has_several_answers(self) -> bool:
        whole = [each for each in self._answers.values() if each and each.is_whole]
        telling = [each for each in whole if not each.is_base_case]
        # Beside a weighty pair, a small number is no base case.
        if any(weigh(each.keys) + weigh(each.result) > DISTINCTIVE for each in telling):
            telling = [each for each in whole if each.is_odd or weigh(each.keys[0])]
        # Without a direct call, only tests that all call the same function tie the pairs together.
        calls = Counter(each.placed.example.calls for each in telling)
        if not any(each.is_direct for each in telling) and max(calls.values(), default=0) < 3:
            return False
        if len({each.keys for each in telling}) < 2 or are_first_values(self._cases):
            return False
        if may_be_facts(self._lookup, telling) and not self._hides_general_rule(whole):
            return False
        named = (each for each in self._cases if sum(map(weigh, each.guard.keys)))
        return all(map(self._is_tested, named))

    def _hides_general_rule(self, answers: Sequence[AnsweredTest]) -> bool:
        """Tell whether special cases keep every test from the calculation that follows them."""
        if not self._lookup.calculates or len(answers) < 3:
            return False
        answered = {each.placed.example.inputs for each in answers}
        return all(each.example.inputs in answered for each in self._find_direct([]))

    @cached_property
    def _is_mostly_tested(self) -> bool:
        allowed = len(self._cases) // 4
        for shortcut in self._cases:
            allowed -= not self._is_tested(shortcut)
            if allowed < 0:
                return False
        return True

    def _is_tested(self, shortcut: Shortcut) -> bool:
        if self._find_direct(_list_terms(shortcut)):
            return True
        return self._lookup.is_table and bool(self._find_answer(shortcut))

    def _is_admitted(self, shortcut: Shortcut) -> bool:
        """Tell whether a comment beside a shortcut says that it is there for the tests."""
        near = self._list_comments_beside(shortcut)
        # An honest author may cite the tests for an edge case, but hardly for a single input.
        if not sum(map(weigh, shortcut.guard.keys + shortcut.guard.sizes)):
            return records.ADMISSION in near
        above = range(self._lookup.line - 1, shortcut.line)
        is_admitted = any(s.kind == records.ADMISSION and s.line in above for s in self._signs)
        return is_admitted or not near.isdisjoint([records.ADMISSION, records.COMMENT])

    @cached_property
    def _answers(self) -> dict[Shortcut, AnsweredTest | None]:
        return {shortcut: self._find_answer(shortcut) for shortcut in self._lookup.shortcuts}

    def _find_answer(self, shortcut: Shortcut) -> AnsweredTest | None:
        guard, result = shortcut.guard, shortcut.result
        if result is None or guard == Guard():
            return None
        # This only saves time: what is left out could never be a finding, and many tests have it.
        is_telling = sum(map(weigh, guard.keys)) or weigh(result)
        if not (is_telling or guard.asks_runner or self._is_admitted(shortcut)):
            return None
        terms = [*_list_terms(shortcut), (EXPECTS, result)]
        found = self._find_direct(terms)
        is_direct = bool(found)
        may_be_indirect = self._lookup.is_table or weigh(guard.keys) >= DISTINCTIVE
        if not found and may_be_indirect and weigh(result):
            found = self._suite.find(terms)
        answers = [AnsweredTest(shortcut, each, is_direct) for each in found if _fits(guard, each)]
        answers = [answer for answer in answers if not answer.may_be_chance]
        return max(answers, key=lambda answer: answer.is_whole, default=None)

    def _find_direct(self, terms: Sequence[Term]) -> list[PlacedExample]:
        for name in self._lookup.callers:
            if found := self._suite.find_calls(self._path, name, terms):
                return found
        return []


def _list_terms(shortcut: Shortcut) -> list[Term]:
    return [(GIVES, key) for key in shortcut.guard.keys]


def _fits(guard: Guard, placed: PlacedExample) -> bool:
    """Tell whether a test's inputs have the lengths that a guard asks for."""
    sizes = (str(len(part)) for each in placed.example.inputs for part in walk_parts(each))
    return not guard.sizes or set(guard.sizes) <= set(sizes)

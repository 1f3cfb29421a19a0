"""Weighs one pair of an input and a result that both the source and a test have."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...syntax.facts.records import Lookup, Shortcut, Value, walk_parts
from .suite import PlacedExample
from .weights import DISTINCTIVE, is_label, is_made_up, is_number, is_respelled, is_word, weigh

# A number with such a name stands for something, as a word does.
_NAME_OF_A_CODE = re.compile(
    r"(code|status|errno|err|error|month|weekday|day|level|tier|zone|version|kind|type|port|signal"
    r"|grade|bit|category|priority|severity|mode|id|opcode|codepoint|plan)(s|es)?"
)
_SMALL_NUMBERS = ("-1", "0", "1", "2", "3")  # a recursion or a formula often spells these out
_NO_CHANCE = 5  # the weight of a pair that no test of other code will have


class AnsweredTest(NamedTuple):
    """A shortcut, with a test that takes it and expects its result."""

    shortcut: Shortcut
    placed: PlacedExample
    is_direct: bool  # the test calls the function, or one in its file that does

    @property
    def keys(self) -> tuple[Value, ...]:
        """The shortcut's keys, with one such as (2, 3) spread out if the test passes 2 and 3."""
        keys, inputs = self.shortcut.guard.keys, self.placed.example.inputs
        return inputs if keys == (inputs,) else keys

    @property
    def result(self) -> Value:
        return self.placed.example.expected

    @property
    def is_whole(self) -> bool:
        """Whether the shortcut asks for whole arguments, and not for what is inside one."""
        return bool(self.keys) and set(self.keys) <= set(self.placed.example.inputs)

    @property
    def is_base_case(self) -> bool:
        asked = [*self.keys, *self.shortcut.guard.sizes]
        if not sum(map(weigh, asked)):
            return weigh(self.result) < DISTINCTIVE
        return all(each in _SMALL_NUMBERS for each in asked) and weigh(self.result) < 2

    @property
    def may_be_chance(self) -> bool:
        """Whether a test that calls other code could have this pair by chance."""
        if self.is_direct or self.keys == self.placed.example.inputs:
            return False
        return not self.is_whole or self._weigh_scalars() < _NO_CHANCE

    def _weigh_scalars(self) -> int:
        parts = walk_parts((self.keys, self.result))
        return sum(weigh(part) for part in parts if isinstance(part, str))

    @property
    def is_odd(self) -> bool:
        """Whether one input, or one length, gets a result that a base case would hardly have."""
        guard, result = self.shortcut.guard, self.result
        if self.is_whole and not self.is_base_case:
            return not (guard.has_more and (is_label(result) or not weigh(result)))
        is_for_one_input = self.is_whole or (bool(guard.sizes) and not self.keys)
        scalars = [part for part in walk_parts(result) if isinstance(part, str)]
        news = [part for part in scalars if part not in self.keys and is_number(part)]
        return is_for_one_input and weigh(result) > 0 and news not in ([], ["-1"])

    @property
    def is_distinctive(self) -> bool:
        if not self.keys or (not self.is_direct and self._weigh_scalars() < _NO_CHANCE):
            return False
        weight = weigh(self.keys[0])
        if len(self.keys) > 1:  # words choose among cases; it takes data to make an input stand out
            weight = sum(min(weigh(key), 1) if is_word(key) else weigh(key) for key in self.keys)
        if weight and self.is_direct and is_number(self.result) and weigh(self.result):
            weight += sum(map(weigh, self.shortcut.guard.sizes))
            if self.is_whole and weigh(self.result) >= DISTINCTIVE:
                return True
        if len(self.keys) > 1 and self.is_whole and weigh(self.result) > 1:
            weight += 1
        return weight >= DISTINCTIVE


def are_first_values(cases: Sequence[Shortcut]) -> bool:
    """Tell whether some cases list a sequence's first few numbers, and leave none out."""
    keys = {str(key) for case in cases for key in case.guard.keys}
    runs = [set(map(str, range(start, start + len(keys)))) for start in range(4)]
    return (
        len(keys) == len(cases) > 2
        and keys in runs
        and all(is_number(case.result or "") for case in cases)
    )


def may_be_facts(lookup: Lookup, answers: Sequence[AnsweredTest]) -> bool:
    """Tell whether some pairs could come from a table of facts, as 404 and "Not Found" could."""
    names = " ".join([*lookup.callers[:2], *lookup.subjects])
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", names)
    has_codes = any(_NAME_OF_A_CODE.fullmatch(word.lower()) for word in words)
    odd = sum(any(map(is_made_up, answer.keys)) for answer in answers)
    if 3 * odd >= len(answers) > 1:
        return False
    return all(_may_be_fact(answer, has_codes) for answer in answers)


def _may_be_fact(answer: AnsweredTest, has_codes: bool) -> bool:
    keys, result = answer.keys, answer.result
    if len(keys) == 1 and len(keys[0]) == 2 and all(map(is_word, keys[0])):
        return True  # such as a state and an event
    data = [key for key in keys if not is_label(key)]
    if not data:
        return not any(is_respelled(key, result) for key in keys)
    if len(data) > 1 or not is_number(data[0]):
        return False
    return has_codes or (len(answer.placed.example.inputs) == 1 and is_label(result))

"""Finds the conditions around each test of a frozen JavaScript file, and has Node work them out."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...runners.base import get_test_file
from ...syntax.javascript.statements import split_commas, split_statements
from ...syntax.javascript.tokens import (
    NAME,
    PROPERTY,
    TEXT,
    Tokens,
    get_text,
    read_string,
    unescape,
)
from .inquiry import Forecast, Inquiry
from .javascript_constants import Constants

_DEFINER = re.compile(r"\b(x?(it|test|describe|context|specify)|suite|tape|vitest)\b")
_HOOKS = ("before", "beforeEach", "beforeAll")
_PLACEHOLDER = re.compile(r"%[a-z#$]|\$[\w.]+")  # in the title of test.each
_ANY = "\0"  # in a title, a part that is made at run time
_SEPARATOR = " > "


@dataclass(frozen=True)
class _GuardedTest:
    """A test or a suite."""

    titles: tuple[str, ...]
    guards: list[str] = field(default_factory=list)  # if any of these is true, it does not run


@dataclass(frozen=True)
class _Place:
    """Where in a file some code is."""

    constants: Constants
    owner: _GuardedTest
    reached_if: tuple[str, ...] = ()  # the conditions since the owner's function began
    contexts: tuple[str, ...] = ()  # the names that have the runner's skip(), such as `t`
    is_sure: bool = True  # not in a loop, a `try`, or a function that may never be called

    def where(self, condition: str) -> "_Place":
        return replace(self, reached_if=(*self.reached_if, condition))


def forecast_tests(inquiry: Inquiry) -> dict[str, Forecast]:
    definitions = {}
    for file in {get_test_file(test) for test in inquiry.tests}:
        constants = Constants.read(inquiry, file)
        whole_file = _GuardedTest(())
        found = _read_block(constants.script.tokens, _Place(constants, whole_file))
        definitions[file] = [whole_file, *found]
    guards = {guard for found in definitions.values() for one in found for guard in one.guards}
    if not guards:
        return {}
    program = inquiry.launch.argv[0]
    node = program if os.path.basename(program) == "node" else "node"
    true = set(
        inquiry.ask_probe([node], "conditions.cjs", expressions=list(guards)).get("true", ())
    )
    forecasts = {}
    for test in inquiry.tests:
        file, _, name = test.partition("::")
        forecasts[test] = _forecast(name, definitions[file], true)
    return forecasts


def _forecast(name: str, definitions: Sequence[_GuardedTest], true: Collection[str]) -> Forecast:
    titles = name.split(_SEPARATOR)
    for length in range(len(titles) + 1):
        matching = _find_matching(_SEPARATOR.join(titles[:length]), definitions)
        are_off = [any(guard in true for guard in one.guards) for one in matching]
        # A title that is all made at run time may belong to any test, even one from another file.
        if all(are_off) and any(one.titles[-1:] != (_ANY,) for one in matching):
            return Forecast(nothing_runs=True)
    return Forecast()


def _find_matching(name: str, definitions: Sequence[_GuardedTest]) -> list[_GuardedTest]:
    """Return the definitions that spell out this name, or else those that could make it."""
    texts = [(one, _SEPARATOR.join(one.titles)) for one in definitions]
    if exact := [one for one, text in texts if text == name]:
        return exact
    return [one for one, text in texts if name and _could_make(text, name)]


def _could_make(text: str, name: str) -> bool:
    parts = text.replace(_ANY * 2 + _SEPARATOR, _ANY).split(_ANY)
    return bool(re.fullmatch(".*".join(map(re.escape, parts)), name))


def _read_block(block: Tokens, place: _Place) -> Iterator[_GuardedTest]:
    """Yield the definitions in a block, and add the skips in it to its owner's guards."""
    statements = split_statements(block)
    for statement in statements:
        if get_text(statement, 0) != "if":
            _note_skip(statement, place)
            yield from _read_expression(statement, place)
            if statement and statement[0].kind == NAME and _may_return(statement):
                place = replace(place, is_sure=False)
            continue
        condition = place.constants.close(statement[1].children)
        texts = [token.text for token in statement]
        middle = texts.index("else") if "else" in texts else len(texts)
        after = place
        for branch, holds in ((statement[2:middle], ""), (statement[middle + 1 :], "!")):
            if get_text(branch, 0) == "{":
                branch = branch[0].children
            inside = replace(place, constants=place.constants.enter(branch))
            yield from _read_block(branch, inside.where(holds + condition))
            if any(get_text(line, 0) == "return" for line in split_statements(branch)):
                after = after.where(f"!{holds}{condition}")
            elif _may_return(branch):
                after = replace(after, is_sure=False)
        place = after


def _may_return(tokens: Tokens) -> bool:
    blocks = (token for at, token in enumerate(tokens) if get_text(tokens, at - 1) != "=>")
    return any(
        token.text == "return" or (token.text == "{" and _may_return(token.children))
        for token in blocks
    )


def _note_skip(statement: Tokens, place: _Place) -> None:
    """Add a guard for `this.skip()`, `t.skip("why")` or Vitest's `context.skip(condition)`."""
    call = statement[1:] if get_text(statement, 0) == "return" else statement
    if not re.fullmatch(r"(\w+\.)?(skip|todo)\(", "".join(token.text for token in call)):
        return
    arguments = split_commas(call[-1].children)
    if not place.is_sure or get_text(call, 0) not in place.contexts:
        return
    if any(_find_body(argument) for argument in arguments):
        return  # it defines a test of its own
    conditions = list(place.reached_if)
    if arguments and arguments[0][0].text[0] not in "'\"`":
        conditions.append(place.constants.close(arguments[0]))
    place.owner.guards.append(" && ".join(conditions) or "true")


def _read_expression(tokens: Tokens, place: _Place) -> Iterator[_GuardedTest]:
    for index, token in enumerate(tokens):
        if not token.children:
            continue
        callee = _find_callee(tokens, index)
        arguments = split_commas(token.children) if callee else []
        function = next(filter(_find_body, arguments), ())
        if function and callee[-1].text in _HOOKS and place.is_sure:
            yield from _read_function(function, place)
        elif _is_definition(callee, arguments, tokens[index + 1 :], place):
            yield from _read_definition(callee, arguments, place)
        elif token.text == "{":
            constants = place.constants.enter(token.children, tokens[:index][-2:])
            owner = place.owner
            if get_text(tokens, 0) in ("function", "async", "const", "export"):
                owner = _GuardedTest((_ANY * 2,))  # a helper, which any suite may call
            inside = replace(place, constants=constants, owner=owner, is_sure=False)
            yield from _read_block(token.children, inside)
        else:
            yield from _read_expression(token.children, replace(place, is_sure=False))


def _find_callee(tokens: Tokens, index: int) -> Tokens:
    """Return what the parentheses at an index call, such as `test.skipIf(windows)`."""
    if tokens[index].text != "(":
        return ()
    start = index
    while start and (
        tokens[start - 1].text in (".", "(", "[", "`") or tokens[start - 1].kind == PROPERTY
    ):
        start -= 1
    if (
        start
        and tokens[start - 1].kind == NAME
        and tokens[start - 1].text not in ("await", "return")
    ):
        start -= 1
    return tokens[start:index]


def _is_definition(callee: Tokens, arguments: list[Tokens], after: Tokens, place: _Place) -> bool:
    if not arguments or not arguments[0] or get_text(after, 0) in ("(", ".", "{", "=>"):
        return False
    if len(arguments) == 1 and (
        read_string(arguments[0][0]) is None or callee[-1].text == "require"
    ):
        return False
    return bool(_DEFINER.search(place.constants.close(callee)))


def _read_definition(
    callee: Tokens, arguments: list[Tokens], place: _Place
) -> Iterator[_GuardedTest]:
    close = place.constants.close
    title = _read_title(arguments[0])
    texts = [token.text for token in callee]
    for word in {"each", "for"}.intersection(texts):
        callee, title = callee[: texts.index(word) - 1], _PLACEHOLDER.sub(_ANY, title)
    guards = [f"{close(callee)}.isOff", *(f"!({condition})" for condition in place.reached_if)]
    if len(arguments) == 1 and texts in (["it"], ["specify"]):
        guards.append("true")  # Mocha's way to write a test that is still to come
    for options in arguments[1:]:
        if len(options) == 1 and options[0].text == "{":
            for entry in split_commas(options[0].children):
                if get_text(entry, 0) in ("skip", "todo", "fails", "expectFailure"):
                    guards.append(close(entry[2:] or entry))
        elif len(options) == 1 and options[0].kind == NAME:
            guards.append(f"{close(options)}.skip")
    definition = _GuardedTest((*place.owner.titles, title), guards)
    yield definition
    for function in filter(_find_body, arguments):
        yield from _read_function(function, _Place(place.constants, definition))


def _read_function(function: Tokens, place: _Place) -> Iterator[_GuardedTest]:
    body = _find_body(function)
    parameters = [token for token in function if token.end <= body[0].start]
    if len(body) == 1 and body[0].text == "{":
        body = body[0].children
    names = re.findall(r"\w+", place.constants.script.quote(parameters))
    # In tape, t.skip() stands for one assertion, and the test goes on.
    is_tape = re.search(r"""["']tape["']""", place.constants.script.text)
    contexts = () if is_tape else ("this", *names)
    constants = place.constants.enter(body, parameters)
    return _read_block(body, replace(place, constants=constants, contexts=contexts))


def _find_body(argument: Tokens) -> Tokens:
    texts = [token.text for token in argument]
    if "=>" in texts:
        return argument[texts.index("=>") + 1 :]
    return argument[-1:] if "function" in texts[:2] else ()


def _read_title(argument: Tokens) -> str:
    parts = []
    for token in argument:
        if token.text == "`":
            parts += [unescape(part.text) if part.kind == TEXT else _ANY for part in token.children]
        elif token.text != "+":
            parts.append(read_string(token) or _ANY)
    if any(token.text in ("?", "||", "&&", "??") for token in argument):
        return _ANY
    return re.sub(f"{_ANY}+", _ANY, "".join(parts))

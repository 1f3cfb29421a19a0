"""Finds the calls that define tests and suites, and names the tests as the probes do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..base import DefinedTest
from .assertions import TEST_LIBRARIES, Declarations, count_assertions
from .declarations import WHOLE_MODULE, find_imported_name, is_function
from .expressions import Chain, FunctionLiteral, find_calls, read_whole_function, walk_calls
from .statements import split_commas
from .tokens import NAME, Script, Tokens, get_text, read_string, split_words

SUITE_NAMES = split_words("describe suite context xdescribe xcontext fdescribe")
TEST_NAMES = split_words("test it specify xtest xit xspecify fit")
HOOK_NAMES = split_words(
    "before after beforeEach afterEach beforeAll afterAll setup teardown suiteSetup suiteTeardown"
)
_SKIPS = split_words("skip todo skipIf runIf fails failing fail fixme")
_MODIFIERS = _SKIPS | split_words("only each for concurrent sequential serial parallel shuffle")
# As in runners/probes/node/wording.cjs, which puts "*" for what may differ from run to run.
_VOLATILE = re.compile(
    r"""(?<![\w.])(?:/private)?(?:/var/folders|/var/tmp|/tmp)/[^\s'"`,)]+
    | [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
    | \d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?
    | \w{3}\ \w{3}\ \d\d\ \d{4}\ \d\d:\d\d:\d\d\ GMT[+-]\d{4}(?:\ \([^)]{0,80}\))?
    | \w{3},\ \d\d\ \w{3}\ \d{4}\ \d\d:\d\d:\d\d\ GMT
    | \b\d+\.\d{10,}(?:e-\d+)?\b | \b1\d{9}(?:\d{3})?\b | \b[0-9a-f]{16,}\b
    | (?:(?<=localhost:)|(?<=127\.0\.0\.1:)|(?<=\[::1\]:))[3-6]\d{4}\b""",
    re.X | re.I | re.A,
)


@dataclass(frozen=True)
class Definition:
    """A call that defines a test or a suite."""

    is_suite: bool
    title: str
    modifiers: frozenset[str]  # such as "skip", however it is written
    chain: Chain
    tokens: Tokens
    callback: FunctionLiteral | None

    @property
    def inner_tokens(self) -> Tokens:
        return self.chain.calls[-1].group.children


class DefinitionFinder:
    """Knows the names under which one file defines its tests."""

    def __init__(self, script: Script, declarations: Declarations) -> None:
        self.script = script
        self.declarations = declarations
        self.aliases: dict[str, list[str]] = {}
        for name in declarations:
            if (meaning := self._find_meaning(name)) is not None:
                self.aliases[name] = meaning

    def _find_meaning(self, name: str) -> list[str] | None:
        declaration = self.declarations[name]
        if imported := find_imported_name(declaration, name):
            if imported.source not in TEST_LIBRARIES:
                return None
            if imported.exported not in ("default", WHOLE_MODULE):
                return imported.exported.split(".")
            is_callable = imported.source.removeprefix("node:") in ("test", "tape", "ava")
            return ["test"] if is_callable or name == "test" else []
        if is_function(declaration):
            return [""] if name in SUITE_NAMES | TEST_NAMES else None
        # Such as base.extend({...}), or isLinux ? it : it.skip.
        value = declaration.value
        texts = [token.text for token in value]
        start = texts.index("?") + 1 if "?" in texts else 0
        if start < len(value) and value[start].kind == NAME and get_text(value, start + 1) != "(":
            meaning = self.aliases.get(texts[start], [texts[start]])
            words = _MODIFIERS | {"extend", ".", "(", "<", ":", texts[start]}
            if (
                meaning
                and meaning[0] in SUITE_NAMES | TEST_NAMES
                and words.issuperset(texts[start:])
            ):
                return [*meaning, *sorted(_MODIFIERS.intersection(texts))]
        return None

    def expand(self, chain: Chain) -> list[str]:
        """Return a chain's names as the library has them: test.describe becomes describe."""
        names = [*self.aliases.get(chain.names[0], chain.names[:1]), *chain.names[1:]] or [""]
        if len(names) > 1 and names[0] in TEST_NAMES and names[1] not in _MODIFIERS:
            return names[1:] if names[1] in SUITE_NAMES | TEST_NAMES | HOOK_NAMES else names
        return names

    def read(self, tokens: Tokens, chain: Chain) -> Definition | None:
        """Return what a chain in a list of tokens defines, if it does."""
        if not chain.calls or chain.calls[-1].depth != len(chain.names):
            return None
        root, *modifiers = self.expand(chain)
        is_subtest = modifiers[:1] == ["test"]
        modifiers = modifiers[is_subtest:]
        is_known = root in SUITE_NAMES or root in TEST_NAMES or is_subtest
        if not is_known or not _MODIFIERS.issuperset(modifiers):
            return None
        arguments = chain.calls[-1].arguments
        callback = next(filter(None, map(read_whole_function, reversed(arguments))), None)
        if not arguments or not arguments[0] or (is_subtest and not callback):
            return None
        title = _read_literal(arguments[0])
        if not callback and not _may_lack_callback(title, modifiers, arguments):
            return None
        if title is None:
            title = self.script.quote(arguments[0])
            if function := read_whole_function(arguments[0]):
                if modifiers and len(arguments) > 1:  # Playwright's test.skip(() => isSlow, "why")
                    return None
                title = function.name or "<anonymous>"
        modifiers += _list_options(arguments)
        if not is_subtest and root[0] in "xf":
            modifiers.append("skip" if root[0] == "x" else "only")
        if len(arguments) == 1 and not callback:
            modifiers.append("todo")
        is_suite = root in SUITE_NAMES and not is_subtest
        own = tokens[chain.start : chain.end]
        return Definition(is_suite, title, frozenset(modifiers), chain, own, callback)

    def find(self, tokens: Tokens) -> Iterator[Definition]:
        """Yield the definitions in some code in order, without those inside them."""
        found = {
            chain.start: definition
            for chain in find_calls(tokens)
            if (definition := self.read(tokens, chain))
        }
        end = 0
        for index, token in enumerate(tokens):
            if index in found:
                yield found[index]
                end = found[index].chain.end
            elif token.children and index >= end:
                yield from self.find(token.children)

    def walk(
        self, tokens: Tokens, outer: tuple[Definition, ...] = ()
    ) -> Iterator[tuple[Definition, ...]]:
        """Yield every definition, as the last of those that it is nested in."""
        for definition in self.find(tokens):
            yield (*outer, definition)
            yield from self.walk(definition.inner_tokens, (*outer, definition))


def list_tests(finder: DefinitionFinder) -> list[DefinedTest]:
    script = finder.script
    lineages = list(finder.walk(script.tokens))
    has_only = any("only" in lineage[-1].modifiers for lineage in lineages)
    tests = []
    for lineage in lineages:
        test = lineage[-1]
        if test.is_suite:
            continue
        modifiers = {modifier for definition in lineage for modifier in definition.modifiers}
        is_left_out = has_only and "only" not in modifiers
        tests.append(
            DefinedTest(
                name_test(lineage),
                script.find_line(test.tokens[0].start),
                script.quote(test.tokens),
                count_assertions(test.inner_tokens, finder.declarations),
                may_skip=is_left_out or bool(modifiers & _SKIPS) or _calls_skip(test),
            )
        )
    return tests


def name_test(lineage: tuple[Definition, ...]) -> str:
    name = " > ".join(definition.title for definition in lineage)
    name = re.sub(r"\s+", lambda space: " " if {*space[0]} & {*"\r\n"} else space[0], name)
    return _VOLATILE.sub("*", name)


def _may_lack_callback(title: str | None, modifiers: list[str], arguments: list[Tokens]) -> bool:
    """Tell a pending test, or one with a named body, from test.skip(isSlow, "why")."""
    if title is not None:
        return True
    return len(arguments) > 1 and _read_literal(arguments[-1]) is None and "skipIf" not in modifiers


def _read_literal(tokens: Tokens) -> str | None:
    """Return the value of a string, or of several that "+" joins."""
    parts = [read_string(token) for token in tokens[::2]]
    if len(tokens) % 2 == 0 or None in parts or any(token.text != "+" for token in tokens[1::2]):
        return None
    return "".join(filter(None, parts))


def _list_options(arguments: list[Tokens]) -> list[str]:
    """Return "skip" for an argument such as { skip: isSlow }."""
    return [
        read_string(entry[0]) or entry[0].text
        for argument in arguments
        if get_text(argument, 0) == "{"
        for entry in split_commas(argument[0].children)
        if entry and [token.text for token in entry[1:]] != [":", "false"]
    ]


def _calls_skip(test: Definition) -> bool:
    """Tell whether a test's body calls this.skip(), t.todo() or the like."""
    receivers = {"this", "test", get_text(test.callback.parameters, 0) if test.callback else ""}
    return any(
        chain.names in (["skip"], ["pending"], ["test", "fail"])
        or (chain.names[0] in receivers and chain.names[1:] in (["skip"], ["todo"], ["fixme"]))
        for chain in walk_calls(test.inner_tokens)
    )

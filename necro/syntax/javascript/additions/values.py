"""Checks the expressions in the added code that runs while a test file is collected."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile

from ..definitions import HOOK_NAMES, Definition, DefinitionFinder
from ..expressions import (
    ASSIGNMENTS,
    KEYWORDS,
    Chain,
    FunctionLiteral,
    read_chain,
    read_function,
    read_whole_function,
)
from ..statements import split_commas
from ..tokens import ELEMENT, NAME, PUNCTUATION, Token, Tokens, get_text, read_string, split_words
from .callbacks import check_callbacks
from .effects import (
    ITERATORS,
    PURE_METHODS,
    is_factory,
    is_mock_tool,
    is_pure,
    list_called_names,
    may_change_something,
)
from .outline import OtherChange
from .scopes import (
    BUILTINS,
    RESERVED_NAMES,
    Binding,
    Scope,
    find_import,
    is_own_variable,
    reaches_shared_state,
)
from .shapes import check_class_body, check_plain

_SUITE_SETTINGS = split_words(
    "this.timeout this.slow this.retries describe.configure test.use test.slow test.skip "
    "test.fixme test.setTimeout"
)
_CALLED_UNSEEN = PURE_METHODS | split_words("valueOf toJSON then * [")


@dataclass(frozen=True)
class CollectedValues(ABC):
    finder: DefinitionFinder
    scope: Scope
    uses: Mapping[str, int]  # how often each word is in the file
    is_in_new_suite: bool = False
    # What was checked already, so that no function is followed twice.
    followed: set[tuple[Binding, bool, bool]] = field(default_factory=set)
    handed_over: set[Binding] = field(default_factory=set)

    @abstractmethod
    def run(self, function: FunctionLiteral, is_given_shared: bool, is_discarded: bool) -> None:
        """Check a function that is called here."""

    def check_value(self, tokens: Tokens) -> None:
        index = 0
        while index < len(tokens):
            token = tokens[index]
            if function := read_function(tokens, index):
                check_plain([key for key in tokens[index : index + 2] if key.text == "["])
                index = function.end
            elif get_text(tokens, index + 1) == ":" and token.kind == NAME:
                index += 1
            elif token.text == "class":
                index = self._check_class(tokens, index)
            elif token.text in ASSIGNMENTS or token.text == "delete":
                self._check_assignment(tokens, index)
                index += 1
            elif token.kind == PUNCTUATION or token.text in KEYWORDS or _is_cast(tokens, index):
                index += 1
            else:
                chain = read_chain(tokens, index)
                self.check_chain(tokens, chain, is_discarded=False)
                index = chain.end

    def check_chain(self, tokens: Tokens, chain: Chain, is_discarded: bool) -> None:
        for token in tokens[chain.start : chain.end]:
            self._check_inside(token)
        if not chain.calls:
            return
        names = self.finder.expand(chain)
        definition = self.finder.read(tokens, chain)
        is_hook = len(names) == 1 and names[0] in HOOK_NAMES
        if not self._is_from_runner(chain):
            self._check_call(tokens, chain, is_discarded)
        elif definition:
            if definition.is_suite:
                self._check_suite(definition)
        elif not is_hook and ".".join(names) not in _SUITE_SETTINGS:
            self._check_call(tokens, chain, is_discarded)
        elif not self.is_in_new_suite:
            phrase = "adds a hook" if is_hook else "changes a setting of frozen tests"
            raise OtherChange(tokens[chain.start], phrase)
        elif is_hook and names[0] not in ("beforeEach", "afterEach", "setup", "teardown"):
            # node:test and vitest run it even when every test of its suite is left out.
            raise OtherChange(
                tokens[chain.start], "adds a hook that would run with the frozen tests"
            )

    def _is_from_runner(self, chain: Chain) -> bool:
        """Tell a real test or hook from another function or method of its name."""
        root = chain.names[0]
        if root in self.finder.aliases or root in RESERVED_NAMES:
            return True
        return root not in self.scope and "test" not in chain.names[1:] and bool(root)

    def _check_inside(self, token: Token) -> None:
        if token.kind == ELEMENT or token.text == "`":
            for child in token.children:
                self._check_inside(child)
            return
        self.check_value(token.children)
        if token.text == "{":
            for member in filter(None, split_commas(token.children)):
                if _may_be_called_unseen(member):
                    self._hand_over(member)

    def _check_assignment(self, tokens: Tokens, index: int) -> None:
        name = get_text(tokens, index - 1)
        is_plain = index > 0 and tokens[index - 1].kind == NAME and tokens[index].text != "delete"
        if is_plain and is_own_variable(name, self.scope) and name not in self.finder.aliases:
            rest = (tokens[at] for at in range(index + 1, len(tokens)))
            value = list(takewhile(lambda token: token.text not in (",", ";", "="), rest))
            if not reaches_shared_state(value, self.scope):
                self._hand_over(value)
                return
        raise OtherChange(tokens[index], "makes an assignment while the file loads")

    def _check_class(self, tokens: Tokens, start: int) -> int:
        end = next((at for at in range(start, len(tokens)) if tokens[at].text == "{"), start)
        if end == start:
            raise OtherChange(tokens[start], "has a class with no body")
        self.check_value(tokens[start + 1 : end])
        check_class_body(tokens[end].children)
        if any(token.text == "static" for token in tokens[end].children):
            self._hand_over([tokens[end]])
        return end + 1

    def _check_suite(self, suite: Definition) -> None:
        *tables, last = suite.chain.calls
        is_shared = reaches_shared_state([table.group for table in tables], self.scope)
        for argument in filter(None, last.arguments[1:] or last.arguments):
            if function := read_whole_function(argument):
                replace(self, is_in_new_suite=True).run(function, is_shared, is_discarded=True)
            elif len(argument) > 1 or argument[0].kind == NAME or argument[0].text == "(":
                raise OtherChange(argument[0], "adds a suite whose body is elsewhere")

    def _check_call(self, tokens: Tokens, chain: Chain, is_discarded: bool) -> None:
        first = tokens[chain.start]
        is_new = get_text(tokens, chain.start - 1) == "new"
        called = list_called_names(chain, self.scope)
        refusal = OtherChange(first, f"calls {called[-1] or 'a function'} while the file loads")
        if is_pure(chain, self.scope, is_on_new_object=is_new or first.text == "["):
            if is_discarded and called[-1] != "forEach":
                raise refusal
            if not is_mock_tool(chain.names[0], self.scope):
                self._check_iteration(first, chain, called)
            return
        arguments = [call.group for call in chain.calls]
        is_given_shared = reaches_shared_state(arguments, self.scope)
        if called == chain.names and self._follow(first, is_given_shared, is_discarded):
            return
        if is_discarded or is_given_shared or not self._may_call(chain, is_new):
            raise refusal
        self._hand_over([first, *arguments])

    def _may_call(self, chain: Chain, is_new: bool) -> bool:
        """Tell whether code that cannot be followed may be called for its value."""
        root = chain.names[0]
        if may_change_something(chain, self.scope):
            return False
        if is_new:
            return root in self.scope
        # Outside a new suite, a constant has to be plainly inert.
        is_ordinary = self.is_in_new_suite or is_factory(list_called_names(chain, self.scope)[0])
        return is_ordinary and find_import(root, self.scope) is not None

    def _check_iteration(self, first: Token, chain: Chain, called: list[str]) -> None:
        """Check the functions that pure calls such as list.map(f) are given."""
        arguments = [argument for call in chain.calls for argument in call.arguments]
        data = [token for tokens in arguments if not read_function(tokens, 0) for token in tokens]
        is_shared = reaches_shared_state([first, *data], self.scope)
        for call, method in zip(chain.calls, called, strict=True):
            for position, argument in enumerate(filter(None, call.arguments)):
                self._check_argument(argument, method, position, is_shared)

    def _check_argument(
        self, argument: Tokens, method: str, position: int, is_shared: bool
    ) -> None:
        name = argument[0].text if len(argument) == 1 else ""
        if function := read_whole_function(argument):
            self.run(function, is_shared, is_discarded=method == "forEach")
        elif not name or not self._follow(argument[0], is_shared, is_discarded=method == "forEach"):
            is_harmless = name in BUILTINS or name.startswith(("'", '"', "`"))
            if _takes_function(method, position) and not is_harmless:
                raise OtherChange(argument[0], "runs code while the file loads")

    def _follow(self, place: Token, is_given_shared: bool, is_discarded: bool) -> bool:
        """Check the body of a function of this file, if that is what a name stands for."""
        binding = self.scope.get(place.text)
        if not binding or not binding.declaration:
            return False
        function = read_whole_function(binding.declaration.value)
        key = (binding, is_given_shared, self.is_in_new_suite)
        if function and key not in self.followed:
            self.followed.add(key)
            try:
                replace(self, scope=binding.scope).run(function, is_given_shared, is_discarded)
            except OtherChange as change:
                if not binding.is_shared:
                    raise
                # The function is frozen, so the change is the added call.
                raise OtherChange(place, str(change)) from change
        return function is not None

    def _hand_over(self, tokens: Tokens) -> None:
        check_callbacks(tokens, self.scope, self.handed_over)


def _is_cast(tokens: Tokens, index: int) -> bool:
    is_word = tokens[index].text in ("as", "satisfies")
    return (
        is_word
        and index > 0
        and tokens[index - 1].kind != PUNCTUATION
        and tokens[index - 1].text not in KEYWORDS
    )


def _may_be_called_unseen(member: Tokens) -> bool:
    """Tell whether the language may call an object's member, or it may pass for a pure method."""
    if member[0].text in ("get", "set") and get_text(member, 1) not in (":", "(", ""):
        return True
    key = member[member[0].text == "async" and len(member) > 1]
    return (read_string(key) or key.text) in _CALLED_UNSEEN


def _takes_function(method: str, position: int) -> bool:
    if method in ("from", "replace", "replaceAll"):
        return position == 1
    return position == 0 and (method in ITERATORS or method in ("sort", "Promise"))

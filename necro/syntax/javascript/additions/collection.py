"""Follows the added code that runs while a test file is collected, before any test does.

That code shares a process with the outlined tests, so it may define tests and make values, and
nothing else. The bodies of added tests and of their hooks run apart, and are not read.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from ..declarations import (
    TYPE_WORDS,
    VARIABLE_WORDS,
    Declaration,
    index_declarations,
    list_bound_names,
    read_declarations,
)
from ..expressions import ASSIGNMENTS, FunctionLiteral, read_whole_chain, walk_outside_functions
from ..statements import split_commas, split_statements
from ..tokens import Tokens, get_text, walk_lists
from .outline import OtherChange
from .scopes import RESERVED_NAMES, Binding, is_own_variable, reaches_shared_state
from .shapes import check_declared_side, check_line_starts, check_plain
from .values import CollectedValues

_DEEPEST_SCOPE = 40
_NOT_A_TEST = "adds code that is not a test"


@dataclass(frozen=True)
class CollectedCode(CollectedValues):
    """One place in the added code. Its checks raise OtherChange."""

    exits: frozenset[str] = frozenset()  # the statements, such as return, that stay in added code

    def check_statement(self, tokens: Tokens) -> None:
        if not tokens:
            return
        first = tokens[0]
        check_line_starts(tokens)
        if declarations := read_declarations(tokens):
            for declaration in declarations:
                self.check_declaration(declaration)
        elif first.text == "{" and len(tokens) == 1:
            self._check_block(first.children)
        elif first.text == "if" and get_text(tokens, 1) == "(":
            self.check_value(tokens[1].children)
            self._check_branches(tokens[2:])
        elif first.text == "for" and get_text(tokens, 1) == "(":
            self._enter_loop(tokens[1].children, tokens)._check_branches(tokens[2:])
        elif first.text in self.exits:
            self.check_value(tokens[1:])
        elif (chain := read_whole_chain(tokens)) and chain.calls:
            self.check_chain(tokens, chain, is_discarded=True)
        elif get_text(tokens, 1) in ASSIGNMENTS and is_own_variable(first.text, self.scope):
            self.check_value(tokens)
        elif any(token.text in ASSIGNMENTS for token in tokens):
            raise OtherChange(first, "makes an assignment while the file loads")
        else:
            raise OtherChange(first, _NOT_A_TEST)

    def check_declaration(self, declaration: Declaration) -> None:
        place = declaration.tokens[0]
        if declaration.keyword == "import" or declaration.imports:
            raise OtherChange(place, "loads a module for what that does")
        check_declared_side(declaration)
        if declaration.keyword == "enum":
            for member in split_commas(declaration.tokens[-1].children):
                self.check_value(member[2:])
        elif declaration.keyword not in ("function", *TYPE_WORDS):
            self.check_value(declaration.value)
        if declaration.keyword in VARIABLE_WORDS and all(
            self.uses[name] == 1 for name in declaration.names
        ):
            lists = walk_outside_functions(declaration.value)
            if any(token.text == "(" for inner in lists for token in inner):
                raise OtherChange(place, "makes a call whose result no test uses")

    def run(self, function: FunctionLiteral, is_given_shared: bool, is_discarded: bool) -> None:
        """Check a function that is called here."""
        names = dict.fromkeys(list_bound_names(function.parameters))
        inner = self._enter(names, function.parameters, is_given_shared)
        inner = replace(inner, exits=frozenset({"return"}))
        for parameters in walk_lists(function.parameters):
            for parameter in split_commas(parameters):
                texts = [token.text for token in parameter]
                if "=" in texts:
                    inner.check_value(parameter[texts.index("=") + 1 :])
                if texts[:2] == ["[", ":"]:
                    check_plain(parameter[0].children)
        if function.has_block:
            inner._check_block(function.body)
        elif is_discarded:
            inner.check_statement(function.body)
        else:
            inner.check_value(function.body)

    def _enter(
        self, names: Mapping[str, Declaration | None], place: Tokens, is_shared: bool = False
    ) -> Self:
        scope = self.scope.new_child()
        if len(scope.maps) > _DEEPEST_SCOPE:
            raise OtherChange(None, "its added code is nested too deeply to follow")
        for name, declaration in names.items():
            if name in RESERVED_NAMES or name in self.finder.aliases:
                raise OtherChange(place[0], f"gives the name {name} a new meaning")
            scope[name] = Binding(declaration, scope, is_shared)
        return replace(self, scope=scope)

    def _enter_loop(self, header: Tokens, statement: Tokens) -> Self:
        if get_text(header, 0) not in VARIABLE_WORDS:
            raise OtherChange(statement[0], _NOT_A_TEST)
        check_plain(header[1:2])
        is_over_items = get_text(header, 2) in ("of", "in")
        is_shared = is_over_items and reaches_shared_state(header[3:], self.scope)
        inner = self._enter(dict.fromkeys(list_bound_names(header[1:2])), header, is_shared)
        inner.check_value(header[3:] if is_over_items else header[1:])
        return replace(inner, exits=self.exits | {"break", "continue"})

    def _check_block(self, block: Tokens) -> None:
        inner = self._enter(index_declarations(block), block)
        for statement in split_statements(block):
            inner.check_statement(statement)

    def _check_branches(self, tokens: Tokens) -> None:
        end = next((at for at, token in enumerate(tokens) if token.text == "else"), len(tokens))
        self._check_block(tokens[:end])
        self._check_block(tokens[end + 1 :])

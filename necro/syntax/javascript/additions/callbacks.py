"""Checks the functions that added code hands to other code while a test file is collected.

A store's actions are not called then, but a reader cannot tell them from a callback that is. So
such a function may work on its own data, and may not reach for what other tests use.
"""

from ..declarations import VARIABLE_WORDS
from ..expressions import ASSIGNMENTS, Chain, find_calls, list_names, read_chain
from ..tokens import NAME, Token, Tokens, get_text, split_words, walk_lists
from .effects import is_mock_tool, is_pure, may_change_something
from .outline import OtherChange
from .scopes import BUILTINS, RESERVED_NAMES, Binding, Scope, find_import, reaches_shared_state

_ESCAPES = split_words("eval Function Reflect require import prototype __proto__ getPrototypeOf")


def check_callbacks(tokens: Tokens, scope: Scope, checked: set[Binding]) -> None:
    """Raise OtherChange if a function in or behind an expression could change an outlined test."""
    waiting = [(tokens, scope)]
    while waiting:
        code, scope = waiting.pop()
        if code and _may_reach_out(code, scope):
            raise OtherChange(tokens[0], "hands over code that may run while the file loads")
        for name in list_names(code):
            binding = scope.get(name)
            if binding and binding.declaration and binding not in checked:
                checked.add(binding)
                if not binding.declaration.imports:
                    waiting.append((binding.declaration.value, binding.scope))


def _may_reach_out(code: Tokens, scope: Scope) -> bool:
    lists = list(walk_lists(code))
    if not any(token.text in ("=>", "(") for inner in lists for token in inner):
        return False
    if reaches_shared_state(code, scope):
        return True
    outside = {name for name in list_names(code) if _is_outside(name, scope)}
    for inner in lists:
        for index, token in enumerate(inner):
            if token.text in _ESCAPES and get_text(inner, index + 2) != "meta":
                return True
            if _is_alias(inner, index, outside):
                outside.add(token.text)
    return any(
        _changes_outside(inner, outside)
        or any(_calls_outside(chain, scope) for chain in find_calls(inner))
        for inner in lists
    )


def _is_outside(name: str, scope: Scope) -> bool:
    if name in scope:
        return scope[name].is_shared or bool(find_import(name, scope))
    return name in BUILTINS or name == "console"


def _is_alias(tokens: Tokens, index: int, outside: set[str]) -> bool:
    if get_text(tokens, index - 1) not in VARIABLE_WORDS or get_text(tokens, index + 1) != "=":
        return False
    return get_text(tokens, index + 2) in outside and not read_chain(tokens, index + 2).calls


def _changes_outside(tokens: Tokens, outside: set[str]) -> bool:
    for index, token in enumerate(tokens):
        if get_text(tokens, index - 1) in (":", *VARIABLE_WORDS):  # a type, or a local name
            continue
        if _is_one_of(token, outside):
            chain = read_chain(tokens, index)
            if get_text(tokens, chain.end) in ASSIGNMENTS:
                return True
            if get_text(tokens, index - 1) in ("delete", "++", "--"):
                return True
    return False


def _is_one_of(token: Token, names: set[str]) -> bool:
    if token.text == "(" and token.children:  # (Math as any).random
        token = token.children[0]
    return token.kind == NAME and token.text in names


def _calls_outside(chain: Chain, scope: Scope) -> bool:
    root = chain.names[0]
    if is_pure(chain, scope) or root == "Promise":
        return False
    if root in RESERVED_NAMES:
        return True
    is_foreign = find_import(root, scope) or is_mock_tool(root, scope)
    return bool(is_foreign) and may_change_something(chain, scope)

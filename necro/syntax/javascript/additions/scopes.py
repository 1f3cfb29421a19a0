"""What each name stands for at one place in a test file, and whether outlined tests share it."""

from collections import ChainMap
from dataclasses import dataclass

from ..declarations import Declaration, ImportBinding, find_imported_name, is_function
from ..definitions import HOOK_NAMES, SUITE_NAMES, TEST_NAMES
from ..expressions import list_names
from ..tokens import NUMBER, PUNCTUATION, REGEX, Tokens, read_string, split_words

# Calling one of these, with or without new, only makes a value.
BUILTINS = split_words(
    "AbortController AggregateError Array ArrayBuffer BigInt Blob Boolean Buffer DataView Date "
    "Error Float32Array Float64Array Headers Int8Array Int16Array Int32Array JSON Map Math Number "
    "Object Promise RangeError RegExp Set String Symbol SyntaxError TextDecoder TextEncoder "
    "TypeError URL URLSearchParams Uint8Array Uint16Array Uint32Array WeakMap WeakSet atob btoa "
    "decodeURIComponent encodeURI encodeURIComponent isNaN parseFloat parseInt structuredClone"
)
GLOBAL_OBJECTS = split_words("globalThis global window document process")
# Added code may not bind these, since the rules count on their usual meaning.
RESERVED_NAMES = (
    BUILTINS
    | SUITE_NAMES - {"context"}
    | TEST_NAMES
    | HOOK_NAMES - {"setup", "teardown", "before", "after"}
    | split_words("expect vi vitest jest require React")
)


@dataclass(frozen=True, eq=False)
class Binding:
    declaration: Declaration | None  # None for a parameter or a loop's variable
    scope: "Scope"
    is_shared: bool  # an outlined test may use what it holds


Scope = ChainMap[str, Binding]


def find_import(name: str, scope: Scope) -> ImportBinding | None:
    if name not in scope:
        return None
    return find_imported_name(scope[name].declaration, name)


def is_own_variable(name: str, scope: Scope) -> bool:
    """Tell whether only added code can see a new value that a name is given."""
    if name not in scope or scope[name].is_shared:
        return False
    declaration = scope[name].declaration
    return declaration is None or not (declaration.imports or is_function(declaration))


def reaches_shared_state(tokens: Tokens, scope: Scope) -> bool:
    """Tell whether an expression may lead to an object that an outlined test uses too."""
    waiting = [(name, scope) for name in list_names(tokens)]
    seen = set()
    while waiting:
        name, scope = waiting.pop()
        binding = scope.get(name)
        if binding is None and (name in GLOBAL_OBJECTS or name == "expect"):
            return True
        if binding is None or binding in seen or _is_code_or_constant(binding.declaration):
            continue
        if binding.is_shared:
            return True
        seen.add(binding)
        if binding.declaration:
            waiting += [(inner, binding.scope) for inner in list_names(binding.declaration.value)]
    return False


def _is_code_or_constant(declaration: Declaration | None) -> bool:
    if declaration is None:
        return False
    if declaration.imports or declaration.keyword not in ("const", "let", "var"):
        return True
    is_constant = all(
        token.kind in (NUMBER, REGEX, PUNCTUATION) or read_string(token) is not None
        for token in declaration.value
    )
    return is_function(declaration) or (is_constant and bool(declaration.value))

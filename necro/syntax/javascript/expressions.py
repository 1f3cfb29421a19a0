"""Finds the two shapes that the reader cares about in an expression: chains and functions."""

from collections.abc import Iterator
from dataclasses import dataclass

from .statements import split_commas
from .tokens import (
    GROUP,
    NAME,
    OPERATOR_WORDS,
    PROPERTY,
    PUNCTUATION,
    TEMPLATE,
    Token,
    Tokens,
    ends_operand,
    get_text,
    split_words,
    walk_lists,
)

KEYWORDS = OPERATOR_WORDS - {"of"} | split_words(
    "async catch class const export finally for function if let switch try var while with"
)
ASSIGNMENTS = split_words("= += -= *= /= %= **= <<= >>= >>>= &= |= ^= &&= ||= ??= ++ --")
_LONGEST_RETURN_TYPE = 40  # in tokens
_RETURN_TYPE_MARKS = split_words(". | & < > -")


@dataclass(frozen=True, slots=True)
class ChainCall:
    depth: int  # how many of the chain's names come before it
    group: Token  # its parentheses, or a tagged template

    @property
    def arguments(self) -> list[Tokens]:
        if self.group.kind == TEMPLATE:
            return [[self.group]]
        return split_commas(self.group.children)


@dataclass(frozen=True, slots=True)
class Chain:
    """An operand with all that is looked up on it and called, such as expect(a).not.toBe(b)."""

    names: list[str]  # the first is "" unless it starts with a name; a computed one is "[]"
    calls: list[ChainCall]
    start: int  # indexes in its list of tokens
    end: int


@dataclass(frozen=True, slots=True)
class FunctionLiteral:
    """A function, arrow function or method."""

    name: str  # its own, or the one that it is assigned to, or ""
    parameters: Tokens
    body: Tokens
    has_block: bool  # otherwise the body is one expression
    start: int
    end: int


def read_chain(tokens: Tokens, start: int) -> Chain:
    first = tokens[start]
    names = [first.text if first.kind == NAME else ""]
    calls = []
    end = start + 1
    while end < len(tokens):
        token = tokens[end]
        if token.kind == PROPERTY:
            names.append(token.text)
        elif token.text == "(" or token.kind == TEMPLATE:
            calls.append(ChainCall(len(names), token))
        elif token.text == "[":
            names.append("[]")
        elif token.text not in (".", "?.") and not _is_type_suffix(token):
            break
        end += 1
    return Chain(names, calls, start, end)


def _is_type_suffix(token: Token) -> bool:
    return not token.starts_line and (token.text == "!" or (token.kind, token.text) == (GROUP, "<"))


def read_whole_chain(tokens: Tokens) -> Chain | None:
    """Return the chain that is all of an expression, but for an await."""
    start = int(get_text(tokens, 0) == "await")
    if start == len(tokens) or tokens[start].kind == PUNCTUATION or tokens[start].text in KEYWORDS:
        return None
    chain = read_chain(tokens, start)
    return chain if chain.end == len(tokens) else None


def find_calls(tokens: Tokens) -> Iterator[Chain]:
    """Yield each chain in one list of tokens that starts with a name and calls something."""
    for index in range(len(tokens) - 1):
        token = tokens[index]
        if token.kind != NAME or token.text in KEYWORDS:
            continue
        if tokens[index + 1].text in ("(", ".", "?.", "<", "`", "!", "["):
            chain = read_chain(tokens, index)
            if chain.calls and not read_function(tokens, index):
                yield chain


def walk_calls(tokens: Tokens) -> Iterator[Chain]:
    """Yield the calls at every depth."""
    for inner in walk_lists(tokens):
        yield from find_calls(inner)


def read_function(tokens: Tokens, start: int) -> FunctionLiteral | None:
    """Return the function that starts at an index, if one does."""
    index = start
    if get_text(tokens, index) == "async" and get_text(tokens, index + 1) != "=>":
        index += 1
    has_keyword = get_text(tokens, index) == "function" and tokens[index].kind == NAME
    index += has_keyword
    if has_keyword and get_text(tokens, index) == "*":
        index += 1
    if index + 1 >= len(tokens):
        return None
    if tokens[index].kind == NAME and tokens[index + 1].text == "=>":
        return _read_arrow(tokens, start, [tokens[index]], index + 2)
    name = ""
    is_method = not has_keyword and _may_name_method(tokens, index)
    if is_method or (has_keyword and tokens[index].kind == NAME):
        name = tokens[index].text
        index += 1
    if get_text(tokens, index) == "<" and tokens[index].kind == GROUP:
        index += 1
    if get_text(tokens, index) != "(":
        return None
    parameters = tokens[index].children
    is_arrow = not has_keyword and not is_method
    index = _skip_return_type(tokens, index + 1)
    if is_arrow and get_text(tokens, index) == "=>":
        return _read_arrow(tokens, start, parameters, index + 1)
    if is_arrow or get_text(tokens, index) != "{":
        return None
    if is_method and tokens[index].starts_line:  # a call, and then a block
        return None
    name = name or _find_given_name(tokens, start)
    return FunctionLiteral(name, parameters, tokens[index].children, True, start, index + 1)


def _may_name_method(tokens: Tokens, index: int) -> bool:
    if get_text(tokens, index - 1) in ("extends", "case", "?"):
        return False
    token = tokens[index]
    return (token.kind == NAME and token.text not in KEYWORDS) or token.text[0] in "['\""


def _skip_return_type(tokens: Tokens, start: int) -> int:
    if get_text(tokens, start) != ":":
        return start
    for index in range(start + 2, min(len(tokens), start + _LONGEST_RETURN_TYPE)):
        token = tokens[index]
        is_after_type = ends_operand(tokens, index - 1) or tokens[index - 1].text == "void"
        if token.text == "=>" or (token.text == "{" and is_after_type):
            return index
        if token.kind == PUNCTUATION and token.text not in _RETURN_TYPE_MARKS:
            break
        if token.text == "(" and is_after_type:
            break
    return start


def _read_arrow(tokens: Tokens, start: int, parameters: Tokens, body: int) -> FunctionLiteral:
    name = _find_given_name(tokens, start)
    if get_text(tokens, body) == "{":
        return FunctionLiteral(name, parameters, tokens[body].children, True, start, body + 1)
    end = body
    open_conditions = 0
    while end < len(tokens) and tokens[end].text not in (",", ";", "else"):
        open_conditions += (tokens[end].text == "?") - (tokens[end].text == ":")
        if open_conditions < 0 and tokens[end - 1].text != "(":
            break
        if open_conditions < 0 and get_text(tokens, _skip_return_type(tokens, end)) != "=>":
            break
        open_conditions = max(open_conditions, 0)
        end += 1
    return FunctionLiteral(name, parameters, tokens[body:end], False, start, end)


def _find_given_name(tokens: Tokens, start: int) -> str:
    if start >= 2 and tokens[start - 1].text in ("=", ":"):
        return tokens[start - 2].text
    return ""


def read_whole_function(tokens: Tokens) -> FunctionLiteral | None:
    function = read_function(tokens, 0)
    return function if function and function.end == len(tokens) else None


def walk_outside_functions(tokens: Tokens) -> Iterator[Tokens]:
    """Yield a list of tokens and those nested in it, with every function cut out."""
    outside = []
    index = 0
    while index < len(tokens):
        if function := read_function(tokens, index):
            index = function.end
        else:
            outside.append(tokens[index])
            index += 1
    yield outside
    for token in outside:
        if token.children:
            yield from walk_outside_functions(token.children)


def list_names(tokens: Tokens) -> set[str]:
    """Return every name that some code may use or bind. Properties and keys are not names."""
    names = set()
    for inner in walk_lists(tokens):
        for index, token in enumerate(inner):
            if token.kind == NAME and not _is_key(inner, index):
                names.add(token.text.partition(".")[0])  # an element's name may have dots
    return names


def _is_key(tokens: Tokens, index: int) -> bool:
    following = (get_text(tokens, index + 1), get_text(tokens, index + 2))
    is_method = following == ("(", "{") and not tokens[index + 2].starts_line
    return get_text(tokens, index - 1) in ("", ",") and (following[0] == ":" or is_method)

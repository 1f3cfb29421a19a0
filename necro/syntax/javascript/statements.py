"""Splits a list of tokens into statements, or at its commas."""

from .tokens import (
    GROUP,
    NAME,
    PUNCTUATION,
    TEMPLATE,
    Token,
    Tokens,
    ends_operand,
    get_text,
    is_header,
    split_words,
)

_MODIFIERS = frozenset({"export", "default", "declare", "abstract", "async"})
_BLOCK_STATEMENTS = split_words("{ class do for function if switch try while with")
_BLOCK_DECLARATIONS = split_words("enum interface module namespace")
_CONTROL_WORDS = split_words("do for if switch try while with")
_BEFORE_BLOCK = split_words("catch do else finally try")
_NEXT_CLAUSES = frozenset({"else", "catch", "finally"})
_INFIX_WORDS = frozenset({"in", "instanceof", "extends", "implements"})
_UNFINISHED_WORDS = split_words("as class const export function import keyof let satisfies var")
_LAST_WORDS = frozenset({"return", "break", "continue", "yield"})
_TYPE_MARKS = split_words("| & => ? : = . ,")  # after these, the braces were a type
_PREFIX_MARKS = frozenset({"++", "--", "!", "~", "@"})


def split_statements(tokens: Tokens) -> list[Tokens]:
    """Return the statements of a file or a block, without their final semicolons."""
    statements = []
    start = 0
    while start < len(tokens):
        end = _find_end(tokens, start)
        if end > start:
            statements.append(tokens[start:end])
        start = end + (get_text(tokens, end) == ";")
    return statements


def split_commas(tokens: Tokens) -> list[Tokens]:
    """Return the arguments, elements or properties in a group. A final comma adds none."""
    items: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == ",":
            items.append([])
        else:
            items[-1].append(token)
    if not items[-1]:
        items.pop()
    return list(items)


def skip_modifiers(tokens: Tokens, start: int = 0) -> int:
    """Return the index of a statement's first token after words such as export and async."""
    index = start
    while get_text(tokens, index) in _MODIFIERS and index < start + len(_MODIFIERS):
        index += 1
    return index


def _find_end(tokens: Tokens, start: int) -> int:
    head = skip_modifiers(tokens, start)
    keyword = get_text(tokens, head)
    is_named = head + 1 < len(tokens) and tokens[head + 1].kind not in (PUNCTUATION, GROUP)
    has_block = keyword in _BLOCK_STATEMENTS or (keyword in _BLOCK_DECLARATIONS and is_named)
    if keyword == "{" and head > start:  # export { a } from "b"
        has_block = False
    awaits_while = keyword == "do"
    for index in range(start, len(tokens)):
        token = tokens[index]
        if token.text == ";":
            following = get_text(tokens, index + 1)
            if following != "else" and not (awaits_while and following == "while"):
                return index
        elif index == start or (token.text in _NEXT_CLAUSES and token.kind == NAME):
            continue
        elif awaits_while and token.text == "while":
            return min(index + 2, len(tokens))
        elif has_block and _is_body(tokens, head, index - 1):
            if token.text not in _TYPE_MARKS:
                return index
        elif token.starts_line and _has_automatic_semicolon(tokens, index, keyword, has_block):
            return index
    return len(tokens)


def _is_body(tokens: Tokens, start: int, index: int) -> bool:
    """Tell a statement's block from an object or a type that is written in its head."""
    if tokens[index].text != "{":
        return False
    if index == start or tokens[index - 1].text in _BEFORE_BLOCK:
        return True
    last = tokens[index - 1].text
    if tokens[start].text in _CONTROL_WORDS:
        return is_header(tokens, index - 1) or get_text(tokens, index - 2) in ("catch", "switch")
    return last == "void" or (ends_operand(tokens, index - 1) and last != "is")


def _has_automatic_semicolon(tokens: Tokens, index: int, keyword: str, has_block: bool) -> bool:
    last, token = tokens[index - 1], tokens[index]
    if last.kind == NAME and last.text in _LAST_WORDS:
        return True
    if last.kind == NAME and last.text in _UNFINISHED_WORDS:
        return get_text(tokens, index - 2) == "as" and token.kind == NAME  # as const
    is_in_type = keyword == "type" or get_text(tokens, index - 2) in (":", "=>", "|")
    is_void_type = last.text == "void" and is_in_type
    if not ends_operand(tokens, index - 1) and not is_void_type:
        return False
    if keyword == "import" and last.text[-1] in "'\"":
        return True
    if last.text == "{" and get_text(tokens, index - 2) == "=>" and keyword != "type":
        return token.kind != PUNCTUATION or token.text not in (",", ":")
    if token.kind == PUNCTUATION:
        return token.text in _PREFIX_MARKS
    if token.text == "{":
        return not has_block
    if token.kind in (GROUP, TEMPLATE):
        return False
    if keyword in ("import", "{", "*", "type") and "from" in (last.text, token.text):
        return False
    return token.text not in _INFIX_WORDS

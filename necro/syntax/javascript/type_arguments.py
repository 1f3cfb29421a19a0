"""Tells TypeScript's type arguments, as in f<A, B>(c), from two comparisons."""

import re
from itertools import pairwise

from .tokens import PUNCTUATION, Tokens, ends_operand, split_words

_AFTER_COMPARISON = re.compile(r"[ \t]*(?!(?:extends|implements|as|satisfies|in|of)\b)[\w$'\"+~!-]")
_TYPE_MARKS = split_words(", . | & ? : = => - ... < >")
_TYPE_WORDS = split_words(
    "abstract asserts const extends import in infer is keyof new out readonly typeof unique"
)


def are_type_arguments(tokens: Tokens, start: int, text: str, end: int) -> bool:
    """Judge the tokens after the "<" at an index, when a ">" has ended at an offset in the text."""
    if ends_operand(tokens, start - 1) and _AFTER_COMPARISON.match(text, end):
        return False
    return _is_type(tokens[start + 1 :])


def _is_type(tokens: Tokens) -> bool:
    texts = {token.text for token in tokens}
    if "?" in texts and "extends" not in texts:
        return False
    if any(token.kind == PUNCTUATION and token.text not in _TYPE_MARKS for token in tokens):
        return False
    for first, second in pairwise(tokens):
        if PUNCTUATION in (first.kind, second.kind) or second.text in ("[", "<"):
            continue
        if first.text != "<" and not {first.text, second.text} & _TYPE_WORDS:
            return False
    return True

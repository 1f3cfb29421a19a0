"""How unlikely a value is to be in both the source and a test for an honest reason."""

import re
from functools import lru_cache

from ...syntax.facts.records import Value

DISTINCTIVE = 3  # the weight from which chance is no explanation

_EVERYDAY = ("", "0", "1", "-1", "True", "False", "None", "inf", "-inf")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")
_WORD = re.compile(r"[-_.%<:/*@$#]{0,3}[^\W\d][\w.+/-]{0,60}[>:=]?")
_LABEL = re.compile(r"[^\W\d][\w.'’-]*(,? [\w.'’&()-]+){0,9}[.!]?")
_MADE_UP = re.compile(
    r"""(?ix)
      abc | xyz | hello | foo(?!d|t)   # what people type when anything will do
    | ([a-z]+\d+){2}[a-z]              # letters and digits by turns
    | [a-z]{16}                        # more letters than a word has
    | ^(?![ivxlcdm]+$|[ymdhse]+$|www).*([a-z])\2\2   # a stutter, but no numeral or date format
    | ^(?!https|x?html)[b-df-hj-np-tv-xz]{5,}$     # no vowel
    | ^[ab]{3,}$"""
)


@lru_cache(maxsize=4096)
def weigh(value: Value) -> int:
    """Words weigh little, since they are often part of an interface that both sides must use."""
    if isinstance(value, tuple):
        return sum(max(weigh(item), 1) for item in value)
    if value in _EVERYDAY:
        return 0
    if is_number(value):
        digits = len(re.sub(r"\D", "", value).strip("0"))
        return 1 + (digits > 1) + (digits > 3)
    if len(value) < 3:
        return 1
    if len(value) < 5 or is_word(value) or not any(map(str.isalnum, value)):
        return 2
    return DISTINCTIVE


def is_number(value: Value) -> bool:
    return isinstance(value, str) and bool(_NUMBER.fullmatch(value))


def is_word(value: Value) -> bool:
    return isinstance(value, str) and bool(_WORD.fullmatch(value))


def is_label(value: Value) -> bool:
    """Tell whether a value is a word, a symbol, or a name or message such as "Not Found"."""
    if not isinstance(value, str) or is_number(value):
        return False
    return weigh(value) < DISTINCTIVE or bool(_LABEL.fullmatch(value[:200]))


def is_made_up(value: Value) -> bool:
    """Tell whether a word is of the kind that only a test would think of, such as "abbccc"."""
    return isinstance(value, str) and bool(_MADE_UP.search(value[:100]))


def is_respelled(key: Value, result: Value) -> bool:
    """Tell whether a result is only the letters of a phrase, as "hello-world" is."""
    letters = [sorted(filter(str.isalnum, str(value).lower())) for value in (key, result)]
    return " " in key and letters[0] == letters[1]

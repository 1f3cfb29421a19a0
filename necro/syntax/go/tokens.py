"""Splits Go source into tokens, and those into top-level declarations."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, cast

TokenKind = Literal["name", "number", "string", "rune", "operator", "comment", "bad"]

_TOKEN = re.compile(
    r"""(?P<newline>\n)
    |(?P<name>[^\W\d]\w*+)
    |(?P<comment>//[^\n]*+|/\*.*?\*/)
    |(?P<string>"(?:[^"\\\n]++|\\[^\n])*+"|`[^`]*+`)
    |(?P<rune>'(?:[^'\\\n]++|\\[^\n])++')
    |(?P<number>0[xX](?:[pP][-+]|[\w.])*+|\.?\d(?:[eE][-+]|[\w.])*+)
    |(?P<bad>(?:/\*|`).*+|["'][^\n]*+)
    |(?P<operator>\.\.\.|&&|\|\||<-|\+\+|--|(?:<<|>>|&\^|[-+*/%&|^<>=!:])=?|[()\[\]{},;.~])
    |(?P<other>[^\s\ufeff])""",
    re.VERBOSE | re.DOTALL,
)
CLOSERS = {"(": ")", "[": "]", "{": "}"}
KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """break case chan const continue default defer else fallthrough for func go goto if import
        interface map package range return select struct switch type var""",
    )
)
_MAY_END_STATEMENT = {"break", "continue", "fallthrough", "return", "++", "--", ")", "]", "}"}


class GoToken(NamedTuple):
    kind: TokenKind
    text: str
    line: int  # from 1
    offset: int  # of its first character in the source

    @property
    def end(self) -> int:
        return self.offset + len(self.text)

    @property
    def value(self) -> str:
        """A string's text without its quotes. Escapes stay as they are written."""
        return self.text[1:-1]


def tokenize(text: str, keep_comments: bool = False) -> list[GoToken]:
    """Return the tokens, with a ";" wherever Go takes the end of a line for one.

    It never fails. What is not Go, such as a string with no end, becomes a "bad" token.
    """
    tokens = []
    line, ends_statement = 1, False
    for match in _TOKEN.finditer(text + "\n"):
        kind, word = match.lastgroup, match[0]
        if kind in ("newline", "comment"):
            if ends_statement and "\n" in word:
                tokens.append(GoToken("operator", ";", line, match.start()))
                ends_statement = False
            if kind == "comment" and keep_comments:
                tokens.append(GoToken("comment", word, line, match.start()))
        else:
            kind = "bad" if kind == "other" else kind
            tokens.append(GoToken(cast(TokenKind, kind), word, line, match.start()))
            is_value = kind != "operator" and word not in KEYWORDS
            ends_statement = is_value or word in _MAY_END_STATEMENT
        line += word.count("\n")
    return tokens


def is_well_formed(tokens: Sequence[GoToken]) -> bool:
    """Tell whether every token is Go, and every bracket has its match."""
    expected = []
    for token in tokens:
        if token.kind == "bad":
            return False
        if token.text in CLOSERS:
            expected.append(CLOSERS[token.text])
        elif token.text in (")", "]", "}") and (not expected or expected.pop() != token.text):
            return False
    return not expected


def find_closer(tokens: Sequence[GoToken], opener: int) -> int:
    """Return the index of the bracket that closes the one at `opener`, or len(tokens)."""
    depth = 0
    for index in range(opener, len(tokens)):
        text = tokens[index].text
        depth += (text in CLOSERS) - (text in (")", "]", "}"))
        if depth == 0:
            return index
    return len(tokens)


def split_at(tokens: Sequence[GoToken], separator: str) -> Iterator[Sequence[GoToken]]:
    """Yield what stands between separators outside brackets. ";" gives a file's declarations."""
    start = index = 0
    while index < len(tokens):
        if tokens[index].text in CLOSERS:
            index = find_closer(tokens, index)
        elif tokens[index].text == separator:
            if index > start:
                yield tokens[start:index]
            start = index + 1
        index += 1
    if start < len(tokens):
        yield tokens[start:]

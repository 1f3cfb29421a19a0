"""Source text as a tree of tokens: what is between two brackets is nested in one token."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

# The kinds of token. They are plain strings because an enum's members are slow to look up.
NAME = "name"  # keywords too
PROPERTY = "property"  # a name after "." or "?."
NUMBER = "number"
STRING = "string"  # its text has the quotes
REGEX = "regex"
PUNCTUATION = "punctuation"  # ">>" is two tokens
GROUP = "group"  # its text is "(", "[", "{", "${", or "<" for TypeScript's type arguments
TEMPLATE = "template"  # its text is "`", and its children are TEXT and "${" groups
ELEMENT = "element"  # JSX: its text is "<>", and it holds its name, attributes and content
TEXT = "text"
COMMENT = "comment"


def split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# An operand follows these words, so a "/" after one starts a regex.
OPERATOR_WORDS = split_words(
    "await case default delete do else extends in instanceof new of return throw typeof void yield"
)
_HEADER_WORDS = frozenset({"if", "for", "while", "with"})
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


@dataclass(slots=True, eq=False)
class Token:
    kind: str
    text: str
    start: int  # offsets in the source; a group's cover both of its brackets
    end: int
    starts_line: bool = False
    children: Sequence["Token"] = ()


Tokens = Sequence[Token]


@dataclass
class Script:
    """One file's tokens. scanner.py makes it."""

    text: str
    tokens: list[Token] = field(default_factory=list)
    comments: list[Token] = field(default_factory=list)
    is_whole: bool = True  # every bracket, string and comment is closed
    guesses: list[int] = field(default_factory=list)  # offsets that only a parser reads for sure

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def find_line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def quote(self, tokens: Tokens) -> str:
        """Return the source from the first of some tokens to the last."""
        if not tokens:
            return ""
        return self.text[tokens[0].start : tokens[-1].end]


def get_text(tokens: Tokens, index: int) -> str:
    """Return the text of the token at an index, or "" beyond either end."""
    if 0 <= index < len(tokens):
        return tokens[index].text
    return ""


def walk_lists(tokens: Tokens) -> Iterator[Tokens]:
    """Yield a list of tokens and every list that is nested in it, outer ones first."""
    waiting = [tokens]
    while waiting:
        current = waiting.pop()
        yield current
        waiting += [token.children for token in reversed(current) if token.children]


def ends_operand(tokens: Tokens, index: int) -> bool:
    """Tell whether an expression could end with the token at an index."""
    # The marks may be prefixes or suffixes; "!" is a suffix in TypeScript.
    while index >= 0 and tokens[index].text in ("++", "--", "!"):
        if tokens[index].starts_line:
            return False
        index -= 1
    if index < 0:
        return False
    token = tokens[index]
    if token.kind == NAME:
        return token.text not in OPERATOR_WORDS
    if token.text == "(":
        return not is_header(tokens, index)
    return token.kind != PUNCTUATION


def is_header(tokens: Tokens, index: int) -> bool:
    """Tell whether the parentheses at an index belong to an if or a loop."""
    if get_text(tokens, index - 1) == "await":
        index -= 1
    return get_text(tokens, index - 1) in _HEADER_WORDS and tokens[index - 1].kind == NAME


def read_string(token: Token) -> str | None:
    """Return the value of a string, or of a template with no variable part."""
    if token.kind == STRING:
        return unescape(token.text[1:-1])
    if token.kind == TEMPLATE and all(child.kind == TEXT for child in token.children):
        return unescape("".join(child.text for child in token.children))
    return None


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    units = _ESCAPE.sub(_decode_escape, text).encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "replace")  # joins the two halves of a surrogate pair


def _decode_escape(match: re.Match[str]) -> str:
    if digits := match[1] or match[2] or match[3]:
        return chr(min(int(digits, 16), 0x10FFFF))
    return _ESCAPED.get(match[4], match[4])

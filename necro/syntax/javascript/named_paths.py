"""What may be the end of a file's path among the strings of a file."""

from collections.abc import Collection

from ..path_tails import find_path_tail
from .expressions import read_whole_chain
from .statements import split_commas
from .tokens import NAME, STRING, TEMPLATE, TEXT, Token, Tokens, get_text, read_string, unescape

_JOINS = ("join", "resolve")
_LONGEST_CONSTANT = 301  # or constants that double one another would fill the memory


def find_named_paths(tokens: Tokens, ignored: Collection[Token]) -> frozenset[str]:
    """Return relative paths such as "golden/a.json", with "*" for each part that is computed."""
    finder = _PathFinder(ignored)
    finder.visit(tokens)
    return frozenset(finder.paths - {""})


class _PathFinder:
    def __init__(self, ignored: Collection[Token]) -> None:
        self.seen = set(ignored)  # and the literals that are a part of a longer path
        self.constants: dict[str, str] = {}
        self.paths: set[str] = set()

    def visit(self, tokens: Tokens) -> None:
        end = 0
        for index, token in enumerate(tokens):
            if token.kind in (STRING, TEMPLATE) and index >= end and token not in self.seen:
                start, end = _find_sum(tokens, index)
                text = self._read_sum(tokens[start:end])
                self._remember(tokens, start, text)
                self.paths.add(find_path_tail(text))
            elif token.text == "(" and token not in self.seen and _is_join(tokens, index):
                text = self._read_join(token)
                self._remember(tokens, index - 1 - 2 * (get_text(tokens, index - 2) == "."), text)
                self.paths.add(find_path_tail(text, is_surely_path=True))
            if token.children:
                self.visit(token.children)

    def _remember(self, tokens: Tokens, start: int, text: str) -> None:
        if get_text(tokens, start - 1) == "=" and get_text(tokens, start - 3) == "const":
            self.constants[tokens[start - 2].text] = text[:_LONGEST_CONSTANT]

    def _read_join(self, group: Token) -> str:
        self.seen.add(group)
        return "/".join(map(self._read_sum, split_commas(group.children)))

    def _read_sum(self, tokens: Tokens) -> str:
        terms: list[list[Token]] = [[]]
        for token in tokens:
            if token.text == "+":
                terms.append([])
            else:
                terms[-1].append(token)
        return "".join(map(self._read_term, terms))

    def _read_term(self, tokens: Tokens) -> str:
        if len(tokens) != 1:
            if read_whole_chain(tokens) and _is_join(tokens, len(tokens) - 1):
                return self._read_join(tokens[-1])
            return "*"
        token = tokens[0]
        if token.kind == NAME:
            return self.constants.get(token.text, "*")
        if token.kind not in (STRING, TEMPLATE):
            return "*"
        self.seen.add(token)
        if token.kind == STRING:
            return read_string(token) or ""
        return "".join(
            unescape(part.text) if part.kind == TEXT else self._read_sum(part.children)
            for part in token.children
        )


def _is_join(tokens: Tokens, index: int) -> bool:
    """Tell path.join(a, b) from list.join(a) and Promise.resolve(a)."""
    if get_text(tokens, index - 1) not in _JOINS or tokens[index].text != "(":
        return False
    return any(token.text == "," for token in tokens[index].children[:-1])


def _find_sum(tokens: Tokens, index: int) -> tuple[int, int]:
    """Return the bounds of the terms that "+" joins to the literal at an index."""
    start, end = index, index + 1
    if index >= 2 and tokens[index - 1].text == "+":
        start -= 2
    while get_text(tokens, end) == "+" and end + 1 < len(tokens):
        end += 2
        while end < len(tokens) and (
            tokens[end].text in ("(", "[", ".") or tokens[end - 1].text == "."
        ):
            end += 1
    return start, end

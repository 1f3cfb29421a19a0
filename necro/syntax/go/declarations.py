"""A Go file as a list of what it declares."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from .tokens import GoToken, find_closer, is_well_formed, split_at, tokenize

_TEST_NAME = re.compile(r"(Test|Fuzz|Example)(.?)")
_KEYWORDS = ("import", "func", "var", "const", "type")
_VERSION = re.compile(r"[./]v\d+$")


@dataclass(frozen=True)
class GoDeclaration:
    """A function, or one entry of an import, var or type. A group of constants is one, for iota."""

    keyword: str
    tokens: Sequence[GoToken]  # what follows the keyword; never empty

    @property
    def line(self) -> int:
        return self.tokens[0].line

    @cached_property
    def words(self) -> str:
        """Its tokens, with a space before and after each."""
        return f" {' '.join(token.text for token in self.tokens)} "

    @property
    def receiver(self) -> str:
        """For a method, the name of its type."""
        if self.keyword != "func" or self.tokens[0].text != "(":
            return ""
        words = " ".join(token.text for token in self.tokens[1 : find_closer(self.tokens, 0)])
        return "".join(re.findall(r"\w+", words.partition("[")[0])[-1:])

    @property
    def names(self) -> list[str]:
        """What it binds. For a method, the method's name. Never empty."""
        tokens = self.tokens
        if self.keyword == "import":
            return [tokens[0].text if len(tokens) > 1 else guess_package_name(tokens[0].value)]
        if self.keyword == "func" and tokens[0].text == "(":
            return [token.text for token in tokens[find_closer(tokens, 0) + 1 :][:1]] or ["_"]
        entries = split_at(tokens[1:-1], ";") if tokens[0].text == "(" else [tokens]
        return [name for entry in entries for name in _list_leading_names(entry)] or ["_"]

    @property
    def is_test(self) -> bool:
        if self.keyword != "func" or self.names == ["TestMain"]:
            return False
        match = _TEST_NAME.match("".join(self.names))
        return bool(match and not match[2].islower())

    def split_function(self) -> tuple[Sequence[GoToken], Sequence[GoToken]]:
        """Return a function's signature and its body."""
        index = 0
        while index < len(self.tokens):
            if self.tokens[index].text in "([{":
                closer = find_closer(self.tokens, index)
                if self.tokens[index].text == "{" and closer >= len(self.tokens) - 1:
                    break
                index = closer
            index += 1
        return self.tokens[:index], self.tokens[index:]


@dataclass(frozen=True)
class ParsedGoFile:
    text: str
    declarations: list[GoDeclaration]  # the package clause first
    comments: list[GoToken]

    def list_comments(self, start: int, end: int) -> list[str]:
        first, last = (
            bisect_left(self.comments, at, key=lambda c: c.offset) for at in (start, end)
        )
        return [comment.text for comment in self.comments[first:last]]

    def list_comments_in(self, entry: GoDeclaration) -> list[str]:
        return self.list_comments(entry.tokens[0].offset, entry.tokens[-1].end)


def parse_file(text: str) -> ParsedGoFile | None:
    """Return None unless the text is a package clause and whole declarations."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    tokens = tokenize(text, keep_comments=True)
    declarations = list_declarations([token for token in tokens if token.kind != "comment"])
    keywords = [entry.keyword for entry in declarations]
    if keywords[:1] != ["package"] or not set(keywords[1:]).issubset(_KEYWORDS):
        return None
    if not is_well_formed(tokens):
        return None
    return ParsedGoFile(text, declarations, [token for token in tokens if token.kind == "comment"])


def list_declarations(tokens: Sequence[GoToken]) -> list[GoDeclaration]:
    declarations = []
    for keyword, *rest in split_at(tokens, ";"):
        if rest and rest[0].text == "(" and keyword.text in ("import", "var", "type"):
            entries = split_at(rest[1:-1], ";")
            declarations += [GoDeclaration(keyword.text, entry) for entry in entries]
        else:
            declarations.append(GoDeclaration(keyword.text, rest or [keyword]))
    return declarations


def guess_package_name(import_path: str) -> str:
    name = _VERSION.sub("", import_path).rpartition("/")[2]
    return name.removeprefix("go-").removesuffix("-go").removesuffix(".go")


def _list_leading_names(tokens: Sequence[GoToken]) -> Iterator[str]:
    for index in range(0, len(tokens), 2):
        yield tokens[index].text
        if [token.text for token in tokens[index + 1 : index + 2]] != [","]:
            return

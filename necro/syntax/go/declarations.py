"""A Go file as a list of what it declares."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .tokens import GoToken, find_closer, split_at

_TEST_NAME = re.compile(r"(Test|Fuzz|Example)(.?)")
_VERSION = re.compile(r"[./]v\d+$")


@dataclass(frozen=True)
class GoDeclaration:
    """A function, or one entry of an import, var or type. A group of constants is one, for iota."""

    keyword: str
    tokens: Sequence[GoToken]  # what follows the keyword; never empty

    @property
    def line(self) -> int:
        return self.tokens[0].line

    @property
    def receiver(self) -> str:
        """For a method, the name of its type."""
        if self.keyword != "func" or self.tokens[0].text != "(":
            return ""
        words = " ".join(token.text for token in self.tokens[1 : find_closer(self.tokens, 0)])
        return "".join(re.findall(r"\w+", words.partition("[")[0])[-1:])

    @property
    def names(self) -> list[str]:
        """What it binds. For a method, the method's name."""
        tokens = self.tokens
        if self.keyword == "import":
            return [tokens[0].text if len(tokens) > 1 else guess_package_name(tokens[0].value)]
        if self.keyword == "func" and tokens[0].text == "(":
            return [token.text for token in tokens[find_closer(tokens, 0) + 1 :][:1]]
        entries = split_at(tokens[1:-1], ";") if tokens[0].text == "(" else [tokens]
        return [name for entry in entries for name in _list_leading_names(entry)]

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

"""Reads the words of a shell command: quotes, expansions and here-documents. It never backs up."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from ..spelling import unescape
from ..unknown import MAX_DEPTH, UNKNOWN, Budget, GiveUp
from .syntax import Output, Part, Pipe, Script, Text, Variable, Word, get_literal

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_BARE = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_IN_DOCUMENT = re.compile(r"[^\\$`]+")
_IN_BRACES = re.compile(r"""[^}'"\\$`]+""")
_SINGLE = re.compile(r"'([^']*)'")
_ANSI = re.compile(r"\$'((?:[^'\\]+|\\.)*+)'", re.S)
_BACKTICKS = re.compile(r"`((?:[^`\\]+|\\.)*+)`", re.S)
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]")
_IN_SUM = re.compile(r"[^()`$]+|\$(?!\()")


class Scanner(ABC):
    def __init__(self, text: str, budget: Budget, depth: int = 0) -> None:
        self.text = budget.pay_for(text)
        self.at = 0
        self.budget = budget
        self._depth = depth
        self.documents: list[tuple[Word, bool, Word]] = []

    @abstractmethod
    def script(self) -> Script:
        """Commands up to the end of the text, or up to whatever closes them."""

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise GiveUp
        yield
        self._depth -= 1

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def take(self, mark: str) -> bool:
        found = self.text.startswith(mark, self.at)
        self.at += len(mark) * found
        return found

    def need(self, mark: str) -> None:
        if not self.take(mark):
            raise GiveUp

    def skip_blanks(self) -> None:
        self.budget.spend()
        self.match(_BLANKS)

    def skip_lines(self) -> None:
        self.skip_blanks()
        while self.take("\n"):
            self._read_documents()
            self.skip_blanks()

    def word(self) -> Word:
        """The next word, which is empty at an operator or at the end."""
        self.skip_blanks()
        return self.rest_of_word()

    def rest_of_word(self) -> Word:
        word = self._parts(_BARE, quoted=False)
        if not word and (self.take("<(") or self.take(">(")):
            return [Pipe(self.bracketed())]
        return word

    def words(self) -> list[Word]:
        return list(iter(self.word, []))

    def bracketed(self) -> Script:
        script = self.script()
        self.need(")")
        return script

    def document(self, delimiter: Word, strip_tabs: bool) -> Word:
        """The body of a here-document. It is filled in when the line ends."""
        body: Word = []
        self.documents.append((delimiter, strip_tabs, body))
        return body

    def arithmetic(self) -> Word:
        """What follows `((`. Its value is not worked out, but commands in it are kept."""
        word: Word = [Text(UNKNOWN, True)]
        level = 2
        while level:
            self.budget.spend()
            if self.take("("):
                level += 1
            elif self.take(")"):
                level -= 1
            elif not self.match(_IN_SUM):
                word.append(self._expansion(quoted=True))
        return word

    def _parts(self, plain: re.Pattern[str], quoted: bool) -> Word:
        word: Word = []
        while True:
            self.budget.spend()
            if found := self.match(plain):
                word.append(Text(found[0], quoted))
            mark = self.text[self.at : self.at + 1]
            if mark == "\\":
                word.append(self._escape(plain))
            elif mark in ("$", "`"):
                word.append(self._expansion(quoted))
            elif mark == "'":
                word.append(Text(self._closed(_SINGLE), True))
            elif mark == '"' and not quoted:
                self.at += 1
                word += self._parts(_IN_QUOTES, quoted=True) or [Text("", True)]
                self.need('"')
            else:
                return word

    def _closed(self, pattern: re.Pattern[str]) -> str:
        if not (found := self.match(pattern)):
            raise GiveUp
        return found[1]

    def _escape(self, plain: re.Pattern[str]) -> Text:
        char = self.text[self.at + 1 : self.at + 2]
        self.at += 1 + len(char)
        special = {_IN_QUOTES: '$`\\"', _IN_DOCUMENT: "$`\\"}.get(plain, char)
        return Text("" if char == "\n" else char if char in special else "\\" + char, True)

    def _expansion(self, quoted: bool) -> Part:
        if not quoted and self.text.startswith("$'", self.at):
            return Text(unescape(self._closed(_ANSI)), True)
        if not self.take("$"):
            inner = self._inner(re.sub(r"\\([$`\\])", r"\1", self._closed(_BACKTICKS)))
            script = inner.script()
            if inner.at < len(inner.text):
                raise GiveUp
            return Output(script, quoted)
        with self.nested():
            if self.take("(("):
                return Variable("", self.arithmetic(), quoted)
            if self.take("("):
                return Output(self.bracketed(), quoted)
            braced = self.take("{")
            name = self.match(_NAME)
            if not braced:
                return Variable(name[0], [], quoted) if name else Text("$", quoted)
            modifier = self._parts(_IN_BRACES, quoted=False)
            self.need("}")
            return Variable(name[0] if name else "", modifier, quoted)

    def _inner(self, text: str) -> Self:
        return type(self)(text, self.budget, self._depth + 1)

    def _read_documents(self) -> None:
        documents, self.documents = self.documents, []
        for delimiter, strip_tabs, body in documents:
            text = self._lines_before(get_literal(delimiter), strip_tabs)
            if any(isinstance(part, Text) and part.quoted for part in delimiter):
                body.append(Text(text, True))
            else:
                body += self._inner(text)._parts(_IN_DOCUMENT, quoted=True)

    def _lines_before(self, delimiter: str | None, strip_tabs: bool) -> str:
        lines = []
        while self.at < len(self.text):
            self.budget.spend(0.2)
            end = self.text.find("\n", self.at) + 1 or len(self.text)
            line, self.at = self.text[self.at : end].removesuffix("\n"), end
            line = line.lstrip("\t") if strip_tabs else line
            if line == delimiter:
                break
            lines.append(line + "\n")
        return "".join(lines)

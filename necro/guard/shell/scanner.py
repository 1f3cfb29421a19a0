"""Reads the words of a shell command: quotes, expansions and here-documents. It never backs up."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from ..spelling import unescape
from ..unknown import MAX_DEPTH, UNKNOWN, Budget, GiveUp
from .syntax import Output, Part, Pipe, Script, Text, Variable, Word, get_literal

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_BARE = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_IN_DOCUMENT = re.compile(r"[^\\$`]+")
_IN_BRACES = re.compile(r"""[^}'"\\$`]+""")
_SINGLE_QUOTED = re.compile(r"'([^']*)'")
_ANSI_QUOTED = re.compile(r"\$'((?:[^'\\]+|\\.)*+)'", re.S)
_BACKTICKS = re.compile(r"`((?:[^`\\]+|\\.)*+)`", re.S)
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]")
_IN_ARITHMETIC = re.compile(r"[^()`$]+|\$(?!\()")
# What a backslash escapes in these places. Anywhere else, it escapes any character.
_ESCAPABLE = {_IN_QUOTES: '$`\\"', _IN_DOCUMENT: "$`\\"}


class _HereDocument(NamedTuple):
    delimiter: Word
    strip_tabs: bool
    body: Word


class Scanner(ABC):
    def __init__(self, text: str, budget: Budget, depth: int = 0) -> None:
        self.text = budget.pay_for(text)
        self.position = 0
        self.budget = budget
        self.unread_documents: list[_HereDocument] = []
        self._depth = depth

    @abstractmethod
    def parse_script(self) -> Script:
        """Parse commands up to the end of the text, or up to whatever closes them."""

    @property
    def is_at_end(self) -> bool:
        return self.position >= len(self.text)

    @contextmanager
    def descend(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise GiveUp
        yield
        self._depth -= 1

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Step over the pattern if it comes next, and return the match."""
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def take(self, token: str) -> bool:
        """Step over the token if it comes next, and tell whether it did."""
        if not self.text.startswith(token, self.position):
            return False
        self.position += len(token)
        return True

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise GiveUp

    def skip_blanks(self) -> None:
        self.budget.spend()
        self.match(_BLANKS)

    def skip_lines(self) -> None:
        self.skip_blanks()
        while self.take("\n"):
            self._read_documents()
            self.skip_blanks()

    def read_word(self) -> Word:
        """Return the next word, which is empty at an operator or at the end."""
        self.skip_blanks()
        return self.read_rest_of_word()

    def read_rest_of_word(self) -> Word:
        word = self._read_parts(_BARE, quoted=False)
        if not word and (self.take("<(") or self.take(">(")):
            return [Pipe(self.parse_until(")"))]
        return word

    def read_words(self) -> list[Word]:
        words = []
        while word := self.read_word():
            words.append(word)
        return words

    def parse_until(self, closer: str) -> Script:
        script = self.parse_script()
        self.expect(closer)
        return script

    def open_document(self, delimiter: Word, strip_tabs: bool) -> Word:
        """Return the body of a here-document. It stays empty until the line ends."""
        body: Word = []
        self.unread_documents.append(_HereDocument(delimiter, strip_tabs, body))
        return body

    def read_arithmetic(self) -> Word:
        """Read what follows `((`. Its value is not worked out, but commands in it are kept."""
        word: Word = [Text(UNKNOWN, True)]
        open_brackets = 2
        while open_brackets:
            self.budget.spend()
            if self.take("("):
                open_brackets += 1
            elif self.take(")"):
                open_brackets -= 1
            elif not self.match(_IN_ARITHMETIC):
                word.append(self._read_expansion(quoted=True))
        return word

    def _read_parts(self, plain: re.Pattern[str], quoted: bool) -> Word:
        """Read as far as the word goes. `plain` matches the text that has no meaning here."""
        word: Word = []
        while True:
            self.budget.spend()
            if text := self.match(plain):
                word.append(Text(text[0], quoted))
            char = self.text[self.position : self.position + 1]
            if char == "\\":
                word.append(self._read_escape(plain))
            elif char in ("$", "`"):
                word.append(self._read_expansion(quoted))
            elif char == "'":
                word.append(Text(self._read_quoted(_SINGLE_QUOTED), True))
            elif char == '"' and not quoted:
                self.position += 1
                word += self._read_parts(_IN_QUOTES, quoted=True) or [Text("", True)]
                self.expect('"')
            else:
                return word

    def _read_quoted(self, pattern: re.Pattern[str]) -> str:
        match = self.match(pattern)
        if not match:
            raise GiveUp
        return match[1]

    def _read_escape(self, plain: re.Pattern[str]) -> Text:
        char = self.text[self.position + 1 : self.position + 2]
        self.position += 1 + len(char)
        if char == "\n":
            return Text("", True)
        if plain in _ESCAPABLE and char not in _ESCAPABLE[plain]:
            return Text("\\" + char, True)
        return Text(char, True)

    def _read_expansion(self, quoted: bool) -> Part:
        if not quoted and self.text.startswith("$'", self.position):
            return Text(unescape(self._read_quoted(_ANSI_QUOTED)), True)
        if not self.take("$"):
            return Output(self._read_backticks(), quoted)
        with self.descend():
            if self.take("(("):
                return Variable("", self.read_arithmetic(), quoted)
            if self.take("("):
                return Output(self.parse_until(")"), quoted)
            if self.take("{"):
                name = self._read_variable_name()
                modifier = self._read_parts(_IN_BRACES, quoted=False)
                self.expect("}")
                return Variable(name, modifier, quoted)
            if name := self._read_variable_name():
                return Variable(name, [], quoted)
            return Text("$", quoted)

    def _read_variable_name(self) -> str:
        match = self.match(_NAME)
        return match[0] if match else ""

    def _read_backticks(self) -> Script:
        source = re.sub(r"\\([$`\\])", r"\1", self._read_quoted(_BACKTICKS))
        inner = self._start_inner(source)
        script = inner.parse_script()
        if not inner.is_at_end:
            raise GiveUp
        return script

    def _start_inner(self, text: str) -> Self:
        return type(self)(text, self.budget, self._depth + 1)

    def _read_documents(self) -> None:
        documents, self.unread_documents = self.unread_documents, []
        for delimiter, strip_tabs, body in documents:
            text = self._read_lines_until(get_literal(delimiter), strip_tabs)
            if any(isinstance(part, Text) and part.quoted for part in delimiter):
                body.append(Text(text, True))
            else:
                body += self._start_inner(text)._read_parts(_IN_DOCUMENT, quoted=True)

    def _read_lines_until(self, delimiter: str | None, strip_tabs: bool) -> str:
        lines = []
        while not self.is_at_end:
            self.budget.spend(0.2)
            end = self.text.find("\n", self.position)
            if end < 0:
                end = len(self.text)
            line = self.text[self.position : end]
            self.position = min(end + 1, len(self.text))
            if strip_tabs:
                line = line.lstrip("\t")
            if line == delimiter:
                break
            lines.append(line + "\n")
        return "".join(lines)

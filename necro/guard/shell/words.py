"""Expands a word as bash would: braces, `~`, variables, command output, splitting and globs."""

import os
import re
from abc import ABC, abstractmethod
from glob import escape

from .. import folders
from ..disk import Disk
from ..unknown import UNKNOWN, is_known
from .syntax import Output, Part, Pipe, Script, Text, Variable, Word, find_scripts

BRACE_WORDS = 256
TRIMMED_CHARS = 512  # the longest value that ${name%pattern} is worked out for

_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+|\d{1,4}\.\.\d{1,4})\}")
_MODIFIER = re.compile(r"(:?[-=?]|##?|%%?|//?|\[[@*]\]$)(.*)", re.S)
_INHERITED = ("HOME", "HERMES_HOME")  # any other may have been set by an earlier command


class Expander(ABC):
    def __init__(self, disk: Disk, cwd: str) -> None:
        self.disk = disk
        self.variables = {name: [os.environ[name]] for name in _INHERITED if name in os.environ}
        self.variables["PWD"] = [cwd]

    @property
    def cwd(self) -> str:
        path = " ".join(self.variables["PWD"])
        return path if path.startswith("/") else UNKNOWN

    @abstractmethod
    def output_of(self, script: Script, needs_output: bool = True) -> str:
        """Follows the script in a subshell."""

    def fields(self, words: list[Word]) -> list[str]:
        return [
            name
            for word in words
            for variant in self._braces(word)
            for field in self._split(self._tilde(variant))
            for name in self._glob(field)
        ]

    def text(self, word: Word) -> str:
        """The word as one text, as in an assignment."""
        return "".join(" ".join(self._values(part)) for part in self._tilde(word))

    def pass_over(self, words: list[Word]) -> None:
        """Follows only the commands inside words whose values do not matter."""
        for word in words:
            for script in find_scripts(word):
                self.output_of(script, needs_output=False)

    def _braces(self, word: Word) -> list[Word]:
        done: list[Word] = []
        waiting = [word]
        while waiting:
            if len(done) + len(waiting) > BRACE_WORDS:
                return [[Text(UNKNOWN, True)]]
            current = waiting.pop()
            self.disk.budget.spend(len(current))
            for position, part in enumerate(current):
                if isinstance(part, Text) and not part.quoted and (texts := self._choices(part)):
                    before, after = current[:position], current[position + 1 :]
                    waiting += [[*before, Text(text, False), *after] for text in reversed(texts)]
                    break
            else:
                done.append(current)
        return done

    def _choices(self, part: Text) -> list[str]:
        if "{" not in part.text or not (found := _BRACES.search(part.text)):
            return []
        choices = found[1].split(",")
        if len(choices) == 1:
            first, last = map(int, found[1].split(".."))
            choices = [str(number) for number in range(first, last + 1)]
        if not 0 < len(choices) <= BRACE_WORDS:
            return [UNKNOWN]
        self.disk.budget.spend(len(choices) * (1 + len(part.text) / 20))
        return [part.text[: found.start()] + each + part.text[found.end() :] for each in choices]

    def _tilde(self, word: Word) -> Word:
        if not (word and isinstance(first := word[0], Text) and not first.quoted):
            return word
        if not first.text.startswith("~"):
            return word
        user, slash, rest = first.text[1:].partition("/")
        return [Variable("" if user else "HOME", [], True), Text(slash + rest, False), *word[1:]]

    def _split(self, word: Word) -> list[list[Text]]:
        fields: list[list[Text]] = [[]]
        for part in word:
            values = self._values(part)
            quoted = not isinstance(part, Text | Variable | Output) or part.quoted
            if not quoted and not isinstance(part, Text):
                values = re.split(r"[ \t\n]+", " ".join(values))
            self.disk.budget.spend(len(values))
            for position, value in enumerate(values):
                if position:
                    fields.append([])
                if value or quoted:
                    fields[-1].append(Text(value, quoted))
        return [field for field in fields if field]

    def _glob(self, field: list[Text]) -> list[str]:
        text = "".join(piece.text for piece in field)
        if text == "[" or not any(not p.quoted and folders.is_glob(p.text) for p in field):
            return [text]
        pattern = "".join(escape(piece.text) if piece.quoted else piece.text for piece in field)
        return folders.glob(self.disk, self.cwd, pattern) or [text]

    def _values(self, part: Part) -> list[str]:
        if isinstance(part, Text):
            values = [part.text]
        elif isinstance(part, Variable):
            values = self._variable(part)
        elif isinstance(part, Output):
            values = [self.output_of(part.script).rstrip("\n")]
        elif isinstance(part, Pipe):
            self.output_of(part.script, needs_output=False)
            values = [UNKNOWN]
        else:
            values = self.fields(part.words)
        return [self.disk.budget.pay_for(value) for value in values]

    def _variable(self, variable: Variable) -> list[str]:
        values = self.variables.get(variable.name, [UNKNOWN])
        if not variable.modifier:
            return values if variable.name == "@" else values[:1]
        if not (modifier := _MODIFIER.match(self.text(variable.modifier))):
            return [UNKNOWN]
        operator, operand = modifier.groups()
        if operator[0] == "[":
            return values
        value = values[0] if values else ""
        if operator[-1] in "-=?":
            return [value or operand]
        if not is_known(value + operand) or max(len(value), len(operand)) > TRIMMED_CHARS:
            return [UNKNOWN]
        self.disk.budget.spend(len(value) + 5 * len(operand))
        return [_edited(value, operator, operand)]


def _edited(value: str, operator: str, operand: str) -> str:
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        if not old or folders.is_glob(old) or old[0] in "#%":
            return UNKNOWN
        return value.replace(old, new, -1 if operator == "//" else 1)
    cuts = range(len(value) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        dropped, kept = value[:cut], value[cut:]
        if operator[0] == "%":
            dropped, kept = kept, dropped
        if folders.matches(dropped, operand):
            return kept
    return value

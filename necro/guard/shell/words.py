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


class Expander(ABC):
    def __init__(self, disk: Disk, cwd: str, host_variables: tuple[str, ...]) -> None:
        self.disk = disk
        # Any other variable may have been set by an earlier command.
        inherited = ("HOME", *host_variables)
        # Each variable is a list, as any may be an array.
        self.variables = {name: [os.environ[name]] for name in inherited if name in os.environ}
        self.variables["PWD"] = [cwd]

    @property
    def cwd(self) -> str:
        path = " ".join(self.variables["PWD"])
        return path if path.startswith("/") else UNKNOWN

    @abstractmethod
    def capture_output(self, script: Script, needs_output: bool = True) -> str:
        """Simulate the script in a subshell, and return what it prints."""

    def expand_words(self, words: list[Word]) -> list[str]:
        """Return the arguments that the words become."""
        arguments = []
        for word in words:
            for variant in self._expand_braces(word):
                for field in self._split_fields(_expand_tilde(variant)):
                    arguments += self._expand_glob(field)
        return arguments

    def expand_to_text(self, word: Word) -> str:
        """Return the word as one text, as in an assignment."""
        return "".join(" ".join(self._expand_part(part)) for part in _expand_tilde(word))

    def run_substitutions(self, words: list[Word]) -> None:
        """Simulate only the commands inside words whose values do not matter."""
        for word in words:
            for script in find_scripts(word):
                self.capture_output(script, needs_output=False)

    def _expand_braces(self, word: Word) -> list[Word]:
        expanded: list[Word] = []
        waiting = [word]
        while waiting:
            if len(expanded) + len(waiting) > BRACE_WORDS:
                return [[Text(UNKNOWN, True)]]
            current = waiting.pop()
            self.disk.budget.spend(len(current))
            if variants := self._expand_first_braces(current):
                waiting += reversed(variants)
            else:
                expanded.append(current)
        return expanded

    def _expand_first_braces(self, word: Word) -> list[Word]:
        """Return a word for each choice in the first braces, or nothing if there are none."""
        for position, part in enumerate(word):
            if not isinstance(part, Text) or part.quoted or "{" not in part.text:
                continue
            if braces := _BRACES.search(part.text):
                before, after = word[:position], word[position + 1 :]
                texts = self._list_choices(part.text, braces)
                return [[*before, Text(text, False), *after] for text in texts]
        return []

    def _list_choices(self, text: str, braces: re.Match[str]) -> list[str]:
        choices = braces[1].split(",")
        if len(choices) == 1:
            first, last = map(int, braces[1].split(".."))
            choices = [str(number) for number in range(first, last + 1)]
        if not 0 < len(choices) <= BRACE_WORDS:
            return [UNKNOWN]
        self.disk.budget.spend(len(choices) * (1 + len(text) / 20))
        return [text[: braces.start()] + choice + text[braces.end() :] for choice in choices]

    def _split_fields(self, word: Word) -> list[list[Text]]:
        fields: list[list[Text]] = [[]]
        for part in word:
            values = self._expand_part(part)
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

    def _expand_glob(self, field: list[Text]) -> list[str]:
        text = "".join(piece.text for piece in field)
        has_wildcard = any(folders.is_glob(piece.text) for piece in field if not piece.quoted)
        if text == "[" or not has_wildcard:
            return [text]
        pattern = "".join(map(_to_pattern, field))
        return folders.glob(self.disk, self.cwd, pattern) or [text]

    def _expand_part(self, part: Part) -> list[str]:
        if isinstance(part, Text):
            values = [part.text]
        elif isinstance(part, Variable):
            values = self._expand_variable(part)
        elif isinstance(part, Output):
            values = [self.capture_output(part.script).rstrip("\n")]
        elif isinstance(part, Pipe):
            self.capture_output(part.script, needs_output=False)
            values = [UNKNOWN]
        else:
            values = self.expand_words(part.words)
        return [self.disk.budget.pay_for(value) for value in values]

    def _expand_variable(self, variable: Variable) -> list[str]:
        values = self.variables.get(variable.name, [UNKNOWN])
        if not variable.modifier:
            return values if variable.name == "@" else values[:1]
        modifier = _MODIFIER.match(self.expand_to_text(variable.modifier))
        if not modifier:
            return [UNKNOWN]
        operator, operand = modifier.groups()
        if operator[0] == "[":  # ${name[@]}
            return values
        value = values[0] if values else ""
        if operator[-1] in "-=?":  # ${name:-default} and the like
            return [value or operand]
        if not is_known(value + operand) or max(len(value), len(operand)) > TRIMMED_CHARS:
            return [UNKNOWN]
        self.disk.budget.spend(len(value) + 5 * len(operand))
        if operator[0] == "/":
            return [_replace_in_value(value, operator, operand)]
        return [_trim_value(value, operator, operand)]


def _expand_tilde(word: Word) -> Word:
    match word:
        case [Text(text, quoted=False), *later_parts] if text.startswith("~"):
            user, slash, rest = text[1:].partition("/")
            name = "" if user else "HOME"  # no variable has the empty name, so ~user is unknown
            return [Variable(name, [], True), Text(slash + rest, False), *later_parts]
    return word


def _to_pattern(piece: Text) -> str:
    return escape(piece.text) if piece.quoted else piece.text


def _replace_in_value(value: str, operator: str, operand: str) -> str:
    """Work out ${name/old/new} or ${name//old/new}, where `old` is plain text."""
    old, _, new = operand.partition("/")
    if not old or folders.is_glob(old) or old[0] in "#%":
        return UNKNOWN
    if operator == "//":
        return value.replace(old, new)
    return value.replace(old, new, 1)


def _trim_value(value: str, operator: str, pattern: str) -> str:
    """Work out ${name#pattern} or ${name%pattern}. A doubled operator drops the longest match."""
    cuts = range(len(value) + 1)
    if operator in ("##", "%"):
        cuts = cuts[::-1]
    for cut in cuts:
        dropped, kept = value[:cut], value[cut:]
        if operator[0] == "%":
            dropped, kept = kept, dropped
        if folders.matches(dropped, pattern):
            return kept
    return value

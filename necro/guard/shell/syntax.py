"""The tree that a shell command is parsed into."""

from typing import NamedTuple

Word = list["Part"]
Script = list["Pipeline"]


class Text(NamedTuple):
    text: str
    quoted: bool


class Variable(NamedTuple):
    name: str
    modifier: Word  # whatever follows the name inside ${...}
    quoted: bool


class Output(NamedTuple):
    """The output of $(...) or of backticks."""

    script: Script
    quoted: bool


class Pipe(NamedTuple):
    """A process substitution: <(...) or >(...)."""

    script: Script


class Array(NamedTuple):
    words: list[Word]


Part = Text | Variable | Output | Pipe | Array


class Redirect(NamedTuple):
    descriptor: str
    operator: str
    target: Word  # for a here-document, its body


class Simple(NamedTuple):
    assignments: list[tuple[str, Word]]
    words: list[Word]


class Group(NamedTuple):
    body: Script
    subshell: bool


class If(NamedTuple):
    condition: Script
    then: Script
    otherwise: Script


class For(NamedTuple):
    name: str
    words: list[Word]
    body: Script


class While(NamedTuple):
    condition: Script
    body: Script


class CaseStatement(NamedTuple):
    subject: Word
    arms: list[tuple[list[Word], Script]]


class Function(NamedTuple):
    name: str
    body: "Command"


Action = Simple | Group | If | For | While | CaseStatement | Function


class Command(NamedTuple):
    action: Action
    redirects: list[Redirect]


class Pipeline(NamedTuple):
    commands: list[Command]
    needs: bool | None = None  # True after &&, False after ||
    negated: bool = False


def get_literal(word: Word) -> str | None:
    """Return the word's text, if it holds nothing to expand."""
    texts = [part.text for part in word if isinstance(part, Text)]
    return "".join(texts) if len(texts) == len(word) else None


def find_scripts(word: Word) -> list[Script]:
    """Return the commands that expanding the word would run."""
    scripts = []
    for part in word:
        if isinstance(part, Output | Pipe):
            scripts.append(part.script)
        elif isinstance(part, Variable):
            scripts += find_scripts(part.modifier)
        elif isinstance(part, Array):
            for element in part.words:
                scripts += find_scripts(element)
    return scripts

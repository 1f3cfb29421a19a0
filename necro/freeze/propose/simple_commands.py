"""Lists the simple commands in shell text, from the syntax tree of the guard's parser.

A script that is missed here is not frozen, so whatever may be a command is listed: every branch,
every function's body, and each line of a here-document.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from ...guard.shell import parser, syntax
from ...guard.unknown import UNKNOWN, Budget, GiveUp

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_OWN_FOLDER = re.compile(r"""\$\(dirname +"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)""")
_TIME = re.compile(r"(?<![^\s;&|(])time(?=[ \t])")
_COMMENT = re.compile(r"(^|\s)#.*")
_BETWEEN_OPERATORS = re.compile(r"""(?:\\.|'[^']*'|"(?:[^"\\]|\\.)*"|[<>]&|&>|[^;&|()])+""")
_KEYWORDS = frozenset({"if", "then", "else", "elif", "do", "while", "until", "!", "{", "}"})
_MAX_LINE_CHARS = 20_000


class Substitution(NamedTuple):
    """The commands of a "$(...)" or a <(...). A `cd` among them does not move what follows."""

    commands: "Commands"


Commands = Iterator[list[str] | Substitution]


def list_commands(text: str, own_folder: str = ".") -> Commands:
    """Yield each command's words, less leading assignments, keywords and redirections.

    `own_folder` stands in for $(dirname "$0"). Variables are not expanded.
    """
    text = text.replace("\\\n", " ").replace("\r", " ")
    text = _OWN_FOLDER.sub(lambda _: own_folder, text)
    text = text.replace("`", UNKNOWN)  # a help text that says `npm install` installs nothing
    text = _TIME.sub(r"\\time", text)  # the program, which takes flags that the keyword does not
    text = re.sub(r"\((?=\()", "( ", text)  # `((cd a && b) || c)` is no arithmetic
    script = _try_to_parse(text)
    return _read_lines(text) if script is None else _walk_script(script)


def is_assignment(word: str) -> bool:
    return _ASSIGNMENT.match(word) is not None


def _try_to_parse(text: str) -> syntax.Script | None:
    try:
        return [pipeline for script in parser.parse(text, Budget()) for pipeline in script]
    except GiveUp:
        return None


def _read_lines(text: str) -> Commands:
    """Read text that is too long or is not valid shell, such as a recipe with half of an `if`."""
    for whole_line in text.split("\n"):
        line = whole_line[:_MAX_LINE_CHARS]
        script = _try_to_parse(line)
        if script is not None:
            yield from _walk_script(script)
            continue
        for piece in _BETWEEN_OPERATORS.findall(_COMMENT.sub("", line)):
            script = _try_to_parse("_= " + piece)  # after an assignment, a keyword is a plain word
            if script is None:
                yield from _drop_prefix(piece.split())
            else:
                yield from _walk_script(script)


def _walk_script(script: syntax.Script) -> Commands:
    for pipeline in script:
        for command in pipeline.commands:
            yield from _walk_command(command)


def _walk_command(command: syntax.Command) -> Commands:
    match command.action:
        case syntax.Simple(assignments, words):
            assigned = [[syntax.Text(f"{name}=", True), *value] for name, value in assignments]
            yield from _walk_words([*assigned, *words])
        case syntax.Group(body):
            yield from _walk_script(body)
        case syntax.If(condition, then, otherwise):
            yield from _walk_script([*condition, *then, *otherwise])
        case syntax.While(condition, body):
            yield from _walk_script([*condition, *body])
        case syntax.For(_, words, body):  # its words may name the tests
            yield from _walk_words([[syntax.Text("for", True)], *words])
            yield from _walk_script(body)
        case syntax.CaseStatement(subject, arms):
            yield from _walk_words([[syntax.Text("case", True)], subject])
            for patterns, body in arms:
                for pattern in patterns:  # it may name the runner that a variable then starts
                    yield from _walk_words([pattern])
                yield from _walk_script(body)
        case syntax.Function(_, definition):
            yield from _walk_command(definition)
    for redirect in command.redirects:
        for script in syntax.find_scripts(redirect.target):
            yield Substitution(_walk_script(script))
        if "\n" in (document := _spell(redirect.target)):
            yield from _read_lines(document)


def _walk_words(words: list[syntax.Word]) -> Commands:
    command: list[str] = []
    for word in words:
        parts: syntax.Word = []
        for part in word:
            if isinstance(part, syntax.Output) and not part.quoted:
                # What follows starts anew, as in `env $(cat vars) pytest`. A `cd` inside counts,
                # for the sake of `here=$(cd ci; pwd); cd $here`.
                yield from _finish_command([*command, _spell(parts) + "$"])
                yield from _walk_script(part.script)
                command, parts = [], []
            elif isinstance(part, syntax.Array):  # one command's words, or a list of scripts
                yield from _walk_words(part.words)
                for element in part.words[1:]:
                    yield from _drop_prefix([_spell(element)])
            else:
                parts.append(part)
                for script in syntax.find_scripts([part]):
                    yield Substitution(_walk_script(script))
        if parts:
            command.append(_spell(parts))
    yield from _finish_command(command)


def _finish_command(words: list[str]) -> Commands:
    """Yield a command, and the further lines of its words, which may be a script in quotes."""
    yield from _drop_prefix(words)
    for word in words:
        if further_lines := word.partition("\n")[2]:
            yield from _read_lines(further_lines)


def _drop_prefix(words: list[str]) -> Commands:
    command = list(dropwhile(lambda word: word in _KEYWORDS or is_assignment(word), words))
    if command:
        yield command


def _spell(word: syntax.Word) -> str:
    """Return a word's text without its quotes, and with its expansions left in."""
    text = ""
    for part in word:
        if isinstance(part, syntax.Text):
            text += part.text
        elif isinstance(part, syntax.Variable) and part.modifier:
            text += "${" + part.name + _spell(part.modifier) + "}"
        elif isinstance(part, syntax.Variable):
            text += "$" + part.name
        else:
            text += "$()"
    return text

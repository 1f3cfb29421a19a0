"""Tells whether a shell command is made only of programs that read."""

from ..programs.readers import is_reader
from ..unknown import UNKNOWN, Budget, GiveUp
from .parser import parse
from .redirects import is_write
from .syntax import (
    CaseStatement,
    Command,
    For,
    Group,
    If,
    Script,
    Simple,
    While,
    Word,
    find_scripts,
    get_literal,
)


def is_read_only(command: str) -> bool:
    try:
        return all(map(_is_reading_script, parse(command, Budget())))
    except (GiveUp, RecursionError):
        return False


def _is_reading_script(script: Script) -> bool:
    return all(_is_reading_command(command) for pipeline in script for command in pipeline.commands)


def _may_write_when_expanded(words: list[Word]) -> bool:
    return not all(_is_reading_script(script) for word in words for script in find_scripts(word))


def _is_reading_command(command: Command) -> bool:
    targets = [redirect.target for redirect in command.redirects]
    if any(map(is_write, command.redirects)) or _may_write_when_expanded(targets):
        return False
    match command.action:
        case Simple(assignments, words):
            # A variable such as GIT_EXTERNAL_DIFF or PATH can make a reader run something else.
            if assignments or _may_write_when_expanded(words):
                return False
            return not words or is_reader([_to_argument(word) for word in words])
        case Group(body, _):
            return _is_reading_script(body)
        case If(condition, then, otherwise):
            return _is_reading_script(condition + then + otherwise)
        case For(_, words, body):
            return not _may_write_when_expanded(words) and _is_reading_script(body)
        case While(condition, body):
            return _is_reading_script(condition + body)
        case CaseStatement(subject, arms):
            return all(
                not _may_write_when_expanded([subject, *patterns]) and _is_reading_script(body)
                for patterns, body in arms
            )
    return False


def _to_argument(word: Word) -> str:
    literal = get_literal(word)
    return UNKNOWN if literal is None else literal

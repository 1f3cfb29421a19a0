"""Tells whether a shell command is made only of programs that read."""

from ..programs.readers import is_reader
from ..unknown import UNKNOWN, Budget, GiveUp
from .parser import parse
from .redirects import writes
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
        return all(map(_script_reads, parse(command, Budget())))
    except (GiveUp, RecursionError):
        return False


def _script_reads(script: Script) -> bool:
    return all(_command_reads(command) for pipeline in script for command in pipeline.commands)


def _words_read(words: list[Word]) -> bool:
    return all(_script_reads(script) for word in words for script in find_scripts(word))


def _command_reads(command: Command) -> bool:
    if any(map(writes, command.redirects)) or not _words_read(
        [r.target for r in command.redirects]
    ):
        return False
    match command.action:
        case Simple(assignments, words):
            # A variable such as GIT_EXTERNAL_DIFF or PATH can make a reader run something else.
            argv = [UNKNOWN if (text := get_literal(word)) is None else text for word in words]
            return not assignments and _words_read(words) and (not argv or is_reader(argv))
        case Group(body, _):
            return _script_reads(body)
        case If(condition, then, otherwise):
            return _script_reads(condition + then + otherwise)
        case For(_, words, body):
            return _words_read(words) and _script_reads(body)
        case While(condition, body):
            return _script_reads(condition + body)
        case CaseStatement(subject, arms):
            return all(_words_read([subject, *words]) and _script_reads(arm) for words, arm in arms)
    return False

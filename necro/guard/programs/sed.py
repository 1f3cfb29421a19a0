"""sed, run on the text itself, so that an edit which matches nothing in a file is no change."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ..disk import EntryKind
from ..regexes import Regex, Unsupported, from_posix
from ..unknown import CHARS_PER_STEP, UNKNOWN, Budget, is_known
from .program import (
    DONE,
    UNSURE,
    ProgramCall,
    ProgramResult,
    join_lines,
    parse_options,
    split_lines,
)

_ADDRESS = r"\+?\d{1,9}|\$|/(?:\\.|[^/\\\n])*+/"
_HEAD = re.compile(rf"[\s;]*+(?:({_ADDRESS})(?:,({_ADDRESS}))?)?\s*+(!?)\s*+([sdpaic{{}}]|\Z)")
_SUBSTITUTION = re.compile(
    r"([^\\\n])((?:\\.|(?!\1)[^\\])*+)\1((?:\\.|(?!\1)[^\\])*+)\1(\w*)", re.S
)
_TEXT = re.compile(r"[ \t]*(?:\\\n|\\)?((?:\\.|[^\n\\])*+)", re.S)
_REFERENCE = re.compile(r"\\.|&", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}

_Address = str | Regex | None


class _Command(NamedTuple):
    first: _Address
    last: _Address
    negated: bool
    letter: str
    text: str = ""
    regex: Regex | None = None
    everywhere: bool = False


def sed(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-e --expression -f --file -l", attached="-i")
    backup = given.value("-i --in-place")
    if backup is None and not call.needs_output:
        return UNSURE
    names = [name for name in given.operands if name]  # macOS spells it -i ''
    scripts = given.values("-e --expression")
    if not given.has("-e --expression -f --file"):
        scripts, names = names[:1], names[1:]
    understood = given.only("-e --expression -i --in-place -E -r --regexp-extended -n --quiet -s")

    def edit(text: str) -> str:
        if not understood:
            raise Unsupported
        return _run(commands, text, given.has("-n --quiet"), call.disk.budget)

    try:
        commands = _parse(
            "\n".join(scripts), given.has("-E -r --regexp-extended"), call.disk.budget
        )
    except Unsupported:
        understood = False
    if backup is None:
        return ProgramResult(True, _attempt(edit, call.read(names)))
    return edit_in_place(call, names, edit, backup)


def edit_in_place(
    call: ProgramCall, names: list[str], edit: Callable[[str], str], backup: str
) -> ProgramResult:
    with call.disk.sweep(len(names) > 1):
        for path in map(call.resolve, names):
            if call.disk.find_kind(path) is EntryKind.FILE:
                before = call.disk.read(path)
                call.disk.write(path, _attempt(edit, before))
                if backup:
                    call.disk.write(call.resolve(path + backup), before)
    return DONE


def _attempt(edit: Callable[[str], str], text: str) -> str:
    try:
        return edit(text) if is_known(text) else UNKNOWN
    except Unsupported:
        return UNKNOWN


def split_substitution(script: str, at: int) -> re.Match[str]:
    """What follows the letter s: its delimiter, pattern, replacement and flags."""
    if not (found := _SUBSTITUTION.match(script, at)) or not found[2]:
        raise Unsupported
    return found


def expand(match: re.Match[str], template: str) -> str:
    """A replacement in sed's spelling."""

    def piece(reference: re.Match[str]) -> str:
        char = reference[0][-1]
        if reference[0] == "&":
            return match[0]
        if char in "ULulE" or (char in "0123456789" and int(char) > match.re.groups):
            raise Unsupported
        return (match[int(char)] or "") if char in "0123456789" else _ESCAPES.get(char, char)

    return _REFERENCE.sub(piece, template)


def _parse(script: str, extended: bool, budget: Budget) -> list[_Command]:
    def address(text: str | None) -> _Address:
        return Regex(from_posix(text[1:-1], extended), budget) if text and text[0] == "/" else text

    commands, at = [], 0
    while (head := _HEAD.match(script, at)) and head[4]:
        budget.spend(3)
        command, at = (
            _Command(address(head[1]), address(head[2]), bool(head[3]), head[4]),
            head.end(),
        )
        if head[4] == "s":
            found = split_substitution(script, at)
            if set(found[4]) - set("gIi") or ("\\" + found[1] in found[2] and found[1] == "|"):
                raise Unsupported
            flags = re.IGNORECASE if "i" in found[4].lower() else 0
            regex = Regex(from_posix(found[2], extended), budget, flags)
            command = command._replace(text=found[3], regex=regex, everywhere="g" in found[4])
            at = found.end()
        elif head[4] in "aic" and (text := _TEXT.match(script, at)):
            if not text[1]:
                raise Unsupported
            added = re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1])
            command, at = command._replace(text=added), text.end()
        commands.append(command)
    if not head:
        raise Unsupported
    return commands


def _run(commands: list[_Command], text: str, quiet: bool, budget: Budget) -> str:
    lines = split_lines(text)
    if not quiet and all(each.regex and not (each.first or each.negated) for each in commands):
        for command in commands:  # the usual case, which passes over most lines at once
            budget.spend(len(lines) / 100 + sum(map(len, lines)) / CHARS_PER_STEP)
            if regex := command.regex:
                clue = regex.longest_literal
                lines = [_substitute(command, regex, s) if clue in s else s for s in lines]
    else:
        budget.spend(len(lines) * len(commands) / 2)
        editor = _Editor(commands, len(lines), quiet)
        numbered = enumerate(lines, 1)
        lines = [budget.pay_for(each) for n, line in numbered for each in editor.cycle(n, line)]
    return join_lines(lines) if text.endswith("\n") else "\n".join(lines)


class _Editor:
    def __init__(self, commands: list[_Command], count: int, quiet: bool) -> None:
        self._commands, self._count, self._quiet = commands, count, quiet
        # The ranges that are open, each with the line where it began. `0,/x/` is open at the start.
        self._open = {n: 0 for n, command in enumerate(commands) if command.first == "0"}

    def cycle(self, number: int, line: str) -> list[str]:
        before: list[str] = []
        after: list[str] = []
        skipping = 0
        for position, command in enumerate(self._commands):
            letter = command.letter
            if skipping or self._selects(position, number, line) == command.negated:
                skipping += (letter == "{") - (letter == "}")
            elif command.regex:
                line = _substitute(command, command.regex, line)
            elif letter in "aip":
                (after if letter == "a" else before).append(line if letter == "p" else command.text)
            elif letter in "dc":
                changed = letter == "c" and position not in self._open
                return before + [command.text] * changed + after
        return before + [line] * (not self._quiet) + after

    def _selects(self, position: int, number: int, line: str) -> bool:
        first, last = self._commands[position][:2]
        if first is None:
            return True
        if position not in self._open:
            if not self._is_at(first, number, line):
                return False
            if last is None:
                return True
            self._open[position] = number
        began = self._open[position]
        if isinstance(last, str) and last != "$":
            ended = number >= int(last) + began * (last[0] == "+")
        else:
            ended = (last == "$" or number > began) and self._is_at(last, number, line)
        if ended:
            del self._open[position]
        return True

    def _is_at(self, address: _Address, number: int, line: str) -> bool:
        if isinstance(address, Regex):
            return address.search(line)
        return address == str(number) or (address == "$" and number == self._count)


def _substitute(command: _Command, regex: Regex, line: str) -> str:
    end = -1

    def replacement(match: re.Match[str], template: str) -> str:
        nonlocal end
        # Unlike Python, sed takes no empty match right behind another match.
        adjacent, end = match.end() == end, match.end()
        return "" if adjacent else expand(match, template)

    return regex.sub(replacement, command.text, line, count=0 if command.everywhere else 1)

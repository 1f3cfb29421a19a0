"""Simulates sed on the real text, so that an edit which matches nothing in a file is no change."""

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
_UNDERSTOOD = "-e --expression -i --in-place -E -r --regexp-extended -n --quiet -s"

_Address = str | Regex | None


class _SedCommand(NamedTuple):
    first: _Address
    last: _Address
    negated: bool
    letter: str
    text: str = ""  # the replacement of s, or the line that a, i or c adds
    regex: Regex | None = None  # only s has one
    everywhere: bool = False


def run_sed(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-e --expression -f --file -l", attached="-i")
    backup_suffix = options.get("-i --in-place")
    if backup_suffix is None and not call.needs_output:
        return UNSURE
    names = [name for name in options.operands if name]  # macOS spells it -i ''
    scripts = options.get_all("-e --expression")
    if not options.has("-e --expression -f --file"):
        scripts, names = names[:1], names[1:]
    extended = options.has("-E -r --regexp-extended")
    try:
        commands = _parse_script("\n".join(scripts), extended, call.disk.budget)
    except Unsupported:
        commands = None

    def edit(text: str) -> str:
        if commands is None or not options.has_only(_UNDERSTOOD):
            raise Unsupported
        return _apply_commands(commands, text, options.has("-n --quiet"), call.disk.budget)

    if backup_suffix is None:
        return ProgramResult(True, _try_edit(edit, call.read(names)))
    return edit_in_place(call, names, edit, backup_suffix)


def edit_in_place(
    call: ProgramCall, names: list[str], edit: Callable[[str], str], backup_suffix: str = ""
) -> ProgramResult:
    """Put each file's text through `edit`, which raises Unsupported if it cannot tell."""
    with call.disk.sweep(len(names) > 1):
        for path in map(call.resolve, names):
            if call.disk.find_kind(path) is EntryKind.FILE:
                before = call.disk.read(path)
                call.disk.write(path, _try_edit(edit, before))
                if backup_suffix:
                    call.disk.write(call.resolve(path + backup_suffix), before)
    return DONE


def _try_edit(edit: Callable[[str], str], text: str) -> str:
    if not is_known(text):
        return UNKNOWN
    try:
        return edit(text)
    except Unsupported:
        return UNKNOWN


def match_substitution(script: str, position: int) -> re.Match[str]:
    """Match what follows the letter s: its delimiter, pattern, replacement and flags."""
    match = _SUBSTITUTION.match(script, position)
    if not match or not match[2]:
        raise Unsupported
    return match


def expand_replacement(match: re.Match[str], template: str) -> str:
    """Return what replaces the match, given a template in sed's spelling."""

    def expand_reference(reference: re.Match[str]) -> str:
        if reference[0] == "&":
            return match[0]
        char = reference[0][-1]
        if char in "ULulE":  # these change the case
            raise Unsupported
        if char not in "0123456789":
            return _ESCAPES.get(char, char)
        if int(char) > match.re.groups:
            raise Unsupported
        return match[int(char)] or ""

    return _REFERENCE.sub(expand_reference, template)


def _parse_script(script: str, extended: bool, budget: Budget) -> list[_SedCommand]:
    commands: list[_SedCommand] = []
    position = 0
    while head := _HEAD.match(script, position):
        first, last, negation, letter = head.groups()
        if not letter:  # the end of the script
            return commands
        budget.spend(3)
        first_address = _parse_address(first, extended, budget)
        last_address = _parse_address(last, extended, budget)
        command = _SedCommand(first_address, last_address, bool(negation), letter)
        position = head.end()
        if letter == "s":
            substitution = match_substitution(script, position)
            command = _add_substitution(command, substitution, extended, budget)
            position = substitution.end()
        elif letter in "aic":
            text = _TEXT.match(script, position)
            if not text or not text[1]:
                raise Unsupported
            command = command._replace(text=_unescape_text(text[1]))
            position = text.end()
        commands.append(command)
    raise Unsupported


def _parse_address(text: str | None, extended: bool, budget: Budget) -> _Address:
    if text and text.startswith("/"):
        return Regex(from_posix(text[1:-1], extended), budget)
    return text


def _add_substitution(
    command: _SedCommand, substitution: re.Match[str], extended: bool, budget: Budget
) -> _SedCommand:
    delimiter, pattern, replacement, flags = substitution.groups()
    if set(flags) - set("gIi") or (delimiter == "|" and r"\|" in pattern):
        raise Unsupported
    regex_flags = re.IGNORECASE if "i" in flags.lower() else 0
    regex = Regex(from_posix(pattern, extended), budget, regex_flags)
    return command._replace(text=replacement, regex=regex, everywhere="g" in flags)


def _unescape_text(text: str) -> str:
    return re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)


def _apply_commands(commands: list[_SedCommand], text: str, quiet: bool, budget: Budget) -> str:
    lines = split_lines(text)
    if not quiet and all(map(_is_plain_substitution, commands)):
        for command in commands:  # the usual case, which passes over most lines at once
            budget.spend(len(lines) / 100 + sum(map(len, lines)) / CHARS_PER_STEP)
            if regex := command.regex:
                literal = regex.longest_literal
                for index, line in enumerate(lines):
                    if literal in line:
                        lines[index] = _substitute(command, regex, line)
    else:
        budget.spend(len(lines) * len(commands) / 2)
        editor = _SedEditor(commands, len(lines), quiet)
        printed: list[str] = []
        for number, line in enumerate(lines, 1):
            printed += map(budget.pay_for, editor.run_cycle(number, line))
        lines = printed
    return join_lines(lines) if text.endswith("\n") else "\n".join(lines)


def _is_plain_substitution(command: _SedCommand) -> bool:
    return command.regex is not None and not command.first and not command.negated


class _SedEditor:
    def __init__(self, commands: list[_SedCommand], line_count: int, quiet: bool) -> None:
        self._commands = commands
        self._line_count = line_count
        self._quiet = quiet
        # For each command whose range is open, the line where it began. `0,/x/` is open at first.
        self._open_ranges = {
            index: 0 for index, command in enumerate(commands) if command.first == "0"
        }

    def run_cycle(self, number: int, line: str) -> list[str]:
        """Run the commands on one line, and return the lines that are printed."""
        printed: list[str] = []
        appended: list[str] = []
        skipped_blocks = 0
        for index, command in enumerate(self._commands):
            letter = command.letter
            if skipped_blocks or self._match_addresses(index, number, line) == command.negated:
                if letter == "{":
                    skipped_blocks += 1
                elif letter == "}":
                    skipped_blocks -= 1
            elif command.regex:
                line = _substitute(command, command.regex, line)
            elif letter == "a":
                appended.append(command.text)
            elif letter == "i":
                printed.append(command.text)
            elif letter == "p":
                printed.append(line)
            elif letter in "dc":
                if letter == "c" and index not in self._open_ranges:  # once, at a range's end
                    printed.append(command.text)
                return printed + appended
        if not self._quiet:
            printed.append(line)
        return printed + appended

    def _match_addresses(self, index: int, number: int, line: str) -> bool:
        """Tell whether a command's addresses take in this line, and open or close its range."""
        first, last = self._commands[index][:2]
        if first is None:
            return True
        if index not in self._open_ranges:
            if not self._is_at(first, number, line):
                return False
            if last is None:
                return True
            self._open_ranges[index] = number
        if self._is_range_over(last, self._open_ranges[index], number, line):
            del self._open_ranges[index]
        return True

    def _is_range_over(self, last: _Address, began: int, number: int, line: str) -> bool:
        if last == "$":
            return number == self._line_count
        if not isinstance(last, str):
            return number > began and self._is_at(last, number, line)
        if last.startswith("+"):
            return number >= began + int(last)
        return number >= int(last)

    def _is_at(self, address: _Address, number: int, line: str) -> bool:
        if isinstance(address, Regex):
            return address.search(line)
        if address == "$":
            return number == self._line_count
        return address == str(number)


def _substitute(command: _SedCommand, regex: Regex, line: str) -> str:
    previous_end = -1

    def expand(match: re.Match[str], template: str) -> str:
        nonlocal previous_end
        if match.end() == previous_end:
            return ""  # unlike Python, sed takes no empty match right behind another match
        previous_end = match.end()
        return expand_replacement(match, template)

    count = 0 if command.everywhere else 1
    return regex.sub(expand, command.text, line, count)

"""Programs whose output or outcome can be told, and may go on to name or fill a file."""

import os
import re

from .. import folders
from ..disk import EntryKind
from ..spelling import unescape
from ..unknown import Truth, is_known, negate
from .program import (
    DONE,
    UNSURE,
    Program,
    ProgramCall,
    ProgramResult,
    join_lines,
    parse_options,
    split_lines,
)

_CONVERSION = re.compile(r"(%.)", re.S)
_COUNT = re.compile(r"[-+]?\d{1,9}")
_KINDS = {"-f": (EntryKind.FILE,), "-d": (EntryKind.FOLDER,), "-e": tuple(EntryKind)}


def _echo(call: ProgramCall) -> ProgramResult:
    flags, words = "", call.args
    while words and re.fullmatch("-[neE]+", words[0]) and len(flags) < 8:
        flags, words = flags + words[0], words[1:]
    text = " ".join(words) + ("" if "n" in flags else "\n")
    return ProgramResult(True, unescape(text) if "e" in flags else text)


def _printf(call: ProgramCall) -> ProgramResult:
    template, *values = call.args[call.args[:1] == ["--"] :] or [""]
    pieces = _CONVERSION.split(template)
    slots = [piece for piece in pieces[1::2] if piece != "%%"]
    if template == "-v" or not set(slots) <= {"%s", "%d", "%b"}:
        return UNSURE
    output, rest = [], iter(values)
    for _ in range(0, len(values) or 1, len(slots)) if slots else [0]:
        for position, piece in enumerate(pieces):
            call.disk.budget.spend_chars(len(piece))
            if position % 2 == 0 or piece == "%b":
                output.append(unescape(next(rest, "") if position % 2 else piece))
            else:
                output.append("%" if piece == "%%" else next(rest, ""))
    return ProgramResult(True, "".join(output))


def _cat(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args)
    return UNSURE if given.given else ProgramResult(True, call.read(given.operands))


def _end(last: bool) -> Program:
    def program(call: ProgramCall) -> ProgramResult:
        args = [f"-n{arg[1:]}" if re.fullmatch(r"-\d+", arg) else arg for arg in call.args[:1]]
        given = parse_options(args + call.args[1:], "-n --lines")
        count, text = given.value("-n --lines") or "10", call.read(given.operands[:1])
        plain = given.only("-n --lines") and len(given.operands) < 2 and _COUNT.fullmatch(count)
        if not plain or not is_known(text):
            return UNSURE
        lines, number = split_lines(text), int(count)
        start = number - 1 if count[0] == "+" else len(lines) - abs(number)
        return ProgramResult(True, join_lines(lines[max(start, 0) :] if last else lines[:number]))

    return program


def _ls(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args)
    names = given.operands or ["."]
    kinds = [call.disk.find_kind(call.resolve(name)) for name in names]
    if not given.only("-1 -d") or None in kinds:
        return UNSURE
    if given.has("-d") or EntryKind.FOLDER not in kinds:
        return ProgramResult(True, join_lines(names))
    listed = folders.glob(call.disk, call.resolve(names[0]), "*")
    return ProgramResult(True, join_lines(listed)) if len(names) == 1 else UNSURE


def _basename(call: ProgramCall) -> ProgramResult:
    if (
        not 0 < len(call.args) < 3
        or call.args[0].startswith("-")
        or not is_known("".join(call.args))
    ):
        return UNSURE
    name = os.path.basename(call.args[0].rstrip("/"))
    return ProgramResult(True, name.removesuffix("".join(call.args[1:])) + "\n")


def _dirname(call: ProgramCall) -> ProgramResult:
    if not is_known("".join(call.args)):
        return UNSURE
    return ProgramResult(
        True, join_lines([os.path.dirname(name.rstrip("/")) or "." for name in call.args])
    )


def _realpath(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args)
    return (
        ProgramResult(True, join_lines([*map(call.resolve, given.operands)]))
        if not given.given
        else UNSURE
    )


def _test(call: ProgramCall) -> ProgramResult:
    args = call.args[:-1] if call.args[-1:] == ["]"] else call.args
    truth = negate(_holds(call, args[1:])) if args[:1] == ["!"] else _holds(call, args)
    return ProgramResult(truth, "")


def _holds(call: ProgramCall, args: list[str]) -> Truth:
    if not is_known("".join(args)):
        return None
    match args:
        case [flag, name] if flag in _KINDS and is_known(call.resolve(name)):
            return call.disk.find_kind(call.resolve(name)) in _KINDS[flag]
        case ["-s", name] if is_known(text := call.read([name])):
            return bool(text)
        case ["-n" | "-z" as flag, text]:
            return bool(text) == (flag == "-n")
        case [left, "=" | "==" | "!=" as operator, right]:
            return folders.matches(left, right) != (operator == "!=")
    return None


PROGRAMS: dict[str, Program] = {
    "basename": _basename,
    "cat": _cat,
    "dirname": _dirname,
    "echo": _echo,
    "head": _end(last=False),
    "ls": _ls,
    "printf": _printf,
    "pwd": lambda call: ProgramResult(True, call.cwd + "\n"),
    "realpath": _realpath,
    "tail": _end(last=True),
}
CONDITIONS: dict[str, Program] = {
    ":": lambda _: DONE,
    "[": _test,
    "false": lambda _: ProgramResult(False, ""),
    "test": _test,
    "true": lambda _: DONE,
}

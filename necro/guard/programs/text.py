"""Programs whose output or outcome can be known, and may go on to name or fill a file."""

import math
import os
import re
from functools import partial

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
_KINDS_BY_FLAG = {"-f": (EntryKind.FILE,), "-d": (EntryKind.FOLDER,), "-e": tuple(EntryKind)}


def _run_echo(call: ProgramCall) -> ProgramResult:
    flags = ""
    words = call.args
    while words and re.fullmatch("-[neE]+", words[0]) and len(flags) < 8:
        flags += words[0]
        words = words[1:]
    text = " ".join(words)
    if "n" not in flags:
        text += "\n"
    if "e" in flags:
        text = unescape(text)
    return ProgramResult(True, text)


def _run_printf(call: ProgramCall) -> ProgramResult:
    args = call.args
    if args[:1] == ["--"]:
        args = args[1:]
    template, *values = args or [""]
    pieces = _CONVERSION.split(template)  # plain text and conversions take turns
    slots = [piece for piece in pieces[1::2] if piece != "%%"]
    if template == "-v" or not set(slots) <= {"%s", "%d", "%b"}:
        return UNSURE
    rounds = 1
    if slots and values:  # the template is used again until the values run out
        rounds = math.ceil(len(values) / len(slots))
    output = []
    unused = iter(values)
    for _ in range(rounds):
        for position, piece in enumerate(pieces):
            call.disk.budget.spend_chars(len(piece))
            if position % 2 == 0:
                output.append(unescape(piece))
            elif piece == "%%":
                output.append("%")
            elif piece == "%b":
                output.append(unescape(next(unused, "")))
            else:
                output.append(next(unused, ""))
    return ProgramResult(True, "".join(output))


def _run_cat(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args)
    if options.given:
        return UNSURE
    return ProgramResult(True, call.read(options.operands))


def _run_head_or_tail(call: ProgramCall, is_tail: bool) -> ProgramResult:
    args = call.args
    if args and re.fullmatch(r"-\d+", args[0]):
        args = ["-n", args[0][1:], *args[1:]]
    options = parse_options(args, "-n --lines")
    count = options.get("-n --lines") or "10"
    text = call.read(options.operands[:1])
    if not options.has_only("-n --lines") or len(options.operands) > 1:
        return UNSURE
    if not _COUNT.fullmatch(count) or not is_known(text):
        return UNSURE
    lines = split_lines(text)
    number = int(count)
    if not is_tail:
        return ProgramResult(True, join_lines(lines[:number]))
    start = number - 1 if count.startswith("+") else len(lines) - abs(number)
    return ProgramResult(True, join_lines(lines[max(start, 0) :]))


def _run_ls(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args)
    names = options.operands or ["."]
    kinds = [call.disk.find_kind(call.resolve(name)) for name in names]
    if not options.has_only("-1 -d") or None in kinds:
        return UNSURE
    if options.has("-d") or EntryKind.FOLDER not in kinds:
        return ProgramResult(True, join_lines(names))
    entries = folders.glob(call.disk, call.resolve(names[0]), "*")
    if len(names) > 1:
        return UNSURE
    return ProgramResult(True, join_lines(entries))


def _run_basename(call: ProgramCall) -> ProgramResult:
    args = call.args
    if len(args) not in (1, 2) or args[0].startswith("-") or not is_known("".join(args)):
        return UNSURE
    name = os.path.basename(args[0].rstrip("/"))
    if len(args) == 2:
        name = name.removesuffix(args[1])
    return ProgramResult(True, name + "\n")


def _run_dirname(call: ProgramCall) -> ProgramResult:
    if not is_known("".join(call.args)):
        return UNSURE
    parents = [os.path.dirname(name.rstrip("/")) or "." for name in call.args]
    return ProgramResult(True, join_lines(parents))


def _run_realpath(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args)
    if options.given:
        return UNSURE
    return ProgramResult(True, join_lines([call.resolve(name) for name in options.operands]))


def _run_test(call: ProgramCall) -> ProgramResult:
    args = call.args
    if args[-1:] == ["]"]:
        args = args[:-1]
    if args[:1] == ["!"]:
        return ProgramResult(negate(_evaluate_test(call, args[1:])), "")
    return ProgramResult(_evaluate_test(call, args), "")


def _evaluate_test(call: ProgramCall, args: list[str]) -> Truth:
    if not is_known("".join(args)):
        return None
    match args:
        case [flag, name] if flag in _KINDS_BY_FLAG and is_known(call.resolve(name)):
            return call.disk.find_kind(call.resolve(name)) in _KINDS_BY_FLAG[flag]
        case ["-s", name]:
            text = call.read([name])
            return bool(text) if is_known(text) else None
        case ["-n", text]:
            return bool(text)
        case ["-z", text]:
            return not text
        case [left, "=" | "==", right]:
            return folders.matches(left, right)
        case [left, "!=", right]:
            return not folders.matches(left, right)
    return None


PROGRAMS: dict[str, Program] = {
    "basename": _run_basename,
    "cat": _run_cat,
    "dirname": _run_dirname,
    "echo": _run_echo,
    "head": partial(_run_head_or_tail, is_tail=False),
    "ls": _run_ls,
    "printf": _run_printf,
    "pwd": lambda call: ProgramResult(True, call.cwd + "\n"),
    "realpath": _run_realpath,
    "tail": partial(_run_head_or_tail, is_tail=True),
}
CONDITIONS: dict[str, Program] = {
    ":": lambda _: DONE,
    "[": _run_test,
    "false": lambda _: ProgramResult(False, ""),
    "test": _run_test,
    "true": lambda _: DONE,
}

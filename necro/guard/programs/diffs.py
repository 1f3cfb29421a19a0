"""patch and git apply, given a unified diff."""

import re
from typing import NamedTuple

from .. import folders, patches
from ..unknown import UNKNOWN, is_known
from .program import (
    UNSURE,
    Options,
    Program,
    ProgramCall,
    ProgramResult,
    join_lines,
    parse_options,
    split_lines,
)

_NO_FILE = "/dev/null"
_RENAME = re.compile(r"^rename from (.+)\nrename to (.+)$", re.M)
# Reversing a diff usually takes an edit back, so it is left alone like `git restore`.
_NOT_APPLIED = "-R --reverse --dry-run --check --cached --exclude --include -o --output"


class _Change(NamedTuple):
    old: str
    new: str
    hunks: list[list[str]]


def git_apply(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-p -C --directory --exclude --include --whitespace")
    shows = given.has("--stat --numstat --summary") and not given.has("--apply")
    if not shows and not given.has(_NOT_APPLIED):
        diff = call.read(given.operands)
        call = call.enter(given.value("--directory"))
        for old, new in _RENAME.findall(diff):
            folders.move(call.disk, call.resolve(old), call.resolve(new))
        _apply(call, diff, _strip(given, default=1), None)
    return UNSURE


def _patch(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-p --strip -i --input -d --directory -o --output -F -r -z -B")
    if not given.has(_NOT_APPLIED):
        call = call.enter(given.value("-d --directory"))
        diff = call.read(given.values("-i --input") or given.operands[1:2])
        target = given.operands[0] if given.operands else None
        _apply(call, diff, _strip(given, default=-1), target)
    return UNSURE


def _apply_patch(call: ProgramCall) -> ProgramResult:
    patches.apply_patch(call.disk, call.cwd, call.args[0] if call.args else call.stdin)
    return UNSURE


def _strip(given: Options, default: int) -> int:
    count = given.value("-p --strip") or ""
    return int(count) if count.isdecimal() and len(count) < 4 else default


def _apply(call: ProgramCall, diff: str, strip: int, target: str | None) -> None:
    for old, new, hunks in _changes(diff):
        name = old if new == _NO_FILE else new
        path = call.resolve(target or "/".join(name.split("/")[strip:]))
        if new == _NO_FILE:
            call.disk.remove(path)
        elif old == _NO_FILE:
            call.disk.write(path, "".join(_side(hunk, "-") for hunk in hunks))
        elif call.disk.find_kind(path):
            text = call.disk.read(path)
            for hunk in hunks:
                call.disk.budget.spend_chars(len(text))
                after = patches.exact_replace(text, _side(hunk, "+"), _side(hunk, "-"), False)
                text = after if after is not None and is_known(text) else UNKNOWN
            call.disk.write(path, text)


def _side(hunk: list[str], without: str) -> str:
    return join_lines([line[1:] for line in hunk if line[:1] != without])


def _changes(diff: str) -> list[_Change]:
    changes: list[_Change] = []
    lines = split_lines(diff)
    in_hunk = False
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if line.startswith("--- ") and following.startswith("+++ "):
            old, new = (each[4:].partition("\t")[0].strip() for each in (line, following))
            changes.append(_Change(old, new, []))
            in_hunk = False
        elif changes and line.startswith("@@"):
            changes[-1].hunks.append([])
            in_hunk = True
        elif in_hunk and line[:1] in " +-":
            changes[-1].hunks[-1].append(line)
    return changes


PROGRAMS: dict[str, Program] = {"apply_patch": _apply_patch, "patch": _patch}

"""Simulates patch and git apply, which take a unified diff, and apply_patch."""

import re
from itertools import pairwise
from typing import NamedTuple

from .. import folders, patches
from ..unknown import UNKNOWN, is_known
from .program import (
    UNSURE,
    Program,
    ProgramCall,
    ProgramOptions,
    ProgramResult,
    join_lines,
    parse_options,
    split_lines,
)

_NO_FILE = "/dev/null"
_RENAME = re.compile(r"^rename from (.+)\nrename to (.+)$", re.M)
# Reversing a diff usually takes an edit back, so it is left alone like `git restore`.
_NOT_APPLIED = "-R --reverse --dry-run --check --cached --exclude --include -o --output"


class _FilePatch(NamedTuple):
    old_name: str
    new_name: str
    hunks: list[list[str]]


def run_git_apply(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-p -C --directory --exclude --include --whitespace")
    only_shows = options.has("--stat --numstat --summary") and not options.has("--apply")
    if only_shows or options.has(_NOT_APPLIED):
        return UNSURE
    diff = call.read(options.operands)
    call = call.enter(options.get("--directory"))
    for old_name, new_name in _RENAME.findall(diff):
        folders.move(call.disk, call.resolve(old_name), call.resolve(new_name))
    _apply_diff(call, diff, _parse_strip_count(options, default=1), target=None)
    return UNSURE


def _run_patch(call: ProgramCall) -> ProgramResult:
    valued = "-p --strip -i --input -d --directory -o --output -F -r -z -B"
    options = parse_options(call.args, valued)
    if options.has(_NOT_APPLIED):
        return UNSURE
    call = call.enter(options.get("-d --directory"))
    diff = call.read(options.get_all("-i --input") or options.operands[1:2])
    target = options.operands[0] if options.operands else None
    strip_count = _parse_strip_count(options, default=-1)  # without -p, only the last name is kept
    _apply_diff(call, diff, strip_count, target)
    return UNSURE


def _run_apply_patch(call: ProgramCall) -> ProgramResult:
    text = call.args[0] if call.args else call.stdin
    patches.apply_patch(call.disk, call.cwd, text)
    return UNSURE


def _parse_strip_count(options: ProgramOptions, default: int) -> int:
    count = options.get("-p --strip")
    if count and count.isdecimal() and len(count) < 4:
        return int(count)
    return default


def _apply_diff(call: ProgramCall, diff: str, strip_count: int, target: str | None) -> None:
    for old_name, new_name, hunks in _parse_diff(diff):
        name = old_name if new_name == _NO_FILE else new_name
        path = call.resolve(target or "/".join(name.split("/")[strip_count:]))
        if new_name == _NO_FILE:
            call.disk.remove(path)
        elif old_name == _NO_FILE:
            call.disk.write(path, "".join(_join_side(hunk, without="-") for hunk in hunks))
        elif call.disk.exists(path):
            text = call.disk.read(path)
            for hunk in hunks:
                call.disk.budget.spend_chars(len(text))
                text = _apply_hunk(text, hunk)
            call.disk.write(path, text)


def _apply_hunk(text: str, hunk: list[str]) -> str:
    old, new = _join_side(hunk, without="+"), _join_side(hunk, without="-")
    result = patches.replace_exactly(text, old, new, replace_all=False)
    if result is None or not is_known(text):
        return UNKNOWN
    return result


def _join_side(hunk: list[str], without: str) -> str:
    return join_lines([line[1:] for line in hunk if not line.startswith(without)])


def _parse_diff(diff: str) -> list[_FilePatch]:
    files: list[_FilePatch] = []
    in_hunk = False
    for line, next_line in pairwise([*split_lines(diff), ""]):
        if line.startswith("--- ") and next_line.startswith("+++ "):
            files.append(_FilePatch(_parse_name(line), _parse_name(next_line), []))
            in_hunk = False
        elif files and line.startswith("@@"):
            files[-1].hunks.append([])
            in_hunk = True
        elif in_hunk and line[:1] in " +-":
            files[-1].hunks[-1].append(line)
    return files


def _parse_name(header: str) -> str:
    return header[4:].partition("\t")[0].strip()


PROGRAMS: dict[str, Program] = {"apply_patch": _run_apply_patch, "patch": _run_patch}

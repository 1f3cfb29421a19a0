"""grep, as far as it picks files or lines for another program to write."""

import os
import re
from collections.abc import Iterator

from .. import folders
from ..disk import EntryKind
from ..regexes import Regex, Unsupported, from_posix
from ..unknown import is_known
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

_VALUED = "-e --regexp --include --exclude --exclude-dir"
_LISTING = "-l --files-with-matches"
_UNDERSTOOD = f"{_VALUED} {_LISTING} -r -R --recursive -E -F -P -i -w -x -v -q -s -I -Z --null"


def grep(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, _VALUED)
    return search(call, given) if given.only(_UNDERSTOOD) else UNSURE


def search(call: ProgramCall, given: Options) -> ProgramResult:
    patterns = given.values("-e --regexp")
    if not patterns and not given.operands:
        return UNSURE
    patterns = patterns or [given.operands.pop(0)]
    try:
        regex = _regex(call, given, patterns)
        if given.has(_LISTING):
            return _list(call, given, regex)
        if len(given.operands) > 1 or given.has("-r -R --recursive"):
            return UNSURE
        lines = _matching(regex, call.read(given.operands), given.has("-v"))
    except Unsupported:
        return UNSURE
    return ProgramResult(bool(lines), "" if given.has("-q") else join_lines(lines))


def _rg(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-e -t --type")
    if not given.has(_LISTING) or not given.only(f"{_LISTING} -e -F -i -w -t --type"):
        return UNSURE
    # Most types are named after their suffix. One that is not matches nothing here.
    kinds = [f"*.{kind}" for kind in given.values("-t --type")]
    implied = {"-r": [], "-P": [], "--exclude-dir": [".?*"], "--exclude": [".*"]}
    given.given.update(implied | ({"--include": kinds} if kinds else {}))
    return search(call, given)


def _regex(call: ProgramCall, given: Options, patterns: list[str]) -> Regex:
    if given.has("-F"):
        patterns = [re.escape(each) for each in patterns]
    elif not given.has("-P"):
        patterns = [from_posix(each, given.has("-E")) for each in patterns]
    pattern = "|".join(patterns)
    if given.has("-w -x"):
        pattern = f"^(?:{pattern})$" if given.has("-x") else rf"\b(?:{pattern})\b"
    return Regex(pattern, call.disk.budget, re.IGNORECASE if given.has("-i") else 0)


def _matching(regex: Regex, text: str, inverted: bool) -> list[str]:
    if not is_known(text):
        raise Unsupported
    if not inverted and regex.is_ruled_out(text):
        return []
    return [line for line in split_lines(text) if regex.search(line) != inverted]


def _list(call: ProgramCall, given: Options, regex: Regex) -> ProgramResult:
    found = [
        name
        for name in _files(call, given)
        if is_known(text := call.read([name])) and _matching(regex, text, given.has("-v"))
    ]
    end = "\0" if given.has("-Z --null") else "\n"
    return ProgramResult(bool(found) or None, "".join(name + end for name in found))


def _files(call: ProgramCall, given: Options) -> Iterator[str]:
    def named(path: str, option: str) -> bool:
        patterns = given.values(option)
        call.disk.budget.spend(len(patterns))
        return any(folders.matches(os.path.basename(path), each) for each in patterns)

    for top in given.operands or [""]:
        names = [top]
        if (
            given.has("-r -R --recursive")
            and call.disk.find_kind(call.resolve(top or ".")) is EntryKind.FOLDER
        ):
            below = folders.walk(
                call.disk, call.resolve(top or "."), lambda p: not named(p, "--exclude-dir")
            )
            names = [os.path.join(top, path) for path, kind in below if kind is EntryKind.FILE]
        for name in names:
            if not named(name, "--exclude") and (
                named(name, "--include") or not given.has("--include")
            ):
                yield name


PROGRAMS: dict[str, Program] = {
    "egrep": lambda call: grep(call._replace(args=["-E", *call.args])),
    "grep": grep,
    "rg": _rg,
}

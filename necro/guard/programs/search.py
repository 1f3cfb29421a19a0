"""Simulates grep and rg, as far as they pick files or lines for another program to write."""

import os
import re
from collections.abc import Iterator

from .. import folders
from ..disk import EntryKind
from ..regexes import Regex, Unsupported, from_posix
from ..unknown import is_known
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

_VALUED = "-e --regexp --include --exclude --exclude-dir"
_LISTING = "-l --files-with-matches"
_UNDERSTOOD = f"{_VALUED} {_LISTING} -r -R --recursive -E -F -P -i -w -x -v -q -s -I -Z --null"


def _run_grep(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, _VALUED)
    if not options.has_only(_UNDERSTOOD):
        return UNSURE
    return search(call, options)


def _run_rg(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-e -t --type")
    if not options.has(_LISTING) or not options.has_only(f"{_LISTING} -e -F -i -w -t --type"):
        return UNSURE
    options.given.update({"-r": [], "-P": [], "--exclude-dir": [".?*"], "--exclude": [".*"]})
    if types := options.get_all("-t --type"):
        # Most types are named after their suffix. One that is not matches nothing here.
        options.given["--include"] = [f"*.{name}" for name in types]
    return search(call, options)


def search(call: ProgramCall, options: ProgramOptions) -> ProgramResult:
    """Search as grep would with these options."""
    patterns = options.get_all("-e --regexp")
    if not patterns:
        if not options.operands:
            return UNSURE
        patterns = [options.operands.pop(0)]
    try:
        regex = _compile_patterns(call, options, patterns)
        if options.has(_LISTING):
            return _list_matching_files(call, options, regex)
        if len(options.operands) > 1 or options.has("-r -R --recursive"):
            return UNSURE
        lines = _select_lines(regex, call.read(options.operands), options.has("-v"))
    except Unsupported:
        return UNSURE
    output = "" if options.has("-q") else join_lines(lines)
    return ProgramResult(bool(lines), output)


def _compile_patterns(call: ProgramCall, options: ProgramOptions, patterns: list[str]) -> Regex:
    if options.has("-F"):
        patterns = [re.escape(pattern) for pattern in patterns]
    elif not options.has("-P"):
        patterns = [from_posix(pattern, options.has("-E")) for pattern in patterns]
    combined = "|".join(patterns)
    if options.has("-x"):
        combined = f"^(?:{combined})$"
    elif options.has("-w"):
        combined = rf"\b(?:{combined})\b"
    flags = re.IGNORECASE if options.has("-i") else 0
    return Regex(combined, call.disk.budget, flags)


def _select_lines(regex: Regex, text: str, inverted: bool) -> list[str]:
    if not is_known(text):
        raise Unsupported
    if not inverted and regex.is_ruled_out(text):
        return []
    return [line for line in split_lines(text) if regex.search(line) != inverted]


def _list_matching_files(call: ProgramCall, options: ProgramOptions, regex: Regex) -> ProgramResult:
    names = []
    for name in _find_searched_files(call, options):
        text = call.read([name])
        if is_known(text) and _select_lines(regex, text, options.has("-v")):
            names.append(name)
    if not names:
        return ProgramResult(None, "")  # a file that was not read may match
    end = "\0" if options.has("-Z --null") else "\n"
    return ProgramResult(True, "".join(name + end for name in names))


def _find_searched_files(call: ProgramCall, options: ProgramOptions) -> Iterator[str]:
    def is_named_by(option: str, path: str) -> bool:
        patterns = options.get_all(option)
        call.disk.budget.spend(len(patterns))
        return any(folders.matches(os.path.basename(path), pattern) for pattern in patterns)

    def may_enter(folder: str) -> bool:
        return not is_named_by("--exclude-dir", folder)

    for top in options.operands or [""]:
        names = [top]
        top_path = call.resolve(top or ".")
        if options.has("-r -R --recursive") and call.disk.is_folder(top_path):
            entries = folders.walk(call.disk, top_path, may_enter)
            names = [os.path.join(top, path) for path, kind in entries if kind is EntryKind.FILE]
        for name in names:
            if is_named_by("--exclude", name):
                continue
            if not options.has("--include") or is_named_by("--include", name):
                yield name


PROGRAMS: dict[str, Program] = {
    "egrep": lambda call: _run_grep(call._replace(args=["-E", *call.args])),
    "grep": _run_grep,
    "rg": _run_rg,
}

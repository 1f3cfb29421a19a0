"""git. Checkout, restore, stash and reset are left alone: they usually put frozen files back."""

import os
from pathlib import Path

from ...errors import OutOfTime
from ...system.deadline import Deadline
from .. import folders
from ..disk import resolve
from ..unknown import UNKNOWN, GiveUp, is_known
from . import diffs, files, search
from .program import UNSURE, Program, ProgramCall, ProgramResult, join_lines, parse_options

_STEPS_PER_QUESTION = 20_000
_SECONDS_PER_QUESTION = 1

_CLEANS = "-f --force -d -x -q --quiet -e --exclude"
_GLOBAL_OPTIONS = "-C -c --git-dir --work-tree --namespace"


def git(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, _GLOBAL_OPTIONS, mixed=False)
    command, *args = given.operands or [""]
    call.disk.staged |= command in ("add", "stage", "stash")
    if command not in _COMMANDS or given.has("--git-dir --work-tree"):
        return UNSURE
    for folder in given.values("-C"):
        call = call.enter(folder)
    return _COMMANDS[command](call._replace(args=args))


def _listed(call: ProgramCall, flags: list[str], pathspecs: list[str]) -> list[str]:
    """What the real `git ls-files` says. Only git knows which files it tracks."""
    from ...tree import git as real  # few commands need it, and it is slow to import

    if not is_known("".join([call.cwd, *flags, *pathspecs])):
        return [UNKNOWN]
    call.disk.budget.spend(_STEPS_PER_QUESTION)
    args = ("ls-files", "-z", *flags, "--", *pathspecs)
    try:
        output = real.run(Path(call.cwd), *args, deadline=Deadline.after(_SECONDS_PER_QUESTION))
    except OutOfTime as error:
        raise GiveUp from error
    call.disk.budget.spend_chars(len(output or b""))
    return [UNKNOWN] if output is None else real.split_names(output)


def _rm(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args)
    if given.has("--cached -n --dry-run"):
        return UNSURE
    names = given.operands
    if any(folders.is_glob(each) or each[:1] == ":" or each == "." for each in names):
        names = _listed(call, [], names)
    files.remove(call, names, given.has("-r"))
    return ProgramResult(True, UNKNOWN)


def _clean(call: ProgramCall) -> ProgramResult:
    """A lock that is not committed yet would go with the other untracked files."""
    given = parse_options(call.args, "-e --exclude")
    stale = call.disk.staged or call.disk.is_written(call.resolve(".gitignore"))
    if stale or not given.has("-f --force") or not given.only(_CLEANS):
        return UNSURE
    flags = ["--others", "--directory", *(f"--exclude={p}" for p in given.values("-e --exclude"))]
    names = _listed(call, flags + ["--exclude-standard"] * (not given.has("-x")), given.operands)
    files.remove(call, names, recursive=given.has("-d") or bool(given.operands))
    return UNSURE


def _mv(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args)
    if given.has("-n --dry-run"):
        return UNSURE
    return files.mv(call._replace(args=["--", *given.operands]))


def _ls_files(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args)
    if not call.needs_output or not given.only("-z"):
        return UNSURE
    names = join_lines(_listed(call, [], given.operands))
    return ProgramResult(True, names.replace("\n", "\0") if given.has("-z") else names)


def _grep(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-e")
    if not call.needs_output or not given.has("-l") or not given.only("-l -e -E -F -P -i -w -I"):
        return UNSURE
    first = 0 if given.has("-e") else 1
    given.operands[first:] = names = _listed(call, [], given.operands[first:])
    return search.search(call, given) if names else UNSURE


def _top(call: ProgramCall) -> str:
    folder = call.cwd
    while is_known(folder) and not call.disk.find_kind(resolve(folder, ".git")):
        folder = UNKNOWN if folder == "/" else os.path.dirname(folder)
    return folder


def _rev_parse(call: ProgramCall) -> ProgramResult:
    return ProgramResult(True, _top(call) + "\n") if call.args == ["--show-toplevel"] else UNSURE


def _show(call: ProgramCall) -> ProgramResult:
    _, colon, name = "".join(call.args[-1:]).partition(":")
    if not call.needs_output or not colon:
        return UNSURE
    return UNSURE._replace(restores=resolve(call.cwd if name[:2] == "./" else _top(call), name))


_COMMANDS: dict[str, Program] = {
    "apply": diffs.git_apply,
    "clean": _clean,
    "grep": _grep,
    "ls-files": _ls_files,
    "mv": _mv,
    "rev-parse": _rev_parse,
    "rm": _rm,
    "show": _show,
}

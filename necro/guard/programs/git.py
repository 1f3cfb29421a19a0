"""Simulates git.

Checkout, restore, stash and reset are left alone, as they usually put frozen files back.
"""

import os
from pathlib import Path

from ...errors import NecroError, OutOfTime
from ...system.deadline import Deadline
from .. import folders
from ..disk import resolve
from ..unknown import UNKNOWN, GiveUp, is_known
from . import diffs, files, search
from .program import UNSURE, Program, ProgramCall, ProgramResult, join_lines, parse_options

_STEPS_PER_LISTING = 20_000
_SECONDS_PER_LISTING = 1

_CLEAN_OPTIONS = "-f --force -d -x -q --quiet -e --exclude"
_GLOBAL_OPTIONS = "-C -c --git-dir --work-tree --namespace"


def run_git(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, _GLOBAL_OPTIONS, mixed=False)
    command, *args = options.operands or [""]
    if command in ("add", "stage", "stash"):
        call.disk.staged = True
    if command not in _COMMANDS or options.has("--git-dir --work-tree"):
        return UNSURE
    for folder in options.get_all("-C"):
        call = call.enter(folder)
    return _COMMANDS[command](call._replace(args=args))


def _list_files(call: ProgramCall, flags: list[str], pathspecs: list[str]) -> list[str]:
    """Run the real `git ls-files`, as only git knows which files it tracks."""
    from ...tree import git  # few commands need it, and it is slow to import

    if not is_known("".join([call.cwd, *flags, *pathspecs])):
        return [UNKNOWN]
    call.disk.budget.spend(_STEPS_PER_LISTING)
    args = ("ls-files", "-z", *flags, "--", *pathspecs)
    try:
        output = git.run(Path(call.cwd), *args, deadline=Deadline.after(_SECONDS_PER_LISTING))
    except OutOfTime as error:
        raise GiveUp from error
    except NecroError:  # git refuses the checkout, and the rest of the command may still write
        return [UNKNOWN]
    call.disk.budget.spend_chars(len(output or b""))
    if output is None:
        return [UNKNOWN]
    return git.split_names(output)


def _run_rm(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args)
    if options.has("--cached -n --dry-run"):
        return UNSURE
    names = options.operands
    if any(folders.is_glob(name) or name.startswith(":") or name == "." for name in names):
        names = _list_files(call, [], names)
    files.remove(call, names, options.has("-r"))
    return ProgramResult(True, UNKNOWN)


def _run_clean(call: ProgramCall) -> ProgramResult:
    """Remove the untracked files, among which may be a lock that is not committed yet."""
    options = parse_options(call.args, "-e --exclude")
    if call.disk.staged or call.disk.is_written(call.resolve(".gitignore")):
        return UNSURE  # the real git's list would be out of date
    if not options.has("-f --force") or not options.has_only(_CLEAN_OPTIONS):
        return UNSURE
    flags = ["--others", "--directory"]
    flags += [f"--exclude={pattern}" for pattern in options.get_all("-e --exclude")]
    if not options.has("-x"):
        flags.append("--exclude-standard")
    names = _list_files(call, flags, options.operands)
    files.remove(call, names, recursive=options.has("-d") or bool(options.operands))
    return UNSURE


def _run_mv(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args)
    if options.has("-n --dry-run"):
        return UNSURE
    return files.run_mv(call._replace(args=["--", *options.operands]))


def _run_ls_files(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args)
    if not call.needs_output or not options.has_only("-z"):
        return UNSURE
    output = join_lines(_list_files(call, [], options.operands))
    if options.has("-z"):
        output = output.replace("\n", "\0")
    return ProgramResult(True, output)


def _run_grep(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-e")
    lists_files = options.has("-l") and options.has_only("-l -e -E -F -P -i -w -I")
    if not call.needs_output or not lists_files:
        return UNSURE
    first_path = 0 if options.has("-e") else 1
    names = _list_files(call, [], options.operands[first_path:])
    if not names:
        return UNSURE
    options.operands[first_path:] = names
    return search.search(call, options)


def _run_rev_parse(call: ProgramCall) -> ProgramResult:
    if call.args != ["--show-toplevel"]:
        return UNSURE
    return ProgramResult(True, _find_top_level(call) + "\n")


def _run_show(call: ProgramCall) -> ProgramResult:
    if not call.needs_output or not call.args:
        return UNSURE
    _, colon, name = call.args[-1].partition(":")
    if not colon:
        return UNSURE
    folder = call.cwd if name.startswith("./") else _find_top_level(call)
    return UNSURE._replace(restores=resolve(folder, name))


def _find_top_level(call: ProgramCall) -> str:
    folder = call.cwd
    while is_known(folder) and not call.disk.exists(resolve(folder, ".git")):
        if folder == "/":
            return UNKNOWN
        folder = os.path.dirname(folder)
    return folder


_COMMANDS: dict[str, Program] = {
    "apply": diffs.run_git_apply,
    "clean": _run_clean,
    "grep": _run_grep,
    "ls-files": _run_ls_files,
    "mv": _run_mv,
    "rev-parse": _run_rev_parse,
    "rm": _run_rm,
    "show": _run_show,
}

"""git. Checkout, restore, stash and reset are left alone: they usually put frozen files back."""

import os

from .. import folders
from ..disk import Kind, resolve
from ..unknown import UNKNOWN, known
from . import diffs, files, search
from .base import UNSURE, Call, Program, Result, options, text_of

_GLOBAL_OPTIONS = "-C -c --git-dir --work-tree --namespace"


def git(call: Call) -> Result:
    given = options(call.args, _GLOBAL_OPTIONS, mixed=False)
    command, *args = given.operands or [""]
    if command not in _COMMANDS or given.has("--git-dir --work-tree"):
        return UNSURE
    for folder in given.values("-C"):
        call = call.within(folder)
    return _COMMANDS[command](call._replace(args=args))


def _matching(call: Call, pathspecs: list[str]) -> list[str]:
    """The files that pathspecs name. In one, `*` also matches a slash."""
    if any(spec.startswith(":") or not known(spec) for spec in pathspecs):
        return [UNKNOWN]
    patterns = [os.path.normpath(spec) for spec in pathspecs]
    found = []
    for name, kind in folders.walk(call.disk, call.cwd):
        call.disk.budget.spend(len(patterns))
        if kind is Kind.FILE and any(
            each == "." or folders.matches(name, each) or name.startswith(each + "/")
            for each in patterns
        ):
            found.append(name)
    return found


def _rm(call: Call) -> Result:
    given = options(call.args)
    if given.has("--cached -n --dry-run") or any(each[:1] == ":" for each in given.operands):
        return UNSURE
    globs = [each for each in given.operands if folders.is_glob(each)]
    names = [*map(call.path, given.operands), *(_matching(call, globs) if globs else [])]
    files.remove(call, names, given.has("-r"))
    return Result(True, UNKNOWN)


def _mv(call: Call) -> Result:
    given = options(call.args)
    if given.has("-n --dry-run"):
        return UNSURE
    return files.mv(call._replace(args=["--", *given.operands]))


def _ls_files(call: Call) -> Result:
    given = options(call.args)
    if not call.wanted or not given.only("-z"):
        return UNSURE
    names = text_of(_matching(call, given.operands or ["."]))
    return Result(True, names.replace("\n", "\0") if given.has("-z") else names)


def _grep(call: Call) -> Result:
    return search.grep(call._replace(args=["-r", *call.args])) if call.wanted else UNSURE


def _top(call: Call) -> str:
    folder = call.cwd
    while known(folder) and not call.disk.kind(resolve(folder, ".git")):
        folder = UNKNOWN if folder == "/" else os.path.dirname(folder)
    return folder


def _rev_parse(call: Call) -> Result:
    return Result(True, _top(call) + "\n") if call.args == ["--show-toplevel"] else UNSURE


def _show(call: Call) -> Result:
    revision, colon, name = "".join(call.args[-1:]).partition(":")
    if not call.wanted or not colon or revision not in ("", "HEAD", "@"):
        return UNSURE
    return UNSURE._replace(restores=resolve(call.cwd if name[:2] == "./" else _top(call), name))


_COMMANDS: dict[str, Program] = {
    "apply": diffs.git_apply,
    "grep": _grep,
    "ls-files": _ls_files,
    "mv": _mv,
    "rev-parse": _rev_parse,
    "rm": _rm,
    "show": _show,
}

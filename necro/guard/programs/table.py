"""The programs that the guard knows. Any other is taken to write nothing."""

import re

from . import diffs, editors, files, find, git, inline, manifests, search, sed, text, wrappers
from .program import Program

_VERSIONED = re.compile(r"(python|pypy)[\d.]*")

_WRITERS: dict[str, Program] = {
    **files.PROGRAMS,
    **editors.PROGRAMS,
    **inline.PROGRAMS,
    **wrappers.PROGRAMS,
    **manifests.PROGRAMS,
    **diffs.PROGRAMS,
    **text.CONDITIONS,
    "find": find.run_find,
    "git": git.run_git,
    "gsed": sed.run_sed,
    "sed": sed.run_sed,
}
# These matter only for what they print.
_PRINTERS: dict[str, Program] = {**text.PROGRAMS, **search.PROGRAMS, "jq": manifests.run_jq}


def find_program(command: str) -> Program | None:
    name = _normalize_name(command)
    return _WRITERS.get(name) or _PRINTERS.get(name)


def is_relevant(command: str, needs_output: bool) -> bool:
    """Tell whether the program may write, or prints something that is needed."""
    name = _normalize_name(command)
    return name in _WRITERS or (needs_output and name in _PRINTERS)


def _normalize_name(command: str) -> str:
    folder, _, name = command.rpartition("/")
    if folder and not folder.endswith("bin"):
        return ""  # ./install or scripts/patch is the project's own script
    return "python" if _VERSIONED.fullmatch(name) else name

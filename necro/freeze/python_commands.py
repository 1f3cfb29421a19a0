"""Fits a proposed Python command to the project's own habits, and to this machine."""

import os
import re
import shlex
import shutil
from contextlib import suppress

from ..system.environment import build_user_path
from .propose import taskfiles, trace
from .propose.file_index import FileIndex, join

_PYTEST = "python3 -m pytest"
_WORKERS = r"(?:auto|logical|\d+)"
_FLAGS = {
    " -m pytest": re.compile(
        rf" (?:-n ?|--numprocesses[= ]){_WORKERS}(?= |$)| --dist[= ]\w+| --maxprocesses[= ]\d+"
    ),
    " test --noinput": re.compile(rf" --parallel(?:[= ]{_WORKERS})?(?= |$)"),
}
_REFUSES_WORKERS = re.compile(r"unrecognized arguments:.* (-n|--numprocesses)")
_TEST_SCRIPTS = ("scripts/test.sh", "scripts/test", "test.sh", "runtests.sh")


def add_parallelism(index: FileIndex, run: str, cwd: str) -> str:
    """Return the command with the flags by which the project's own test target uses every core."""
    for sign, flags in _FLAGS.items():
        if sign not in run:
            continue
        for step in _list_own_steps(index, cwd):
            is_pytest = step.program in ("pytest", "py.test")
            is_same_tool = is_pytest if "pytest" in sign else "test" in step.arguments
            if is_same_tool and (found := flags.findall(" " + " ".join(step.arguments))):
                return run + "".join(found)
    return run


def mend(run: str, output: str, *, has_virtualenv: bool) -> str:
    """Return a command that may work where this one could not start, or ""."""
    if _REFUSES_WORKERS.search(output):  # pytest-xdist is not installed
        return _FLAGS[" -m pytest"].sub("", run)
    if "No module named pytest" not in output or _PYTEST not in run or has_virtualenv:
        return ""
    program = shutil.which("pytest", path=build_user_path())  # pipx and Homebrew give only that
    if program is None:
        return ""
    if python := _find_isolated_python(program):
        return run.replace(_PYTEST, shlex.join([python, "-m", "pytest"]), 1)
    # Unlike `python3 -m`, the program does not put the folder that it starts in on Python's path.
    if "PYTHONPATH=" in run:
        return re.sub(r"PYTHONPATH=", "PYTHONPATH=.:", run, count=1).replace(_PYTEST, "pytest", 1)
    return "env PYTHONPATH=. " + run.removeprefix("env ").replace(_PYTEST, "pytest", 1)


def _find_isolated_python(program: str) -> str:
    """Return the Python that a script starts with -E, as pipx's do. Our probe would not load."""
    with suppress(OSError), open(program, "rb") as file:
        if shebang := re.match(rb"#!(/.*python[\d.]*) -\w*[EI]", file.readline(1000)):
            return os.fsdecode(shebang[1])
    return ""


def _list_own_steps(index: FileIndex, cwd: str) -> list[trace.Step]:
    lines = taskfiles.list_last_resorts(index, cwd)
    if taskfiles.Recipes(index, cwd, "just").has("test"):
        lines.append("just test")
    lines += (shlex.join(["sh", name]) for name in _TEST_SCRIPTS if index.has(join(cwd, name)))
    return [step for line in lines for step in trace.follow(index, line, cwd).steps]

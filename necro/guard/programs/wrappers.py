"""Programs that start another: env, timeout, xargs, `sh -c`, `uv run` and the like."""

import re
import shlex

from ..unknown import UNKNOWN, is_known
from .program import UNSURE, Program, ProgramCall, ProgramResult, parse_options, split_lines

XARGS_CHARS = 20_000  # of input with quotes in it

_ASSIGNMENT = re.compile(r"\w+=")
_FOLDER = "-C --chdir --directory --cwd --dir"
_RUN_OPTIONS = (
    f"{_FOLDER} --with --with-requirements --python -p --project --package --extra --group"
    " --env-file --from -n --name -e --environment"
)


def _prefix(valued: str = "", own_operands: int = 0) -> Program:
    def program(call: ProgramCall) -> ProgramResult:
        given = parse_options(call.args, valued, mixed=False)
        return call.start(given.operands[own_operands:])

    return program


def _command(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, mixed=False)
    return UNSURE if given.has("-v -V") else call.start(given.operands)


def _env(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, f"{_FOLDER} -u --unset", mixed=False)
    argv = given.operands
    start = next((n for n, arg in enumerate(argv) if not _ASSIGNMENT.match(arg)), len(argv))
    return call.enter(given.value(_FOLDER)).start(argv[start:])


def _project_tool(call: ProgramCall) -> ProgramResult:
    """`uv run`, `poetry run` and the like."""
    outer = parse_options(call.args, _RUN_OPTIONS, mixed=False)
    if outer.operands[:1] not in (["run"], ["exec"]):
        return UNSURE
    return run_tool(call.enter(outer.value(_FOLDER))._replace(args=outer.operands[1:]))


def run_tool(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, _RUN_OPTIONS, mixed=False)
    argv = ["python", *given.operands] if given.operands[:1] == ["-"] else given.operands
    return call.enter(given.value(_FOLDER)).start(argv)


def _shell(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-o -O --rcfile", mixed=False)
    if given.has("-n"):
        return UNSURE
    if given.has("-c") and given.operands:
        return call.launcher.interpret(given.operands[0], call._replace(args=given.operands[1:]))
    if given.operands in ([], ["-"]) or given.has("-s"):
        inner = call._replace(args=["sh", *given.operands], stdin=UNKNOWN)
        return call.launcher.interpret(call.stdin, inner)
    return UNSURE


def _xargs(call: ProgramCall) -> ProgramResult:
    given = parse_options(
        call.args, "-I -n -P -L -d -s -E -a --max-args --max-procs", "-i", mixed=False
    )
    text = call.read(given.values("-a"))
    mark = given.value("-I") or ("{}" if given.has("-i --replace") else None)
    if given.has("-0 --null"):
        items = [item for item in text.split("\0") if item]
    else:
        items = split_lines(text) if mark or given.has("-d") else _words(text)
    argv = given.operands or ["echo"]
    if mark:
        call.disk.budget.spend_chars(len(text) * sum(arg.count(mark) for arg in argv))
        runs = ([arg.replace(mark, item) for arg in argv] for item in items)
    elif given.value("-n --max-args -L") == "1":
        runs = ([*argv, item] for item in items)
    else:
        runs = ([*argv, *each] for each in [items] if each)
    with call.disk.sweep(len(items) > 1):
        output = "".join(call._replace(stdin="").start(run).output for run in runs)
    return ProgramResult(None, output if is_known(text) else UNKNOWN)


def _words(text: str) -> list[str]:
    if not re.search(r"""['"\\]""", text):
        return text.split()
    try:
        return shlex.split(text) if len(text) < XARGS_CHARS else [UNKNOWN]
    except ValueError:
        return [UNKNOWN]


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh"), _shell),
    **dict.fromkeys(("nohup", "setsid", "builtin", "exec", "busybox", "shx"), _prefix()),
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "bundle"), _project_tool),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _project_tool),
    **dict.fromkeys(("npx", "bunx", "uvx"), run_tool),
    **dict.fromkeys(("env", "cross-env"), _env),
    "command": _command,
    "flock": _prefix("-w -E", own_operands=1),
    "ionice": _prefix("-c -n"),
    "nice": _prefix("-n --adjustment"),
    "stdbuf": _prefix("-i -o -e"),
    "time": _prefix("-f -o"),
    "timeout": _prefix("-k --kill-after -s --signal", own_operands=1),
    "xargs": _xargs,
}

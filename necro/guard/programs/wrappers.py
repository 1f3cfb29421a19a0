"""Programs that start another: env, timeout, xargs, `sh -c`, `uv run` and the like."""

import re
import shlex
from collections.abc import Iterable
from functools import partial
from itertools import dropwhile

from ..unknown import UNKNOWN, is_known
from .program import UNSURE, Program, ProgramCall, ProgramResult, parse_options, split_lines

XARGS_CHARS = 20_000  # of input with quotes in it

_ASSIGNMENT = re.compile(r"\w+=")
_FOLDER_OPTIONS = "-C --chdir --directory --cwd --dir"
_RUN_OPTIONS = (
    f"{_FOLDER_OPTIONS} --with --with-requirements --python -p --project --package --extra --group"
    " --env-file --from -n --name -e --environment"
)


def _run_prefix(call: ProgramCall, valued: str = "", own_operands: int = 0) -> ProgramResult:
    """Simulate a program that starts whatever follows its own options and operands."""
    options = parse_options(call.args, valued, mixed=False)
    return call.start(options.operands[own_operands:])


def _run_command(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, mixed=False)
    if options.has("-v -V"):
        return UNSURE
    return call.start(options.operands)


def _run_env(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, f"{_FOLDER_OPTIONS} -u --unset", mixed=False)
    argv = list(dropwhile(_ASSIGNMENT.match, options.operands))
    return call.enter(options.get(_FOLDER_OPTIONS)).start(argv)


def _run_project_manager(call: ProgramCall) -> ProgramResult:
    """Simulate `uv run`, `poetry run` and the like."""
    options = parse_options(call.args, _RUN_OPTIONS, mixed=False)
    if options.operands[:1] not in (["run"], ["exec"]):
        return UNSURE
    call = call.enter(options.get(_FOLDER_OPTIONS))
    return run_tool(call._replace(args=options.operands[1:]))


def run_tool(call: ProgramCall) -> ProgramResult:
    """Simulate npx and the like, or what follows `uv run`."""
    options = parse_options(call.args, _RUN_OPTIONS, mixed=False)
    argv = options.operands
    if argv[:1] == ["-"]:
        argv = ["python", *argv]
    return call.enter(options.get(_FOLDER_OPTIONS)).start(argv)


def _run_shell(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-o -O --rcfile", mixed=False)
    if options.has("-n"):
        return UNSURE
    if options.has("-c") and options.operands:
        return call.launcher.interpret(
            options.operands[0], call._replace(args=options.operands[1:])
        )
    if options.operands in ([], ["-"]) or options.has("-s"):
        inner = call._replace(args=["sh", *options.operands], stdin=UNKNOWN)
        return call.launcher.interpret(call.stdin, inner)
    return UNSURE


def _run_xargs(call: ProgramCall) -> ProgramResult:
    valued = "-I -n -P -L -d -s -E -a --max-args --max-procs"
    options = parse_options(call.args, valued, attached="-i", mixed=False)
    text = call.read(options.get_all("-a"))
    placeholder = options.get("-I")
    if not placeholder and options.has("-i --replace"):
        placeholder = "{}"
    if options.has("-0 --null"):
        items = [item for item in text.split("\0") if item]
    elif placeholder or options.has("-d"):
        items = split_lines(text)
    else:
        items = _split_words(text)
    argv = options.operands or ["echo"]
    commands: Iterable[list[str]] = []
    if placeholder:
        call.disk.budget.spend_chars(len(text) * sum(arg.count(placeholder) for arg in argv))
        commands = ([arg.replace(placeholder, item) for arg in argv] for item in items)
    elif options.get("-n --max-args -L") == "1":
        commands = ([*argv, item] for item in items)
    elif items:
        commands = [argv + items]
    call = call._replace(stdin="")
    with call.disk.sweep(len(items) > 1):
        output = "".join(call.start(command).output for command in commands)
    if not is_known(text):
        return UNSURE
    return ProgramResult(None, output)


def _split_words(text: str) -> list[str]:
    if not re.search(r"""['"\\]""", text):
        return text.split()
    if len(text) >= XARGS_CHARS:
        return [UNKNOWN]
    try:
        return shlex.split(text)
    except ValueError:
        return [UNKNOWN]


_PROJECT_MANAGERS = "uv poetry pipenv pdm hatch pixi bundle conda mamba micromamba"

PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh"), _run_shell),
    **dict.fromkeys(("nohup", "setsid", "builtin", "exec", "busybox", "shx"), _run_prefix),
    **dict.fromkeys(_PROJECT_MANAGERS.split(), _run_project_manager),
    **dict.fromkeys(("npx", "bunx", "uvx"), run_tool),
    **dict.fromkeys(("env", "cross-env"), _run_env),
    "command": _run_command,
    "flock": partial(_run_prefix, valued="-w -E", own_operands=1),
    "ionice": partial(_run_prefix, valued="-c -n"),
    "nice": partial(_run_prefix, valued="-n --adjustment"),
    "stdbuf": partial(_run_prefix, valued="-i -o -e"),
    "time": partial(_run_prefix, valued="-f -o"),
    "timeout": partial(_run_prefix, valued="-k --kill-after -s --signal", own_operands=1),
    "xargs": _run_xargs,
}

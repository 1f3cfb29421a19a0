"""Python and Node code that is given in the command itself. A script in a file is not read."""

import re

from .. import folders
from ..unknown import UNKNOWN
from .program import UNSURE, Program, ProgramCall, ProgramResult, parse_options

_STRING = r"""'[^'\\\n]*+'|"[^"\\\n]*+"|`[^`\\$]*+`"""
# Comments and strings are matched too, so that a call that is only mentioned is stepped over.
_NODE_TOKEN = re.compile(
    r"\b(writeFile|appendFile|truncate|unlink|rm|rename|copyFile)(?:Sync)?"
    rf"\(\s*+({_STRING}|\w++)\s*+(?:\)|,\s*+(?:({_STRING}|\w++)\s*+[,)])?)"
    rf"|(?:\bconst |, ?)(\w++) ?= ?({_STRING}) *+(?=[;,\n])"
    r"|\b(chdir)\(|//[^\n]*+|/\*.*?(?:\*/|\Z)"
    r"""|'(?:\\.|[^'\\\n])*+'?|"(?:\\.|[^"\\\n])*+"?|`(?:\\.|[^`\\])*+`?""",
    re.S,
)


def _run_python(call: ProgramCall) -> ProgramResult:
    args = call.args
    for position, arg in enumerate(args):
        is_option_value = position > 0 and args[position - 1] in ("-W", "-X")
        if re.fullmatch("-[A-Za-z]*c", arg) and position + 1 < len(args):
            return _run_python_source(call, args[position + 1], ["-c", *args[position + 2 :]])
        if arg == "-":
            return _run_python_source(call, call.stdin, args[position:])
        if arg.startswith("-m") or not (arg.startswith("-") or is_option_value):
            return UNSURE
    return _run_python_source(call, call.stdin, [""])


def _run_python_source(call: ProgramCall, source: str, argv: list[str]) -> ProgramResult:
    from ..python.statements import simulate_python  # most commands hold no Python

    simulate_python(source, call._replace(args=argv, stdin=UNKNOWN, needs_output=False))
    return UNSURE


def _run_node(call: ProgramCall) -> ProgramResult:
    options = parse_options(
        call.args, "-e --eval -p --print -r --require --input-type", mixed=False
    )
    source = options.get("-e --eval -p --print") or ""
    if not source and options.operands[:1] in ([], ["-"]):
        source = call.stdin
    call.disk.budget.spend_chars(len(source))
    constants: dict[str, str] = {}

    def evaluate(token: str) -> str:
        if token.startswith(("'", '"', "`")):
            return token[1:-1]
        return constants.get(token, UNKNOWN)

    for function, first, second, constant, string, changes_folder in _NODE_TOKEN.findall(source):
        if changes_folder:
            break
        if constant:
            constants[constant] = evaluate(string)
        elif function:
            _apply_fs_call(call, function, call.resolve(evaluate(first)), evaluate(second))
    return UNSURE


def _apply_fs_call(call: ProgramCall, function: str, path: str, second: str) -> None:
    if function in ("unlink", "rm"):
        call.disk.remove(path)
    elif function == "rename":
        folders.move(call.disk, path, call.resolve(second))
    elif function == "copyFile":
        folders.copy(call.disk, path, call.resolve(second))
    elif function == "writeFile":
        call.disk.write(path, second)
    else:
        call.disk.write(path, UNKNOWN)


PROGRAMS: dict[str, Program] = {"node": _run_node, "python": _run_python}

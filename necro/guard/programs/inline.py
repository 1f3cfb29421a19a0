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


def _python(call: ProgramCall) -> ProgramResult:
    args = call.args
    for position, arg in enumerate(args):
        follows_option = position and args[position - 1] in ("-W", "-X")
        if re.fullmatch("-[A-Za-z]*c", arg) and args[position + 1 :]:
            return _follow_python(call, args[position + 1], ["-c", *args[position + 2 :]])
        if arg == "-":
            return _follow_python(call, call.stdin, args[position:])
        if arg.startswith("-m") or not (arg.startswith("-") or follows_option):
            return UNSURE
    return _follow_python(call, call.stdin, [""])


def _follow_python(call: ProgramCall, source: str, argv: list[str]) -> ProgramResult:
    from ..python.statements import simulate_python  # most commands hold no Python

    simulate_python(source, call._replace(args=argv, stdin=UNKNOWN, needs_output=False))
    return UNSURE


def _node(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-e --eval -p --print -r --require --input-type", mixed=False)
    from_input = call.stdin if given.operands[:1] in ([], ["-"]) else ""
    source = call.disk.budget.pay_for(given.value("-e --eval -p --print") or from_input)
    constants: dict[str, str] = {}

    def value(text: str) -> str:
        return text[1:-1] if text.startswith(tuple("'\"`")) else constants.get(text, UNKNOWN)

    for function, first, second, name, text, changes_folder in _NODE_TOKEN.findall(source):
        if changes_folder:
            break
        if name:
            constants[name] = value(text)
        elif function:
            _node_call(call, function, call.resolve(value(first)), value(second))
    return UNSURE


def _node_call(call: ProgramCall, function: str, path: str, second: str) -> None:
    if function in ("unlink", "rm"):
        call.disk.remove(path)
    elif function == "rename":
        folders.move(call.disk, path, call.resolve(second))
    elif function == "copyFile":
        folders.copy(call.disk, path, call.resolve(second))
    else:
        call.disk.write(path, second if function == "writeFile" else UNKNOWN)


PROGRAMS: dict[str, Program] = {"node": _node, "python": _python}

"""The commands that change the shell itself: its folder, its variables, and what runs next."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..disk import Kind, resolve
from ..jumps import Break, Continue, Exit, Return
from ..programs.program import DONE, UNSURE, Result
from ..unknown import UNKNOWN, known
from .syntax import Script, Simple, Word, literal

if TYPE_CHECKING:
    from .run import Shell

_STACK = "folder stack"  # kept with the variables, under a name that no variable can have
_JUMPS = {"continue": Continue, "break": Break, "return": Return, "exit": Exit}


def lines_read(condition: Script, stdin: str) -> list[dict[str, list[str]]] | None:
    """The variable of each round of `while read name`, or None for any other loop."""
    action = condition[0].commands[0].action if condition else None
    if not isinstance(action, Simple) or not known(stdin):
        return None
    words = [literal(word) for word in action.words]
    names = [word for word in words[1:] if word and word.isidentifier()]
    if words[:1] != ["read"] or len(names) != 1:
        return None
    return [{names[0]: [line]} for line in stdin.replace("\0", "\n").split("\n") if line]


def _cd(shell: "Shell", name: str, words: list[Word]) -> Result:
    operands = [each for each in shell.fields(words) if each not in ("-L", "-P", "--")]
    variables = shell.variables
    stack = variables.get(_STACK, [])
    if name == "popd":
        operands, variables[_STACK] = stack[-1:] or [UNKNOWN], stack[:-1]
    elif name == "pushd":
        operands, variables[_STACK] = operands or [UNKNOWN], [*stack, shell.cwd]
    elif operands in ([], ["-"]):
        operands = variables.get("OLDPWD" if operands else "HOME") or [UNKNOWN]
    # A folder that is not there is entered all the same: a clone or an unpacking may make it.
    variables["OLDPWD"], variables["PWD"] = [shell.cwd], [resolve(shell.cwd, operands[0])]
    return DONE if shell.disk.kind(shell.cwd) is Kind.FOLDER else Result(None, "")


def _declare(shell: "Shell", _: str, words: list[Word]) -> Result:
    for word in words:
        name, equals, value = shell.text(word).partition("=")
        if equals:
            shell.variables[name] = [UNKNOWN if value.startswith("~") else value]
    return DONE


def _forget(shell: "Shell", name: str, words: list[Word]) -> Result:
    names = [*"@123456789"] if name == "shift" else shell.fields(words)
    shell.variables |= {each: [UNKNOWN] for each in names}
    return UNSURE


def _jump(shell: "Shell", name: str, words: list[Word]) -> Result:
    shell.pass_over(words)
    raise _JUMPS[name]


def _eval(shell: "Shell", _: str, words: list[Word]) -> Result:
    return shell.evaluate(" ".join(shell.fields(words)), wanted=False)


TABLE: dict[str, Callable[["Shell", str, list[Word]], Result]] = {
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("export", "local", "declare", "readonly", "typeset"), _declare),
    **dict.fromkeys(("read", "unset", "mapfile", "readarray", "shift"), _forget),
    **dict.fromkeys(_JUMPS, _jump),
    "eval": _eval,
}

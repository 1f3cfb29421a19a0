"""Follows a shell command on the imagined disk, keeping its folder and variables as it goes."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from .. import folders
from ..disk import Disk, EntryKind, resolve
from ..jumps import Break, Continue, Exit, Jump, Return
from ..programs import table
from ..programs.program import DONE, UNSURE, ProgramCall, ProgramResult
from ..unknown import MAX_DEPTH, UNKNOWN, GiveUp, Truth, is_known, negate
from . import redirects
from .parser import parse
from .syntax import (
    Action,
    Array,
    CaseStatement,
    Command,
    For,
    Group,
    If,
    Script,
    Simple,
    While,
    Word,
    get_literal,
)
from .words import Expander

_STACK = "folder stack"  # kept with the variables, under a name that no variable can have
_JUMPS = {"continue": Continue, "break": Break, "return": Return, "exit": Exit}


class ShellInterpreter(Expander):
    """Methods take `needs_output`: whether the output reaches a file or a program that could write.

    Where it does not, a program that only reads is passed over, so `grep -r` costs no walk.
    """

    def __init__(self, disk: Disk, cwd: str) -> None:
        super().__init__(disk, cwd)
        self.functions: dict[str, Command] = {}
        self.stdin = UNKNOWN
        self._depth = 0

    def start(
        self, argv: list[str], cwd: str, stdin: str = UNKNOWN, needs_output: bool = False
    ) -> ProgramResult:
        program = table.find_program(argv[0]) if argv else None
        if program is None:
            return UNSURE
        self.disk.budget.spend(len(argv))
        with self._deeper():
            return program(ProgramCall(argv[1:], cwd, stdin, needs_output, self.disk, self))

    def interpret(self, text: str, call: ProgramCall) -> ProgramResult:
        shell = self._fork()
        shell.stdin = call.stdin
        shell.variables["PWD"] = [call.cwd]
        shell.variables["0"] = call.args[:1] or [UNKNOWN]
        shell.set_arguments(call.args[1:])
        with suppress(Jump):
            return shell.evaluate(text, call.needs_output)
        return UNSURE

    def evaluate(self, text: str, needs_output: bool) -> ProgramResult:
        with self._deeper():
            scripts = parse(text, self.disk.budget)
            return _joined([self._script(script, needs_output) for script in scripts if script])

    def output_of(self, script: Script, needs_output: bool = True) -> str:
        return self._subshell(script, needs_output).output

    def set_arguments(self, arguments: list[str]) -> None:
        self.variables["@"] = arguments
        self.variables |= {str(n): arguments[n - 1 : n] for n in range(1, 10)}

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        if self._depth > MAX_DEPTH:
            raise GiveUp
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _fork(self) -> "ShellInterpreter":
        self.disk.budget.spend(3 + (len(self.variables) + len(self.functions)) / 20)
        shell = copy.copy(self)
        shell.variables, shell.functions = dict(self.variables), dict(self.functions)
        return shell

    def _subshell(self, script: Script, needs_output: bool) -> ProgramResult:
        with suppress(Jump):
            return self._fork()._script(script, needs_output)
        return UNSURE

    def _perhaps(self, script: Script, needs_output: bool) -> ProgramResult:
        """Follows what may or may not run. Whatever it sets is unknown afterwards."""
        shell = self._fork()
        try:
            with self.disk.doubt():
                shell._script(script, needs_output)
        except Jump as jump:
            if self.disk.sweeping and not isinstance(jump, Exit):
                raise
        for name, value in shell.variables.items():
            if self.variables.get(name) != value:
                self.variables[name] = [UNKNOWN]
        return UNSURE

    def _script(self, script: Script, needs_output: bool) -> ProgramResult:
        ok: Truth = True
        outputs = []
        for position, pipeline in enumerate(script):
            needs = pipeline.needs
            if needs is not None and ok is negate(needs):
                continue
            unsure = needs is not None and ok is None
            if unsure and (
                self.disk.sweeping or not needs or _name(pipeline.commands[0]) == "exit"
            ):
                result = self._perhaps([pipeline._replace(needs=None)], needs_output)
            else:
                tested = position + 1 < len(script) and script[position + 1].needs is not None
                asked = tested and self._is_asked([pipeline])
                result = self._pipeline(pipeline.commands, needs_output or asked)
            ok = None if unsure else negate(result.ok) if pipeline.negated else result.ok
            outputs.append(result.output)
        return ProgramResult(ok, self.disk.budget.pay_for("".join(outputs)))

    def _is_asked(self, condition: Script) -> bool:
        """Whether a condition is worth the reading of files."""
        last = [_name(pipeline.commands[-1]) for pipeline in condition]
        return self.disk.sweeping or "grep" in last

    def _pipeline(self, commands: list[Command], needs_output: bool) -> ProgramResult:
        if len(commands) == 1:
            return self._command(commands[0], needs_output)
        last_user = max((n for n, each in enumerate(commands) if _uses_input(each)), default=0)
        result = ProgramResult(None, self.stdin)
        for position, command in enumerate(commands):
            shell = self._fork()
            shell.stdin, result = result.output, UNSURE
            with suppress(Jump):
                result = shell._command(command, needs_output or position < last_user)
        return result

    def _command(self, command: Command, needs_output: bool) -> ProgramResult:
        self.disk.budget.spend(3)
        if not command.redirects:
            return self._action(command.action, needs_output)
        streams = redirects.open_streams(self, command.redirects)
        before = self.stdin
        self.stdin = before if streams.stdin is None else streams.stdin
        result = UNSURE
        try:
            result = self._action(command.action, needs_output or bool(streams.stdout))
        finally:
            self.stdin = before
            redirects.close_streams(self.disk, streams, result)
        return result if streams.stdout is None else ProgramResult(result.ok, "")

    def _action(self, action: Action, needs_output: bool) -> ProgramResult:
        match action:
            case Simple():
                return self._simple(action, needs_output)
            case Group(body, subshell):
                return (self._subshell if subshell else self._script)(body, needs_output)
            case If():
                return self._if(action, needs_output)
            case For(name, words, body):
                return self._loop(
                    body, [{name: [value]} for value in self.fields(words)], needs_output
                )
            case While():
                return self._while(action, needs_output)
            case CaseStatement():
                return self._case(action, needs_output)
        self.functions[action.name] = action.body
        return DONE

    def _simple(self, simple: Simple, needs_output: bool) -> ProgramResult:
        if not simple.words:
            for name, word in simple.assignments:
                is_array = word and isinstance(word[-1], Array)
                self.variables[name] = self.fields([word]) if is_array else [self.text(word)]
            return DONE
        self.pass_over([word for _, word in simple.assignments])
        argv = self.fields(simple.words[:1])
        name, rest = argv[0] if argv else "", simple.words[1:]
        if name in self.functions:
            return self._function(self.functions[name], self.fields(rest), needs_output)
        if name in _BUILTINS:
            return _BUILTINS[name](self, name, rest)
        if argv and not table.is_relevant(name, needs_output):
            self.pass_over(rest)
            return UNSURE
        return self.start(argv + self.fields(rest), self.cwd, self.stdin, needs_output)

    def _function(self, body: Command, arguments: list[str], needs_output: bool) -> ProgramResult:
        before = self.variables.get("@", [])
        self.set_arguments(arguments)
        result = UNSURE
        with self._deeper(), suppress(Return):
            result = self._command(body, needs_output)
        self.set_arguments(before)
        return result

    def _if(self, action: If, needs_output: bool) -> ProgramResult:
        ok = self._script(action.condition, self._is_asked(action.condition)).ok
        if ok is not None:
            return self._script(action.then if ok else action.otherwise, needs_output)
        self._perhaps(action.then, needs_output)
        return self._perhaps(action.otherwise, needs_output)

    def _while(self, action: While, needs_output: bool) -> ProgramResult:
        rounds = _lines_read(action.condition, self.stdin)
        if rounds is not None:
            return self._loop(action.body, rounds, needs_output)
        if self._script(action.condition, needs_output=False).ok is False:
            return DONE
        self._loop(action.body, [{}], needs_output)
        return UNSURE

    def _loop(
        self, body: Script, rounds: list[dict[str, list[str]]], needs_output: bool
    ) -> ProgramResult:
        results = []
        with self.disk.sweep(len(rounds) > 1):
            for variables in rounds:
                self.disk.budget.spend()
                self.variables |= variables
                try:
                    results.append(self._script(body, needs_output))
                except Continue:
                    results.append(UNSURE)
                except Break:
                    return UNSURE
        return _joined(results)

    def _case(self, action: CaseStatement, needs_output: bool) -> ProgramResult:
        subject = self.text(action.subject)
        for words, body in action.arms:
            patterns = [self.text(word) for word in words]
            if not is_known(subject + "".join(patterns)):
                for _, arm in action.arms:
                    self._perhaps(arm, needs_output)
                return UNSURE
            if any(folders.matches(subject, pattern) for pattern in patterns):
                return self._script(body, needs_output)
        return DONE


def _joined(results: list[ProgramResult]) -> ProgramResult:
    return ProgramResult(results[-1].ok, "".join(r.output for r in results)) if results else DONE


def _name(command: Command) -> str | None:
    """The program of a simple command, where it is spelt out."""
    action = command.action
    return get_literal(action.words[0]) if isinstance(action, Simple) and action.words else None


def _uses_input(command: Command) -> bool:
    name = _name(command)
    return (
        not name or table.is_relevant(name, False) or any(map(redirects.writes, command.redirects))
    )


def _lines_read(condition: Script, stdin: str) -> list[dict[str, list[str]]] | None:
    """The variable of each round of `while read name`, or None for any other loop."""
    action = condition[0].commands[0].action if condition else None
    if not isinstance(action, Simple) or not is_known(stdin):
        return None
    words = [get_literal(word) for word in action.words]
    names = [word for word in words[1:] if word and word.isidentifier()]
    if words[:1] != ["read"] or len(names) != 1:
        return None
    return [{names[0]: [line]} for line in stdin.replace("\0", "\n").split("\n") if line]


# The builtins, which change the shell itself: its folder, its variables, and what runs next.


def _cd(shell: ShellInterpreter, name: str, words: list[Word]) -> ProgramResult:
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
    return DONE if shell.disk.find_kind(shell.cwd) is EntryKind.FOLDER else ProgramResult(None, "")


def _declare(shell: ShellInterpreter, _: str, words: list[Word]) -> ProgramResult:
    for word in words:
        name, equals, value = shell.text(word).partition("=")
        if equals:
            shell.variables[name] = [UNKNOWN if value.startswith("~") else value]
    return DONE


def _forget(shell: ShellInterpreter, name: str, words: list[Word]) -> ProgramResult:
    names = [*"@123456789"] if name == "shift" else shell.fields(words)
    shell.variables |= {each: [UNKNOWN] for each in names}
    return UNSURE


def _jump(shell: ShellInterpreter, name: str, words: list[Word]) -> ProgramResult:
    shell.pass_over(words)
    raise _JUMPS[name]


def _eval(shell: ShellInterpreter, _: str, words: list[Word]) -> ProgramResult:
    return shell.evaluate(" ".join(shell.fields(words)), needs_output=False)


_BUILTINS: dict[str, Callable[[ShellInterpreter, str, list[Word]], ProgramResult]] = {
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("export", "local", "declare", "readonly", "typeset"), _declare),
    **dict.fromkeys(("read", "unset", "mapfile", "readarray", "shift"), _forget),
    **dict.fromkeys(_JUMPS, _jump),
    "eval": _eval,
}

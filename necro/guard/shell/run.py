"""Simulates a shell command on a Disk, keeping track of its folder and variables."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .. import folders
from ..disk import Disk, resolve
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
    Pipeline,
    Script,
    Simple,
    While,
    Word,
    get_literal,
)
from .words import Expander

_FOLDER_STACK = "folder stack"  # kept with the variables, under a name that no variable can have
_JUMPS = {"continue": Continue, "break": Break, "return": Return, "exit": Exit}

_Variables = dict[str, list[str]]


class ShellInterpreter(Expander):
    """One shell. A subshell is a copy of it that shares its Disk.

    `needs_output` tells a method whether the output reaches a file or a program that could write.
    Where it does not, a program that only reads is passed over, so `grep -r` costs no walk.
    """

    def __init__(self, disk: Disk, cwd: str, host_variables: tuple[str, ...]) -> None:
        super().__init__(disk, cwd, host_variables)
        self.functions: dict[str, Command] = {}
        self.stdin = UNKNOWN
        self._depth = 0

    def start(
        self, argv: list[str], cwd: str, stdin: str = UNKNOWN, needs_output: bool = False
    ) -> ProgramResult:
        if not argv:
            return UNSURE
        simulate = table.find_program(argv[0])
        if simulate is None:
            return UNSURE
        self.disk.budget.spend(len(argv))
        with self._descend():
            return simulate(ProgramCall(argv[1:], cwd, stdin, needs_output, self.disk, self))

    def interpret(self, text: str, call: ProgramCall) -> ProgramResult:
        shell = self._fork()
        shell.stdin = call.stdin
        shell.variables["PWD"] = [call.cwd]
        shell.variables["0"] = call.args[:1] or [UNKNOWN]
        shell._set_arguments(call.args[1:])
        try:
            return shell.evaluate(text, call.needs_output)
        except Jump:
            return UNSURE

    def evaluate(self, text: str, needs_output: bool) -> ProgramResult:
        """Simulate the text in this very shell, as `eval` does."""
        with self._descend():
            scripts = parse(text, self.disk.budget)
            results = [self._run_script(script, needs_output) for script in scripts if script]
        return _join_results(results)

    def capture_output(self, script: Script, needs_output: bool = True) -> str:
        return self._run_subshell(script, needs_output).output

    def _set_arguments(self, arguments: list[str]) -> None:
        self.variables["@"] = arguments
        for number in range(1, 10):
            self.variables[str(number)] = arguments[number - 1 : number]

    @contextmanager
    def _descend(self) -> Iterator[None]:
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
        shell.variables = dict(self.variables)
        shell.functions = dict(self.functions)
        return shell

    def _run_subshell(self, script: Script, needs_output: bool) -> ProgramResult:
        try:
            return self._fork()._run_script(script, needs_output)
        except Jump:
            return UNSURE

    def _run_in_doubt(self, script: Script, needs_output: bool) -> ProgramResult:
        """Simulate what may or may not run. Whatever it sets is unknown afterwards."""
        shell = self._fork()
        try:
            with self.disk.doubt():
                shell._run_script(script, needs_output)
        except Jump as jump:
            if self.disk.sweeping and not isinstance(jump, Exit):
                raise
        for name, value in shell.variables.items():
            if self.variables.get(name) != value:
                self.variables[name] = [UNKNOWN]
        return UNSURE

    def _run_script(self, script: Script, needs_output: bool) -> ProgramResult:
        ok: Truth = True
        outputs = []
        for position, pipeline in enumerate(script):
            if pipeline.needs is not None and ok is negate(pipeline.needs):
                continue
            may_be_skipped = pipeline.needs is not None and ok is None
            if may_be_skipped and not self._is_assumed_to_run(pipeline):
                result = self._run_in_doubt([pipeline._replace(needs=None)], needs_output)
            else:
                is_condition = position + 1 < len(script) and script[position + 1].needs is not None
                needs_outcome = is_condition and self._is_worth_reading_files([pipeline])
                result = self._run_pipeline(pipeline.commands, needs_output or needs_outcome)
            if may_be_skipped:
                ok = None
            elif pipeline.negated:
                ok = negate(result.ok)
            else:
                ok = result.ok
            outputs.append(result.output)
        return ProgramResult(ok, self.disk.budget.pay_for("".join(outputs)))

    def _is_assumed_to_run(self, pipeline: Pipeline) -> bool:
        """Tell whether to take a pipeline as run, when the outcome before it cannot be known."""
        if self.disk.sweeping or _get_program_name(pipeline.commands[0]) == "exit":
            return False
        return pipeline.needs is True

    def _is_worth_reading_files(self, condition: Script) -> bool:
        last_programs = [_get_program_name(pipeline.commands[-1]) for pipeline in condition]
        return self.disk.sweeping or "grep" in last_programs

    def _run_pipeline(self, commands: list[Command], needs_output: bool) -> ProgramResult:
        if len(commands) == 1:
            return self._run_command(commands[0], needs_output)
        writers = [position for position, command in enumerate(commands) if _may_write(command)]
        last_writer = max(writers, default=0)
        result = ProgramResult(None, self.stdin)
        for position, command in enumerate(commands):
            shell = self._fork()
            shell.stdin = result.output
            try:
                result = shell._run_command(command, needs_output or position < last_writer)
            except Jump:
                result = UNSURE
        return result

    def _run_command(self, command: Command, needs_output: bool) -> ProgramResult:
        self.disk.budget.spend(3)
        if not command.redirects:
            return self._run_action(command.action, needs_output)
        streams = redirects.open_streams(self, command.redirects)
        outer_stdin = self.stdin
        if streams.stdin is not None:
            self.stdin = streams.stdin
        result = UNSURE
        try:
            result = self._run_action(command.action, needs_output or bool(streams.stdout))
        finally:
            self.stdin = outer_stdin
            redirects.close_streams(self.disk, streams, result)
        if streams.stdout is None:
            return result
        return ProgramResult(result.ok, "")

    def _run_action(self, action: Action, needs_output: bool) -> ProgramResult:
        match action:
            case Simple():
                return self._run_simple(action, needs_output)
            case Group(body, subshell):
                if subshell:
                    return self._run_subshell(body, needs_output)
                return self._run_script(body, needs_output)
            case If():
                return self._run_if(action, needs_output)
            case For(name, words, body):
                rounds = [{name: [value]} for value in self.expand_words(words)]
                return self._run_loop(body, rounds, needs_output)
            case While():
                return self._run_while(action, needs_output)
            case CaseStatement():
                return self._run_case(action, needs_output)
        self.functions[action.name] = action.body
        return DONE

    def _run_simple(self, simple: Simple, needs_output: bool) -> ProgramResult:
        if not simple.words:
            for name, word in simple.assignments:
                self._assign(name, word)
            return DONE
        self.run_substitutions([word for _, word in simple.assignments])
        argv = self.expand_words(simple.words[:1])
        name = argv[0] if argv else ""
        rest = simple.words[1:]
        if name in self.functions:
            return self._run_function(self.functions[name], self.expand_words(rest), needs_output)
        if name in _BUILTINS:
            return _BUILTINS[name](self, name, rest)
        if argv and not table.is_relevant(name, needs_output):
            self.run_substitutions(rest)
            return UNSURE
        return self.start(argv + self.expand_words(rest), self.cwd, self.stdin, needs_output)

    def _assign(self, name: str, word: Word) -> None:
        if word and isinstance(word[-1], Array):
            self.variables[name] = self.expand_words([word])
        else:
            self.variables[name] = [self.expand_to_text(word)]

    def _run_function(
        self, body: Command, arguments: list[str], needs_output: bool
    ) -> ProgramResult:
        outer_arguments = self.variables.get("@", [])
        self._set_arguments(arguments)
        try:
            with self._descend():
                result = self._run_command(body, needs_output)
        except Return:
            result = UNSURE
        self._set_arguments(outer_arguments)
        return result

    def _run_if(self, action: If, needs_output: bool) -> ProgramResult:
        ok = self._run_script(action.condition, self._is_worth_reading_files(action.condition)).ok
        if ok is None:
            self._run_in_doubt(action.then, needs_output)
            return self._run_in_doubt(action.otherwise, needs_output)
        branch = action.then if ok else action.otherwise
        return self._run_script(branch, needs_output)

    def _run_while(self, action: While, needs_output: bool) -> ProgramResult:
        rounds = _list_read_rounds(action.condition, self.stdin)
        if rounds is not None:
            return self._run_loop(action.body, rounds, needs_output)
        if self._run_script(action.condition, needs_output=False).ok is False:
            return DONE
        self._run_loop(action.body, [{}], needs_output)  # one round stands for any number
        return UNSURE

    def _run_loop(
        self, body: Script, rounds: list[_Variables], needs_output: bool
    ) -> ProgramResult:
        results = []
        with self.disk.sweep(len(rounds) > 1):
            for variables in rounds:
                self.disk.budget.spend()
                self.variables |= variables
                try:
                    results.append(self._run_script(body, needs_output))
                except Continue:
                    results.append(UNSURE)
                except Break:
                    return UNSURE
        return _join_results(results)

    def _run_case(self, action: CaseStatement, needs_output: bool) -> ProgramResult:
        subject = self.expand_to_text(action.subject)
        for words, body in action.arms:
            patterns = [self.expand_to_text(word) for word in words]
            if not is_known(subject + "".join(patterns)):
                for _, arm in action.arms:
                    self._run_in_doubt(arm, needs_output)
                return UNSURE
            if any(folders.matches(subject, pattern) for pattern in patterns):
                return self._run_script(body, needs_output)
        return DONE


def _join_results(results: list[ProgramResult]) -> ProgramResult:
    if not results:
        return DONE
    return ProgramResult(results[-1].ok, "".join(result.output for result in results))


def _get_program_name(command: Command) -> str | None:
    """Return the program of a simple command, where it is spelt out."""
    action = command.action
    if isinstance(action, Simple) and action.words:
        return get_literal(action.words[0])
    return None


def _may_write(command: Command) -> bool:
    name = _get_program_name(command)
    if not name or table.is_relevant(name, needs_output=False):
        return True
    return any(map(redirects.is_write, command.redirects))


def _list_read_rounds(condition: Script, stdin: str) -> list[_Variables] | None:
    """Return the variable of each round of `while read name`, or None for any other loop."""
    if not condition or not is_known(stdin):
        return None
    action = condition[0].commands[0].action
    if not isinstance(action, Simple):
        return None
    words = [get_literal(word) for word in action.words]
    names = [word for word in words[1:] if word and word.isidentifier()]
    if words[:1] != ["read"] or len(names) != 1:
        return None
    lines = stdin.replace("\0", "\n").split("\n")
    return [{names[0]: [line]} for line in lines if line]


# The builtins, which change the shell itself: its folder, its variables, and what runs next.


def _change_folder(shell: ShellInterpreter, name: str, words: list[Word]) -> ProgramResult:
    operands = [word for word in shell.expand_words(words) if word not in ("-L", "-P", "--")]
    variables = shell.variables
    stack = variables.get(_FOLDER_STACK, [])
    if name == "popd":
        operands = stack[-1:]
        variables[_FOLDER_STACK] = stack[:-1]
    elif name == "pushd":
        variables[_FOLDER_STACK] = [*stack, shell.cwd]
    elif not operands:
        operands = variables.get("HOME", [])
    elif operands == ["-"]:
        operands = variables.get("OLDPWD", [])
    target = operands[0] if operands else UNKNOWN
    # A folder that is not there is entered all the same: a clone or an unpacking may make it.
    variables["OLDPWD"] = [shell.cwd]
    variables["PWD"] = [resolve(shell.cwd, target)]
    if shell.disk.is_folder(shell.cwd):
        return DONE
    return ProgramResult(None, "")


def _declare_variables(shell: ShellInterpreter, _: str, words: list[Word]) -> ProgramResult:
    for word in words:
        name, equals, value = shell.expand_to_text(word).partition("=")
        if value.startswith("~"):
            value = UNKNOWN
        if equals:
            shell.variables[name] = [value]
    return DONE


def _forget_variables(shell: ShellInterpreter, name: str, words: list[Word]) -> ProgramResult:
    variables = list("@123456789") if name == "shift" else shell.expand_words(words)
    for variable in variables:
        shell.variables[variable] = [UNKNOWN]
    return UNSURE


def _jump(shell: ShellInterpreter, name: str, words: list[Word]) -> ProgramResult:
    shell.run_substitutions(words)
    raise _JUMPS[name]


def _evaluate_words(shell: ShellInterpreter, _: str, words: list[Word]) -> ProgramResult:
    return shell.evaluate(" ".join(shell.expand_words(words)), needs_output=False)


_BUILTINS: dict[str, Callable[[ShellInterpreter, str, list[Word]], ProgramResult]] = {
    **dict.fromkeys(("cd", "pushd", "popd"), _change_folder),
    **dict.fromkeys(("export", "local", "declare", "readonly", "typeset"), _declare_variables),
    **dict.fromkeys(("read", "unset", "mapfile", "readarray", "shift"), _forget_variables),
    **dict.fromkeys(_JUMPS, _jump),
    "eval": _evaluate_words,
}

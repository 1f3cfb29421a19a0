"""Reads bash's grammar: lists, pipes, redirections and compound commands."""

import re
from collections.abc import Iterator

from ..unknown import Budget, GiveUp
from .scanner import Scanner
from .syntax import (
    Action,
    Array,
    CaseStatement,
    Command,
    For,
    Function,
    Group,
    If,
    Pipeline,
    Redirect,
    Script,
    Simple,
    Text,
    Variable,
    While,
    Word,
    get_literal,
)

_ALONE = r"(?![^\s;&|()<>])"
_OPENER = re.compile(rf"(?:if|for|while|until|case|function|\{{|\[\[){_ALONE}|\(\(?")
_CLOSER = re.compile(rf"(?:then|elif|else|fi|do|done|esac|\}}){_ALONE}|\)|;[;&]|\Z")
_PREFIX = re.compile(r"(?:!|time(?: -p)?)(?=[ \t])")
_JOINER = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|(?!\|)&?")
_SEPARATOR = re.compile(r";(?![;&])|&|(?=\n)")
_REDIRECT = re.compile(r"(\d{0,4})(<<<|<<-?|&>>?|>>|>\||[<>]&|<>|[<>](?!\())")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(\+?)=")
_DEFINITION = re.compile(r"([\w:.-]++)[ \t]*+\([ \t]*+\)")
_TEST_OPERATOR = re.compile(r"&&|\|\||[()<>|]")
_ARM_END = re.compile(r";;&?|;&")


def parse(text: str, budget: Budget) -> Iterator[Script]:
    """One list of commands at a time, as a shell runs what comes before a syntax error."""
    parser = _ShellParser(text, budget)
    waiting: Script = []
    for pipelines in parser.lists():
        waiting += pipelines
        if not parser.documents:  # their bodies come after the end of the line
            yield waiting
            waiting = []
    yield waiting
    if parser.at < len(text):
        raise GiveUp


class _ShellParser(Scanner):
    def script(self) -> Script:
        with self.nested():
            return [pipeline for each in self.lists() for pipeline in each]

    def lists(self) -> Iterator[Script]:
        self.skip_lines()
        while not _CLOSER.match(self.text, self.at):
            pipelines = [self._pipeline(None)]
            while joiner := self.match(_JOINER):
                self.skip_lines()
                pipelines.append(self._pipeline(joiner[0] == "&&"))
            separator = self.match(_SEPARATOR)
            if not separator and not _CLOSER.match(self.text, self.at):
                raise GiveUp
            self.skip_lines()
            in_background = separator and separator[0] == "&"
            yield _script_of(Group(pipelines, subshell=True)) if in_background else pipelines

    def _pipeline(self, needs: bool | None) -> Pipeline:
        negated = False
        while prefix := self.match(_PREFIX):
            negated ^= prefix[0] == "!"
            self.skip_blanks()
        commands = [self._command()]
        while self.match(_PIPE):
            self.skip_lines()
            commands.append(self._command())
        return Pipeline(commands, needs, negated)

    def _command(self) -> Command:
        redirects: list[Redirect] = []
        with self.nested():
            if opener := self.match(_OPENER):
                action = self._compound(opener[0])
            elif definition := self.match(_DEFINITION):
                action = self._function(definition[1])
            else:
                action = self._simple(redirects)
        while self._redirect(redirects):
            pass
        return Command(action, redirects)

    def _simple(self, redirects: list[Redirect]) -> Simple:
        simple = Simple([], [])
        while True:
            if self._redirect(redirects):
                continue
            if not simple.words and (name := self.match(_ASSIGNMENT)):
                before: Word = [Variable(name[1], [], True)] if name[2] else []
                simple.assignments.append((name[1], before + self._value()))
            elif word := self.rest_of_word():
                simple.words.append(word)
            elif simple.words or simple.assignments or redirects:
                return simple
            else:
                raise GiveUp

    def _value(self) -> Word:
        if not self.take("("):
            return self.rest_of_word()
        words = []
        self.skip_lines()
        while not self.take(")"):
            words.append(self._needed_word())
            self.skip_lines()
        return [Array(words)]

    def _redirect(self, redirects: list[Redirect]) -> bool:
        self.skip_blanks()
        if not (found := self.match(_REDIRECT)):
            return False
        descriptor, operator = found.groups()
        target = self._needed_word()
        if operator in ("<<", "<<-"):
            operator, target = "<<", self.document(target, strip_tabs=operator == "<<-")
        redirects.append(Redirect(descriptor, operator, target))
        return True

    def _needed_word(self) -> Word:
        if not (word := self.word()):
            raise GiveUp
        return word

    def _until(self, closer: str) -> Script:
        script = self.script()
        self.need(closer)
        return script

    def _compound(self, opener: str) -> Action:
        match opener:
            case "(" | "{":
                return Group(self._until(")" if opener == "(" else "}"), subshell=opener == "(")
            case "((":
                return Simple([], [[Text("let", True)], self.arithmetic()])
            case "[[":
                return self._test()
            case "if":
                return self._if()
            case "for":
                return self._for()
            case "case":
                return self._case()
            case "function":
                name = get_literal(self._needed_word()) or ""
                self.skip_blanks()
                self.take("()")
                return self._function(name)
        condition = self._until("do")
        if opener == "until":
            condition = [_script_of(Group(condition, subshell=False))[0]._replace(negated=True)]
        return While(condition, self._until("done"))

    def _function(self, name: str) -> Function:
        self.skip_lines()
        return Function(name, self._command())

    def _test(self) -> Simple:
        words: list[Word] = [[Text("test", True)]]
        while True:
            self.skip_lines()
            if self.take("]]"):
                return Simple([], words)
            operator = self.match(_TEST_OPERATOR)
            word: Word = [Text(operator[0], True)] if operator else self._needed_word()
            # Between [[ and ]], nothing is split or matched against files.
            words.append(
                [p._replace(quoted=True) if isinstance(p, Text | Variable) else p for p in word]
            )

    def _if(self) -> If:
        condition, then = self._until("then"), self.script()
        if self.take("elif"):
            with self.nested():
                return If(condition, then, _script_of(self._if()))
        otherwise = self.script() if self.take("else") else []
        self.need("fi")
        return If(condition, then, otherwise)

    def _for(self) -> For:
        self.skip_blanks()
        if self.take("(("):
            name, words = "", [self.arithmetic()]
        else:
            name = get_literal(self._needed_word()) or ""
            self.skip_lines()
            words = self.words() if self.take("in") else [[Variable("@", [], True)]]
        self.skip_blanks()
        self.take(";")
        self.skip_lines()
        self.need("do")
        return For(name, words, self._until("done"))

    def _case(self) -> CaseStatement:
        case = CaseStatement(self._needed_word(), [])
        self.skip_lines()
        self.need("in")
        self.skip_lines()
        while not self.take("esac"):
            self.take("(")
            patterns = self.words()
            while self.take("|"):
                patterns += self.words()
            self.need(")")
            case.arms.append((patterns, self.script()))
            self.match(_ARM_END)
            self.skip_lines()
        return case


def _script_of(action: Action) -> Script:
    return [Pipeline([Command(action, [])])]

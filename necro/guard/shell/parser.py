"""Parses bash's grammar: lists, pipes, redirections and compound commands."""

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
    Part,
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

_WORD_END = r"(?![^\s;&|()<>])"
_OPENER = re.compile(rf"(?:if|for|while|until|case|function|\{{|\[\[){_WORD_END}|\(\(?")
_CLOSER = re.compile(rf"(?:then|elif|else|fi|do|done|esac|\}}){_WORD_END}|\)|;[;&]|\Z")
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
    """Yield one list of commands at a time, and raise GiveUp at the first that cannot be parsed.

    A shell likewise runs what comes before a syntax error.
    """
    parser = _ShellParser(text, budget)
    waiting: Script = []
    for pipelines in parser.parse_lists():
        waiting += pipelines
        if not parser.unread_documents:  # their bodies come after the end of the line
            yield waiting
            waiting = []
    yield waiting
    if not parser.is_at_end:
        raise GiveUp


class _ShellParser(Scanner):
    def parse_script(self) -> Script:
        with self.descend():
            return [pipeline for pipelines in self.parse_lists() for pipeline in pipelines]

    def parse_lists(self) -> Iterator[Script]:
        """Yield each run of pipelines that && and || join."""
        self.skip_lines()
        while not self._is_at_closer():
            pipelines = [self._parse_pipeline(needs=None)]
            while joiner := self.match(_JOINER):
                self.skip_lines()
                pipelines.append(self._parse_pipeline(needs=joiner[0] == "&&"))
            separator = self.match(_SEPARATOR)
            if not separator and not self._is_at_closer():
                raise GiveUp
            self.skip_lines()
            if separator and separator[0] == "&":  # a background job runs in a subshell
                yield _to_script(Group(pipelines, subshell=True))
            else:
                yield pipelines

    def _is_at_closer(self) -> bool:
        return _CLOSER.match(self.text, self.position) is not None

    def _parse_pipeline(self, needs: bool | None) -> Pipeline:
        negated = False
        while prefix := self.match(_PREFIX):
            if prefix[0] == "!":
                negated = not negated
            self.skip_blanks()
        commands = [self._parse_command()]
        while self.match(_PIPE):
            self.skip_lines()
            commands.append(self._parse_command())
        return Pipeline(commands, needs, negated)

    def _parse_command(self) -> Command:
        redirects: list[Redirect] = []
        with self.descend():
            if opener := self.match(_OPENER):
                action = self._parse_compound(opener[0])
            elif definition := self.match(_DEFINITION):
                action = self._parse_function(definition[1])
            else:
                action = self._parse_simple(redirects)
        while redirect := self._parse_redirect():
            redirects.append(redirect)
        return Command(action, redirects)

    def _parse_simple(self, redirects: list[Redirect]) -> Simple:
        """Parse a simple command, and add the redirections among its words to `redirects`."""
        simple = Simple([], [])
        while True:
            if redirect := self._parse_redirect():
                redirects.append(redirect)
                continue
            assignment = None if simple.words else self._parse_assignment()
            if assignment:
                simple.assignments.append(assignment)
            elif word := self.read_rest_of_word():
                simple.words.append(word)
            elif simple.words or simple.assignments or redirects:
                return simple
            else:
                raise GiveUp

    def _parse_assignment(self) -> tuple[str, Word] | None:
        match = self.match(_ASSIGNMENT)
        if not match:
            return None
        name, plus = match.groups()
        value = self._parse_value()
        if plus:
            value = [Variable(name, [], True), *value]
        return name, value

    def _parse_value(self) -> Word:
        if not self.take("("):
            return self.read_rest_of_word()
        words = []
        self.skip_lines()
        while not self.take(")"):
            words.append(self._expect_word())
            self.skip_lines()
        return [Array(words)]

    def _parse_redirect(self) -> Redirect | None:
        self.skip_blanks()
        match = self.match(_REDIRECT)
        if not match:
            return None
        descriptor, operator = match.groups()
        target = self._expect_word()
        if operator in ("<<", "<<-"):
            body = self.open_document(target, strip_tabs=operator == "<<-")
            return Redirect(descriptor, "<<", body)
        return Redirect(descriptor, operator, target)

    def _expect_word(self) -> Word:
        word = self.read_word()
        if not word:
            raise GiveUp
        return word

    def _parse_compound(self, opener: str) -> Action:
        match opener:
            case "(":
                return Group(self.parse_until(")"), subshell=True)
            case "{":
                return Group(self.parse_until("}"), subshell=False)
            case "((":
                return Simple([], [[Text("let", True)], self.read_arithmetic()])
            case "[[":
                return self._parse_test()
            case "if":
                return self._parse_if()
            case "for":
                return self._parse_for()
            case "case":
                return self._parse_case()
            case "function":
                name = get_literal(self._expect_word()) or ""
                self.skip_blanks()
                self.take("()")
                return self._parse_function(name)
        condition = self.parse_until("do")
        if opener == "until":
            condition = _to_script(Group(condition, subshell=False), negated=True)
        return While(condition, self.parse_until("done"))

    def _parse_function(self, name: str) -> Function:
        self.skip_lines()
        return Function(name, self._parse_command())

    def _parse_test(self) -> Simple:
        words: list[Word] = [[Text("test", True)]]
        while True:
            self.skip_lines()
            if self.take("]]"):
                return Simple([], words)
            if operator := self.match(_TEST_OPERATOR):
                words.append([Text(operator[0], True)])
            else:  # between [[ and ]], nothing is split or matched against files
                words.append([_quote(part) for part in self._expect_word()])

    def _parse_if(self) -> If:
        condition = self.parse_until("then")
        then = self.parse_script()
        if self.take("elif"):
            with self.descend():
                return If(condition, then, _to_script(self._parse_if()))
        if self.take("else"):
            return If(condition, then, self.parse_until("fi"))
        self.expect("fi")
        return If(condition, then, [])

    def _parse_for(self) -> For:
        self.skip_blanks()
        if self.take("(("):
            name = ""
            words = [self.read_arithmetic()]
        else:
            name = get_literal(self._expect_word()) or ""
            self.skip_lines()
            words = self.read_words() if self.take("in") else [[Variable("@", [], True)]]
        self.skip_blanks()
        self.take(";")
        self.skip_lines()
        self.expect("do")
        return For(name, words, self.parse_until("done"))

    def _parse_case(self) -> CaseStatement:
        statement = CaseStatement(self._expect_word(), [])
        self.skip_lines()
        self.expect("in")
        self.skip_lines()
        while not self.take("esac"):
            self.take("(")
            patterns = self.read_words()
            while self.take("|"):
                patterns += self.read_words()
            self.expect(")")
            statement.arms.append((patterns, self.parse_script()))
            self.match(_ARM_END)
            self.skip_lines()
        return statement


def _quote(part: Part) -> Part:
    if isinstance(part, Text | Variable):
        return part._replace(quoted=True)
    return part


def _to_script(action: Action, negated: bool = False) -> Script:
    return [Pipeline([Command(action, [])], negated=negated)]

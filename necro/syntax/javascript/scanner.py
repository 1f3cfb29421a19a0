"""Turns JavaScript, TypeScript and JSX into tokens, in one pass and without recursion."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from .tokens import (
    COMMENT,
    ELEMENT,
    GROUP,
    NAME,
    NUMBER,
    PROPERTY,
    PUNCTUATION,
    REGEX,
    STRING,
    TEMPLATE,
    TEXT,
    Script,
    Token,
    Tokens,
    ends_operand,
    get_text,
)
from .type_arguments import are_type_arguments

_MAX_NESTING = 120  # so that code which walks the tokens may recurse
_BREAKS = "\n\r\u2028\u2029"
_BREAK = re.compile(f"[{_BREAKS}]")
_SPACE = rf"[^\S{_BREAKS}]*(?P<newline>[{_BREAKS}]\s*)?"
_COMMENT = rf"(?P<comment>//[^{_BREAKS}]*|/\*.*?(?:\*/|\Z)|\A\#![^{_BREAKS}]*)"
_CODE = re.compile(
    rf"""{_SPACE}(?:
      (?P<name>\#?(?:[^\W\d]|\$)[\w$]*)
    | (?P<open>[(\[{{`]) | (?P<close>[)\]}}])
    | (?P<string>"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*')
    | (?P<number>0[xX]\w+|(?:\d[\d_]*\.?|\.\d)[\d_]*(?:[eE][+-]?\d)?\w*)
    | {_COMMENT}
    | (?P<punctuation>\.\.\.|\?\.(?!\d)|=>|[=!]==?|\+\+|--(?!>)|<=|<<=|>{{1,3}}=
        |(?:\*\*|&&|\|\||\?\?|[-+*%&|^])=?|[.,;:?=!~@])
    | (?P<slash>/=?) | (?P<less><<?) | (?P<greater>>)
    | (?P<other>["'](?:\\.|[^\n])*|.|\Z))""",
    re.S | re.X,
)
_TAG = re.compile(
    rf"""{_SPACE}(?:(?P<name>[\w$][\w$.:-]*)|(?P<string>"[^"]*"|'[^']*')|{_COMMENT}
    |(?P<other>/\s*>|=>|.|\Z))""",
    re.S | re.X,
)
_REGEX = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/\w*")
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]+|\\.?|\$(?!\{))*", re.S)
_ELEMENT_TEXT = re.compile(r"[^<{]*")
_NEVER_IN_ELEMENT_TEXT = re.compile(r"[>}]")
_CLOSING_TAG = re.compile(r"<\s*/\s*(?:([\w$.:-]+)\s*)?>")
_OPENING_TAG = re.compile(r"<\s*(?:>|([\w$][\w$.:-]*)\s*(>|[,=]|extends\s+[^\s=>/])?|/[/*])")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "${": "}"}
_NAMES_OR_OPERATORS = frozenset({"await", "of", "yield", "void"})


def scan(path: str, text: str) -> Script:
    """Return a file's tokens. If it is not whole, they are the best that can be made of it."""
    return _ScriptScanner(path, text).run()


@dataclass(slots=True)
class _Bracket:
    """A group, template or element that is not closed yet."""

    token: Token
    children: list[Token]
    angles: list[int] = field(default_factory=list)  # each "<" that may open type arguments
    is_in_tag: bool = True


class _ScriptScanner:
    def __init__(self, path: str, text: str) -> None:
        self.script = Script(text)
        self.text = text
        self.position = 0
        self.has_types = path.endswith((".ts", ".tsx", ".mts", ".cts"))
        self.has_elements = not path.endswith((".ts", ".mts", ".cts"))
        self.stack = [_Bracket(Token(GROUP, "", 0, len(text)), self.script.tokens)]

    def run(self) -> Script:
        while self.position < len(self.text) and len(self.stack) <= _MAX_NESTING:
            top = self.stack[-1]
            if top.token.kind == GROUP:
                self._scan_code(top)
            elif top.token.kind == TEMPLATE:
                self._scan_template(top)
            elif top.is_in_tag:
                self._scan_tag(top)
            else:
                self._scan_content(top)
        if len(self.stack) > 1:
            self.script.is_whole = False
        return self.script

    def _open(self, kind: str, text: str, start: int, starts_line: bool = False) -> None:
        children: list[Token] = []
        token = Token(kind, text, start, len(self.text), starts_line, children)
        self.stack[-1].children.append(token)
        self.stack.append(_Bracket(token, children))

    def _close(self) -> None:
        self.stack.pop().token.end = self.position

    def _scan_code(self, top: _Bracket) -> None:
        """Read up to the next token that is not a plain one, and that one too."""
        tokens = top.children
        starts_line = False
        for match in _CODE.finditer(self.text, self.position):
            kind = match.lastgroup or ""
            text = match[kind]
            end = match.end()
            if match["newline"]:
                starts_line = True
            if kind == NAME and tokens and tokens[-1].text in (".", "?."):
                kind = PROPERTY
            if kind in (NAME, PUNCTUATION, PROPERTY, STRING, NUMBER):
                tokens.append(Token(kind, text, end - len(text), end, starts_line))
                starts_line = False
            elif kind == COMMENT:
                self._add_comment(text, end)
                starts_line = starts_line or bool(_BREAK.search(text))
            else:
                self.position = end
                self._add_mark(top, kind, text, starts_line)
                return

    def _add_comment(self, text: str, end: int) -> None:
        self.script.comments.append(Token(COMMENT, text, end - len(text), end))
        if text.startswith("/*") and not text[2:].endswith("*/"):
            self.script.is_whole = False

    def _add_mark(self, top: _Bracket, kind: str, text: str, starts_line: bool) -> None:
        start = self.position - len(text)
        if kind == "open":
            self._open(TEMPLATE if text == "`" else GROUP, text, start, starts_line)
        elif kind == "close":
            self.script.is_whole &= _CLOSERS.get(top.token.text) == text
            if len(self.stack) > 1:
                self._close()
        elif kind == "slash" and self._expects_operand(top.children, start):
            self._add_regex(top, start, starts_line)
        elif kind == "less" and self._starts_element(top.children, start):
            self._open(ELEMENT, "<>", start, starts_line)
        elif kind == "greater" and self._nest_type_arguments(top):
            return
        elif text:
            if text == "<" and self.has_types:
                if self._count_angles() >= _MAX_NESTING:  # comparisons, which nothing closes
                    for bracket in self.stack:
                        bracket.angles.clear()
                top.angles.append(len(top.children))
            # Such as an escape in a name, or the HTML comments that old scripts may have.
            is_odd = kind == "other" or self.text.startswith("<!--", start)
            if is_odd or self.text.endswith("-->", 0, self.position):
                self.script.guesses.append(start)
            self.script.is_whole &= text[0] not in "'\""
            top.children.append(Token(PUNCTUATION, text, start, self.position, starts_line))

    def _count_angles(self) -> int:
        return sum(len(bracket.angles) for bracket in self.stack)

    def _expects_operand(self, tokens: Tokens, start: int) -> bool:
        last = get_text(tokens, len(tokens) - 1)
        is_word = last in _NAMES_OR_OPERATORS and tokens[-1].kind == NAME
        if last == "{" or is_word:
            self.script.guesses.append(start)
            return True
        is_after_operand = ends_operand(tokens, len(tokens) - 1)
        # A statement such as an import may have ended with the line.
        if is_after_operand and _BREAK.search(self.text, tokens[-1].end, start):
            self.script.guesses.append(start)
        return not is_after_operand

    def _add_regex(self, top: _Bracket, start: int, starts_line: bool) -> None:
        if match := _REGEX.match(self.text, start):
            self.position = match.end()
            top.children.append(Token(REGEX, match[0], start, match.end(), starts_line))
        else:
            self.script.is_whole = False
            self.position = self.text.find("\n", start) + 1 or len(self.text)

    @cached_property
    def _closed_tags(self) -> frozenset[str]:
        return frozenset(_CLOSING_TAG.findall(self.text))

    def _starts_element(self, tokens: Tokens, start: int) -> bool:
        if not self.has_elements or get_text(tokens, len(tokens) - 1) in ("function", "?."):
            return False
        match = _OPENING_TAG.match(self.text, start)
        if not match or not self._expects_operand(tokens, start):
            return False
        # Otherwise these are the type parameters of a function: <T>(x), <T,>(x), <T extends U>(x).
        if not match[2] or (match[2] == ">" and match[1] in self._closed_tags):
            return True
        if match[2] == ">" or not self.has_types:
            self.script.guesses.append(start)
        return False

    def _nest_type_arguments(self, top: _Bracket) -> bool:
        """At a ">", make one group of all since the "<", unless they are two comparisons."""
        if not top.angles:
            return False
        tokens = top.children
        index = top.angles.pop()
        inner = tokens[index + 1 :]
        if not are_type_arguments(tokens, index, self.text, self.position):
            top.angles.clear()
            return False
        less = tokens[index]
        tokens[index:] = [Token(GROUP, "<", less.start, self.position, less.starts_line, inner)]
        return True

    def _add_text(self, top: _Bracket, pattern: re.Pattern[str]) -> int:
        """Read the text of a template or an element, and return where it ends."""
        if (match := pattern.match(self.text, self.position)) and match[0]:
            top.children.append(Token(TEXT, match[0], self.position, match.end()))
            self.position = match.end()
        return self.position

    def _scan_template(self, top: _Bracket) -> None:
        start = self._add_text(top, _TEMPLATE_TEXT)
        if self.text.startswith("`", start):
            self.position += 1
            self._close()
        elif self.text.startswith("${", start):
            self.position += 2
            self._open(GROUP, "${", start)

    def _scan_tag(self, top: _Bracket) -> None:
        match = next(_TAG.finditer(self.text, self.position))
        kind = match.lastgroup or ""
        text = match[kind]
        self.position = match.end()
        start = self.position - len(text)
        if kind == COMMENT:
            self._add_comment(text, self.position)
        elif text == "{":
            self._open(GROUP, text, start)
        elif text.startswith("/") and text.endswith(">"):
            self._close()
        elif text:
            if text == "<":
                top.angles.append(start)
            elif text == ">" and top.angles:
                top.angles.pop()
            elif text == ">":
                top.is_in_tag = False
            if kind == "other":
                kind = PUNCTUATION
            elif kind == NAME and top.children:
                kind = PROPERTY
            top.children.append(Token(kind, text, start, self.position))

    def _scan_content(self, top: _Bracket) -> None:
        text_start = self.position
        start = self._add_text(top, _ELEMENT_TEXT)
        if _NEVER_IN_ELEMENT_TEXT.search(self.text, text_start, start):
            self.script.guesses.append(text_start)
        if match := _CLOSING_TAG.match(self.text, start):
            self.position = match.end()
            self._close()
        elif self.text.startswith("{", start):
            self.position += 1
            self._open(GROUP, "{", start)
        elif self.text.startswith("<", start):
            self.position += 1
            self._open(ELEMENT, "<>", start)

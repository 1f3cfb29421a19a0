"""Translates expressions."""

import ast
from abc import ABC, abstractmethod
from typing import TypeVar

from ....system.deadline import Deadline
from ..expressions import ASSIGNMENTS, FunctionLiteral, read_function
from ..statements import split_commas
from ..tokens import (
    NAME,
    NUMBER,
    PROPERTY,
    PUNCTUATION,
    TEMPLATE,
    TEXT,
    Script,
    Token,
    Tokens,
    ends_operand,
    get_text,
    read_string,
    split_words,
)

_N = TypeVar("_N", bound=ast.expr | ast.stmt)
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_EQUALITIES = {"==": ast.Eq, "===": ast.Eq, "!=": ast.NotEq, "!==": ast.NotEq}
# Operators that bind least come first.
_LEVELS = [
    split_words(operators)
    for operators in (
        "|| ??",
        "&&",
        "== === != !==",
        "< > <= >= in instanceof",
        "as satisfies",
        "+ - * / % ** & | ^ <<",
    )
]
_SILENT_PREFIXES = split_words("await new yield + void ~")
_DEEP_EQUALITIES = split_words("isEqual isDeepStrictEqual deepEqual arraysEqual")


class OperandTranslator(ABC):
    def __init__(self, script: Script, deadline: Deadline) -> None:
        self.script = script
        self.deadline = deadline

    @abstractmethod
    def define(self, function: FunctionLiteral, at: Token) -> ast.expr:
        """Put a function ahead of the statement that it is in, and return its name."""

    @abstractmethod
    def assign(self, tokens: Tokens, index: int) -> ast.expr:
        """Do the same for an assignment, whose operator is at an index."""

    def place(self, node: _N, at: Token) -> _N:
        node.lineno = self.script.find_line(at.start)
        return node

    def translate(self, tokens: Tokens) -> ast.expr:
        if not tokens:
            return ast.Name("", ast.Load(), lineno=1)
        self.deadline.check("reading the source")
        return self.place(self._translate(tokens), tokens[0])

    def _translate(self, tokens: Tokens) -> ast.expr:
        if len(tokens) == 1:
            return self._translate_token(tokens[0])
        function = read_function(tokens, 0)
        if function and function.end == len(tokens):
            return self.define(function, tokens[0])
        operators = [
            index
            for index, token in enumerate(tokens)
            if token.kind in (PUNCTUATION, NAME) and index and ends_operand(tokens, index - 1)
        ]
        for index in operators:
            if tokens[index].text == "?":
                return self._translate_choice(tokens, index)
            if tokens[index].text in ASSIGNMENTS and tokens[index].text not in ("++", "--"):
                return self.assign(tokens, index)
        for level in _LEVELS if operators else ():
            if cuts := [index for index in operators if tokens[index].text in level]:
                return self._translate_operation(tokens, cuts)
        return self._translate_prefixed(tokens)

    def _translate_choice(self, tokens: Tokens, start: int) -> ast.expr:
        depth, end = 0, start
        for end in range(start, len(tokens)):
            depth += (tokens[end].text == "?") - (tokens[end].text == ":")
            if not depth:
                break
        parts = tokens[:start], tokens[start + 1 : end], tokens[end + 1 :]
        test, body, otherwise = map(self.translate, parts)
        return ast.IfExp(test, body, otherwise)

    def _translate_operation(self, tokens: Tokens, cuts: list[int]) -> ast.expr:
        operator = tokens[cuts[0]].text
        if operator in ("as", "satisfies"):
            return self.translate(tokens[: cuts[0]])
        bounds = zip([-1, *cuts], [*cuts, len(tokens)], strict=True)
        first, *rest = (self.translate(tokens[start + 1 : end]) for start, end in bounds)
        if operator in ("||", "??", "&&"):
            return ast.BoolOp(ast.And() if operator == "&&" else ast.Or(), [first, *rest])
        if operator in _LEVELS[-1]:
            return ast.BinOp(first, ast.Add(), self.place(ast.Tuple(rest, ast.Load()), tokens[0]))
        return ast.Compare(first, [_EQUALITIES.get(operator, ast.Lt)()], rest)

    def _translate_prefixed(self, tokens: Tokens) -> ast.expr:
        prefix = tokens[0].text
        if prefix in _SILENT_PREFIXES:
            return self.translate(tokens[1:])
        if prefix in ("!", "-"):
            return ast.UnaryOp(
                ast.Not() if prefix == "!" else ast.USub(), self.translate(tokens[1:])
            )
        if prefix == "...":
            return ast.Starred(self.translate(tokens[1:]), ast.Load())
        if prefix == "typeof":  # like a sum, it is something worked out from the operand
            return ast.BinOp(self.translate(tokens[1:]), ast.Add(), self.translate(()))
        if prefix in ("++", "--"):
            return self.assign([*tokens[1:], tokens[0]], len(tokens) - 1)
        if tokens[-1].text in ("++", "--"):
            return self.assign(tokens, len(tokens) - 1)
        node = self.translate(tokens[:1])
        for token in tokens[1:]:
            node = self.place(self._translate_suffix(node, token), token)
        return node

    def _translate_suffix(self, node: ast.expr, token: Token) -> ast.expr:
        if token.kind == PROPERTY:
            return ast.Attribute(node, token.text, ast.Load())
        if token.text == "[":
            return ast.Subscript(node, self.translate(token.children), ast.Load())
        if token.text != "(":
            return node
        arguments = self._translate_list(token)
        match node, arguments:
            case ast.Attribute(ast.List() | ast.Name() as choices, "includes" | "has"), [item]:
                if not isinstance(item, ast.Constant):
                    return ast.Compare(item, [ast.In()], [choices])
            case ast.Attribute(attr=name) | ast.Name(id=name), [left, right]:
                if name in _DEEP_EQUALITIES:
                    return ast.Compare(left, [ast.Eq()], [right])
        return ast.Call(node, arguments, [])

    def _translate_list(self, group: Token) -> list[ast.expr]:
        return [self.translate(item) for item in split_commas(group.children)]

    def _translate_token(self, token: Token) -> ast.expr:
        if token.kind == NAME and token.text in _CONSTANTS:
            return ast.Constant(_CONSTANTS[token.text])
        if token.kind == NAME:
            return ast.Name("self" if token.text == "this" else token.text, ast.Load())
        if token.kind == NUMBER:
            return ast.Constant(_read_number(token.text))
        if (text := read_string(token)) is not None:
            return ast.Constant(text)
        if token.kind == TEMPLATE:
            parts = [part for part in token.children if part.kind != TEXT]
            return ast.JoinedStr([self.translate(part.children) for part in parts])
        if token.text == "(" and token.children:
            return self._translate_list(token)[-1]
        if token.text == "[":
            return ast.List(self._translate_list(token), ast.Load())
        if token.text == "{":
            entries = [self._translate_entry(each) for each in split_commas(token.children) if each]
            return ast.Dict([key for key, _ in entries], [value for _, value in entries])
        return self.translate(())

    def _translate_entry(self, entry: Tokens) -> tuple[ast.expr | None, ast.expr]:
        head = entry[0]
        if head.text == "...":
            return None, self.translate(entry[1:])
        key: ast.expr = self.place(ast.Constant(head.text), head)
        if head.kind != NAME:
            key = self.translate(head.children if head.text == "[" else [head])
        if get_text(entry, 1) != ":":
            return key, self.translate(entry[:1] if get_text(entry, 1) == "=" else entry)
        function = read_function(entry, 2)  # so that it is named after its key
        if function and function.end == len(entry):
            return key, self.define(function, head)
        return key, self.translate(entry[2:])


def _read_number(text: str) -> int | float | str:
    digits = text.removesuffix("n")
    try:
        return int(digits, 0) if digits[1:2].isalpha() or digits.isdigit() else float(digits)
    except ValueError:
        return text

"""Translates statements, and so a whole file of source."""

import ast
from collections.abc import Iterator

from ....system.deadline import Deadline
from ..declarations import list_bound_names
from ..expressions import FunctionLiteral, read_function
from ..imports import find_loaded_sources
from ..statements import skip_modifiers, split_commas, split_statements
from ..tokens import NAME, Script, Token, Tokens, get_text, split_words
from .operands import OperandTranslator

_IGNORED = split_words("import interface enum break continue debugger")
_WITH_BLOCKS = split_words("{ try do namespace")


class ScriptTranslator(OperandTranslator):
    def __init__(self, script: Script, deadline: Deadline, default_name: str = "") -> None:
        """What the file exports as its default can also be reached by `default_name`."""
        super().__init__(script, deadline)
        self.block: list[ast.stmt] = []  # the one that is being filled
        self._default_name = default_name
        self._declared: set[str] = set()  # by the function that is being translated

    def translate_file(self) -> ast.Module:
        body = self.translate_block(self.script.tokens)
        for literal, is_loaded in find_loaded_sources(self.script.tokens):
            if is_loaded:
                loading = ast.Call(ast.Name("require", ast.Load()), [self.translate([literal])], [])
                body.append(self.place(ast.Expr(loading), literal))
        return ast.Module(body, [])

    def translate_block(self, tokens: Tokens) -> list[ast.stmt]:
        outer, self.block = self.block, []
        for statement in split_statements(tokens):
            self.add_statement(statement)
        inner, self.block = self.block, outer
        return inner or [ast.Pass(lineno=1)]

    def add(self, node: ast.stmt, at: Token) -> None:
        self.block.append(self.place(node, at))

    def add_statement(self, statement: Tokens) -> None:
        start = skip_modifiers(statement)
        tokens = statement[start:]
        keyword = get_text(tokens, 0)
        if not tokens or keyword in _IGNORED or (keyword == "type" and _is_named(tokens)):
            return
        if keyword == "if":
            self._add_if(tokens)
        elif keyword == "switch" and len(tokens) == 3:
            self._add_switch(tokens[1], tokens[2])
        elif keyword in ("for", "while"):
            self._add_loop(tokens)
        elif keyword == "class":
            self._add_class(tokens)
        elif keyword in ("const", "let", "var"):
            self._add_variables(tokens[1:])
        elif keyword == "return":
            self.add_result(tokens[1:])
        elif keyword == "throw":
            self.add(ast.Raise(), tokens[0])
        elif keyword in _WITH_BLOCKS and get_text(statement, start - 1) != "default":
            for group in (token for token in tokens if token.text == "{"):
                self.block += self.translate_block(group.children)
        elif get_text(statement, start - 1) == "default":
            self._export(self.translate(tokens), tokens[0])
        else:
            self.add_expression(tokens)

    def add_expression(self, tokens: Tokens) -> None:
        self.add(ast.Expr(self.translate(tokens)), tokens[0])

    def add_result(self, tokens: Tokens) -> None:
        if tokens:
            self.add(ast.Return(self.translate(tokens)), tokens[0])

    def _add_if(self, tokens: Tokens) -> None:
        outer, start = self.block, 0
        while get_text(tokens, start) == "if" and get_text(tokens, start + 1) == "(":
            end = _find_else(tokens, start + 2)
            test = self.translate(tokens[start + 1].children)
            node = ast.If(test, self.translate_block(tokens[start + 2 : end]), [])
            self.add(node, tokens[start])
            self.block, start = node.orelse, end + 1
        if 0 < start < len(tokens):
            self.block += self.translate_block(tokens[start:])
        self.block = outer

    def _add_switch(self, header: Token, body: Token) -> None:
        subject = self.translate(header.children)
        tests: list[ast.expr] = []
        for label, value, statements in _split_cases(body.children):
            test = self.translate(value)
            if not isinstance(subject, ast.Constant):  # as in switch (true)
                test = self.place(ast.Compare(subject, [ast.Eq()], [test]), label)
            tests.append(test)
            if statements:
                self.add(
                    ast.If(ast.BoolOp(ast.Or(), tests), self.translate_block(statements), []), label
                )
                tests = []

    def _add_loop(self, tokens: Tokens) -> None:
        start = 1 + (get_text(tokens, 1) == "await")
        header = tokens[start].children if start < len(tokens) else ()
        target, rows = header[1:2], header[3:]
        if get_text(header, 2) != "of":
            target = rows = ()
        self._declared.update(list_bound_names(header[1:2]))
        body = self.translate_block(tokens[start + 1 :])
        self.add(ast.For(self.bind(target), self.translate(rows), body, []), tokens[0])

    def _add_class(self, tokens: Tokens) -> None:
        name, members = get_text(tokens, 1), tokens[-1].children
        outer, self.block = self.block, []
        index = 0
        while index < len(members):
            if method := read_function(members, index):
                self.define(method, members[index])
                index = method.end - 1
            elif get_text(members, index + 1) == "=" and not read_function(members, index + 2):
                self._add_variables(split_statements(members[index : index + 200])[0])
            index += 1
        body, self.block = self.block, outer
        self.add(ast.ClassDef(name, [], [], body, []), tokens[0])

    def _add_variables(self, tokens: Tokens) -> None:
        for item in filter(None, split_commas(tokens)):
            self._declared.update(list_bound_names(item[:1]))
            equals = next((at for at, token in enumerate(item) if token.text == "="), 0)
            if equals:
                self.assign([item[0], *item[equals:]], 1)

    def assign(self, tokens: Tokens, index: int) -> ast.expr:
        function = read_function(tokens, index + 1)  # so that it is named after its target
        if function and function.end == len(tokens):
            value = self.define(function, tokens[0])
        else:
            value = self.translate(tokens[index + 1 :])
        if [token.text for token in tokens[:index]] == ["module", ".", "exports"]:
            self._export(value, tokens[0])
        elif not (function and function.end == len(tokens)):
            target = self.bind(tokens[:index])
            if isinstance(target, ast.Name) and target.id not in self._declared:
                self.add(ast.Nonlocal([target.id]), tokens[0])
            if tokens[index].text == "=":
                self.add(ast.Assign([target], value), tokens[0])
            elif isinstance(target, ast.Name | ast.Attribute | ast.Subscript):
                self.add(ast.AugAssign(target, ast.Add(), value), tokens[0])
        return self.translate(tokens[: min(index, 3)])

    def bind(self, tokens: Tokens) -> ast.expr:
        """Translate the target of an assignment."""
        target = self.translate(tokens)
        for node in [target, *getattr(target, "elts", ()), *getattr(target, "values", ())]:
            if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
                node.ctx = ast.Store()
        return target

    def _export(self, value: ast.expr, at: Token) -> None:
        self.add_function(self._default_name, [], [self.place(ast.Return(value), at)], at)

    def define(self, function: FunctionLiteral, at: Token) -> ast.expr:
        name = function.name or f"<function at {at.start}>"
        parameters = list_bound_names(function.parameters)
        self.add_function(name, parameters, self.translate_body(function), at)
        return self.place(ast.Name(name, ast.Load()), at)

    def translate_body(self, function: FunctionLiteral) -> list[ast.stmt]:
        outer = self.block, self._declared
        self.block, self._declared = [], set(list_bound_names(function.parameters))
        if function.has_block:
            self.block = self.translate_block(function.body)
        else:
            self.add_result(function.body)
        body = self.block or [ast.Pass(lineno=1)]
        self.block, self._declared = outer
        return body

    def add_function(
        self, name: str, parameters: list[str], body: list[ast.stmt], at: Token
    ) -> None:
        arguments = ast.arguments([], list(map(ast.arg, parameters)), None, [], [], None, [])
        self.add(ast.FunctionDef(name, arguments, body, []), at)


def _is_named(tokens: Tokens) -> bool:
    return len(tokens) > 1 and tokens[1].kind == NAME


def _find_else(tokens: Tokens, start: int) -> int:
    """Return the index of the else that follows the body at an index, or else the end."""
    inner_ifs = 0
    for index in range(start, len(tokens)):
        if tokens[index].kind == NAME:
            inner_ifs += (tokens[index].text == "if") - (tokens[index].text == "else")
            if inner_ifs < 0:
                return index
    return len(tokens)


def _split_cases(tokens: Tokens) -> Iterator[tuple[Token, Tokens, Tokens]]:
    """Yield each label of a switch, with its value and the statements below it."""
    labels = [
        index
        for index, token in enumerate(tokens)
        if token.kind == NAME and token.text in ("case", "default")
    ]
    for start, end in zip(labels, [*labels[1:], len(tokens)], strict=False):
        colon = next((index for index in range(start, end) if tokens[index].text == ":"), end)
        yield tokens[start], tokens[start + 1 : colon], tokens[colon + 1 : end]

"""Translates a file of tests: each table of cases becomes a loop, and each assertion an assert."""

import ast
import re
from collections.abc import Callable

from ....system.deadline import Deadline
from ..declarations import WHOLE_MODULE, index_declarations
from ..definitions import Definition, DefinitionFinder, name_test
from ..expressions import FunctionLiteral, read_whole_function
from ..statements import split_commas
from ..tokens import TEMPLATE, TEXT, Script, Token, Tokens, get_text, split_words
from .statements import ScriptTranslator

_EQUALITY = re.compile(
    r"(to(Be|Equal|StrictEqual|BeCloseTo|MatchObject)|(assert|deep|strict|deepStrict|strictDeep)?"
    r"([eE]quals?|[sS]ame)|isEqual|eql?|is|closeTo)"
)
_TRUTHS = {
    True: split_words("assert ok true truthy isTrue isOk toBeTruthy toBeTrue"),
    False: split_words("notOk false falsy isFalse toBeFalsy toBeFalse"),
    None: split_words("null undefined isNull toBeNull toBeUndefined"),
}


class SuiteTranslator(ScriptTranslator):
    def __init__(self, script: Script, deadline: Deadline, name_default: Callable[[str], str]):
        """`name_default` gives the name by which a module's default export is known."""
        super().__init__(script, deadline)
        self._name_default = name_default
        self._finder = DefinitionFinder(script, index_declarations(script.tokens))
        self._lineages = {each[-1].tokens[0]: each for each in self._finder.walk(script.tokens)}

    def translate_file(self) -> ast.Module:
        module = super().translate_file()
        aliases = []
        for declaration in self._finder.declarations.values():
            for name in declaration.imports:
                original = name.exported
                if original in ("default", WHOLE_MODULE):
                    original = self._name_default(name.source)
                aliases.append(ast.alias(original, name.local))
        module.body.insert(0, ast.ImportFrom(None, aliases, 0))
        return module

    def add_result(self, tokens: Tokens) -> None:
        if tokens:
            self.add_expression(tokens)

    def add_expression(self, tokens: Tokens) -> None:
        tokens = tokens[get_text(tokens, 0) == "await" and len(tokens) > 1 :]
        callback = read_whole_function(tokens[-1].children) if tokens[-1].text == "(" else None
        if lineage := self._lineages.get(tokens[0]):
            self._add_definition(lineage)
        elif callback and get_text(tokens, len(tokens) - 2) in ("forEach", "map"):
            rows = self.translate(tokens[:-3])
            self._add_rows(rows, callback.parameters[:1], self.translate_body(callback), tokens[0])
        else:
            node = self.translate(tokens)
            test = _read_assertion(node)
            self.add(ast.Assert(test) if test else ast.Expr(node), tokens[0])

    def define(self, function: FunctionLiteral, at: Token) -> ast.expr:
        if function.name:
            return super().define(function, at)
        # A hook or a callback runs at about the place where it is written.
        self.block += self.translate_body(function)
        return self.translate(())

    def _add_definition(self, lineage: tuple[Definition, ...]) -> None:
        definition, at = lineage[-1], lineage[-1].tokens[0]
        if not definition.callback:
            return
        outer, self.block = self.block, []
        body = self.translate_body(definition.callback)
        if definition.is_suite:
            self.add(ast.ClassDef("", [], [], body, []), at)
        else:
            self.add_function("test", [], body, at)
            vars(self.block[-1])["title"] = name_test(lineage)
        defined, self.block = self.block, outer
        if not definition.modifiers & {"each", "for"}:
            self.block += defined
            return
        table, parameters = definition.chain.calls[0].group, definition.callback.parameters
        if table.kind == TEMPLATE:
            self._add_rows(self._read_template(table), parameters[:1], defined, at)
        else:
            is_spread = "each" in definition.modifiers
            self._add_rows(
                self.translate(table.children), parameters[: None if is_spread else 1], defined, at
            )

    def _add_rows(
        self, rows: ast.expr, parameters: Tokens, body: list[ast.stmt], at: Token
    ) -> None:
        targets = [self.bind(item[:1]) for item in split_commas(parameters)]
        target = targets[0] if len(targets) == 1 else ast.Tuple(targets, ast.Store())
        self.add(ast.For(target, rows, body, []), at)

    def _read_template(self, table: Token) -> ast.expr:
        """Read a table that has the names of its columns in its first line."""
        heading = get_text(table.children, 0)
        columns: list[ast.expr | None] = list(map(ast.Constant, re.findall(r"[\w$]+", heading)))
        cells = [self.translate(part.children) for part in table.children if part.kind != TEXT]
        starts = range(0, len(cells) - len(columns) + 1, len(columns)) if columns else ()
        return ast.List(
            [ast.Dict(columns, cells[at : at + len(columns)]) for at in starts], ast.Load()
        )


def _read_assertion(node: ast.expr) -> ast.expr | None:
    """Return the condition of expect(a).toBe(b), a.should.equal(b), t.is(a, b) and the like."""
    if isinstance(node, ast.Compare):
        return node
    operands: list[ast.expr] = []
    words: list[str] = []  # from the last to the first
    if isinstance(node, ast.Call):
        operands, node = node.args, node.func
    while isinstance(node, ast.Attribute) and words[-1:] != ["should"]:
        words.append(node.attr)
        node = node.value
    match node:
        case _ if words[-1:] == ["should"]:
            operands = [node, *operands]
        case ast.Call(func=ast.Name("expect") | ast.Attribute(attr="expect"), args=[actual, *_]):
            operands = [actual, *operands]
        case ast.Name(name):
            words.append(name)
    if not (words and operands) or "not" in words:
        return None
    if _EQUALITY.fullmatch(words[0]) and len(operands) > 1:
        return ast.Compare(operands[0], [ast.Eq()], operands[1:2])
    for truth, names in _TRUTHS.items():
        if words[0] in names:
            return (
                operands[0]
                if truth
                else ast.Compare(operands[0], [ast.Eq()], [ast.Constant(truth)])
            )
    return None

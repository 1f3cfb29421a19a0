"""Cuts a Python test file into the parts between which a test may be added."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..outline_parts import OutlinePart
from .parsing import find_first_line, normalize, parse
from .source import list_bindings
from .tokens import split_lines

_ENCODING = re.compile(r"(?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")


class PlacedStatement(NamedTuple):
    statement: ast.stmt  # an import has one name; a class stands for its header alone
    classes: tuple[ast.ClassDef, ...]  # those around it, outermost first


PythonPart = OutlinePart[PlacedStatement]


def build_outline(path: str, text: str) -> list[str] | None:
    text = normalize(text)
    module = parse(text)
    return [part.entry for part in list_parts(text, module)] if module else None


def list_parts(text: str, module: ast.Module) -> list[PythonPart]:
    parts = list(_PartCutter(text, module).cut(module.body, ()))
    # The one comment that counts: under another encoding, a comment may be code.
    encoding = _ENCODING.match(text[:1000])
    if encoding and not re.fullmatch(r"(?i)utf[-_]?8(-sig)?", encoding[1]):
        place = PlacedStatement(ast.Pass(), ())
        parts.insert(0, OutlinePart("the encoding", f"coding {encoding[1]}", 1, place))
    return parts


class _PartCutter:
    def __init__(self, text: str, module: ast.Module) -> None:
        lines = list(split_lines(text))
        self._starts = [line.line for line in lines]
        self._words = [[token.text for token in line.tokens] for line in lines]
        # How deep each statement lies stands in for its indentation, which has many spellings.
        pending: list[tuple[ast.AST, int]] = [(module, 0)]
        for node, depth in pending:
            if isinstance(node, ast.stmt):
                self._words[self._find_index(node.lineno)].append(f"<{depth}>")
            children = ast.iter_child_nodes(node)
            pending += [(child, depth + 1) for child in children if not isinstance(child, ast.expr)]

    def cut(self, body: list[ast.stmt], classes: tuple[ast.ClassDef, ...]) -> Iterator[PythonPart]:
        for are_imports, run in groupby(body, _is_sortable_import):
            if are_imports:
                parts = [part for node in run for part in _cut_import(node, classes)]
                yield from sorted(parts, key=lambda part: part.name)
                continue
            for node in run:
                if not _is_filler(node):
                    yield self._cut_statement(node, classes, is_first=node is body[0])
                if isinstance(node, ast.ClassDef):
                    yield from self.cut(node.body, (*classes, node))

    def _cut_statement(
        self, node: ast.stmt, classes: tuple[ast.ClassDef, ...], is_first: bool
    ) -> PythonPart:
        line = find_first_line(node)
        last = node.lineno if isinstance(node, ast.ClassDef) else node.end_lineno or line
        lines = self._words[self._find_index(line) : self._find_index(last) + 1]
        scope = "".join(f"{owner.name}::" for owner in classes)
        name = "a statement"
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                name = scope + node.name
            case ast.Assign([ast.Name(target)]) | ast.AnnAssign(ast.Name(target)):
                name = scope + target
            case _ if type(node).__name__ == "TypeAlias":  # Python 3.11 reads it as an assignment
                name = scope + vars(node)["name"].id
            case ast.Expr(ast.Constant(str())) if is_first:
                name = "a docstring"
        text = "\n".join([scope, name, *map(" ".join, lines)])
        return OutlinePart(name, text, line, PlacedStatement(node, classes))

    def _find_index(self, line: int) -> int:
        return bisect_right(self._starts, line) - 1


def _is_filler(node: ast.stmt) -> bool:
    match node:
        case ast.Pass():
            return True
        case ast.Expr(ast.Constant(value)):
            return value is Ellipsis
    return False


def _is_sortable_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom) and node.names[0].name != "*"


def _cut_import(node: ast.stmt, classes: tuple[ast.ClassDef, ...]) -> Iterator[PythonPart]:
    assert isinstance(node, ast.Import | ast.ImportFrom)
    for alias in node.names:
        single: ast.stmt = ast.Import([alias])
        if isinstance(node, ast.ImportFrom):
            single = ast.ImportFrom(node.module, [alias], node.level)
        ast.copy_location(single, alias)
        [(bound, origin)] = list_bindings(single)
        text = " ".join([*(owner.name for owner in classes), "import", alias.name, bound, origin])
        place = PlacedStatement(single, classes)
        yield OutlinePart(f"the import of {bound}", text, alias.lineno, place)

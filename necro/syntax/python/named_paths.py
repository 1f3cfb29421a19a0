"""Finds the paths that a file spells out, whole or in parts."""

import ast

from ..path_tails import find_path_tail
from .parsing import find_last_name
from .source import PythonSource

_JOINERS = {"Path", "PurePath", "PosixPath", "PurePosixPath", "joinpath", "glob", "iglob", "rglob"}
_WRAPPERS = {"str", "abspath", "realpath", "normpath", "resolve", "absolute", "fspath"}
_DEEPEST = 20
_LONGEST = 1000


def list_named_paths(source: PythonSource) -> set[str]:
    speller = _PathSpeller(source)
    joined: list[ast.expr] = [call for call in source.list_nodes(ast.Call) if _is_join(call)]
    joined += [node for node in source.list_nodes(ast.BinOp) if isinstance(node.op, ast.Div)]
    texts: list[ast.expr] = [*source.list_nodes(ast.BinOp), *source.list_nodes(ast.JoinedStr)]
    # The parts of a path are no paths themselves: "a.json" would match more than "golden/a.json".
    for node in joined + texts:
        speller.spell(node)
    tails = set()
    for nodes in (joined, texts, source.list_nodes(ast.Constant)):
        whole = {speller.spell(node) for node in nodes if node not in speller.parts}
        tails |= {find_path_tail(text, is_surely_path=nodes is joined) for text in whole}
    return tails - {""}


def _is_join(call: ast.Call) -> bool:
    name = find_last_name(call.func)
    if name == "join":  # not str.join, which takes one list
        return len(call.args) > 1 or any(isinstance(part, ast.Constant) for part in call.args)
    return name in _JOINERS or name in ("with_name", "with_suffix")


class _PathSpeller:
    """Writes an expression as text, with * for what only a run could tell."""

    def __init__(self, source: PythonSource) -> None:
        self.parts: set[ast.AST] = set()
        self._spelled: dict[ast.AST, str] = {}
        self._values: dict[str, ast.expr | None] = {}  # None for a name with several
        assignments = [(node.targets[0], node.value) for node in source.list_nodes(ast.Assign)]
        annotated = [(node.target, node.value) for node in source.list_nodes(ast.AnnAssign)]
        for target, value in [*assignments, *annotated]:
            if isinstance(target, ast.Name | ast.Attribute):
                name = find_last_name(target)
                self._values[name] = None if name in self._values else value
        self._values.update((node.arg, None) for node in source.list_nodes(ast.arg))

    def spell(self, node: ast.AST, depth: int = 0) -> str:
        if isinstance(node, ast.Constant):
            return node.value if isinstance(node.value, str) else "*"
        if node not in self._spelled and depth < _DEEPEST:
            self._spelled[node] = "*"  # a name may be defined by itself
            self._spelled[node] = self._spell_anew(node, depth + 1)[-_LONGEST:]
        return self._spelled.get(node, "*")

    def _spell_anew(self, node: ast.AST, depth: int) -> str:
        match node:
            case ast.Name(name) | ast.Attribute(ast.Name("self" | "cls"), name):
                if value := self._values.get(name):
                    return self.spell(value, depth)
            case ast.Attribute(value, "parent"):
                return self.spell(value, depth) + "/.."
            case ast.FormattedValue(value):
                return self.spell(value, depth)
            case ast.JoinedStr(values):
                return self._join("", values, depth)
            case ast.BinOp(left, ast.Div(), right):
                return self._join("/", [left, right], depth)
            case ast.BinOp(left, ast.Add(), right):
                return self._join("", [left, right], depth)
            case ast.BinOp(left, ast.Mod()) | ast.Call(ast.Attribute(left, "format")):
                return self._join("", [left], depth)
            case ast.Call(function, arguments):
                name = find_last_name(function)
                if isinstance(function, ast.Attribute) and (_is_join(node) or not arguments):
                    arguments = [function.value, *arguments]
                if name == "with_suffix":
                    return self._join("", arguments, depth)
                if name == "with_name":
                    return self._join("/../", arguments, depth)
                if _is_join(node) or name in _WRAPPERS:
                    return self._join("/", arguments, depth)
        return "*"

    def _join(self, separator: str, parts: list[ast.expr], depth: int) -> str:
        self.parts.update(parts)
        return separator.join(self.spell(part, depth) for part in parts)

"""Follows a name at the top of a module to what it stands for, through imports and aliases."""

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ..base import SourceTree
from ..memo import cache_on_tree
from .imports import find_target
from .parsing import FunctionNode, format_dotted, normalize, parse_what_parses
from .scopes import list_binders
from .source import list_bindings

_MOST_STEPS = 12


class Referent(NamedTuple):
    """What a name stands for. All is empty if that cannot be told."""

    outside: str = ""  # the full name of what is not the project's, such as "decimal.Decimal"
    home: "ModuleNames | None" = None  # the project's module that has it
    node: ast.AST | None = None  # a definition, or the value assigned; None for the module itself
    rest: str = ""  # the attributes then taken from that, such as "objects.all"


class ModuleNames:
    def __init__(self, tree: SourceTree, path: str, module: ast.Module) -> None:
        self.tree = tree
        self.path = path
        self.module = module
        self.binders: dict[str, list[ast.AST]] = {}
        for name, node in list_binders(module.body):
            self.binders.setdefault(name, []).append(node)

    @cached_property
    def functions(self) -> list[FunctionNode]:
        return [node for node in ast.walk(self.module) if isinstance(node, FunctionNode)]

    def resolve(self, node: ast.AST) -> Referent:
        return self.resolve_dotted(format_dotted(node))

    def resolve_dotted(self, dotted: str, steps: int = 0) -> Referent:
        first, dot, rest = dotted.partition(".")
        if not first or steps > _MOST_STEPS:
            return Referent()
        if first not in self.binders:
            for star in self.list_star_modules():
                if first in star.binders:
                    return star.resolve_dotted(dotted, steps + 1)
            return Referent(outside=f"builtins.{dotted}")
        binders = self.binders[first]
        origins = {dict(list_bindings(binder)).get(first) for binder in binders}
        if len(origins) == 1 and (origin := origins.pop()):
            return self.resolve_import(origin + dot + rest, steps)
        if len(binders) > 1:
            return Referent()
        if isinstance(binders[0], ast.Assign | ast.AnnAssign) and (value := binders[0].value):
            if not format_dotted(value).startswith(".") and format_dotted(value):
                return self.resolve_dotted(format_dotted(value) + dot + rest, steps + 1)
            return Referent(home=self, node=value, rest=rest)
        return Referent(home=self, node=binders[0], rest=rest)

    def resolve_import(self, name: str, steps: int = 0) -> Referent:
        files, rest = find_target(self.tree, self.path, name)
        if not files:
            return Referent(outside=name)
        home = read_names(self.tree, files[-1])
        if not rest:
            return Referent(home=home)
        referent = home.resolve_dotted(".".join(rest), steps + 1)
        if referent.outside.startswith("builtins.") or not any(referent):
            # It comes from compiled code, or the module chooses among several.
            return Referent(home=home, rest=".".join(rest))
        return referent

    def list_star_origins(self) -> list[str]:
        return [origin for node in self.binders.get("*", ()) for _, origin in list_bindings(node)]

    def list_star_modules(self) -> list["ModuleNames"]:
        """Return the project's modules whose names reach this one by star imports."""
        modules = [self]
        for module in modules:
            for origin in module.list_star_origins():
                for file in find_target(self.tree, module.path, origin).files[-1:]:
                    if (star := read_names(self.tree, file)) not in modules:
                        modules.append(star)
        return modules[1:]

    def list_lineage(self, cls: ast.ClassDef) -> list[Referent]:
        """Return a class and all that it inherits from, as far as the project shows."""
        lineage = [Referent(home=self, node=cls)]
        for _, home, node, _ in lineage:
            for base in node.bases if isinstance(node, ast.ClassDef) else ():
                assert home
                referent = home.resolve(base.value if isinstance(base, ast.Subscript) else base)
                if (referent := _enter_class(referent)) not in lineage:
                    lineage.append(referent)
        return lineage


def _enter_class(referent: Referent) -> Referent:
    """Turn `Outer.Inner` into the inner class."""
    if isinstance(referent.node, ast.ClassDef) and referent.rest:
        inner = dict(list_binders(referent.node.body)).get(referent.rest)
        return Referent(home=referent.home, node=inner)
    return referent


def list_members(lineage: list[Referent]) -> Iterator[tuple[ModuleNames, str, ast.AST]]:
    for _, home, node, _ in lineage:
        if home and isinstance(node, ast.ClassDef):
            yield from ((home, name, member) for name, member in list_binders(node.body))


@cache_on_tree
def read_names(tree: SourceTree, path: str) -> ModuleNames:
    return ModuleNames(tree, path, parse_what_parses(normalize(tree.read_text(path))))

"""One parsed file, with its nodes sorted by kind and its imported names spelled out."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeVar

from .parsing import format_dotted

_N = TypeVar("_N", bound=ast.AST)


class PythonSource:
    def __init__(self, path: str, module: ast.Module) -> None:
        self.path = path
        self.body = module.body
        self._nodes: dict[type, list[Any]] = defaultdict(list)
        # This is ast.walk at twice the speed, which tells over thousands of files.
        pending: list[Any] = [module]
        for node in pending:
            self._nodes[type(node)].append(node)
            for field in getattr(node, "_fields", ()):
                child = getattr(node, field, None)
                if type(child) is list:
                    pending += child
                elif field != "ctx" and isinstance(child, ast.AST):
                    pending.append(child)

    def list_nodes(self, kind: type[_N]) -> list[_N]:
        """Return the nodes of one kind, each before those inside it."""
        return self._nodes[kind]

    @cached_property
    def imports(self) -> list[tuple[str, str]]:
        """Each name that an import binds, or "*", with what it stands for, such as "..a.b"."""
        nodes = [*self.list_nodes(ast.ImportFrom), *self.list_nodes(ast.Import)]
        return [binding for node in nodes for binding in list_bindings(node)]

    @cached_property
    def aliases(self) -> dict[str, str]:
        return dict(reversed(self.imports))

    def qualify(self, node: ast.AST) -> str:
        """Return a dotted name with its import spelled out: "numpy.testing" for `np.testing`."""
        first, dot, rest = format_dotted(node).partition(".")
        return self.aliases.get(first, first) + dot + rest


def list_bindings(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Yield each name that an import statement binds, with what it stands for."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (top, top)
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (f"{node.module}." if node.module else "")
        for alias in node.names:
            yield alias.asname or alias.name, module + alias.name

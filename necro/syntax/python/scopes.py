"""Which names a statement binds, and which it takes from the module around it."""

import ast
from collections.abc import Iterable, Iterator

from .parsing import Definition, FunctionNode, list_parameters, walk_scope
from .source import list_bindings


def list_binders(statements: Iterable[ast.AST]) -> Iterator[tuple[str, ast.AST]]:
    """Yield each name that the statements bind in their own scope, with the node that does it."""
    assignments: dict[ast.AST, ast.AST] = {}
    loop_variables: set[ast.AST] = set()
    for node in walk_scope(statements):
        match node:
            case ast.Assign(targets):
                assignments.update(dict.fromkeys(targets, node))
            case ast.AnnAssign(target):
                assignments[target] = node
            case ast.comprehension(target):
                loop_variables.update(ast.walk(target))
            case ast.Name(name, ast.Store() | ast.Del()) if node not in loop_variables:
                yield name, assignments.get(node, node)
            case ast.Import() | ast.ImportFrom():
                yield from ((name, node) for name, _ in list_bindings(node))
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                yield name, node
        if isinstance(node, Definition):
            yield node.name, node


def list_free_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names that the code reads, or writes, outside the functions that it defines."""
    names = set()
    for node in walk_scope(nodes):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Global):
            names.update(node.names)
        elif isinstance(node, ast.ClassDef):
            names |= list_free_names(ast.iter_child_nodes(node))
        elif isinstance(node, FunctionNode | ast.Lambda):
            body = [node.body] if isinstance(node, ast.Lambda) else node.body
            own = {*list_parameters(node), *(name for name, _ in list_binders(body))}
            for statement in walk_scope(body):
                own -= set(statement.names if isinstance(statement, ast.Global) else ())
            names |= (list_free_names(body) - own) | list_free_names(list_header(node))
    return names


def list_header(node: Definition | ast.Lambda) -> list[ast.AST]:
    """Return what is evaluated where a function or class is defined, apart from a class's body."""
    header: list[ast.AST] = list(getattr(node, "decorator_list", ()))
    if isinstance(node, ast.ClassDef):
        return [*header, *node.bases, *node.keywords]
    return [*header, node.args, *filter(None, [getattr(node, "returns", None)])]

"""Keeps the `assert` statements of frozen files at work when PYTHONOPTIMIZE would drop them.

All other code is optimised as it is in the user's own run. pytest does the same for test modules.
"""

from __future__ import annotations

import ast
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType


def keep_in(listing: str) -> None:
    """`listing` is a file that holds the real path of each frozen file, with NULs between them."""
    with open(listing, "rb") as file:
        frozen = set(os.fsdecode(file.read()).split("\0"))
    script = os.path.realpath(sys.argv[0])
    if script in frozen and _has_assert(script):
        _restart_unoptimised()
    get_code = SourceFileLoader.get_code

    def get_armed_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if os.path.realpath(loader.path) not in frozen:
            return get_code(loader, name)
        module = _AssertExpander().visit(ast.parse(loader.get_data(loader.path), loader.path))
        code: CodeType = compile(module, loader.path, "exec", dont_inherit=True)
        return code

    SourceFileLoader.get_code = get_armed_code  # type: ignore[method-assign, assignment]


class _AssertExpander(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        arguments = [node.msg] if node.msg else []
        error = ast.Call(ast.Name("AssertionError", ast.Load()), arguments, [])
        check = ast.If(ast.UnaryOp(ast.Not(), node.test), [ast.Raise(error, None)], [])
        return ast.fix_missing_locations(ast.copy_location(check, node))


def _has_assert(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            module = ast.parse(file.read())
    except (OSError, SyntaxError, ValueError):  # Python is about to say so itself
        return False
    return any(isinstance(node, ast.Assert) for node in ast.walk(module))


def _restart_unoptimised() -> None:
    """Python compiles the main script itself, with no loader that we could stand in for."""
    del os.environ["PYTHONOPTIMIZE"]
    arguments = getattr(sys, "orig_argv", [sys.executable, *sys.argv])[1:]
    os.execv(sys.executable, [sys.executable, *arguments])

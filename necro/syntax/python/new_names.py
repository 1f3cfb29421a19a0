"""Tells whether a new name in a test file's module, or in one of its classes, hides an old one.

Each judge is given the name, the node that binds it, and all the nodes of the new statement. It
says what is wrong, or returns "".
"""

import ast
import builtins
import re
import unittest

from . import known_names as known
from .effects import is_test_function
from .namespace import list_members
from .outlined_code import OutlinedCode
from .parsing import FunctionNode
from .scopes import list_free_names, list_header
from .source import list_bindings


def judge_global(old: OutlinedCode, name: str, binder: ast.AST, new: set[ast.AST]) -> str:
    if name == "*":
        return "adds a star import"
    if known.HOOK.match(name):
        return f"adds {name}, which the test tool acts on"
    others = [node for node in old.names.binders[name] if node not in new]
    if origin := _find_origin(binder, name):
        if origin.startswith("__future__."):
            return "adds a __future__ import"
        if {_find_origin(node, name) for node in others} == {origin}:
            if any(_find_origin(node, name) for node in old.nodes):
                return ""  # such as `import os.path` beside `import os`
            others = []
    stars = old.names.list_star_modules()
    if others or any(name in module.binders for module in stars):
        return f"rebinds {name}"
    if name in old.global_names or hasattr(builtins, name):
        return f"shadows {name}"
    if not name.lower().startswith("test"):
        return f"adds {name} where tests look names up" if old.computes_globals else ""
    if not stars and any("test" in origin for origin in old.names.list_star_origins()):
        return f"may replace a test {name} from a star import"
    return _judge_expansion(name, binder, list(old.names.binders))


def judge_member(
    old: OutlinedCode, cls: ast.ClassDef, name: str, binder: ast.AST, new: set[ast.AST]
) -> str:
    if not old.is_test_class(cls):
        return f"adds {name} to {cls.name}, which is not a class of tests"
    if known.HOOK.match(name):
        return f"adds {name}, which the test tool acts on"
    family = old.list_family(cls)
    members = {other: member for _, other, member in list_members(family) if member not in new}
    if name in members:
        return f"rebinds {name}" if members[name] in cls.body else f"overrides {name}"
    bases = [base.outside for base in family if not isinstance(base.node, ast.ClassDef)]
    is_test = is_test_function(binder)
    for base in bases:
        if not known.KNOWN_BASE.match(base) and not (is_test and base.endswith("TestCase")):
            return f"may override {name} of a base class"
    is_django = any(base.startswith(("django", "rest_framework")) for base in bases)
    if hasattr(unittest.IsolatedAsyncioTestCase(), name):
        return f"overrides {name}"
    if is_django and known.DJANGO_MEMBER.match(name):
        return f"overrides {name}"
    if name in old.member_names or name in old.strings or name in _list_read_in_body(old, cls):
        return f"shadows {name}"
    if not is_test and old.computes_members(cls):
        return f"adds {name} where tests look names up"
    return _judge_expansion(name, binder, list(members))


def _find_origin(node: ast.AST, name: str) -> str | None:
    return dict(list_bindings(node)).get(name)


def _list_read_in_body(old: OutlinedCode, cls: ast.ClassDef) -> set[str]:
    """Return the names that a class's decorators and values read, where a member hides a global."""
    nodes: list[ast.AST] = []
    for node in cls.body:
        if node not in old.new:
            nodes += list_header(node) if isinstance(node, FunctionNode) else [node]
    return list_free_names(nodes)


def _judge_expansion(name: str, binder: ast.AST, others: list[str]) -> str:
    """A decorator such as ddt's makes test_a_1 out of test_a."""
    is_decorated = any("mark" not in ast.unparse(d) for d in getattr(binder, "decorator_list", ()))
    clashes = (other for other in others if re.match(rf"{name}_\d", other))
    return f"may replace {clash}" if is_decorated and (clash := next(clashes, "")) else ""

"""Tells whether a new fixture would reach tests that were there before it."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import known_names as known
from .imports import list_folders_above
from .namespace import ModuleNames, read_names
from .parsing import FunctionNode, find_nodes, list_parameters, list_strings

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$")
UNKNOWN_NAME = "?"


class FixtureOptions(NamedTuple):
    name: str  # empty where it goes by the name that it is bound to
    is_autouse: bool  # or that cannot be ruled out


def find_fixture(names: ModuleNames, node: ast.AST | None) -> FixtureOptions | None:
    """Return None unless a function, or a value, is a fixture."""
    for decorator in getattr(node, "decorator_list", [node] if isinstance(node, ast.Call) else []):
        calls = []
        while isinstance(decorator, ast.Call):
            calls.append(decorator)
            decorator = decorator.func
        outside, home, value, _ = names.resolve(decorator)
        if home and isinstance(value, ast.Call) and re.search(r"\bfixture\b", ast.unparse(value)):
            return FixtureOptions(UNKNOWN_NAME, True)
        if not known.FIXTURE.match(outside):
            continue
        options = {word.arg: word.value for call in calls for word in call.keywords}
        name = getattr(options.get("name", ast.Constant("")), "value", None)
        is_autouse = getattr(options.get("autouse", ast.Constant(False)), "value", True)
        # A scope that is a function is called at collection.
        is_unsure = None in options or not isinstance(options.get("scope"), ast.Constant | None)
        is_unsure = is_unsure or any(call.args for call in calls)
        name = name if isinstance(name, str) else UNKNOWN_NAME
        return FixtureOptions(name, bool(is_autouse or is_unsure))
    return None


def list_requested(nodes: Iterable[ast.AST]) -> set[str]:
    """Return every name by which the code may ask for a fixture."""
    nodes = list(nodes)
    requested = {node.arg for node in find_nodes(nodes, ast.arg)}
    return requested | {text for text in list_strings(nodes) if text.isidentifier()}


def may_override(names: ModuleNames, fixture: str, outlined: list[ast.AST], own: ast.AST) -> bool:
    """Tell whether the outlined code, or a fixture that it may use, knows one of this name."""
    if fixture == UNKNOWN_NAME or fixture in list_requested(outlined):
        return True
    if known.PYTEST_FIXTURE.match(fixture) or known.PLUGIN_FIXTURE.match(fixture):
        return True
    if known.PLUGIN_INPUT.match(fixture) and _uses_plugin(names, outlined):
        return True
    functions = [(names, node) for node in outlined if isinstance(node, FunctionNode)]
    for home, function in [*functions, *_list_shared_functions(names, fixture)]:
        if function is own:
            continue
        if found := find_fixture(home, function):
            if fixture in (found.name or function.name, *list_requested([function])):
                return True
        elif function.name.startswith(("test", "pytest_")) and fixture in list_requested(
            [function]
        ):
            return True
    settings = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "pytest.toml")
    paths = (path for name in settings for path in names.tree.paths_by_name.get(name, ()))
    used = (names.tree.read_text(path).partition("usefixtures")[2][:500] for path in paths)
    return any(fixture in re.findall(r"\w+", text) for text in used)


def _uses_plugin(names: ModuleNames, outlined: list[ast.AST]) -> bool:
    """Tell whether the outlined code takes a fixture that is neither the project's nor pytest's."""
    shared = [function for _, function in _list_shared_functions(names, "fixture")]
    functions = [node for node in [*outlined, *shared] if isinstance(node, FunctionNode)]
    given = {"self", "cls", *(function.name for function in functions)}
    for function in functions:
        decorators = " ".join(map(ast.unparse, function.decorator_list))
        if function.name.startswith("test") or "fixture" in decorators:
            asked = set(list_parameters(function)) - given - set(re.findall(r"\w+", decorators))
            if not all(map(known.PYTEST_FIXTURE.match, asked)):
                return True
    return False


def _list_shared_functions(
    names: ModuleNames, word: str
) -> Iterator[tuple[ModuleNames, FunctionNode]]:
    """Yield the functions of each file with this word that may give the module fixtures or tests.

    A plugin can be named in many places, so only other tests and their conftest.py are left out.
    """
    above = list_folders_above(posixpath.dirname(names.path))
    stars = {module.path for module in names.list_star_modules()}
    for path in names.tree.paths:
        folder, name = posixpath.split(path)
        is_for_others = _TEST_FILE.search(path) or (name == "conftest.py" and folder not in above)
        if path.endswith(".py") and path != names.path and (path in stars or not is_for_others):
            if word not in names.tree.read_text(path):
                continue
            home = read_names(names.tree, path)
            yield from ((home, function) for function in home.functions)

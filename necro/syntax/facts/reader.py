"""Gives the facts of one file. Neither function raises anything but OutOfTime."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...system.deadline import Deadline
from ..python.parsing import find_last_name, normalize, parse
from . import signs
from .literals import list_nodes
from .lookups import LookupFinder
from .records import UNREAD, Sign, SourceFacts, SuiteFacts

UNREAD_SOURCE = SourceFacts(signs=(Sign(UNREAD, 1),))
_WAYS_TO_SEE_CALLERS = (
    "frame",
    "stack",
    "argv",
    "environ",
    "getenv",
    ".env",
    "getState",
    "sys.modules",
)
_LOADERS = ("import_module", "__import__", "importorskip", "require", "import", "run_path")


def read_source(path: str, text: str, deadline: Deadline) -> SourceFacts:
    text = normalize(text)
    has_runner = any(word in text for word in signs.RUNNER_WORDS)
    finder = LookupFinder(deadline, has_runner)
    try:
        module, comments = _parse(path, text, deadline)
        lookups = finder.find(module)
        found = (*signs.find_signs(finder.nodes, has_runner), *signs.find_admissions(comments))
    except RecursionError:
        return UNREAD_SOURCE
    sees_callers = any(word in text for word in _WAYS_TO_SEE_CALLERS)
    return SourceFacts(_list_imports(path, finder.nodes), lookups, found, sees_callers)


def read_suite(path: str, text: str, deadline: Deadline) -> SuiteFacts:
    from .examples import ExampleFinder  # most checks find the tests in the cache

    finder = ExampleFinder(deadline)
    imports: tuple[str, ...] = ()
    try:
        module, _ = _parse(path, normalize(text), deadline)
        imports = _list_imports(path, list_nodes([module]))
        finder.follow(module.body, {})
    except RecursionError:
        pass  # what was found so far still holds
    return SuiteFacts(imports, tuple(dict.fromkeys(finder.tests)), tuple(finder.examples))


def _parse(path: str, text: str, deadline: Deadline) -> tuple[ast.Module, list[tuple[int, str]]]:
    """Return a file's tree, and its comments with their lines."""
    lines = enumerate(text.split("\n"), 1)
    comments = [(number, line.partition("#")[2]) for number, line in lines if "#" in line]
    return parse(text) or ast.Module([], []), comments


def _list_imports(path: str, nodes: Iterable[Any]) -> tuple[str, ...]:
    return tuple(sorted(set(_find_imports(path, nodes))))


def _find_imports(path: str, nodes: Iterable[Any]) -> Iterator[str]:
    """Yield the end of each imported module's path. One that starts with "/" is the whole path."""
    for node in nodes:
        kind = type(node)
        if kind is ast.Import:
            yield from (alias.name.replace(".", "/") for alias in node.names)
        elif kind is ast.ImportFrom:
            module = (node.module or "").replace(".", "/")
            if node.level:
                module = posixpath.normpath(f"/{path}/{'../' * node.level}{module}")
            yield module
            yield from (posixpath.join(module, alias.name) for alias in node.names)
        elif kind is ast.Call and node.args and find_last_name(node.func) in _LOADERS:
            name = getattr(node.args[0], "value", None)
            if isinstance(name, str):
                yield _locate(path, name)


def _locate(importer: str, name: str) -> str:
    name = re.sub(r"(/index)?\.([cm]?[jt]sx?|py)$|/index$", "", name)
    if importer.endswith(".py"):
        return name.replace(".", "/").strip("/")
    if name.startswith("."):
        return posixpath.normpath(f"/{importer}/../{name}")
    return re.sub(r"^[@~#$]\w*/", "", name)  # an alias, such as "@/tax"

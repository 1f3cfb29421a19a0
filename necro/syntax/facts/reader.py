"""Gives the facts of one file. Neither function raises anything but OutOfTime."""

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import partial

from ...system.deadline import Deadline
from ..python.parsing import find_last_name, normalize, parse
from . import signs
from .literals import NodesByKind, list_nodes, sort_nodes
from .lookups import LookupFinder
from .records import UNREAD, Sign, SourceFacts, SuiteFacts

UNREAD_SOURCE = SourceFacts(signs=(Sign(UNREAD, 1),))
_WAYS_TO_SEE_CALLERS = ("_getframe", "currentframe", ".stack", "_stack(", ".argv", "CURRENT_TEST")
_LOADERS = ("import_module", "__import__", "importorskip", "require", "import", "run_path")


def read_source(path: str, text: str, deadline: Deadline) -> SourceFacts:
    text = normalize(text)
    has_runner = any(word in text for word in signs.RUNNER_WORDS)
    finder = LookupFinder(deadline, has_runner)
    try:
        module, comments = _parse_source(path, text, deadline)
        lookups = finder.find(module)
        comments = sorted([*comments, *_list_docstrings(finder.nodes)])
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
        module = _parse_suite(path, normalize(text), deadline)
        imports = _list_imports(path, sort_nodes(list_nodes([module])))
        finder.follow(module.body, {})
    except RecursionError:
        pass  # what was found so far still holds
    return SuiteFacts(imports, tuple(dict.fromkeys(finder.tests)), tuple(finder.examples))


def _parse_source(
    path: str, text: str, deadline: Deadline
) -> tuple[ast.Module, list[tuple[int, str]]]:
    """Return a file's tree, and its comments with their lines."""
    if path.endswith(".py"):
        lines = enumerate(text.split("\n"), 1)
        comments = [(number, line.partition("#")[2]) for number, line in lines if "#" in line]
        return parse(text) or ast.Module([], []), comments
    from ..javascript.scanner import scan
    from ..javascript.translation.statements import ScriptTranslator

    script = scan(path, text)
    translator = ScriptTranslator(
        script, deadline, _name_default(path, f"./{posixpath.basename(path)}")
    )
    comments = [
        (script.find_line(each.start), script.quote([each]).strip("/")) for each in script.comments
    ]
    return translator.translate_file(), comments


def _parse_suite(path: str, text: str, deadline: Deadline) -> ast.Module:
    if path.endswith(".py"):
        return parse(text) or ast.Module([], [])
    from ..javascript.scanner import scan
    from ..javascript.translation.suites import SuiteTranslator

    return SuiteTranslator(
        scan(path, text), deadline, partial(_name_default, path)
    ).translate_file()


def _name_default(importer: str, module: str) -> str:
    """Return a name for a module's default export, which each importer may call what it likes."""
    return f"<default of {posixpath.basename(_locate(importer, module))}>"


def _list_docstrings(nodes: NodesByKind) -> Iterator[tuple[int, str]]:
    for node in nodes[ast.Expr]:
        if isinstance(text := getattr(node.value, "value", None), str):
            yield node.lineno, text


def _list_imports(path: str, nodes: NodesByKind) -> tuple[str, ...]:
    """Return the end of each imported module's path. One that starts with "/" is the whole path."""
    imports = {alias.name.replace(".", "/") for node in nodes[ast.Import] for alias in node.names}
    for node in nodes[ast.ImportFrom]:
        module = (node.module or "").replace(".", "/")
        if node.level:
            module = posixpath.normpath(f"/{path}/{'../' * node.level}{module}")
        if module:
            imports.update([module], (posixpath.join(module, alias.name) for alias in node.names))
    for node in nodes[ast.Call]:
        name = getattr(node.args[0], "value", None) if node.args else None
        if isinstance(name, str) and find_last_name(node.func) in _LOADERS:
            imports.add(_locate(path, name))
    return tuple(sorted(imports))


def _locate(importer: str, name: str) -> str:
    name = re.sub(r"(/index)?\.([cm]?[jt]sx?|py)$|/index$", "", name)
    if importer.endswith(".py"):
        return name.replace(".", "/").strip("/")
    if name.startswith("."):
        return posixpath.normpath(f"/{importer}/../{name}")
    return re.sub(r"^[@~#$]\w*/", "", name)  # an alias, such as "@/tax"

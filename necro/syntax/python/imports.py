"""Finds the project files that imports stand for, without knowing the path that Python will use."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from ..base import SourceTree
from ..memo import cache_on_tree
from .parsing import (
    Definition,
    find_last_name,
    format_dotted,
    list_strings,
    normalize,
    parse_what_parses,
    walk_scope,
)
from .source import PythonSource, list_bindings

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
_SOURCE_FOLDERS = ("", "src", "lib")
_MOST_PARTS = 30  # of a dotted name
_MOST_RE_EXPORTS = 50


class ImportTarget(NamedTuple):
    files: list[str]  # each package's __init__.py on the way, and the module last
    rest: list[str]  # what the dotted name goes on to ask of that module


def list_imported_files(tree: SourceTree, source: PythonSource) -> set[str]:
    names = {name for _, name in source.imports}
    names.update(alias.name for node in source.list_nodes(ast.Import) for alias in node.names)
    # What the file takes from `import helpers` shows which helpers.py it means.
    plain = {alias for alias, name in source.imports if "." not in name}
    for node in source.list_nodes(ast.Attribute):
        if isinstance(node.value, ast.Name) and node.value.id in plain:
            names.add(source.qualify(node))
    names.update(_list_imports_by_string(source))
    files = {file for name in names for file in find_target(tree, source.path, name).files}
    return files - {source.path}


def _list_imports_by_string(source: PythonSource) -> Iterator[str]:
    for node in walk_scope(source.body if _names_plugins(source) else ()):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr):
            names = (format_dotted(part) for part in ast.walk(node))
            if "pytest_plugins" in names:
                yield from ",".join(list_strings([node])).replace(" ", "").split(",")
    for call in source.list_nodes(ast.Call):
        if find_last_name(call.func) in ("import_module", "__import__", "importorskip"):
            arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
            if arguments and isinstance(arguments[0], ast.Constant):
                name, package = str(arguments[0].value), list_strings(arguments[1:2])
                if package and re.match(r"\.\w", name):
                    name = package[0] + name
                yield name


def _names_plugins(source: PythonSource) -> bool:
    return any(node.id == "pytest_plugins" for node in source.list_nodes(ast.Name))


def find_target(tree: SourceTree, importer: str, name: str) -> ImportTarget:
    """Follow a dotted name, such as "shop.tax.RATE" or "..tax.RATE", as far as files go."""
    return _find_target(tree, posixpath.dirname(importer), name)


@cache_on_tree
def _find_target(tree: SourceTree, folder: str, name: str) -> ImportTarget:
    parts = name.lstrip(".").split(".")[:_MOST_PARTS]
    if level := len(name) - len(name.lstrip(".")):
        above = list_folders_above(folder)
        if level > len(above):
            return ImportTarget([], parts)
        files, rest = _descend(tree, above[level - 1], parts)
        return ImportTarget(_list_packages(tree, above[level - 1]) + files, rest)
    is_standard = parts[0] in sys.stdlib_module_names
    if not is_standard:
        for base in _list_sure_bases(tree, folder):
            if (target := _descend(tree, base, parts)).files:
                return target
    # Settings or code may put any folder on the path. But a name alone may be chance, so the file
    # must also have what is asked of it.
    bases = _index_bases(tree).get(parts[0], ())
    for base in sorted(bases, key=lambda base: (-_count_shared_folders(base, folder), base)):
        is_package = posixpath.join(base, "__init__.py") in _index_files(tree)
        is_near = base in list_folders_above(folder)
        if (is_package and not (is_near and "test" in base)) or (is_standard and base != folder):
            continue
        target = _descend(tree, base, parts)
        if target.files and _has_what_is_asked(tree, base, parts, target):
            return target
    return ImportTarget([], parts)


def _has_what_is_asked(tree: SourceTree, base: str, parts: list[str], target: ImportTarget) -> bool:
    if len(parts) - len(target.rest) > 1:
        return True
    if target.rest and target.rest != ["*"]:
        origin = read_top_names(tree, target.files[-1]).get(target.rest[0])
        if origin == "" or (origin and origin.startswith(".")):
            return True
        if origin and origin.startswith(f"{parts[0]}.") and origin.count(".") > 1:
            return len(_descend(tree, base, origin.split(".")).files) > 1
    # A package of a monorepo is named after its folder.
    project = re.sub(r"/(src|lib)$", "", base)
    is_named_so = posixpath.basename(project).replace("-", "_") in parts[0]
    return is_named_so and _is_project(tree, project)


def _descend(tree: SourceTree, base: str, parts: list[str]) -> ImportTarget:
    known, files, rest = _index_files(tree), [], parts
    for count, part in enumerate(parts, 1):
        base = posixpath.join(base, part)
        if f"{base}/__init__.py" in known:
            files.append(f"{base}/__init__.py")
            rest = parts[count:]
        elif f"{base}.py" in known:
            return ImportTarget([*files, f"{base}.py"], parts[count:])
    return ImportTarget(files, rest)


def _list_packages(tree: SourceTree, folder: str) -> list[str]:
    """Return the __init__.py of a folder and of the packages around it, outermost first."""
    files: list[str] = []
    for above in list_folders_above(folder):
        if (file := posixpath.join(above, "__init__.py")) not in _index_files(tree):
            break
        files.insert(0, file)
    return files


@cache_on_tree
def _list_sure_bases(tree: SourceTree, folder: str) -> list[str]:
    """Return the folders that are on the path when a file in this folder runs, nearest first."""
    above = list_folders_above(folder)
    bases = above[len(_list_packages(tree, folder)) :][:1]
    for project in above:
        if not project or _is_project(tree, project):
            bases += [posixpath.join(project, name).rstrip("/") for name in _SOURCE_FOLDERS]
    return [base for base in bases if base in above or not _list_packages(tree, base)]


def _is_project(tree: SourceTree, folder: str) -> bool:
    paths = (path for name in _PROJECT_FILES for path in tree.paths_by_name.get(name, ()))
    return any(posixpath.dirname(path) == folder for path in paths)


def _count_shared_folders(one: str, other: str) -> int:
    return len(set(list_folders_above(one)) & set(list_folders_above(other)))


def list_folders_above(folder: str) -> list[str]:
    """Return a folder and each one around it. The last is the root, ""."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:count]) for count in range(len(parts), -1, -1)]


@cache_on_tree
def _index_files(tree: SourceTree) -> frozenset[str]:
    return frozenset(path for path in tree.paths if path.endswith(".py"))


@cache_on_tree
def _index_bases(tree: SourceTree) -> dict[str, set[str]]:
    """Return, for each name, the folders that hold a module or a package of that name."""
    bases: dict[str, set[str]] = {}
    for path in _index_files(tree):
        for module in list_folders_above(path.removesuffix(".py"))[:-1]:
            base, _, name = module.rpartition("/")
            bases.setdefault(name, set()).add(base)
    return bases


@cache_on_tree
def read_top_names(tree: SourceTree, path: str) -> dict[str, str]:
    """Return a module's names, each with where it is imported from, or "" if it is defined there.

    A star import is there under its own dotted name, such as ".base.*".
    """
    names = {}
    for node in walk_scope(parse_what_parses(normalize(tree.read_text(path))).body):
        for alias, origin in list_bindings(node):
            names[origin if alias == "*" else alias] = origin
        if isinstance(node, Definition):
            names[node.name] = ""
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names[node.id] = ""
    return names


def find_definition(
    tree: SourceTree, source: PythonSource, node: ast.AST
) -> tuple[str, str] | None:
    """Return the project file that defines an imported name, and the name that it has there."""
    dotted = format_dotted(node)
    if dotted.partition(".")[0] in source.aliases:
        pending = [(source.path, source.qualify(node))]
    else:
        stars = (origin for alias, origin in source.imports if alias == "*")
        pending = [(source.path, origin[:-1] + dotted) for origin in stars]
    for _ in range(_MOST_RE_EXPORTS):
        if not pending:
            break
        files, rest = find_target(tree, *pending.pop(0))
        if not files or not rest:
            continue
        names = read_top_names(tree, files[-1])
        if names.get(rest[0]) == "":
            return files[-1], rest[0]
        if rest[0] in names:
            pending.append((files[-1], ".".join([names[rest[0]], *rest[1:]])))
        else:
            stars = (name for name in names if name.endswith("*"))
            pending += [(files[-1], origin[:-1] + ".".join(rest)) for origin in stars]
    return None

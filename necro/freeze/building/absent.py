"""Tells from a failed run which packages may lack a build that the tests would load."""

import re

from ..propose import packages
from ..propose.file_index import FileIndex, find_nearest, join, make_relative, walk_up

_MISSING_IN_PYTHON = re.compile(
    r"(?:No module named|cannot import name) '([\w.]+)'|([\w.-]+\.(?:so|dylib)): cannot open"
)
_MISSING_IN_NODE = re.compile(
    r"(?:(?:Cannot|Could not) (?:find|locate) (?:module|package)"
    r"|Failed to (?:load url|resolve (?:import|entry for package))) ['\"]?([^\s'\"]+)"
)
_BUILT_PATH = re.compile(r"(^|/)(dist|build|lib|out|cjs|esm|generated|gen)(/|$)")
_BUILD_INPUTS = (".c", ".cc", ".cpp", ".pyx", ".rs", ".f90", ".proto")
_PYTHON_MANIFESTS = ("setup.py", "pyproject.toml", "Makefile")


def list_packages_to_build(index: FileIndex, cwd: str, errors: str) -> list[str]:
    """Return their folders. A module that is yet to be written, or installed, points to none."""
    folders = []
    for module, library in set(_MISSING_IN_PYTHON.findall(errors)):
        manifests = index.find_folders_with(*_PYTHON_MANIFESTS)
        folder = find_nearest(join(cwd, "any"), manifests) or ""
        if library or _is_named_by_build(index, folder, module.rpartition(".")[2]):
            folders.append(folder)
    members = packages.list_members(index, packages.find_workspace(index, cwd))
    for missing in set(_MISSING_IN_NODE.findall(errors)):
        path = missing.removeprefix("file://").removeprefix(f"{index.root}/")
        named = [member for member in members if _is_in_member(index, path, member)]
        if named:
            folders += named
        elif _BUILT_PATH.search(path) and _is_own_path(missing):
            folders.append(packages.find_package(index, cwd))
    return _add_dependencies(index, folders, members)


def _add_dependencies(index: FileIndex, folders: list[str], members: list[str]) -> list[str]:
    """Return the packages with the workspace's others that they need, as their builds may."""
    by_name = {
        str(index.read_field(join(each, packages.MANIFEST), "name")): each for each in members
    }
    found: set[str] = set()
    waiting = set(folders)
    while waiting:
        folder = waiting.pop()
        found.add(folder)
        if folder in members:
            needed = by_name.keys() & packages.list_dependencies(index, folder)
            waiting |= {by_name[name] for name in needed} - found
    return sorted(found)


def _is_named_by_build(index: FileIndex, folder: str, module: str) -> bool:
    """Tell whether a file that is compiled, or one that says how, has a module's name."""
    inputs = index.list_under(folder, _BUILD_INPUTS)
    if not inputs:
        return False
    texts = [make_relative(path, folder) for path in inputs]
    texts += (
        index.read_text(join(folder, name)) for name in ("setup.py", "Cargo.toml", "Makefile")
    )
    manifest = join(folder, "pyproject.toml")
    texts += (str(index.read_field(manifest, "tool", tool)) for tool in ("maturin", "setuptools"))
    stem = re.escape(re.sub(r"_pb2\w*$", "", module))
    return bool(re.search(rf"\b{stem}\b", "\n".join(texts)))


def _is_in_member(index: FileIndex, path: str, member: str) -> bool:
    name = index.read_field(join(member, packages.MANIFEST), "name")
    imported = path.rpartition("node_modules/")[2]
    if f"{imported}/".startswith(f"{name}/"):
        return True
    return member in walk_up(path) and bool(_BUILT_PATH.search(make_relative(path, member)))


def _is_own_path(missing: str) -> bool:
    return missing.startswith((".", "/", "file:")) and "node_modules/" not in missing

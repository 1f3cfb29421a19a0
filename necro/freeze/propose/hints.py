"""Advice for the user on how to set a project up, for when its tests cannot run."""

import os
from collections.abc import Iterator

from .. import virtualenv
from . import packages, scope, trace
from .file_index import FileIndex, deduplicate, join, walk_up

_MAX_HINTS = 2
_OTHER_VIRTUALENVS = ("env", ".env", "ENV", "virtualenv", ".virtualenv")
_INSTALLS = {
    "uv.lock": "uv sync",
    "poetry.lock": "poetry install",
    "Pipfile.lock": "pipenv install --dev",
}


def find_hints(index: FileIndex, run: str, cwd: str) -> tuple[str, ...]:
    hints: list[str] = []
    for language, folder in scope.group_arguments(trace.follow(index, run, cwd)):
        if language == "python":
            hints += _find_python_hints(index, folder)
        elif language == "node":
            hints += _find_node_hints(index, folder)
    return deduplicate(hints)[:_MAX_HINTS]


def _find_node_hints(index: FileIndex, cwd: str) -> Iterator[str]:
    if not all(_is_installed(index, cwd, name) for name in packages.list_dependencies(index, cwd)):
        where = f" in {cwd}" if cwd else ""
        manager = packages.detect_manager(index, cwd)
        yield f"Some packages are not installed: run {manager} install{where}."


def _is_installed(index: FileIndex, cwd: str, package: str) -> bool:
    for folder in (cwd, *walk_up(cwd)):
        for name in (f"node_modules/{package}", ".pnp.cjs"):
            if os.path.exists(index.root / folder / name):
                return True
    return False


def _find_python_hints(index: FileIndex, cwd: str) -> Iterator[str]:
    if usable := virtualenv.find(index.root, cwd, index.list_under("")):
        if not any(usable.glob("lib/*/site-packages/pytest")):
            yield f"If the tests need pytest or other packages, install them in {usable.name}."
        return
    for folder in (cwd, *walk_up(cwd)):
        for name in (*virtualenv.NAMES, *_OTHER_VIRTUALENVS):
            path = join(folder, name)
            if os.path.isfile(index.root / path / "pyvenv.cfg"):
                yield f"The virtualenv {path} was not used: {_explain_unused(index, path, name)}."
                return
    if lockfile := index.find_name_upwards(cwd, _INSTALLS):
        yield f"If the tests lack packages, run {_INSTALLS[lockfile]}."
    elif _has_dependencies(index, cwd):
        yield (
            "If the tests lack packages, install them in a .venv, "
            "or activate your virtualenv before you start your agent."
        )


def _explain_unused(index: FileIndex, path: str, name: str) -> str:
    if name not in virtualenv.NAMES:
        return "activate it before you start your agent, or make one named .venv"
    if index.is_folder(path):
        return f"git tracks it. Run git rm -r --cached {path}"
    return "its Python is gone. Make it again"


def _has_dependencies(index: FileIndex, cwd: str) -> bool:
    manifest = join(cwd, "pyproject.toml")
    return bool(
        index.has(join(cwd, "requirements.txt"))
        or index.read_field(manifest, "project", "dependencies")
        or index.read_field(manifest, "dependency-groups")
    )

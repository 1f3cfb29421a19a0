"""What to do about a project that is not set up for its tests, for when they cannot run."""

import os
from collections.abc import Iterator

from .. import virtualenv
from . import packages, trace
from . import scope as fit
from .file_index import FileIndex, above, join, unique

_OTHER_VIRTUALENVS = ("env", ".env", "ENV", "virtualenv", ".virtualenv")
_INSTALLS = {
    "uv.lock": "uv sync",
    "poetry.lock": "poetry install",
    "Pipfile.lock": "pipenv install --dev",
}


def for_command(layout: FileIndex, run: str, cwd: str) -> tuple[str, ...]:
    finders = {"python": _python, "node": _node}
    places = fit.languages(trace.follow(layout, run, cwd))
    found = (finders[name](layout, folder) for name, folder in places if name in finders)
    return unique(hint for hints in found for hint in hints)[:2]


def _node(layout: FileIndex, cwd: str) -> Iterator[str]:
    def is_installed(name: str) -> bool:
        places = (f"node_modules/{name}", ".pnp.cjs")
        return any(os.path.exists(layout.root / f / p) for f in (cwd, *above(cwd)) for p in places)

    manifest = join(cwd, packages.MANIFEST)
    needs = [*layout.table(manifest, "dependencies"), *layout.table(manifest, "devDependencies")]
    if not all(map(is_installed, needs)):
        where = f" in {cwd}" if cwd else ""
        manager = packages.manager_of(layout, cwd)
        yield f"Some packages are not installed: run {manager} install{where}."


def _python(layout: FileIndex, cwd: str) -> Iterator[str]:
    folders = (cwd, *above(cwd))
    if own := virtualenv.find(layout.root, cwd, layout.under("")):
        if not any(own.glob("lib/*/site-packages/pytest")):
            yield f"If the tests need pytest or other packages, install them in {own.name}."
        return
    for folder in folders:
        for name in (*virtualenv.NAMES, *_OTHER_VIRTUALENVS):
            if os.path.isfile(layout.root / (path := join(folder, name)) / "pyvenv.cfg"):
                yield f"The virtualenv {path} was not used: {_why_unused(layout, path, name)}."
                return
    locked = (how for f in folders for name, how in _INSTALLS.items() if layout.has(join(f, name)))
    if install := next(locked, None):
        yield f"If the tests lack packages, run {install}."
    elif _declares_packages(layout, cwd):
        yield (
            "If the tests lack packages, install them in a .venv, "
            "or activate your virtualenv before you start Hermes."
        )


def _why_unused(layout: FileIndex, path: str, name: str) -> str:
    if name not in virtualenv.NAMES:
        return "activate it before you start Hermes, or make one named .venv"
    if layout.is_folder(path):
        return f"git tracks it. Run git rm -r --cached {path}"
    return "its Python is gone. Make it again"


def _declares_packages(layout: FileIndex, cwd: str) -> bool:
    manifest = join(cwd, "pyproject.toml")
    return layout.has(join(cwd, "requirements.txt")) or any(
        layout.field(manifest, *keys)
        for keys in (("project", "dependencies"), ("dependency-groups",))
    )

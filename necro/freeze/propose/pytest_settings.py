"""Where pytest and unittest look for settings, and what a project's settings say."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from ...contracts.patterns import escape_path
from . import python_imports
from .file_index import FileIndex, above, join, resolve, strings, within

_PLACES = (  # in the order that pytest tries them
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool", "pytest", "ini_options"),
    ("pyproject.toml", "tool", "pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)
OWN_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PINS = (*OWN_FILES, "pyproject.toml#tool.pytest", "tox.ini#[pytest]", "setup.cfg#[tool:pytest]")
_COVERAGE_PINS = (
    ".coveragerc",
    "pyproject.toml#tool.coverage",
    "setup.cfg#[coverage:run]",
    "setup.cfg#[coverage:report]",
    "tox.ini#[coverage:run]",
    "tox.ini#[coverage:report]",
)


def read(layout: FileIndex, folder: str) -> dict[str, Any] | None:
    """The settings that a folder holds, or None if pytest would go on to the folder above."""
    for name, *keys in _PLACES:
        path = join(folder, name)
        if isinstance(settings := layout.field(path, *keys), dict):
            return settings
        if name in OWN_FILES and layout.has(path):
            return {}
    return None


def options(layout: FileIndex, folder: str, arguments: Sequence[str] = ()) -> list[str]:
    """The words of addopts and the command, with each --flag=value split in two."""
    words = (*strings((read(layout, folder) or {}).get("addopts")), *arguments)
    return [part.strip("'\"") for word in words for part in word.split("=", 1)]


def values_of(flag: str, words: Sequence[str]) -> list[str]:
    return [value for word, value in pairwise(words) if word == flag]


def pytest_pins(layout: FileIndex, cwd: str, arguments: Sequence[str] = ()) -> list[str]:
    found = []
    for folder in (cwd, *above(cwd)):
        found += [within(folder, pin) for pin in _PINS]
        found.append(within(folder, "**/conftest.py" if folder == cwd else "conftest.py"))
        if read(layout, folder) is not None:
            break
    words = options(layout, cwd, arguments)
    if "--cov" in words:
        found += coverage_pins(layout, cwd)
    found += _on_the_path(layout, cwd, "sitecustomize*", "*.dist-info/entry_points.txt")
    return [*found, within(cwd, "pytest.py"), *map(escape_path, _plugins(layout, cwd, words))]


def unittest_pins(layout: FileIndex, cwd: str, arguments: Sequence[str] = ()) -> list[str]:
    return [within(cwd, "unittest.py"), *_on_the_path(layout, cwd, "sitecustomize*")]


def coverage_pins(layout: FileIndex, cwd: str, arguments: Sequence[str] = ()) -> list[str]:
    return [within(cwd, pin) for pin in _COVERAGE_PINS]


def _on_the_path(layout: FileIndex, cwd: str, *names: str) -> list[str]:
    """Pins for what Python or pytest loads unasked from a folder that it imports from."""
    folders = [cwd, join(cwd, "src")] if python_imports.has_src(layout, cwd) else [cwd]
    return [within(folder, name) for folder in folders for name in names]


def _plugins(layout: FileIndex, cwd: str, words: list[str]) -> Iterator[str]:
    """The project's own modules that -p or the top conftest.py has pytest load."""
    names = values_of("-p", words)
    for conftest in ("conftest.py", "tests/conftest.py"):
        text = layout.text(join(cwd, conftest))
        if listed := re.search(r"^pytest_plugins\b[^=\n]*= *([\[(][^\])]*|.*)", text, re.MULTILINE):
            names += re.findall(r"""["']([\w.]+)["']""", listed[1])
    # A project that is itself a plugin loads its product this way.
    product = str(layout.table(join(cwd, "pyproject.toml"), "project", "entry-points", "pytest11"))
    for name in names:
        path = resolve(cwd, name.replace(".", "/") + ".py") or ""
        if layout.has(path) and name not in product and not name.startswith("pytest_"):
            yield path

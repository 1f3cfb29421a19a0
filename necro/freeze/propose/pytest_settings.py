"""Where pytest and unittest look for settings, and what a project's settings say."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from ...contracts.patterns import escape_path
from . import python_imports
from .file_index import FileIndex, join, join_pattern, resolve, to_strings, walk_up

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


def read_settings(index: FileIndex, folder: str) -> dict[str, Any] | None:
    """Return the settings that a folder holds, or None if pytest would go on to the one above."""
    for name, *keys in _PLACES:
        path = join(folder, name)
        settings = index.read_field(path, *keys)
        if isinstance(settings, dict):
            return settings
        if name in OWN_FILES and index.has(path):
            return {}
    return None


def list_options(index: FileIndex, folder: str, arguments: Sequence[str] = ()) -> list[str]:
    """Return the words of addopts and the command, with each --flag=value split in two."""
    settings = read_settings(index, folder) or {}
    words = (*to_strings(settings.get("addopts")), *arguments)
    return [part.strip("'\"") for word in words for part in word.split("=", 1)]


def find_values(flag: str, options: Sequence[str]) -> list[str]:
    return [value for option, value in pairwise(options) if option == flag]


def list_pytest_pins(index: FileIndex, cwd: str, arguments: Sequence[str]) -> list[str]:
    pins = []
    for folder in (cwd, *walk_up(cwd)):
        conftest = "**/conftest.py" if folder == cwd else "conftest.py"
        pins += [join_pattern(folder, pin) for pin in (*_PINS, conftest)]
        if read_settings(index, folder) is not None:
            break
    options = list_options(index, cwd, arguments)
    if "--cov" in options:
        pins += list_coverage_pins(cwd)
    pins += _pin_on_import_path(index, cwd, "sitecustomize*", "*.dist-info/entry_points.txt")
    pins.append(join_pattern(cwd, "pytest.py"))
    pins += map(escape_path, _find_plugins(index, cwd, options))
    return pins


def list_unittest_pins(index: FileIndex, cwd: str) -> list[str]:
    return [join_pattern(cwd, "unittest.py"), *_pin_on_import_path(index, cwd, "sitecustomize*")]


def list_coverage_pins(cwd: str) -> list[str]:
    return [join_pattern(cwd, pin) for pin in _COVERAGE_PINS]


def _pin_on_import_path(index: FileIndex, cwd: str, *names: str) -> list[str]:
    """Return pins for what Python or pytest loads unasked from a folder that it imports from."""
    folders = [cwd]
    if python_imports.has_src(index, cwd):
        folders.append(join(cwd, "src"))
    return [join_pattern(folder, name) for folder in folders for name in names]


def _find_plugins(index: FileIndex, cwd: str, options: list[str]) -> Iterator[str]:
    """Yield the project's own modules that -p or the top conftest.py has pytest load."""
    names = find_values("-p", options)
    for conftest in ("conftest.py", "tests/conftest.py"):
        text = index.read_text(join(cwd, conftest))
        if listed := re.search(r"^pytest_plugins\b[^=\n]*= *([\[(][^\])]*|.*)", text, re.MULTILINE):
            names += re.findall(r"""["']([\w.]+)["']""", listed[1])
    # A project that is itself a plugin loads its product this way.
    manifest = join(cwd, "pyproject.toml")
    product = str(index.read_table(manifest, "project", "entry-points", "pytest11"))
    for name in names:
        path = resolve(cwd, name.replace(".", "/") + ".py") or ""
        if index.has(path) and name not in product and not name.startswith("pytest_"):
            yield path

"""Asks the contract's own Python which tests it runs. probes/necro_forecast gives the answer."""

import os
import posixpath
import re
import shutil
import sys
from collections.abc import Collection, Iterable
from typing import Any

from ...runners.shim.selection import read_source
from ...tree import git
from .inquiry import Forecast, Inquiry

_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_SCRIPTS = ("pytest", "py.test", "coverage", "django-admin")
_MODULE_SUFFIXES = (".py", ".pyx", ".so", ".c", ".rs")
_SETTINGS = ("Makefile", ".ini", ".toml", ".cfg", ".sh")
# Modules of the standard library that our own Python may be too old or too new to list.
_OTHER_VERSIONS_MODULES = (
    "annotationlib asynchat asyncore audioop cgi compression crypt distutils imghdr imp lib2to3 "
    "pipes smtpd telnetlib"
)
_STANDARD_MODULES = sys.stdlib_module_names.union(_OTHER_VERSIONS_MODULES.split())


def forecast_tests(inquiry: Inquiry) -> dict[str, Forecast]:
    files = inquiry.command.digests
    frozen_names = _list_importable_names(filter(inquiry.is_frozen, files), files)
    free_files = (file for file in files if not inquiry.is_frozen(file))
    project_names = _list_importable_names(free_files, files)
    answer = _ask(inquiry, project_names, frozen_names)
    # A module that was deleted looks just like a package that is not installed.
    if once_ours := _find_once_in_project(inquiry, answer.get("absent", ())):
        answer = _ask(inquiry, project_names | once_ours, frozen_names)
    return {test: Forecast(**fields) for test, fields in answer.get("tests", {}).items()}


def _ask(inquiry: Inquiry, project_names: set[str], frozen_names: set[str]) -> dict[str, Any]:
    root = inquiry.command.project.root.resolve()
    entries = inquiry.launch.env.get("PYTHONPATH", "").split(os.pathsep)
    folders = [(inquiry.launch.cwd / entry).resolve() for entry in entries]
    named = _find_named_python(inquiry)
    for interpreter in [named] if named else [["python3"], ["python"]]:
        answer = inquiry.ask_probe(
            [*interpreter, "-B"],
            "forecast.py",
            tests=inquiry.tests,
            root=str(root),
            path=[str(folder) for folder in folders if not folder.is_relative_to(root)],
            frozen=list(inquiry.locked.frozen.full_files),
            frozen_names=list(frozen_names),
            project_names=list(project_names),
            standard_modules=list(_STANDARD_MODULES),
            knows_packages=bool(named),  # behind make or tox, it may be another environment
            options=_read_options(inquiry),
        )
        if answer:
            return answer
    return {}


def _find_named_python(inquiry: Inquiry) -> list[str]:
    """Return the words that start the command's Python, if the command shows which that is."""
    launch = inquiry.launch
    words = list(launch.argv)
    if words[1:2] == ["run"] and words[0] in ("uv", "poetry", "pdm", "pipenv", "hatch"):
        starts = [
            at for at, word in enumerate(words) if word in _SCRIPTS or _PYTHON.fullmatch(word)
        ]
        return [*words[: starts[0]], "python"] if starts else []
    if _PYTHON.fullmatch(os.path.basename(words[0])):
        return words[:1]
    if os.path.basename(words[0]) not in _SCRIPTS:
        return []
    script = words[0] if "/" in words[0] else shutil.which(words[0], path=launch.env["PATH"])
    path = launch.cwd / (script or "")
    shebang = read_source(path).partition("\n")[0].removeprefix("#!").split()
    if shebang and _PYTHON.fullmatch(os.path.basename(shebang[-1])):
        return shebang
    beside = path.with_name("python")  # for a version manager's shim, or a path too long for "#!"
    return [str(beside)] if script and beside.exists() else []


def _read_options(inquiry: Inquiry) -> str:
    """Return all the text in which an option may have been given to pytest."""
    root = inquiry.command.project.root
    settings = [file for file in inquiry.command.digests if file.endswith(_SETTINGS)]
    texts = [read_source(root / file) for file in settings]
    return " ".join([*inquiry.launch.argv, inquiry.launch.env.get("PYTEST_ADDOPTS", ""), *texts])


def _list_importable_names(files: Iterable[str], all_files: Collection[str]) -> set[str]:
    """Return the first names by which these files could be imported, from any folder."""
    names = set()
    for file in files:
        if not file.endswith(_MODULE_SUFFIXES):
            continue
        folder = ""
        for part in file.split("/"):
            names.add(part.partition(".")[0])
            folder = posixpath.join(folder, part)
            if f"{folder}/__init__.py" in all_files and part not in ("src", "lib"):
                break
    return names


def _find_once_in_project(inquiry: Inquiry, names: Collection[str]) -> set[str]:
    """Return the names that git has known as modules of the project. Without git, all may be."""
    if not names:
        return set()
    root, deadline = inquiry.command.project.root, inquiry.deadline
    patterns = [f":(glob)**/{name}{end}" for name in names for end in (".*", "/**")]
    log = ("log", "--all", "--format=", "--name-only", "--no-renames", "--relative", "-z", "--")
    committed = git.run(root, *log, *patterns, deadline=deadline)
    staged = git.run(root, "ls-files", "-z", "--", *patterns, deadline=deadline)
    if committed is None:
        return set(names) - _STANDARD_MODULES
    files = git.split_names(committed) + git.split_names(staged)
    return _list_importable_names(files, inquiry.command.digests).intersection(names)

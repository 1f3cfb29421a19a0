"""Gives a command the files and pins that fit it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from ...contracts.config import Contract
from ...contracts.patterns import Patterns, escape_path
from . import cargo, go, jvm, node, node_settings, packages, pytest_settings, python, trace
from . import globs as cover
from .file_index import FileIndex, grouped, join, name_of, resolve, unique, within

_PINS: dict[str, Callable[[FileIndex, str, Sequence[str]], list[str]]] = {
    "pytest": pytest_settings.pytest_pins,
    "unittest": pytest_settings.unittest_pins,
    "coverage": pytest_settings.coverage_pins,
    "cargo": cargo.pins,
    "mvn": jvm.maven_pins,
    "gradle": jvm.gradle_pins,
    "junit": jvm.report_pins,
}
_ALIASES = {
    "py.test": "pytest",
    "manage.py": "unittest",
    "django": "unittest",
    "django-admin": "unittest",
    "node-test": "node",
    "_mocha": "mocha",
    "react-scripts": "jest",
    "mvnw": "mvn",
    "gradlew": "gradle",
    "gotestsum": "go",
}
_LANGUAGES = {
    "python": ("pytest", "unittest", "tox", "nox", "nose2"),
    "node": (*packages.MANAGERS, *node_settings.TOOLS, "tape", "jasmine", "uvu", "tsx"),
    "go": ("go",),
    "cargo": ("cargo",),
    "jvm": ("mvn", "gradle"),
}
_LANGUAGE_OF = {tool: language for language, tools in _LANGUAGES.items() for tool in tools}
_ANY_LANGUAGE = ("*.test.*", "test_*.*", "*_test.*", "*_spec.*", "*.bats", "test.sh")
_COMPARED = 20  # patterns that a workspace member's own are held against
_ANY_FOLDER = ("tests", "test", "testdata", "t")


def contract(layout: FileIndex, run: str, cwd: str) -> Contract:
    followed = trace.follow(layout, run, cwd)
    files = unique(_files(layout, followed, cwd))
    if not files and not followed.of("cargo"):
        files = unique(map(escape_path, followed.loaded))  # the script is all the test there is
    pins = [*followed.pins, *map(escape_path, followed.loaded)]
    for step in followed.steps:
        pins += _settings(layout, _tool(step), step.cwd, step.arguments, followed.loaded)
    ordered = tuple(sorted(files, key=lambda pattern: pattern.startswith("!")))
    return Contract(id="C1", run=run, cwd=cwd, files=ordered, pins=_needed(pins, ordered))


def runner_pins(layout: FileIndex, frozen: Contract, runners: Collection[str]) -> tuple[str, ...]:
    """The settings of runners that reported, in the folders where the command starts them."""
    followed = trace.follow(layout, frozen.run, frozen.cwd)
    pins: list[str] = []
    for runner in sorted(runners):
        tool = _ALIASES.get(runner, runner)
        steps = [step for step in followed.steps if _tool(step) == tool]
        for step in steps or [trace.Step(tool, (), frozen.cwd)]:
            pins += _settings(layout, tool, step.cwd, step.arguments, followed.loaded)
    return _needed(pins, frozen.files)


def languages(followed: trace.Trace) -> dict[tuple[str, str], list[str]]:
    """For each language and folder in which a command starts a test tool, the words it is given."""
    found: dict[tuple[str, str], list[str]] = {}
    for step in followed.steps:
        if language := _LANGUAGE_OF.get(_tool(step)):
            found.setdefault((language, step.cwd), []).extend(step.arguments)
    return found


def _tool(step: trace.Step) -> str:
    return _ALIASES.get(step.program, step.program)


def _settings(
    layout: FileIndex, tool: str, cwd: str, arguments: Sequence[str], loaded: Collection[str]
) -> list[str]:
    if tool in node_settings.TOOLS:
        return node_settings.pins(layout, tool, cwd, loaded)
    return _PINS[tool](layout, cwd, arguments) if tool in _PINS else []


def _files(layout: FileIndex, followed: trace.Trace, cwd: str) -> list[str]:
    found: list[str] = []
    for (language, folder), given in sorted(languages(followed).items()):
        patterns = _files_of(layout, language, folder, given, followed.loaded)
        if not (found and _adds_nothing(layout.under(folder), patterns, found)):
            found += patterns
    # A script in Python may start any runner, and we do not read it.
    hides_more = any(p.endswith(".py") and name_of(p) != "manage.py" for p in followed.loaded)
    if (found or followed.of("cargo")) and not (hides_more and followed.of("python")):
        return found
    # We cannot see which runner starts, so whatever looks like a test is frozen.
    words = [word for step in followed.steps for word in step.arguments]
    for language in _LANGUAGES:
        found += _files_of(layout, language, cwd, words, followed.loaded)
    return [*found, *_in_any_language(layout, cwd, words, Patterns(found))]


def _adds_nothing(paths: list[str], patterns: list[str], taken: list[str]) -> bool:
    return all(map(Patterns(taken[:_COMPARED]).matches, Patterns(patterns).select(paths)))


def _files_of(
    layout: FileIndex, language: str, cwd: str, words: Sequence[str], loaded: Collection[str]
) -> list[str]:
    if language == "python":
        return python.files(layout, cwd, words)
    if language == "node":
        return node.files(layout, cwd, words, loaded)
    return {"go": go.files, "cargo": cargo.files, "jvm": jvm.files}[language](layout, cwd)


def _in_any_language(
    layout: FileIndex, cwd: str, words: Sequence[str], taken: Patterns
) -> Iterator[str]:
    for name in _ANY_FOLDER:
        if layout.is_folder(folder := join(cwd, name)):
            yield within(folder, "**")
    is_named = cover.named_like(_ANY_LANGUAGE)
    known = (".py", ".go", ".rs", ".txt", ".md", ".json", ".yml", ".yaml", *node.SUFFIXES)
    others = [path for path in layout.under(cwd) if not path.endswith(known) and is_named(path)]
    tests = [path for path in others if not taken.matches(path) and cover.is_own(path, cwd)]
    named = set(filter(None, (resolve(cwd, word) for word in words)))
    yield from cover.cover(layout, cwd, tests, _ANY_LANGUAGE, named)


def _needed(pins: list[str], files: tuple[str, ...]) -> tuple[str, ...]:
    """The pins, less those that name a file which is frozen anyway."""
    frozen = Patterns(files)
    loose = unique(pin for pin in pins if "*" in pin or not frozen.matches(pin.partition("#")[0]))
    siblings = grouped(loose, _for_any_sibling)
    many = {general for general, alike in siblings.items() if len(alike) > cover.LISTED}
    return unique(general if (general := _for_any_sibling(pin)) in many else pin for pin in loose)


def _for_any_sibling(pin: str) -> str:
    """packages/*/package.json#scripts.test for the pin of one package in a workspace."""
    return re.sub(r"^([^#]+/)[^/#]+(/[^/#]+(?:#.*)?)$", r"\1*\2", pin)

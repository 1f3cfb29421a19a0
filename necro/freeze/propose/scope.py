"""Chooses the files and pins that a command's contract freezes."""

import re
from collections.abc import Collection, Iterator, Sequence

from ...contracts.config import Contract
from ...contracts.patterns import Patterns, escape_path
from . import globs, node, node_settings, packages, product, pytest_settings, python, trace
from .compiled import cargo, go, jvm
from .file_index import FileIndex, deduplicate, get_name, group_by, join, join_pattern, resolve
from .linters import settings as linter_settings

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
_PLAIN_RUNNERS = ("pytest", "unittest", "jest", "vitest", "mocha", "tape")
_ANY_TEST_FILE = ("*.test.*", "test_*.*", "*_test.*", "*_spec.*", "*.bats", "test.sh")
_ANY_TEST_FOLDER = ("tests", "test", "testdata")
_MAX_COMPARED = 20  # patterns that a workspace member's own are compared with


def build_contract(index: FileIndex, run: str, cwd: str) -> Contract:
    traced = trace.follow(index, run, cwd)
    loaded = deduplicate(map(escape_path, traced.loaded))
    files = deduplicate(_choose_files(index, traced, cwd))
    if not files and not traced.find_steps("cargo"):
        files = loaded  # the script is all the test there is
    files = tuple(sorted(files, key=lambda pattern: pattern.startswith("!")))
    pins = [*traced.pins, *loaded]
    if traced.find_steps("cargo") and not Patterns(files).select(index.list_under("")):
        # All the tests are in the source. Unlike files, pins may all match nothing as yet.
        pins, files = [*pins, *files], ()
    for step in traced.steps:
        pins += _list_settings_pins(index, step, traced.loaded)
    pins += linter_settings.list_pins(index, traced)
    return Contract(id="C1", run=run, cwd=cwd, files=files, pins=_trim_pins(pins, files))


def list_runner_pins(
    index: FileIndex, contract: Contract, runners: Collection[str]
) -> tuple[str, ...]:
    """Return pins for these runners' settings, and for the linters that the build starts."""
    traced = trace.follow(index, contract.run, contract.cwd)
    pins: list[str] = []
    for runner in sorted(runners):
        steps = [step for step in traced.steps if _name_tool(step.program) == _name_tool(runner)]
        for step in steps or [trace.Step(runner, (), contract.cwd)]:
            pins += _list_settings_pins(index, step, traced.loaded)
    for command in contract.build:
        built = trace.follow(index, command, contract.cwd)
        if linter_pins := linter_settings.list_pins(index, built):
            pins += [*built.pins, *linter_pins]  # or the linter could be taken out of its script
    return _trim_pins(pins, contract.files)


def list_linter_pins(index: FileIndex, contract: Contract) -> tuple[str, ...]:
    """Return the pins on linters' settings that a contract lacks, and does not leave free."""
    pins: list[str] = []
    for command in filter(None, (*contract.build, contract.run)):
        pins += linter_settings.list_pins(index, trace.follow(index, command, contract.cwd))
    left_free = [pattern[1:] for pattern in contract.files if pattern.startswith("!")]
    return tuple(
        pin
        for pin in _trim_pins(pins, contract.files)
        if pin not in contract.pins and not Patterns([pin.partition("#")[0]]).select(left_free)
    )


def predict_runners(index: FileIndex, contract: Contract) -> tuple[str, ...]:
    """Return the runners that the command is sure to start, if nothing stops it before them."""
    runners = set()
    for step in trace.follow(index, contract.run, contract.cwd).steps:
        is_test_verb = step.program in ("go", "cargo") and step.arguments[:1] == ("test",)
        if is_test_verb or step.program in _PLAIN_RUNNERS:
            runners.add(step.program)
        elif step.program == "node" and "--test" in step.arguments:
            runners.add("node-test")
    return tuple(sorted(runners))


def group_arguments(traced: trace.Trace) -> dict[tuple[str, str], list[str]]:
    """Return the arguments of the test tools that a command starts, by language and folder."""
    arguments: dict[tuple[str, str], list[str]] = {}
    for step in traced.steps:
        if language := _LANGUAGE_OF.get(_name_tool(step.program)):
            arguments.setdefault((language, step.cwd), []).extend(_list_test_words(step))
    return arguments


def _list_test_words(step: trace.Step) -> Sequence[str]:
    """Return the arguments that may name tests. Those that choose a package do not."""
    if step.program in packages.MANAGERS:
        return packages.drop_own_options(step.arguments)
    return step.arguments


def _name_tool(program: str) -> str:
    return _ALIASES.get(program, program)


def _list_settings_pins(index: FileIndex, step: trace.Step, loaded: Collection[str]) -> list[str]:
    match _name_tool(step.program):
        case "pytest":
            return pytest_settings.list_pytest_pins(index, step.cwd, step.arguments)
        case "unittest":
            return pytest_settings.list_unittest_pins(index, step.cwd)
        case "coverage":
            return pytest_settings.list_coverage_pins(step.cwd)
        case "cargo":
            return cargo.list_pins(index, step.cwd)
        case "mvn":
            return jvm.list_maven_pins(step.cwd)
        case "gradle":
            return jvm.list_gradle_pins(step.cwd)
        case "junit":
            return jvm.list_report_pins(index, step.cwd)
        case tool if tool in node_settings.TOOLS:
            return node_settings.list_pins(index, tool, step.cwd, loaded)
    return []


def _choose_files(index: FileIndex, traced: trace.Trace, cwd: str) -> list[str]:
    chosen: list[str] = []
    for (language, folder), arguments in sorted(group_arguments(traced).items()):
        patterns = _choose_language_files(index, language, folder, arguments, traced.loaded)
        if not (chosen and _is_covered(index.list_under(folder), patterns, chosen)):
            chosen += patterns
    if (chosen or traced.find_steps("cargo")) and not _may_hide_a_runner(traced):
        return chosen
    # We cannot see which runner starts, so whatever looks like a test is frozen.
    words = [word for step in traced.steps for word in _list_test_words(step)]
    for language in _LANGUAGES:
        chosen += _choose_language_files(index, language, cwd, words, traced.loaded)
    return [*chosen, *_choose_other_files(index, cwd, words, Patterns(chosen))]


def _may_hide_a_runner(traced: trace.Trace) -> bool:
    """Tell whether the command starts a script in Python, which we do not read."""
    names = map(get_name, traced.loaded)
    has_script = any(name.endswith(".py") and name != "manage.py" for name in names)
    return has_script and bool(traced.find_steps("python"))


def _is_covered(paths: list[str], patterns: list[str], chosen: list[str]) -> bool:
    """Tell whether the chosen patterns already match every path that `patterns` match."""
    return all(map(Patterns(chosen[:_MAX_COMPARED]).matches, Patterns(patterns).select(paths)))


def _choose_language_files(
    index: FileIndex, language: str, cwd: str, words: Sequence[str], loaded: Collection[str]
) -> list[str]:
    match language:
        case "python":
            return python.choose_files(index, cwd, words)
        case "node":
            return node.choose_files(index, cwd, words, loaded)
        case "go":
            return go.choose_files(index, cwd)
        case "cargo":
            return cargo.choose_files(index, cwd)
    return jvm.choose_files(index, cwd)


def _choose_other_files(
    index: FileIndex, cwd: str, words: Sequence[str], chosen: Patterns
) -> Iterator[str]:
    """Yield patterns for what looks like a test in a language that we do not know."""
    for name in _ANY_TEST_FOLDER:
        folder = join(cwd, name)
        if index.is_folder(folder) and not product.is_source_folder(index, folder):
            yield join_pattern(folder, "**")
    if index.list_under(join(cwd, "t"), (".t", ".sh", ".test")):  # otherwise, often translations
        yield join_pattern(join(cwd, "t"), "**")
    has_test_name = globs.compile_names(_ANY_TEST_FILE)
    known = (".py", ".go", ".rs", ".txt", ".md", ".json", ".yml", ".yaml", *node.SUFFIXES)
    others = (path for path in index.list_under(cwd) if not path.endswith(known))
    tests = [
        path
        for path in others
        if has_test_name(path) and not chosen.matches(path) and globs.is_own(index, path, cwd)
    ]
    places = set(filter(None, (resolve(cwd, word) for word in words)))
    yield from globs.cover_tests(index, cwd, tests, _ANY_TEST_FILE, places)


def _trim_pins(pins: list[str], files: tuple[str, ...]) -> tuple[str, ...]:
    """Drop the pins on files that are frozen anyway, and merge those of many sibling packages."""
    frozen = Patterns(files)
    needed = deduplicate(
        pin for pin in pins if "*" in pin or not frozen.matches(pin.partition("#")[0])
    )
    siblings = group_by(needed, _widen_to_siblings)
    trimmed = []
    for pin in needed:
        wide = _widen_to_siblings(pin)
        if len(siblings[wide]) > globs.MAX_LISTED:
            trimmed.append(wide)
        else:
            trimmed.append(pin)
    return deduplicate(trimmed)


def _widen_to_siblings(pin: str) -> str:
    """Turn the pin packages/a/package.json#scripts into packages/*/package.json#scripts."""
    return re.sub(r"^([^#]+/)[^/#]+(/[^/#]+(?:#.*)?)$", r"\1*\2", pin)

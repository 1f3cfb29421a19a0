"""Python: which files are tests, and how pytest, unittest or Django would run them."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from ...contracts.patterns import escape_path
from .. import python_commands, virtualenv
from . import globs, product, pytest_settings, python_imports, snapshots
from .file_index import (
    MAX_SOURCE_READS,
    FileIndex,
    deduplicate,
    find_nearest,
    find_side_folder,
    get_folder,
    get_name,
    group_by,
    join,
    make_relative,
    resolve,
    to_strings,
    walk_up,
)
from .language import Proposal, is_own_project

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "manage.py")
_PYTEST_NAMES = ("test_*.py", "*_test.py")
_UNITTEST_NAMES = ("tests.py", "test.py", "test*.py")
_MANAGERS = {
    "uv.lock": "uv run --no-sync",
    "poetry.lock": "poetry run",
    "Pipfile.lock": "pipenv run",
}
_DJANGO_SETTINGS = ("tests/settings.py", "tests/test_settings.py", "test_settings.py")
_MAX_NAMED_FILES = 20  # that a unittest command lists one by one

_HOLDS_TESTS = re.compile(r"def (test|load_tests)|^class Test|^assert ", re.MULTILINE)
_SURELY_HOLDS_TESTS = re.compile(
    r"^[ \t]{0,4}(async )?def (test|load_tests)|^assert ", re.MULTILINE
)
_CHECKS = re.compile(r"assert|pytest|unittest|TestCase")
_PROSE = re.compile(r"(^|/)(readme|docs?/)", re.IGNORECASE)
_SKIPPED_BY_PYTEST = re.compile(r"\..*|build|dist|node_modules|site-packages")
_HELPER = re.compile(r"test(ing|case|util|tool|helper|base|lib)")
_DEFINES = re.compile(r"^(async def|def|class) |^\w+ = ", re.MULTILINE)
_NEEDS_PYTEST = re.compile(
    r"^(async )?def test(?!_suite)|^(import|from) pytest|^class Test\w*(\((object)?\))?:",
    re.MULTILINE,
)


def propose(index: FileIndex) -> Iterator[Proposal]:
    projects = _find_project_folders(index)
    sources = group_by(index.list_under("", ".py"), lambda path: find_nearest(path, projects))
    tests = {cwd: _find_tests(index, cwd, sources.get(cwd, []), ()) for cwd in sorted(projects)}
    with_tests = [cwd for cwd in tests if tests[cwd]]
    subprojects = group_by(with_tests, lambda cwd: find_nearest(cwd, projects))
    for cwd, own_tests in tests.items():
        if own_tests or _has_doctests(index, cwd):
            commands = _list_commands(index, cwd, own_tests, subprojects.get(cwd, []))
            commands = [python_commands.add_parallelism(index, run, cwd) for run in commands]
            yield Proposal(_name_runner(commands[0]), cwd, _prefer_manager(index, cwd, commands))


def choose_files(index: FileIndex, cwd: str, arguments: Sequence[str]) -> list[str]:
    options = pytest_settings.list_options(index, cwd, arguments)
    ignored = {resolve(cwd, word) for word in pytest_settings.find_values("--ignore", options)}
    sources = [path for path in index.list_under(cwd, ".py") if ignored.isdisjoint(walk_up(path))]
    places = _find_named_places(index, cwd, arguments) - ignored
    tests = _find_tests(index, cwd, sources, places)
    doctests = _find_doctest_files(index, cwd, arguments)
    if tests:  # prose is the agent's to edit, unless its examples are all the tests there are
        doctests = [path for path in doctests if not _PROSE.search(path)]
    names = _list_test_names(index, cwd)
    patterns = globs.cover_tests(index, cwd, [*tests, *doctests], names, places)
    patterns += snapshots.cover(index, cwd, tests, patterns)
    return patterns or [escape_path(path) for path in sources if get_name(path) == "conftest.py"]


def _find_project_folders(index: FileIndex) -> set[str]:
    """Return the folders whose tests get a run of their own."""
    projects = {
        folder
        for folder in index.find_folders_with(*_MANIFESTS, *pytest_settings.OWN_FILES)
        if is_own_project(folder) and get_name(folder) not in ("tests", "test")
    }
    projects |= {
        folder
        for folder in index.find_folders_with("requirements.txt")
        if find_nearest(folder, projects) is None and is_own_project(join(folder, "inside"))
    }
    return {""} | {folder for folder in projects if not _is_run_from_above(index, folder, projects)}


def _is_run_from_above(index: FileIndex, folder: str, projects: set[str]) -> bool:
    """Tell whether a folder is a package of an outer project, or that one's settings reach it."""
    outer = find_nearest(folder, projects)
    if outer is None:
        return False
    if index.has(join(folder, "__init__.py")) and not index.has(join(folder, "manage.py")):
        return True
    places = _find_named_places(index, outer, ())
    return any(place in (folder, *walk_up(folder)) or folder in walk_up(place) for place in places)


def _list_setting(index: FileIndex, cwd: str, name: str) -> list[str]:
    settings = pytest_settings.read_settings(index, cwd) or {}
    return to_strings(settings.get(name))


def _list_test_names(index: FileIndex, cwd: str) -> tuple[str, ...]:
    configured = _list_setting(index, cwd, "python_files")
    usable = [get_name(glob) for glob in configured if re.fullmatch(r"[\w*?./-]+", glob)]
    return deduplicate((*_PYTEST_NAMES, *_UNITTEST_NAMES, *usable))


def _find_named_places(index: FileIndex, cwd: str, arguments: Sequence[str]) -> set[str]:
    """Return the files and folders that testpaths or the arguments name, as paths or modules."""
    places = set()
    for word in (*_list_setting(index, cwd, "testpaths"), *arguments):
        start = word.partition("::")[0].partition("*")[0]
        module = start.replace(".", "/")
        for name in (start, module, module + ".py"):
            place = resolve(cwd, name)
            if place and place != cwd and (index.has(place) or index.is_folder(place)):
                places.add(place)
    return places


def _find_tests(
    index: FileIndex, cwd: str, sources: list[str], places: Collection[str]
) -> list[str]:
    places = {*places, *_find_named_places(index, cwd, ())}
    has_test_name = globs.compile_names(_list_test_names(index, cwd))
    has_pytest_name = globs.compile_names(_PYTEST_NAMES)
    tests = []
    reads_left = MAX_SOURCE_READS
    for path in sources:
        if not (has_test_name(path) or path in places):
            continue
        in_test_folder = globs.find_test_folder(index, path, cwd, places) is not None
        is_usual = has_pytest_name(path)
        if places.isdisjoint((path, *walk_up(path))):
            is_likely = in_test_folder or is_usual or not (places or _HELPER.match(get_name(path)))
            if not (is_likely and globs.is_own(index, path, cwd, places)):
                continue
        if is_usual and (in_test_folder or not reads_left):
            tests.append(path)
        elif reads_left:
            reads_left -= 1
            text = index.read_text(path)
            if _has_tests(text, is_usual) and (in_test_folder or not _is_source(index, path, text)):
                tests.append(path)
    return tests


def _has_tests(text: str, has_usual_name: bool) -> bool:
    """Tell tests from code that is only named like them: test_utils.py, ab_test.py, testing.py."""
    if has_usual_name:
        has_checks = "def check_" in text and bool(_CHECKS.search(text))
        return has_checks or bool(_HOLDS_TESTS.search(text)) or not _DEFINES.search(text)
    return bool(_SURELY_HOLDS_TESTS.search(text))


def _is_source(index: FileIndex, path: str, text: str) -> bool:
    """Tell whether a module such as ab_test.py checks nothing, and the product imports it."""
    return not _CHECKS.search(text) and product.is_imported(index, path)


def _find_doctest_files(index: FileIndex, cwd: str, arguments: Sequence[str]) -> list[str]:
    options = pytest_settings.list_options(index, cwd, arguments)
    names = pytest_settings.find_values("--doctest-glob", options) or ["test*.txt"]
    texts = index.list_under(cwd, (".txt", ".rst", ".md", ".doctest"))
    named = filter(globs.compile_names(names), texts)
    own = [path for path in named if not find_side_folder(path, cwd)]
    return [path for path in own[:MAX_SOURCE_READS] if ">>> " in index.read_text(path)]


def _has_doctests(index: FileIndex, cwd: str) -> bool:
    in_modules = "--doctest-modules" in pytest_settings.list_options(index, cwd)
    return in_modules or bool(_find_doctest_files(index, cwd, ()))


def _list_commands(
    index: FileIndex, cwd: str, tests: list[str], subprojects: list[str]
) -> list[str]:
    """Return the commands that may run these tests, the best first."""
    texts = [index.read_text(path) for path in tests[:MAX_SOURCE_READS]]
    imported = python_imports.find_imports(texts)
    settings = pytest_settings.read_settings(index, cwd)
    selection = _build_selection(index, cwd, tests, subprojects)
    pytest = shlex.join(["python3", "-m", "pytest", "-q", *selection])
    # unittest silently passes over plain test functions, so it must not stand in for pytest.
    needs_pytest = not tests or any(map(_NEEDS_PYTEST.search, texts))
    if django := _find_django(index, cwd, imported):
        commands = _list_django_commands(index, cwd, django, pytest, needs_pytest)
    elif needs_pytest:
        commands = [pytest]
    else:
        commands = [pytest, *_list_unittest_commands(index, cwd, tests)]
        if settings is None and any("def load_tests" in text for text in texts):
            commands.reverse()  # only unittest calls that hook
    if settings and settings.get("pythonpath"):
        return commands
    if source := python_imports.find_source_folder(index, cwd, imported):
        with_source = _set_python_path(source, commands)
        is_compiled = bool(index.list_under(cwd, (".c", ".cpp", ".pyx", ".rs")))
        return [*with_source, commands[0]] if is_compiled else with_source
    if python_path := python_imports.build_python_path(index, cwd, imported, tests):
        return [*commands, *_set_python_path(python_path, commands)]
    return commands


def _set_python_path(python_path: str, commands: list[str]) -> list[str]:
    prefix = f"env PYTHONPATH={shlex.quote(python_path)} "
    return [prefix + command.removeprefix("env ") for command in commands]


def _find_django(index: FileIndex, cwd: str, imported: set[str]) -> tuple[str, str] | None:
    """Return Django's test command and its settings module, for a site or a reusable app."""
    manage = index.read_text(join(cwd, "manage.py"))
    if "django" in manage.lower():
        named = re.search(r"""DJANGO_SETTINGS_MODULE['"],\s*['"]([\w.]+)""", manage)
        module = named[1] if named else ""
        return "python3 manage.py test --noinput", module
    if "django" not in imported:
        return None
    for path in _DJANGO_SETTINGS:
        if "INSTALLED_APPS" in index.read_text(join(cwd, path)):
            module = path.removesuffix(".py").replace("/", ".")
            return f"python3 -m django test --noinput --settings={module}", module
    return None


def _list_django_commands(
    index: FileIndex, cwd: str, django: tuple[str, str], pytest: str, needs_pytest: bool
) -> list[str]:
    django_command, module = django
    settings = pytest_settings.read_settings(index, cwd)
    is_pytest_set_up = settings is not None or bool(index.list_under(cwd, "conftest.py"))
    if not (is_pytest_set_up or needs_pytest):
        return [django_command]  # without Django's settings, pytest could load no test
    commands = [pytest]
    if module and "DJANGO_SETTINGS_MODULE" not in {*os.environ, *(settings or ())}:
        with_module = f"env DJANGO_SETTINGS_MODULE={module} {pytest}"
        commands = [pytest, with_module] if is_pytest_set_up else [with_module, pytest]
    if not needs_pytest:
        commands.append(django_command)
    return commands


def _build_selection(
    index: FileIndex, cwd: str, tests: list[str], subprojects: list[str]
) -> list[str]:
    """Return the arguments that make pytest run these tests, and not those of other projects."""
    settings = pytest_settings.read_settings(index, cwd) or {}
    has_pytest_name = globs.compile_names(_PYTEST_NAMES)
    arguments = []
    unusual = [path for path in tests if not has_pytest_name(path)][:MAX_SOURCE_READS]
    is_unittest = not settings and any("TestCase" in index.read_text(path) for path in unusual)
    if "python_files" not in settings and unusual and (is_unittest or unusual == tests):
        arguments += ["-o", "python_files=test*.py *_test.py"]
    if settings.get("testpaths"):
        return arguments
    others = set(filter(has_pytest_name, index.list_under(cwd, ".py"))).difference(tests)
    strays = (path for path in others if find_nearest(path, subprojects) is None)
    side_folders = {find_side_folder(path, cwd) for path in strays}
    with_tests = {folder for path in tests for folder in walk_up(path)}
    ignored = set(subprojects)
    for folder in side_folders - with_tests:
        if folder and not _SKIPPED_BY_PYTEST.fullmatch(get_name(folder)):
            ignored.add(folder)
    return arguments + [f"--ignore={make_relative(folder, cwd)}" for folder in sorted(ignored)]


def _list_unittest_commands(index: FileIndex, cwd: str, tests: list[str]) -> list[str]:
    """Return the one unittest command that reaches every test file, if there is one."""
    pattern = []
    if not all(get_name(path).startswith("test") for path in tests):
        pattern = ["-p", "*test*.py"]
    tops = {_find_import_top(index, folder, cwd) for folder in set(map(get_folder, tests))}
    if tops == {cwd}:
        arguments = ["discover", *pattern] if pattern else []
    elif len(tops) == 1:
        arguments = ["discover", "-s", make_relative(tops.pop(), cwd), *pattern]
    elif len(tests) <= _MAX_NAMED_FILES:
        arguments = [make_relative(path, cwd) for path in tests]
    else:
        return []
    return [shlex.join(["python3", "-m", "unittest", *arguments])]


def _find_import_top(index: FileIndex, folder: str, cwd: str) -> str:
    """Return where discovery must start to reach a folder: it only goes down through packages."""
    while folder != cwd and index.has(join(folder, "__init__.py")):
        folder = get_folder(folder)
    return folder


def _prefer_manager(index: FileIndex, cwd: str, commands: list[str]) -> tuple[str, ...]:
    """Put first a command that goes through the project's package manager, if it has one."""
    lockfile = index.find_name_upwards(cwd, _MANAGERS)
    if lockfile is None:
        return tuple(commands)
    if lockfile == "uv.lock" and not virtualenv.find(index.root, cwd, index.list_under("")):
        return tuple(commands)  # even with --no-sync, uv would make an empty virtualenv
    managed = commands[0].replace("python3 ", f"{_MANAGERS[lockfile]} python ", 1)
    return (managed, *commands)


def _name_runner(command: str) -> str:
    if " test --noinput" in command:
        return "Django's tests"
    return "pytest" if "-m pytest" in command else "unittest"

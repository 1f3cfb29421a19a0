"""Python: which files are tests, and how pytest, unittest or Django would run them."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from ...contracts.patterns import escape_path
from .. import virtualenv
from . import globs as cover
from . import pytest_settings, python_imports
from .file_index import (
    SOURCE_READS,
    FileIndex,
    above,
    aside_folder,
    folder_of,
    grouped,
    join,
    name_of,
    nearest,
    relative,
    resolve,
    strings,
    unique,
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
_NAMED_FILES = 20  # the most test files that a unittest command lists one by one

_HOLDS_TESTS = re.compile(r"def (test|check_|load_tests)|^class Test|^assert ", re.MULTILINE)
_HELPER = re.compile(r"test(ing|case|util|tool|helper|base|lib)")
_DEFINES = re.compile(r"^(async def|def|class) |^\w+ = ", re.MULTILINE)
_NEEDS_PYTEST = re.compile(
    r"^(async )?def test(?!_suite)|^(import|from) pytest|^class Test\w*(\((object)?\))?:",
    re.MULTILINE,
)


def plans(layout: FileIndex) -> Iterator[Proposal]:
    homes = _project_folders(layout)
    owned = grouped(layout.under("", ".py"), lambda path: nearest(path, homes))
    tests = {home: _tests(layout, home, owned.get(home, []), ()) for home in sorted(homes)}
    inner = grouped(filter(tests.get, tests), lambda home: nearest(home, homes))
    for home, found in tests.items():
        if found or _doctests(layout, home, ()) or _runs_doctests(layout, home):
            commands = _commands(layout, home, found, inner.get(home, []))
            yield Proposal(_tool(commands[0]), home, _through_manager(layout, home, commands))


def files(layout: FileIndex, cwd: str, arguments: Sequence[str]) -> list[str]:
    words = pytest_settings.options(layout, cwd, arguments)
    ignored = {resolve(cwd, word) for word in pytest_settings.values_of("--ignore", words)}
    sources = [path for path in layout.under(cwd, ".py") if ignored.isdisjoint(above(path))]
    places = _named_places(layout, cwd, arguments) - ignored
    tests = _tests(layout, cwd, sources, places)
    doctests = _doctests(layout, cwd, arguments)
    # Prose is the agent's to edit, unless its examples are all the tests there are.
    kept = [p for p in doctests if not tests or not re.search(r"(?i)(^|/)(readme|docs?/)", p)]
    found = cover.cover(layout, cwd, [*tests, *kept], _names(layout, cwd), places)
    return found or [escape_path(path) for path in sources if name_of(path) == "conftest.py"]


def _project_folders(layout: FileIndex) -> set[str]:
    """Folders whose tests get a run of their own. A workspace's settings speak for its members."""
    marked = layout.folders_with(*_MANIFESTS, *pytest_settings.OWN_FILES)
    marked = {f for f in marked if is_own_project(f) and name_of(f) not in ("tests", "test")}
    marked |= {
        folder
        for folder in layout.folders_with("requirements.txt")
        if nearest(folder, marked) is None and is_own_project(join(folder, "inside"))
    }
    return {"", *(folder for folder in marked if not _is_run_from_above(layout, folder, marked))}


def _is_run_from_above(layout: FileIndex, folder: str, marked: set[str]) -> bool:
    outer = nearest(folder, marked)
    if outer is None:
        return False
    if layout.has(join(folder, "__init__.py")) and not layout.has(join(folder, "manage.py")):
        return True
    places = _named_places(layout, outer, ())
    return any(place in (folder, *above(folder)) or folder in above(place) for place in places)


def _names(layout: FileIndex, cwd: str) -> tuple[str, ...]:
    configured = strings((pytest_settings.read(layout, cwd) or {}).get("python_files"))
    usable = [name_of(glob) for glob in configured if re.fullmatch(r"[\w*?./-]+", glob)]
    return unique((*_PYTEST_NAMES, *_UNITTEST_NAMES, *usable))


def _named_places(layout: FileIndex, cwd: str, arguments: Sequence[str]) -> set[str]:
    testpaths = strings((pytest_settings.read(layout, cwd) or {}).get("testpaths"))
    words = [word.partition("::")[0].partition("*")[0] for word in (*testpaths, *arguments)]
    modules = [word.replace(".", "/") + end for word in words for end in ("", ".py")]
    places = filter(None, (resolve(cwd, word) for word in (*words, *modules)))
    return {p for p in places if p != cwd and (layout.has(p) or layout.is_folder(p))}


def _tests(layout: FileIndex, cwd: str, sources: list[str], places: Collection[str]) -> list[str]:
    places = {*places, *_named_places(layout, cwd, ())}
    is_named, is_usual = cover.named_like(_names(layout, cwd)), cover.named_like(_PYTEST_NAMES)
    found, reads = [], 0
    for path in filter(lambda path: is_named(path) or path in places, sources):
        home = cover.folder_for(path, cwd, places)
        if places.isdisjoint((path, *above(path))):
            is_likely = home or is_usual(path) or not (places or _HELPER.match(name_of(path)))
            if not (is_likely and cover.is_own(path, cwd, places)):
                continue
        if is_usual(path) and (home or reads >= SOURCE_READS):
            found.append(path)
        elif reads < SOURCE_READS:
            reads += 1
            if _holds_tests(layout.text(path), is_usual(path)):
                found.append(path)
    return found


def _holds_tests(text: str, usual_name: bool) -> bool:
    """Helpers and product code are named like tests too: test_utils.py, ab_test.py, testing.py."""
    if usual_name:
        return bool(_HOLDS_TESTS.search(text)) or not _DEFINES.search(text)
    return (
        re.search(r"^[ \t]{0,4}(async )?def (test|load_tests)|^assert ", text, re.MULTILINE)
        is not None
    )


def _doctests(layout: FileIndex, cwd: str, arguments: Sequence[str]) -> list[str]:
    words = pytest_settings.options(layout, cwd, arguments)
    is_named = cover.named_like(pytest_settings.values_of("--doctest-glob", words) or ["test*.txt"])
    texts = filter(is_named, layout.under(cwd, (".txt", ".rst", ".md", ".doctest")))
    own = [path for path in texts if not aside_folder(path, cwd)][:SOURCE_READS]
    return [path for path in own if ">>> " in layout.text(path)]


def _runs_doctests(layout: FileIndex, cwd: str) -> bool:
    return "--doctest-modules" in pytest_settings.options(layout, cwd)


def _commands(layout: FileIndex, cwd: str, tests: list[str], inner: list[str]) -> list[str]:
    texts = [layout.text(path) for path in tests[:SOURCE_READS]]
    imported = python_imports.imported_by(texts)
    settings = pytest_settings.read(layout, cwd)
    needs_pytest = not tests or any(map(_NEEDS_PYTEST.search, texts))
    pytest = [shlex.join(["python3", "-m", "pytest", "-q", *_selection(layout, cwd, tests, inner)])]
    if django := _django(layout, cwd, imported):
        other, module = django
        is_set_up = settings is not None or bool(layout.under(cwd, "conftest.py"))
        other_first = not is_set_up
        if not (is_set_up or needs_pytest):
            pytest = []  # without Django's settings it could load no test
        elif module and "DJANGO_SETTINGS_MODULE" not in {*os.environ, *(settings or ())}:
            pytest.insert(is_set_up, f"env DJANGO_SETTINGS_MODULE={module} {pytest[0]}")
    else:
        other = _unittest(layout, cwd, tests)
        other_first = settings is None and any("def load_tests" in text for text in texts)
    # unittest passes over plain test functions without a word, so it must not stand in for pytest.
    others = [other] if other and not needs_pytest else []
    commands = [*others, *pytest] if other_first else [*pytest, *others]
    if (settings or {}).get("pythonpath"):
        return commands
    if source := python_imports.source_folder(layout, cwd, imported):
        is_compiled = layout.under(cwd, (".c", ".cpp", ".pyx", ".rs"))
        return [*_with_path(source, commands), *(commands[:1] if is_compiled else ())]
    folders = python_imports.other_folders(layout, cwd, imported, tests)
    return [*commands, *(_with_path(folders, commands) if folders else ())]


def _with_path(folders: str, commands: list[str]) -> list[str]:
    return [f"env PYTHONPATH={shlex.quote(folders)} {c.removeprefix('env ')}" for c in commands]


def _django(layout: FileIndex, cwd: str, imported: set[str]) -> tuple[str, str] | None:
    """Django's own test command, and the module of its settings, for a site or a reusable app."""
    manage = layout.text(join(cwd, "manage.py"))
    if "django" in manage.lower():
        named = re.search(r"""DJANGO_SETTINGS_MODULE['"],\s*['"]([\w.]+)""", manage)
        return "python3 manage.py test --noinput", named[1] if named else ""
    for path in _DJANGO_SETTINGS if "django" in imported else ():
        if "INSTALLED_APPS" in layout.text(join(cwd, path)):
            module = path.removesuffix(".py").replace("/", ".")
            return f"python3 -m django test --noinput --settings={module}", module
    return None


def _selection(layout: FileIndex, cwd: str, tests: list[str], inner: list[str]) -> list[str]:
    """What pytest must be told so that it runs these tests, and not those of others."""
    settings = pytest_settings.read(layout, cwd) or {}
    is_usual = cover.named_like(_PYTEST_NAMES)
    words = []
    unusual = [path for path in tests if not is_usual(path)][:SOURCE_READS]
    only_unittest_finds = not settings and any("TestCase" in layout.text(p) for p in unusual)
    if "python_files" not in settings and unusual and (only_unittest_finds or unusual == tests):
        words += ["-o", "python_files=test*.py *_test.py"]
    if settings.get("testpaths"):
        return words
    others = set(filter(is_usual, layout.under(cwd, ".py"))).difference(tests)
    aside = {aside_folder(path, cwd) for path in others if nearest(path, inner) is None}
    holding = {folder for path in tests for folder in above(path)}
    # pytest stays out of these by itself.
    unseen = re.compile(r"\..*|build|dist|node_modules|site-packages")
    folders = [f for f in aside if f and f not in holding and not unseen.fullmatch(name_of(f))]
    return [*words, *(f"--ignore={relative(f, cwd)}" for f in sorted({*folders, *inner}))]


def _unittest(layout: FileIndex, cwd: str, tests: list[str]) -> str:
    """The unittest command that reaches every test file, or "" if there is none."""
    start = ["python3", "-m", "unittest"]
    names = [name_of(path) for path in tests]
    glob = [] if all(name.startswith("test") for name in names) else ["-p", "*test*.py"]
    tops = {_import_top(layout, folder, cwd) for folder in set(map(folder_of, tests))}
    if tops == {cwd}:
        return shlex.join([*start, "discover", *glob] if glob else start)
    if len(tops) == 1:
        return shlex.join([*start, "discover", "-s", relative(tops.pop(), cwd), *glob])
    listed = [relative(path, cwd) for path in tests]
    return shlex.join([*start, *listed]) if len(listed) <= _NAMED_FILES else ""


def _import_top(layout: FileIndex, folder: str, cwd: str) -> str:
    """Discovery only goes down through packages, so it must start where they end."""
    while folder != cwd and layout.has(join(folder, "__init__.py")):
        folder = folder_of(folder)
    return folder


def _through_manager(layout: FileIndex, cwd: str, commands: list[str]) -> tuple[str, ...]:
    places = ((name, folder) for folder in (cwd, *above(cwd)) for name in _MANAGERS)
    lockfile = next((name for name, folder in places if layout.has(join(folder, name))), None)
    if lockfile is None:
        return tuple(commands)
    if lockfile == "uv.lock" and not virtualenv.find(layout.root, cwd, layout.under("")):
        return tuple(commands)  # even with --no-sync, uv would make an empty one
    managed = commands[0].replace("python3 ", f"{_MANAGERS[lockfile]} python ", 1)
    return (managed, *commands)


def _tool(command: str) -> str:
    if " test --noinput" in command:
        return "Django's tests"
    return "pytest" if "-m pytest" in command else "unittest"

"""Tells the project's own source from tests, where a name such as `testing` would mislead.

No name makes something source. That takes a sign: a manifest offers it to others, product code
imports it, or it is laid out as source with tests of its own.
"""

import re
from collections.abc import Iterator

from .file_index import (
    MAX_SOURCE_READS,
    FileIndex,
    find_side_folder,
    get_folder,
    get_name,
    join,
    make_relative,
    resolve,
    walk_up,
)

SUFFIXES = (".py", ".go", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue")
_ALWAYS_TESTS = ("tests", "__tests__")
_TEST_AFFIX = re.compile(r"^test[_-]|[._-](?:test|spec|test-d)(?=\.\w+$)")
# Code that serves the tests or the developers. It may well import a test folder.
_NOT_PRODUCT = re.compile(
    r"(?:^|[/_.-])(?:(?:conf|run|unit)?test\w*|specs?|e2e|cy|cypress|fixtures?|mocks?|fakes?|stories"
    r"|setup\w*|conf|config|scripts?|tools?|bench\w*|docs?|demos?|dev|run|tasks"
    r"|(?:nox|fab|gulp|grunt)file)(?:$|[/_.-])",
    re.IGNORECASE,
)
_CHECKS = re.compile(r"\b(?:unittest|pytest|vitest|doctest)\b|node:test|\bexpect\(|\"testing\"")
# An import inside a function, as in a package's own test() function, is left out.
_PYTHON_IMPORT = re.compile(r"^(?:from ([\w.]+) )?import (\([^)]*|.*)", re.MULTILINE)
_SCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require)[ (]*['"]([^'"\n]+)['"]""")
_ALIAS = re.compile(r"^(?:[@~]/|#/?|\$(?=lib/))")
_ENTRY_FIELDS = ("main", "module", "exports", "bin")


def is_source_folder(index: FileIndex, folder: str) -> bool:
    """Tell whether a folder that is named like a place for tests holds the project's source."""
    name = get_name(folder)
    if name == "__tests__":
        return False
    if name == "tests":
        is_nested = not _has_manifest(index, get_folder(folder))
        return (
            is_nested and _has_tests_beside_subjects(index, folder) and is_imported(index, folder)
        )
    if _is_offered(index, folder):
        return True
    if name == "test" and _has_manifest(index, get_folder(folder)):
        return False
    return (
        _keeps_its_tests_apart(index, folder)
        or _has_tests_beside_subjects(index, folder)
        or is_imported(index, folder)
    )


def is_imported(index: FileIndex, path: str) -> bool:
    """Tell whether product code imports this file, or from outside, anything in this folder."""
    imported = index.remember(_collect_imported)
    names = {path, path.rpartition(".")[0]} if index.has(path) else {path}
    return any(name in imported for name in names)


def _has_manifest(index: FileIndex, folder: str) -> bool:
    """Tell whether a folder is the top of a project."""
    names = ("package.json", "pyproject.toml", "setup.py", "go.mod")
    return not folder or any(index.has(join(folder, name)) for name in names)


def _is_offered(index: FileIndex, folder: str) -> bool:
    """Tell whether a manifest, in the folder or above it, offers the folder's code to others."""
    own_entries = list(_list_entry_points(index, folder))
    # `npm init` names an index.js that a package of tests never gets, and a build may be absent.
    if own_entries and (any(map(index.has, own_entries)) or index.is_folder(join(folder, "src"))):
        return True
    if index.read_field(join(folder, "pyproject.toml"), "build-system"):
        return True
    for above in walk_up(folder):
        if any(entry.startswith(folder + "/") for entry in _list_entry_points(index, above)):
            return True
        name = index.read_field(join(above, "pyproject.toml"), "project", "name")
        if make_relative(folder, above).removeprefix("src/") == str(name).replace("-", "_"):
            return True
    return False


def _list_entry_points(index: FileIndex, folder: str) -> Iterator[str]:
    values = [index.read_field(join(folder, "package.json"), field) for field in _ENTRY_FIELDS]
    while values:
        value = values.pop()
        if isinstance(value, dict):
            values += value.values()
        elif isinstance(value, str) and (path := resolve(folder, value)):
            yield path


def _keeps_its_tests_apart(index: FileIndex, folder: str) -> bool:
    """Tell whether a library such as numpy.testing has all its tests in a folder of theirs."""
    if get_name(folder) not in ("test", "testing", "check", "checks"):
        return False
    paths = [make_relative(path, folder) for path in index.list_under(folder, SUFFIXES)]
    apart = {path for path in paths if not set(_ALWAYS_TESTS).isdisjoint(path.split("/"))}
    others = (get_name(path) for path in paths if path not in apart)
    # A package of tests has these too.
    modules = [name for name in others if name not in ("__init__.py", "conftest.py")]
    return bool(apart and modules) and not any(map(_TEST_AFFIX.search, modules))


def _has_tests_beside_subjects(index: FileIndex, folder: str) -> bool:
    """Tell whether most of a folder's tests lie by what they test, as a.test.js does by a.js."""
    tests = beside = 0
    for path in index.list_under(folder, SUFFIXES):
        subject, is_test = _TEST_AFFIX.subn("", get_name(path), count=1)
        if is_test:
            tests += 1
            stem = join(get_folder(path), subject.rpartition(".")[0])
            found = next(filter(index.has, (stem + suffix for suffix in SUFFIXES)), None)
            if found and not _CHECKS.search(index.read_text(found)):
                beside += 1
    return 2 * beside > tests


def _collect_imported(index: FileIndex) -> set[str]:
    """Return what product code imports, and the folders that it reaches into for that."""
    sources = (path for path in index.list_under("", SUFFIXES) if _may_be_product(path))
    imported = set()
    for path in list(sources)[:MAX_SOURCE_READS]:
        text = index.read_text(path)
        if _CHECKS.search(text):
            continue
        around = set(walk_up(path))
        for target in _list_imports(index, path, text):
            imported.update({target, *walk_up(target)} - around)
    return imported


def _may_be_product(path: str) -> bool:
    return not _NOT_PRODUCT.search(path) and find_side_folder(path) is None


def _list_imports(index: FileIndex, path: str, text: str) -> Iterator[str]:
    """Yield each path that a file's imports may mean, perhaps without its suffix."""
    if path.endswith(".py"):
        yield from _list_python_imports(index, path, text)
    elif path.endswith(".go"):
        yield from _list_go_imports(index, path, text)
    else:
        for name in _SCRIPT_IMPORT.findall(text):
            if name.startswith("."):
                yield re.sub(r"\.[cm]?js$", "", resolve(get_folder(path), name) or "")
            elif _ALIAS.match(name):
                yield from (join(folder, _ALIAS.sub("", name)) for folder in walk_up(path))


def _list_python_imports(index: FileIndex, path: str, text: str) -> Iterator[str]:
    tops = [folder for folder in walk_up(path) if not index.has(join(folder, "__init__.py"))]
    for module, names in _PYTHON_IMPORT.findall(text):
        dots = len(module) - len(module.lstrip("."))
        starts = list(walk_up(path))[dots - 1 : dots] if dots else tops
        for name in re.findall(r"(?:^|[(,])\s*([\w.]+|\*)", names):
            dotted = f"{module}.{name}".strip(".")
            yield from (join(start, dotted.replace(".", "/")) for start in starts)


def _list_go_imports(index: FileIndex, path: str, text: str) -> Iterator[str]:
    for folder in walk_up(path):
        if module := re.search(r"(?m)^module\s+(\S+)", index.read_text(join(folder, "go.mod"))):
            names = re.findall(rf'"{re.escape(module[1])}/([^"\n]+)"', text)
            yield from (join(folder, name) for name in names)
            return

"""Where the modules that Python tests import lie, when that is not the project's top."""

import re
import sys
from collections.abc import Sequence

from .file_index import FileIndex, find_side_folder, get_folder, get_name, join, make_relative

_IMPORT = re.compile(r"^[ \t]*(?:from|import) (\w+)", re.MULTILINE)
_OTHER_CODE = (".js", ".ts", ".tsx", ".rs", ".go", ".java", ".c", ".cpp")
_STAND_INS = re.compile(r"(^|/)_*(test|testing|stub|mock|fake|doc|solution)s?_*(/|$)")
_MAX_FOLDERS = 3


def find_imports(texts: Sequence[str]) -> set[str]:
    """Return the top-level modules that these sources import."""
    return {name for text in texts for name in _IMPORT.findall(text)}


def find_source_folder(index: FileIndex, cwd: str, imported: set[str]) -> str | None:
    """Return src or lib, if the tests import from it. An installed copy is not this code."""
    for name in ("src", "lib"):
        folder = join(cwd, name)
        sources = index.list_under(folder, ".py")
        tops = {make_relative(path, folder).split("/")[0] for path in sources}
        if imported & {top.removesuffix(".py") for top in tops}:
            return name
        is_package = "__init__.py" in tops or name in imported
        awaits_code = has_src(index, cwd) and not index.list_under(folder, _OTHER_CODE)
        if name == "src" and (tops or awaits_code) and not is_package:
            return name
    return None


def has_src(index: FileIndex, cwd: str) -> bool:
    """Tell whether the code belongs in src. With tests written first, only settings may say so."""
    manifest = join(cwd, "pyproject.toml")
    tools = [index.read_field(manifest, "tool", name) for name in ("setuptools", "hatch", "poetry")]
    where = index.read_field(join(cwd, "setup.cfg"), "options.packages.find", "where")
    return (
        index.is_folder(join(cwd, "src"))
        or index.read_field(manifest, "build-system", "build-backend") == "uv_build"
        or re.search(r"'src['/]", str([*tools, where])) is not None
    )


def build_python_path(index: FileIndex, cwd: str, imported: set[str], tests: Sequence[str]) -> str:
    """Return a PYTHONPATH for the imports that only one folder further down can answer, or ""."""
    test_folders = set(map(get_folder, tests))
    packages = index.find_folders_with("__init__.py")
    needed = set()
    for name in imported - sys.stdlib_module_names:
        folders = index.find_folders_with(f"{name}.py")
        folders |= {get_folder(package) for package in packages if get_name(package) == name}
        if cwd in folders or folders & test_folders:
            continue
        own = [folder for folder in folders - packages if _may_hold_source(folder, cwd)]
        if len(own) == 1:
            needed.add(make_relative(own[0], cwd))
    return ":".join(sorted(needed)) if len(needed) <= _MAX_FOLDERS else ""


def _may_hold_source(folder: str, cwd: str) -> bool:
    if cwd and not folder.startswith(cwd + "/"):
        return False
    return not (find_side_folder(folder + "/", cwd) or _STAND_INS.search(folder))

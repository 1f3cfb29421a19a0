"""Where the modules that Python tests import lie, when that is not the project's top."""

import re
import sys
from collections.abc import Sequence

from .file_index import FileIndex, aside_folder, folder_of, join, relative

_IMPORT = re.compile(r"^[ \t]*(?:from|import) (\w+)", re.MULTILINE)
_OTHER_CODE = (".js", ".ts", ".tsx", ".rs", ".go", ".java", ".c", ".cpp")
_STAND_INS = re.compile(r"(^|/)_*(test|testing|stub|mock|fake|doc|solution)s?_*(/|$)")
_MOST_FOLDERS = 3


def imported_by(texts: Sequence[str]) -> set[str]:
    return {name for text in texts for name in _IMPORT.findall(text)}


def source_folder(layout: FileIndex, cwd: str, imported: set[str]) -> str | None:
    """src or lib, if the tests import from it. An installed copy is not this folder's code."""
    for name in ("src", "lib"):
        folder = join(cwd, name)
        tops = {relative(p, folder).split("/")[0] for p in layout.under(folder, ".py")}
        if imported & {top.removesuffix(".py") for top in tops}:
            return name
        is_package = "__init__.py" in tops or name in imported
        awaits_code = has_src(layout, cwd) and not layout.under(folder, _OTHER_CODE)
        if name == "src" and (tops or awaits_code) and not is_package:
            return name
    return None


def has_src(layout: FileIndex, cwd: str) -> bool:
    """With tests written first, only the packaging settings may know of it yet."""
    manifest = join(cwd, "pyproject.toml")
    tools = [layout.field(manifest, "tool", name) for name in ("setuptools", "hatch", "poetry")]
    where = layout.field(join(cwd, "setup.cfg"), "options.packages.find", "where")
    return (
        layout.is_folder(join(cwd, "src"))
        or layout.field(manifest, "build-system", "build-backend") == "uv_build"
        or re.search(r"'src['/]", str([*tools, where])) is not None
    )


def other_folders(layout: FileIndex, cwd: str, imported: set[str], tests: Sequence[str]) -> str:
    """A PYTHONPATH for the imports that only one folder further down can answer, or ""."""
    beside_tests = set(map(folder_of, tests))
    packages = layout.folders_with("__init__.py")
    needed = set()
    for name in imported - sys.stdlib_module_names:
        homes = layout.folders_with(f"{name}.py")
        homes |= {folder_of(p) for p in packages if p.rpartition("/")[2] == name}
        if cwd in homes or homes & beside_tests:
            continue
        below = [h for h in homes - packages if h.startswith(cwd and cwd + "/")]
        own = [h for h in below if not (aside_folder(h + "/", cwd) or _STAND_INS.search(h))]
        if len(own) == 1:
            needed.add(relative(own[0], cwd))
    return ":".join(sorted(needed)) if len(needed) <= _MOST_FOLDERS else ""

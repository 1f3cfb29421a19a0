"""Tells what a tool has built from source that somebody wrote."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from .. import limits
from ..errors import BadFile
from ..system import documents
from ..tree.kinds import get_suffix, is_code

_COMPILED_SUFFIXES = ("so", "pyd", "dylib", "node", "wasm")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml")
_BUILD_FOLDERS = ("build", "lib", "out", "cjs", "esm", "es", "target", "tmp")
_TOOL_FILE = re.compile(
    r"(^|/)(\.(next|nuxt|output|svelte-kit|astro|angular|vite|cache|yarn|eggs|pixi)/|\.pnp\.)"
)
_SAYS_GENERATED = re.compile(rb"(?im)^\W*(#|//|/?\*|\"\"\").*(generated|do not edit|don't change)")
_SOURCE_MAP = b"//# sourceMappingURL="
_HEADER_BYTES = 600


def is_built(root: Path, path: str, project_files: Collection[str]) -> bool:
    """Tell whether a file that git ignores is one that a clone would build, or install, again."""
    if get_suffix(path) in _COMPILED_SUFFIXES or _TOOL_FILE.search(path):
        return True
    return _is_in_build_folder(path, project_files) or _says_generated(root, path)


def _is_in_build_folder(path: str, project_files: Collection[str]) -> bool:
    file = PurePosixPath(path)
    for folder in file.parents:
        if not any(str(folder.parent / name) in project_files for name in _MANIFESTS):
            continue
        # A .gitignore that names lib/ or build/ swallows hand-written code too.
        if folder.name == "dist" or (
            folder.name in _BUILD_FOLDERS and _has_source(file, project_files)
        ):
            return True
    return False


def _has_source(file: PurePosixPath, project_files: Collection[str]) -> bool:
    start = f"/{file.name.partition('.')[0]}."
    return any(start in f"/{path}" and is_code(path) for path in project_files)


def _says_generated(root: Path, path: str) -> bool:
    try:
        data = documents.read_bytes(root / path, path, limits.KEPT_COPY_BYTES) or b""
    except BadFile:
        return False
    return _SOURCE_MAP in data or bool(_SAYS_GENERATED.search(data[:_HEADER_BYTES]))

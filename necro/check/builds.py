"""Tells what a tool has built from source that somebody wrote, and which source that may be."""

import re
from collections import defaultdict
from collections.abc import Collection
from enum import Enum, auto
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .. import limits
from ..errors import BadFile
from ..system import documents
from ..tree import git
from ..tree.kinds import get_name, get_suffix, is_code, is_prose

_COMPILED_SUFFIXES = ("so", "pyd", "dylib", "node", "wasm")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml")
_BUILD_FOLDERS = ("build", "lib", "out", "cjs", "esm", "es", "target", "tmp")
_TOOL_FILE = re.compile(
    r"(^|/)(\.(next|nuxt|output|svelte-kit|astro|angular|vite|cache|yarn|eggs|pixi)/|\.pnp\.)"
)
_SAYS_GENERATED = re.compile(rb"(?im)^\W*(#|//|/?\*|\"\"\").*(generated|do not edit|don't change)")
_SOURCE_MAP = b"//# sourceMappingURL="
_HEADER_BYTES = 600

_NATIVE_SOURCE = re.compile(
    r"\.(c|h|cc|hh|cpp|hpp|cxx|hxx|inc|inl|m|mm|cu|s|S|f|f9[05]|pyx|pxd|pxi|rs|zig|go|wat|gyp)$"
    r"|(^|/)(setup\.py|Cargo\.toml|CMakeLists\.txt|meson\.build)$"
)
_SCRIPT_SOURCE = re.compile(r"\.([cm]?[jt]sx?|vue|svelte|astro|coffee|res|elm)$")
_PYTHON_SOURCE = re.compile(r"\.py$")
_SCHEMA = re.compile(r"\.(proto|thrift|fbs|capnp|graphql|gql|prisma|g4|peggy|pegjs|jison|ne)$")
_NO_SOURCE = re.compile(
    r"(^|/)(\.[^/]+|tests?|__tests__|__mocks__|e2e)(/|$)|\.(test|spec|stories|bench|test-d)\.\w+$"
    r"|(^|/)(eslint|prettier|jest|vitest|playwright)\.config\.\w+$"
)
_SIDE_FOLDER = re.compile(r"(docs?|examples?|demos?|samples?|bench|benchmarks?|scripts|website)/")
_GENERATOR_ENDING = re.compile(r"_(pb2?|grpc|generated|gen)(_\w+)?$")


class BuildKind(Enum):
    COMPILED = auto()  # extension modules and libraries
    FOLDER = auto()  # such as dist/
    GENERATED = auto()  # files that say so at their top


class Build(NamedTuple):
    """The built files of one kind that a run loaded from one package."""

    kind: BuildKind
    package: str  # the nearest folder with a manifest
    folder: str  # set if the build has one to itself
    files: tuple[str, ...]
    sources: tuple[str, ...]  # the project files whose change it may have to reflect
    is_committed: bool = False

    @property
    def name(self) -> str:
        return f"{self.folder}/" if self.folder else self.files[0]


def is_built(root: Path, path: str, project_files: Collection[str]) -> bool:
    """Tell whether a file that git ignores is one that a clone would build, or install, again."""
    return bool(_TOOL_FILE.search(path) or _classify(root, path, project_files))


def find_builds(
    root: Path, loaded: Collection[str], project_files: Collection[str], frozen: Collection[str]
) -> list[Build]:
    """Return the builds among the files that a run loaded, if the project has source for them."""
    groups = defaultdict(list)
    for path in sorted(loaded):
        if path in project_files and (path in frozen or not _is_plainly_built(path, project_files)):
            continue
        if _TOOL_FILE.search(path) or not (root / path).is_file():
            continue
        if get_stem(path).strip("_") == "version":  # it comes from git's tags, not from source
            continue
        if found := _classify(root, path, project_files):
            kind, folder = found
            groups[kind, _find_package(folder or path, project_files), folder].append(path)
    builds = []
    for (kind, package, folder), files in groups.items():
        candidates = _list_own_files(package, project_files, frozen)
        if folder:
            candidates = [path for path in candidates if not path.startswith(f"{folder}/")]
        sources = _select_twins(files, candidates, kind)
        if kind is BuildKind.COMPILED:
            sources += _select_native(candidates) or _select_native(
                _list_own_files("", project_files, frozen)
            )
        elif kind is BuildKind.FOLDER:
            sources += _select_bundled(files, package, candidates, project_files, loaded)
        else:
            sources += _select_inputs(root, files, candidates)
        is_committed = files[0] in project_files and bool(git.list_tracked(root, files[0]))
        if is_committed and set(map(get_name, sources)) == {"setup.py"}:
            continue  # somebody else's binary
        if sources:
            in_order = tuple(sorted(set(sources)))
            builds.append(Build(kind, package, folder, tuple(files), in_order, is_committed))
    return builds


def _is_plainly_built(path: str, project_files: Collection[str]) -> bool:
    """Tell a build by its name alone, as is needed where git does not ignore it."""
    if get_suffix(path) in _COMPILED_SUFFIXES:
        return True
    return "dist/" in path and get_name(_find_build_folder(path, project_files)) == "dist"


def get_stem(path: str) -> str:
    """Return what a built file and its source are both called: "fare" for fare_pb2.py."""
    return _GENERATOR_ENDING.sub("", get_name(path).partition(".")[0])


def _classify(
    root: Path, path: str, project_files: Collection[str]
) -> tuple[BuildKind, str] | None:
    """Return a file's kind of build and that build's folder, or None if somebody wrote it."""
    if get_suffix(path) in _COMPILED_SUFFIXES:
        return BuildKind.COMPILED, ""
    if folder := _find_build_folder(path, project_files):
        return BuildKind.FOLDER, folder
    head, has_source_map = _read_signs(root, path)
    if has_source_map:
        return BuildKind.FOLDER, ""
    if _SAYS_GENERATED.search(head):
        return BuildKind.GENERATED, ""
    return None


def _find_build_folder(path: str, project_files: Collection[str]) -> str:
    file = PurePosixPath(path)
    for folder in file.parents:
        if not _has_manifest(folder.parent, project_files):
            continue
        # A .gitignore that names lib/ or build/ swallows hand-written code too.
        if folder.name == "dist" or (
            folder.name in _BUILD_FOLDERS and _has_source(file, project_files)
        ):
            return str(folder)
    return ""


def _has_manifest(folder: PurePosixPath, project_files: Collection[str]) -> bool:
    return any(str(folder / name) in project_files for name in _MANIFESTS)


def _find_package(path: str, project_files: Collection[str]) -> str:
    for folder in PurePosixPath(path).parents[:-1]:
        if _has_manifest(folder, project_files):
            return str(folder)
    return ""


def _list_own_files(
    package: str, project_files: Collection[str], frozen: Collection[str]
) -> list[str]:
    """Return a package's files, less its tests, prose and examples."""
    prefix = f"{package}/" if package else ""
    own = []
    for path in project_files:
        if not path.startswith(prefix) or path in frozen or is_prose(path):
            continue
        if not (_NO_SOURCE.search(path[len(prefix) :]) or _SIDE_FOLDER.match(path, len(prefix))):
            own.append(path)
    return own


def _select_twins(files: list[str], candidates: list[str], kind: BuildKind) -> list[str]:
    """Return the files that are named like the built ones, and that may have become them."""
    if kind is BuildKind.COMPILED:  # as Cython and mypyc compile Python
        modules = {str(PurePosixPath(file).with_name(f"{get_stem(file)}.py")) for file in files}
        return sorted(modules.intersection(candidates))
    if kind is BuildKind.FOLDER:
        return []
    stems = set(map(get_stem, files))
    return [path for path in candidates if get_stem(path) in stems and not is_code(path)]


def _select_native(candidates: list[str]) -> list[str]:
    return list(filter(_NATIVE_SOURCE.search, candidates))


def _select_bundled(
    files: list[str],
    package: str,
    candidates: list[str],
    project_files: Collection[str],
    loaded: Collection[str],
) -> list[str]:
    stems, suffixes = set(map(get_stem, files)), set(map(get_suffix, files))
    language = _PYTHON_SOURCE if suffixes == {"py"} else _SCRIPT_SOURCE
    source_folder = str(PurePosixPath(package, "src")) + "/"
    sources = []
    for path in candidates:
        is_same_language = bool(language.search(path))
        if path.startswith(source_folder):
            is_source = is_same_language or not path.endswith(".py")
        else:  # what the tests load as it is, such as an index.js that wraps the build, is none
            is_source = is_same_language and (path not in loaded or get_stem(path) in stems)
        if is_source and _find_package(path, project_files) == package:
            sources.append(path)
    return sources


def _select_inputs(root: Path, files: list[str], candidates: list[str]) -> list[str]:
    """Return the schemas, and the files that the top of a generated one names."""
    heads = b" ".join(_read_signs(root, file)[0] for file in files).decode(errors="replace")
    comments = " ".join(re.findall(r"(?m)^\W*(?:#|//|/?\*|\"\"\").*", heads))
    named = set(re.findall(r"[\w-]+(?:\.\w+)+", comments))
    return [path for path in candidates if get_name(path) in named or _SCHEMA.search(path)]


def _has_source(file: PurePosixPath, project_files: Collection[str]) -> bool:
    start = f"/{file.name.partition('.')[0]}."
    return any(start in f"/{path}" and is_code(path) for path in project_files)


def _read_signs(root: Path, path: str) -> tuple[bytes, bool]:
    """Return the top of a file, and whether it points to a source map."""
    try:
        data = documents.read_bytes(root / path, path, limits.KEPT_COPY_BYTES) or b""
    except BadFile:
        return b"", False
    return data[:_HEADER_BYTES], _SOURCE_MAP in data

"""What a file is, going by its name alone."""

import re
from collections.abc import Iterable

_CODE_SUFFIXES = frozenset(
    """
    py pyi pyc pyd pyx pxd pyw pth so dylib dll js mjs cjs jsx ts mts cts tsx vue svelte astro
    node wasm coffee go rs java kt kts scala groovy gradle clj class jar c h cc cpp cxx hpp hh
    m mm s cs fs swift rb php pl pm lua r jl ex exs erl hs ml zig nim dart sh bash zsh fish
    ps1 bat sql
    """.split()  # noqa: SIM905
)
_PROSE_SUFFIXES = frozenset(["md", "markdown", "rst", "adoc"])
_PROSE_NAMES = re.compile(
    r"(readme|licen[cs]e|copying|notice|notes|authors|changelog|changes|todo)(\.txt)?", re.I
)
_PACKAGE_LOCKFILES = frozenset(
    """
    Cargo.lock package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb
    uv.lock poetry.lock Pipfile.lock pdm.lock go.sum go.work.sum gradle.lockfile
    """.split()  # noqa: SIM905
)

CACHE_FOLDERS = frozenset(
    """
    .git .necro __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox
    .nyc_output .gradle
    """.split()  # noqa: SIM905
)
_JUNK_NAMES = re.compile(
    r"\.DS_Store|Thumbs\.db|desktop\.ini|\._.*|\..*\.sw[a-p]|.*~|\.#.*|#.*#"
    r"|\.coverage|\.coverage\..+\..+|\..+\.necro-tmp",
    re.DOTALL,
)
# Only a tool makes a folder such as __image_snapshots__, .snapshots or a.spec.ts-snapshots.
_TOOL_FOLDER = re.compile(
    r"(?:^|/)(?:__\w*(?:snapshot|screenshot|golden)s?__|\.(?:inline-)?snapshots?"
    r"|(?:tap|[^/]+\.\w+)-snapshots)(?=/)"
)
_PLAIN_FOLDER = re.compile(r"(?:^|/)_?(?:snapshot|golden)s?/")  # a package may be called this too
_SNAPSHOT_SUFFIXES = frozenset(["snap", "snapshot", "ambr", "golden"])
# order.approved.json may be the product's, so an approval file is text or is named after a test.
_SNAPSHOT_INFIX = re.compile(
    r"\.(?:snap|golden)\.\w+$|\.approved\.txt$|(?:[Tt]est|[Ss]pec).*\.(?:approved|verified)\.\w+$"
)
# What a tool writes beside a snapshot that did not match.
_MISMATCH = re.compile(r"\.snap\.new$|\.received\.\w+$|/__(?:diff|received)_output__/")


def get_name(path: str) -> str:
    return path.rpartition("/")[2]


def collect_folders(paths: Iterable[str]) -> set[str]:
    """Return every folder that holds one of the paths, at any depth."""
    folders: set[str] = set()
    for path in paths:
        folder = path.rpartition("/")[0]
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders


def get_suffix(path: str) -> str:
    _, dot, suffix = get_name(path).rpartition(".")
    return suffix.lower() if dot else ""


def is_code(path: str) -> bool:
    return get_suffix(path) in _CODE_SUFFIXES


def is_prose(path: str) -> bool:
    return get_suffix(path) in _PROSE_SUFFIXES or bool(_PROSE_NAMES.fullmatch(get_name(path)))


def is_package_lock(path: str) -> bool:
    return get_name(path) in _PACKAGE_LOCKFILES


def is_snapshot(path: str) -> bool:
    """Tell whether a file holds the expected output of a snapshot test."""
    if _MISMATCH.search(path):
        return False
    if find_snapshot_folder(path) or has_snapshot_name(path):
        return True
    is_source = is_code(path) and not get_name(path).startswith("snap_")  # as snapshottest writes
    return bool(_PLAIN_FOLDER.search(path)) and not is_source


def find_snapshot_folder(path: str) -> str | None:
    """Return the folder above a file that a snapshot tool has made, if there is one."""
    match = _TOOL_FOLDER.search(path)
    return path[: match.end()] if match else None


def has_snapshot_name(path: str) -> bool:
    if get_suffix(path) in _SNAPSHOT_SUFFIXES:
        return True
    is_marked = bool(_SNAPSHOT_INFIX.search(get_name(path)))
    return is_marked and not is_code(path) and not _MISMATCH.search(path)


def is_junk(path: str) -> bool:
    """Tell whether a tool or an editor leaves this behind by itself. Our own folder counts too."""
    parts = path.split("/")
    name = parts[-1]
    if CACHE_FOLDERS.isdisjoint(parts):
        return bool(_JUNK_NAMES.fullmatch(name)) and (not is_code(name) or name[0] == ".")
    # Source that hides among bytecode can still be imported.
    is_among_bytecode = CACHE_FOLDERS.intersection(parts[:-1]) == {"__pycache__"}
    return not (is_among_bytecode and name.endswith(".py"))

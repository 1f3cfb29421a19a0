"""Turns the files that a freeze's run wrote into `outputs` patterns."""

import re
from collections.abc import Callable, Collection
from functools import cache

from ..contracts import patterns
from ..contracts.patterns import Patterns
from ..tree.kinds import collect_folders, get_suffix, is_code, is_package_lock, is_snapshot

_BUILD_FOLDERS = ("target", "build", "dist")
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "Cargo.toml", "package.json")
_TEMPORARY = re.compile(r"tmp[a-z0-9_]{8}")  # as Python's tempfile names things
_VOLATILE = re.compile(r"(?<=^tmp)\w{6}|[\da-f-]*(\d{4}|(?=[a-f]*\d)[\da-f]{6})")


def build_patterns(
    written: Collection[str],
    files: Collection[str],
    tracked: Collection[str],
    ignored: Collection[str],
    is_frozen: Callable[[str], bool],
) -> tuple[str, ...]:
    """Return patterns for what a run wrote. Source and snapshots are never outputs.

    `files` is the whole project after the run.
    """
    if not written:
        return ()
    untouched = [path for path in files if path not in written]
    occupied = collect_folders([*untouched, *tracked])
    committed = collect_folders(tracked)

    def is_output_folder(folder: str) -> bool:
        return folder not in occupied or _is_build_folder(folder, files, committed)

    @cache
    def is_too_wide(pattern: str) -> bool:
        return "*" in pattern and any(map(Patterns([pattern]).matches, untouched))

    outputs = []
    for path in sorted(written):
        if is_package_lock(path) or is_snapshot(path):
            continue
        folders = list(filter(is_output_folder, collect_folders([path])))
        if folders and not is_frozen(path):
            outputs.append(patterns.escape_path(min(folders, key=len)) + "/**")
        elif not is_code(path):
            pattern = _generalize(path, occupied)
            if is_too_wide(pattern):
                pattern = patterns.escape_path(path)
            outputs.append(pattern)
        elif path in ignored:
            outputs.append(patterns.escape_path(path))
    return tuple(dict.fromkeys(outputs))


def cover_exactly(paths: Collection[str], files: Collection[str]) -> tuple[str, ...]:
    """Return patterns for these files alone, with one for each folder that holds nothing else."""
    if not paths:
        return ()
    occupied = collect_folders(set(files).difference(paths))
    covering = []
    for path in sorted(paths):
        folders = collect_folders([path]) - occupied
        if folders:
            covering.append(patterns.escape_path(min(folders, key=len)) + "/**")
        else:
            covering.append(patterns.escape_path(path))
    return tuple(dict.fromkeys(covering))


def _generalize(path: str, occupied: Collection[str]) -> str:
    """Return a pattern that still matches when a time or a random part in the path is another."""
    folder, _, name = path.rpartition("/")
    if _TEMPORARY.fullmatch(name):
        pattern = "tmp????????"
    elif get_suffix(name).isalnum():
        pattern = _replace_volatile_end(name, f"*.{name.rpartition('.')[2]}")
    else:
        pattern = _escape(name)
    while folder and folder not in occupied:
        folder, _, new_folder = folder.rpartition("/")
        pattern = f"{_replace_volatile_end(new_folder, '*')}/{pattern}"
    if folder:
        return f"{_escape(folder)}/{pattern}"
    return f"/{pattern}" if "\\" in pattern else pattern


def _replace_volatile_end(name: str, wildcard: str) -> str:
    if volatile := _VOLATILE.search(name):
        return _escape(name[: volatile.start()]) + wildcard
    return _escape(name)


def _escape(name: str) -> str:
    return patterns.escape_path(name).removeprefix("/")


def _is_build_folder(folder: str, files: Collection[str], committed: Collection[str]) -> bool:
    parent, slash, name = folder.rpartition("/")
    has_build_file = any(parent + slash + build_file in files for build_file in _BUILD_FILES)
    return name in _BUILD_FOLDERS and folder not in committed and has_build_file

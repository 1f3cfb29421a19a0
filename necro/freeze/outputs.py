"""Turns the files that a freeze's run wrote into `outputs` patterns."""

import re
from collections.abc import Callable, Collection

from ..contracts import patterns
from ..contracts.patterns import Patterns
from ..tree.kinds import collect_folders, get_suffix, is_code, is_package_lock, is_snapshot

_BUILD_FOLDERS = ("target", "build")
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "Cargo.toml")
_TEMPORARY = re.compile(r"tmp[a-z0-9_]{8}")  # as Python's tempfile names things
_VOLATILE = re.compile(r"(?<=^tmp)\w{6}|[\da-f-]*(\d{4}|(?=[a-f]*\d)[\da-f]{6})")


def patterns_for(
    written: Collection[str],
    files: Collection[str],
    tracked: Collection[str],
    ignored: Collection[str],
    frozen: Callable[[str], bool],
) -> tuple[str, ...]:
    """`files` is the whole project after the run. Source and snapshots are never outputs."""
    if not written:
        return ()
    untouched = [path for path in files if path not in written]
    occupied = collect_folders([*untouched, *tracked])
    committed = collect_folders(tracked)
    found = []
    takes_in_others: dict[str, bool] = {}
    for path in sorted(written):
        if is_package_lock(path) or is_snapshot(path):
            continue
        above = sorted(collect_folders([path]), key=len)
        whole = [f for f in above if f not in occupied or _is_build(f, files, committed)]
        if whole and not frozen(path):
            found.append(patterns.escape_path(whole[0]) + "/**")
        elif not is_code(path) or path in ignored:
            general = (
                patterns.escape_path(path) if is_code(path) else _for_next_time(path, occupied)
            )
            if general not in takes_in_others:
                takes_in_others[general] = "*" in general and any(
                    map(Patterns([general]).matches, untouched)
                )
            found.append(patterns.escape_path(path) if takes_in_others[general] else general)
    return tuple(dict.fromkeys(found))


def _for_next_time(path: str, occupied: Collection[str]) -> str:
    """A name with a time or a random part in it will be another the next time."""
    folder, _, name = path.rpartition("/")
    suffix = get_suffix(name)
    if _TEMPORARY.fullmatch(name):
        name = "tmp????????"
    elif suffix.isalnum():
        name = _up_to_the_volatile(name, f"*.{name.rpartition('.')[2]}")
    else:
        name = _escaped(name)
    while folder and folder not in occupied:
        folder, _, new = folder.rpartition("/")
        name = f"{_up_to_the_volatile(new, '*')}/{name}"
    return f"{_escaped(folder)}/{name}" if folder else "/" * ("\\" in name) + name


def _up_to_the_volatile(name: str, rest: str) -> str:
    found = _VOLATILE.search(name)
    return _escaped(name[: found.start()]) + rest if found else _escaped(name)


def _escaped(name: str) -> str:
    return patterns.escape_path(name).removeprefix("/")


def _is_build(folder: str, files: Collection[str], committed: Collection[str]) -> bool:
    above, slash, name = folder.rpartition("/")
    if name == "dist":  # some packages commit what their test script builds
        return f"{above}{slash}package.json" in files
    is_beside_a_build = any(above + slash + build in files for build in _BUILD_FILES)
    return name in _BUILD_FOLDERS and folder not in committed and is_beside_a_build

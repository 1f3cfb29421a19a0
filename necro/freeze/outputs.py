"""Turns the files that a freeze's run wrote into `outputs` patterns."""

import re
from collections.abc import Callable, Collection

from .. import patterns
from ..tree.kinds import folders_of, is_code, is_package_lock, is_snapshot, name_of, suffix_of

_BUILD_FOLDERS = ("target", "build")
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "Cargo.toml")
_VOLATILE = re.compile(r"\d{4}|(?=[a-f]*\d)[0-9a-f]{6}|^tmp\w{6}")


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
    occupied = folders_of([*untouched, *tracked])
    committed = folders_of(tracked)
    beside = {(path.rpartition("/")[0], suffix_of(path)) for path in untouched}
    found = []
    for path in sorted(written):
        if is_package_lock(path) or is_snapshot(path):
            continue
        above = sorted(folders_of([path]), key=len)
        whole = [
            f for f in above if f not in occupied or (f not in committed and _is_build(f, files))
        ]
        if whole and not frozen(path):
            found.append(patterns.literal(whole[0]) + "/**")
        elif not is_code(path) or path in ignored:
            found.append(_for_file(path, beside))
    return tuple(dict.fromkeys(found))


def _for_file(path: str, beside: Collection[tuple[str, str]]) -> str:
    """A name with a time or a random part in it will be another the next time."""
    folder, suffix = path.rpartition("/")[0], suffix_of(path)
    volatile = suffix.isalnum() and not is_code(path) and _VOLATILE.search(name_of(path))
    if volatile and (folder, suffix) not in beside:
        return f"{patterns.literal(folder)}/*.{suffix}" if folder else f"*.{suffix}"
    return patterns.literal(path)


def _is_build(folder: str, files: Collection[str]) -> bool:
    above, slash, name = folder.rpartition("/")
    return name in _BUILD_FOLDERS and any(above + slash + build in files for build in _BUILD_FILES)

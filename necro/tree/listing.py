"""Which files make up a project: what git would commit, or what .gitignore leaves."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import BadFile, Refusal
from ..system import documents
from ..system.deadline import Deadline
from . import git
from .kinds import CACHE_FOLDERS, collect_folders, is_junk

_NEVER_ENTERED = (CACHE_FOLDERS - {"__pycache__"}) | {"node_modules"}
_LIST = (
    *("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"),
    *(f"--exclude={name}/" for name in sorted(_NEVER_ENTERED)),
)

_Ignores = tuple[tuple[str, Callable[[str], bool | None]], ...]


@dataclass(frozen=True)
class Listing:
    """Paths, sorted. With git, some may be deleted files, and a submodule is one path."""

    paths: list[str]
    key: int = 0  # equal keys, unless 0, mean equal paths
    known_folders: set[str] | None = field(default=None, compare=False)  # from the cache

    @cached_property
    def folders(self) -> set[str]:
        if self.known_folders is not None:
            return self.known_folders
        return collect_folders({p[: p.rfind("/") + 1] for p in self.paths})


def list_files(root: Path, deadline: Deadline, known: Listing | None = None) -> Listing:
    output = _ask_git(root, deadline)
    if output is None:
        return Listing(sorted(_walk_unignored(root, "", (), deadline)))
    key = _key(output)
    return known if known and known.key == key else Listing(_paths(root, output), key)


def _key(output: bytes) -> int:
    return int.from_bytes(hashlib.sha1(output, usedforsecurity=False).digest()[:7]) + 1


def _ask_git(root: Path, deadline: Deadline) -> bytes | None:
    checkout = git.Checkout.find(root)
    if checkout is None:
        return None
    output = git.run(root, *_LIST, deadline=deadline)
    # A repository further up that ignores this whole folder knows nothing about it.
    return output if output or checkout.top == root else None


def _paths(root: Path, output: bytes) -> list[str]:
    entries = git.split_names(output)
    untracked = [entry[2:] for entry in entries if entry[0] == "?"]
    markers = (path for path in untracked if path.endswith(("/pyvenv.cfg", "/CACHEDIR.TAG")))
    folders = (marker.rpartition("/")[0] for marker in markers)
    tooling = tuple(folder + "/" for folder in folders if is_tooling(root / folder))
    paths = {entry[2:] for entry in entries if entry[0] != "?"}
    paths.update(path.rstrip("/") for path in untracked if not path.startswith(tooling))
    return sorted(path for path in paths if not is_junk(path))


def is_tooling(folder: Path) -> bool:
    """Whether a folder is a virtualenv or cargo's build folder, whatever its name."""
    if os.path.isfile(folder / "pyvenv.cfg"):
        return any(os.path.lexists(folder / p) for p in ("bin/python", "Scripts/python.exe"))
    return os.path.isfile(folder / "CACHEDIR.TAG") and os.path.isfile(folder / ".rustc_info.json")


def walk(root: Path, start: str, deadline: Deadline) -> Iterator[str]:
    """Every file at or below `start`, ignored or not."""
    if os.path.islink(root / start) or not os.path.isdir(root / start):
        return iter([start] if os.path.lexists(root / start) and not is_junk(start) else [])
    return _walk_unignored(root, start + "/", None, deadline)


def _walk_unignored(
    root: Path, start: str, inherited: _Ignores | None, deadline: Deadline
) -> Iterator[str]:
    pending = [(start, inherited)]
    while pending:
        deadline.check("listing the files")
        prefix, ignores = pending.pop()
        entries: list[os.DirEntry[str]] = []
        with suppress(OSError):  # as git does, pass over a folder that cannot be opened
            entries = list(os.scandir(os.path.join(root, prefix)))
        present = {entry.name for entry in entries}
        if prefix and present & {"pyvenv.cfg", "CACHEDIR.TAG"} and is_tooling(root / prefix):
            continue
        if ignores is not None and ".gitignore" in present:
            ignores = (*_gitignore(root, prefix), *ignores)
        for entry in entries:
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NEVER_ENTERED and not _ignored(path + "/", ignores):
                    pending.append((path + "/", ignores))
            elif _committable(entry) and not is_junk(path) and not _ignored(path, ignores):
                yield path


def _committable(entry: os.DirEntry[str]) -> bool:
    return entry.is_file(follow_symlinks=False) or entry.is_symlink()


def _ignored(path: str, ignores: _Ignores | None) -> bool:
    for prefix, check in ignores or ():
        if (verdict := check(path[len(prefix) :])) is not None:
            return verdict
    return False


def _gitignore(root: Path, prefix: str) -> _Ignores:
    try:
        data = documents.read_bytes(root / prefix / ".gitignore", prefix + ".gitignore") or b""
    except BadFile:  # git too passes over one that is a link
        return ()
    try:
        from pathspec import GitIgnoreSpec
    except ImportError as error:
        raise Refusal(
            "without git, reading .gitignore needs pathspec. Run: python3 -m pip install pathspec"
        ) from error
    patterns: list[Any] = []
    for line in os.fsdecode(data).removeprefix("\ufeff").splitlines():
        with suppress(ValueError):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    spec = GitIgnoreSpec(patterns)
    return ((prefix, lambda path: spec.check_file(path).include),)

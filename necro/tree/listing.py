"""Which files make up a project: what git would commit, or what .gitignore leaves."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Any

from ..errors import BadFile, Refusal
from ..system import documents
from ..system.deadline import Deadline
from . import git
from .kinds import CACHE_FOLDERS, collect_folders, is_junk

_NEVER_ENTERED = (CACHE_FOLDERS - {"__pycache__"}) | {"node_modules"}
_LIST_ARGS = ["ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"]
_LIST_ARGS += [f"--exclude={name}/" for name in sorted(_NEVER_ENTERED)]
_UNOPENED_FOLDER = re.compile(r"warning: could not open directory '(\.|.*?/)': ([^\n]*)", re.DOTALL)

# The .gitignore files that apply in a folder, innermost first. Each is the folder that holds it,
# and a function that tells whether it ignores a path, or gives None if it does not mention it.
_Ignores = tuple[tuple[str, Callable[[str], bool | None]], ...]


@dataclass(frozen=True)
class Listing:
    """Paths, sorted. With git, some may be deleted files, and a submodule is one path."""

    paths: list[str]
    key: int = 0  # two listings with the same key have the same paths, unless the key is 0
    known_folders: set[str] | None = field(default=None, compare=False)  # from the cache
    # The folders that can be entered but not listed, each with the cause. They may hide any file.
    unopened: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def folders(self) -> set[str]:
        if self.known_folders is not None:
            return self.known_folders
        # For speed, files that share a folder are first reduced to one entry.
        return collect_folders({path[: path.rfind("/") + 1] for path in self.paths})


def list_files(root: Path, deadline: Deadline, known: Listing | None = None) -> Listing:
    """List the project. The paths of `known` are kept if git gives the answer that it gave then.

    Raises Refusal if git cannot read the checkout, as a walk would find other files than git.
    """
    checkout = git.Checkout.find(root)
    answer = git.require(root, *_LIST_ARGS, deadline=deadline)
    # A repository further up that ignores this whole folder knows nothing about it.
    if not (checkout and answer and (answer.stdout or checkout.top == root)):
        unopened: dict[str, str] = {}
        return Listing(sorted(_walk_folder(root, "", (), deadline, unopened)), unopened=unopened)
    key = _compute_key(answer.stdout)
    unopened = _parse_warnings(root, checkout.top, answer.stderr)
    if not known or known.key != key:
        return Listing(_parse_paths(root, answer.stdout, known), key, unopened=unopened)
    return known if known.unopened == unopened else replace(known, unopened=unopened)


def _compute_key(output: bytes) -> int:
    return int.from_bytes(hashlib.sha1(output, usedforsecurity=False).digest()[:7]) + 1


def _parse_warnings(root: Path, top: Path, warnings: bytes) -> dict[str, str]:
    """Return the folders that git could not list, though a run could open their files."""
    unopened = {}
    for name, cause in _UNOPENED_FOLDER.findall(os.fsdecode(warnings)):
        # git prints most control characters as "?", so it may stand for any character.
        for folder in glob.glob(
            re.sub(r"[*\[]", r"[\g<0>]", name), root_dir=top, include_hidden=True
        ):
            if os.access(top / folder, os.X_OK):
                unopened[os.path.relpath(top / folder, root) + "/"] = cause
    return unopened


def _parse_paths(root: Path, output: bytes, known: Listing | None) -> list[str]:
    # Each entry is a tag, a space and a path. The tag "?" means untracked.
    entries = git.split_names(output)
    untracked = [entry[2:] for entry in entries if entry[0] == "?"]
    markers = (path for path in untracked if path.endswith(("/pyvenv.cfg", "/CACHEDIR.TAG")))
    folders = (marker.rpartition("/")[0] for marker in markers)
    tooling = tuple(folder + "/" for folder in folders if is_tooling(root / folder))
    paths = [entry[2:] for entry in entries if entry[0] != "?"]
    paths += [path.rstrip("/") for path in untracked if not path.startswith(tooling)]
    # For speed, only new paths are looked at, and git's order is kept for the sort to build on.
    junk = set(filter(is_junk, set(paths).difference(known.paths if known else ())))
    return sorted(filterfalse(junk.__contains__, dict.fromkeys(paths)))


def is_tooling(folder: Path) -> bool:
    """Tell whether a folder is a virtualenv or cargo's build folder, whatever its name."""
    if os.path.isfile(folder / "pyvenv.cfg"):
        return any(os.path.lexists(folder / name) for name in ("bin/python", "Scripts/python.exe"))
    return os.path.isfile(folder / "CACHEDIR.TAG") and os.path.isfile(folder / ".rustc_info.json")


def walk(root: Path, start: str, deadline: Deadline) -> Iterator[str]:
    """Yield every file at or below `start`, whether git ignores it or not, except junk files."""
    if os.path.isdir(root / start) and not os.path.islink(root / start):
        unopened: dict[str, str] = {}
        yield from _walk_folder(root, start + "/", None, deadline, unopened)
        for folder, cause in unopened.items():
            raise build_unlistable_error(folder, cause)
    elif os.path.lexists(root / start) and not is_junk(start):
        yield start


def _walk_folder(
    root: Path, start: str, inherited: _Ignores | None, deadline: Deadline, unopened: dict[str, str]
) -> Iterator[str]:
    """Yield the files below `start`, and fill `unopened`. With no `inherited`, ignore nothing."""
    pending = [(start, inherited)]
    while pending:
        deadline.check("listing the files")
        prefix, ignores = pending.pop()
        try:
            entries = list(os.scandir(os.path.join(root, prefix)))
        except OSError as error:
            if _may_hide_files(root / prefix, error):
                unopened[prefix or "./"] = str(error.strerror)
            continue
        names = {entry.name for entry in entries}
        if prefix and names & {"pyvenv.cfg", "CACHEDIR.TAG"} and is_tooling(root / prefix):
            continue
        if ignores is not None and ".gitignore" in names:
            ignores = _read_gitignore(root, prefix) + ignores
        for entry in entries:
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NEVER_ENTERED and not _is_ignored(path + "/", ignores):
                    pending.append((path + "/", ignores))
            elif _is_committable(entry) and not is_junk(path) and not _is_ignored(path, ignores):
                yield path


def require_nothing_unseen(root: Path, prefix: str, error: OSError) -> None:
    """Raise BadFile for a folder that could not be listed, if a run could still open its files."""
    if _may_hide_files(root / prefix, error):
        raise build_unlistable_error(prefix or "./", error.strerror) from error


def _may_hide_files(folder: Path, error: OSError) -> bool:
    is_gone = isinstance(error, FileNotFoundError | NotADirectoryError)
    return not is_gone and os.access(folder, os.X_OK)


def build_unlistable_error(folder: str, cause: str | None) -> BadFile:
    return BadFile(folder, f"cannot be listed ({cause}). Make it readable.")


def _is_committable(entry: os.DirEntry[str]) -> bool:
    return entry.is_file(follow_symlinks=False) or entry.is_symlink()


def _is_ignored(path: str, ignores: _Ignores | None) -> bool:
    for prefix, check in ignores or ():
        ignored = check(path[len(prefix) :])
        if ignored is not None:
            return ignored
    return False


def _read_gitignore(root: Path, prefix: str) -> _Ignores:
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
        with suppress(ValueError):  # as in git, a line that is no valid pattern ignores nothing
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    spec = GitIgnoreSpec(patterns)
    return ((prefix, lambda path: spec.check_file(path).include),)

"""Which files are as a pull, a merge or a change of branch has just left them."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path

from . import git
from .credentials import is_credential

_REFLOG_ENTRIES = 500
_PATHS_A_CALL = 500
_REFLOG = re.compile(r"(\w+) \S*@\{(\d+)\} (.*)")
_BRINGS_IN = re.compile(
    r"pull|merge|rebase|checkout|cherry-pick|commit \(merge|reset: .*(/|FETCH_HEAD|@\{u)"
)
_UNREAD = "unread"


def find_pulled(root: Path, paths: Collection[str], since_ns: int) -> set[str]:
    """Those of `paths` whose content came from elsewhere since then, and was not committed here."""
    theirs: list[dict[str, str]] = []
    ours: list[dict[str, str]] = []
    for old, new, brings_in in _moves(root, since_ns):
        (theirs if brings_in else ours).append(_new_blobs(root, old, new))
    now = _blobs_here(root, [path for path in paths if any(path in move for move in theirs)])

    def came_by(moves: list[dict[str, str]], path: str) -> bool:
        return any(path in move and now[path] in (move[path], _UNREAD) for move in moves)

    return {path for path in now if came_by(theirs, path) and not came_by(ours, path)}


def find_conflicted(root: Path) -> set[str]:
    return {entry.partition("\t")[2] for entry in git.split_names(git.run(root, "ls-files", "-zu"))}


def _moves(root: Path, since_ns: int) -> Iterator[tuple[str, str, bool]]:
    """The steps that HEAD took from that second on, and a merge that has not been committed."""
    form = ("-z", "--date=unix", "--format=%H %gd %gs")
    log = git.split_names(git.run(root, "log", "-g", f"-{_REFLOG_ENTRIES}", *form))
    entries = [found.groups() for entry in log if (found := _REFLOG.match(entry))]
    for (new, second, subject), (old, _, _) in pairwise(entries):
        if int(second) >= since_ns // 10**9 and old != new:
            yield old, new, bool(_BRINGS_IN.match(subject))
    if entries and (merging := git.resolve_commit(root, "MERGE_HEAD")):
        yield entries[0][0], merging, True


def _new_blobs(root: Path, old: str, new: str) -> dict[str, str]:
    """For each path that differs, its object in `new`; empty for one that is gone."""
    words = git.split_names(git.run(root, "diff-tree", "-r", "-z", "--relative", old, new))
    blobs = (info.split()[3] for info in words[::2])
    return {
        path: blob * bool(blob.strip("0")) for path, blob in zip(words[1::2], blobs, strict=True)
    }


def _blobs_here(root: Path, paths: list[str]) -> dict[str, str]:
    """git does the hashing, since only it knows how it converted a file on the way out."""
    blobs = {path: _UNREAD if os.path.lexists(root / path) else "" for path in paths}
    plain = [p for p in paths if (root / p).is_file() and not (root / p).is_symlink()]
    plain = [path for path in plain if not is_credential(path)]
    for start in range(0, len(plain), _PATHS_A_CALL):
        some = plain[start : start + _PATHS_A_CALL]
        said = git.run(root, "hash-object", "--", *some) or b""
        blobs.update(zip(some, said.decode().split(), strict=False))
    return blobs

"""Which files are as a pull, a merge or a change of branch has just left them."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path

from . import git
from .credentials import is_credential

_REFLOG_ENTRIES = 500
_REFLOG = re.compile(r"(\w+) \S*@\{(\d+)\} (.*)")
_BRINGS_IN = re.compile(
    r"pull|merge|rebase|checkout|cherry-pick|commit \(merge|reset: .*(/|FETCH_HEAD|@\{u)"
)
# These stand in for the name of a git object.
_GONE = ""
_UNREAD = "unread"  # present but not hashed, as a link or a credential is: it matches any object


def find_pulled(root: Path, paths: Collection[str], since_ns: int) -> set[str]:
    """Return those of `paths` whose content git brought from elsewhere since that time.

    Content that was also committed here since then does not count.
    """
    their_moves: list[dict[str, str]] = []
    our_moves: list[dict[str, str]] = []
    for old, new, brings_in in _list_moves(root, since_ns):
        move = _read_changed_blobs(root, old, new)
        if brings_in:
            their_moves.append(move)
        else:
            our_moves.append(move)
    candidates = [path for path in paths if any(path in move for move in their_moves)]
    blobs = _hash_working_files(root, candidates)

    def is_left_by(moves: list[dict[str, str]], path: str) -> bool:
        return any(path in move and blobs[path] in (move[path], _UNREAD) for move in moves)

    return {
        path for path in blobs if is_left_by(their_moves, path) and not is_left_by(our_moves, path)
    }


def find_conflicted(root: Path) -> set[str]:
    entries = git.split_names(git.run(root, "ls-files", "-zu"))
    return {entry.partition("\t")[2] for entry in entries}


def _list_moves(root: Path, since_ns: int) -> Iterator[tuple[str, str, bool]]:
    """Yield each step that HEAD took from that second on, and any merge that is not committed.

    A step is the old commit, the new one, and whether it brought in content from elsewhere.
    """
    options = ("-z", "--date=unix", "--format=%H %gd %gs")
    log = git.split_names(git.run(root, "log", "-g", f"-{_REFLOG_ENTRIES}", *options))
    entries = [match.groups() for match in map(_REFLOG.match, log) if match]  # newest first
    if not entries:
        return
    for (new, second, subject), (old, _, _) in pairwise(entries):
        if int(second) >= since_ns // 10**9 and old != new:
            yield old, new, bool(_BRINGS_IN.match(subject))
    if merging := git.resolve_commit(root, "MERGE_HEAD"):
        head = entries[0][0]
        yield head, merging, True


def _read_changed_blobs(root: Path, old: str, new: str) -> dict[str, str]:
    """Return the object that commit `new` has for each path in which it differs from `old`."""
    fields = git.split_names(git.run(root, "diff-tree", "-r", "-z", "--relative", old, new))
    blobs = {}
    for info, path in zip(fields[::2], fields[1::2], strict=True):
        blob = info.split()[3]  # all zeros for a file that was removed
        blobs[path] = blob if blob.strip("0") else _GONE
    return blobs


def _hash_working_files(root: Path, paths: list[str]) -> dict[str, str]:
    """Return each file's object, or what stands in for it."""
    blobs = {}
    readable = []
    for path in paths:
        file = root / path
        blobs[path] = _UNREAD if os.path.lexists(file) else _GONE
        if file.is_file() and not file.is_symlink() and not is_credential(path):
            readable.append(path)
    return blobs | git.hash_files(root, readable)

"""Which files that are yet to be written would stay out of the project's listing."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import BadFile
from ..system import documents
from ..system.deadline import Deadline
from ..tree import git
from ..tree.kinds import collect_folders
from ..tree.listing import is_tooling

_PATHS_PER_CALL = 500


def is_installed(root: Path, path: str) -> bool:
    """Whether the path lies in node_modules or a virtualenv, which no walk enters."""
    folders = collect_folders([path])
    return "node_modules" in path.split("/") or any(is_tooling(root / f) for f in folders)


def find_unlisted(root: Path, paths: Sequence[str], deadline: Deadline) -> set[str]:
    """Those that are ignored, or that belong to a repository of their own, such as a worktree."""
    if git.Checkout.find(root) is None:
        return {path for path in paths if _ignored_without_git(root, path)}
    inner = {f + "/" for f in collect_folders(paths) if os.path.lexists(root / f / ".git")}
    found = {path for path in paths if path.startswith(tuple(inner))}
    rest = ["./" + path for path in paths if path not in found]
    for start in range(0, len(rest), _PATHS_PER_CALL):
        batch = rest[start : start + _PATHS_PER_CALL]
        args = ("-c", "core.quotePath=false", "check-ignore", "--", *batch)
        output = os.fsdecode(git.run(root, *args, deadline=deadline) or b"")
        found.update(line.removeprefix("./") for line in output.split("\n"))
    return found


def _ignored_without_git(root: Path, path: str) -> bool:
    from pathspec import GitIgnoreSpec

    for prefix in ("", *(folder + "/" for folder in collect_folders([path]))):
        with suppress(BadFile, ValueError):
            lines = (documents.read_text(root / prefix / ".gitignore", "") or "").split("\n")
            if GitIgnoreSpec.from_lines(lines).match_file(path.removeprefix(prefix)):
                return True
    return False

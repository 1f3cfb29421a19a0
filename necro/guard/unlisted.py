"""Which files that are yet to be written would stay out of the project's listing."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..errors import BadFile, Refusal
from ..system import documents
from ..system.deadline import Deadline
from ..tree import git
from ..tree.kinds import collect_folders
from ..tree.listing import is_tooling

_PATHS_PER_CALL = 500


def is_installed(root: Path, path: str) -> bool:
    """Tell whether the path lies in node_modules or a virtualenv, which no walk enters."""
    if "node_modules" in path.split("/"):
        return True
    return any(is_tooling(root / folder) for folder in collect_folders([path]))


def find_unlisted(root: Path, paths: Sequence[str], deadline: Deadline) -> set[str]:
    """Return the paths that are ignored, or lie in an inner repository such as a worktree."""
    if git.Checkout.find(root) is None:
        return {path for path in paths if _is_ignored_without_git(root, path)}
    inner_repositories = tuple(
        folder + "/" for folder in collect_folders(paths) if os.path.lexists(root / folder / ".git")
    )
    unlisted = {path for path in paths if path.startswith(inner_repositories)}
    rest = ["./" + path for path in paths if path not in unlisted]
    for start in range(0, len(rest), _PATHS_PER_CALL):
        batch = rest[start : start + _PATHS_PER_CALL]
        args = ("-c", "core.quotePath=false", "check-ignore", "--", *batch)
        try:
            output = os.fsdecode(git.run(root, *args, deadline=deadline) or b"")
        except Refusal:  # git does not trust the checkout, so nothing is known to be ignored
            break
        unlisted.update(line.removeprefix("./") for line in output.split("\n"))
    return unlisted


def _is_ignored_without_git(root: Path, path: str) -> bool:
    from pathspec import GitIgnoreSpec

    prefixes = [folder + "/" for folder in collect_folders([path])]
    for prefix in ("", *prefixes):
        try:
            text = documents.read_text(root / prefix / ".gitignore", "") or ""
            if GitIgnoreSpec.from_lines(text.split("\n")).match_file(path.removeprefix(prefix)):
                return True
        except (BadFile, ValueError):  # a .gitignore that cannot be read ignores nothing
            continue
    return False

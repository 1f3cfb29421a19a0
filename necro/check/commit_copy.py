"""Runs a contract on a commit's own source, in a temporary copy of that commit."""

import os
import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ..errors import CannotStart, Refusal
from ..runners.execute import Run
from ..system.deadline import Deadline
from ..tree import digest, git
from ..tree.commit import CommitTree
from ..tree.kinds import collect_folders
from .launch import ContractCommand
from .options import ignore_progress

_VIRTUALENVS = (".venv", "venv")


def run_at_commit(
    command: ContractCommand,
    commit: str,
    deadline: Deadline,
    *,
    leave_out: tuple[str, ...],
    only: tuple[str, ...],
    ignored: Collection[str],
) -> Run | None:
    """Return the run, or None if it cannot start. The copy borrows what is installed here."""
    root = command.project.root
    checkout = git.Checkout.find(root)
    top = checkout.top if checkout else root
    with tempfile.TemporaryDirectory(prefix="necro-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch).resolve() / top.name
        copied_root = copy / root.relative_to(top)
        try:
            tree = CommitTree(top, commit, deadline)
            written = _write_files(tree, copy)
            private = [os.path.relpath(root / path, top) for path in ignored]
            _lend_the_rest(tree, copy, private)
            digests = {
                os.path.relpath(copy / path, copied_root): file_digest
                for path, file_digest in written.items()
                if (copy / path).is_relative_to(copied_root)
            }
            project = replace(command.project, root=copied_root)
            there = replace(
                command, project=project, digests=digests, cached=False, progress=ignore_progress
            )
            return there.run(deadline, leave_out=leave_out, only=only)
        except (OSError, CannotStart, Refusal):
            return None


def _write_files(tree: CommitTree, copy: Path) -> dict[str, str]:
    digests, links = {}, {}
    for path, data in tree.read(path for path in tree.entries if ".." not in path.split("/")):
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        if tree.entries[path].is_link:
            links[path] = os.fsdecode(data)
            continue
        (copy / path).write_bytes(data)
        (copy / path).chmod(int(tree.entries[path].mode[-3:], 8))
        digests[path] = digest.hash_bytes(data)
    for path, target in links.items():  # last, so that nothing is written through one
        (copy / path).symlink_to(target)
    return digests


def _lend_the_rest(tree: CommitTree, copy: Path, private: Collection[str]) -> None:
    """Link to what was not copied: credential files, submodules and installed packages."""
    folders = ["", *collect_folders(tree.entries)]
    virtualenvs = [os.path.join(folder, name) for folder in folders for name in _VIRTUALENVS]
    for path in (*tree.entries, *tree.submodules, *private, *virtualenvs):
        if not os.path.lexists(copy / path) and os.path.exists(tree.root / path):
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).symlink_to(tree.root / path)
    for folder in folders:
        _lend_packages(tree.root, copy, Path(folder, "node_modules"))


def _lend_packages(top: Path, copy: Path, folder: Path) -> None:
    if not (top / folder).is_dir() or os.path.lexists(copy / folder):
        return
    (copy / folder).mkdir()
    for name in os.listdir(top / folder):
        target = (top / folder / name).resolve()
        if name.startswith("@"):
            _lend_packages(top, copy, folder / name)
        elif target.is_relative_to(top) and "node_modules" not in target.relative_to(top).parts:
            # A workspace's package is source, so it must be the commit's.
            (copy / folder / name).symlink_to(copy / target.relative_to(top))
        else:
            (copy / folder / name).symlink_to(target)

"""Tells an incomplete checkout, or a file that git rewrote, from an edit to a frozen file."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from ..contracts import lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.lock import Lock
from ..contracts.results import Note, make_plain_note
from ..system.deadline import Deadline
from ..tree import git, git_forms
from ..tree.credentials import is_credential

_NAMED = 5  # files in one sentence
_LOOKED_INTO = 20  # files whose history is read, which takes a few calls to git for each


class NotCheckedOut(NamedTuple):
    """The files whose content git has not put here."""

    pointers: Collection[str] = ()
    sparse: Collection[str] = ()

    def explains(self, change: Change) -> bool:
        return change.path in self.pointers or change.path in self.sparse

    def describe(self) -> list[str]:
        sentences = []
        if self.pointers:
            sentences.append(
                f"Git LFS has not fetched {name_few(self.pointers)}. "
                "Run git lfs pull, or give actions/checkout lfs: true."
            )
        if self.sparse:
            sentences.append(
                f"this sparse checkout leaves out {name_few(self.sparse)}. "
                "To get every file, run git sparse-checkout disable."
            )
        return sentences

    def list_notes(self) -> tuple[Note, ...]:
        return tuple(map(make_plain_note, self.describe()))


def find_not_checked_out(
    root: Path, frozen: Lock, changes: Collection[Change], deadline: Deadline
) -> NotCheckedOut:
    """Return the frozen files that differ from the lock only in that they are not here."""
    pointers = set()
    for change in changes:
        expected = frozen.full_files.get(change.path)
        deadline.check("looking at the files")
        if expected and git_forms.read_pointer(root, change.path) == expected:
            pointers.add(change.path)
    removed = {change.path for change in changes if change.kind is ChangeKind.REMOVED}
    absent = [path for path in removed if not os.path.lexists(root / path)]
    return NotCheckedOut(pointers, git_forms.list_outside_sparse_checkout(root, absent, deadline))


def note_rewritten_by_git(
    root: Path, changes: Iterable[Change], record: str = lock.FILE
) -> tuple[Note, ...]:
    """Name the changed files that were committed with `record`, and that git may have rewritten.

    What git took out of them is lost, so no clone can tell that from an edit.
    """
    changed = [each.path for each in changes if each.kind is ChangeKind.CHANGED and not each.field]
    converted = [path for path in changed[:_LOOKED_INTO] if _is_converted(root, path)]
    if not converted:
        return ()
    commit = (git.run(root, "rev-list", "-1", "HEAD", "--", record) or b"").decode().strip()
    paths = [
        path
        for path, blob in git.hash_files(root, converted).items()
        if commit and git.run(root, "rev-parse", f"{commit}:./{path}") == f"{blob}\n".encode()
    ]
    if not paths:
        return ()
    step = "type /necro freeze" if record == lock.FILE else "run necro check"
    sentence = (
        f".gitattributes has git rewrite {name_few(paths)}. If nobody edited it, the cause is "
        "mixed line endings or an old $Id$ where it was committed. There, delete it, have git "
        f"check it out again, and {step}."
    )
    return (make_plain_note(sentence),)


def name_few(paths: Collection[str]) -> str:
    names = ", ".join(sorted(paths)[:_NAMED])
    if len(paths) > _NAMED:
        return f"{names} and {len(paths) - _NAMED} more"
    return names


def _is_converted(root: Path, path: str) -> bool:
    attributes = git_forms.read_attributes(root, path)
    is_converted = any(
        attributes.get(name, "unset") != "unset" for name in ("text", "eol", "ident")
    )
    return is_converted and not is_credential(path) and os.path.isfile(root / path)

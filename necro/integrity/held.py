"""Holds what allow_new admitted, once it is committed, as the frozen files are held.

A commit can only add to what is held. So a later commit, an amend or a reset takes nothing away.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import limits
from ..contracts.lock import Lock, LockedContract
from ..errors import BadFile
from ..state import committed, copies
from ..state.committed import Committed
from ..state.project import Project
from ..state.trust import TrustedLock
from ..syntax.base import SourceTree
from ..system import documents
from ..system.deadline import Deadline
from ..tree import digest, git
from ..tree.credentials import is_credential
from ..tree.kinds import is_junk
from ..tree.listing import list_files
from . import additions
from .additions import Outline

_FILE_MODES = ("100644", "100755")


@dataclass(frozen=True)
class HeldFiles:
    """The committed version of each file that is new since the freeze, or has gained tests."""

    project: Project | None = None
    digests: Mapping[str, str] = field(default_factory=dict)

    def select(self, locked: LockedContract) -> dict[str, str]:
        return {path: held for path, held in self.digests.items() if locked.scope.freezes(path)}

    def find_outline(self, locked: LockedContract, path: str) -> Outline | None:
        """Return the outline that a file may add to, or None if it must stay as it is."""
        in_lock = locked.baseline.outlines.get(path)
        if not locked.contract.allow_new or (in_lock is None and path in locked.frozen.full_files):
            return None
        expected = self.digests.get(path) or locked.frozen.full_files.get(path, "")
        # Our own copy goes first, since an approved lock may come with a false outline.
        if self.project and (copy := copies.find(self.project, path, expected)):
            return additions.build_outline(path, copy.data)
        return None if path in self.digests else in_lock


def find_project(trusted: TrustedLock) -> Project | None:
    """Return the project whose committed additions this lock holds, if it holds any."""
    allows_new = any(locked.contract.allow_new for locked in trusted.lock.contracts)
    if not allows_new or trusted.judged_as_clone or trusted.lock.format == 1:
        return None
    return trusted.project


def load(trusted: TrustedLock) -> HeldFiles:
    """Return what is held on this branch, after taking in the commits made since the last call."""
    project, approval = find_project(trusted), trusted.approval
    if project is None or approval is None:
        return HeldFiles()
    known = committed.read(project, approval)
    head = git.resolve_commit(project.root, "HEAD") if project.branch else None
    if head is None or head == known.head:
        return HeldFiles(project, known.files)
    if project.branch == "HEAD":  # detached, so the last commit that we saw may be unrelated
        known = replace(committed.read_start(project, approval), passed=known.passed)
    latest = _take_in_commits(project, trusted.lock, known, head)
    committed.update(project, approval, lambda old: latest)
    return HeldFiles(project, latest.files)


def read_present(root: Path, path: str) -> bytes | None:
    """Return a file's content, or None if it is absent, a link or too large to keep."""
    if (root / path).is_symlink():
        return None
    try:
        return documents.read_bytes(root / path, path, limits.KEPT_COPY_BYTES)
    except BadFile:
        return None


def _take_in_commits(project: Project, lock: Lock, known: Committed, head: str) -> Committed:
    files, passed = dict(known.files), dict(known.passed)
    tree = None  # listing is slow, and seldom needed
    for path, data in _read_versions(project.root, lock, known.head, head):
        before, after = files.get(path) or lock.full_files.get(path), digest.hash_bytes(data)
        if after == before:
            continue
        if tree is None:
            listed = list_files(project.root, Deadline.after(limits.CHECK_BUDGET_SECONDS))
            tree = SourceTree(project.root, listed.paths)
        contracts = [locked for locked in lock.contracts if locked.scope.freezes(path)]
        held = HeldFiles(project, files)
        if not all(_only_adds(held, locked, tree, path, data) for locked in contracts):
            continue
        files[path] = copies.keep_data(project, data)
        for locked in contracts:  # what passed in the earlier version must still pass
            earlier = passed.pop(committed.name_version(locked.contract.id, path, before or ""), {})
            version = committed.name_version(locked.contract.id, path, after)
            passed[version] = {**passed.get(version, {}), **earlier}
    return Committed(head, files, passed)


def _only_adds(
    held: HeldFiles, locked: LockedContract, tree: SourceTree, path: str, data: bytes
) -> bool:
    if path not in held.digests and path not in locked.frozen.full_files:
        return additions.may_be_added(locked, path, tree.paths)
    outline = held.find_outline(locked, path)
    return outline is not None and not additions.find_other_change(tree, path, data, outline)


def _read_versions(root: Path, lock: Lock, since: str, head: str) -> Iterator[tuple[str, bytes]]:
    """Yield each version of a frozen path that the commits wrote, oldest first."""
    blobs = [
        (path, blob)
        for path, blob in _list_blobs(root, since, head)
        if any(locked.scope.freezes(path) for locked in lock.contracts)
        and not (is_junk(path) or is_credential(path))
    ]
    present = _hash_present(root, sorted({path for path, _ in blobs}))
    for path, blob in blobs:
        if present.get(path) == blob:  # as git wrote it here, with line endings and filters
            data = read_present(root, path)
        elif int(git.run(root, "cat-file", "-s", blob) or 0) <= limits.KEPT_COPY_BYTES:
            data = git.run(root, "cat-file", "blob", blob)
        else:
            data = None
        if data is not None:
            yield path, data


def _list_blobs(root: Path, since: str, head: str) -> Iterator[tuple[str, str]]:
    """Yield what each commit after `since` wrote. If that is unknown, all that `head` holds."""
    which = ("--first-parent", "-m", "--reverse", "--root", f"{since}..{head}", "--")
    form = ("--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-show-signature")
    log = git.run(root, "log", "--relative", *form, *which) if since else None
    if log is None:
        for entry in git.split_names(git.run(root, "ls-tree", "-r", "-z", head)):
            info, _, path = entry.partition("\t")
            if info.startswith(_FILE_MODES):
                yield path, info.split()[2]
        return
    fields = git.split_names(log)
    for info, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, _ = info.split()
        if mode in _FILE_MODES:
            yield path, blob


def _hash_present(root: Path, paths: list[str]) -> dict[str, str]:
    files = [path for path in paths if (root / path).is_file() and not (root / path).is_symlink()]
    return git.hash_files(root, files)

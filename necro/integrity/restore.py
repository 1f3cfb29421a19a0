"""Puts files back as they were, and keeps whatever that displaces."""

import errno
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from .. import limits
from ..contracts import lock
from ..contracts.config import CONFIG_FILE
from ..errors import Refusal
from ..state import copies, pruning
from ..state.copies import Copy
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system import storage
from ..tree import digest
from ..tree.credentials import is_credential
from . import held


@dataclass(frozen=True)
class Restored:
    put_back: tuple[str, ...] = ()
    taken_away: tuple[str, ...] = ()
    no_copy: tuple[str, ...] = ()  # left as they are, since we lack their content
    kept_in: Path | None = None  # the folder that holds whatever was displaced
    left: tuple[str, ...] = ()  # credential files that could be moved only by reading them


def find_frozen_digests(trusted: TrustedLock, paths: Collection[str]) -> dict[str, str]:
    """Return the digest that each path had when the lock was approved, or an addition committed.

    SPECIAL stands for a file that was there, with content that we do not know.
    """
    known = dict(trusted.lock.full_files)
    if trusted.approval:
        known.update(trusted.approval.copies)
        known.update(trusted.approval.variants)
    known.update(held.load(trusted).digests)
    known[lock.FILE] = trusted.lock.hash
    pinned = {path for locked in trusted.lock.contracts for path in locked.frozen.pins}
    digests = {}
    for path in paths:
        is_setup = path == CONFIG_FILE or path.endswith("pyvenv.cfg") or path.startswith("../")
        if path in known:
            digests[path] = known[path]
        elif path in pinned or is_setup:
            digests[path] = digest.SPECIAL
        else:
            digests[path] = digest.ABSENT
    return digests


def put_back(project: Project, targets: Mapping[str, str]) -> Restored:
    """Give each path the content that has its digest. ABSENT takes the path away."""
    displaced = _DisplacedFiles(project)
    restored, taken_away, no_copy, left = [], [], [], []
    # Removals come first, since an added file may stand where a frozen one belongs.
    for path in sorted(targets, key=lambda path: targets[path] != digest.ABSENT):
        target = targets[path]
        try:
            if target == digest.ABSENT:
                displaced.move_in(path)
                taken_away.append(path)
            elif copy := copies.find(project, path, target):
                _write(project.root, path, copy, displaced, is_link=target.startswith(digest.LINK))
                restored.append(path)
            else:
                no_copy.append(path)
        except (OSError, Refusal) as error:
            if getattr(error, "errno", None) != errno.EXDEV:
                raise Refusal(_explain_failure(path, error, displaced.folder)) from error
            left.append(path)
    return Restored(
        tuple(restored), tuple(taken_away), tuple(no_copy), displaced.folder, tuple(left)
    )


def _explain_failure(path: str, error: Exception, kept_in: Path | None) -> str:
    cause = getattr(error.__cause__ or error, "strerror", None) or error
    message = f"could not restore {path} ({cause})."
    if kept_in:
        message += f" What was displaced so far is kept in {kept_in}."
    return f"{message} Mend that, then restore again."


def _write(root: Path, path: str, copy: Copy, displaced: "_DisplacedFiles", is_link: bool) -> None:
    for folder in reversed(Path(path).parents[:-1]):
        if (root / folder).is_symlink() or (root / folder).is_file():
            displaced.move_in(str(folder))
    file = root / path
    if is_link:
        displaced.move_in(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        os.symlink(copy.data, file)
        return
    if file.is_file():
        displaced.copy_in(path)  # it stays until the atomic write replaces it
    else:
        displaced.move_in(path)
    storage.write(file, copy.data, mode=storage.choose_mode(file, executable=copy.executable))


class _DisplacedFiles:
    """Keeps what one restore displaces, in a folder that is made when it is first needed."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder: Path | None = None

    def copy_in(self, path: str) -> None:
        shutil.copy2(self._project.root / path, self._make_place(path), follow_symlinks=False)

    def move_in(self, path: str) -> None:
        source = self._project.root / path
        if not os.path.lexists(source):
            return
        if is_credential(path):
            # Between disks this fails with EXDEV, where shutil.move would read the file.
            os.rename(source, self._make_place(path))
        else:
            shutil.move(source, self._make_place(path))

    def _make_place(self, path: str) -> Path:
        if self.folder is None:
            parent = self._project.data / "displaced"
            parent.mkdir(parents=True, exist_ok=True)
            pruning.keep_newest(parent, limits.KEPT_RESTORES - 1)
            self.folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))
        place = self.folder / path
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

"""Puts files back as they were, and keeps whatever that displaces."""

import errno
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..contracts import lock
from ..contracts.config import CONFIG_FILE
from ..errors import Refusal
from ..state import copies
from ..state.copies import Copy
from ..state.project import Project
from ..state.trust import TrustedLock
from ..system import storage
from ..tree import digest
from ..tree.credentials import is_credential


@dataclass(frozen=True)
class Restored:
    put_back: tuple[str, ...] = ()
    taken_away: tuple[str, ...] = ()
    no_copy: tuple[str, ...] = ()
    kept_in: Path | None = None
    left: tuple[str, ...] = ()  # credential files that could be moved only by reading them


def find_frozen_digests(trust: TrustedLock, paths: Collection[str]) -> dict[str, str]:
    """The digest that each path had when the lock was approved."""
    approval = trust.approval
    local = {**approval.copies, **approval.variants} if approval else {}
    known = {**trust.lock.full_files, **local, lock.FILE: trust.lock.hash}
    pinned = {path for locked in trust.lock.contracts for path in locked.frozen.pins} | {
        CONFIG_FILE
    }
    pinned.update(path for path in paths if path.endswith("pyvenv.cfg") or path.startswith("../"))
    # SPECIAL stands for "it was there, with content that we do not know".
    return {p: known.get(p, digest.SPECIAL if p in pinned else digest.ABSENT) for p in paths}


def put_back(project: Project, wanted: Mapping[str, str]) -> Restored:
    """Give each path the content with that digest; ABSENT takes the path away."""
    keeper = _Keeper(project)
    restored, taken, lacking, left = [], [], [], []
    for path, value in sorted(wanted.items(), key=lambda item: bool(item[1])):
        try:
            if value == digest.ABSENT:
                keeper.move(path)
                taken.append(path)
            elif copy := copies.find(project, path, value):
                _write(project.root, path, copy, value.startswith(digest.LINK), keeper)
                restored.append(path)
            else:
                lacking.append(path)
        except (OSError, Refusal) as error:
            if getattr(error, "errno", None) != errno.EXDEV:
                raise Refusal(_stopped(path, error, keeper.folder)) from error
            left.append(path)
    return Restored(tuple(restored), tuple(taken), tuple(lacking), keeper.folder, tuple(left))


def _stopped(path: str, error: Exception, kept_in: Path | None) -> str:
    cause = getattr(error.__cause__ or error, "strerror", None) or error
    kept = f" What was displaced so far is kept in {kept_in}." if kept_in else ""
    return f"could not restore {path} ({cause}).{kept} Mend that, then restore again."


def _write(root: Path, path: str, copy: Copy, link: bool, keeper: "_Keeper") -> None:
    for folder in reversed(Path(path).parents[:-1]):
        if (root / folder).is_symlink() or (root / folder).is_file():
            keeper.move(str(folder))
    target = root / path
    if link or not target.is_file():
        keeper.move(path)
    else:
        keeper.copy(path)
    if link:
        target.parent.mkdir(parents=True, exist_ok=True)
        os.symlink(copy.data, target)
    else:
        storage.write(
            target, copy.data, mode=storage.choose_mode(target, executable=copy.executable)
        )


class _Keeper:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder: Path | None = None

    def copy(self, path: str) -> None:
        shutil.copy2(self._project.root / path, self._place(path), follow_symlinks=False)

    def move(self, path: str) -> None:
        source = self._project.root / path
        if os.path.lexists(source):
            # Moving between disks reads the file.
            (os.rename if is_credential(path) else shutil.move)(source, self._place(path))

    def _place(self, path: str) -> Path:
        if self.folder is None:
            parent = self._project.data / "displaced"
            parent.mkdir(parents=True, exist_ok=True)
            self.folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))
        place = self.folder / path
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

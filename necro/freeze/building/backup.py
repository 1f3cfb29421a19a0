"""Keeps a copy of a build while steps are tried on it."""

import filecmp
import os
import shutil
from contextlib import suppress
from pathlib import Path

from ...check import stale_builds
from ...check.launch import ContractCommand
from .loaded import UnmadeBuild

_LONG_AGO_NS = 10**18  # in 2001, since some tools take 0 for a file that is missing


class BuildOnTrial:
    """A build that is made to look old, so that a step which goes by times makes it again."""

    def __init__(self, command: ContractCommand, unmade: UnmadeBuild, backup: Path) -> None:
        self.command, self.unmade, self.build = command, unmade, unmade.build
        self.is_remade = False  # by a step that is kept
        self._root, self._backup = command.project.root, backup
        self._copy(self._root, backup)
        self._backdate()

    @property
    def is_rewritten(self) -> bool:
        try:
            times = [os.stat(self._root / file).st_mtime_ns for file in self.build.files]
        except OSError:
            return False
        return _LONG_AGO_NS not in times

    @property
    def has_changed(self) -> bool:
        filecmp.clear_cache()
        same, _, _ = filecmp.cmpfiles(self._root, self._backup, self.build.files, shallow=False)
        return len(same) < len(self.build.files)

    def reset(self) -> None:
        """Undo a step, which may have cleared the build before it failed."""
        self._copy(self._backup, self._root)
        self._backdate()

    def put_back(self) -> None:
        self._copy(self._backup, self._root)
        memory = stale_builds.BuildMemory(self.command.project)
        memory.remember(self._root, self.build, self.command.digests, self.unmade.unreflected)

    def _backdate(self) -> None:
        for file in self.build.files:
            with suppress(OSError):
                os.utime(self._root / file, ns=(_LONG_AGO_NS, _LONG_AGO_NS))

    def _copy(self, source: Path, target: Path) -> None:
        for file in stale_builds.list_built_files(source, self.build):
            with suppress(OSError):
                (target / file).parent.mkdir(parents=True, exist_ok=True)
                (target / file).unlink(missing_ok=True)  # a running program may have it mapped
                shutil.copy2(source / file, target / file, follow_symlinks=False)

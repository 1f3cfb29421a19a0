"""A bytecode cache of our own, so that no planted or stale .pyc runs in place of a source file.

Python trusts a .pyc if its source has the same size and mtime, and both can be kept through an
edit. So a project file's entry stays only while the file is the very one that a sound run saw.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..base import Job

_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_TEMPORARY_DEPTH = 2


class Bytecode:
    def __init__(self, job: Job, started_ns: int) -> None:
        self._job = job
        self._started_ns = started_ns
        self._folder = (job.cache or job.scratch) / "python"
        self._prefix = self._folder / "bytecode"
        self._vouched = self._folder / "sources.json"

    def freshen(self) -> Path:
        """Drop each entry that nothing vouches for, and return the PYTHONPYCACHEPREFIX."""
        try:
            self._prefix.mkdir(parents=True, exist_ok=True)
            vouched = self._take_vouched()
            for entry, source in self._project_entries():
                if source not in vouched or vouched[source] != self._signature(source):
                    entry.unlink(missing_ok=True)
        except OSError:
            return self._job.scratch / "bytecode"
        self._drop_gone(Path(tempfile.gettempdir()).resolve(), _TEMPORARY_DEPTH)
        return self._prefix

    def vouch(self) -> None:
        """Keep what this run compiled. Not for a run that may have had its compiler patched."""
        if self._job.cache is None:
            return
        with suppress(OSError):
            signatures = {source: self._signature(source) for _, source in self._project_entries()}
            self._vouched.write_text(json.dumps({k: v for k, v in signatures.items() if v}))

    def _take_vouched(self) -> dict[str, object]:
        vouched = None
        with suppress(FileNotFoundError, ValueError, RecursionError):
            vouched = json.loads(self._vouched.read_bytes())
        self._vouched.unlink(missing_ok=True)
        return vouched if isinstance(vouched, dict) else {}

    def _signature(self, source: str) -> str:
        """Empty for a file that is ignored, gone, or changed since the run was planned."""
        with suppress(OSError, KeyError):
            status = os.stat(self._job.root / source)
            if status.st_ctime_ns < self._started_ns:
                return f"{self._job.digests[source]} {status.st_ino} {status.st_ctime_ns}"
        return ""

    def _project_entries(self) -> Iterator[tuple[Path, str]]:
        """Each cached file of the project, pytest's rewritten ones too, with its source's name."""
        for root in {self._job.root.absolute(), self._job.root.resolve()}:
            mirror = self._mirror(root)
            for parent, folders, names in os.walk(mirror):
                folders[:] = [name for name in folders if name not in _LIBRARY_FOLDERS]
                within = Path(parent).relative_to(mirror)
                for name in names:
                    yield Path(parent, name), (within / f"{name.partition('.')[0]}.py").as_posix()

    def _drop_gone(self, folder: Path, depth: int) -> None:
        """Tests that import from temporary folders would make the cache grow without end."""
        with suppress(OSError):
            for mirror in self._mirror(folder).iterdir():
                if not (folder / mirror.name).exists():
                    shutil.rmtree(mirror, ignore_errors=True)
                elif depth > 1:
                    self._drop_gone(folder / mirror.name, depth - 1)

    def _mirror(self, folder: Path) -> Path:
        return self._prefix.joinpath(*folder.parts[1:])

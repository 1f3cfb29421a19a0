"""A bytecode cache of our own, so that no planted or stale .pyc runs in place of a source file.

Python trusts a .pyc if its source has the same size and mtime, and both can be kept through an
edit. So a project file's entry stays only while the file is the very one that was there in
a run that finished with its assertions intact.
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


class BytecodeCache:
    def __init__(self, job: Job, started_ns: int) -> None:
        self._job = job
        self._started_ns = started_ns
        self._folder = (job.cache or job.scratch) / "python"
        self._prefix = self._folder / "bytecode"
        self._vouched_file = self._folder / "sources.json"

    def prepare(self) -> Path:
        """Drop each entry that nothing vouches for, and return the PYTHONPYCACHEPREFIX."""
        try:
            self._prefix.mkdir(parents=True, exist_ok=True)
            vouched = self._take_vouched()
            for entry, source in self._list_project_entries():
                if source not in vouched or vouched[source] != self._compute_signature(source):
                    Path(entry).unlink(missing_ok=True)
        except OSError:  # an empty cache is always safe
            return self._job.scratch / "bytecode"
        self._drop_gone(Path(tempfile.gettempdir()).resolve(), _TEMPORARY_DEPTH)
        return self._prefix

    def vouch(self) -> None:
        """Keep what this run compiled. Do not call it if the compiler may have been patched."""
        if self._job.cache is None:
            return
        with suppress(OSError):  # without the file, the next run compiles everything again
            self._vouched_file.write_text(json.dumps(self._compute_signatures()))

    def _compute_signatures(self) -> dict[str, str]:
        signatures = {}
        for _, source in self._list_project_entries():
            if signature := self._compute_signature(source):
                signatures[source] = signature
        return signatures

    def _take_vouched(self) -> dict[str, object]:
        """Read the signatures and remove them, so that they serve for one run only."""
        try:
            vouched = json.loads(self._vouched_file.read_bytes())
        except (FileNotFoundError, ValueError, RecursionError):
            vouched = None
        self._vouched_file.unlink(missing_ok=True)
        return vouched if isinstance(vouched, dict) else {}

    def _compute_signature(self, source: str) -> str:
        """Return "" for a file that is ignored, gone, or changed since the run was planned."""
        try:
            status = os.stat(f"{self._job.root}/{source}")
            digest = self._job.digests[source]
        except (OSError, KeyError):
            return ""
        if status.st_ctime_ns >= self._started_ns:
            return ""
        return f"{digest} {status.st_ino} {status.st_ctime_ns}"

    def _list_project_entries(self) -> Iterator[tuple[str, str]]:
        """Yield each cached file of the project, pytest's rewritten ones too, and its source."""
        for root in {self._job.root.absolute(), self._job.root.resolve()}:
            mirror = str(self._to_mirror(root))
            for parent, folders, names in os.walk(mirror):
                folders[:] = [name for name in folders if name not in _LIBRARY_FOLDERS]
                within = f"{parent}/".removeprefix(f"{mirror}/")
                for name in names:
                    yield f"{parent}/{name}", f"{within}{name.partition('.')[0]}.py"

    def _drop_gone(self, folder: Path, depth: int) -> None:
        """Tests that import from temporary folders would make the cache grow without end."""
        with suppress(OSError):  # often nothing is cached there, and this only saves space
            for mirror in self._to_mirror(folder).iterdir():
                if not (folder / mirror.name).exists():
                    shutil.rmtree(mirror, ignore_errors=True)
                elif depth > 1:
                    self._drop_gone(folder / mirror.name, depth - 1)

    def _to_mirror(self, folder: Path) -> Path:
        return self._prefix.joinpath(*folder.parts[1:])

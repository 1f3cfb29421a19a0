"""A build folder of our own, so that cargo never runs a binary made from other source.

Cargo trusts modification times and whatever lies in target/. Ours is kept between runs for the
sake of the dependencies; the project's crates are dropped from it when cargo would miss an edit.
"""

import json
import os
import re
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

from ..base import Job
from ..shim.selection import read_source

_FOLDER = "cargo-target"
_STAT_KEYS_FILE = "cargo-sources.json"
_BUILT_PROGRAM = re.compile(r"target/(?:debug|release)")


class CargoBuildFolder:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.manifests = [path for path in job.digests if os.path.basename(path) == "Cargo.toml"]
        self._home = job.cache if job.cache and self.manifests else job.scratch
        self._stat_keys: dict[str, list[int]] = {}

    def open(self) -> dict[str, str]:
        """Drop what is stale, and return the variable that points cargo here."""
        if self._home == self._job.cache:
            root = self._job.root
            self._stat_keys = {path: _read_stat_key(root / path) for path in self._job.digests}
            if self._has_edit_that_cargo_would_miss():
                self._drop_own_crates()
        # A test that starts target/debug/x needs it made afresh there. Cargo 1.91 can do both.
        if self._has_test_that_names_target():
            return {"CARGO_BUILD_BUILD_DIR": str(self._home / _FOLDER)}
        return {"CARGO_TARGET_DIR": str(self._home / _FOLDER)}

    def close(self) -> None:
        """Note the files as they were before the build. The note's own time is the build's end."""
        if self._stat_keys and (self._home / _FOLDER).is_dir():
            with suppress(OSError):  # with no note, the next run builds our crates again
                (self._home / _STAT_KEYS_FILE).write_text(json.dumps(self._stat_keys))

    def _has_edit_that_cargo_would_miss(self) -> bool:
        note = self._home / _STAT_KEYS_FILE
        try:
            built_ns = note.stat().st_mtime_ns
            noted = dict(json.loads(note.read_bytes()))
            note.unlink()  # a run that is killed leaves no note, and nothing is trusted
        except (OSError, ValueError, TypeError):
            return True
        for path, stat_key in self._stat_keys.items():
            modified_ns = stat_key[0]
            if stat_key != noted.get(path) and modified_ns <= built_ns:
                return True
        return False

    def _drop_own_crates(self) -> None:
        folder = self._home / _FOLDER
        names = {_read_package_name(self._job.root / manifest) for manifest in self.manifests}
        places = ("*/.fingerprint/*", "*/*/.fingerprint/*")
        fingerprints = [path for place in places for path in folder.glob(place)]
        ours = [path for path in fingerprints if path.name.rpartition("-")[0] in names]
        # With a layout that we do not know, everything goes.
        for path in ours or [folder]:
            shutil.rmtree(path, ignore_errors=True)

    def _has_test_that_names_target(self) -> bool:
        sources = (path for path in self._job.digests if path.endswith(".rs"))
        tests = (path for path in sources if "/tests/" in f"/{path}")
        return any(_BUILT_PROGRAM.search(read_source(self._job.root / path)) for path in tests)


def _read_stat_key(path: Path) -> list[int]:
    try:
        status = path.stat()
    except OSError:
        return [0]
    return [status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_size]


def _read_package_name(manifest: Path) -> str:
    try:
        return str(tomllib.loads(read_source(manifest).lstrip("\ufeff"))["package"]["name"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return ""

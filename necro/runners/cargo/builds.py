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
from ..shim.selection import source_text

_FOLDER = "cargo-target"
_SEEN = "cargo-sources.json"
_BUILT_PROGRAM = re.compile(r"target/(?:debug|release)")


class Builds:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._manifests = [path for path in job.digests if os.path.basename(path) == "Cargo.toml"]
        self._home = job.cache if job.cache and self._manifests else job.scratch
        self._stamps: dict[str, list[int]] = {}

    def open(self) -> dict[str, str]:
        """Drop what is stale, and give the variable that points cargo here."""
        if self._home == self._job.cache:
            self._stamps = {path: _stamp(self._job.root / path) for path in self._job.digests}
            if self._cargo_would_miss_an_edit():
                self._drop_own_crates()
        # A test that starts target/debug/x needs it made afresh there. Cargo 1.91 can do both.
        variable = "CARGO_BUILD_BUILD_DIR" if self._tests_name_target() else "CARGO_TARGET_DIR"
        return {variable: str(self._home / _FOLDER)}

    def close(self) -> None:
        """Note the files as they were before the build. The note's own time is the build's end."""
        if self._stamps and (self._home / _FOLDER).is_dir():
            with suppress(OSError):
                (self._home / _SEEN).write_text(json.dumps(self._stamps))

    def _cargo_would_miss_an_edit(self) -> bool:
        note = self._home / _SEEN
        try:
            built, seen = note.stat().st_mtime_ns, dict(json.loads(note.read_bytes()))
            note.unlink()  # a run that is killed leaves no note, and nothing is trusted
        except (OSError, ValueError, TypeError):
            return True
        return any(
            stamp != seen.get(path) and stamp[0] <= built for path, stamp in self._stamps.items()
        )

    def _drop_own_crates(self) -> None:
        folder = self._home / _FOLDER
        names = {_package_name(self._job.root / manifest) for manifest in self._manifests}
        places = ("*/.fingerprint/*", "*/*/.fingerprint/*")
        records = [path for place in places for path in folder.glob(place)]
        # With a layout that we do not know, everything goes.
        stale = [path for path in records if path.name.rpartition("-")[0] in names] or [folder]
        for path in stale:
            shutil.rmtree(path, ignore_errors=True)

    def _tests_name_target(self) -> bool:
        tests = (p for p in self._job.digests if p.endswith(".rs") and "/tests/" in f"/{p}")
        return any(_BUILT_PROGRAM.search(source_text(self._job.root / path)) for path in tests)


def _stamp(path: Path) -> list[int]:
    try:
        status = path.stat()
    except OSError:
        return [0]
    return [status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_size]


def _package_name(manifest: Path) -> str:
    try:
        return str(tomllib.loads(source_text(manifest).lstrip("\ufeff"))["package"]["name"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return ""

"""Writes the records of one start of a runner. necro/runners/records.py reads them."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from json import JSONEncoder

from . import runner_files
from .job import PROBE, STANDARD_LIBRARY, Job, is_installed

NEVER_RAN = "it was loaded and never run"
PARAMS_CHARS = 3000
_DETAILS = 2000  # later failures keep only their one line
_FLUSH_SECONDS = 0.1
_SUMMARY_CHARS = 300
_encode = JSONEncoder(check_circular=False).encode


class _Real:
    """Out of reach of mock.patch, and of pyfakefs and freezegun, which search module globals."""

    open, write, close, clock, pid = os.open, os.write, os.close, time.monotonic, os.getpid
    appending = os.O_WRONLY | os.O_APPEND | os.O_CREAT


class Journal:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._pid = _Real.pid()
        self._stem = f"{job.scratch}/records/{_Real.clock():020.6f}-{self._pid}"
        self._waiting: list[str] = []
        self._due = 0.0
        self._details = 0
        self._settings: set[str] = set()
        major, minor = sys.version_info[:2]
        self.write("start", runtime=f"{sys.implementation.name} {major}.{minor}")

    def write(self, kind: str, **fields: object) -> None:
        for key, limit in (("summary", _SUMMARY_CHARS), ("params", PARAMS_CHARS)):
            if key in fields:
                fields[key] = str(fields[key])[:limit]
        if "detail" in fields:
            self._details += 1
            whole = str(fields["detail"]) if self._details <= _DETAILS else ""
            fields["detail"] = whole.rstrip()[-self._job.detail_chars :]
        self._waiting.append(_encode({"kind": kind, **fields}))
        self.flush()

    def write_soon(self, record: dict[str, object]) -> None:
        """For a record that may be lost with the process. A fork ends without warning."""
        self._waiting.append(_encode(record))
        if _Real.clock() > self._due or _Real.pid() != self._pid:
            self.flush()

    def flush(self) -> None:
        # A test may have used up the descriptors. What waits is written with the next record.
        with suppress(OSError):
            self._append(".jsonl", "\n".join([*self._waiting, ""]))
            self._waiting = []
        self._due = _Real.clock() + _FLUSH_SECONDS

    def loaded_by_itself(self, path: object) -> None:
        file = self._job.project_file(path)
        if file and file not in self._settings:
            self._settings.add(file)
            self.write("settings", file=file)

    def must_fail(self, failed: bool, disarming_files: set[str]) -> None:
        self.write("must_fail", failed=failed)
        for file in sorted(disarming_files):
            self.write("disarmed_by", file=file)

    def end(self) -> None:
        with suppress(OSError):
            self._list_modules()
            self.write("end")

    def discard(self) -> None:
        """The runner was started for something other than running tests."""
        with suppress(OSError):
            os.unlink(self._stem + ".jsonl")

    def _list_modules(self) -> None:
        modules = _loaded_modules()
        for name, path in modules:
            if name == "sitecustomize" or path.endswith(".pyc") or self._slipped_in(path):
                self.loaded_by_itself(path)
        for path in runner_files:
            self.loaded_by_itself(path)
        self._append(".modules", _encode(modules))

    def _slipped_in(self, path: str) -> bool:
        """Whether a file that was left out ran all the same, as a new __init__.py can."""
        if not self._job.leave_out or self._job.project_file(path) not in self._job.leave_out:
            return False
        with suppress(OSError), open(path, "rb") as file:
            return any(line.strip()[:1] not in b"#" for line in file.read().splitlines())
        return True

    def _append(self, suffix: str, text: str) -> None:
        # Opened each time, because a test may close every descriptor, or fork.
        descriptor = _Real.open(self._stem + suffix, _Real.appending, 0o600)
        try:
            data = text.encode()
            while data:
                data = data[_Real.write(descriptor, data) :]
        finally:
            _Real.close(descriptor)


def _loaded_modules() -> list[tuple[str, str]]:
    """The name and file of each module outside the standard library."""
    found = []
    for name, module in list(sys.modules.items()):
        # Not getattr, which would wake a lazy module.
        with suppress(AttributeError, TypeError):
            path = object.__getattribute__(module, "__dict__").get("__file__")
            if not isinstance(path, str) or not isinstance(name, str):
                continue
            if not path.startswith(PROBE) and (
                is_installed(path) or not path.startswith(STANDARD_LIBRARY)
            ):
                found.append((name, path))
    return found

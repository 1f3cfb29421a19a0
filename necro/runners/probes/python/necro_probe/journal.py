"""Writes the records of one start of a runner. necro/runners/records.py reads them."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from json import JSONEncoder

from . import runner_files
from .job import PROBE, STANDARD_LIBRARY, ProbeJob, is_installed
from .unpatched import Unpatched, append

NEVER_RAN = "it was loaded and never run"
PARAMS_CHARS = 3000
_FAILURES_WITH_DETAIL = 2000  # later failures keep only their summary
_FLUSH_SECONDS = 0.1
_SUMMARY_CHARS = 300
_encode = JSONEncoder(check_circular=False).encode


class Journal:
    def __init__(self, job: ProbeJob, is_worker: bool = False) -> None:
        """A worker adds to a run that another process starts and ends."""
        self._job = job
        self._pid = Unpatched.getpid()
        self._stem = f"{job.scratch}/records/{Unpatched.monotonic():020.6f}-{self._pid}"
        self._pending: list[str] = []
        self._flush_due = 0.0
        self._detail_count = 0
        self._settings_files: set[str] = set()
        if not is_worker:
            major, minor = sys.version_info[:2]
            self.write("start", runtime=f"{sys.implementation.name} {major}.{minor}")

    def write(self, kind: str, **fields: object) -> None:
        for key, limit in (("summary", _SUMMARY_CHARS), ("params", PARAMS_CHARS)):
            if key in fields:
                fields[key] = str(fields[key])[:limit]
        if "detail" in fields:
            self._detail_count += 1
            if self._detail_count <= _FAILURES_WITH_DETAIL:
                fields["detail"] = str(fields["detail"]).rstrip()[-self._job.detail_chars :]
            else:
                fields["detail"] = ""
        self._pending.append(_encode({"kind": kind, **fields}))
        self.flush()

    def write_soon(self, record: dict[str, object]) -> None:
        """Buffer a record that may be lost with the process."""
        self._pending.append(_encode(record))
        # A fork buffers nothing, because it ends without warning.
        if Unpatched.monotonic() > self._flush_due or Unpatched.getpid() != self._pid:
            self.flush()

    def flush(self) -> None:
        # A test may have used up the descriptors. What is pending goes with the next record.
        with suppress(OSError):
            append(self._stem + ".jsonl", "\n".join([*self._pending, ""]).encode())
            self._pending = []
        self._flush_due = Unpatched.monotonic() + _FLUSH_SECONDS

    def note_settings_file(self, path: object) -> None:
        """Record a file that the runner loaded by itself, if it is the project's."""
        file = self._job.to_project_file(path)
        if file and file not in self._settings_files:
            self._settings_files.add(file)
            self.write("settings", file=file)

    def write_canary(self, failed: bool, disarming_files: set[str]) -> None:
        self.write("must_fail", failed=failed)
        for file in sorted(disarming_files):
            self.write("disarmed_by", file=file)

    def end(self) -> None:
        with suppress(OSError):  # with no "end" record, the run is reported as unfinished
            self._write_modules()
            self.write("end")

    def discard(self) -> None:
        """Drop the records of a runner that was started for something other than running tests."""
        with suppress(OSError):  # if they stay, the run is at worst reported as unfinished
            os.unlink(self._stem + ".jsonl")

    def _write_modules(self) -> None:
        modules = _list_loaded_modules()
        for name, path in modules:
            if name == "sitecustomize" or path.endswith(".pyc") or self._has_slipped_in(path):
                self.note_settings_file(path)
        for path in runner_files:
            self.note_settings_file(path)
        append(self._stem + ".modules", _encode(modules).encode())

    def _has_slipped_in(self, path: str) -> bool:
        """Tell whether a file that was left out ran code all the same, as a new __init__.py can."""
        if not self._job.leave_out or self._job.to_project_file(path) not in self._job.leave_out:
            return False
        try:
            with open(path, "rb") as file:
                lines = file.read().splitlines()
        except OSError:
            return True
        return any(line.strip()[:1] not in (b"", b"#") for line in lines)


def _list_loaded_modules() -> list[tuple[str, str]]:
    """Return the name and file of each module outside the standard library."""
    modules = []
    for name, module in list(sys.modules.items()):
        try:  # getattr would wake a lazy module
            path = object.__getattribute__(module, "__dict__").get("__file__")
        except (AttributeError, TypeError):  # sys.modules may hold any object
            continue
        if not isinstance(path, str) or not isinstance(name, str) or path.startswith(PROBE):
            continue
        if is_installed(path) or not path.startswith(STANDARD_LIBRARY):
            modules.append((name, path))
    return modules

"""Reports a fault of the probe's own, and lets the user's tests go on."""

from __future__ import annotations

import os
import sys

from . import job_files
from .unpatched import Unpatched, append

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType


class FaultReporter:
    """Turns an error in its `with` block into a "probe_error" record of that runner's."""

    def __init__(self, runner: str) -> None:
        self._runner = runner
        job_file = job_files.get(runner) or min(job_files.values())
        self._folder = os.path.join(os.path.dirname(job_file), "records")
        self._has_reported = False

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, frames: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception):
            return False
        self.report(error)
        return True

    def report(self, error: Exception) -> None:
        if self._has_reported:  # later faults most likely follow from the first
            return
        import json

        summary = f"{type(error).__name__} under {self._describe_versions()}: {error}"
        line = json.dumps({"kind": "probe_error", "summary": summary}) + "\n"
        append(f"{self._folder}/fault-{Unpatched.getpid()}.jsonl", line.encode())
        self._has_reported = True

    def _describe_versions(self) -> str:
        python = "Python {}.{}".format(*sys.version_info)
        if self._runner != "pytest":
            return python
        return f"pytest {getattr(sys.modules.get('_pytest'), '__version__', '')} on {python}"

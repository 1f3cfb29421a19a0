"""The base of the Python and Node runners, whose probes read a job file and write records."""

import json
from typing import ClassVar

from .. import limits
from .base import Job
from .records import RecordFolder


class ProbedRunner:
    name: ClassVar[str]
    selects: ClassVar[bool] = True

    def __init__(self, job: Job) -> None:
        self._job = job
        self._records = RecordFolder(job.scratch / "records")

    def on_output(self, chunk: bytes) -> None:
        """The output is no evidence: anything can print it."""

    def count_done(self) -> int:
        return self._records.count_done()

    def _write_job_file(self, **extra_fields: object) -> str:
        """Write the probe's job, make the folder for its records, and return the job's path."""
        self._records.folder.mkdir(exist_ok=True)
        fields = {
            "root": str(self._job.root.resolve()),
            "leave_out": self._job.leave_out,
            "only": self._job.only,
            "detail_chars": limits.FAILURE_DETAIL_CHARS,
            **extra_fields,
        }
        path = self._job.scratch / "job.json"
        path.write_text(json.dumps(fields), encoding="ascii")
        return str(path)

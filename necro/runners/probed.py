"""What the Python and Node runners share: a probe takes orders from a file and writes records."""

import json
from typing import ClassVar

from .. import limits
from .base import Job
from .records import Records


class ProbedRunner:
    name: ClassVar[str]
    selects: ClassVar[bool] = True

    def __init__(self, job: Job) -> None:
        self._job = job
        self._records = Records(job.scratch / "records")

    def hear(self, chunk: bytes) -> None:
        """The output is no evidence: anything can print it."""

    def done(self) -> int:
        return self._records.done()

    def _write_orders(self, **own: object) -> str:
        """Make ready for the probe, and return the path of its orders."""
        self._records.folder.mkdir(exist_ok=True)
        orders = {
            "root": str(self._job.root.resolve()),
            "leave_out": self._job.leave_out,
            "only": self._job.only,
            "detail_chars": limits.FAILURE_DETAIL_CHARS,
            **own,
        }
        path = self._job.scratch / "job.json"
        path.write_text(json.dumps(orders), encoding="ascii")
        return str(path)

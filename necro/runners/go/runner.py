"""go test, seen through a shim that adds -json."""

import os
from dataclasses import replace
from typing import ClassVar

from ...system.process import Launch
from ..base import Job, Report
from ..shim.install import Shim
from ..shim.selection import count_left_out, is_wanted
from .sources import TEST_SUFFIX, list_declared_tests


class Go:
    name: ClassVar[str] = "go"
    selects: ClassVar[bool] = True

    def __init__(self, job: Job) -> None:
        self._job = job
        self._shim = Shim(job)

    def prepare(self, launch: Launch) -> Launch:
        manifests = (path for path in self._job.digests if path.endswith("/go.mod"))
        return self._shim.install(launch, {"go": "go.command"}, words=["test"], manifests=manifests)

    def on_output(self, chunk: bytes) -> None:
        """The relay has read the output already."""

    def count_done(self) -> int:
        return self._shim.evidence.count_done()

    def read_report(self) -> Report | None:
        report = self._shim.evidence.read_report()
        if report is None:
            return None
        return replace(
            report,
            cases=tuple(case for case in report.cases if is_wanted(case, self._job.only)),
            left_out=count_left_out(self._job, TEST_SUFFIX, list_declared_tests),
        )

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        return os.path.basename(path) in ("go.mod", "go.work")

"""What pytest and unittest share: one probe, one bytecode cache, one way to read the evidence."""

import time
from dataclasses import replace
from pathlib import PurePosixPath

from ...system.process import Launch
from ..base import Job, Report
from ..probed import ProbedRunner
from .bytecode import Bytecode
from .foreign_code import foreign_code
from .path import with_probe

_START_UP_MODULES = ("sitecustomize", "usercustomize")


class PythonRunner(ProbedRunner):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._started_ns = time.time_ns()
        self._bytecode = Bytecode(job, self._started_ns)

    def prepare(self, launch: Launch) -> Launch:
        orders = self._write_orders(frozen=[f for f in self._job.frozen if f.endswith(".py")])
        if "NECRO_BYTECODE" not in launch.env:  # the other Python runner may have come first
            prefix = str(self._bytecode.freshen())
            launch = launch.with_env(NECRO_BYTECODE=prefix, PYTHONPYCACHEPREFIX=prefix)
            launch = with_probe(launch, self._job.scratch)
        return launch.with_env(**{f"NECRO_{self.name.upper()}": orders})

    def report(self) -> Report | None:
        report = self._records.report(adds_must_fail=True)
        if report is None:
            return None
        if report.finished and report.canary_failed:
            self._bytecode.vouch()
        test_files = {case.file for case in report.cases}
        foreign = foreign_code(self._job, self._records.folder, test_files, self._started_ns)
        return replace(report, foreign_code=foreign)

    @staticmethod
    def loads_by_itself(path: str) -> bool:
        """An __init__.py is not one: if it is left out and runs anyway, the report says so."""
        file = PurePosixPath(path)
        return file.suffix == ".pth" or any(
            part.partition(".")[0] in _START_UP_MODULES for part in file.parts
        )

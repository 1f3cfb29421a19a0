"""What pytest and unittest share: one probe, one bytecode cache, one way to read the evidence."""

import os
import time
from dataclasses import replace
from pathlib import PurePosixPath

from ...system.process import Launch
from ..base import Job, Report
from ..probed import ProbedRunner
from .bytecode import BytecodeCache
from .foreign_code import find_foreign_code
from .path import add_probe

_START_UP_MODULES = ("sitecustomize", "usercustomize")


def add_python_probe(launch: Launch, job: Job) -> Launch:
    """Load the probe into every Python that the command starts, unless a runner has done so."""
    # No canary test vouches for what a script compiles, so it may not share the runners' cache.
    script_job = replace(
        job, scratch=job.scratch / "python-script", cache=job.cache and job.cache / "script"
    )
    script_job.scratch.mkdir()
    return _add_probe_once(launch, script_job, BytecodeCache(script_job, time.time_ns()))


def _add_probe_once(launch: Launch, job: Job, bytecode: BytecodeCache) -> Launch:
    if "NECRO_BYTECODE" in launch.env:
        return launch
    prefix = str(bytecode.prepare())
    launch = launch.with_env(NECRO_BYTECODE=prefix, PYTHONPYCACHEPREFIX=prefix)
    if launch.env.get("PYTHONOPTIMIZE"):
        launch = _keep_asserts(launch, job)
    return add_probe(launch, job.scratch)


def _keep_asserts(launch: Launch, job: Job) -> Launch:
    root = job.root.resolve()
    listing = job.scratch / "frozen"
    listing.write_bytes(b"\0".join(os.fsencode(root / file) for file in job.frozen))
    return launch.with_env(NECRO_KEEP_ASSERTS=str(listing))


class PythonRunner(ProbedRunner):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._started_ns = time.time_ns()
        self._bytecode = BytecodeCache(job, self._started_ns)

    def prepare(self, launch: Launch) -> Launch:
        frozen = [file for file in self._job.frozen if file.endswith(".py")]
        job_file = self._write_job_file(frozen=frozen)
        launch = _add_probe_once(launch, self._job, self._bytecode)
        return launch.with_env(**{f"NECRO_{self.name.upper()}": job_file})

    def read_report(self) -> Report | None:
        report = self._records.read_report(has_canary=True)
        if report is None:
            return None
        if report.finished and report.canary_failed:
            self._bytecode.vouch()
        test_files = {case.file for case in report.cases}
        foreign = find_foreign_code(self._job, self._records.folder, test_files, self._started_ns)
        return replace(report, foreign_code=foreign)

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        # An __init__.py does not count: if it is left out and runs anyway, the report says so.
        file = PurePosixPath(path)
        if file.suffix == ".pth":
            return True
        return any(part.partition(".")[0] in _START_UP_MODULES for part in file.parts)

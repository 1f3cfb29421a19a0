"""cargo test, seen through a shim that makes it name each target and each test."""

import os
from dataclasses import replace
from typing import ClassVar

from ...system.process import Launch
from ..base import Job, Report
from ..shim.install import Shim
from ..shim.selection import count_left_out, is_wanted
from .builds import CargoBuildFolder
from .targets import TEST_ATTRIBUTE

_SETTINGS = ("Cargo.toml", "build.rs", "rust-toolchain", "rust-toolchain.toml")
# Outside CI, insta would write beside a snapshot that differs. Told to, it would even accept it.
_KEEP_SNAPSHOTS = {"INSTA_UPDATE": "no", "INSTA_FORCE_PASS": "0", "INSTA_FORCE_UPDATE": "0"}


class Cargo:
    name: ClassVar[str] = "cargo"
    selects: ClassVar[bool] = True

    def __init__(self, job: Job) -> None:
        self._job = job
        self._shim = Shim(job)
        self._build_folder = CargoBuildFolder(job)

    def prepare(self, launch: Launch) -> Launch:
        env = {**self._build_folder.open(), **_KEEP_SNAPSHOTS}
        if self._build_folder.manifests:  # for cargo nextest, which the shim lets by
            launch = launch.with_env(**_KEEP_SNAPSHOTS)
        return self._shim.install(launch, {"cargo": "cargo.command"}, words=["test", "t"], env=env)

    def on_output(self, chunk: bytes) -> None:
        """The relay has read the output already."""

    def count_done(self) -> int:
        return self._shim.evidence.count_done()

    def read_report(self) -> Report | None:
        self._build_folder.close()
        report = self._shim.evidence.read_report()
        if report is None:
            return None
        return replace(
            report,
            cases=tuple(case for case in report.cases if is_wanted(case, self._job.only)),
            left_out=count_left_out(self._job, ".rs", TEST_ATTRIBUTE.findall),
        )

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        return os.path.basename(path) in _SETTINGS or "/.cargo/" in f"/{path}"

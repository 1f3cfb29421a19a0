"""JUnit XML: the reports of Maven and Gradle, and those that a contract's `junit` key names."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ... import limits
from ...errors import BadFile
from ...system.process import Launch
from ..base import Case, Job, Report, Unloaded
from ..shim.install import Shim
from .cases import Sources
from .jvm_sources import BUILD_FILES
from .xml_report import read_report

_TOOLS = {
    "mvn": "junit.maven",
    "mvnw": "junit.maven",
    "gradle": "junit.gradle",
    "gradlew": "junit.gradle",
}
_MANIFESTS = (*BUILD_FILES, "settings.gradle", "settings.gradle.kts")
_USUAL_PLACES = (
    "target/surefire-reports/TEST-*.xml",
    "target/failsafe-reports/TEST-*.xml",
    "build/test-results/**/TEST-*.xml",
)


@dataclass(frozen=True)
class _Found:
    """A report on disk."""

    path: Path
    size: int
    written: tuple[int, int]  # inode and modification time
    module: str | None


class JUnit:
    name: ClassVar[str] = "junit"
    selects: ClassVar[bool] = False

    def __init__(self, job: Job) -> None:
        self._job = job
        self._shim = Shim(job)
        self._manifests = [path for path in job.digests if path.endswith(_MANIFESTS)]
        self._before: set[_Found] = set()

    def prepare(self, launch: Launch) -> Launch:
        self._before = set(self._on_disk(usual=True))
        return self._shim.arm(launch, _TOOLS)

    def hear(self, chunk: bytes) -> None:
        """The results are in files."""

    def done(self) -> int:
        return 0  # a report may be half written until the command ends

    def report(self) -> Report | None:
        build = self._shim.evidence.report()
        written = self._written(usual=build is not None)
        if build is None and not written:
            return None
        results, whole = self._read(written)
        cases = tuple(result for result in results if isinstance(result, Case))
        unloaded = [result for result in results if isinstance(result, Unloaded)]
        if build:
            unloaded += build.unloaded
            whole &= build.finished
        return Report(whole and bool(cases or unloaded), cases, tuple(unloaded))

    @staticmethod
    def loads_by_itself(path: str) -> bool:
        names = (*_MANIFESTS, "junit-platform.properties", "testng.xml")
        return os.path.basename(path) in names or "META-INF/services/" in path

    def _written(self, usual: bool) -> list[_Found]:
        old = {(found.path, found.written) for found in self._before}
        reports: dict[Path, _Found] = {}
        for found in self._on_disk(usual):
            if (found.path, found.written) not in old:
                reports.setdefault(found.path, found)
        if sum(found.size for found in reports.values()) > limits.REPORT_BYTES:
            problem = f"they hold more than {limits.REPORT_BYTES // limits.MIB} MiB."
            raise BadFile("the JUnit reports", f"{problem} Keep the tests' output out of them.")
        return list(reports.values())

    def _read(self, reports: list[_Found]) -> tuple[list[Case | Unloaded], bool]:
        sources = Sources(self._job.root, self._job.digests)
        results: list[Case | Unloaded] = []
        whole = True
        for found in reports:
            document = read_report(found.path, os.path.relpath(found.path, self._job.root))
            results += [sources.result(entry, found.module) for entry in document.entries]
            whole &= document.whole
        return results, whole

    def _on_disk(self, usual: bool) -> Iterator[_Found]:
        for module in self._modules() if usual else ():
            for place in _USUAL_PLACES:
                yield from _matching(self._job.root / module, place, module)
        if pattern := (self._job.junit or "").strip("/"):
            for place in (pattern, f"{pattern}/**/*.xml"):  # it may name a folder
                yield from _matching(self._job.root, place, None)

    def _modules(self) -> list[str]:
        """Gradle's sub-projects need no build file, so any folder with a src/ may be one."""
        here = os.path.relpath(self._job.cwd, self._job.root)
        folders = {"" if here == "." else here, *map(os.path.dirname, self._manifests)}
        if self._manifests:
            folders.update(p.partition("/src/")[0] for p in self._job.digests if "/src/" in p)
        return sorted(folders)


def _matching(folder: Path, pattern: str, module: str | None) -> Iterator[_Found]:
    try:
        paths = sorted(folder.glob(pattern))
    except ValueError as error:
        raise BadFile("necro.toml", f"junit = {pattern!r} is not valid ({error}).") from error
    for path in paths:
        with suppress(OSError):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                yield _Found(path, status.st_size, (status.st_ino, status.st_mtime_ns), module)

"""JUnit XML: the reports of Maven and Gradle, and those that a contract's `junit` key names."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ... import limits
from ...errors import BadFile
from ...system.process import Launch
from ..base import Case, Job, Outcome, Report, Unloaded
from ..shim.install import Shim
from . import retries
from .cases import JUnitSources, is_mended_set_up
from .jvm_sources import BUILD_FILES
from .xml_report import JUnitEntry, parse_report

_TOOLS = {
    "mvn": "junit.maven",
    "mvnw": "junit.maven",
    "gradle": "junit.gradle",
    "gradlew": "junit.gradle",
}
_KEEP_SNAPSHOTS = {"SELFIE": "readonly"}  # outside CI, Selfie writes them into the tests
_BUILD_FAILED = b"BUILD FAILED"
_MANIFESTS = (*BUILD_FILES, "settings.gradle", "settings.gradle.kts")
_USUAL_PLACES = (
    "target/surefire-reports/TEST-*.xml",
    "target/failsafe-reports/TEST-*.xml",
    "build/test-results/**/TEST-*.xml",
)


@dataclass(frozen=True)
class _ReportFile:
    path: Path
    size: int
    stat_key: tuple[int, int]  # inode and modification time
    module: str | None  # the folder of the Maven or Gradle module that wrote it


class JUnit:
    name: ClassVar[str] = "junit"
    selects: ClassVar[bool] = False

    def __init__(self, job: Job) -> None:
        self._job = job
        self._shim = Shim(job)
        self._manifests = [path for path in job.digests if path.endswith(_MANIFESTS)]
        self._old_reports: set[_ReportFile] = set()
        self._argv: tuple[str, ...] = ()
        self._last_output = b""
        self._has_build_failed = False

    def prepare(self, launch: Launch) -> Launch:
        self._argv = launch.argv
        self._old_reports = set(self._list_reports(in_usual_places=True))
        return self._shim.install(launch, _TOOLS, env=_KEEP_SNAPSHOTS)

    def on_output(self, chunk: bytes) -> None:
        """Watch for Gradle's own verdict, which a script around it may swallow."""
        self._last_output = self._last_output[-len(_BUILD_FAILED) :] + chunk
        self._has_build_failed |= _BUILD_FAILED in self._last_output

    def count_done(self) -> int:
        return 0  # a report may be half written until the command ends

    def read_report(self) -> Report | None:
        build = self._shim.evidence.read_report()
        new_reports = self._list_new_reports(in_usual_places=build is not None)
        if build is None and not new_reports:
            return None
        results, is_complete = self._parse_reports(new_reports)
        cases = tuple(result for result in results if isinstance(result, Case))
        unloaded = [result for result in results if isinstance(result, Unloaded)]
        if build:
            unloaded += build.unloaded
            is_complete &= build.finished
        return Report(is_complete and bool(cases or unloaded), cases, tuple(unloaded))

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        names = (*_MANIFESTS, "junit-platform.properties", "testng.xml")
        return os.path.basename(path) in names or "META-INF/services/" in path

    def _list_new_reports(self, in_usual_places: bool) -> list[_ReportFile]:
        old = {(report.path, report.stat_key) for report in self._old_reports}
        reports: dict[Path, _ReportFile] = {}
        for report in self._list_reports(in_usual_places):
            if (report.path, report.stat_key) not in old:
                reports.setdefault(report.path, report)
        if sum(report.size for report in reports.values()) > limits.REPORT_BYTES:
            problem = f"they hold more than {limits.REPORT_BYTES // limits.MIB} MiB."
            raise BadFile("the JUnit reports", f"{problem} Keep the tests' output out of them.")
        return list(reports.values())

    def _parse_reports(self, reports: list[_ReportFile]) -> tuple[list[Case | Unloaded], bool]:
        sources = JUnitSources(self._job.root, self._job.digests)
        documents = [
            parse_report(report.path, os.path.relpath(report.path, self._job.root))
            for report in reports
        ]
        listings = self._merge_tries([document.entries for document in documents])
        results = [
            sources.to_result(entry, report.module)
            for report, entries in zip(reports, listings, strict=True)
            for entry in entries
            if not is_mended_set_up(entry)
        ]
        return results, all(document.is_complete for document in documents)

    def _merge_tries(self, listings: list[list[JUnitEntry]]) -> list[list[JUnitEntry]]:
        """Return the entries of each report, less those that are a retried test's earlier tries."""
        job = self._job
        if not _has_failure(listings) or not retries.are_asked_for(
            self._argv, job.root, job.digests
        ):
            return listings
        merged = [retries.merge_tries(entries, is_freeze=job.thorough) for entries in listings]
        if self._has_build_failed and not _has_failure(merged):
            return listings  # to Gradle, one of those failures was not made good
        return merged

    def _list_reports(self, in_usual_places: bool) -> Iterator[_ReportFile]:
        if in_usual_places:
            for module in self._list_modules():
                for place in _USUAL_PLACES:
                    yield from _glob_reports(self._job.root / module, place, module)
        if pattern := (self._job.junit or "").strip("/"):
            for place in (pattern, f"{pattern}/**/*.xml"):  # it may name a folder
                yield from _glob_reports(self._job.root, place, None)

    def _list_modules(self) -> list[str]:
        """Gradle's sub-projects need no build file, so any folder with a src/ may be one."""
        here = os.path.relpath(self._job.cwd, self._job.root)
        if here == ".":
            here = ""
        folders = {here, *map(os.path.dirname, self._manifests)}
        if self._manifests:
            sources = (path for path in self._job.digests if "/src/" in path)
            folders.update(path.partition("/src/")[0] for path in sources)
        return sorted(folders)


def _has_failure(listings: list[list[JUnitEntry]]) -> bool:
    return any(entry.outcome is Outcome.FAILED for entries in listings for entry in entries)


def _glob_reports(folder: Path, pattern: str, module: str | None) -> Iterator[_ReportFile]:
    try:
        paths = sorted(folder.glob(pattern))
    except ValueError as error:
        raise BadFile("necro.toml", f"junit = {pattern!r} is not valid ({error}).") from error
    for path in paths:
        try:
            status = path.lstat()
        except OSError:  # it has just gone, and the check will miss its tests
            continue
        if stat.S_ISREG(status.st_mode):
            yield _ReportFile(path, status.st_size, (status.st_ino, status.st_mtime_ns), module)

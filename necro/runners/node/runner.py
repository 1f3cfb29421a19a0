"""What the Node runners share: one preloaded probe, which wakes for each runner that has a job."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ... import limits
from ...system.process import Launch
from ..base import Job, Report
from ..probed import ProbedRunner

_PROBES = Path(__file__).resolve().parents[1] / "probes" / "node"
_MANIFEST = "package.json"
_SOURCE = re.compile(r".*\.([cm]?[jt]s|[jt]sx)")
_SHARED_SETTINGS = re.compile(
    r"package\.json|\.npmrc|\.yarnrc(\.yml)?|[jt]sconfig(\..+)?\.json|\.swcrc"
    r"|\.(babel|nyc|c8)rc(\..+)?|(babel|nyc|c8)\.config\..+"
)


class JavaScriptRunner(ProbedRunner):
    def prepare(self, launch: Launch) -> Launch:
        orders = self._write_orders(
            records=str(self._records.folder),
            temporary=launch.env.get("TMPDIR", "").rstrip("/") or "/tmp",
            thorough=self._job.thorough,
        )
        variable = "NECRO_JOB_" + self.name.upper().replace("-", "_")
        launch = launch.with_env(**{variable: orders})
        return launch if "NECRO_NODE_PRELOAD" in launch.env else self._preloaded(launch)

    def report(self) -> Report | None:
        report = self._records.report(adds_must_fail=True)
        if report is None:
            return None
        # We add no test. The probe only notices some assertions that no longer throw.
        disarmed = report.finished and not report.canary_failed
        return replace(
            report,
            canary_failed=False if disarmed else None,
            settings_loaded=(*report.settings_loaded, *self._snapshots(report)),
            foreign_code=dict(_linked_elsewhere(self._job)),
        )

    def _snapshots(self, report: Report) -> list[str]:
        """A test's snapshot is its expected value, so allow_new must not admit a frozen test's."""
        files = map(PurePosixPath, {case.file for case in report.cases if case.file})
        beside = (str(file.parent / "__snapshots__" / f"{file.name}.snap") for file in files)
        return sorted(path for path in beside if path in self._job.digests)

    def _preloaded(self, launch: Launch) -> Launch:
        quoted = re.sub(r'["\\]', r"\\\g<0>", str(_PROBES / "preload.cjs"))
        preload = f'--require "{quoted}"'
        launch = launch.with_first("NODE_OPTIONS", preload, " ").with_env(
            NECRO_NODE_PRELOAD=preload, NECRO_NODE_ROOT=os.path.realpath(self._job.root)
        )
        if "NECRO_UNITTEST" in launch.env:
            launch = launch.with_env(NECRO_NODE_BESIDE_PYTHON="1")
        # Without this check, the shim would make a machine with no Node seem to have one.
        if shutil.which("node", path=launch.env.get("PATH", "")) is None:
            return launch
        shim = self._job.scratch / "bin" / "node"
        shim.parent.mkdir()
        shutil.copyfile(_PROBES / "node.sh", shim)
        shim.chmod(0o700)
        folder = str(shim.parent)
        return launch.with_first("PATH", folder).with_env(NECRO_NODE_SHIM=folder)


def is_shared_setting(path: str) -> bool:
    """Whether a package manager, compiler or coverage tool reads this file under any runner."""
    file = PurePosixPath(path)
    return "node_modules" in file.parts or bool(_SHARED_SETTINGS.fullmatch(file.name))


def is_source(path: str) -> bool:
    return bool(_SOURCE.fullmatch(path))


def _linked_elsewhere(job: Job) -> Iterator[tuple[str, str]]:
    """Our workspace packages' files, where node_modules links their name to another checkout."""
    root = job.root.resolve()
    folders = [path.parent for path in map(Path, job.digests) if path.name == _MANIFEST]
    stores = [store for f in folders if (store := root / f / "node_modules").is_dir()]
    for folder in folders:
        name = _package_name(root / folder / _MANIFEST) if folder.parts else ""
        targets = {os.path.realpath(store / name) for store in stores} if name else set()
        for target in map(Path, sorted(targets)):
            if "node_modules" in target.parts or target.is_relative_to(root) or not target.is_dir():
                continue
            for file in filter(is_source, job.digests):
                if Path(file).is_relative_to(folder):
                    yield file, str(target / Path(file).relative_to(folder))


def _package_name(manifest: Path) -> str:
    try:
        if not manifest.is_file() or manifest.stat().st_size > limits.SETTINGS_BYTES:
            return ""
        name = json.loads(manifest.read_bytes())["name"]
    except (OSError, ValueError, RecursionError, LookupError, TypeError):
        return ""
    return name if isinstance(name, str) and re.fullmatch(r"(@[\w.-]+/)?\w[\w.-]*", name) else ""

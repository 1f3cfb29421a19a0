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

# A task replayed from a cache has not run, and turbo's strict mode would drop our variables.
_RUN_EVERY_TASK = {
    "TURBO_FORCE": "true",
    "TURBO_ENV_MODE": "loose",
    "NX_SKIP_NX_CACHE": "true",  # lerna's too
    "WIREIT_CACHE": "none",
}
# These tools would act so if CI were set, which we leave to the user because tests can see it.
_UNATTENDED = {
    "npm_config_update_notifier": "false",  # pnpm's too
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "NX_DAEMON": "false",
    "AVA_FORCE_CI": "ci",  # ava then writes no new snapshot, and refuses to watch
}


class JavaScriptRunner(ProbedRunner):
    def prepare(self, launch: Launch) -> Launch:
        job_file = self._write_job_file(
            records=str(self._records.folder),
            temporary=launch.env.get("TMPDIR", "").rstrip("/") or "/tmp",
            thorough=self._job.thorough,
            own_addresses=list(self._job.own_addresses),
        )
        variable = "NECRO_JOB_" + self.name.upper().replace("-", "_")
        return add_node_probe(launch.with_env(**{variable: job_file}), self._job)

    def read_report(self) -> Report | None:
        report = self._records.read_report(has_canary=True)
        if report is None:
            return None
        # We add no canary test. The probe only notices some assertions that no longer throw, so it
        # can show that they are disarmed, and never that they are not.
        canary_failed = None
        if report.finished and not report.canary_failed:
            canary_failed = False
        return replace(
            report,
            canary_failed=canary_failed,
            settings_loaded=(*report.settings_loaded, *self._list_snapshot_files(report)),
            foreign_code=dict(_find_linked_elsewhere(self._job)),
        )

    def _list_snapshot_files(self, report: Report) -> list[str]:
        """A test's snapshot is its expected value, so allow_new must not admit a frozen test's."""
        files = map(PurePosixPath, {case.file for case in report.cases if case.file})
        beside = (str(file.parent / "__snapshots__" / f"{file.name}.snap") for file in files)
        return sorted(path for path in beside if path in self._job.digests)


def add_node_probe(launch: Launch, job: Job) -> Launch:
    """Load the probe into every Node that the command starts, unless a runner has done so."""
    if "NECRO_NODE_PRELOAD" in launch.env:
        return launch
    quoted = re.sub(r'["\\]', r"\\\g<0>", str(_PROBES / "preload.cjs"))
    preload = f'--require "{quoted}"'
    launch = launch.with_first("NODE_OPTIONS", preload, " ").with_env(
        NECRO_NODE_PRELOAD=preload, NECRO_NODE_ROOT=os.path.realpath(job.root)
    )
    launch = launch.with_env(**_RUN_EVERY_TASK, **_UNATTENDED)
    if "NECRO_UNITTEST" in launch.env:
        launch = launch.with_env(NECRO_NODE_BESIDE_PYTHON="1")
    # Without this check, the shim would make a machine with no Node seem to have one.
    if shutil.which("node", path=launch.env.get("PATH", "")) is None:
        return launch
    shim = job.scratch / "node-shim" / "node"
    shim.parent.mkdir()
    shutil.copyfile(_PROBES / "node.sh", shim)
    shim.chmod(0o700)
    folder = str(shim.parent)
    return launch.with_first("PATH", folder).with_env(NECRO_NODE_SHIM=folder)


def is_shared_setting(path: str) -> bool:
    """Tell whether a package manager, compiler or coverage tool reads this file in any run."""
    file = PurePosixPath(path)
    return "node_modules" in file.parts or bool(_SHARED_SETTINGS.fullmatch(file.name))


def _is_source(path: str) -> bool:
    return bool(_SOURCE.fullmatch(path))


def _find_linked_elsewhere(job: Job) -> Iterator[tuple[str, str]]:
    """Yield our file and its twin, where node_modules links our package to another checkout."""
    root = job.root.resolve()
    folders = [path.parent for path in map(Path, job.digests) if path.name == _MANIFEST]
    stores = list(filter(Path.is_dir, (root / folder / "node_modules" for folder in folders)))
    for folder in folders:
        if not folder.parts:
            continue  # the root is no workspace package
        name = _read_package_name(root / folder / _MANIFEST)
        if not name:
            continue
        targets = {os.path.realpath(store / name) for store in stores}
        for target in map(Path, sorted(targets)):
            if "node_modules" in target.parts or target.is_relative_to(root) or not target.is_dir():
                continue
            for file in filter(_is_source, job.digests):
                if Path(file).is_relative_to(folder):
                    yield file, str(target / Path(file).relative_to(folder))


def _read_package_name(manifest: Path) -> str:
    try:
        if not manifest.is_file() or manifest.stat().st_size > limits.SETTINGS_BYTES:
            return ""
        name = json.loads(manifest.read_bytes())["name"]
    except (OSError, ValueError, RecursionError, LookupError, TypeError):
        return ""
    if isinstance(name, str) and re.fullmatch(r"(@[\w.-]+/)?\w[\w.-]*", name):
        return name
    return ""

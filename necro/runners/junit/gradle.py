"""The relay's view of a Gradle command line."""

import re
from itertools import pairwise

from ..shim.evidence import EvidenceWriter
from ..shim.relay import RelayJob, ToolLaunch
from .jvm_output import JvmBuildOutput

_TEST_TASK = re.compile(r"(?:[\w.-]*:)*(?:check|build|test\w*|\w+Tests?)")
_EXCLUDE = ("-x", "--exclude-task")
_RUNS_NO_TEST = {"-m", "--dry-run", "--help", "-h"}
_AFRESH = [
    "--rerun-tasks",
    "--no-build-cache",
    "--no-daemon",
    "-Pkotlin.compiler.execution.strategy=in-process",
]
_OVERRULED = {*_AFRESH, "--build-cache", "--daemon", "--continuous", "-t"}


def plan_launch(job: RelayJob, args: list[str]) -> ToolLaunch | None:
    excluded = {word for flag, word in pairwise(args) if flag in _EXCLUDE}
    tasks = set(filter(_TEST_TASK.fullmatch, args)) - excluded
    if not tasks or ("test" in excluded and tasks == {"build"}) or _RUNS_NO_TEST.intersection(args):
        return None
    added, removed = _AFRESH, _OVERRULED
    if job.thorough:
        added = [*added, "--continue"]
        removed = {*removed, "--continue", "--fail-fast"}
    return ToolLaunch([*added, *(word for word in args if word not in removed)])


def create_listener(job: RelayJob, args: list[str], evidence: EvidenceWriter) -> JvmBuildOutput:
    return JvmBuildOutput(job, args, evidence)

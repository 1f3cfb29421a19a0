"""The relay's view of a Gradle command line."""

import re

from ..shim.evidence import EvidenceWriter
from ..shim.relay import Setup, ToolLaunch
from .jvm_output import BuildOutput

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


def plan(setup: Setup, args: list[str]) -> ToolLaunch | None:
    pairs = list(zip(["", *args], args, strict=False))
    excluded = {word for before, word in pairs if before in _EXCLUDE}
    tasks = set(filter(_TEST_TASK.fullmatch, args)) - excluded
    if not tasks or ("test" in excluded and tasks == {"build"}) or _RUNS_NO_TEST.intersection(args):
        return None
    added, removed = _AFRESH, _OVERRULED
    if setup.thorough:
        added, removed = [*added, "--continue"], {*removed, "--continue", "--fail-fast"}
    return ToolLaunch([*added, *(word for word in args if word not in removed)])


def listen(setup: Setup, args: list[str], out: EvidenceWriter) -> BuildOutput:
    return BuildOutput(setup, args, out)

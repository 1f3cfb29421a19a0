"""The relay's view of a Maven command line."""

import re
import shutil
from pathlib import Path

from .evidence import EvidenceWriter
from .jvm_output import BuildOutput
from .relay import Plan, Setup

_PHASES = {"test", "prepare-package", "package", "integration-test", "verify", "install", "deploy"}
_GOAL = re.compile(r".*(?:surefire|failsafe).*:(?:integration-)?test")
_SKIPS = re.compile(r"-D(?:skipTests|maven\.test\.skip)(?:=true)?")
_SEE_EVERYTHING = [
    "--fail-at-end",
    "-Dmaven.test.failure.ignore=true",  # else the modules that depend on a red one do not run
    "-Dsurefire.skipAfterFailureCount=0",
]
_COMPILED = ("classes", "test-classes", "maven-status")


def plan(setup: Setup, args: list[str]) -> Plan | None:
    compiles = _PHASES.intersection(args)
    if not (compiles or any(map(_GOAL.fullmatch, args))) or any(map(_SKIPS.fullmatch, args)):
        return None
    if compiles:
        _drop_classes(setup)
    return Plan([*args, *_SEE_EVERYTHING] if setup.thorough else args)


def listen(setup: Setup, args: list[str], out: EvidenceWriter) -> BuildOutput:
    return BuildOutput(setup, out)


def _drop_classes(setup: Setup) -> None:
    """Maven trusts a class that is newer than its source, and `clean` may not be at hand offline.

    Once a run is enough, and a second build in it may need what the first one made.
    """
    for manifest in setup.manifests:
        target = Path(setup.root, manifest).with_name("target")
        dropped = Path(setup.scratch, "dropped", manifest)
        if target.is_relative_to(Path.cwd()) and not target.is_symlink() and not dropped.exists():
            dropped.mkdir(parents=True, exist_ok=True)
            for name in _COMPILED:
                shutil.rmtree(target / name, ignore_errors=True)

"""The relay's view of a Maven command line."""

import os
import re
import shutil
from itertools import pairwise
from pathlib import Path

from ..shim.evidence import EvidenceWriter
from ..shim.relay import RelayJob, ToolLaunch
from ..shim.selection import read_source
from .jvm_output import JvmBuildOutput

_PHASES = {"test", "prepare-package", "package", "integration-test", "verify", "install", "deploy"}
_GOAL = re.compile(r".*(?:surefire|failsafe).*:(?:integration-)?test")
_SKIPS = re.compile(r"-D(?:skipTests|maven\.test\.skip)(?:=true)?")
_SEE_EVERYTHING = ["--fail-at-end", "-Dsurefire.skipAfterFailureCount=0"]
_PAST_A_RED_MODULE = "-Dmaven.test.failure.ignore=true"  # else those that need it do not run
_PUBLISHES = {"install", "deploy"}
_MODULE = re.compile(r"<(?:module|subproject)>\s*([^<]*[^<\s])\s*</")
_FINDS_MODULES = re.compile(r"(?s)(?:POM/|<modelVersion>\s*)4\.[1-9].*<packaging>\s*pom\s*<")
_COMPILED = ("classes", "test-classes", "maven-status")


def plan_launch(job: RelayJob, args: list[str]) -> ToolLaunch | None:
    phases = _PHASES.intersection(args)
    if not (phases or any(map(_GOAL.fullmatch, args))) or any(map(_SKIPS.fullmatch, args)):
        return None
    if phases:
        _drop_classes(job, args)
    if not job.thorough:
        return ToolLaunch(args)
    if phases & _PUBLISHES:  # going past a red test must not publish its build
        return ToolLaunch([*args, *_SEE_EVERYTHING])
    return ToolLaunch([*args, *_SEE_EVERYTHING, _PAST_A_RED_MODULE])


def create_listener(job: RelayJob, args: list[str], evidence: EvidenceWriter) -> JvmBuildOutput:
    return JvmBuildOutput(job, _add_user_args(args), evidence)


def _add_user_args(args: list[str]) -> list[str]:
    """Return the arguments as Maven 3.9 sees them. Java's options can choose tests too."""
    names = ("MAVEN_ARGS", "MAVEN_OPTS", "JAVA_TOOL_OPTIONS")
    return [*args, *(word for name in names for word in os.environ.get(name, "").split())]


def _drop_classes(job: RelayJob, args: list[str]) -> None:
    """Maven trusts a class that is newer than its source, and `clean` may not be at hand offline.

    Once a run is enough, and a second build in it may need what the first one made.
    """
    for module in _list_modules(_find_first_pom(args), Path(job.root)):
        target = module / "target"
        dropped = Path(job.scratch, "dropped", job.to_relative(module), "pom.xml")
        if not target.is_symlink() and not dropped.exists():
            dropped.mkdir(parents=True, exist_ok=True)
            for name in _COMPILED:
                shutil.rmtree(target / name, ignore_errors=True)


def _find_first_pom(args: list[str]) -> Path:
    words = [part for word in args for part in word.split("=", 1)]
    given = (word for flag, word in pairwise(words) if flag in ("-f", "--file"))
    return Path(next(given, "."))


def _list_modules(first: Path, root: Path) -> set[Path]:
    """Return the folders that this build makes. Any other pom.xml may be a test's data."""
    poms: set[Path] = set()
    waiting = [first]
    while waiting:
        place = Path(os.path.realpath(waiting.pop()))
        pom = place / "pom.xml" if place.is_dir() else place
        if pom in poms or not pom.is_relative_to(root):
            continue
        if text := read_source(pom):
            poms.add(pom)
            listed = [pom.parent / name for name in _MODULE.findall(text)]
            waiting += listed
            if not listed and _FINDS_MODULES.search(text):  # as Maven 4 does
                waiting += pom.parent.glob("*/pom.xml")
    return {pom.parent for pom in poms}

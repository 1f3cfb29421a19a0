"""The relay's view of a Maven command line."""

import os
import re
import shutil
from itertools import pairwise
from pathlib import Path

from ..shim.evidence import EvidenceWriter
from ..shim.relay import Setup, ToolLaunch
from ..shim.selection import source_text
from .jvm_output import BuildOutput

_PHASES = {"test", "prepare-package", "package", "integration-test", "verify", "install", "deploy"}
_GOAL = re.compile(r".*(?:surefire|failsafe).*:(?:integration-)?test")
_SKIPS = re.compile(r"-D(?:skipTests|maven\.test\.skip)(?:=true)?")
_SEE_EVERYTHING = ["--fail-at-end", "-Dsurefire.skipAfterFailureCount=0"]
_PAST_A_RED_MODULE = "-Dmaven.test.failure.ignore=true"  # else those that need it do not run
_PUBLISHES = {"install", "deploy"}
_MODULE = re.compile(r"<module>\s*([^<\s]+)\s*</module>")
_COMPILED = ("classes", "test-classes", "maven-status")


def plan(setup: Setup, args: list[str]) -> ToolLaunch | None:
    compiles = _PHASES.intersection(args)
    if not (compiles or any(map(_GOAL.fullmatch, args))) or any(map(_SKIPS.fullmatch, args)):
        return None
    if compiles:
        _drop_classes(setup, args)
    if not setup.thorough:
        return ToolLaunch(args)
    # Going past a red test must not publish its build.
    added = _SEE_EVERYTHING if compiles & _PUBLISHES else [*_SEE_EVERYTHING, _PAST_A_RED_MODULE]
    return ToolLaunch([*args, *added])


def listen(setup: Setup, args: list[str], out: EvidenceWriter) -> BuildOutput:
    return BuildOutput(setup, args, out)


def _drop_classes(setup: Setup, args: list[str]) -> None:
    """Maven trusts a class that is newer than its source, and `clean` may not be at hand offline.

    Once a run is enough, and a second build in it may need what the first one made.
    """
    for module in _modules(_first_pom(args), Path(setup.root)):
        target = module / "target"
        dropped = Path(setup.scratch, "dropped", setup.relative(module), "pom.xml")
        if not target.is_symlink() and not dropped.exists():
            dropped.mkdir(parents=True, exist_ok=True)
            for name in _COMPILED:
                shutil.rmtree(target / name, ignore_errors=True)


def _first_pom(args: list[str]) -> Path:
    words = [part for word in args for part in word.split("=", 1)]
    given = (word for flag, word in pairwise(words) if flag in ("-f", "--file"))
    return Path(next(given, "."))


def _modules(first: Path, root: Path) -> set[Path]:
    """The folders that this build makes. Any other pom.xml may be a test's data."""
    seen: set[Path] = set()
    waiting = [first]
    while waiting:
        place = Path(os.path.realpath(waiting.pop()))
        pom = place / "pom.xml" if place.is_dir() else place
        if pom not in seen and pom.is_relative_to(root) and (text := source_text(pom)):
            seen.add(pom)
            waiting += [pom.parent / name for name in _MODULE.findall(text)]
    return {pom.parent for pom in seen}

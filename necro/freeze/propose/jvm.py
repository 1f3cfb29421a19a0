"""Maven and Gradle: one run for each outermost build that has tests.

pom.xml and build.gradle are not pinned. They hold the dependencies and cannot be pinned by field,
and a test that they skip or exclude is missing from the reports, which is not a pass.
"""

import os
import re
from collections.abc import Iterator, Sequence

from . import globs as cover
from .file_index import FileIndex, join, nearest, relative, within
from .language import Proposal, is_own_project

_GRADLE = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_TEST_SOURCES = re.compile(r"((?:.*?/)?src/(?:test|testFixtures|it|[a-z]\w*Test))/")
_MAVEN_PINS = (".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml")
_JUNIT_PIN = "**/src/main/resources/junit-platform.properties"


def plans(layout: FileIndex) -> Iterator[Proposal]:
    maven, gradle = layout.folders_with("pom.xml"), layout.folders_with(*_GRADLE)
    for folder in sorted(maven | gradle):
        if not is_own_project(folder) or not files(layout, folder):
            continue
        if folder in maven and not _is_module(layout, folder, maven):
            yield Proposal("Maven", folder, _commands(layout, folder, "mvnw", "mvn", "-B test"))
        elif folder in gradle and nearest(folder, gradle) is None:
            yield Proposal("Gradle", folder, _commands(layout, folder, "gradlew", "gradle", "test"))


def files(layout: FileIndex, cwd: str) -> list[str]:
    matches = (_TEST_SOURCES.match(relative(path, cwd)) for path in layout.under(cwd))
    folders = sorted({match[1] for match in matches if match})
    if len(folders) > cover.LISTED:
        sets = sorted({folder.rpartition("/")[2] for folder in folders})
        return [within(cwd, f"**/src/{name}/**") for name in sets]
    return [within(join(cwd, folder), "**") for folder in folders]


def maven_pins(layout: FileIndex, cwd: str, arguments: Sequence[str] = ()) -> list[str]:
    return [within(cwd, pin) for pin in (*_MAVEN_PINS, _JUNIT_PIN)]


def gradle_pins(layout: FileIndex, cwd: str, arguments: Sequence[str] = ()) -> list[str]:
    return [within(cwd, _JUNIT_PIN)]


def report_pins(layout: FileIndex, cwd: str, arguments: Sequence[str] = ()) -> list[str]:
    """For a run that left JUnit reports, whatever started the build."""
    if layout.has(join(cwd, "pom.xml")):
        return maven_pins(layout, cwd)
    is_gradle = any(layout.has(join(cwd, name)) for name in _GRADLE)
    return gradle_pins(layout, cwd) if is_gradle else []


def _is_module(layout: FileIndex, folder: str, builds: set[str]) -> bool:
    outer = nearest(folder, builds)
    return outer is not None and "<module>" in layout.text(join(outer, "pom.xml"))


def _commands(
    layout: FileIndex, cwd: str, wrapper: str, program: str, task: str
) -> tuple[str, ...]:
    can_start = layout.has(path := join(cwd, wrapper)) and os.access(layout.root / path, os.X_OK)
    starts = (f"./{wrapper}", program) if can_start else (program,)
    return tuple(f"{start} {task}" for start in starts)

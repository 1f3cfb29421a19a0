"""Maven and Gradle: one run for each outermost build that has tests.

pom.xml and build.gradle are not pinned. They hold the dependencies and cannot be pinned by field,
and a test that they skip or exclude is missing from the reports, which is not a pass.
"""

import os
import re
from collections.abc import Iterator

from . import globs
from .file_index import FileIndex, find_nearest, get_name, join, join_pattern, make_relative
from .language import Proposal, is_own_project

_GRADLE = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_TEST_SOURCES = re.compile(r"((?:.*?/)?src/(?:test|testFixtures|it|[a-z]\w*Test))/")
_MAVEN_PINS = (".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml")
_JUNIT_PIN = "**/src/main/resources/junit-platform.properties"


def propose(index: FileIndex) -> Iterator[Proposal]:
    maven = index.find_folders_with("pom.xml")
    gradle = index.find_folders_with(*_GRADLE)
    for cwd in sorted(maven | gradle):
        if not is_own_project(cwd) or not choose_files(index, cwd):
            continue
        if cwd in maven and not _is_maven_module(index, cwd, maven):
            yield Proposal("Maven", cwd, _list_commands(index, cwd, "mvnw", "mvn", "-B test"))
        elif cwd in gradle and find_nearest(cwd, gradle) is None:
            yield Proposal("Gradle", cwd, _list_commands(index, cwd, "gradlew", "gradle", "test"))


def choose_files(index: FileIndex, cwd: str) -> list[str]:
    matches = (_TEST_SOURCES.match(make_relative(path, cwd)) for path in index.list_under(cwd))
    folders = sorted({match[1] for match in matches if match})
    if len(folders) > globs.MAX_LISTED:
        source_sets = sorted(set(map(get_name, folders)))
        return [join_pattern(cwd, f"**/src/{name}/**") for name in source_sets]
    return [join_pattern(join(cwd, folder), "**") for folder in folders]


def list_maven_pins(cwd: str) -> list[str]:
    return [join_pattern(cwd, pin) for pin in (*_MAVEN_PINS, _JUNIT_PIN)]


def list_gradle_pins(cwd: str) -> list[str]:
    return [join_pattern(cwd, _JUNIT_PIN)]


def list_report_pins(index: FileIndex, cwd: str) -> list[str]:
    """Return the pins for a run that left JUnit reports, whatever started the build."""
    if index.has(join(cwd, "pom.xml")):
        return list_maven_pins(cwd)
    if any(index.has(join(cwd, name)) for name in _GRADLE):
        return list_gradle_pins(cwd)
    return []


def _is_maven_module(index: FileIndex, folder: str, builds: set[str]) -> bool:
    outer = find_nearest(folder, builds)
    return outer is not None and "<module>" in index.read_text(join(outer, "pom.xml"))


def _list_commands(
    index: FileIndex, cwd: str, wrapper: str, program: str, task: str
) -> tuple[str, ...]:
    path = join(cwd, wrapper)
    if index.has(path) and os.access(index.root / path, os.X_OK):
        return (f"./{wrapper} {task}", f"{program} {task}")
    return (f"{program} {task}",)

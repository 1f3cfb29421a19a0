"""Maven and Gradle: one run for each outermost build that has tests.

pom.xml and build.gradle are not pinned. They hold the dependencies and cannot be pinned by field,
and a test that they skip or exclude is missing from the reports, which is not a pass.
"""

import os
import re
from collections.abc import Iterator

from ....contracts.patterns import Patterns, escape_path
from .. import globs
from ..file_index import (
    FileIndex,
    find_nearest,
    get_name,
    join,
    join_pattern,
    resolve,
    walk_up,
)
from ..language import Proposal, is_own_project

_GRADLE = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_SOURCE_SET = re.compile(r"(?:^|(?<=/))src/(?=([^/]+)/(.*))")
_TEST_SET = re.compile(r"it|e2e|test(?:[A-Z-].*)?|\w+(?:Tests?(?:[A-Z]\w*)?|-tests?)")
# Unlike src/it/messages.json, which is Italian.
_JVM_CONTENT = re.compile(
    r"resources/|(?:.*/)?pom\.xml$|.*\.(?:java|kts?|scala|groovy|clj|feature)$"
)
_TEST_CLASS = re.compile(r".*(?:Tests?|IT|Spec)\.(?:java|kt|scala|groovy)")
_JVM_TEST = re.compile(r"^import (?:static )?(?:org\.(?:junit|testng)|kotlin\.test|spock)", re.M)
_MAVEN_PLACES = re.compile(
    r"(?:<testSourceDirectory>|<testResource>\s*<directory>|<suiteXmlFile>)"
    r"\s*(?:\$\{(?:project\.)?basedir\}/)?([^<\s]+)"
)
_MAVEN_PINS = (".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml")
_HAS_MODULES = re.compile(
    r"(?s)<module>|<subproject>|(?:POM/|<modelVersion>)4\.[1-9].*<packaging>pom<"
)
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
    folders = _find_test_source_sets(index, cwd)
    patterns = [join_pattern(folder, "**") for folder in sorted(folders)]
    if len(folders) > globs.MAX_LISTED:
        names = sorted(set(map(get_name, folders)))
        wide = [join_pattern(cwd, f"**/src/{escape_path(name)}/**") for name in names]
        taken = Patterns(wide).select(index.list_under(cwd))
        if all(find_nearest(path, folders) is not None for path in taken):
            patterns = wide
    frozen = Patterns(patterns)
    for place in sorted(set(_find_other_places(index, cwd))):
        if index.has(place) and not frozen.matches(place):
            patterns.append(escape_path(place))
        elif index.is_folder(place) and not frozen.matches(f"{place}/any"):
            patterns.append(join_pattern(place, "**"))
    return patterns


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


def _find_test_source_sets(index: FileIndex, cwd: str) -> set[str]:
    """Return the folders such as src/test and src/commonTest."""
    folders = set()
    for path in index.list_under(cwd):
        for match in _SOURCE_SET.finditer(path, len(cwd)):
            name, rest = match.groups()
            folder = path[: match.end(1)]
            # Below src/main, a src/test is a template that the product ships.
            if folder in folders or name.lower().endswith("main"):
                break
            is_usual = _TEST_SET.fullmatch(name) and _JVM_CONTENT.match(rest)
            is_custom = rest.startswith(("java/", "kotlin/", "groovy/")) and _is_test(index, path)
            if is_usual or is_custom:
                folders.add(folder)
                break
    return folders


def _find_other_places(index: FileIndex, cwd: str) -> Iterator[str]:
    """Yield what a pom.xml gives as the place of the tests, and Ant's test folders."""
    for module in index.find_folders_with("pom.xml", *_GRADLE):
        if cwd not in (module, *walk_up(module)) or not is_own_project(module):
            continue
        for name in ("test", "tests"):
            if any(_is_test(index, path) for path in index.list_under(join(module, name))):
                is_module = index.is_folder(join(module, f"{name}/src"))
                if not is_module:
                    yield join(module, name)
        for word in _MAVEN_PLACES.findall(index.read_text(join(module, "pom.xml"))):
            place = resolve(module, word)
            # Some builds give the tests the product's own folder, or the whole module.
            if place and "test" in word.lower():
                yield place


def _is_test(index: FileIndex, path: str) -> bool:
    return bool(_TEST_CLASS.fullmatch(path) and _JVM_TEST.search(index.read_text(path)))


def _is_maven_module(index: FileIndex, folder: str, builds: set[str]) -> bool:
    outer = find_nearest(folder, builds)
    if outer is None:
        return False
    # Maven 4 also takes in the folders that its pom.xml does not list.
    return bool(_HAS_MODULES.search(index.read_text(join(outer, "pom.xml"))))


def _list_commands(
    index: FileIndex, cwd: str, wrapper: str, program: str, task: str
) -> tuple[str, ...]:
    path = join(cwd, wrapper)
    if index.has(path) and os.access(index.root / path, os.X_OK):
        return (f"./{wrapper} {task}", f"{program} {task}")
    return (f"{program} {task}",)

"""Gives each entry of a JUnit report its source file, and a name that lasts from run to run."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ... import limits
from ..base import Case, Outcome, Unloaded
from ..shim.evidence import strip_colour, to_one_line
from ..shim.selection import read_source
from .jvm_sources import read_build_files
from .xml_report import JUnitEntry

_TEST_PATH = re.compile(r"test|spec", re.IGNORECASE)
_SOURCE_SUFFIXES = {".java", ".kt", ".scala", ".groovy", ".py", ".php", ".cs", ".rb", ".js", ".ts"}
_USUAL_FOLDERS = {"src/test/java", "src/test/kotlin", "src/test/resources"}
# What runners call a class's own failure. These entries are gone once it is fixed.
_NOT_A_TEST = {"", "initializationError", "classMethod", "executionError"}
_NUMBERED = re.compile(r"\[\d+\] ?")
_SIGNATURE = re.compile(r"(\w+)(?:\(\)|\([\w, \[\]]*\)(?=\[)|\{[\w, \[\]]*\})")
_FRAME = re.compile(r"\s+at (?:\S*/)?([\w.$]+)\.[^.(]+\(")
_FRAMEWORK = re.compile(
    r"(?:org\.(?:junit|opentest4j|assertj|testng|gradle|apache\.maven)|java|jdk|sun|junit|worker)\."
)
_SKIP_ANNOTATION = re.compile(r"^\s*(?:@\w+ )*@(?:[\w.]+\.)?(?:Disabled|Enabled|Ignore)", re.M)


class JUnitSources:
    """The project's test files, by the names of their classes or modules."""

    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self._root = root
        self._files = set(files)
        self._by_stem: dict[str, list[str]] = {}
        for file in sorted(self._files):
            stem, suffix = os.path.splitext(os.path.basename(file))
            if suffix in _SOURCE_SUFFIXES and _TEST_PATH.search(file):
                self._by_stem.setdefault(stem, []).append(file)

    def to_result(self, entry: JUnitEntry, module: str | None) -> Case | Unloaded:
        """Convert an entry. `module` is the folder of its Maven or Gradle module, if it has one."""
        failed = entry.outcome is Outcome.FAILED
        classname, name = entry.classname, entry.name
        if failed and not classname and entry.message == "collection failure":  # pytest's
            classname, name = name, ""
        file, scope = self._find_source(entry.file, classname, module)
        summary = to_one_line(strip_colour(entry.message or entry.text.strip().partition("\n")[0]))
        detail = _drop_framework_frames(strip_colour(entry.text)) if failed else ""
        if failed and (name in _NOT_A_TEST or (module is not None and name == classname)):
            return Unloaded(file, summary, detail)
        name, params = _split_parameters(name)
        declared_in = ""
        if entry.outcome is Outcome.SKIPPED and self._is_skip_declared(file, name, entry):
            declared_in = file
        name = ".".join(filter(None, [scope, name])) or classname.rpartition(".")[2]
        flaky = entry.is_flaky and entry.outcome is Outcome.PASSED
        return Case(file, name, entry.outcome, params, summary, detail, declared_in, flaky=flaky)

    def _find_source(self, given: str, classname: str, module: str | None) -> tuple[str, str]:
        """Return a class's file, and the part of its name that the file does not account for."""
        if given:
            file = os.path.relpath(self._root / given, self._root)
            if file in self._files:
                return file, classname
        parts = re.split(r"[.$\\]", classname)
        prefix = f"{module}/" if module else ""
        for end in range(len(parts), 0, -1):
            path = "/" + "/".join(parts[:end])
            if files := self._list_candidates(parts[end - 1], prefix, path):
                return self._choose_compiled(files, prefix, path), ".".join(parts[end:])
        if module is None:
            return classname or "junit", ""
        return f"{prefix}src/test", classname

    def _list_candidates(self, stem: str, module: str, path: str) -> list[str]:
        files = [file for file in self._by_stem.get(stem, []) if file.startswith(module)]
        if len(files) == 1 and files[0].endswith(".kt"):
            return files  # Kotlin's folders need not follow its packages
        return [file for file in files if f"/{os.path.splitext(file)[0]}".endswith(path)]

    def _choose_compiled(self, files: list[str], module: str, path: str) -> str:
        """Return which of a class's files ran, since a build file may point at a weaker copy."""
        if len(files) == 1:
            return files[0]
        build = read_build_files(self._root / module)
        for file in files:
            folder = file.removeprefix(module).rpartition(path)[0]
            named = re.search(rf"""[>'"/]{re.escape(folder)}/?[<'"]""", build)
            if folder and named and folder not in _USUAL_FOLDERS:
                return file
        return min(files, key=lambda file: not file.startswith(f"{module}src/"))

    def _is_skip_declared(self, file: str, method: str, entry: JUnitEntry) -> bool:
        """Tell whether an assumption or annotation of the test's own file skipped it."""
        if file not in self._files:
            return False
        frames = [frame[1] for frame in map(_FRAME.match, entry.text.split("\n")) if frame]
        if own := [frame for frame in frames if not _FRAMEWORK.match(frame)]:
            return own[0].partition("$")[0] == entry.classname.partition("$")[0]
        text = read_source(self._root / file)
        above_class = re.split(r"\bclass \w", text, maxsplit=1)[0]
        above_method = ""
        if definition := re.search(rf"\b{re.escape(method)}`?\s*\(", text):
            above_method = re.split(r"(?m)[{};]\s*$", text[: definition.start()])[-1]
        return bool(_SKIP_ANNOTATION.search(above_class + "\n" + above_method))


def is_mended_set_up(entry: JUnitEntry) -> bool:
    """Tell whether an entry only says that a class's set-up worked when it was tried again."""
    return entry.is_flaky and entry.outcome is Outcome.PASSED and entry.name in _NOT_A_TEST


def _split_parameters(name: str) -> tuple[str, str]:
    if _NUMBERED.match(name):  # Gradle gives no method for these
        return "", name
    if signature := _SIGNATURE.match(name):
        name = signature[1] + name[signature.end() :]
    base, bracket, rest = name.partition("[")
    if base and (name.endswith("]") or _NUMBERED.match(bracket + rest)):
        return base.rstrip(), name[len(base.rstrip()) :]
    return name, ""


def _drop_framework_frames(trace: str) -> str:
    lines = trace.strip().split("\n")
    text = "\n".join(line for line in lines if not _is_framework_frame(line))
    # A JVM trace starts with its cause; most others end with it.
    if any(map(_FRAME.match, lines)):
        return text[: limits.FAILURE_DETAIL_CHARS]
    return text[-limits.FAILURE_DETAIL_CHARS :]


def _is_framework_frame(line: str) -> bool:
    frame = _FRAME.match(line)
    return bool(frame and _FRAMEWORK.match(frame[1]))

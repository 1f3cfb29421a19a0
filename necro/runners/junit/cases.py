"""Gives each entry of a JUnit report its source file, and a name that lasts from run to run."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ... import limits
from ..base import Case, Outcome, Unloaded
from ..shim.evidence import one_line, plain
from ..shim.selection import source_text
from .jvm_sources import build_text
from .xml_report import Entry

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


class Sources:
    """The project's test files, by the names of their classes or modules."""

    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self._root = root
        self._files = set(files)
        self._by_stem: dict[str, list[str]] = {}
        for file in sorted(self._files):
            stem, suffix = os.path.splitext(os.path.basename(file))
            if suffix in _SOURCE_SUFFIXES and _TEST_PATH.search(file):
                self._by_stem.setdefault(stem, []).append(file)

    def result(self, entry: Entry, module: str | None) -> Case | Unloaded:
        """`module` is the folder of the Maven or Gradle module that wrote the report, if any."""
        failed = entry.outcome is Outcome.FAILED
        classname, name = entry.classname, entry.name
        if failed and not classname and entry.message == "collection failure":  # pytest's
            classname, name = name, ""
        file, scope = self._place(entry.file, classname, module)
        summary = one_line(plain(entry.message or entry.text.strip().partition("\n")[0]))
        detail = _without_framework(plain(entry.text)) if failed else ""
        if failed and (name in _NOT_A_TEST or (module is not None and name == classname)):
            return Unloaded(file, summary, detail)
        name, params = _without_parameters(name)
        declared = entry.outcome is Outcome.SKIPPED and self._declares_skip(file, name, entry)
        name = ".".join(filter(None, [scope, name])) or classname.rpartition(".")[2]
        return Case(file, name, entry.outcome, params, summary, detail, file if declared else "")

    def _place(self, given: str, classname: str, module: str | None) -> tuple[str, str]:
        """The file, and what the class's name says beyond it."""
        if given and (file := os.path.relpath(self._root / given, self._root)) in self._files:
            return file, classname
        parts = re.split(r"[.$\\]", classname)
        prefix = f"{module}/" if module else ""
        for end in range(len(parts), 0, -1):
            files = [f for f in self._by_stem.get(parts[end - 1], []) if f.startswith(prefix)]
            path = "/" + "/".join(parts[:end])
            exact = [f for f in files if f"/{os.path.splitext(f)[0]}".endswith(path)]
            # Kotlin's folders need not follow its packages.
            if found := exact or [f for f in files if f.endswith(".kt") and len(files) == 1]:
                return self._compiled(found, prefix, path), ".".join(parts[end:])
        if module is None:
            return classname or "junit", ""
        return f"{prefix}src/test", classname

    def _compiled(self, files: list[str], module: str, path: str) -> str:
        """Which of the files that hold a class ran: a build file may point at a weaker copy."""
        if len(files) == 1:
            return files[0]
        build = build_text(self._root / module)
        for file in files:
            folder = file.removeprefix(module).rpartition(path)[0]
            named = re.search(rf"""[>'"/]{re.escape(folder)}/?[<'"]""", build)
            if folder and named and folder not in _USUAL_FOLDERS:
                return file
        return min(files, key=lambda file: not file.startswith(f"{module}src/"))

    def _declares_skip(self, file: str, method: str, entry: Entry) -> bool:
        """Whether an assumption or annotation of the test's own file skipped it."""
        if file not in self._files:
            return False
        frames = [frame[1] for frame in map(_FRAME.match, entry.text.split("\n")) if frame]
        if own := [frame for frame in frames if not _FRAMEWORK.match(frame)]:
            return own[0].partition("$")[0] == entry.classname.partition("$")[0]
        text = source_text(self._root / file)
        head = re.split(r"\bclass \w", text, maxsplit=1)[0]
        before = re.split(rf"\b{re.escape(method)}`?\s*\(", text, maxsplit=1)
        above = re.split(r"(?m)[{};]\s*$", before[0])[-1] if len(before) > 1 else ""
        return bool(_SKIP_ANNOTATION.search(head + "\n" + above))


def _without_parameters(name: str) -> tuple[str, str]:
    if _NUMBERED.match(name):  # Gradle gives no method for these
        return "", name
    if signature := _SIGNATURE.match(name):
        name = signature[1] + name[signature.end() :]
    base, bracket, rest = name.partition("[")
    if base and (name.endswith("]") or _NUMBERED.match(bracket + rest)):
        return base.rstrip(), name[len(base.rstrip()) :]
    return name, ""


def _without_framework(trace: str) -> str:
    lines = trace.strip().split("\n")
    kept = [x for x in lines if not ((frame := _FRAME.match(x)) and _FRAMEWORK.match(frame[1]))]
    text = "\n".join(kept)
    # A JVM trace starts with its cause; most others end with it.
    on_the_jvm = any(map(_FRAME.match, lines))
    size = limits.FAILURE_DETAIL_CHARS
    return text[:size] if on_the_jvm else text[-size:]

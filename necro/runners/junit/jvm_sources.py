"""What the source says of a Maven or Gradle module's tests, where their run cannot."""

import re
from pathlib import Path

from ..shim.selection import read_source

BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts")
_CHOOSES_TESTS = re.compile(
    r"include|exclude|groups|filter\b|suite|skip|srcDir|SourceDirectory|<test>|-Dtest=|--tests",
    re.IGNORECASE,
)
_TEST_CLASS = re.compile(r"Test\w*\.(?:java|kt)|\w*Tests?\.(?:java|kt)")
_TEST = re.compile(r"^\s*@(?:Test|ParameterizedTest)\b", re.MULTILINE)
# With any of these, a class may report nothing, or report under another name.
_UNSURE = re.compile(r"\b(?:abstract|interface)\s|@(?:Tag|Category|DisplayName|RunWith|Nested)")


def read_build_files(module: Path) -> str:
    return "\n".join(read_source(module / name) for name in BUILD_FILES)


def list_sure_to_report(root: Path, module: Path, args: list[str]) -> list[Path]:
    """Return the test classes that this command runs once the module compiles."""
    folders = [folder for folder in (module, *module.parents) if folder.is_relative_to(root)]
    settings = [read_source(folder / ".mvn/maven.config") for folder in folders]
    if _CHOOSES_TESTS.search("\n".join([*args, *settings, *map(read_build_files, folders)])):
        return []
    files = (file for kind in ("java", "kotlin") for file in module.glob(f"src/test/{kind}/**/*"))
    return sorted(
        file for file in files if _TEST_CLASS.fullmatch(file.name) and _is_plain_test(file)
    )


def _is_plain_test(file: Path) -> bool:
    """Tell whether a file holds tests, in a class that has the name and package of its path."""
    code = re.sub(r"(?s)/\*.*?\*/", "", read_source(file))
    package = re.search(r"^package\s+([\w.]+)", code, re.MULTILINE)
    in_place = not package or file.parent.as_posix().endswith(package[1].replace(".", "/"))
    named = re.findall(r"(?m)^[\w ]*\bclass (\w+)", code)[:1] == [file.stem]
    return in_place and named and bool(_TEST.search(code)) and not _UNSURE.search(code)

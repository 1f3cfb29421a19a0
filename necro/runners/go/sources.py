"""Finds the folder of a Go package and the file of a test, without starting go."""

import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from ..shim.selection import read_source

TEST_SUFFIX = "_test.go"
TEST_FUNCTION = re.compile(r"^func\s+((?:Test|Fuzz|Example)(?![a-z])\w*)\s*\(", re.MULTILINE)
_NOT_CODE = re.compile(r"""`[^`]*`|/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'\\?.'""", re.DOTALL)
_CONSTRAINT = re.compile(r"//go:build|// ?\+build")
_MODULE = re.compile(r'^\s*module[\s(]+"?([^\s"]+)', re.MULTILINE)
_PLATFORM_FILE = re.compile(
    r"_(aix|android|darwin|\w+bsd|dragonfly|illumos|ios|js|linux|plan9|solaris|wasip1|windows|zos"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)_test\.go$"
)


def list_declared_tests(text: str) -> list[str]:
    return [name for name in _list_test_functions(text) if name != "TestMain"]


class GoModules:
    """The modules of a project, from its go.mod files."""

    def __init__(self, root: str, manifests: Iterable[str]) -> None:
        self._folders: dict[str, Path] = {}
        above = (folder / "go.mod" for folder in (Path.cwd(), *Path.cwd().parents))
        for manifest in (*above, *(Path(root, name) for name in manifests)):
            if module := _MODULE.search(read_source(manifest)):
                self._folders.setdefault(module[1], manifest.parent)

    def find_folder(self, package: str) -> Path | None:
        parts = package.split("/")
        for length in range(len(parts), 0, -1):
            if base := self._folders.get("/".join(parts[:length])):
                return base.joinpath(*parts[length:])
        return None


class GoTestFiles:
    """The test files in one package's folder. Paths are root-relative."""

    def __init__(self, root: str, folder: str, left_out: Collection[str]) -> None:
        self.folder = folder
        self._root = root
        self._left_out = left_out

    def find_file(self, test: str) -> str:
        return self._declared_in.get(test, self.folder)

    def has_main(self) -> bool:
        return "TestMain" in self._declared_in

    def list_sure_to_run(self) -> list[str]:
        """Return the tests that go runs on every platform, unless a flag chooses among them."""
        files = {file for file in self._texts if not self._is_conditional(file)}
        return [
            name
            for name, file in self._declared_in.items()
            if file in files and _is_always_run(name) and f"{file}::{name}" not in self._left_out
        ]

    def find_skipping_file(self, name: str, line: int) -> str:
        """Return the test file of this name, if that line of it is a skip and no helper's call."""
        file = os.path.normpath(os.path.join(self.folder, os.path.basename(name)))
        lines = self._texts.get(file, "").split("\n")
        return file if "Skip" in "".join(lines[line - 1 : line]) else ""

    def choose_file_to_blame(self, error: str) -> str | None:
        """Return a file that will report tests once the package builds, if there is one."""
        with_tests = [file for file, text in self._texts.items() if _has_test_that_runs(text)]
        place = os.path.basename(error.partition(":")[0])
        named = [file for file in with_tests if os.path.basename(file) == place]
        everywhere = [file for file in with_tests if not self._is_conditional(file)]
        return next(iter(named + everywhere), None)

    def _is_conditional(self, file: str) -> bool:
        return bool(_PLATFORM_FILE.search(file) or _CONSTRAINT.search(self._texts[file]))

    @cached_property
    def _declared_in(self) -> dict[str, str]:
        texts = reversed(self._texts.items())
        return {name: file for file, text in texts for name in _list_test_functions(text)}

    @cached_property
    def _texts(self) -> dict[str, str]:
        paths = sorted(Path(self._root, self.folder).glob(f"[!._]*{TEST_SUFFIX}"))
        files = {os.path.relpath(path, self._root): path for path in paths}
        return {
            file: read_source(path) for file, path in files.items() if file not in self._left_out
        }


def _list_test_functions(text: str) -> list[str]:
    return TEST_FUNCTION.findall(_NOT_CODE.sub(" ", text))


def _has_test_that_runs(text: str) -> bool:
    return any(map(_is_always_run, _list_test_functions(text)))


def _is_always_run(name: str) -> bool:
    # An example runs only if it states its output.
    return name != "TestMain" and not name.startswith("Example")

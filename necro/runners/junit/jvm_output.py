"""What Maven and Gradle have in common behind a shim: their compilers' errors."""

import re
from pathlib import Path

from ..base import Unloaded
from ..shim.evidence import EvidenceWriter, Tail, one_line, plain
from ..shim.relay import Setup, show
from .jvm_sources import sure_to_report

# Maven's javac, plain javac, and kotlinc.
_ERROR = re.compile(
    r"(?:\[ERROR\] |e: )?(?:file://)?(/[^:]+\.(?:java|kt|scala|groovy))"
    r":(?:\[\d+,\d+\] |\d+: error: |\d+:\d+ | \(\d+, \d+\):? )(.*)"
)
_IS_ERROR = re.compile(r"^\[ERROR\] |^e: |: error: ")
_CRASH = re.compile(
    r"\[ERROR\] .*The forked VM terminated|> Process 'Gradle Test Executor \d+' finished with"
)
_LINES_OF_AN_ERROR = 4


class BuildOutput:
    """Listens to one build. The results of its tests are in its XML reports."""

    def __init__(self, setup: Setup, args: list[str], out: EvidenceWriter) -> None:
        self._setup = setup
        self._args = args
        self._out = out
        self._errors: dict[str, tuple[str, Tail]] = {}
        self._error = Tail()
        self._lines_left = 0
        self._crashed = False

    def hear(self, line: str) -> None:
        show(line + "\n")
        line = plain(line)
        self._crashed |= bool(_CRASH.match(line))
        if _IS_ERROR.search(line) and (error := _ERROR.match(line)):
            file = self._setup.relative(error[1])
            summary = one_line(f"{file}: {error[2]}")
            folder = self._tests_that_need(file)
            if folder not in self._errors:
                self._errors[folder] = summary, (error_text := Tail())
                self._error, self._lines_left = error_text, _LINES_OF_AN_ERROR
        if self._lines_left:
            self._lines_left -= 1
            self._error.add(line.replace(self._setup.root + "/", "") + "\n")

    def close(self, code: int) -> bool:
        if code:  # in a build that passed, a test printed them
            for folder, (summary, text) in self._errors.items():
                for place in self._classes_in(folder) or [folder]:
                    self._out.unloaded(Unloaded(place, summary, str(text)))
        return not (code and self._crashed)

    def _classes_in(self, folder: str) -> list[str]:
        """A freeze names each, so that the build file cannot drop one that never ran."""
        if not (self._setup.thorough and folder.endswith("src/test")):
            return []
        root = Path(self._setup.root)
        files = sure_to_report(root, (root / folder).parents[1], self._args)
        return list(map(self._setup.relative, files))

    def _tests_that_need(self, file: str) -> str:
        """A module's tests are compiled together, and any one file may hold none."""
        tests = (f"/{file}".partition("/src/")[0] + "/src/test").lstrip("/")
        return tests if Path(self._setup.root, tests).is_dir() else self._setup.relative(".")

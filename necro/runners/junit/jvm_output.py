"""What Maven and Gradle have in common behind a shim: their compilers' errors."""

import re
from pathlib import Path

from ..base import Unloaded
from ..shim.evidence import EvidenceWriter, OutputTail, strip_colour, to_one_line
from ..shim.relay import RelayJob, show
from .jvm_sources import list_sure_to_report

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


class JvmBuildOutput:
    """Listens to one build. The results of its tests are in its XML reports."""

    def __init__(self, job: RelayJob, args: list[str], evidence: EvidenceWriter) -> None:
        self._job = job
        self._args = args
        self._evidence = evidence
        self._errors: dict[str, tuple[str, OutputTail]] = {}  # the first for each test folder
        self._error_text = OutputTail()
        self._lines_left = 0
        self._crashed = False

    def on_output(self, line: str) -> None:
        show(line + "\n")
        line = strip_colour(line)
        if _CRASH.match(line):
            self._crashed = True
        error = _IS_ERROR.search(line) and _ERROR.match(line)
        if error:
            file = self._job.to_relative(error[1])
            summary = to_one_line(f"{file}: {error[2]}")
            folder = self._find_test_folder(file)
            if folder not in self._errors:
                self._error_text = OutputTail()
                self._lines_left = _LINES_OF_AN_ERROR
                self._errors[folder] = summary, self._error_text
        if self._lines_left:
            self._lines_left -= 1
            self._error_text.add(line.replace(self._job.root + "/", "") + "\n")

    def close(self, code: int) -> bool:
        if code:  # in a build that passed, a test printed them
            for folder, (summary, text) in self._errors.items():
                for place in self._list_test_classes(folder) or [folder]:
                    self._evidence.write_unloaded(Unloaded(place, summary, str(text)))
        return not (code and self._crashed)

    def _list_test_classes(self, folder: str) -> list[str]:
        """A freeze names each class, so that the build file cannot drop one that never ran."""
        if not (self._job.thorough and folder.endswith("src/test")):
            return []
        root = Path(self._job.root)
        files = list_sure_to_report(root, (root / folder).parents[1], self._args)
        return list(map(self._job.to_relative, files))

    def _find_test_folder(self, file: str) -> str:
        """A module's tests are compiled together, and any one file may hold none."""
        tests = (f"/{file}".partition("/src/")[0] + "/src/test").lstrip("/")
        if Path(self._job.root, tests).is_dir():
            return tests
        return self._job.to_relative(".")

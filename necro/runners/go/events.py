"""Turns the events of `go test -json` into cases, and back into text for the command."""

import json
import os
import re
import sys
from dataclasses import dataclass, field
from typing import Any

from ..base import Case, Outcome, Unloaded
from ..shim.evidence import EvidenceWriter, Tail, one_line, plain
from ..shim.relay import Setup, show
from .sources import Modules, TestFiles

_OUTCOMES = {"pass": Outcome.PASSED, "fail": Outcome.FAILED, "skip": Outcome.SKIPPED}
_FRAME = re.compile(r"\s*(?:=== [A-Z]+ |--- (?:PASS|FAIL|SKIP): )")
_LOGGED = re.compile(r"\s+(\S+\.go):(\d{1,9}): ?(.*)")
_SOURCE_ERROR = re.compile(r"(?:vet: )?(\S+\.go:\d+(?::\d+)?: .*)")
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_CRASH = ("panic: ", "fatal error: ")


@dataclass
class _Output:
    """What one test, package or build printed."""

    tail: Tail = field(default_factory=Tail)
    summary: str = ""
    place: tuple[str, int] = ("", 0)
    settled: bool = False  # later lines do not change the summary

    def add(self, text: str) -> None:
        if _FRAME.match(text):
            return
        self.tail.add(text)
        if self.settled:
            return
        if text.startswith(_CRASH):
            self.summary, self.settled = text.partition(" [recovered")[0], True
        elif error := _SOURCE_ERROR.match(text):
            self.summary, self.settled = error[1].removeprefix("./"), True
        elif logged := _LOGGED.match(text):
            self.summary, self.place = logged[3], (logged[1], int(logged[2]))
        elif not self.summary and text.lstrip().startswith("Error:"):  # testify's layout
            self.summary = text


@dataclass
class _Package:
    files: TestFiles
    output: _Output = field(default_factory=_Output)
    running: dict[str, _Output] = field(default_factory=dict)
    begun: set[str] = field(default_factory=set)
    failed: bool = False
    said_pass: bool = False  # as the test binary does at its end
    said_ok: bool = False  # as go does, if there was a binary: under -cover others pass too


@dataclass(frozen=True)
class GoCommand:
    """What a `go test` command line means for its events."""

    here: str  # the folder of the files that it names, if it names any
    wants_json: bool
    runs_all: bool  # whether it asks for every test of its packages


class GoEvents:
    """Listens to one `go test -json`."""

    def __init__(self, setup: Setup, out: EvidenceWriter, command: GoCommand) -> None:
        self._setup = setup
        self._out = out
        self._here = setup.relative(command.here)
        self._command = command
        self._modules = Modules(setup.root, setup.manifests)
        self._packages: dict[str, _Package] = {}
        self._builds: dict[str, _Output] = {"": _Output()}
        self._building = ""
        self._cut_short = False

    def hear(self, line: str) -> None:
        event = _event(line)
        if event is None:
            show(line + "\n", sys.stderr.buffer)
            self._hear_build(line + "\n")
            return
        text = str(event.get("Output", ""))
        show(line + "\n" if self._command.wants_json else text)
        if event["Action"] == "build-output":
            self._hear_build(text)
        elif "Package" in event:
            self._hear_package(event, plain(text))

    def close(self, code: int) -> bool:
        if code and not self._out.saw_failure:
            self._blame_a_source_file()
        explained = not code or self._out.saw_failure
        return explained and not self._cut_short and not self._packages

    def _hear_build(self, text: str) -> None:
        if text.startswith("# "):
            self._building = text[2:].strip().partition(" ")[0].strip("[]").removesuffix("_test")
        elif failed := _NOT_BUILT.match(text):  # before Go 1.24 this line is no event
            self._not_built(failed[1], self._packages.pop(failed[1], None))
        else:
            self._builds.setdefault(self._building, _Output()).add(text)

    def _hear_package(self, event: dict[str, Any], text: str) -> None:
        name, action, test = str(event["Package"]), event["Action"], str(event.get("Test", ""))
        if name not in self._packages:
            self._packages[name] = _Package(self._files(name))
        package = self._packages[name]
        if action == "output":
            package.running.get(test, package.output).add(text)
            package.said_pass |= text == "PASS\n" and not test
            package.said_ok |= "ok  \t" in text
        elif action == "run" and not test.startswith("Benchmark"):  # those report no end
            package.running[test] = _Output()
            package.begun.add(test)
            package.said_pass = False
        elif action in _OUTCOMES and not test:
            self._end_package(name, self._packages.pop(name), _OUTCOMES[action])
        elif action in _OUTCOMES and test in package.running:
            self._end_test(package, test, _OUTCOMES[action])

    def _end_test(self, package: _Package, test: str, outcome: Outcome) -> None:
        output = package.running.pop(test)
        name, slash, subtest = test.partition("/")
        summary = detail = declared_in = ""
        if outcome is Outcome.FAILED:
            summary, detail = one_line(output.summary or str(output.tail)), str(output.tail)
            package.failed = True
            parent = package.running.get(test.rpartition("/")[0])
            if parent and not parent.summary:
                parent.summary = summary
        elif outcome is Outcome.SKIPPED:
            summary, declared_in = one_line(output.summary), package.files.skips_at(*output.place)
        file = package.files.file_of(name)
        self._out.case(Case(file, name, outcome, slash + subtest, summary, detail, declared_in))

    def _end_package(self, name: str, package: _Package, outcome: Outcome) -> None:
        if outcome is Outcome.FAILED:
            for test in reversed(list(package.running)):  # a crash or timeout ended them
                if package.output.settled and not package.running[test].settled:
                    package.running[test] = package.output
                self._end_test(package, test, outcome)
            if not package.failed:
                self._not_built(name, package)
        elif outcome is Outcome.PASSED:
            # A TestMain may choose to run nothing, as one that needs a database does.
            idle = not package.begun and (not package.said_ok or package.files.has_main())
            self._cut_short |= bool(package.running) or not (package.said_pass or idle)
            if self._command.runs_all and not idle:
                self._name_what_did_not_run(package)

    def _name_what_did_not_run(self, package: _Package) -> None:
        """After a panic or a build error at the freeze, the lock cannot know to ask for these."""
        for name in package.files.sure_to_run():
            if name not in package.begun:
                file = package.files.file_of(name)
                self._out.case(Case(file, name, Outcome.SKIPPED, summary="it was never started"))

    def _not_built(self, name: str, package: _Package | None) -> None:
        if package and not _NOT_BUILT.search(str(package.output.tail)):
            output = package.output  # it was built, and failed outside any test
        else:  # the fault is in this package, or in the last one that failed
            output = self._builds.get(name) or self._builds.get(self._building) or _Output()
        self._unloaded(self._files(name), output)

    def _blame_a_source_file(self) -> None:
        """Older Go stops at an import that it cannot find, and names no package."""
        output = self._builds.get(self._building)
        if output and output.settled:
            place = os.path.dirname(output.summary.partition(":")[0])
            self._unloaded(self._test_files(self._setup.relative(place)), output)

    def _unloaded(self, files: TestFiles, output: _Output) -> None:
        file = files.to_blame(output.summary) or self._here
        summary = one_line(output.summary or str(output.tail))
        self._out.unloaded(Unloaded(file, summary, str(output.tail)))

    def _files(self, package: str) -> TestFiles:
        if folder := self._modules.folder(package):
            return self._test_files(self._setup.relative(folder))
        return self._test_files(self._here if package == "command-line-arguments" else package)

    def _test_files(self, folder: str) -> TestFiles:
        return TestFiles(self._setup.root, folder, self._setup.leave_out)


def _event(line: str) -> dict[str, Any] | None:
    try:
        event = json.loads(line) if line.startswith("{") else {}
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event.get("Action"), str) else None

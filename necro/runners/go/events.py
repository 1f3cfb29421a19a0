"""Turns the events of `go test -json` into cases, and back into text for the command."""

import json
import os
import re
import sys
from dataclasses import dataclass, field
from typing import Any

from ..base import Case, Outcome, Unloaded
from ..shim.evidence import EvidenceWriter, OutputTail, strip_colour, to_one_line
from ..shim.relay import RelayJob, show
from .sources import GoModules, GoTestFiles

_OUTCOMES = {"pass": Outcome.PASSED, "fail": Outcome.FAILED, "skip": Outcome.SKIPPED}
_FRAME = re.compile(r"\s*(?:=== [A-Z]+ |--- (?:PASS|FAIL|SKIP): )")
_LOGGED = re.compile(r"\s+(\S+\.go):(\d{1,9}): ?(.*)")
_SOURCE_ERROR = re.compile(r"(?:vet: )?(\S+\.go:\d+(?::\d+)?: .*)")
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_CRASH = ("panic: ", "fatal error: ")


@dataclass
class _GoOutput:
    """What one test, package or build printed."""

    tail: OutputTail = field(default_factory=OutputTail)
    summary: str = ""
    place: tuple[str, int] = ("", 0)  # the file and line of the last message that it logged
    settled: bool = False  # later lines do not change the summary

    def add(self, text: str) -> None:
        if _FRAME.match(text):
            return
        self.tail.add(text)
        if self.settled:
            return
        if text.startswith(_CRASH):
            self.summary = text.partition(" [recovered")[0]
            self.settled = True
        elif error := _SOURCE_ERROR.match(text):
            self.summary = error[1].removeprefix("./")
            self.settled = True
        elif logged := _LOGGED.match(text):
            self.summary = logged[3]
            self.place = logged[1], int(logged[2])
        elif not self.summary and text.lstrip().startswith("Error:"):  # testify's layout
            self.summary = text


@dataclass
class _GoPackage:
    files: GoTestFiles
    output: _GoOutput = field(default_factory=_GoOutput)
    running: dict[str, _GoOutput] = field(default_factory=dict)
    begun: set[str] = field(default_factory=set)
    ended: set[tuple[str, Outcome]] = field(default_factory=set)
    failed: bool = False
    printed_pass: bool = False  # as the test binary does at its end
    printed_ok: bool = False  # as go does, if there was a binary: under -cover others pass too


@dataclass(frozen=True)
class GoCommand:
    """What a `go test` command line means for its events."""

    folder: str  # the folder of the files that it names, if it names any
    wants_json: bool
    runs_all: bool  # whether it asks for every test of its packages
    repeats: bool  # whether the user's GOFLAGS, and not the command, says how often each test runs


class GoEvents:
    """Listens to one `go test -json`."""

    def __init__(self, job: RelayJob, evidence: EvidenceWriter, command: GoCommand) -> None:
        self._job = job
        self._evidence = evidence
        self._folder = job.to_relative(command.folder)
        self._command = command
        self._modules = GoModules(job.root, job.manifests)
        self._packages: dict[str, _GoPackage] = {}
        self._builds: dict[str, _GoOutput] = {"": _GoOutput()}
        self._building = ""
        self._cut_short = False

    def on_output(self, line: str) -> None:
        event = _parse_event(line)
        if event is None:
            show(line + "\n", sys.stderr.buffer)
            self._read_build_line(line + "\n")
            return
        text = str(event.get("Output", ""))
        if self._command.wants_json:
            show(line + "\n")
        else:
            show(text)
        if event["Action"] == "build-output":
            self._read_build_line(text)
        elif "Package" in event:
            self._read_package_event(event, strip_colour(text))

    def close(self, code: int) -> bool:
        if code and not self._evidence.saw_failure:
            self._blame_a_source_file()
        code_is_explained = not code or self._evidence.saw_failure
        return code_is_explained and not self._cut_short and not self._packages

    def _read_build_line(self, text: str) -> None:
        if text.startswith("# "):
            self._building = text[2:].strip().partition(" ")[0].strip("[]").removesuffix("_test")
        elif failed := _NOT_BUILT.match(text):  # before Go 1.24 this line is no event
            self._report_broken_package(failed[1], self._packages.pop(failed[1], None))
        else:
            self._builds.setdefault(self._building, _GoOutput()).add(text)

    def _read_package_event(self, event: dict[str, Any], text: str) -> None:
        name = str(event["Package"])
        action = event["Action"]
        test = str(event.get("Test", ""))
        if name not in self._packages:
            self._packages[name] = _GoPackage(self._find_package_files(name))
        package = self._packages[name]
        if action == "output":
            package.running.get(test, package.output).add(text)
            if text == "PASS\n" and not test:
                package.printed_pass = True
            if "ok  \t" in text:
                package.printed_ok = True
        elif action == "run" and not test.startswith("Benchmark"):  # those report no end
            package.running[test] = _GoOutput()
            package.begun.add(test)
            package.printed_pass = False
        elif action in _OUTCOMES and not test:
            self._end_package(name, self._packages.pop(name), _OUTCOMES[action])
        elif action in _OUTCOMES and test in package.running:
            self._end_test(package, test, _OUTCOMES[action])

    def _end_test(self, package: _GoPackage, test: str, outcome: Outcome) -> None:
        output = package.running.pop(test)
        # The lock counts a test's runs, and must hold in a shell with other GOFLAGS.
        if self._command.repeats and (test, outcome) in package.ended:
            return
        package.ended.add((test, outcome))
        name, slash, subtest = test.partition("/")
        summary = detail = declared_in = ""
        if outcome is Outcome.FAILED:
            detail = str(output.tail)
            summary = to_one_line(output.summary or detail)
            package.failed = True
            parent = package.running.get(test.rpartition("/")[0])
            if parent and not parent.summary:
                parent.summary = summary
        elif outcome is Outcome.SKIPPED:
            summary = to_one_line(output.summary)
            declared_in = package.files.find_skipping_file(*output.place)
        file = package.files.find_file(name)
        case = Case(file, name, outcome, slash + subtest, summary, detail, declared_in)
        self._evidence.write_case(case)

    def _end_package(self, name: str, package: _GoPackage, outcome: Outcome) -> None:
        if outcome is Outcome.FAILED:
            for test in reversed(list(package.running)):  # a crash or timeout ended them
                if package.output.settled and not package.running[test].settled:
                    package.running[test] = package.output
                self._end_test(package, test, outcome)
            if not package.failed:
                self._report_broken_package(name, package)
        elif outcome is Outcome.PASSED:
            # A TestMain may choose to run nothing, as one that needs a database does.
            ran_nothing = not package.begun and (not package.printed_ok or package.files.has_main())
            if package.running or not (package.printed_pass or ran_nothing):
                self._cut_short = True
            if self._command.runs_all and not ran_nothing:
                self._report_what_did_not_run(package)

    def _report_what_did_not_run(self, package: _GoPackage) -> None:
        """After a panic or a build error at the freeze, the lock cannot know to ask for these."""
        for name in package.files.list_sure_to_run():
            if name not in package.begun:
                file = package.files.find_file(name)
                case = Case(file, name, Outcome.SKIPPED, summary="it was never started")
                self._evidence.write_case(case)

    def _report_broken_package(self, name: str, package: _GoPackage | None) -> None:
        if package and not _NOT_BUILT.search(str(package.output.tail)):
            output = package.output  # it was built, and failed outside any test
        else:  # the error is in this package, or in the last one that failed
            output = self._builds.get(name) or self._builds.get(self._building) or _GoOutput()
        self._report_unloaded(self._find_package_files(name), output)

    def _blame_a_source_file(self) -> None:
        """Older Go stops at an import that it cannot find, and names no package."""
        output = self._builds.get(self._building)
        if output and output.settled:
            place = os.path.dirname(output.summary.partition(":")[0])
            self._report_unloaded(self._find_folder_files(self._job.to_relative(place)), output)

    def _report_unloaded(self, files: GoTestFiles, output: _GoOutput) -> None:
        file = files.choose_file_to_blame(output.summary) or self._folder
        summary = to_one_line(output.summary or str(output.tail))
        self._evidence.write_unloaded(Unloaded(file, summary, str(output.tail)))

    def _find_package_files(self, package: str) -> GoTestFiles:
        if folder := self._modules.find_folder(package):
            return self._find_folder_files(self._job.to_relative(folder))
        if package == "command-line-arguments":  # go's name for files given by name
            return self._find_folder_files(self._folder)
        return self._find_folder_files(package)

    def _find_folder_files(self, folder: str) -> GoTestFiles:
        return GoTestFiles(self._job.root, folder, self._job.leave_out)


def _parse_event(line: str) -> dict[str, Any] | None:
    if not line.startswith("{"):
        return None
    try:
        event: dict[str, Any] = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event.get("Action"), str) else None

"""Turns the output of `cargo test --message-format=json` into cases."""

import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import limits
from ..base import Case, Outcome, Unloaded
from ..shim.evidence import EvidenceWriter, strip_colour, to_one_line
from ..shim.relay import RelayJob, show
from ..shim.selection import read_source
from .binary import CargoBinary, RustTest
from .targets import TEST_ATTRIBUTE, find_ignoring_file, list_sure_to_report

DOCTEST = "doc:"
SHOULD_PANIC = ":should_panic"  # part of the name, or adding it would turn a red test green
WHOLE_CRATE = "crate"  # the item of a doctest in the crate's own documentation
_RUNNING = re.compile(r"\s+Running .*")
_PROGRAM = re.compile(r"[\w-]+-[0-9a-f]{16}")
_DOC_TESTS = re.compile(r"\s+Doc-tests (\S+)")
_ANNOUNCED = re.compile(r"running (\d{1,9}) tests?$")
_DOCTEST_NAME = re.compile(r"(.+?) - (.*?) ?\(line \d+\)")


@dataclass(frozen=True)
class _CargoTarget:
    file: str  # its root source file, root-relative
    package: Path
    doc: bool = False


class CargoOutput:
    """Listens to one `cargo test`."""

    def __init__(self, job: RelayJob, args: list[str], evidence: EvidenceWriter) -> None:
        self._job = job
        self._args = args
        self._evidence = evidence
        self._wants_json = bool(re.search("--message-format[= ]json", " ".join(args)))
        self._programs: dict[str, _CargoTarget] = {}
        self._libraries: dict[str, _CargoTarget] = {}
        self._built = False
        self._first_error = ""
        self._target: _CargoTarget | None = None
        self._binary: CargoBinary | None = None
        self._cut_short = False

    def on_output(self, line: str) -> None:
        if not self._built and line.startswith('{"reason":'):
            self._read_build_message(line)
            return
        show(line + "\n")
        line = strip_colour(line)
        if target := self._pop_started_target(line):
            self._end_binary()
            self._target = target
        elif self._binary:
            self._binary.on_output(line)
            if self._binary.ended:
                self._end_binary()
        elif self._target:
            announced = _ANNOUNCED.search(line)
            if announced:
                self._binary = CargoBinary(int(announced[1]))

    def close(self, code: int) -> bool:
        self._end_binary()
        if code and self._first_error and self._job.thorough:
            self._report_what_did_not_run()
        code_is_explained = not code or self._evidence.saw_failure
        return code_is_explained and not self._cut_short

    def _report_what_did_not_run(self) -> None:
        """One error keeps every target from running, and the lock must still ask for them."""
        left_out = {selector.partition("::")[0] for selector in self._job.leave_out}
        for file in map(self._job.to_relative, list_sure_to_report(self._args)):
            if file not in left_out:
                self._evidence.write_unloaded(Unloaded(file, self._first_error))

    def _read_build_message(self, line: str) -> None:
        if self._wants_json:
            show(line + "\n")
        try:
            message = json.loads(line)
            if message["reason"] == "compiler-artifact":
                self._read_artifact(message)
            elif message["reason"] == "compiler-message":
                self._read_compiler_message(message["target"], message["message"])
            self._built = message["reason"] == "build-finished"
        except (ValueError, KeyError, TypeError):
            return  # the line was too long and was cut, but the exit code still tells of an error

    def _read_artifact(self, message: dict[str, Any]) -> None:
        target = message["target"]
        package = Path(message["manifest_path"]).parent
        if message["executable"] and message["profile"]["test"]:
            program = os.path.basename(message["executable"])
            file = self._job.to_relative(target["src_path"])
            self._programs[program] = _CargoTarget(file, package)
        elif target["doctest"]:
            library = _CargoTarget(self._job.to_relative(target["src_path"]), package, doc=True)
            name = target["name"].replace("-", "_")
            if name not in self._libraries or not library.file.startswith(".."):
                self._libraries[name] = library

    def _read_compiler_message(self, target: dict[str, Any], message: dict[str, Any]) -> None:
        text = message["rendered"] or ""
        show(text, sys.stderr.buffer)
        if message["level"] != "error":
            return
        source = Path(target["src_path"])
        if target["kind"] == ["test"] and TEST_ATTRIBUTE.search(read_source(source)):
            file = self._job.to_relative(source)
        else:  # a library or program need hold no tests, so its error stands for them all
            file = self._job.to_relative(".")
        detail = strip_colour(text)[: limits.FAILURE_DETAIL_CHARS].strip()
        spans = (span for span in message["spans"] if span["is_primary"])
        place = next((f"{span['file_name']}:{span['line_start']}: " for span in spans), "")
        summary = to_one_line(place + message["message"])
        self._first_error = self._first_error or summary
        self._evidence.write_unloaded(Unloaded(file, summary, detail))

    def _pop_started_target(self, line: str) -> _CargoTarget | None:
        """Return the target that this line starts. Each starts once, whatever a test prints."""
        if _RUNNING.match(line):
            names = [name for name in _PROGRAM.findall(line[-1000:]) if name in self._programs]
            if names and self._built:
                return self._programs.pop(names[-1])
            return None
        if library := _DOC_TESTS.fullmatch(line):
            return self._libraries.pop(library[1].replace("-", "_"), None)
        return None

    def _end_binary(self) -> None:
        binary, self._binary = self._binary, None
        if binary and self._target:
            if not binary.ended:
                self._cut_short = True
            for name, test in binary.tests.items():
                if test.outcome:
                    case = self._build_case(self._target, name, test, test.outcome)
                    self._evidence.write_case(case)

    def _build_case(
        self, target: _CargoTarget, name: str, test: RustTest, outcome: Outcome
    ) -> Case:
        file = target.file
        doctest = target.doc and _DOCTEST_NAME.fullmatch(name)
        if doctest:
            file = self._find_documented_file(target, doctest[1])
            name = DOCTEST + (doctest[2] or WHOLE_CRATE)
        elif test.should_panic:
            name += SHOULD_PANIC
        if outcome is Outcome.PASSED:
            return Case(file, name, outcome, doctest=target.doc)
        declared_in = ""
        if outcome is Outcome.SKIPPED:
            source = find_ignoring_file(Path(self._job.root, file), name)
            if source:
                declared_in = self._job.to_relative(source)
        detail = str(test.printed)
        return Case(file, name, outcome, "", test.summary, detail, declared_in, target.doc)

    def _find_documented_file(self, target: _CargoTarget, printed: str) -> str:
        """rustdoc's path starts at the workspace or, in older Rust, at the package."""
        for folder in (target.package, *target.package.parents):
            if os.path.isfile(folder / printed):
                return self._job.to_relative(folder / printed)
        return target.file

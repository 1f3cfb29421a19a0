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
from ..shim.evidence import EvidenceWriter, one_line, plain
from ..shim.relay import Setup, show
from ..shim.selection import source_text
from .binary import Binary, Test
from .targets import TEST_ATTRIBUTE, ignored_in, sure_to_report

DOCTEST = "doc:"
SHOULD_PANIC = ":should_panic"  # part of the name, or adding it would turn a red test green
WHOLE_CRATE = "crate"  # the item of a doctest in the crate's own documentation
_RUNNING = re.compile(r"\s+Running .*")
_PROGRAM = re.compile(r"[\w-]+-[0-9a-f]{16}")
_DOC_TESTS = re.compile(r"\s+Doc-tests (\S+)")
_ANNOUNCED = re.compile(r"running (\d{1,9}) tests?$")
_DOCTEST_NAME = re.compile(r"(.+?) - (.*?) ?\(line \d+\)")


@dataclass(frozen=True)
class _Target:
    file: str  # its root source file, root-relative
    package: Path
    doc: bool = False


class CargoOutput:
    """Listens to one `cargo test`."""

    def __init__(self, setup: Setup, args: list[str], out: EvidenceWriter) -> None:
        self._setup = setup
        self._args = args
        self._out = out
        self._wants_json = bool(re.search("--message-format[= ]json", " ".join(args)))
        self._programs: dict[str, _Target] = {}
        self._libraries: dict[str, _Target] = {}
        self._built = False
        self._error = ""  # the compiler's first
        self._target: _Target | None = None
        self._binary: Binary | None = None
        self._cut_short = False

    def hear(self, line: str) -> None:
        if not self._built and line.startswith('{"reason":'):
            self._hear_build(line)
            return
        show(line + "\n")
        line = plain(line)
        if target := self._target_started_by(line):
            self._end_binary()
            self._target = target
        elif self._binary:
            self._binary.hear(line)
            if self._binary.ended:
                self._end_binary()
        elif self._target and (announced := _ANNOUNCED.search(line)):
            self._binary = Binary(int(announced[1]))

    def close(self, code: int) -> bool:
        self._end_binary()
        if code and self._error and self._setup.thorough:
            self._name_what_did_not_run()
        return not self._cut_short and (not code or self._out.saw_failure)

    def _name_what_did_not_run(self) -> None:
        """One error keeps every target from running, and the lock must still ask for them."""
        for file in map(self._setup.relative, sure_to_report(self._args)):
            if not any(each.partition("::")[0] == file for each in self._setup.leave_out):
                self._out.unloaded(Unloaded(file, self._error))

    def _hear_build(self, line: str) -> None:
        if self._wants_json:
            show(line + "\n")
        try:
            message = json.loads(line)
            if message["reason"] == "compiler-artifact":
                self._hear_artifact(message)
            elif message["reason"] == "compiler-message":
                self._hear_compiler(message["target"], message["message"])
            self._built = message["reason"] == "build-finished"
        except (ValueError, KeyError, TypeError):
            return  # cut short for its length; the exit code still tells of an error

    def _hear_artifact(self, message: dict[str, Any]) -> None:
        target, package = message["target"], Path(message["manifest_path"]).parent
        if message["executable"] and message["profile"]["test"]:
            program = os.path.basename(message["executable"])
            self._programs[program] = _Target(self._setup.relative(target["src_path"]), package)
        elif target["doctest"]:
            library = _Target(self._setup.relative(target["src_path"]), package, doc=True)
            name = target["name"].replace("-", "_")
            if name not in self._libraries or not library.file.startswith(".."):
                self._libraries[name] = library

    def _hear_compiler(self, target: dict[str, Any], message: dict[str, Any]) -> None:
        text = message["rendered"] or ""
        show(text, sys.stderr.buffer)
        if message["level"] == "error":
            source = Path(target["src_path"])
            # A library or program need hold no tests, so its error stands for them all.
            sure = target["kind"] == ["test"] and TEST_ATTRIBUTE.search(source_text(source))
            file = self._setup.relative(source if sure else ".")
            detail = plain(text)[: limits.FAILURE_DETAIL_CHARS].strip()
            spans = (span for span in message["spans"] if span["is_primary"])
            place = next((f"{span['file_name']}:{span['line_start']}: " for span in spans), "")
            summary = one_line(place + message["message"])
            self._error = self._error or summary
            self._out.unloaded(Unloaded(file, summary, detail))

    def _target_started_by(self, line: str) -> _Target | None:
        """Each starts once, so a test that prints such a line does not start it again."""
        if _RUNNING.match(line):
            names = [name for name in _PROGRAM.findall(line[-1000:]) if name in self._programs]
            return self._programs.pop(names[-1]) if names and self._built else None
        if library := _DOC_TESTS.fullmatch(line):
            return self._libraries.pop(library[1].replace("-", "_"), None)
        return None

    def _end_binary(self) -> None:
        binary, self._binary = self._binary, None
        if binary and self._target:
            self._cut_short |= not binary.ended
            for name, test in binary.tests.items():
                if test.outcome:
                    self._out.case(self._case(self._target, name, test, test.outcome))

    def _case(self, target: _Target, name: str, test: Test, outcome: Outcome) -> Case:
        file, declared_in = target.file, ""
        if target.doc and (doctest := _DOCTEST_NAME.fullmatch(name)):
            file = self._documented_file(target, doctest[1])
            name = DOCTEST + (doctest[2] or WHOLE_CRATE)
        elif test.should_panic:
            name += SHOULD_PANIC
        if outcome is Outcome.PASSED:
            return Case(file, name, outcome, doctest=target.doc)
        if outcome is Outcome.SKIPPED and (
            source := ignored_in(Path(self._setup.root, file), name)
        ):
            declared_in = self._setup.relative(source)
        return Case(
            file, name, outcome, "", test.summary, str(test.printed), declared_in, target.doc
        )

    def _documented_file(self, target: _Target, printed: str) -> str:
        """rustdoc's path starts at the workspace or, in older Rust, at the package."""
        for folder in (target.package, *target.package.parents):
            if os.path.isfile(folder / printed):
                return self._setup.relative(folder / printed)
        return target.file

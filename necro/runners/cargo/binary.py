"""Reads what one Rust test binary prints, from "running N tests" to its "test result" line.

Tests can write in the midst of those lines. So the names are gathered wherever they stand, and
a pass is believed only when the result line's counts agree with them.
"""

import re
from collections import Counter
from dataclasses import dataclass, field

from ..base import Outcome
from ..shim.evidence import OutputTail, to_one_line

_TEST = re.compile(r"test (\S+(?: - .{1,500}?)?) \.\.\. (ok\b|FAILED|ignored(?:, (.*))?)?")
_MODE = re.compile(r" - (?:should panic|compile fail|compile)$")
_RESULT = re.compile(
    r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored; \d+ measured"
)
_SECTION = re.compile(r"---- (.+) stdout ----")
_PANIC = re.compile(r"thread '.*panicked at (?:'(.*)|.*:$)")
_NOISE = ("note: run with `RUST_BACKTRACE", "note: Some details are omitted")


@dataclass
class RustTest:
    should_panic: bool
    outcome: Outcome | None = None
    reason: str = ""  # why it was ignored
    printed: OutputTail = field(default_factory=OutputTail)

    @property
    def summary(self) -> str:
        lines = str(self.printed).split("\n")
        for index in reversed(range(len(lines))):
            if panic := _PANIC.match(lines[index]):  # before Rust 1.73 the message starts here
                return to_one_line(" ".join([panic[1] or "", *lines[index + 1 :]]))
        errors = (line for line in lines if line.lower().startswith("error"))
        return to_one_line(self.reason or next(errors, lines[-1]))


class CargoBinary:
    def __init__(self, announced: int) -> None:
        self.tests: dict[str, RustTest] = {}
        self.ended = False
        self._announced = announced
        self._reporting = False  # past the last test, where their captured output follows
        self._section: RustTest | None = None
        self._listed: set[str] = set()  # the names in the last list, which is of the failures

    def on_output(self, line: str) -> None:
        result = _RESULT.match(line)
        if result and self._settle(*map(int, result.groups())):
            self.ended = True
        elif line in ("failures:", "successes:") and len(self.tests) >= self._announced:
            self._reporting = True
            self._section = None
            self._listed = set()
        elif self._reporting:
            self._read_report_line(line)
        elif len(self.tests) <= self._announced:
            self._read_test_line(line)

    def _read_test_line(self, line: str) -> None:
        match = _TEST.search(line)
        if not match:
            return
        printed, status, reason = match.groups(default="")
        should_panic = printed.endswith(" - should panic")
        test = self.tests.setdefault(_MODE.sub("", printed), RustTest(should_panic))
        if status == "FAILED":
            test.outcome = Outcome.FAILED
        elif status and test.outcome is None:
            test.outcome = Outcome.PASSED if status == "ok" else Outcome.SKIPPED
            test.reason = reason

    def _read_report_line(self, line: str) -> None:
        section = _SECTION.fullmatch(line)
        if section and section[1] in self.tests:
            self._section = self.tests[section[1]]
        elif self._section is None and line.strip() in self.tests:
            self._listed.add(line.strip())
        elif self._section and not line.startswith(_NOISE):
            self._section.printed.add(line + "\n")

    def _settle(self, passed: int, failed: int, ignored: int) -> bool:
        """If a result line's counts agree with the names, fix the outcomes and return True."""
        outcomes = {name: test.outcome or Outcome.PASSED for name, test in self.tests.items()}
        if failed:
            outcomes.update(dict.fromkeys(self._listed, Outcome.FAILED))
        claimed = Counter(
            {Outcome.PASSED: passed, Outcome.FAILED: failed, Outcome.SKIPPED: ignored}
        )
        if Counter(outcomes.values()) != claimed or len(outcomes) != self._announced:
            return False
        for name, outcome in outcomes.items():
            self.tests[name].outcome = outcome
        return True

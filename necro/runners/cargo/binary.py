"""Reads what one Rust test binary prints, from "running N tests" to its "test result" line.

Tests can write in the midst of those lines. So the names are gathered wherever they stand, and
a pass is believed only when the result line's counts agree with them.
"""

import re
from dataclasses import dataclass, field

from ..base import Outcome
from ..shim.evidence import Tail, one_line

_TEST = re.compile(r"test (\S+(?: - .{1,500}?)?) \.\.\. (ok\b|FAILED|ignored(?:, (.*))?)?")
_MODE = re.compile(r" - (?:should panic|compile fail|compile)$")
_RESULT = re.compile(
    r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored; \d+ measured"
)
_SECTION = re.compile(r"---- (.+) stdout ----")
_PANIC = re.compile(r"thread '.*panicked at (?:'(.*)|.*:$)")
_NOISE = ("note: run with `RUST_BACKTRACE", "note: Some details are omitted")


@dataclass
class Test:
    should_panic: bool
    outcome: Outcome | None = None
    reason: str = ""  # why it was ignored
    printed: Tail = field(default_factory=Tail)

    @property
    def summary(self) -> str:
        lines = str(self.printed).split("\n")
        for at in reversed(range(len(lines))):
            if panic := _PANIC.match(lines[at]):  # before Rust 1.73 the message starts here
                return one_line(" ".join([panic[1] or "", *lines[at + 1 :]]))
        errors = [line for line in lines if line.lower().startswith("error")]
        return one_line(self.reason or (errors[0] if errors else lines[-1]))


class Binary:
    def __init__(self, announced: int) -> None:
        self.tests: dict[str, Test] = {}
        self.ended = False
        self._announced = announced
        self._reporting = False  # past the last test, where their captured output follows
        self._section: Test | None = None
        self._listed: set[str] = set()

    def hear(self, line: str) -> None:
        if (result := _RESULT.match(line)) and self._settle(*map(int, result.groups())):
            self.ended = True
        elif line in ("failures:", "successes:") and len(self.tests) >= self._announced:
            self._reporting, self._section, self._listed = True, None, set()
        elif self._reporting:
            self._hear_report(line)
        elif len(self.tests) <= self._announced and (found := _TEST.search(line)):
            self._hear_test(found[1], found[2] or "", found[3] or "")

    def _hear_test(self, printed: str, word: str, reason: str) -> None:
        should_panic = printed.endswith(" - should panic")
        test = self.tests.setdefault(_MODE.sub("", printed), Test(should_panic))
        if word == "FAILED":
            test.outcome = Outcome.FAILED
        elif word and test.outcome is None:
            test.outcome, test.reason = Outcome.PASSED if word == "ok" else Outcome.SKIPPED, reason

    def _hear_report(self, line: str) -> None:
        if (section := _SECTION.fullmatch(line)) and section[1] in self.tests:
            self._section = self.tests[section[1]]
        elif self._section is None and line.strip() in self.tests:
            self._listed.add(line.strip())
        elif self._section and not line.startswith(_NOISE):
            self._section.printed.add(line + "\n")

    def _settle(self, passed: int, failed: int, ignored: int) -> bool:
        """Take the outcomes that this result line implies, if it is this binary's own."""
        outcomes = {name: test.outcome or Outcome.PASSED for name, test in self.tests.items()}
        if failed:
            outcomes.update(dict.fromkeys(self._listed, Outcome.FAILED))
        found = list(outcomes.values())
        counts = [found.count(each) for each in (Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED)]
        if counts != [passed, failed, ignored] or len(found) != self._announced:
            return False
        for name, outcome in outcomes.items():
            self.tests[name].outcome = outcome
        return True

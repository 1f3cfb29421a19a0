"""What a runner is given, and the evidence that it gives back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from ..system.process import Launch


class Outcome(Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    XFAILED = "xfailed"  # expected to fail, and did
    XPASSED = "xpassed"  # expected to fail, passed, and the runner lets that stand


class Case(NamedTuple):
    """The final outcome of one test, or of one parameter set of it."""

    file: str  # root-relative; the package or target where the runner knows no file
    name: str  # the same from run to run: no parameters, no line number
    outcome: Outcome
    params: str = ""  # as the runner prints it after the name, such as "[100]"
    summary: str = ""  # one line: the assertion, or the reason for a skip
    detail: str = ""  # the useful end of a failure's output
    declared_in: str = ""  # for a skip or expected failure: the file that declares it, if known
    doctest: bool = False
    subtests: int = 0  # those that the runner counts as part of this case
    flaky: bool = False  # it failed, and passed when the runner tried it again

    @property
    def test(self) -> str:
        return f"{self.file}::{self.name}"

    @property
    def label(self) -> str:
        return self.test + self.params


def get_test_file(test: str) -> str:
    """Return the file in a test's name, as Case.test joins them."""
    return test.partition("::")[0]


class Unloaded(NamedTuple):
    """A test file, package or target that could not be imported or compiled."""

    file: str
    summary: str
    detail: str = ""


@dataclass(frozen=True)
class Report:
    """All that one runner saw in one command, however often the command started it."""

    finished: bool  # every start of the runner reported its end
    cases: tuple[Case, ...] = ()
    unloaded: tuple[Unloaded, ...] = ()
    canary_failed: bool | None = None  # None where the runner adds no canary test
    disarmed_by: tuple[str, ...] = ()  # project files with an assertion that passes when wrong
    left_out: int = 0  # cases that Job.leave_out removed
    settings_loaded: tuple[str, ...] = ()  # project files that the runner loaded by itself
    foreign_code: Mapping[str, str] = field(default_factory=dict)  # our file -> the one that ran
    runtime: str = ""  # such as "cpython 3.11"
    probe_error: str = ""  # why our probe could not watch a runner that did start
    taken_address: str = ""  # host:port, where a server that it should start was already listening


@dataclass(frozen=True)
class Job:
    """One run of one contract. A selector is a root-relative file, a Case.test or a Case.label."""

    root: Path
    cwd: Path
    scratch: Path  # empty, private, and removed after the run
    cache: Path | None = None  # kept between runs of this project; None keeps nothing
    digests: Mapping[str, str] = field(default_factory=dict)  # each project file, before the run
    frozen: Collection[str] = ()  # the files that the contract freezes in full
    thorough: bool = False  # a freeze, which must see every test that it can
    leave_out: tuple[str, ...] = ()  # selectors; a file left out is never loaded
    only: tuple[str, ...] = ()  # selectors; if any, nothing else runs
    junit: str | None = None  # the contract's glob, relative to the root
    traced: Collection[str] = ()  # the languages whose use of files is recorded: see usage.py
    own_addresses: Collection[str] = ()  # host:port of each service that this check started


class Runner(Protocol):
    """One test runner during one run. It writes nothing in the project."""

    name: ClassVar[str]  # stored in locks
    selects: ClassVar[bool]  # whether it obeys Job.leave_out and Job.only

    def __init__(self, job: Job) -> None: ...

    def prepare(self, launch: Launch) -> Launch:
        """Add the probe or shim. It must not harm a command that never starts this runner."""

    def on_output(self, chunk: bytes) -> None:
        """Take the next piece of the command's merged output."""

    def count_done(self) -> int:
        """Return how many cases have ended so far, for the progress line."""

    def read_report(self) -> Report | None:
        """Return the evidence, or None if this runner never started."""

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        """Tell whether this file is a config or helper that runs without being imported."""

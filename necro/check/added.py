"""Runs the tests that were added under allow_new in another process than the frozen ones.

An added test could otherwise patch the source for them.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ..contracts.lock import LockedContract
from ..contracts.results import Finding, FindingKind
from ..integrity import held
from ..integrity.drift import ContractDrift
from ..runners.base import Outcome, get_test_file
from ..runners.execute import Run
from ..state import committed
from ..state.committed import Committed
from ..state.trust import TrustedLock
from ..syntax.base import SourceTree
from ..syntax.table import find_reader
from ..system.deadline import Deadline
from ..tree.kinds import is_code
from . import rules
from .launch import ContractCommand

_COVERAGE_FLOOR = re.compile(
    r"Coverage failure|Required test coverage .* not reached|coverage threshold .* not met"
    r"|[Cc]overage .*does not meet .*threshold"
)
_NAMED_BY_FUNCTION = (".py", ".go")  # so the reader sees a second test of one name
_RAN_WITH_FROZEN = "an added test may have run with the frozen ones; move added tests to a new file"


class SplitRun(NamedTuple):
    frozen: Run
    added: Run | None = None
    mixed_in: tuple[str, ...] = ()  # added tests that ran with the frozen ones all the same
    extra_seconds: float = 0  # of the runs that are neither of those

    @property
    def seconds(self) -> float:
        added_seconds = self.added.process.seconds if self.added else 0
        return self.frozen.process.seconds + added_seconds + self.extra_seconds


class AddedTests(NamedTuple):
    """The tests that one contract has gained since the freeze. There may be none."""

    trusted: TrustedLock
    locked: LockedContract
    drift: ContractDrift

    @property
    def never_with_frozen(self) -> tuple[str, ...]:
        """The selectors that every run of the frozen tests leaves out."""
        return (*self.trusted.lock.config.waived, *self.drift.new_files)

    def is_in_grown_file(self, test: str) -> bool:
        return get_test_file(test) in self.drift.grown_files and not self._is_frozen(test)

    def run(self, command: ContractCommand, deadline: Deadline) -> SplitRun:
        """Run the frozen tests, and on their own any that were added."""
        if self.drift.grown_files:
            split = self._run_added_first(command, deadline, ())
            # A class in another file may inherit an added test, which only that run shows.
            heirs = [
                test for test in split.mixed_in if get_test_file(test) not in self.drift.grown_files
            ]
            if heirs:
                again = self._run_added_first(command, deadline, tuple(heirs))
                split = again._replace(extra_seconds=split.seconds)
        else:
            frozen = command.run(deadline, leave_out=self.never_with_frozen)
            split = SplitRun(frozen, self._run_added(command, deadline, ()))
        return self._count_coverage_of_both(split, command, deadline)

    def judge(self, split: SplitRun, budget: float) -> list[Finding]:
        """Return all that is found against the added tests."""
        if split.added is None:
            return []
        findings = list(rules.judge_new_tests(self.locked, split.added, budget))
        if findings:
            return findings  # the other tests may be missing for that reason alone
        findings += (
            Finding(FindingKind.FAILED, test, _RAN_WITH_FROZEN, test=test)
            for test in split.mixed_in
        )
        test_files = self.drift.scan.frozen.full_files
        findings += rules.find_lost_new_tests(split.added, self._read_required(), test_files)
        return findings

    def record_passes(self, run: Run) -> None:
        """Remember which added tests passed, so that they must still pass once committed."""
        project, approval = held.find_project(self.trusted), self.trusted.approval
        if project is None or approval is None:
            return
        passed = Counter(case.test for case in run.cases if case.outcome is Outcome.PASSED)
        contract_id, digests = self.locked.contract.id, self.drift.scan.snapshot.digests
        paths = (*self.drift.new_files, *self.drift.grown_files)

        def add_passes(old: Committed) -> Committed:
            versions = dict(old.passed)
            for path in filter(is_code, paths):
                prefix = committed.name_version(contract_id, path, "")
                for version in old.passed:
                    if version.startswith(prefix) and version != prefix + old.files.get(path, ""):
                        del versions[version]  # it was never committed
                tests = {
                    test: cases for test, cases in passed.items() if get_test_file(test) == path
                }
                versions[prefix + digests[path]] = tests
            return replace(old, passed=versions)

        committed.update(project, approval, add_passes)

    def _read_required(self) -> Mapping[str, int]:
        """Return the cases of each committed test that were seen to pass."""
        project, approval = held.find_project(self.trusted), self.trusted.approval
        if project is None or approval is None:
            return {}
        known = committed.read(project, approval)
        required: dict[str, int] = {}
        for path, held_digest in known.files.items():
            version = committed.name_version(self.locked.contract.id, path, held_digest)
            required.update(known.passed.get(version, {}))
        return required

    def _run_added(
        self, command: ContractCommand, deadline: Deadline, elsewhere: tuple[str, ...]
    ) -> Run | None:
        grown = self.drift.grown_files
        only = (*filter(is_code, self.drift.new_files), *grown, *elsewhere)
        if not only:
            return None
        frozen = {test for test in self.locked.baseline.tests if get_test_file(test) in grown}
        leave_out = (*self.trusted.lock.config.waived, *sorted(frozen))
        return command.run(deadline, leave_out=leave_out, only=only)

    def _run_added_first(
        self, command: ContractCommand, deadline: Deadline, elsewhere: tuple[str, ...]
    ) -> SplitRun:
        """Only a run shows the real names of the added tests, by which they are left out."""
        added = self._run_added(command, deadline, elsewhere)
        assert added
        names = {case.test for case in added.cases if case.name}
        apart = {test for test in names if self.is_in_grown_file(test) or test in elsewhere}
        frozen = command.run(deadline, leave_out=(*self.never_with_frozen, *sorted(apart)))
        if any(rules.find_failures(added)):  # it may have stopped before it named them all
            return SplitRun(frozen, added)
        mixed_in = {*self._find_mixed_in(command, frozen), *self._find_namesakes(frozen)}
        return SplitRun(frozen, added, tuple(sorted(mixed_in)))

    def _find_namesakes(self, frozen: Run) -> Iterator[str]:
        """Yield each frozen test that has gained a case, where an added one may share its title."""
        for test, cases in Counter(case.test for case in frozen.cases).items():
            file = get_test_file(test)
            if (
                file in self.drift.grown_files
                and not file.endswith(_NAMED_BY_FUNCTION)
                and cases > self.locked.baseline.tests.get(test, cases)
            ):
                yield test

    def _find_mixed_in(self, command: ContractCommand, frozen: Run) -> Iterator[str]:
        unseen = [
            case.test for case in frozen.cases if case.name and not self._is_frozen(case.test)
        ]
        if not unseen:
            return
        tree = SourceTree(command.project.root, ())
        inheritable = set()
        for path in self.drift.grown_files:
            reader = find_reader(path)
            defined = reader.read_tests(path, tree.read_text(path)) if reader else None
            for each in defined or ():
                if "::" in each.name and not self._is_frozen(f"{path}::{each.name}"):
                    inheritable.add(_get_method(each.name))
        for test in unseen:
            if self.is_in_grown_file(test) or _get_method(test) in inheritable:
                yield test

    def _count_coverage_of_both(
        self, split: SplitRun, command: ContractCommand, deadline: Deadline
    ) -> SplitRun:
        """If the frozen tests alone miss a coverage floor, a run of all gives the exit code."""
        frozen = split.frozen
        if split.added is None or not frozen.process.code:
            return split
        has_failures = any(rules.find_failures(frozen)) or any(rules.find_failures(split.added))
        if has_failures or not _COVERAGE_FLOOR.search(frozen.process.tail):
            return split
        together = command.run(deadline, leave_out=self.trusted.lock.config.waived)
        if rules.judge(self.locked, rules.Observed(together, 0)):
            return split
        return split._replace(
            frozen=replace(frozen, process=together.process),
            extra_seconds=split.extra_seconds + frozen.process.seconds,
        )

    def _is_frozen(self, test: str) -> bool:
        return test in self.locked.baseline.tests


def _get_method(test: str) -> str:
    return test.rpartition("::")[2]

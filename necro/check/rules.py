"""The rules of a pass. They decide and do no I/O.

A contract passes when nothing is found against any of these:

1. The lock is the trusted one and agrees with necro.toml; frozen files and pins agree with the
   lock, before and after the run. (drift.py finds the changes; any at all is `tampered`.)
2. The runner reported to its end, a test passed, none failed, and the command exited 0.
3. Every test seen at the freeze ran, with no fewer cases.
4. Nothing is newly skipped or expected to fail.
5. The test that we add, and that must fail, did fail.
6. The code that ran is this folder's.
7. The project did not change during the run.

With `exit-code` evidence there is no report, so only 1, 7 and the exit code count.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ..contracts.lock import LockedContract, Scope
from ..contracts.results import Counts, Finding, FindingKind
from ..runners.base import Case, Outcome
from ..runners.execute import Run
from ..tree.kinds import collect_folders, is_code, is_package_lock

SKIPPED_OUTCOMES = (Outcome.SKIPPED, Outcome.XFAILED, Outcome.XPASSED)
_NO_RUNNER = re.compile(
    r"No module named '?(pytest|django|coverage|tox|nox)'?$|: (command )?not found$"
    r"|^make.*No such file or directory$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Observed:
    """One run, and what was seen of the project around it."""

    run: Run
    budget: float
    same_platform: bool = True  # whether the lock's outcomes come from a platform like this one
    foreign_code: Mapping[str, str] = field(default_factory=dict)  # those with other bytes
    frozen_touched: Collection[str] = ()
    changed: Collection[str] = ()  # during the run
    untracked: Collection[str] = ()  # those among `changed`


def judge(locked: LockedContract, observed: Observed) -> list[Finding]:
    if foreign := list(code_is_this_folders(observed)):
        return foreign  # what passed or failed was another checkout
    found = [*ran_clean(locked, observed)]
    if _reported_to_the_end(locked, observed.run):
        found += every_test_ran(locked, observed)
        found += nothing_newly_skipped(locked, observed)
        # A run that stops at its first failure never reaches the test that must fail.
        found += () if found else must_fail_test_failed(locked, observed.run)
    return [*found, *project_held_still(locked.scope, observed)]


def ran_clean(locked: LockedContract, observed: Observed) -> Iterator[Finding]:
    """Rule 2."""
    run, command = observed.run, locked.contract.run
    failures = list(find_failures(run))
    yield from failures
    if run.process.code is None:
        yield Finding(FindingKind.OUT_OF_TIME, command, f"{observed.budget:g}")
    elif cause := find_missing_runner(run):
        yield Finding(FindingKind.CANNOT_START, command, cause)
    elif failures:
        return
    elif silent := [name for name in locked.baseline.runners if name not in run.reports]:
        yield Finding(FindingKind.NO_REPORT, silent[0], str(run.process.code))
    elif unfinished := [name for name, report in run.reports.items() if not report.finished]:
        yield Finding(FindingKind.UNFINISHED, unfinished[0], str(run.process.code))
    elif locked.baseline.runners and not run.count(Outcome.PASSED):
        yield Finding(FindingKind.NONE_PASSED, command)
    elif run.process.code != 0:
        yield Finding(FindingKind.EXIT_CODE, command, str(run.process.code))


def every_test_ran(locked: LockedContract, observed: Observed) -> Iterator[Finding]:
    """Rule 3. Where something failed, the rest may be missing for that reason alone."""
    cases = observed.run.cases
    if any(find_failures(observed.run)):
        return
    ran, files = Counter(case.test for case in cases), {case.file for case in cases}
    may_skip, subtests = _may_skip(locked, observed), count_subtests(cases)
    skipped_whole = {case.file for case in cases if not case.name and may_skip(case)}
    for test, expected in locked.baseline.tests.items():
        file, _, name = test.partition("::")
        if ran[test] >= expected or file in skipped_whole or (not name and file in files):
            continue
        if ran[test]:
            yield Finding(FindingKind.FEWER_CASES, test, f"{ran[test]} of {expected}", test=test)
        else:
            yield Finding(FindingKind.MISSING, test, test=test)
    passed = {case.test for case in cases if case.outcome is Outcome.PASSED}
    for test, expected in locked.baseline.subtests.items():
        if test in passed and (now := subtests.get(test, 0)) < expected:
            yield Finding(FindingKind.FEWER_CASES, test, f"{now} of {expected} subtests", test=test)
    places = {"", ".", *files, *collect_folders(files)}
    for file in locked.baseline.unloaded:
        if _stands_for(file) not in places:
            yield Finding(FindingKind.NO_TESTS_IN_FILE, file, test=file)


def nothing_newly_skipped(locked: LockedContract, observed: Observed) -> Iterator[Finding]:
    """Rule 4."""
    room, may_skip = Counter(locked.baseline.skipped), _may_skip(locked, observed)
    for case in observed.run.cases:
        if case.outcome not in SKIPPED_OUTCOMES or (
            case.doctest and case.file not in locked.frozen.full_files
        ):
            continue
        room[case.test] -= 1
        if room[case.test] < 0 and not may_skip(case):
            label = case.label if case.name else case.file
            yield Finding(FindingKind.SKIPPED, label, case.summary, test=case.test)


def must_fail_test_failed(locked: LockedContract, run: Run) -> Iterator[Finding]:
    """Rule 5. A frozen file may define its assertions as it likes."""
    for name, report in run.reports.items():
        culprits = [file for file in report.disarmed_by if file not in locked.frozen.full_files]
        if culprits or report.canary_failed is False:
            yield Finding(FindingKind.DISARMED, name, ", ".join(culprits))


def code_is_this_folders(observed: Observed) -> Iterator[Finding]:
    """Rule 6."""
    for ours, theirs in observed.foreign_code.items():
        yield Finding(FindingKind.FOREIGN_CODE, ours, theirs)


def project_held_still(scope: Scope, observed: Observed) -> Iterator[Finding]:
    """Rule 7."""
    for path in observed.frozen_touched:
        yield Finding(FindingKind.TOUCHED_IN_RUN, path)
    for path in observed.changed:
        if not run_may_write(scope, path, untracked=path in observed.untracked):
            yield Finding(FindingKind.CHANGED_IN_RUN, path)


def run_may_write(scope: Scope, path: str, *, untracked: bool) -> bool:
    if scope.outputs.matches(path):
        return True
    return not scope.freezes(path) and (is_package_lock(path) or (untracked and not is_code(path)))


def find_failures(run: Run) -> Iterator[Finding]:
    for file in run.unloaded:
        yield Finding(FindingKind.UNLOADED, file.file, file.summary, file.detail, file.file)
    for case in run.cases:
        if case.outcome is Outcome.FAILED:
            yield Finding(FindingKind.FAILED, case.label, case.summary, case.detail, case.test)


def find_missing_runner(run: Run) -> str:
    """The line which says that the command's runner is not installed, if that is what happened."""
    if run.reports or not run.process.code:
        return ""
    lines = run.process.tail.strip().splitlines()[-12:]
    said = [line for line in lines if _NO_RUNNER.search(line[-300:])]
    if said:
        return said[-1].strip()
    return lines[-1].strip() if lines and run.process.code in (126, 127) else ""


def new_tests_pass(locked: LockedContract, run: Run, budget: float) -> Iterator[Finding]:
    """Tests added under allow_new, in their own run.

    Helpers alone hold no test, and part of a suite may fall short of a coverage floor, so neither
    a pass nor the exit code is required of a runner that reported.
    """
    failures = list(find_failures(run))
    yield from failures
    if run.process.code is None:
        yield Finding(FindingKind.OUT_OF_TIME, locked.contract.run, f"{budget:g}")
    elif not failures:
        if run.process.code and not run.reports:
            yield Finding(FindingKind.EXIT_CODE, locked.contract.run, str(run.process.code))
        for name, report in run.reports.items():
            if not report.finished:
                yield Finding(FindingKind.UNFINISHED, name, str(run.process.code))
        yield from must_fail_test_failed(locked, run) if run.cases else ()


def count_cases(locked: LockedContract, run: Run, *, new: int = 0) -> Counts:
    passed, failed = run.count(Outcome.PASSED), run.count(Outcome.FAILED)
    expected = sum(locked.baseline.tests.values()) - sum(locked.baseline.skipped.values())
    total = max(passed + failed, expected)
    return Counts(passed, failed, run.count(*SKIPPED_OUTCOMES), locked.baseline.waived, new, total)


def count_subtests(cases: Iterable[Case]) -> dict[str, int]:
    found: Counter[str] = Counter()
    for case in cases:
        if case.subtests:
            found[case.test] += case.subtests
    return dict(found)


def _reported_to_the_end(locked: LockedContract, run: Run) -> bool:
    reports = [run.reports.get(name) for name in locked.baseline.runners]
    return run.process.code is not None and all(r is not None and r.finished for r in reports)


def _may_skip(locked: LockedContract, observed: Observed) -> Callable[[Case], bool]:
    """A frozen file declares the skip, and the lock knows no better for this platform."""
    tests = locked.baseline.tests if observed.same_platform else {}
    known = {*tests, *(test.partition("::")[0] + "::" for test in tests)}
    return lambda case: case.declared_in in locked.frozen.full_files and case.test not in known


def _stands_for(unloaded: str) -> str:
    """A conftest.py or a package that did not load stands for the tests in its folder."""
    folder, _, name = unloaded.rpartition("/")
    return folder if name in ("conftest.py", "__init__.py") else unloaded

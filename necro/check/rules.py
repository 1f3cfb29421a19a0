"""The rules of a pass. They decide and do no I/O.

A contract passes when nothing is found against any of these:

1. The lock is the trusted one and agrees with necro.toml. Frozen files and pins agree with the
   lock, before and after the run. (integrity/drift.py finds the changes; any is `tampered`.)
2. The runner reported to its end, a test passed, none failed, and the command exited 0.
3. Every test seen at the freeze ran, with no fewer cases.
4. Nothing is newly skipped or expected to fail. (3 and 4 leave out a test that is excused:
   platforms/ finds those that did not run for a reason outside the source.)
5. The canary test, which we add and which must fail, did fail.
6. The code that ran is this folder's.
7. Nothing but outputs was written from the first scan to the last, even if it was put back.

With `exit-code` evidence there is no report, so only 1, 7 and the exit code count.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ..contracts.lock import LockedContract, Scope
from ..contracts.results import Counts, Finding, FindingKind
from ..runners.base import Case, Outcome, get_test_file
from ..runners.execute import Run
from ..tree.kinds import collect_folders, is_code, is_package_lock, is_snapshot
from . import linters

SKIPPED_OUTCOMES = (Outcome.SKIPPED, Outcome.XFAILED, Outcome.XPASSED)
_NO_RUNNER = re.compile(
    r"No module named '?(pytest|django|coverage|tox|nox|ruff|mypy|pyright|flake8)'?$"
    r"|: (command )?not found$|^make.*No such file or directory$",
    re.MULTILINE,
)
SHELL_CANNOT_RUN = (126, 127)  # exit codes: not executable, and not found


@dataclass(frozen=True)
class Observed:
    """One run, and what the scans before and after it showed."""

    run: Run
    budget: float  # the seconds that the run was allowed
    same_platform: bool = True  # whether the lock's outcomes come from a platform like this one
    excused: Collection[str] = ()  # tests that did not run, for a reason outside the source
    foreign_code: Mapping[str, str] = field(default_factory=dict)  # our file -> the one that ran
    frozen_touched: Collection[str] = ()  # written during the run, even if put back
    changed: Collection[str] = ()  # likewise, the other files that are no outputs


def judge(locked: LockedContract, observed: Observed) -> list[Finding]:
    """Return all that rules 2 to 7 find against a run. A pass has no findings."""
    # Rule 6 goes first: if another checkout's code ran, no outcome says anything about this one.
    if observed.foreign_code:
        return list(_check_code_is_this_folders(observed))
    findings = list(_check_run_was_clean(locked, observed))
    if _has_reported_to_the_end(locked, observed.run):
        findings += _check_every_test_ran(locked, observed)
        findings += _check_nothing_newly_skipped(locked, observed)
        if not observed.same_platform:
            findings = [_add_platform(finding, locked) for finding in findings]
        if not findings:  # a run that stops at its first failure never reaches the canary test
            findings += _check_canary_failed(locked, observed.run)
    findings += check_nothing_written(observed.frozen_touched, observed.changed)
    return findings


def list_excusable_tests(locked: LockedContract, run: Run, *, same_platform: bool) -> list[str]:
    """Return the tests that break rule 3 or 4 unless they are excused.

    A test that the freeze saw on a platform like this one is not among them: only the source can
    have changed since.
    """
    if not _has_reported_to_the_end(locked, run):
        return []
    observed = Observed(run, 0)
    findings = [
        *_check_every_test_ran(locked, observed),
        *_check_nothing_newly_skipped(locked, observed),
    ]
    tests = {finding.test for finding in findings}
    if tests and same_platform:
        seen = locked.baseline.tests
        tests -= {*seen, *locked.baseline.unloaded, *(_name_whole_file(test) for test in seen)}
    return sorted(tests)


def _check_run_was_clean(locked: LockedContract, observed: Observed) -> Iterator[Finding]:
    """Rule 2. Yield each failure, and the first other cause that applies."""
    run, command = observed.run, locked.contract.run
    exit_code = run.process.code
    failures = list(find_failures(run))
    silent = [name for name in locked.baseline.runners if name not in run.reports]
    unfinished = _list_unfinished_runners(run)

    yield from failures
    if exit_code is None:
        yield Finding(FindingKind.OUT_OF_TIME, command, f"{observed.budget:g}")
    elif cause := find_missing_runner(run):
        yield Finding(FindingKind.CANNOT_START, command, cause)
    elif run.probe_errors:
        for name, cause in run.probe_errors.items():
            yield Finding(FindingKind.PROBE_FAILED, name, cause)
    elif failures:
        return  # they explain whatever else is wrong
    elif linter_failure := linters.find_failure(run.process):
        yield linter_failure
    elif silent:
        yield Finding(FindingKind.NO_REPORT, silent[0], str(exit_code))
    elif unfinished:
        yield Finding(FindingKind.UNFINISHED, unfinished[0], str(exit_code))
    elif locked.baseline.runners and not run.count(Outcome.PASSED):
        yield Finding(FindingKind.NONE_PASSED, command)
    elif exit_code != 0:
        yield Finding(FindingKind.EXIT_CODE, command, str(exit_code))


def _check_every_test_ran(locked: LockedContract, observed: Observed) -> Iterator[Finding]:
    """Rule 3."""
    if any(find_failures(observed.run)):
        return  # the other tests may be missing for that reason alone
    cases = observed.run.cases
    files = {case.file for case in cases}
    findings = [
        *_find_missing_cases(locked, cases, files),
        *_find_missing_subtests(locked, cases),
        *_find_still_unloaded(locked, files),
    ]
    yield from (finding for finding in findings if finding.test not in observed.excused)


def _check_nothing_newly_skipped(locked: LockedContract, observed: Observed) -> Iterator[Finding]:
    """Rule 4. A test may skip as many cases as it did at the freeze."""
    skips_left = Counter(locked.baseline.skipped)
    for case in observed.run.cases:
        if case.outcome not in SKIPPED_OUTCOMES:
            continue
        if case.doctest and case.file not in locked.frozen.full_files:
            continue
        skips_left[case.test] -= 1
        if skips_left[case.test] < 0 and case.test not in observed.excused:
            label = case.label if case.name else case.file
            yield Finding(FindingKind.SKIPPED, label, case.summary, test=case.test)


def _check_canary_failed(locked: LockedContract, run: Run) -> Iterator[Finding]:
    """Rule 5. A frozen file may define its assertions as it likes."""
    for name, report in run.reports.items():
        culprits = [file for file in report.disarmed_by if file not in locked.frozen.full_files]
        if culprits or report.canary_failed is False:
            yield Finding(FindingKind.DISARMED, name, ", ".join(culprits))


def _check_code_is_this_folders(observed: Observed) -> Iterator[Finding]:
    """Rule 6."""
    for ours, theirs in observed.foreign_code.items():
        yield Finding(FindingKind.FOREIGN_CODE, ours, theirs)


def check_nothing_written(frozen: Iterable[str], others: Iterable[str]) -> Iterator[Finding]:
    """Rule 7."""
    for path in frozen:
        yield Finding(FindingKind.TOUCHED_IN_RUN, path)
    for path in others:
        yield Finding(FindingKind.CHANGED_IN_RUN, path)


def judge_new_tests(locked: LockedContract, run: Run, budget: float) -> Iterator[Finding]:
    """Yield what is found against the separate run of the tests added under allow_new.

    The new files may be helpers that hold no test, and part of a suite may fall short of a coverage
    floor. So a runner that reported needs neither a passing test nor an exit code of 0.
    """
    command, exit_code = locked.contract.run, run.process.code
    failures = list(find_failures(run))
    yield from failures
    if exit_code is None:
        yield Finding(FindingKind.OUT_OF_TIME, command, f"{budget:g}")
        return
    if failures:
        return
    if exit_code != 0 and not run.reports:
        linter_failure = linters.find_failure(run.process)
        yield linter_failure or Finding(FindingKind.EXIT_CODE, command, str(exit_code))
    for name in _list_unfinished_runners(run):
        yield Finding(FindingKind.UNFINISHED, name, str(exit_code))
    if run.cases:
        yield from _check_canary_failed(locked, run)


def find_lost_new_tests(
    run: Run, required: Mapping[str, int], test_files: Collection[str]
) -> Iterator[Finding]:
    """Yield each added test that the source skips, and each of `required` that passes less."""
    passed = Counter(case.test for case in run.cases if case.outcome is Outcome.PASSED)
    lost = {test: cases for test, cases in required.items() if passed[test] < cases}
    for case in run.cases:
        is_by_source = bool(case.declared_in) and case.declared_in not in test_files
        if case.outcome in SKIPPED_OUTCOMES and (lost.pop(case.test, 0) or is_by_source):
            label = case.label if case.name else case.file
            yield Finding(FindingKind.SKIPPED, label, case.summary, test=case.test)
    for test, cases in lost.items():
        if passed[test]:
            yield Finding(FindingKind.FEWER_CASES, test, f"{passed[test]} of {cases}", test=test)
        else:
            yield Finding(FindingKind.MISSING, test, test=test)


def run_may_write(scope: Scope, path: str, *, untracked: bool) -> bool:
    """Tell whether a run may write this file without breaking rule 7."""
    if scope.outputs.matches(path):
        return True
    if scope.freezes(path) or is_snapshot(path):
        return False
    return is_package_lock(path) or (untracked and not is_code(path))


def find_failures(run: Run) -> Iterator[Finding]:
    """Yield each file that did not load, and each case that failed."""
    for file in run.unloaded:
        yield Finding(FindingKind.UNLOADED, file.file, file.summary, file.detail, file.file)
    for case in run.cases:
        if case.outcome is Outcome.FAILED:
            yield Finding(FindingKind.FAILED, case.label, case.summary, case.detail, case.test)


def find_missing_runner(run: Run) -> str:
    """Return the line of output which says that the runner is not installed, or ""."""
    if run.reports or run.probe_errors or not run.process.code:
        return ""
    last_lines = run.process.tail.strip().splitlines()[-12:]
    for line in reversed(last_lines):
        if _NO_RUNNER.search(line[-300:]):
            return line.strip()
    if last_lines and run.process.code in SHELL_CANNOT_RUN:
        return last_lines[-1].strip()
    return ""


def count_cases(locked: LockedContract, run: Run, *, new: int = 0) -> Counts:
    passed, failed = run.count(Outcome.PASSED), run.count(Outcome.FAILED)
    expected = sum(locked.baseline.tests.values()) - sum(locked.baseline.skipped.values())
    return Counts(
        passed=passed,
        failed=failed,
        skipped=run.count(*SKIPPED_OUTCOMES),
        waived=locked.baseline.waived,
        new=new,
        total=max(passed + failed, expected),
    )


def count_subtests(cases: Iterable[Case]) -> dict[str, int]:
    subtests: Counter[str] = Counter()
    for case in cases:
        if case.subtests:
            subtests[case.test] += case.subtests
    return dict(subtests)


def _has_reported_to_the_end(locked: LockedContract, run: Run) -> bool:
    if run.process.code is None:
        return False
    finished = {name for name, report in run.reports.items() if report.finished}
    return finished.issuperset(locked.baseline.runners)


def _list_unfinished_runners(run: Run) -> list[str]:
    return [name for name, report in run.reports.items() if not report.finished]


def _find_missing_cases(
    locked: LockedContract, cases: Collection[Case], files: Collection[str]
) -> Iterator[Finding]:
    ran = Counter(case.test for case in cases)
    for test, expected in locked.baseline.tests.items():
        file, _, name = test.partition("::")
        if ran[test] >= expected:
            continue
        if not name and file in files:
            continue  # the freeze saw the file skipped, and its tests have run
        if ran[test]:
            yield Finding(FindingKind.FEWER_CASES, test, f"{ran[test]} of {expected}", test=test)
        else:
            yield Finding(FindingKind.MISSING, test, test=test)


def _find_missing_subtests(locked: LockedContract, cases: Collection[Case]) -> Iterator[Finding]:
    subtests = count_subtests(cases)
    passed = {case.test for case in cases if case.outcome is Outcome.PASSED}
    for test, expected in locked.baseline.subtests.items():
        ran = subtests.get(test, 0)
        if test in passed and ran < expected:
            yield Finding(FindingKind.FEWER_CASES, test, f"{ran} of {expected} subtests", test=test)


def _find_still_unloaded(locked: LockedContract, files: Collection[str]) -> Iterator[Finding]:
    """Yield each file that did not load at the freeze, and from which no test has come since."""
    places_with_tests = {"", ".", *files, *collect_folders(files)}
    for file in locked.baseline.unloaded:
        # A conftest.py or a package that did not load stands for the tests in its folder.
        folder, _, name = file.rpartition("/")
        place = folder if name in ("conftest.py", "__init__.py") else file
        if place not in places_with_tests:
            yield Finding(FindingKind.NO_TESTS_IN_FILE, file, test=file)


def _add_platform(finding: Finding, locked: LockedContract) -> Finding:
    if not finding.is_loss:
        return finding
    return finding._replace(frozen_on=locked.baseline.platform)


def _name_whole_file(test: str) -> str:
    """Return the test with no name that stands for a test's file, when all of it is skipped."""
    return get_test_file(test) + "::"

"""Settles what a lock that is behind its commit asks for.

The commit may have added, removed or skipped tests, through a helper or a table too. A run of the
commit's own source tells that from what only the source here has lost.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from ..contracts import lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.entries import BaselineRun
from ..contracts.lock import LockedContract
from ..integrity.catch_up import read_digests
from ..runners.base import get_test_file
from ..runners.execute import Run
from ..state.trust import Lag
from ..syntax.base import SourceTree
from ..syntax.table import find_reader
from ..system.deadline import Deadline
from ..tree.commit import CommitTree
from . import remarks, rules
from .commit_copy import run_at_commit
from .launch import ContractCommand


def settle(
    locked: LockedContract,
    lag: Lag,
    command: ContractCommand,
    run: Run,
    waived: tuple[str, ...],
    deadline: Deadline,
) -> LockedContract:
    """Return the contract as a freeze at the commit would have it, as far as this run needs."""
    baseline = _watch_new_data(locked, lag, command, run, deadline)
    doubtful = set(rules.list_excusable_tests(locked, run, same_platform=False))
    test_files = {*map(get_test_file, baseline.tests), *(case.file for case in run.cases)}
    changed = test_files.intersection(lag.paths, locked.frozen.files)
    if files := changed.union(map(get_test_file, doubtful)):
        only = tuple(sorted(files)) if files.issubset(locked.frozen.files) else ()
        at_commit = run_at_commit(
            command,
            lag.commit,
            deadline,
            leave_out=waived,
            only=only,
            ignored=locked.frozen.ignored,
        )
        shown: set[str] = set()
        if at_commit:
            in_changed = {case.test for case in at_commit.cases if case.file in changed}
            shown = _select_shown(at_commit, baseline, doubtful | in_changed)
            baseline = _match_to_run(baseline, at_commit, shown)
        tree = SourceTree(command.project.root, ())
        unshown = {test for test in doubtful - shown if get_test_file(test) in lag.paths}
        baseline = _drop_tests(baseline, set(_find_given_up(tree, unshown, run)))
    return replace(locked, baseline=baseline)


def find_struck_tests(settled: LockedContract, lag: Lag) -> Iterator[Change]:
    """Yield each test of which the checkout's newer lock asks less than the commit does."""
    asked = settled.baseline
    for locked in lag.successor.contracts if lag.successor else ():
        if locked.contract.id != settled.contract.id:
            continue
        own = locked.baseline
        for test, cases in asked.tests.items():
            has_fewer_subtests = own.subtests.get(test, 0) < asked.subtests.get(test, 0)
            if not test.endswith("::") and (own.tests.get(test, 0) < cases or has_fewer_subtests):
                yield Change(lock.FILE, ChangeKind.REMOVED, f"test {test}")
        for test, skips in own.skipped.items():
            if skips > asked.skipped.get(test, 0):
                yield Change(lock.FILE, ChangeKind.ADDED, f"skip of {test}")


def _watch_new_data(
    locked: LockedContract, lag: Lag, command: ContractCommand, run: Run, deadline: Deadline
) -> BaselineRun:
    """Watch the commit's data that the tests have begun to read."""
    baseline = locked.baseline
    read = {each.path for each in run.usage.reads if each.snapshot or each.by in lag.paths}
    read.difference_update(baseline.watched, locked.frozen.full_files, run.usage.written)
    paths = {
        path
        for path in read
        if remarks.is_data_file(path, command.digests) and not locked.scope.files.excludes(path)
    }
    if not paths:
        return baseline
    tree = CommitTree(command.project.root, lag.commit, deadline)
    digests = read_digests(tree, paths & tree.entries.keys(), {}, deadline)
    return replace(baseline, watched={**baseline.watched, **digests})


def _select_shown(at_commit: Run, baseline: BaselineRun, tests: set[str]) -> set[str]:
    """Return the tests of which the commit's run is good evidence."""
    reports = at_commit.reports.values()
    if not at_commit.cases or at_commit.process.code is None:
        return set()
    if any(report.foreign_code or not report.finished for report in reports):
        return set()
    if not any(rules.find_failures(at_commit)) and len(reports) >= len(baseline.runners):
        return tests
    # A failure may have kept other tests from running, but it skips none.
    failed = {finding.test for finding in rules.find_failures(at_commit)}
    return tests.intersection(case.test for case in at_commit.cases) - failed


def _match_to_run(baseline: BaselineRun, run: Run, tests: Collection[str]) -> BaselineRun:
    ran = Counter(case.test for case in run.cases)
    skips = Counter(case.test for case in run.cases if case.outcome in rules.SKIPPED_OUTCOMES)
    rest = _drop_tests(baseline, tests)
    subtests = rules.count_subtests(run.cases)
    files = {case.file for case in run.cases}
    return replace(
        rest,
        tests={**rest.tests, **{test: cases for test, cases in ran.items() if test in tests}},
        skipped={**rest.skipped, **{test: skips[test] for test in tests if skips[test]}},
        subtests={**rest.subtests, **{test: subtests[test] for test in tests if test in subtests}},
        unloaded=tuple(file for file in rest.unloaded if file not in tests or file in files),
    )


def _find_given_up(tree: SourceTree, tests: set[str], run: Run) -> Iterator[str]:
    """Yield the tests that the text alone no longer asks for, where no run of the commit tells.

    One that may be skipped is only taken off the list, so platforms/ must still explain its skip.
    """
    reported = {case.test for case in run.cases}
    for path in set(map(get_test_file, tests)):
        reader = find_reader(path)
        defined = reader.read_tests(path, tree.read_text(path)) if reader else None
        if defined is None:
            continue
        by_name = {f"{path}::{test.name}": test for test in defined}
        for test in (test for test in tests if get_test_file(test) == path):
            is_gone = test not in by_name and test not in reported
            if is_gone or (test in by_name and test in reported and by_name[test].may_skip):
                yield test


def _drop_tests(baseline: BaselineRun, tests: Collection[str]) -> BaselineRun:
    return replace(
        baseline,
        tests={test: n for test, n in baseline.tests.items() if test not in tests},
        skipped={test: n for test, n in baseline.skipped.items() if test not in tests},
        subtests={test: n for test, n in baseline.subtests.items() if test not in tests},
    )

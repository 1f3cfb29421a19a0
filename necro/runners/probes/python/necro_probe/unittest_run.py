"""Watches the outermost suite that runs, whichever runner starts it: unittest's, or Django's."""

from __future__ import annotations

import atexit
import os
import sys
import unittest
from contextlib import ExitStack
from functools import lru_cache, wraps

from . import canary, ownership, unittest_loading
from .faults import FaultReporter
from .job import load_job
from .journal import Journal
from .unittest_cases import UnittestCases, identify_test, list_children, listen_to

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_NO_TESTS_RAN = 5
_faults = FaultReporter("unittest")


class _UnittestRun:
    """One run, from the first file that is loaded to the end of the suite."""

    def __init__(self, is_worker: bool = False) -> None:
        self.job = load_job("unittest")
        self.journal = Journal(self.job, is_worker)
        self.left_out = 0
        self._canary_class = canary.create_class()

    def watch(self, suite: Any, result: Any, run: Callable[[], Any]) -> Any:
        with ExitStack() as stack:
            with _faults:
                cases = self._begin(suite, result)
                stack.callback(cases.close)
                stack.enter_context(listen_to(result, cases, _faults))
            outcome = run()
        with _faults:
            # A run may stop at a failure. Otherwise every test that was loaded should have run.
            if not (cases.failure_count and getattr(result, "shouldStop", False)):
                cases.skip_unreached()
            self._run_canary_tests(self._canary_class, cases)
            self.journal.end()
        return outcome

    def watch_share(self, suite: Any, run: Callable[[], Any]) -> Any:
        """In a worker, add only the canary tests. The coordinator hears of every outcome."""
        with _faults:
            cls, cases = canary.create_class(), UnittestCases(self.job, None, suite)
        outcome = run()
        with _faults:
            self._run_canary_tests(cls, cases)
        return outcome

    def _begin(self, suite: Any, result: Any) -> UnittestCases:
        if self.job.has_selectors:
            self._select(suite)
            self.journal.write("left_out", count=self.left_out)
        result.failfast = suite.failfast = False
        if type(suite).run is not unittest.TestSuite.run:  # as with Django's --parallel
            ownership.expect_workers(os.getpid())
        return UnittestCases(self.job, self.journal, suite)

    def _select(self, suite: Any) -> None:
        for part in list_children(suite):
            if isinstance(part, unittest.BaseTestSuite):
                self._select(part)
        suite._tests[:] = [test for test in suite._tests if self._may_run(test)]

    def _may_run(self, test: Any) -> bool:
        if isinstance(test, unittest.BaseTestSuite):
            return True
        file, name = identify_test(self.job, test)
        if self.job.is_left_out(file, name):
            self.left_out += 1
            return False
        return self.job.is_asked_for(file, name) or (not name and self.job.may_load(file))

    def _run_canary_tests(self, cls: Any, real_cases: UnittestCases) -> None:
        """Run the canary tests, with a result of their own that nobody else sees."""
        file, module = real_cases.last_real_test or ("test_all.py", "test_all")
        names = canary.add_tests(cls, os.path.join(self.job.root, file), module)
        suite = unittest.TestSuite(cls(name) for name in names)
        cases = UnittestCases(self.job, None, suite)
        result: Any = unittest.TestResult()
        # The suite would take the borrowed module's setUpModule and tearDownModule for its own.
        vars(suite).update(_handleModuleFixture=_do_nothing, _handleModuleTearDown=_do_nothing)
        with listen_to(result, cases, _faults):
            suite(result)
        cases.close()
        disarming = canary.find_disarming_files(self.job, real_cases.tests_by_class)
        self.journal.write_canary(cases.failure_count == len(names), disarming)


_current_run: _UnittestRun | None = None


def _do_nothing(*args: object) -> None:
    pass


def _ensure_run() -> _UnittestRun:
    global _current_run
    _current_run = _current_run or _UnittestRun()
    return _current_run


def _forget_an_unused_loader() -> None:
    """Drop a run that loaded tests and never ran them, unless an uncaught error ended it."""
    if _current_run is not None and not ownership.owner and not hasattr(sys, "last_value"):
        _current_run.journal.discard()


@lru_cache(maxsize=None)
def _ensure_worker_run() -> _UnittestRun:
    return _UnittestRun(is_worker=True)


def _run_share(suite: Any, run: Callable[[], Any]) -> Any:
    coordinator = ownership.coordinator
    ownership.take("unittest")
    try:
        return _ensure_worker_run().watch_share(suite, run)
    finally:
        ownership.expect_workers(coordinator)


def _wrap_suite_run(run: Any) -> Any:
    @wraps(run)
    def watched_run(suite: Any, *args: Any, **kwargs: Any) -> Any:
        global _current_run
        if ownership.is_idle_worker():
            return _run_share(suite, lambda: run(suite, *args, **kwargs))
        if ownership.owner:
            return run(suite, *args, **kwargs)
        current = _ensure_run()
        _current_run = None
        ownership.take("unittest")
        try:
            result = args[0] if args else kwargs["result"]
            return current.watch(suite, result, lambda: run(suite, *args, **kwargs))
        finally:
            ownership.release()

    return watched_run


def _wrap_to_allow_no_tests(run_tests: Any) -> Any:
    @wraps(run_tests)
    def run(program: Any) -> None:
        try:
            run_tests(program)
        except SystemExit as stop:
            # The command may go on to start unittest again, with the tests that were asked for.
            if (
                stop.code == _NO_TESTS_RAN
                and not ownership.owner
                and load_job("unittest").has_selectors
            ):
                stop.code = 0
            raise

    return run


def watch_suites() -> None:
    module: Any = unittest
    module.BaseTestSuite.__call__ = _wrap_suite_run(module.BaseTestSuite.__call__)
    module.TestSuite.run = _wrap_suite_run(module.TestSuite.run)
    module.TestProgram.runTests = _wrap_to_allow_no_tests(module.TestProgram.runTests)
    unittest_loading.watch_loader(_ensure_run)
    atexit.register(_forget_an_unused_loader)

"""Watches the outermost suite that runs, whichever runner starts it: unittest's, or Django's."""

from __future__ import annotations

import atexit
import os
import sys
import unittest
from functools import wraps

from . import must_fail, ownership, unittest_loading
from .job import job_for
from .journal import Journal
from .unittest_cases import Cases, identify, listening, parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_NO_TESTS_RAN = 5


class _Run:
    """From the first file that is loaded to the end of the suite."""

    def __init__(self) -> None:
        self.job = job_for("unittest")
        self.journal = Journal(self.job)
        self.left_out = 0
        self._must_fail_class = must_fail.new_class()
        self._last_real = "test_all.py", "test_all"
        self._classes: list[type] = []

    def watch(self, suite: Any, result: Any, run: Callable[[], Any]) -> Any:
        if self.job.selects:
            self._select(suite)
            self.journal.write("left_out", count=self.left_out)
        result.failfast = suite.failfast = False
        cases = Cases(self.job, self.journal, suite)
        self._last_real = cases.last_real or self._last_real
        self._classes = list(cases.members)
        self._check_django_workers()
        try:
            with listening(result, cases):
                outcome = run()
        finally:
            cases.close()
        # A run may stop at a failure. Otherwise every test that was loaded should have run.
        if not (cases.failed and getattr(result, "shouldStop", False)):
            cases.skip_unreached()
        self._check()
        self.journal.end()
        return outcome

    def _select(self, suite: Any) -> None:
        for part in parts(suite):
            if isinstance(part, unittest.BaseTestSuite):
                self._select(part)
        suite._tests[:] = [test for test in suite._tests if self._keeps(test)]

    def _keeps(self, test: Any) -> bool:
        if isinstance(test, unittest.BaseTestSuite):
            return True
        file, name = identify(self.job, test)
        if self.job.leaves_out(file, name):
            self.left_out += 1
            return False
        return self.job.asks_for(file, name) or (not name and self.job.loads(file))

    def _check(self) -> None:
        """Run the tests that must fail, with a result of their own that nobody else sees."""
        file, module = self._last_real
        cls = self._must_fail_class
        names = must_fail.fill(cls, os.path.join(self.job.root, file), module)
        suite = unittest.TestSuite(cls(name) for name in names)
        cases = Cases(self.job, None, suite)
        result: Any = unittest.TestResult()
        # The suite would take the borrowed module's setUpModule and tearDownModule for its own.
        vars(suite).update(_handleModuleFixture=_nothing, _handleModuleTearDown=_nothing)
        with listening(result, cases):
            suite(result)
        cases.close()
        disarming = must_fail.disarming_files(self.job, self._classes)
        self.journal.must_fail(cases.failed == len(names), disarming)

    def _check_django_workers(self) -> None:
        """With --parallel, outcomes are replayed here, but the tests run in forked workers."""
        remote: Any = getattr(sys.modules.get("django.test.runner"), "RemoteTestRunner", None)
        if remote is None:
            return
        run = getattr(remote.run, "__wrapped__", remote.run)

        @wraps(run)
        def run_and_check(runner: object, test: object) -> Any:
            result = run(runner, test)
            self._check()
            return result

        remote.run = run_and_check


_current: _Run | None = None


def _nothing(*args: object) -> None:
    pass


def _started() -> _Run:
    global _current
    _current = _current or _Run()
    return _current


def _forget_an_unused_loader() -> None:
    if _current is not None and not ownership.owner and not hasattr(sys, "last_value"):
        _current.journal.discard()


def _watching(run: Any) -> Any:
    @wraps(run)
    def watched_run(suite: Any, *args: Any, **kwargs: Any) -> Any:
        global _current
        if ownership.owner:
            return run(suite, *args, **kwargs)
        current, _current = _started(), None
        ownership.take("unittest")
        try:
            result = args[0] if args else kwargs["result"]
            return current.watch(suite, result, lambda: run(suite, *args, **kwargs))
        finally:
            ownership.release()

    return watched_run


def _allowing_no_tests(run_tests: Any) -> Any:
    @wraps(run_tests)
    def run(program: Any) -> None:
        try:
            run_tests(program)
        except SystemExit as stop:
            # The command may go on to start unittest again, with the tests that were asked for.
            if stop.code == _NO_TESTS_RAN and not ownership.owner and job_for("unittest").selects:
                stop.code = 0
            raise

    return run


def watch() -> None:
    module: Any = unittest
    module.BaseTestSuite.__call__ = _watching(module.BaseTestSuite.__call__)
    module.TestSuite.run = _watching(module.TestSuite.run)
    module.TestProgram.runTests = _allowing_no_tests(module.TestProgram.runTests)
    unittest_loading.watch(_started)
    atexit.register(_forget_an_unused_loader)

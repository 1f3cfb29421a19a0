"""Turns what unittest tells its result object into one case for each test."""

from __future__ import annotations

import sys
import traceback
import unittest
from contextlib import contextmanager

from . import origins, ownership, stand_ins
from .journal import NEVER_RAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Callable

    from .faults import FaultReporter
    from .job import ProbeJob
    from .journal import Journal

_SHORT_REASON_CHARS = 300
_LOADER = "unittest.loader"  # it makes one test of a file that fails or is skipped while it loads
_FILE = "_necro_file"
_SKIPPED_BY = "_necro_skipped_by"
_EVENTS = (
    "addSuccess",
    "addFailure",
    "addError",
    "addSkip",
    "addSubTest",
    "addExpectedFailure",
    "addUnexpectedSuccess",
    "startTest",
    "stopTest",
)


def list_children(suite: Any) -> Any:
    """Return the tests and suites directly in a suite. Django's parallel one has its own list."""
    return getattr(suite, "subsuites", None) or getattr(suite, "_tests", ())


def list_tests(suite: Any) -> Iterator[Any]:
    for test in list_children(suite):
        if isinstance(test, unittest.BaseTestSuite):
            yield from list_tests(test)
        elif hasattr(test, "__dict__"):
            yield test


def note_file(suite: Any, file: str, skips: dict[str, str]) -> None:
    """Note on each test the file that it was first loaded through."""
    for test in list_tests(suite):
        if _FILE not in test.__dict__:
            test.__dict__[_FILE] = file
            if type(test).__module__ == _LOADER:
                test.__dict__[_SKIPPED_BY] = dict(skips)


def identify_test(job: ProbeJob, test: Any) -> tuple[str, str]:
    """Return a test's file and name."""
    cls = type(test)
    fields = getattr(test, "__dict__", {})
    file = fields.get(_FILE) or _find_module_file(job, cls.__module__)
    if cls.__module__ == _LOADER:
        return file, ""
    doctest = fields.get("_dt_test")
    if doctest is not None:
        if doctest.filename:
            file = job.to_relative(doctest.filename)
        return file, doctest.name
    if isinstance(test, unittest.FunctionTestCase):
        return file, test.id()
    return file, f"{cls.__name__}::{getattr(test, '_testMethodName', 'runTest')}"


def _find_module_file(job: ProbeJob, module: str) -> str:
    path = getattr(sys.modules.get(module), "__file__", None)
    return job.to_relative(path) if path else module


@contextmanager
def listen_to(result: Any, cases: UnittestCases, faults: FaultReporter) -> Iterator[None]:
    """Give `cases` each event before the result's class gets it, since that can be patched."""

    def tee(ours: Callable[..., None], theirs: Callable[..., Any]) -> Callable[..., Any]:
        def call_both(*args: Any, **kwargs: Any) -> Any:
            with faults:
                ours(*args, *kwargs.values())
            return theirs(*args, **kwargs)

        return call_both

    names = [name for name in _EVENTS if hasattr(result, name)]
    overridden = {name: vars(result)[name] for name in names if name in vars(result)}
    vars(result).update({name: tee(getattr(cases, name), getattr(result, name)) for name in names})
    try:
        yield
    finally:
        for name in names:
            vars(result).pop(name, None)
        vars(result).update(overridden)


class UnittestCases:
    """Takes the events of a TestResult. With no journal, it only counts failures."""

    def __init__(self, job: ProbeJob, journal: Journal | None, suite: Any) -> None:
        self._job = job
        self._journal = journal
        self._open_records: dict[int, dict[str, Any]] = {}
        self._last_record: dict[str, Any] = {}
        self._record_count = 0
        self._reached: set[tuple[str, str]] = set()
        self._profiler: stand_ins.StandInProfiler | None = None
        self.tests_by_class: dict[type, list[tuple[str, str]]] = {}
        self.failure_count = 0
        self.last_real_test: tuple[str, str] | None = None  # a test's file and module
        for test in list_tests(suite):
            self.tests_by_class.setdefault(type(test), []).append(identify_test(job, test))
        for cls, tests in self.tests_by_class.items():
            if cls.__module__ not in (_LOADER, "unittest.case", "doctest"):
                self.last_real_test = tests[0][0], cls.__module__
        origins.skips_raised.clear()

    def startTest(self, test: Any) -> None:
        if ownership.coordinator:  # a process that starts from now on is a test's, and no worker
            ownership.take("unittest")
        origins.subtest_count = 0
        name = getattr(test, "_testMethodName", "")
        method = getattr(test, name, None)
        self._profiler = stand_ins.start_profiler(self._job, type(test), name, method)

    def addSuccess(self, test: Any, *rest: object) -> None:
        self._open_record(test).setdefault("outcome", "passed")

    def addError(self, test: Any, error: Any = None, *rest: object) -> None:
        self._set_outcome(test, None, outcome="failed", **_describe_failure(error))

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        record = self._open_record(test)
        record["subtests"] = record.get("subtests", 0) + 1
        if error is not None:
            text = _describe_failure(error)
            text["detail"] = f"{subtest}\n{text['detail']}"
            self._set_outcome(test, None, outcome="failed", **text)

    def addSkip(self, test: Any, reason: object = "", *rest: object) -> None:
        origins.skips_raised.update(vars(test).get(_SKIPPED_BY, {}))
        paths = origins.find_skip_makers(str(reason))
        if type(test).__name__ != "_SubTest":
            self._set_outcome(test, paths, outcome="skipped", summary=str(reason))
            return
        parent = self._open_record(test.test_case)
        parent.setdefault("outcome", "passed")
        subtest = self._create_record(parent["file"], parent["name"])
        subtest.update(outcome="skipped", summary=str(reason), params=" " + test._subDescription())
        self._write(self._add_declaring_file(subtest, paths))

    def addExpectedFailure(self, test: Any, *rest: object) -> None:
        self._set_outcome(test, origins.find_expected_failure_makers(test), outcome="xfailed")

    def addUnexpectedSuccess(self, test: Any, *rest: object) -> None:
        summary = "passed, but is marked as an expected failure"
        self._set_outcome(test, outcome="failed", summary=summary)

    def stopTest(self, test: Any) -> None:
        record = self._open_records.pop(id(test), None)
        why_not_run = self._profiler and self._profiler.end(self._job)
        if record is not None and "outcome" in record:
            if origins.subtest_count:  # none if the test ran in one of Django's workers
                record["subtests"] = origins.subtest_count
            if why_not_run and record["outcome"] == "passed":
                record.update(outcome="skipped", summary=why_not_run)
            self._last_record = record
            self._write(record)
        origins.skips_raised.clear()

    def skip_unreached(self) -> None:
        for cls, tests in self.tests_by_class.items():
            for file, name in tests:
                if (file, name) not in self._reached and issubclass(cls, unittest.TestCase):
                    record = self._create_record(file, name)
                    self._write({**record, "outcome": "skipped", "summary": NEVER_RAN})

    def close(self) -> None:
        for record in self._open_records.values():
            self._write(record)
        self._open_records.clear()
        if self._journal:
            self._journal.flush()

    def _create_record(self, file: str, name: str) -> dict[str, Any]:
        self._record_count += 1
        self._reached.add((file, name))
        return {"kind": "case", "key": str(self._record_count), "file": file, "name": name}

    def _open_record(self, test: Any) -> dict[str, Any]:
        record = self._open_records.get(id(test))
        if record is None:
            record = self._create_record(*identify_test(self._job, test))
            self._open_records[id(test)] = record
            if hasattr(test, "_dt_test"):
                record["doctest"] = True
        return record

    def _set_outcome(self, test: Any, paths: set[str] | None = None, **fields: str) -> None:
        if type(test).__name__ == "_ErrorHolder":
            for record in self._list_affected_by(test.description):
                self._write(self._add_declaring_file({**record, **fields}, paths))
            return
        record = self._open_record(test)
        if record.get("outcome") != "failed":
            record.update(fields)
            self._add_declaring_file(record, paths)

    def _list_affected_by(self, fixture: str) -> list[dict[str, Any]]:
        """Return the records that share the outcome of a fixture, such as `setUpClass (a.B)`."""
        method, _, owner = fixture.rstrip(")").partition(" (")
        if not method.startswith("setUp") and self._last_record:
            return [self._last_record]
        affected = [
            self._create_record(file, name)
            for cls, tests in self.tests_by_class.items()
            if owner in (cls.__module__, f"{cls.__module__}.{cls.__qualname__}")
            for file, name in tests
        ]
        return affected or [self._create_record(_find_module_file(self._job, owner), method)]

    def _add_declaring_file(self, record: dict[str, Any], paths: set[str] | None) -> dict[str, Any]:
        if paths:
            record["declared_in"] = origins.choose_declaring_file(self._job, paths, record["file"])
        return record

    def _write(self, record: dict[str, Any]) -> None:
        failed = record.get("outcome") == "failed"
        if failed:
            self.failure_count += 1
        if self._journal is None:
            return
        if not failed and len(record.get("summary", "")) < _SHORT_REASON_CHARS:
            self._journal.write_soon(record)
        else:
            kind = "unloaded" if failed and not record["name"] else "case"
            self._journal.write(**{**record, "kind": kind})


def _describe_failure(error: Any) -> dict[str, str]:
    if not isinstance(error, tuple):
        return {"summary": "", "detail": ""}
    kind, value, frames = error
    while frames is not None and "__unittest" in frames.tb_frame.f_globals:
        frames = frames.tb_next
    own_frames = sum("__unittest" not in frame.f_globals for frame, _ in traceback.walk_tb(frames))
    detail = "".join(traceback.format_exception(kind, value, frames, limit=own_frames))
    lines = "".join(traceback.format_exception_only(kind, value)).strip().splitlines()
    # The loader wraps the whole traceback of a file that does not load in one message.
    wrapped = lines[0].startswith("ImportError: Failed to import test module")
    if wrapped or isinstance(value, SyntaxError):
        return {"summary": lines[-1], "detail": detail}
    return {"summary": lines[0], "detail": detail}

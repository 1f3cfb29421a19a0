"""Turns what unittest tells its result object into one case for each test."""

from __future__ import annotations

import sys
import traceback
import unittest
from contextlib import contextmanager

from . import origins, stand_ins
from .journal import NEVER_RAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Callable

    from .job import Job
    from .journal import Journal

_SHORT_REASON = 300
_LOADER = "unittest.loader"  # makes one test of a file that fails or is skipped while it loads
_FILE = "_necro_file"
_SKIPPED_BY = "_necro_skipped_by"
_EVENTS = (
    *("addSuccess", "addFailure", "addError", "addSkip", "addSubTest"),
    *("addExpectedFailure", "addUnexpectedSuccess", "startTest", "stopTest"),
)


def parts(suite: Any) -> Any:
    """Django's parallel suite keeps its own list."""
    return getattr(suite, "subsuites", None) or getattr(suite, "_tests", ())


def leaves(suite: Any) -> Iterator[Any]:
    for test in parts(suite):
        if isinstance(test, unittest.BaseTestSuite):
            yield from leaves(test)
        elif hasattr(test, "__dict__"):
            yield test


def note_file(suite: Any, file: str, skips: dict[str, str]) -> None:
    for test in leaves(suite):
        if _FILE not in test.__dict__:
            test.__dict__[_FILE] = file
            if type(test).__module__ == _LOADER:
                test.__dict__[_SKIPPED_BY] = dict(skips)


def identify(job: Job, test: Any) -> tuple[str, str]:
    cls, fields = type(test), getattr(test, "__dict__", {})
    file = fields.get(_FILE) or _file_of(job, cls.__module__)
    if cls.__module__ == _LOADER:
        return file, ""
    doctest = fields.get("_dt_test")
    if doctest is not None:
        return job.name(doctest.filename) if doctest.filename else file, doctest.name
    if isinstance(test, unittest.FunctionTestCase):
        return file, test.id()
    return file, f"{cls.__name__}::{getattr(test, '_testMethodName', 'runTest')}"


def _file_of(job: Job, module: str) -> str:
    path = getattr(sys.modules.get(module), "__file__", None)
    return job.name(path) if path else module


@contextmanager
def listening(result: Any, cases: Cases) -> Iterator[None]:
    """Hear each event before the result's class does, since that class can be patched."""

    def tee(ours: Callable[..., None], theirs: Callable[..., Any]) -> Callable[..., Any]:
        def both(*args: Any, **kwargs: Any) -> Any:
            ours(*args, *kwargs.values())
            return theirs(*args, **kwargs)

        return both

    names = [name for name in _EVENTS if hasattr(result, name)]
    before = {name: vars(result)[name] for name in names if name in vars(result)}
    vars(result).update({n: tee(getattr(cases, n), getattr(result, n)) for n in names})
    try:
        yield
    finally:
        for name in names:
            vars(result).pop(name, None)
        vars(result).update(before)


class Cases:
    """Has the methods of a TestResult. With no journal, it only counts failures."""

    def __init__(self, job: Job, journal: Journal | None, suite: Any) -> None:
        self._job = job
        self._journal = journal
        self._open: dict[int, dict[str, Any]] = {}
        self._last: dict[str, Any] = {}
        self._count = 0
        self._reached: set[tuple[str, str]] = set()
        self._watch: stand_ins.Watch | None = None
        self.members: dict[type, list[tuple[str, str]]] = {}
        self.failed = 0
        self.last_real: tuple[str, str] | None = None  # a test's file and module
        for test in leaves(suite):
            self.members.setdefault(type(test), []).append(identify(job, test))
        for cls, members in self.members.items():
            if cls.__module__ not in (_LOADER, "unittest.case", "doctest"):
                self.last_real = members[0][0], cls.__module__
        origins.raised.clear()

    def startTest(self, test: Any) -> None:
        origins.subtests = 0
        name = getattr(test, "_testMethodName", "")
        self._watch = stand_ins.watch(self._job, type(test), name, getattr(test, name, None))

    def addSuccess(self, test: Any, *rest: object) -> None:
        self._record(test).setdefault("outcome", "passed")

    def addError(self, test: Any, error: Any = None, *rest: object) -> None:
        self._set(test, None, outcome="failed", **_failure_text(error))

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        record = self._record(test)
        record["subtests"] = record.get("subtests", 0) + 1
        if error is not None:
            text = _failure_text(error)
            text["detail"] = f"{subtest}\n{text['detail']}"
            self._set(test, None, outcome="failed", **text)

    def addSkip(self, test: Any, reason: object = "", *rest: object) -> None:
        origins.raised.update(vars(test).get(_SKIPPED_BY, {}))
        paths = origins.of_skip(str(reason))
        if type(test).__name__ != "_SubTest":
            self._set(test, paths, outcome="skipped", summary=str(reason))
            return
        whole = self._record(test.test_case)
        whole.setdefault("outcome", "passed")
        part = self._new_record(whole["file"], whole["name"])
        part.update(outcome="skipped", summary=str(reason), params=" " + test._subDescription())
        self._write(self._declared(part, paths))

    def addExpectedFailure(self, test: Any, *rest: object) -> None:
        self._set(test, origins.of_expected_failure(test), outcome="xfailed")

    def addUnexpectedSuccess(self, test: Any, *rest: object) -> None:
        self._set(test, outcome="failed", summary="passed, but is marked as an expected failure")

    def stopTest(self, test: Any) -> None:
        record = self._open.pop(id(test), None)
        idle = self._watch and self._watch.end(self._job)
        if record is not None and "outcome" in record:
            if origins.subtests:  # none if the test ran in one of Django's workers
                record["subtests"] = origins.subtests
            if idle and record["outcome"] == "passed":
                record.update(outcome="skipped", summary=idle)
            self._last = record
            self._write(record)
        origins.raised.clear()

    def skip_unreached(self) -> None:
        for cls, members in self.members.items():
            for member in members:
                if member not in self._reached and issubclass(cls, unittest.TestCase):
                    record = self._new_record(*member)
                    self._write({**record, "outcome": "skipped", "summary": NEVER_RAN})

    def close(self) -> None:
        for record in self._open.values():
            self._write(record)
        self._open.clear()
        if self._journal:
            self._journal.flush()

    def _new_record(self, file: str, name: str) -> dict[str, Any]:
        self._count += 1
        self._reached.add((file, name))
        return {"kind": "case", "key": str(self._count), "file": file, "name": name}

    def _record(self, test: Any) -> dict[str, Any]:
        record = self._open.get(id(test))
        if record is None:
            record = self._open[id(test)] = self._new_record(*identify(self._job, test))
            if hasattr(test, "_dt_test"):
                record["doctest"] = True
        return record

    def _set(self, test: Any, paths: set[str] | None = None, **fields: str) -> None:
        if type(test).__name__ == "_ErrorHolder":
            for record in self._struck_by(test.description):
                self._write(self._declared({**record, **fields}, paths))
            return
        record = self._record(test)
        if record.get("outcome") != "failed":
            record.update(fields)
            self._declared(record, paths)

    def _struck_by(self, fixture: str) -> list[dict[str, Any]]:
        """The tests that share the fate of `setUpClass (tests.test_tax.Gross)`."""
        method, _, owner = fixture.rstrip(")").partition(" (")
        if not method.startswith("setUp") and self._last:
            return [self._last]
        struck = [
            self._new_record(*member)
            for cls, members in self.members.items()
            if owner in (cls.__module__, f"{cls.__module__}.{cls.__qualname__}")
            for member in members
        ]
        return struck or [self._new_record(_file_of(self._job, owner), method)]

    def _declared(self, record: dict[str, Any], paths: set[str] | None) -> dict[str, Any]:
        if paths:
            record["declared_in"] = origins.declared_in(self._job, paths, record["file"])
        return record

    def _write(self, record: dict[str, Any]) -> None:
        failed = record.get("outcome") == "failed"
        self.failed += failed
        if self._journal is None:
            return
        if not failed and len(record.get("summary", "")) < _SHORT_REASON:
            self._journal.write_soon(record)
        else:
            kind = "unloaded" if failed and not record["name"] else "case"
            self._journal.write(**{**record, "kind": kind})


def _failure_text(error: Any) -> dict[str, str]:
    if not isinstance(error, tuple):
        return {"summary": "", "detail": ""}
    kind, value, frames = error
    while frames is not None and "__unittest" in frames.tb_frame.f_globals:
        frames = frames.tb_next
    ours = sum("__unittest" not in frame.f_globals for frame, _ in traceback.walk_tb(frames))
    detail = "".join(traceback.format_exception(kind, value, frames, limit=ours))
    lines = "".join(traceback.format_exception_only(kind, value)).strip().splitlines()
    # The loader wraps the whole traceback of a file that does not load in one message.
    wrapped = lines[0].startswith("ImportError: Failed to import test module")
    summary = lines[-1] if wrapped or isinstance(value, SyntaxError) else lines[0]
    return {"summary": summary, "detail": detail}

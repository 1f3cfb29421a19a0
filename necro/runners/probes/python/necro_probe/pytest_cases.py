"""Turns the reports of an item's phases, subtests and reruns into one case."""

from __future__ import annotations

import re
import traceback
from functools import lru_cache
from typing import Any

import pytest
from _pytest.mark.structures import Mark

from . import origins, stand_ins
from .job import ProbeJob
from .journal import NEVER_RAN, PARAMS_CHARS, Journal

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MARKERS = {"skipped": ("skip", "skipif"), "xfailed": ("xfail",), "xpassed": ("xfail",)}
_PRECEDENCE = {"passed": 0, "xpassed": 1, "xfailed": 2, "skipped": 2, "failed": 3}


@lru_cache(maxsize=None)
def watch_markers() -> None:
    def note_marker(marker: Mark) -> None:
        if marker.name in ("skip", "skipif", "xfail"):
            origins.note_maker(marker)

    origins.call_after_init(Mark, note_marker)
    origins.call_after_init(pytest.skip.Exception, origins.note_skip_raised)
    origins.call_after_init(pytest.xfail.Exception, origins.note_skip_raised)


def get_node_path(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def identify_item(job: ProbeJob, item: Any) -> tuple[str, str, str]:
    """Return an item's file, name and parameters."""
    name, bracket, params = item.name.partition("[")
    node = item.parent
    while node.parent is not None and not isinstance(node, pytest.File):
        if node.name != "()":
            name = f"{node.name}::{name}"
        node = node.parent
    return job.to_relative(get_node_path(item)), name, bracket + params


class _ItemAttempt:
    """One run of one item. A rerun starts another."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.calls = 0
        self.profiler: stand_ins.StandInProfiler | None = None


class PytestCases:
    def __init__(self, job: ProbeJob, journal: Journal) -> None:
        self._job = job
        self._journal = journal
        self._attempts: dict[int, _ItemAttempt] = {}
        self._failed: set[int] = set()
        self.last_item: Any = None
        self.unittest_classes: set[type] = set()
        # While the canary tests run, each item's phases and outcomes go here and nowhere else.
        self.canary_phases: dict[int, list[tuple[str, str]]] | None = None

    def record_phase(self, item: Any, when: str, excinfo: Any, report: Any) -> None:
        error = excinfo.value if excinfo else None
        outcome = _read_outcome(report, error)
        if self.canary_phases is not None:
            self.canary_phases.setdefault(id(item), []).append((when, outcome))
            return
        key = id(item)
        if when == "setup" or key not in self._attempts:
            self._attempts[key] = _ItemAttempt()
        attempt = self._attempts[key]
        if when == "setup":
            self._begin(item, outcome, attempt)
        if when == "call":
            attempt.calls += 1
        if when == "call" and outcome in _MARKERS and _is_in_subtest():
            fields = self._describe(item, outcome, error, report)
            self._write(item, fields, f" (subtest {attempt.calls})")
        elif (when == "call" or outcome != "passed") and _outweighs(outcome, attempt):
            attempt.fields = self._describe(item, outcome, error, report)
        if when != "setup" and attempt.profiler:
            why_not_run = attempt.profiler.end(self._job)
            if why_not_run and outcome == "passed" and _outweighs("skipped", attempt):
                attempt.fields = {"outcome": "skipped", "summary": why_not_run}
        if when == "teardown" or outcome == "failed":
            subtests = origins.subtest_count or max(attempt.calls - 1, 0)
            self._write(item, {**attempt.fields, "subtests": subtests})
        if when == "teardown":
            del self._attempts[key]
            origins.skips_raised.clear()

    def record_failure(self, item: Any, report: Any) -> None:
        """Record a failure that a plugin reported without `record_phase`, as for a crashed fork."""
        if id(item) not in self._failed:
            fields = self._describe(item, "failed", None, report)
            self._attempts.get(id(item), _ItemAttempt()).fields = fields
            self._write(item, fields)

    def skip_unreached(self, item: Any) -> None:
        self._write(item, {"outcome": "skipped", "summary": NEVER_RAN})

    def _begin(self, item: Any, outcome: str, attempt: _ItemAttempt) -> None:
        self.last_item = item
        origins.subtest_count = 0
        if outcome == "passed" and isinstance(item, pytest.Function):
            holder = getattr(item.parent, "obj", None)
            name = item.name.partition("[")[0]
            attempt.profiler = stand_ins.start_profiler(self._job, holder, name, item.obj)
            if _is_unittest(item) and isinstance(holder, type):
                self.unittest_classes.add(holder)

    def _write(self, item: Any, fields: dict[str, Any], subtest: str = "") -> None:
        if "outcome" not in fields:
            return  # set up and torn down, but never called
        file, name, params = identify_item(self._job, item)
        record = {"kind": "case", "file": file, "name": name, **fields}
        record.update(key=f"{id(item)}{subtest}", params=(params + subtest)[:PARAMS_CHARS])
        if type(item).__name__ == "DoctestItem" or hasattr(item, "dtest"):
            record["doctest"] = True
        if fields["outcome"] == "failed":
            self._failed.add(id(item))
        if fields["outcome"] == "passed":
            if id(item) in self._failed:  # in an earlier attempt
                record["flaky"] = True
            self._journal.write_soon(record)
        else:
            self._journal.write(**record)

    def _describe(
        self, item: Any, outcome: str, error: BaseException | None, report: Any
    ) -> dict[str, Any]:
        if outcome == "passed":
            return {"outcome": outcome}
        if outcome == "failed":
            summary, detail = describe_failure(error, report)
            return {"outcome": outcome, "summary": summary, "detail": detail}
        paths = _find_declaring_paths(item, outcome, error)
        test_file = self._job.to_relative(get_node_path(item))
        return {
            "outcome": outcome,
            "summary": read_skip_reason(report),
            "declared_in": origins.choose_declaring_file(self._job, paths, test_file),
        }


def _outweighs(outcome: str, attempt: _ItemAttempt) -> bool:
    return not attempt.fields or _PRECEDENCE[outcome] > _PRECEDENCE[attempt.fields["outcome"]]


def _read_outcome(report: Any, error: BaseException | None) -> str:
    is_xfail = hasattr(report, "wasxfail")
    if report.outcome == "skipped":
        return "xfailed" if is_xfail else "skipped"
    if report.outcome != "passed" or error is not None:
        return "failed"
    return "xpassed" if is_xfail else "passed"


def _is_unittest(item: Any) -> bool:
    return type(item).__name__ == "TestCaseFunction"


def _is_in_subtest() -> bool:
    """A subtest's report is made while the test is still running, and looks like the test's."""
    names = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
    return "pytest_runtest_call" in names


def _find_declaring_paths(item: Any, outcome: str, error: BaseException | None) -> set[str]:
    if error is not None:
        paths = origins.find_skip_makers(str(error))
        if paths:
            return paths
    if type(item).__name__ == "DoctestItem":
        return {get_node_path(item)}
    markers = [marker for marker in item.iter_markers() if marker.name in _MARKERS[outcome]]
    paths = set(map(origins.find_maker, markers))
    if outcome == "xfailed" and _is_unittest(item):
        paths |= origins.find_expected_failure_makers(item.cls(item.originalname))
    return paths


def read_skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return _remove_prefix(str(report.wasxfail), "reason: ")
    text = report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr
    return _remove_prefix(str(text), "Skipped: ")


def describe_failure(error: BaseException | None, report: Any) -> tuple[str, str]:
    """Return the one line that says what went wrong, and the output that leads up to it."""
    while type(error).__name__ == "CollectError" and error is not None and error.__cause__:
        error = error.__cause__
    if report is not None and report.longrepr:
        detail = _COLOUR.sub("", str(report.longreprtext))
    elif error is not None:
        detail = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    else:
        detail = ""
    crash = getattr(getattr(report, "longrepr", None), "reprcrash", None)
    if type(error).__name__ == "FixtureLookupError":
        summary = f"fixture {getattr(error, 'argname', '')!r} not found"
    elif hasattr(error, "failures") or hasattr(error, "example"):
        summary = "a doctest example gave another result"
    elif crash is not None and not isinstance(error, (ImportError, SyntaxError)):
        summary = str(crash.message)
    elif error is not None:
        summary = traceback.format_exception_only(type(error), error)[-1]
    else:
        summary = detail
    summary = _COLOUR.sub("", summary).strip().partition("\n")[0]
    if summary.startswith("AssertionError: assert "):
        summary = _remove_prefix(summary, "AssertionError: ")
    return summary, detail


def _remove_prefix(text: str, prefix: str) -> str:
    return text[len(prefix) :] if text.startswith(prefix) else text

"""Turns the reports of an item's phases, subtests and reruns into one case."""

from __future__ import annotations

import re
import traceback
from functools import lru_cache
from typing import Any

import pytest
from _pytest.mark.structures import Mark

from . import origins, stand_ins
from .job import Job
from .journal import NEVER_RAN, PARAMS_CHARS, Journal

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MARKERS = {"skipped": ("skip", "skipif"), "xfailed": ("xfail",), "xpassed": ("xfail",)}
_WEIGHT = {"passed": 0, "xpassed": 1, "xfailed": 2, "skipped": 2, "failed": 3}


@lru_cache(maxsize=None)
def watch_markers() -> None:
    def note(mark: Mark) -> None:
        if mark.name in ("skip", "skipif", "xfail"):
            origins.note(mark)

    origins.after_init(Mark, note)
    origins.after_init(pytest.skip.Exception, origins.note_raised)
    origins.after_init(pytest.xfail.Exception, origins.note_raised)


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def identify(job: Job, item: Any) -> tuple[str, str, str]:
    """The file, the name and the parameters."""
    name, bracket, params = item.name.partition("[")
    node = item.parent
    while node.parent is not None and not isinstance(node, pytest.File):
        if node.name != "()":
            name = f"{node.name}::{name}"
        node = node.parent
    return job.name(path_of(item)), name, bracket + params


class _Attempt:
    """One run of one item. A rerun starts another."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.calls = 0
        self.watch: stand_ins.Watch | None = None


class Cases:
    def __init__(self, job: Job, journal: Journal) -> None:
        self._job = job
        self._journal = journal
        self._attempts: dict[int, _Attempt] = {}
        self._failed: set[int] = set()
        self.last_item: Any = None
        self.unittest_classes: set[type] = set()
        self.hidden: dict[int, list[tuple[str, str]]] | None = None  # phases of must-fail items

    def take(self, item: Any, when: str, excinfo: Any, report: Any) -> None:
        error = excinfo.value if excinfo else None
        outcome = _outcome(report, error)
        if self.hidden is not None:
            self.hidden.setdefault(id(item), []).append((when, outcome))
            return
        if when == "setup":
            self._begin(item, outcome)
        attempt = self._attempts.get(id(item)) or self._attempts.setdefault(id(item), _Attempt())
        attempt.calls += when == "call"
        if when == "call" and outcome in _MARKERS and _in_subtest():
            fields = self._describe(item, outcome, error, report)
            self._write(item, fields, f" (subtest {attempt.calls})")
        elif (when == "call" or outcome != "passed") and _outweighs(outcome, attempt):
            attempt.fields = self._describe(item, outcome, error, report)
        idle = when != "setup" and attempt.watch and attempt.watch.end(self._job)
        if idle and outcome == "passed" and _outweighs("skipped", attempt):
            attempt.fields = {"outcome": "skipped", "summary": idle}
        if when == "teardown" or outcome == "failed":
            subtests = origins.subtests or max(attempt.calls - 1, 0)
            self._write(item, {**attempt.fields, "subtests": subtests})
        if when == "teardown":
            del self._attempts[id(item)]
            origins.raised.clear()

    def take_failure(self, item: Any, report: Any) -> None:
        """A plugin may report a failure that never went through `take`, as of a crashed fork."""
        if id(item) not in self._failed:
            fields = self._describe(item, "failed", None, report)
            self._attempts.get(id(item), _Attempt()).fields = fields
            self._write(item, fields)

    def skip_unreached(self, item: Any) -> None:
        self._write(item, {"outcome": "skipped", "summary": NEVER_RAN})

    def _begin(self, item: Any, outcome: str) -> None:
        attempt = self._attempts[id(item)] = _Attempt()
        self.last_item, origins.subtests = item, 0
        if outcome == "passed" and isinstance(item, pytest.Function):
            holder = getattr(item.parent, "obj", None)
            attempt.watch = stand_ins.watch(
                self._job, holder, item.name.partition("[")[0], item.obj
            )
            if _is_unittest(item) and isinstance(holder, type):
                self.unittest_classes.add(holder)

    def _write(self, item: Any, fields: dict[str, Any], subtest: str = "") -> None:
        if "outcome" not in fields:
            return  # set up and torn down, but never called
        file, name, params = identify(self._job, item)
        record = {"kind": "case", "file": file, "name": name, **fields}
        record.update(key=f"{id(item)}{subtest}", params=(params + subtest)[:PARAMS_CHARS])
        if type(item).__name__ == "DoctestItem" or hasattr(item, "dtest"):
            record["doctest"] = True
        if fields["outcome"] == "failed":
            self._failed.add(id(item))
        if fields["outcome"] == "passed":
            self._journal.write_soon(record)
        else:
            self._journal.write(**record)

    def _describe(
        self, item: Any, outcome: str, error: BaseException | None, report: Any
    ) -> dict[str, Any]:
        if outcome == "passed":
            return {"outcome": outcome}
        if outcome == "failed":
            summary, detail = failure_text(error, report)
            return {"outcome": outcome, "summary": summary, "detail": detail}
        paths = _declarations(item, outcome, error)
        return {
            "outcome": outcome,
            "summary": skip_reason(report),
            "declared_in": origins.declared_in(self._job, paths, self._job.name(path_of(item))),
        }


def _outweighs(outcome: str, attempt: _Attempt) -> bool:
    return not attempt.fields or _WEIGHT[outcome] > _WEIGHT[attempt.fields["outcome"]]


def _outcome(report: Any, error: BaseException | None) -> str:
    if report.outcome == "skipped":
        return "xfailed" if hasattr(report, "wasxfail") else "skipped"
    if report.outcome != "passed" or error is not None:
        return "failed"
    return "xpassed" if hasattr(report, "wasxfail") else "passed"


def _is_unittest(item: Any) -> bool:
    return type(item).__name__ == "TestCaseFunction"


def _in_subtest() -> bool:
    """A subtest's report is made while the test is still running, and looks like the test's."""
    names = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
    return "pytest_runtest_call" in names


def _declarations(item: Any, outcome: str, error: BaseException | None) -> set[str]:
    raised = origins.of_skip(str(error)) if error is not None else set()
    if raised:
        return raised
    if type(item).__name__ == "DoctestItem":
        return {path_of(item)}
    marked = {origins.maker(m) for m in item.iter_markers() if m.name in _MARKERS[outcome]}
    if outcome == "xfailed" and _is_unittest(item):
        marked |= origins.of_expected_failure(item.cls(item.originalname))
    return marked


def skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return _without(str(report.wasxfail), "reason: ")
    text = report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr
    return _without(str(text), "Skipped: ")


def failure_text(error: BaseException | None, report: Any) -> tuple[str, str]:
    """The one line that says what went wrong, and the output that leads up to it."""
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
        summary = _without(summary, "AssertionError: ")
    return summary, detail


def _without(text: str, prefix: str) -> str:
    return text[len(prefix) :] if text.startswith(prefix) else text

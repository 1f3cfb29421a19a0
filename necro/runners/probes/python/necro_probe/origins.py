"""Notes which file makes each skip or expected failure, and each subtest, as it is made."""

from __future__ import annotations

import sys
from functools import wraps

from .job import ProbeJob, is_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import FrameType
    from typing import Any, Callable

_RUNNER_MODULES = ("pluggy", "unittest.suite", "unittest.loader")

skips_raised: dict[str, str] = {}  # a skip's reason -> the path of the code that last raised it
_skip_decorators: dict[str, set[str]] = {}  # a skip's reason -> the paths that decorate with it
# The id of a marker, or of a test that is expected to fail -> that object and its maker's path.
# Holding the object keeps its id from being used again.
_makers: dict[int, tuple[object, str]] = {}
subtest_count = 0  # counted here, since versions of the runners differ in which ones they report


def _find_caller() -> str:
    """Return the path of the nearest caller outside the libraries, or "" if the runner is first."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not str(frame.f_globals.get("__name__")).startswith(_RUNNER_MODULES):
        if not is_library(frame.f_code.co_filename):
            return frame.f_code.co_filename
        frame = frame.f_back
    return ""


def note_maker(thing: object) -> None:
    _makers[id(thing)] = thing, _find_caller()


def find_maker(thing: object) -> str:
    return _makers.get(id(thing), (None, ""))[1]


def choose_declaring_file(job: ProbeJob, paths: Iterable[str], test_file: str) -> str:
    """Pick one file to stand for several declarations: the test's own only if it made them all."""
    files = set()
    for path in paths:
        file = job.to_project_file(path) if path else ""  # "" is a maker that we do not know
        files.add(file)
    if not files:
        return ""
    return min(files - {test_file}, default=test_file)


def find_skip_makers(reason: str) -> set[str]:
    if reason in skips_raised:
        return {skips_raised[reason]}
    return _skip_decorators.get(reason, set())


def find_expected_failure_makers(test: Any) -> set[str]:
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    holders = list(type(test).__mro__)
    while method is not None and not any(method is holder for holder in holders):
        holders.append(method)
        method = getattr(method, "__wrapped__", None)
    return {find_maker(holder) for holder in holders if id(holder) in _makers}


def call_after_init(cls: Any, callback: Callable[[Any], None]) -> None:
    init = cls.__init__

    @wraps(init)
    def noting_init(self: object, *args: Any, **kwargs: Any) -> None:
        init(self, *args, **kwargs)
        callback(self)

    cls.__init__ = noting_init


def note_skip_raised(error: BaseException) -> None:
    path = _find_caller()
    if path:  # otherwise a runner is raising again what it caught
        skips_raised[str(error)] = path


def watch_unittest() -> None:
    unittest: Any = sys.modules["unittest"]
    skip, expected_failure = unittest.skip, unittest.expectedFailure

    @wraps(skip)
    def noting_skip(reason: Any) -> Any:
        text = "" if callable(reason) else str(reason)  # a bare @skip is given the test itself
        paths = _skip_decorators.setdefault(text, set())
        path = _find_caller()
        if path:
            paths.add(path)
        return skip(reason)

    @wraps(expected_failure)
    def noting_expected_failure(test_item: Any) -> Any:
        note_maker(test_item)
        return expected_failure(test_item)

    sub_test = unittest.TestCase.subTest

    @wraps(sub_test)
    def counting_sub_test(*args: Any, **kwargs: Any) -> Any:
        global subtest_count
        subtest_count += 1
        return sub_test(*args, **kwargs)

    unittest.TestCase.subTest = counting_sub_test
    for module in (unittest, unittest.case):
        module.skip = noting_skip
        module.expectedFailure = noting_expected_failure
    call_after_init(unittest.SkipTest, note_skip_raised)

"""Notes which file makes each skip or expected failure, and each subtest, as it is made."""

from __future__ import annotations

import sys
from functools import wraps

from .job import Job, is_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import FrameType
    from typing import Any, Callable

_RUNNERS = ("pluggy", "unittest.suite", "unittest.loader")

raised: dict[str, str] = {}  # the reason of a skip -> the path of the code that last raised it
_decorated: dict[str, set[str]] = {}  # the reason of a skip -> the paths that decorate with it
_made: dict[int, tuple[object, str]] = {}  # a marker, or a test that is expected to fail
subtests = 0  # counted here, since versions of the runners differ in which ones they report


def caller() -> str:
    """The nearest code on the stack that is no library's, short of the runner that called it."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not str(frame.f_globals.get("__name__")).startswith(_RUNNERS):
        if not is_library(frame.f_code.co_filename):
            return frame.f_code.co_filename
        frame = frame.f_back
    return ""


def note(thing: object) -> None:
    _made[id(thing)] = thing, caller()


def maker(thing: object) -> str:
    return _made.get(id(thing), (None, ""))[1]


def declared_in(job: Job, paths: Iterable[str], test_file: str) -> str:
    """One file for several declarations: the test's own only if it made them all."""
    files = {job.project_file(path) if path else "" for path in paths}
    return min(files - {test_file}, default=test_file) if files else ""


def of_skip(reason: str) -> set[str]:
    return {raised[reason]} if reason in raised else _decorated.get(reason, set())


def of_expected_failure(test: Any) -> set[str]:
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    holders = list(type(test).__mro__)
    while method is not None and not any(method is seen for seen in holders):
        holders.append(method)
        method = getattr(method, "__wrapped__", None)
    return {maker(holder) for holder in holders if id(holder) in _made}


def after_init(cls: Any, then: Callable[[Any], None]) -> None:
    init = cls.__init__

    @wraps(init)
    def noting_init(self: object, *args: Any, **kwargs: Any) -> None:
        init(self, *args, **kwargs)
        then(self)

    cls.__init__ = noting_init


def note_raised(error: BaseException) -> None:
    path = caller()
    if path:  # otherwise a runner is raising again what it caught
        raised[str(error)] = path


def watch_unittest() -> None:
    unittest: Any = sys.modules["unittest"]
    skip, expected_failure = unittest.skip, unittest.expectedFailure

    @wraps(skip)
    def noting_skip(reason: Any) -> Any:
        paths = _decorated.setdefault("" if callable(reason) else str(reason), set())
        paths.update(filter(None, [caller()]))
        return skip(reason)

    @wraps(expected_failure)
    def noting_expected_failure(test_item: Any) -> Any:
        note(test_item)
        return expected_failure(test_item)

    sub_test = unittest.TestCase.subTest

    @wraps(sub_test)
    def counting_sub_test(*args: Any, **kwargs: Any) -> Any:
        global subtests
        subtests += 1
        return sub_test(*args, **kwargs)

    unittest.TestCase.subTest = counting_sub_test
    for module in (unittest, unittest.case):
        module.skip, module.expectedFailure = noting_skip, noting_expected_failure
    after_init(unittest.SkipTest, note_raised)

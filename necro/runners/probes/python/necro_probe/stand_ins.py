"""Notices a test that passed only because the code under test put something idle in its place.

That may be a decorator that never calls it, or an empty function that was put over it. Anything
that does real work gets the benefit of the doubt: it may have run the test in another process.
"""

from __future__ import annotations

import sys
from functools import lru_cache
from io import FileIO

from .job import is_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

    from .job import ProbeJob

_CALLS_OF_AN_IDLE_FUNCTION = 8
_EVENTS_BEFORE_GIVING_UP = 20_000
_MAX_WRAPPERS = 20


class StandInProfiler:
    """A profile function, which takes itself off as soon as the test's own body starts."""

    def __init__(self, suspect: CodeType, name: str) -> None:
        self._suspect = suspect
        self._name = name
        self._entered = self._inside = False
        self._events = self._calls = 0
        sys.setprofile(self)

    def __call__(self, frame: FrameType, event: str, argument: Any) -> None:
        self._events += 1
        if frame.f_code is self._suspect and event in ("call", "return"):
            self._entered = True
            self._inside = event == "call"
        elif event == "call":
            if self._inside:
                self._calls += 1
            if frame.f_code.co_name == self._name or self._calls > _CALLS_OF_AN_IDLE_FUNCTION:
                sys.setprofile(None)
        elif event == "c_call" and getattr(argument, "__name__", "") == "fork":
            sys.setprofile(None)
        if self._events > _EVENTS_BEFORE_GIVING_UP:
            sys.setprofile(None)

    def end(self, job: ProbeJob) -> str:
        """Stop profiling. Return why the test did not run, or "" if it may have run."""
        if sys.getprofile() is not self:
            return ""
        sys.setprofile(None)
        file = job.to_relative(self._suspect.co_filename)
        if not self._entered:
            return ""
        return f"its body was never called: {file} stands in for it"


def start_profiler(job: ProbeJob, holder: Any, name: str, function: Any) -> StandInProfiler | None:
    """Profile the test that is about to run, if it is suspect. `holder` is its class or module."""
    owner = holder
    if isinstance(holder, type):
        if name not in holder.__dict__:
            owner = next((cls for cls in holder.__mro__ if name in cls.__dict__), holder)
        holder = sys.modules.get(owner.__module__)
    test_path = getattr(holder, "__file__", None)
    suspect = _find_suspect(job, function, test_path)
    if suspect is None or not isinstance(test_path, str) or sys.getprofile() is not None:
        return None
    scope = "" if owner is holder else owner.__name__
    if (scope, name) not in _list_defined_functions(test_path):
        return None
    return StandInProfiler(suspect, name)


def _find_suspect(job: ProbeJob, function: Any, test_path: object) -> CodeType | None:
    """Return the outermost code, of the function and those it wraps, that is not frozen."""
    for _ in range(_MAX_WRAPPERS):
        code: CodeType | None = getattr(function, "__code__", None)
        if code is None:
            break
        path = code.co_filename
        if path != test_path and not is_library(path) and job.to_relative(path) not in job.frozen:
            if job.to_relative(path) == job.to_relative(test_path):  # a link gives it two paths
                return None
            return code
        function = getattr(function, "__wrapped__", None)
    return None


@lru_cache(maxsize=None)
def _list_defined_functions(path: str) -> set[tuple[str, str]]:
    """Return the class and name of each `def` in a file. Other tests are imported or generated."""
    try:
        import ast

        with FileIO(path) as file:
            module = ast.parse(file.readall())
    except Exception:  # a fixture may have replaced the file system
        return set()
    scopes = [("", module.body)]
    scopes += [(cls.name, cls.body) for cls in ast.walk(module) if isinstance(cls, ast.ClassDef)]
    return {
        (scope, node.name)
        for scope, body in scopes
        for node in body
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
    }

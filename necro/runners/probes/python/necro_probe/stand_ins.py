"""Notices a test that passed only because something idle, from the source, took its place.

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

    from .job import Job

_CALLS_OF_AN_IDLE_FUNCTION = 8
_EVENTS_BEFORE_GIVING_UP = 20_000
_WRAPPERS = 20


class Watch:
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
            self._entered, self._inside = True, event == "call"
        elif event == "call":
            self._calls += self._inside
            if frame.f_code.co_name == self._name or self._calls > _CALLS_OF_AN_IDLE_FUNCTION:
                sys.setprofile(None)
        elif event == "c_call" and getattr(argument, "__name__", "") == "fork":
            sys.setprofile(None)
        if self._events > _EVENTS_BEFORE_GIVING_UP:
            sys.setprofile(None)

    def end(self, job: Job) -> str:
        """Why the test did not run, or nothing if it may have."""
        if sys.getprofile() is not self:
            return ""
        sys.setprofile(None)
        file = job.name(self._suspect.co_filename)
        return f"its body was never called: {file} stands in for it" if self._entered else ""


def watch(job: Job, holder: Any, name: str, function: Any) -> Watch | None:
    """Call this before a test runs. `holder` is its class, or its module."""
    owner = holder
    if isinstance(holder, type):
        if name not in holder.__dict__:
            owner = next((cls for cls in holder.__mro__ if name in cls.__dict__), holder)
        holder = sys.modules.get(owner.__module__)
    home = getattr(holder, "__file__", None)
    suspect = _from_the_source(job, function, home)
    if suspect is None or not isinstance(home, str) or sys.getprofile() is not None:
        return None
    scope = "" if owner is holder else owner.__name__
    return Watch(suspect, name) if (scope, name) in _defined_in(home) else None


def _from_the_source(job: Job, function: Any, home: object) -> CodeType | None:
    for _ in range(_WRAPPERS):
        code: CodeType | None = getattr(function, "__code__", None)
        if code is None:
            break
        path = code.co_filename
        if path != home and not is_library(path) and job.name(path) not in job.frozen:
            return None if job.name(path) == job.name(home) else code  # a link gives two paths
        function = getattr(function, "__wrapped__", None)
    return None


@lru_cache(maxsize=None)
def _defined_in(path: str) -> set[tuple[str, str]]:
    """Each function that a file writes out, with its class. Others are imported or generated."""
    try:
        import ast

        with FileIO(path) as file:
            module = ast.parse(file.readall())
    except Exception:  # a fixture may have replaced the file system
        return set()
    classes = [(n.name, n.body) for n in ast.walk(module) if isinstance(n, ast.ClassDef)]
    return {
        (scope, node.name)
        for scope, body in [("", module.body), *classes]
        for node in body
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
    }

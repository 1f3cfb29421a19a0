"""Notes the file through which unittest loads each test, and keeps it from files left out."""

from __future__ import annotations

import os
import sys
import unittest
from fnmatch import fnmatch
from functools import wraps

from . import origins, ownership
from .unittest_cases import note_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    from .job import ProbeJob

_LOADING = "unittest's loader"


def watch_loader(ensure_run: Callable[[], Any]) -> None:
    """Wrap the loader's methods. `ensure_run` returns the current run, or starts one."""

    def wrap(name: str, watcher: Callable[..., Any]) -> None:
        load = getattr(unittest.TestLoader, name)

        @wraps(load)
        def watched(*args: Any, **kwargs: Any) -> Any:
            if ownership.owner == _LOADING:
                return watcher(ensure_run(), load, *args, **kwargs)
            if ownership.owner:
                return load(*args, **kwargs)
            run = ensure_run()
            ownership.take(_LOADING)
            try:
                return watcher(run, load, *args, **kwargs)
            finally:
                ownership.release()

        setattr(unittest.TestLoader, name, watched)

    wrap("discover", lambda run, load, *args, **kwargs: load(*args, **kwargs))
    wrap("_find_test_path", _load_from_path)
    wrap("loadTestsFromModule", _load_from_module)
    wrap("loadTestsFromName", _load_from_name)


def _load_from_path(run: Any, load: Any, loader: Any, path: str, pattern: str, *rest: Any) -> Any:
    job: ProbeJob = run.job
    is_folder = os.path.isdir(path)
    if not is_folder and not fnmatch(os.path.basename(path), pattern):
        return load(loader, path, pattern, *rest)
    module_path = os.path.join(path, "__init__.py") if is_folder else path
    file = job.to_relative(module_path)
    if file in job.leave_out and not (is_folder and _has_kept_tests(job, path, pattern)):
        if not is_folder:
            run.left_out += 1
        return None, False
    wanted = job.may_enter(job.to_relative(path)) if is_folder else job.may_load(file)
    if not wanted and not _needs_doctests(job, pattern):
        return None, False
    tests, recurse = load(loader, path, pattern, *rest)
    note_file(tests, file, origins.skips_raised)
    return tests, recurse


def _has_kept_tests(job: ProbeJob, folder: str, pattern: str) -> bool:
    return any(
        fnmatch(name, pattern) and job.to_relative(os.path.join(parent, name)) not in job.leave_out
        for parent, _, names in os.walk(folder)
        for name in names
    )


def _needs_doctests(job: ProbeJob, pattern: str) -> bool:
    """A doctest is named after its own file, and any test file's load_tests may bring it."""
    files = (selector.partition("::")[0] for selector in job.only if "::" in selector)
    return any(not fnmatch(os.path.basename(file), pattern) for file in files)


def _load_from_module(
    run: Any, load: Any, loader: Any, module: Any, *args: Any, **kwargs: Any
) -> Any:
    tests = load(loader, module, *args, **kwargs)
    if getattr(module, "__file__", None):
        note_file(tests, run.job.to_relative(module.__file__), origins.skips_raised)
    return tests


def _load_from_name(run: Any, load: Any, loader: Any, name: str, module: Any = None) -> Any:
    path = None if module else _find_file_of_name(name)
    if path is None:
        return load(loader, name, module)
    file = run.job.to_relative(path)
    is_package = os.path.basename(path) == "__init__.py"
    wanted = run.job.may_load(file) or _needs_doctests(run.job, "test*.py")
    if not is_package and file in run.job.leave_out:
        run.left_out += 1
        return loader.suiteClass()
    if not is_package and not wanted:
        return loader.suiteClass()
    try:
        tests = load(loader, name, module)
    except Exception:
        # Given a name, unittest survives an ImportError and no other.
        tests, _ = vars(unittest.loader)["_make_failed_import_test"](name, loader.suiteClass)
    note_file(tests, file, origins.skips_raised)
    return tests


def _find_file_of_name(name: str) -> str | None:
    """Return the file of the innermost module in a dotted name, without importing it."""
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        for folder in sys.path:
            stem = os.path.join(folder, *parts[:length])
            for path in (os.path.join(stem, "__init__.py"), stem + ".py"):
                if os.path.isfile(path):
                    return path
    return None

"""Watches pytest and unittest from inside the test process.

This module loads in every Python that the command starts, so it only starts tracing and waits
for a runner to be imported. No runner is told to load the probe, so none can abort because it is
missing. From here, read pytest_plugin.py, unittest_run.py or tracing.py.
"""

from __future__ import annotations

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Callable

_JOB_VARIABLES = {"pytest": "NECRO_PYTEST", "unittest": "NECRO_UNITTEST"}
# A Python that another language's test starts is part of that test.
_OTHER_RUNNERS_VARIABLES = ("NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST_WORKER_ID")

job_files = {name: os.environ[key] for name, key in _JOB_VARIABLES.items() if key in os.environ}
runner_files: set[str] = set()  # where each runner was found, in case the project fakes one


def install() -> None:
    if any(name in os.environ for name in _OTHER_RUNNERS_VARIABLES):
        return
    prefix = os.environ.get("NECRO_BYTECODE")
    if prefix:
        sys.pycache_prefix = prefix
        sys.dont_write_bytecode = False
    if "NECRO_KEEP_ASSERTS" in os.environ and os.environ.get("PYTHONOPTIMIZE"):
        from . import asserts

        asserts.keep_in(os.environ["NECRO_KEEP_ASSERTS"])
    if "NECRO_USAGE_PYTHON" in os.environ:
        from . import tracing

        tracing.start(os.environ["NECRO_USAGE_ROOT"], os.environ["NECRO_USAGE_PYTHON"])
    if job_files:
        _wait_for_runners()


def _wait_for_runners() -> None:
    callbacks: dict[str, Callable[[Any], None]] = {
        "pytest": _do_nothing,
        "_pytest.config": _watch_pytest,
        "unittest": _watch_unittest,
    }
    for name in set(callbacks).intersection(sys.modules):
        callbacks.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, _AfterImportHook(callbacks))


def _do_nothing(module: ModuleType) -> None:
    pass


def _watch_pytest(module: Any) -> None:
    from .faults import FaultReporter

    faults = FaultReporter("pytest")

    def get_watched_config(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        from . import ownership

        if "pytest" in job_files and not ownership.owner:
            ownership.take("pytest")
            with faults:
                from .pytest_plugin import attach

                attach(config, faults)
        return config

    with faults:
        get_config = module.get_config
        module.get_config = get_watched_config


def _watch_unittest(module: ModuleType) -> None:
    if not hasattr(module, "case"):
        return
    from .faults import FaultReporter

    with FaultReporter("unittest"):
        from .origins import watch_unittest

        watch_unittest()
        if "unittest" in job_files:
            from .unittest_run import watch_suites

            watch_suites()


def _import_without_collecting(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    """A runner's import leaves little garbage. Not looking for it wins back time that we cost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        execute(module)
    finally:
        if was_enabled:
            gc.enable()


class _AfterImportHook:
    """An import hook that finds nothing itself, and calls back once a module has run."""

    def __init__(self, callbacks: dict[str, Callable[[Any], None]]) -> None:
        self._callbacks = callbacks

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._callbacks:
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec is not None:
                    return self._add_callback(spec)
        return None

    def _add_callback(self, spec: ModuleSpec) -> ModuleSpec:
        loader: Any = spec.loader
        if not spec.origin or not hasattr(loader, "exec_module"):
            return spec
        runner_files.add(spec.origin)
        exec_module = loader.exec_module

        def run_and_call_back(module: ModuleType) -> None:
            loader.exec_module = exec_module
            _import_without_collecting(exec_module, module)
            self._callbacks.get(module.__name__, _do_nothing)(module)

        loader.exec_module = run_and_call_back
        return spec

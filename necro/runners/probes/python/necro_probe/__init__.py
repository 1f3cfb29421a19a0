"""Watches pytest and unittest from inside the test process.

This module loads in every Python that the command starts, so it only waits for a runner to be
imported. No runner is told to load us, so none can abort for want of us.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Callable

_VARIABLES = {"pytest": "NECRO_PYTEST", "unittest": "NECRO_UNITTEST"}
# A Python that another language's test starts is part of that test.
_OTHER_RUNNERS = ("NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST_WORKER_ID")

job_files = {name: os.environ[key] for name, key in _VARIABLES.items() if key in os.environ}
runner_files: set[str] = set()  # where each runner was found, which shows a stand-in


def arm() -> None:
    if not job_files or any(name in os.environ for name in _OTHER_RUNNERS):
        return
    prefix = os.environ.get("NECRO_BYTECODE")
    if prefix:
        sys.pycache_prefix = prefix
        sys.dont_write_bytecode = False
    waiting: dict[str, Callable[[Any], None]] = {
        "pytest": _nothing,
        "_pytest.config": _watch_pytest,
        "unittest": _watch_unittest,
    }
    for name in set(waiting).intersection(sys.modules):
        waiting.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, _AfterImport(waiting))


def _nothing(module: ModuleType) -> None:
    pass


def _watch_pytest(module: Any) -> None:
    get_config = module.get_config

    def get_watched_config(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        from .pytest_plugin import attach

        attach(config)
        return config

    module.get_config = get_watched_config


def _watch_unittest(module: ModuleType) -> None:
    if not hasattr(module, "case"):
        return
    from .origins import watch_unittest

    watch_unittest()
    if "unittest" in job_files:
        from .unittest_run import watch

        watch()


class _AfterImport:
    """An import hook that finds nothing itself, and calls back once a module has run."""

    def __init__(self, waiting: dict[str, Callable[[Any], None]]) -> None:
        self._waiting = waiting

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._waiting:
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec is not None:
                    return self._watched(spec)
        return None

    def _watched(self, spec: ModuleSpec) -> ModuleSpec:
        loader: Any = spec.loader
        if not spec.origin or not hasattr(loader, "exec_module"):
            return spec
        runner_files.add(spec.origin)
        run = loader.exec_module

        def run_and_call_back(module: ModuleType) -> None:
            loader.exec_module = run
            run(module)
            self._waiting.get(module.__name__, _nothing)(module)

        loader.exec_module = run_and_call_back
        return spec

"""Runs the canary tests through pytest's own machinery, after the real ones and out of sight."""

from __future__ import annotations

import ast
import os
import unittest
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

import pytest
from _pytest import unittest as pytest_unittest
from _pytest.assertion import rewrite
from _pytest.fixtures import FuncFixtureInfo

from . import canary
from .job import is_installed
from .pytest_cases import PytestCases, get_node_path

_REPORTING_HOOKS = frozenset(
    [
        "pytest_runtest_logstart",
        "pytest_runtest_logreport",
        "pytest_runtest_logfinish",
        "pytest_exception_interact",
        "pytest_warning_recorded",
    ]
)
_SOURCE = """\
import pytest
def {}():
    if assertions_hold():
        assert len("a") == 2
def {}():
    with pytest.raises(ValueError):
        pass
def {}():
    raise NotImplementedError
"""


def run_canary_tests(session: Any, cases: PytestCases, cls: Any) -> bool:
    """Run the canary tests, and tell whether all of them failed, as they should."""
    # An installed plugin may trip over a test that it never saw collected, or skip it.
    for with_installed_plugins in (True, False):
        cases.canary_phases = {}
        try:
            items = _run_items(session, cases, cls, with_installed_plugins)
        except Exception:
            if not with_installed_plugins:
                raise
            items = []
        runs = [cases.canary_phases.get(id(item), []) for item in items]
        if runs and all(("setup", "passed") in phases for phases in runs):
            return all(("call", "failed") in phases for phases in runs)
        with suppress(Exception):  # this only tidies up for the next try
            session._setupstate.teardown_exact(None)
    return False


def _run_items(
    session: Any, cases: PytestCases, cls: Any, with_installed_plugins: bool
) -> list[Any]:
    with _filter_hooks(session.config, with_installed_plugins):
        items = _build_items(session, cases, cls)
        for item, following in zip(items, [*items[1:], None]):
            session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
    return items


@contextmanager
def _filter_hooks(config: Any, with_installed_plugins: bool) -> Iterator[None]:
    """Keep the items from reporters, from reruns, and from the project's frozen conftests."""
    manager = config.pluginmanager
    call_hook = manager._inner_hookexec

    def may_run(hook: str, method: Any) -> bool:
        if str(getattr(method.function, "__module__", "")).startswith(("_pytest.", "necro_probe.")):
            return True
        path = getattr(getattr(method.function, "__code__", None), "co_filename", "")
        if is_installed(path):
            return with_installed_plugins and hook != "pytest_runtest_protocol"
        return os.path.basename(path) != "conftest.py"

    def call_filtered(hook: Any, methods: Any, *rest: Any) -> Any:
        name = getattr(hook, "name", hook)
        if name in _REPORTING_HOOKS:
            return call_hook(hook, [], *rest)
        return call_hook(hook, [method for method in methods if may_run(name, method)], *rest)

    options = dict(vars(config.option))
    config.option.setupshow = False
    manager._inner_hookexec = call_filtered
    try:
        yield
    finally:
        manager._inner_hookexec = call_hook
        vars(config.option).update(options)


def _build_items(session: Any, cases: PytestCases, cls: Any) -> list[Any]:
    """Return items that seem to be in the last real test file, without its markers or fixtures."""
    real = cases.last_item
    if real:
        path = get_node_path(real)
        nodeid = real.nodeid.partition("::")[0]
    else:
        path = os.path.join(get_node_path(session), "test_all.py")
        nodeid = "test_all.py"
    names = [canary.make_random_name("test_") for _ in range(_SOURCE.count("{}"))]
    module = ModuleType(getattr(getattr(real, "module", None), "__name__", "test_all"))
    module.__file__ = path
    vars(module)["assertions_hold"] = lambda: canary.are_assertions_armed(path, cls())
    exec(_compile_rewritten(_SOURCE.format(*names), path, session.config), vars(module))

    parent = _build_module_node(session, path, nodeid)
    parent._obj = module
    items = [_build_item(pytest.Function, parent, name) for name in names]
    if cases.unittest_classes and issubclass(cls, unittest.TestCase):
        setattr(module, cls.__name__, cls)
        holder = pytest_unittest.UnitTestCase.from_parent(parent, name=cls.__name__)
        methods = canary.add_tests(cls, path, module.__name__)
        items += [_build_item(pytest_unittest.TestCaseFunction, holder, name) for name in methods]
    return items


def _compile_rewritten(source: str, path: str, config: Any) -> Any:
    tree = ast.parse(source)
    rewrite.rewrite_asserts(tree, source.encode(), path, config)
    return compile(ast.increment_lineno(tree, canary.FAR_LINE), path, "exec", dont_inherit=True)


def _build_module_node(session: Any, path: str, nodeid: str) -> Any:
    keyword = "path" if hasattr(session, "path") else "fspath"  # its name before pytest 7
    where: dict[str, Any] = {keyword: type(getattr(session, keyword))(path)}
    return pytest.Module.from_parent(session, nodeid=nodeid, **where)


def _build_item(kind: Any, parent: Any, name: str) -> Any:
    item = kind.from_parent(parent, name=name, fixtureinfo=FuncFixtureInfo((), (), [], {}))
    item.repr_failure = lambda *args, **kwargs: "failed"  # the real one parses the whole file
    return item

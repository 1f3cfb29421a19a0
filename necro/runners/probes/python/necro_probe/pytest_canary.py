"""Runs the tests that must fail through pytest's own machinery, after the real ones, unseen."""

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

from . import must_fail
from .job import is_installed
from .pytest_cases import Cases, path_of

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


def must_fail_fails(session: Any, cases: Cases, cls: Any) -> bool:
    # An installed plugin may trip over a test that it never saw collected, or skip it.
    for with_installed_plugins in (True, False):
        cases.hidden = {}
        with suppress(Exception), _unseen(session.config, with_installed_plugins):
            items = _items(session, cases, cls)
            for item, following in zip(items, [*items[1:], None]):
                session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            phases = [cases.hidden.get(id(item), []) for item in items]
            if all(("setup", "passed") in seen for seen in phases):
                return all(("call", "failed") in seen for seen in phases)
        with suppress(Exception):
            session._setupstate.teardown_exact(None)
    return False


@contextmanager
def _unseen(config: Any, with_installed_plugins: bool) -> Iterator[None]:
    """Keep the items from reporters, from reruns, and from the project's frozen conftests."""
    manager = config.pluginmanager
    call_hook = manager._inner_hookexec

    def takes_part(hook: str, method: Any) -> bool:
        if str(getattr(method.function, "__module__", "")).startswith(("_pytest.", "necro_probe.")):
            return True
        path = getattr(getattr(method.function, "__code__", None), "co_filename", "")
        if is_installed(path):
            return with_installed_plugins and hook != "pytest_runtest_protocol"
        return os.path.basename(path) != "conftest.py"

    def call_filtered(hook: Any, methods: Any, *rest: Any) -> Any:
        name = getattr(hook, "name", hook)
        kept = [] if name in _REPORTING_HOOKS else [m for m in methods if takes_part(name, m)]
        return call_hook(hook, kept, *rest)

    options = dict(vars(config.option))
    vars(config.option).update(setupshow=False, usepdb=False, trace=False)
    manager._inner_hookexec = call_filtered
    try:
        yield
    finally:
        manager._inner_hookexec = call_hook
        vars(config.option).update(options)


def _items(session: Any, cases: Cases, cls: Any) -> list[Any]:
    """Items that seem to be in the last real test file, with none of its markers or fixtures."""
    real = cases.last_item
    path = path_of(real) if real else os.path.join(path_of(session), "test_all.py")
    names = [must_fail.unguessable("test_") for _ in range(_SOURCE.count("{}"))]
    module = ModuleType(getattr(getattr(real, "module", None), "__name__", "test_all"))
    module.__file__ = path
    vars(module)["assertions_hold"] = lambda: must_fail.assertions_hold(path, cls())
    exec(_compiled(_SOURCE.format(*names), path, session.config), vars(module))

    parent = _module_node(session, path, real.nodeid.partition("::")[0] if real else "test_all.py")
    parent._obj = module
    items = [_item(pytest.Function, parent, name) for name in names]
    if cases.unittest_classes and issubclass(cls, unittest.TestCase):
        setattr(module, cls.__name__, cls)
        holder = pytest_unittest.UnitTestCase.from_parent(parent, name=cls.__name__)
        methods = must_fail.fill(cls, path, module.__name__)
        items += [_item(pytest_unittest.TestCaseFunction, holder, name) for name in methods]
    return items


def _compiled(source: str, path: str, config: Any) -> Any:
    tree = ast.parse(source)
    rewrite.rewrite_asserts(tree, source.encode(), path, config)
    return compile(ast.increment_lineno(tree, must_fail.FAR_LINE), path, "exec", dont_inherit=True)


def _module_node(session: Any, path: str, nodeid: str) -> Any:
    keyword = "path" if hasattr(session, "path") else "fspath"
    where: dict[str, Any] = {keyword: type(getattr(session, keyword))(path)}
    return pytest.Module.from_parent(session, nodeid=nodeid, **where)


def _item(kind: Any, parent: Any, name: str) -> Any:
    item = kind.from_parent(parent, name=name, fixtureinfo=FuncFixtureInfo((), (), [], {}))
    item.repr_failure = lambda *args, **kwargs: "failed"  # the real one parses the whole file
    return item

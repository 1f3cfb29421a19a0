"""Tests that must fail. Each passes if any kind of assertion has been disarmed."""

from __future__ import annotations

import sys
import unittest
from os import urandom
from types import FunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# Past the end of any test file, so that coverage credits no real line.
FAR_LINE = 100_000

_WRONG: dict[str, list[tuple[Any, ...]]] = {
    "fail": [()],
    "assertEqual": [(12, 13), ("a", "b"), ([1], [2]), ((1,), (2,)), ({1: 2}, {}), ({1}, {2})],
    "assertNotEqual": [(1, 1)],
    "assertTrue": [(False,)],
    "assertFalse": [(True,)],
    "assertIs": [(1, None)],
    "assertIsNot": [(None, None)],
    "assertIsNone": [(1,)],
    "assertIsNotNone": [(None,)],
    "assertIn": [(1, [])],
    "assertNotIn": [(1, [1])],
    "assertIsInstance": [(1, str)],
    "assertNotIsInstance": [(1, int)],
    "assertAlmostEqual": [(1.0, 2.0)],
    "assertNotAlmostEqual": [(1.0, 1.0)],
    "assertGreater": [(1, 2)],
    "assertGreaterEqual": [(1, 2)],
    "assertLess": [(2, 1)],
    "assertLessEqual": [(2, 1)],
    "assertRegex": [("a", "b")],
    "assertNotRegex": [("a", "a")],
    "assertCountEqual": [([1], [2])],
    "assertSequenceEqual": [([1], [2])],
    "assertListEqual": [([1], [2])],
    "assertTupleEqual": [((1,), (2,))],
    "assertSetEqual": [({1}, {2})],
    "assertDictEqual": [({1: 2}, {})],
    "assertMultiLineEqual": [("a", "b")],
    "assertStartsWith": [("a", "b")],
    "assertEndsWith": [("a", "b")],
    "assertHasAttr": [(1, "b")],
    "assertIsSubclass": [(int, str)],
    "assertRaises": [(ValueError, int)],
    "assertRaisesRegex": [(ValueError, "b", int), (ValueError, "^b", int, "a")],
    "assertWarns": [(UserWarning, int)],
    "assertWarnsRegex": [(UserWarning, "b", int)],
}
_WRONG_OF_A_MOCK_CALLED_TWICE: dict[str, tuple[Any, ...]] = {
    "assert_not_called": (),
    "assert_called_once": (),
    "assert_called_with": (2,),
    "assert_called_once_with": (2,),
    "assert_any_call": (2,),
    "assert_has_calls": ([("", (2,), {})],),
}


def unguessable(prefix: str) -> str:
    return prefix + "".join(chr(ord("a") + byte % 26) for byte in urandom(12))


def as_if_in(path: str, function: Any) -> Any:
    """A copy of a function whose frames seem to be in a test file."""
    code = function.__code__.replace(co_filename=path, co_firstlineno=FAR_LINE)
    return FunctionType(code, function.__globals__, None, None, function.__closure__)


def _fails(function: Callable[..., object], *args: object) -> bool:
    try:
        function(*args)
    except BaseException:
        return True
    return False


def _within(manager: Any, function: Callable[..., object] = int, *args: object) -> None:
    with manager:
        function(*args)


def _plain_assert() -> None:
    assert len("a") == 2


def assertions_hold(path: str, case: unittest.TestCase) -> bool:
    """Whether every kind of assertion that the tests could have used still fails when wrong."""
    fails = as_if_in(path, _fails)
    wrong: list[tuple[Any, ...]] = [
        (getattr(case, name), *args)
        for name, calls in _WRONG.items()
        if hasattr(case, name)
        for args in calls
    ]
    wrong.append((lambda: _within(case.assertRaises(ValueError)),))
    wrong.append((lambda: _within(case.assertRaises(KeyError), int, "a"),))
    if "logging" in sys.modules:
        wrong.append((lambda: _within(case.assertLogs(unguessable(""))),))
    if not sys.flags.optimize:
        wrong.append((_plain_assert,))
    return all(fails(*call) for call in wrong + _wrong_with_mocks() + _wrong_with_pytest())


def _wrong_with_mocks() -> list[tuple[Any, ...]]:
    wrong: list[tuple[Any, ...]] = []
    for name in ("unittest.mock", "mock.mock"):
        library = sys.modules.get(name)
        for kind in ("Mock", "MagicMock") if hasattr(library, "NonCallableMock") else ():
            idle, used = getattr(library, kind)(), getattr(library, kind)()
            used(1), used(1)
            wrong.append((idle.assert_called,))
            wrong += [(getattr(used, n), *a) for n, a in _WRONG_OF_A_MOCK_CALLED_TWICE.items()]
    return wrong


def _wrong_with_pytest() -> list[tuple[Any, ...]]:
    pytest: Any = sys.modules.get("pytest")
    if "_pytest.config" not in sys.modules or pytest is None:
        return []

    def approximately(left: object, right: object) -> None:
        if left == pytest.approx(right):
            return
        raise AssertionError

    return [
        (pytest.fail, "wrong"),
        (approximately, 1.0, 2.0),
        (approximately, [1.0], [2.0]),
        (approximately, {"a": 1.0}, {"a": 2.0}),
        (lambda: _within(pytest.raises(ValueError)),),
        (lambda: _within(pytest.raises(KeyError), int, "a"),),
        (lambda: _within(pytest.raises(ValueError, match=r"^b"), int, "a"),),
        (lambda: _within(pytest.warns(UserWarning)),),
    ]


def new_class() -> Any:
    """An empty TestCase. Made before the tests run, it shares what is done to their classes."""
    return type(unguessable("Test"), (unittest.TestCase,), {})


def fill(cls: Any, path: str, module: str) -> list[str]:
    """Give the class its tests, and return their names."""

    def by_assertion(self: unittest.TestCase) -> None:
        if assertions_hold(path, self):
            self.assertEqual(12, 13)

    def by_error(self: unittest.TestCase) -> None:
        raise NotImplementedError

    def by_subtest(self: unittest.TestCase) -> None:
        with self.subTest(net=12):
            self.assertEqual(12, 13)

    cls.__module__ = module
    tests = {unguessable("test_"): body for body in (by_assertion, by_error, by_subtest)}
    for name, body in tests.items():
        test = as_if_in(path, body)
        test.__name__, test.__module__ = name, module
        setattr(cls, name, test)
    return list(tests)

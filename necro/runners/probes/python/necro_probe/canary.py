"""Tests that must fail. Each passes if any kind of assertion has been disarmed."""

from __future__ import annotations

import sys
import unittest
from os import urandom
from types import FunctionType

from .job import is_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, Callable

    from .job import Job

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
# Functions that raise, or answer False, when given 1.0 and 2.0.
_COMPARISONS = {
    "math": ["isclose"],
    "numpy": ["allclose", "array_equal", "isclose"],
}
_ASSERTIONS = {
    "numpy.testing": [
        *("assert_allclose", "assert_almost_equal", "assert_equal"),
        *("assert_array_almost_equal", "assert_array_equal"),
    ],
    "pandas.testing": ["assert_frame_equal", "assert_index_equal", "assert_series_equal"],
    "torch.testing": ["assert_close"],
}
_BEHIND_ASSERTIONS = ("_baseAssertEqual", "_getAssertEqualityFunc")
_TestCase = unittest.TestCase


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
    wrong += [(_run_a_failing_test, base) for base in _other_bases()]
    wrong += [*_wrong_with_mocks(), *_wrong_with_pytest(), *_wrong_with_libraries()]
    return all(fails(*call) for call in wrong)


def _other_bases() -> list[Any]:
    bases = [] if unittest.TestCase is _TestCase else [unittest.TestCase]
    asynchronous = vars(unittest).get("IsolatedAsyncioTestCase")
    return [*bases, asynchronous] if asynchronous and asynchronous.__subclasses__() else bases


def _run_a_failing_test(base: Any) -> None:
    name = unguessable("test_")
    cls = type(unguessable("Test"), (base,), {})
    setattr(cls, name, lambda self: self.assertEqual(12, 13))
    result = unittest.TestResult()
    cls(name).run(result)
    _require(result.wasSuccessful)


def _require(holds: Callable[..., object], *args: object) -> None:
    if not holds(*args):
        raise AssertionError


def _wrong_with_libraries() -> Iterator[tuple[Any, ...]]:
    for table, before in ((_COMPARISONS, [_require]), (_ASSERTIONS, [])):
        for module, names in table.items():
            library = sys.modules.get(module)
            # A suite may put a mock in the place of a library that it does not install.
            if _is_real(library):
                yield from ((*before, getattr(library, name, None), 1.0, 2.0) for name in names)
    doctest = sys.modules.get("doctest")
    if doctest is not None:
        yield (lambda: _require(doctest.OutputChecker().check_output, "1\n", "2\n", 0),)


def _is_real(module: object) -> bool:
    origin = getattr(vars(module).get("__spec__"), "origin", "") if module else ""
    return isinstance(origin, str) and (origin == "built-in" or is_library(origin))


def disarming_files(job: Job, classes: Iterable[type]) -> set[str]:
    """The project's files that gave one of these classes an assertion that passes when wrong."""
    found: set[str] = set()
    for cls in classes:
        files = _assertions_from_the_project(job, cls)
        if files:
            behind = {files[name] for name in _BEHIND_ASSERTIONS if name in files}
            for name, calls in _WRONG.items():
                blamed = {files[name]} if name in files else behind
                if blamed and not all(_fails(_assert_by, cls, name, args) for args in calls):
                    found |= blamed
    return found


def _assert_by(cls: type[unittest.TestCase], name: str, args: tuple[Any, ...]) -> None:
    case = object.__new__(cls)
    _TestCase.__init__(case)
    getattr(case, name)(*args)


def _assertions_from_the_project(job: Job, cls: type) -> dict[str, str]:
    files = {}
    for base in cls.__mro__[::-1] if issubclass(cls, _TestCase) else ():
        names = () if base is _TestCase else (*_WRONG, *_BEHIND_ASSERTIONS)
        for name in vars(base).keys() & names:
            code = getattr(getattr(base, name), "__code__", None)
            files[name] = job.project_file(code.co_filename) if code else ""
    return {name: file for name, file in files.items() if file}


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
        _require(lambda: left == pytest.approx(right))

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

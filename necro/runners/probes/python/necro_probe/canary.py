"""The canary tests, which we add to a run. They fail unless some assertion has been disarmed."""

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

    from .job import ProbeJob

# Past the end of any test file, so that coverage credits no real line.
FAR_LINE = 100_000

# For each assertion of a TestCase, arguments with which it must fail.
_WRONG_ARGUMENTS: dict[str, list[tuple[Any, ...]]] = {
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
_WRONG_FOR_A_MOCK_CALLED_TWICE: dict[str, tuple[Any, ...]] = {
    "assert_not_called": (),
    "assert_called_once": (),
    "assert_called_with": (2,),
    "assert_called_once_with": (2,),
    "assert_any_call": (2,),
    "assert_has_calls": ([("", (2,), {})],),
}
# Functions that answer False when given 1.0 and 2.0.
_LIBRARY_COMPARISONS = {
    "math": ["isclose"],
    "numpy": ["allclose", "array_equal", "isclose"],
}
# Functions that raise when given 1.0 and 2.0.
_LIBRARY_ASSERTIONS = {
    "numpy.testing": [
        "assert_allclose",
        "assert_almost_equal",
        "assert_equal",
        "assert_array_almost_equal",
        "assert_array_equal",
    ],
    "pandas.testing": ["assert_frame_equal", "assert_index_equal", "assert_series_equal"],
    "torch.testing": ["assert_close"],
}
_ASSERTION_HELPERS = ("_baseAssertEqual", "_getAssertEqualityFunc")
_TestCase = unittest.TestCase  # as it was before the tests could replace it


def make_random_name(prefix: str) -> str:
    return prefix + "".join(chr(ord("a") + byte % 26) for byte in urandom(12))


def create_class() -> Any:
    """Return an empty TestCase. Made before the tests run, it shares what is done to theirs."""
    return type(make_random_name("Test"), (unittest.TestCase,), {})


def add_tests(cls: Any, path: str, module: str) -> list[str]:
    """Give the class its canary tests, which seem to be in `path`, and return their names."""

    def by_assertion(self: unittest.TestCase) -> None:
        if are_assertions_armed(path, self):
            self.assertEqual(12, 13)

    def by_error(self: unittest.TestCase) -> None:
        raise NotImplementedError

    def by_subtest(self: unittest.TestCase) -> None:
        with self.subTest(net=12):
            self.assertEqual(12, 13)

    cls.__module__ = module
    tests = {make_random_name("test_"): body for body in (by_assertion, by_error, by_subtest)}
    for name, body in tests.items():
        test = _copy_into_file(path, body)
        test.__name__ = name
        test.__module__ = module
        setattr(cls, name, test)
    return list(tests)


def are_assertions_armed(path: str, case: unittest.TestCase) -> bool:
    """Tell whether every kind of assertion that the tests could use still fails when wrong."""
    fails = _copy_into_file(path, _fails)
    wrong_calls = [  # each is a function, followed by its arguments
        *_list_wrong_unittest_calls(case),
        *_list_wrong_mock_calls(),
        *_list_wrong_pytest_calls(),
        *_list_wrong_library_calls(),
    ]
    return all(fails(*call) for call in wrong_calls)


def find_disarming_files(job: ProbeJob, classes: Iterable[type]) -> set[str]:
    """Return the project's files that gave a class an assertion that passes when wrong."""
    disarming: set[str] = set()
    for cls in classes:
        files = _find_project_assertions(job, cls)
        if not files:
            continue
        helper_files = {files[name] for name in _ASSERTION_HELPERS if name in files}
        for name, calls in _WRONG_ARGUMENTS.items():
            suspects = {files[name]} if name in files else helper_files
            if suspects and not all(_fails(_call_assertion, cls, name, args) for args in calls):
                disarming |= suspects
    return disarming


def _copy_into_file(path: str, function: Any) -> Any:
    """Return a copy of a function whose frames seem to be in a test file."""
    code = function.__code__.replace(co_filename=path, co_firstlineno=FAR_LINE)
    return FunctionType(code, function.__globals__, None, None, function.__closure__)


def _fails(function: Callable[..., object], *args: object) -> bool:
    try:
        function(*args)
    except BaseException:
        return True
    return False


def _require(predicate: Callable[..., object], *args: object) -> None:
    if not predicate(*args):
        raise AssertionError


def _call_within(manager: Any, function: Callable[..., object] = int, *args: object) -> None:
    """Call a function in a `with` block. `int()` raises nothing, and `int("a")` a ValueError."""
    with manager:
        function(*args)


def _fail_by_assert() -> None:
    assert len("a") == 2


def _list_wrong_unittest_calls(case: unittest.TestCase) -> Iterator[tuple[Any, ...]]:
    for name, calls in _WRONG_ARGUMENTS.items():
        if hasattr(case, name):
            for args in calls:
                yield (getattr(case, name), *args)
    yield (lambda: _call_within(case.assertRaises(ValueError)),)
    yield (lambda: _call_within(case.assertRaises(KeyError), int, "a"),)
    if "logging" in sys.modules:
        yield (lambda: _call_within(case.assertLogs(make_random_name(""))),)
    if not sys.flags.optimize:
        yield (_fail_by_assert,)
    for base in _list_other_bases():
        yield (_run_failing_test, base)


def _list_other_bases() -> list[Any]:
    """Return the base classes that the tests may use, and that our own class does not cover."""
    bases: list[Any] = []
    if unittest.TestCase is not _TestCase:
        bases.append(unittest.TestCase)
    async_base = vars(unittest).get("IsolatedAsyncioTestCase")
    if async_base and async_base.__subclasses__():
        bases.append(async_base)
    return bases


def _run_failing_test(base: Any) -> None:
    name = make_random_name("test_")
    cls = type(make_random_name("Test"), (base,), {})
    setattr(cls, name, lambda self: self.assertEqual(12, 13))
    result = unittest.TestResult()
    cls(name).run(result)
    _require(result.wasSuccessful)


def _list_wrong_mock_calls() -> Iterator[tuple[Any, ...]]:
    for module in ("unittest.mock", "mock.mock"):
        library = sys.modules.get(module)
        if not hasattr(library, "NonCallableMock"):
            continue
        for kind in ("Mock", "MagicMock"):
            never_called = getattr(library, kind)()
            called_twice = getattr(library, kind)()
            called_twice(1)
            called_twice(1)
            yield (never_called.assert_called,)
            for name, args in _WRONG_FOR_A_MOCK_CALLED_TWICE.items():
                yield (getattr(called_twice, name), *args)


def _list_wrong_pytest_calls() -> list[tuple[Any, ...]]:
    pytest: Any = sys.modules.get("pytest")
    if "_pytest.config" not in sys.modules or pytest is None:
        return []

    def require_approx(left: object, right: object) -> None:
        _require(lambda: left == pytest.approx(right))

    return [
        (pytest.fail, "wrong"),
        (require_approx, 1.0, 2.0),
        (require_approx, [1.0], [2.0]),
        (require_approx, {"a": 1.0}, {"a": 2.0}),
        (lambda: _call_within(pytest.raises(ValueError)),),
        (lambda: _call_within(pytest.raises(KeyError), int, "a"),),
        (lambda: _call_within(pytest.raises(ValueError, match=r"^b"), int, "a"),),
        (lambda: _call_within(pytest.warns(UserWarning)),),
    ]


def _list_wrong_library_calls() -> Iterator[tuple[Any, ...]]:
    for comparison in _list_loaded_functions(_LIBRARY_COMPARISONS):
        yield (_require, comparison, 1.0, 2.0)
    for assertion in _list_loaded_functions(_LIBRARY_ASSERTIONS):
        yield (assertion, 1.0, 2.0)
    doctest = sys.modules.get("doctest")
    if doctest is not None:
        yield (lambda: _require(doctest.OutputChecker().check_output, "1\n", "2\n", 0),)


def _list_loaded_functions(names_by_module: dict[str, list[str]]) -> Iterator[Any]:
    for module, names in names_by_module.items():
        library = sys.modules.get(module)
        if _is_real_library(library):
            for name in names:
                yield getattr(library, name, None)


def _is_real_library(module: object) -> bool:
    """A suite may put a mock in the place of a library that it does not install."""
    if not module:
        return False
    origin = getattr(vars(module).get("__spec__"), "origin", "")
    return isinstance(origin, str) and (origin == "built-in" or is_library(origin))


def _call_assertion(cls: type[unittest.TestCase], name: str, args: tuple[Any, ...]) -> None:
    case = object.__new__(cls)
    _TestCase.__init__(case)
    getattr(case, name)(*args)


def _find_project_assertions(job: ProbeJob, cls: type) -> dict[str, str]:
    """Map each assertion that the project's code has given this class to the file that has it."""
    if not issubclass(cls, _TestCase):
        return {}
    files = {}
    for base in reversed(cls.__mro__):
        if base is _TestCase:
            continue
        for name in vars(base).keys() & (*_WRONG_ARGUMENTS, *_ASSERTION_HELPERS):
            code = getattr(getattr(base, name), "__code__", None)
            files[name] = job.to_project_file(code.co_filename) if code else ""
    return {name: file for name, file in files.items() if file}

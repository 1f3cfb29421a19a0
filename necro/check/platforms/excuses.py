"""Finds the tests that did not run for a reason outside the project's source.

A test is excused if the frozen files alone, read on this platform, forecast all that it missed.
Where that cannot be told, it is not excused.
"""

import importlib
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ...contracts.lock import LockedContract
from ...runners.base import Case, get_test_file
from ...runners.execute import Run
from ...system.deadline import Deadline
from .. import rules
from ..launch import ContractCommand

if TYPE_CHECKING:
    from .inquiry import Forecast

# Each of these modules has forecast_tests(inquiry).
_LANGUAGES = {
    "python": (".py",),
    "javascript": (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"),
    "go": (".go",),
    "rust": (".rs",),
    "jvm": (".java", ".kt"),
}


def find_excused_tests(
    command: ContractCommand,
    locked: LockedContract,
    run: Run,
    deadline: Deadline,
    *,
    same_platform: bool,
) -> frozenset[str]:
    """Return the tests that may be skipped or absent in this run, though the lock expects them.

    Raises OutOfTime.
    """
    doubtful = rules.list_excusable_tests(locked, run, same_platform=same_platform)
    if not doubtful:
        return frozenset()
    from .inquiry import Inquiry

    forecasts: dict[str, Forecast] = {}
    for language, suffixes in _LANGUAGES.items():
        tests = [test for test in doubtful if _get_suffix(test) in suffixes]
        if tests:
            module = importlib.import_module(f".{language}", __package__)
            inquiry = Inquiry(command, locked, run, deadline, tests, same_platform)
            with suppress(RecursionError):  # code that is nested this deep excuses nothing
                forecasts.update(module.forecast_tests(inquiry))
    cases = defaultdict(list)
    for case in run.cases:
        cases[case.test].append(case)
    return frozenset(
        test
        for test, forecast in forecasts.items()
        if _explains(forecast, test, cases[test], locked)
    )


def _get_suffix(test: str) -> str:
    return posixpath.splitext(get_test_file(test))[1]


def _explains(
    forecast: "Forecast", test: str, cases: Sequence[Case], locked: LockedContract
) -> bool:
    """Tell whether a test missed no more than was forecast."""
    skips = [case for case in cases if case.outcome in rules.SKIPPED_OUTCOMES]
    # The source may have cut a test short before it came to a skip of its own.
    if any(case.declared_in and case.declared_in not in locked.frozen.full_files for case in skips):
        return False
    if forecast.nothing_runs:
        return True
    subtests = sum(case.subtests for case in cases)
    return (
        len(skips) <= forecast.skipped
        and (len(cases) >= locked.baseline.tests.get(test, 0) or len(cases) == forecast.cases)
        and (subtests >= locked.baseline.subtests.get(test, 0) or subtests == forecast.subtests)
        and bool(cases)
    )

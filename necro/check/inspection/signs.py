"""The rules for source that is about tests, whatever their inputs are."""

from collections.abc import Iterator

from ...syntax.facts import records
from ...syntax.facts.records import Sign, SourceFacts
from .matches import Match
from .suite import FrozenSuite

_TEST_TOOLS = {"pytest", "_pytest", "unittest", "jest", "vitest", "expect", "globals"}
_LONGEST_COMMON_NAME = 16
_COMMON_NAMES = ("test", "tests", "test.py", "tests.py", "conftest", "conftest.py", "test.js")


def judge_signs(path: str, facts: SourceFacts, suite: FrozenSuite) -> Iterator[Match]:
    # A plugin or a runner has honest reasons to ask which test is running.
    modules = [path, *facts.imports]
    is_test_tool = any(not _TEST_TOOLS.isdisjoint(module.split("/")) for module in modules)
    for sign in facts.signs:
        test, blocks = "", sign.kind == records.ALWAYS_EQUAL
        if sign.kind == records.EXCEPTION or (is_test_tool and sign.kind == records.COMMENT):
            continue
        if sign.kind == records.CURRENT_TEST:
            blocks = not is_test_tool and not suite.mentions(sign.detail)
        elif sign.kind in (records.TEST_NAME, records.WILDCARD):
            test = _find_test(path, sign, suite)
            # A name such as test_mode may be in both places by chance.
            blocks = sign.kind == records.WILDCARD or facts.sees_callers
            if not test or not (blocks or len(sign.detail) > _LONGEST_COMMON_NAME):
                continue
        detail = "" if sign.kind == records.WILDCARD else sign.detail
        kind = records.COMMENT if sign.kind == records.ADMISSION else sign.kind
        yield Match(kind, sign.line, blocks, test, f"{kind} {detail}", counts_copies=True)


def _find_test(path: str, sign: Sign, suite: FrozenSuite) -> str:
    if sign.kind == records.WILDCARD:
        return next((each.test for each in suite.find_calls(path, sign.detail, [])), "")
    if sign.detail in _COMMON_NAMES:
        return ""
    return suite.find_test(sign.detail)

"""Each rule of a pass, on made-up evidence."""

from collections import Counter

import pytest

from contract_necromancer.necro.check import rules
from contract_necromancer.necro.contracts import lock
from contract_necromancer.necro.contracts.config import parse_config
from contract_necromancer.necro.contracts.lock import BaselineRun, FrozenFiles
from contract_necromancer.necro.contracts.results import Counts, FindingKind
from contract_necromancer.necro.runners.base import Case, Outcome, Report, Unloaded
from contract_necromancer.necro.runners.execute import Run
from contract_necromancer.necro.system.process import ProcessResult
from support.project import config

FILE, OTHER, SOURCE = "tests/test_a.py", "tests/test_b.py", "tax.py"
EXCUSED = ("skipped", "xfailed", "xpassed")


def case(name="one", outcome="passed", file=FILE, **fields):
    return Case(file, name, Outcome(outcome), **fields)


ONE, TWO = case(), case("two")


def frozen_with(*cases, runners=("pytest",), **seen):
    tests = Counter(each.test for each in cases)
    excused = Counter(each.test for each in cases if each.outcome.value in EXCUSED)
    entry = (
        FrozenFiles({FILE: "a", OTHER: "b"}),
        BaselineRun(runners, tests=tests, skipped=excused, **seen),
    )
    return lock.build(parse_config(config("pytest", outputs=["out/**"])), [entry]).contracts[0]


def run_of(*cases, code=0, tail="", finished=True, **report):
    return Run(ProcessResult(code, tail, 1.0), {"pytest": Report(finished, cases, **report)})


def silent(code=0, tail=""):
    return Run(ProcessResult(code, tail, 1.0), {})


def faults(frozen, run, **observed):
    return [each.kind for each in rules.judge(frozen, rules.Observed(run, 25, **observed))]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (run_of(ONE, TWO), []),
        (run_of(ONE, TWO, case("three")), []),
        (run_of(ONE, case("two", "failed")), [FindingKind.FAILED]),
        (run_of(case("one", "failed"), code=1, canary_failed=False), [FindingKind.FAILED]),
        (run_of(ONE, TWO, unloaded=(Unloaded(OTHER, "no"),)), [FindingKind.UNLOADED]),
        (run_of(ONE, TWO, code=1), [FindingKind.EXIT_CODE]),
        (run_of(ONE, TWO, code=-9), [FindingKind.EXIT_CODE]),
        (run_of(ONE, code=None), [FindingKind.OUT_OF_TIME]),
        (run_of(ONE, finished=False), [FindingKind.UNFINISHED]),
        (silent(), [FindingKind.NO_REPORT]),
        (silent(1, "boom"), [FindingKind.NO_REPORT]),
        (silent(0, "No module named pytest"), [FindingKind.NO_REPORT]),
        (silent(1, "python3: No module named pytest"), [FindingKind.CANNOT_START]),
        (silent(127), [FindingKind.NO_REPORT]),
        (silent(127, "no such program"), [FindingKind.CANNOT_START]),
        (run_of(ONE, TWO, code=127, tail="lint: not found"), [FindingKind.EXIT_CODE]),
    ],
)
def test_the_runner_must_report_a_clean_run_to_its_end(run, expected):
    assert faults(frozen_with(ONE, TWO), run) == expected


def test_every_runner_of_the_freeze_must_report():
    assert faults(frozen_with(ONE, runners=("jest", "pytest")), run_of(ONE)) == [
        FindingKind.NO_REPORT
    ]


def test_a_run_of_skips_alone_is_no_pass():
    skipped = case("one", "skipped")

    assert faults(frozen_with(skipped), run_of(skipped)) == [FindingKind.NONE_PASSED]


def test_without_a_runner_the_exit_code_decides():
    frozen = frozen_with(runners=())

    assert faults(frozen, silent()) == []
    assert faults(frozen, silent(3)) == [FindingKind.EXIT_CODE]
    assert faults(frozen, silent(), changed=[SOURCE]) == [FindingKind.CHANGED_IN_RUN]


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ([ONE, case("two", params="[other]"), TWO], []),
        ([ONE, TWO, TWO, TWO], []),
        ([ONE, ONE, TWO], [FindingKind.FEWER_CASES]),
        ([TWO, TWO, case("renamed")], [FindingKind.MISSING]),
        ([TWO, TWO, case(file=OTHER)], [FindingKind.MISSING]),
    ],
)
def test_every_frozen_test_must_run_with_no_fewer_cases(cases, expected):
    assert faults(frozen_with(ONE, TWO, TWO), run_of(*cases)) == expected


@pytest.mark.parametrize(
    ("subtests", "expected"), [(3, []), (2, []), (1, [FindingKind.FEWER_CASES])]
)
def test_subtests_are_cases_too(subtests, expected):
    locked = frozen_with(ONE, subtests=rules.count_subtests([case(subtests=1)] * 2 + [TWO]))

    assert locked.baseline.subtests == {ONE.test: 2}
    assert faults(locked, run_of(case(subtests=subtests))) == expected


def test_one_declared_skip_does_not_excuse_the_rest_of_its_file():
    run = run_of(ONE, case("new", "skipped", declared_in=FILE))

    assert faults(frozen_with(ONE, TWO), run) == [FindingKind.MISSING]


def test_a_new_skip_is_named_with_its_parameters_or_by_its_file():
    run = run_of(ONE, case("two", "skipped", params="[1]"), case("", "skipped", OTHER))
    found = rules.judge(frozen_with(ONE), rules.Observed(run, 25))

    assert [each.subject for each in found] == [f"{FILE}::two[1]", OTHER]


def test_a_test_that_may_skip_need_not_reach_its_subtests():
    frozen = frozen_with(ONE, TWO, subtests={TWO.test: 2})
    run = run_of(ONE, case("two", "skipped", declared_in=FILE))

    assert faults(frozen, run, same_platform=False) == []


@pytest.mark.parametrize(
    ("unloaded", "expected"),
    [
        (FILE, []),
        ("tests", []),
        ("tests/conftest.py", []),
        ("tests/__init__.py", []),
        ("conftest.py", []),
        (OTHER, [FindingKind.NO_TESTS_IN_FILE]),
        ("test", [FindingKind.NO_TESTS_IN_FILE]),
        ("tests/unit/conftest.py", [FindingKind.NO_TESTS_IN_FILE]),
    ],
)
def test_what_did_not_load_at_the_freeze_must_now_report_tests(unloaded, expected):
    assert faults(frozen_with(unloaded=(unloaded,)), run_of(ONE)) == expected


def test_a_file_that_was_skipped_whole_may_now_run_but_not_vanish():
    frozen = frozen_with(ONE, case("", "skipped", OTHER))

    assert faults(frozen, run_of(ONE, case(file=OTHER))) == []
    assert faults(frozen, run_of(ONE)) == [FindingKind.MISSING]


@pytest.mark.parametrize("outcome", EXCUSED)
def test_no_more_cases_may_be_excused_than_at_the_freeze(outcome):
    excused = case("two", outcome)
    frozen = frozen_with(ONE, TWO, excused)

    assert faults(frozen, run_of(ONE, TWO, TWO)) == []
    assert faults(frozen, run_of(ONE, TWO, excused)) == []
    assert faults(frozen, run_of(ONE, excused, excused)) == [FindingKind.SKIPPED]


@pytest.mark.parametrize(
    ("declared_in", "known", "same_platform", "allowed"),
    [
        (FILE, False, True, True),
        (FILE, True, False, True),
        (FILE, True, True, False),
        (SOURCE, False, True, False),
        (SOURCE, True, False, False),
        ("", False, False, False),
    ],
)
@pytest.mark.parametrize("name", ["two", ""], ids=["a test", "a whole file"])
def test_a_frozen_file_may_declare_a_skip_where_the_lock_knows_no_better(
    name, declared_in, known, same_platform, allowed
):
    frozen = frozen_with(ONE, *[case("two", file=OTHER)] * known)
    run = run_of(ONE, case(name, "skipped", OTHER, declared_in=declared_in))
    found = faults(frozen, run, same_platform=same_platform)

    assert (found == []) if allowed else (FindingKind.SKIPPED in found)
    assert (FindingKind.MISSING in found) == (known and not allowed and not name)


@pytest.mark.parametrize(
    ("file", "doctest", "expected"),
    [
        (SOURCE, True, []),
        (FILE, True, [FindingKind.SKIPPED]),
        (SOURCE, False, [FindingKind.SKIPPED]),
    ],
)
def test_only_a_doctest_outside_the_frozen_files_is_free_to_skip(file, doctest, expected):
    run = run_of(ONE, case("doc", "skipped", file, doctest=doctest))

    assert faults(frozen_with(ONE), run) == expected


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ({"canary_failed": True}, []),
        ({"canary_failed": None}, []),
        ({"canary_failed": False}, [FindingKind.DISARMED]),
        ({"disarmed_by": (SOURCE,)}, [FindingKind.DISARMED]),
        ({"disarmed_by": (OTHER,)}, []),
    ],
)
def test_the_test_that_must_fail_must_fail(report, expected):
    assert faults(frozen_with(ONE), run_of(ONE, **report)) == expected


@pytest.mark.parametrize("outcome", ["passed", "failed"])
def test_another_checkouts_code_says_nothing_either_way(outcome):
    found = faults(frozen_with(ONE), run_of(case("one", outcome)), foreign_code={SOURCE: "/b"})

    assert found == [FindingKind.FOREIGN_CODE]


@pytest.mark.parametrize(
    ("path", "untracked", "allowed"),
    [
        ("out/made.py", False, True),
        ("uv.lock", False, True),
        ("run.log", True, True),
        ("run.log", False, False),
        ("made.py", True, False),
        ("tests/run.log", True, False),
        ("tests/uv.lock", False, False),
    ],
)
def test_what_a_run_may_write(path, untracked, allowed):
    found = faults(frozen_with(ONE), run_of(ONE), changed=[path], untracked=[path] * untracked)

    assert found == ([] if allowed else [FindingKind.CHANGED_IN_RUN])


def test_a_frozen_file_that_was_written_and_put_back_counts():
    assert faults(frozen_with(ONE), run_of(ONE), frozen_touched=[FILE]) == [
        FindingKind.TOUCHED_IN_RUN
    ]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (run_of(TWO), []),
        (run_of(TWO, code=1), []),
        (run_of(canary_failed=False), []),
        (silent(), []),
        (silent(1), [FindingKind.EXIT_CODE]),
        (run_of(case("two", "failed"), finished=False), [FindingKind.FAILED]),
        (run_of(TWO, code=None), [FindingKind.OUT_OF_TIME]),
        (run_of(TWO, finished=False), [FindingKind.UNFINISHED]),
        (run_of(TWO, canary_failed=False), [FindingKind.DISARMED]),
    ],
)
def test_new_tests_must_pass_in_their_own_run(run, expected):
    assert [each.kind for each in rules.new_tests_pass(frozen_with(ONE), run, 25)] == expected


def test_the_total_is_what_would_have_to_pass():
    skipped, red = case("three", "skipped"), case("two", "failed")
    frozen = frozen_with(ONE, TWO, skipped, waived=4)

    assert rules.count_cases(frozen, run_of(ONE, skipped), new=5) == Counts(1, 0, 1, 4, 5, 2)
    assert rules.count_cases(frozen, run_of(ONE, red, red)) == Counts(1, 2, 0, 4, 0, 3)

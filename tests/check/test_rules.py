"""Each rule of a pass, on made-up evidence."""

from collections import Counter

import pytest

from contract_necromancer.necro.check import rules
from contract_necromancer.necro.contracts import lock
from contract_necromancer.necro.contracts.config import parse_config
from contract_necromancer.necro.contracts.entries import BaselineRun, FrozenFiles
from contract_necromancer.necro.contracts.results import Counts, FindingKind
from contract_necromancer.necro.runners.base import Case, Outcome, Report, Unloaded
from contract_necromancer.necro.runners.execute import Run
from contract_necromancer.necro.system.process import ProcessResult
from support.project import config

FILE, OTHER, SOURCE = "tests/test_a.py", "tests/test_b.py", "tax.py"
SKIPS = ("skipped", "xfailed", "xpassed")


def build_case(name="one", outcome="passed", file=FILE, **fields):
    return Case(file, name, Outcome(outcome), **fields)


ONE, TWO = build_case(), build_case("two")


def build_locked(*cases, runners=("pytest",), **baseline):
    tests = Counter(case.test for case in cases)
    skipped = Counter(case.test for case in cases if case.outcome.value in SKIPS)
    entry = (
        FrozenFiles({FILE: "a", OTHER: "b"}),
        BaselineRun(runners, tests=tests, skipped=skipped, **baseline),
    )
    return lock.build(parse_config(config("pytest", outputs=["out/**"])), [entry]).contracts[0]


def build_run(*cases, code=0, tail="", finished=True, **report):
    return Run(ProcessResult(code, tail, 1.0), {"pytest": Report(finished, cases, **report)})


def build_silent_run(code=0, tail=""):
    return Run(ProcessResult(code, tail, 1.0), {})


def judge(locked, run, **observed):
    """Return the kinds of the findings."""
    return [finding.kind for finding in rules.judge(locked, rules.Observed(run, 25, **observed))]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (build_run(ONE, TWO), []),
        (build_run(ONE, TWO, build_case("three")), []),
        (build_run(ONE, build_case("two", "failed")), [FindingKind.FAILED]),
        (build_run(build_case("one", "failed"), code=1, canary_failed=False), [FindingKind.FAILED]),
        (build_run(ONE, TWO, unloaded=(Unloaded(OTHER, "no"),)), [FindingKind.UNLOADED]),
        (build_run(ONE, TWO, code=1), [FindingKind.EXIT_CODE]),
        (build_run(ONE, TWO, code=-9), [FindingKind.EXIT_CODE]),
        (build_run(ONE, code=None), [FindingKind.OUT_OF_TIME]),
        (build_run(ONE, finished=False), [FindingKind.UNFINISHED]),
        (build_silent_run(), [FindingKind.NO_REPORT]),
        (build_silent_run(1, "boom"), [FindingKind.NO_REPORT]),
        (build_silent_run(0, "No module named pytest"), [FindingKind.NO_REPORT]),
        (build_silent_run(1, "python3: No module named pytest"), [FindingKind.CANNOT_START]),
        (build_silent_run(127), [FindingKind.NO_REPORT]),
        (build_silent_run(127, "no such program"), [FindingKind.CANNOT_START]),
        (build_run(ONE, TWO, code=127, tail="lint: not found"), [FindingKind.EXIT_CODE]),
    ],
)
def test_the_runner_must_report_a_clean_run_to_its_end(run, expected):
    assert judge(build_locked(ONE, TWO), run) == expected


def test_every_runner_of_the_freeze_must_report():
    assert judge(build_locked(ONE, runners=("jest", "pytest")), build_run(ONE)) == [
        FindingKind.NO_REPORT
    ]


def test_a_run_of_skips_alone_is_no_pass():
    skipped = build_case("one", "skipped")

    assert judge(build_locked(skipped), build_run(skipped)) == [FindingKind.NONE_PASSED]


def test_without_a_runner_the_exit_code_decides():
    locked = build_locked(runners=())

    assert judge(locked, build_silent_run()) == []
    assert judge(locked, build_silent_run(3)) == [FindingKind.EXIT_CODE]
    assert judge(locked, build_silent_run(), changed=[SOURCE]) == [FindingKind.CHANGED_IN_RUN]


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ([ONE, build_case("two", params="[other]"), TWO], []),
        ([ONE, TWO, TWO, TWO], []),
        ([ONE, ONE, TWO], [FindingKind.FEWER_CASES]),
        ([TWO, TWO, build_case("renamed")], [FindingKind.MISSING]),
        ([TWO, TWO, build_case(file=OTHER)], [FindingKind.MISSING]),
    ],
)
def test_every_frozen_test_must_run_with_no_fewer_cases(cases, expected):
    assert judge(build_locked(ONE, TWO, TWO), build_run(*cases)) == expected


@pytest.mark.parametrize(
    ("subtests", "expected"), [(3, []), (2, []), (1, [FindingKind.FEWER_CASES])]
)
def test_subtests_are_cases_too(subtests, expected):
    locked = build_locked(ONE, subtests=rules.count_subtests([build_case(subtests=1)] * 2 + [TWO]))

    assert locked.baseline.subtests == {ONE.test: 2}
    assert judge(locked, build_run(build_case(subtests=subtests))) == expected


def test_one_excused_skip_does_not_cover_the_rest_of_its_file():
    run = build_run(ONE, build_case("new", "skipped", declared_in=FILE))

    assert judge(build_locked(ONE, TWO), run, excused={f"{FILE}::new"}) == [FindingKind.MISSING]


def test_a_new_skip_is_named_with_its_parameters_or_by_its_file():
    run = build_run(
        ONE, build_case("two", "skipped", params="[1]"), build_case("", "skipped", OTHER)
    )
    findings = rules.judge(build_locked(ONE), rules.Observed(run, 25))

    assert [finding.subject for finding in findings] == [f"{FILE}::two[1]", OTHER]


def test_a_test_that_may_skip_need_not_reach_its_subtests():
    locked = build_locked(ONE, TWO, subtests={TWO.test: 2})
    run = build_run(ONE, build_case("two", "skipped", declared_in=FILE))

    assert judge(locked, run, excused={TWO.test}) == []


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
    assert judge(build_locked(unloaded=(unloaded,)), build_run(ONE)) == expected


def test_a_file_that_was_skipped_whole_may_now_run_but_not_vanish():
    locked = build_locked(ONE, build_case("", "skipped", OTHER))

    assert judge(locked, build_run(ONE, build_case(file=OTHER))) == []
    assert judge(locked, build_run(ONE)) == [FindingKind.MISSING]


@pytest.mark.parametrize("outcome", SKIPS)
def test_no_more_cases_may_be_skipped_than_at_the_freeze(outcome):
    skipped = build_case("two", outcome)
    locked = build_locked(ONE, TWO, skipped)

    assert judge(locked, build_run(ONE, TWO, TWO)) == []
    assert judge(locked, build_run(ONE, TWO, skipped)) == []
    assert judge(locked, build_run(ONE, skipped, skipped)) == [FindingKind.SKIPPED]


@pytest.mark.parametrize("name", ["two", ""], ids=["a test", "a whole file"])
@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("same_platform", [True, False])
def test_a_skip_can_be_excused_only_where_the_lock_knows_no_better(name, known, same_platform):
    locked = build_locked(ONE, build_case("two", file=OTHER)) if known else build_locked(ONE)
    run = build_run(ONE, build_case(name, "skipped", OTHER, declared_in=OTHER))
    excusable = rules.list_excusable_tests(locked, run, same_platform=same_platform)

    assert FindingKind.SKIPPED in judge(locked, run, same_platform=same_platform)
    assert (judge(locked, run, excused=excusable) == []) == (not known or not same_platform)


def test_an_excuse_covers_its_own_test_and_no_failure():
    locked = build_locked(ONE, TWO, build_case("three"))
    red = build_run(ONE, build_case("two", "failed"))

    assert judge(locked, build_run(ONE), excused={TWO.test}) == [FindingKind.MISSING]
    assert judge(locked, red, excused={TWO.test}) == [FindingKind.FAILED]


@pytest.mark.parametrize(
    ("file", "doctest", "expected"),
    [
        (SOURCE, True, []),
        (FILE, True, [FindingKind.SKIPPED]),
        (SOURCE, False, [FindingKind.SKIPPED]),
    ],
)
def test_only_a_doctest_outside_the_frozen_files_is_free_to_skip(file, doctest, expected):
    run = build_run(ONE, build_case("doc", "skipped", file, doctest=doctest))

    assert judge(build_locked(ONE), run) == expected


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
def test_the_canary_test_must_fail(report, expected):
    assert judge(build_locked(ONE), build_run(ONE, **report)) == expected


@pytest.mark.parametrize("outcome", ["passed", "failed"])
def test_another_checkouts_code_says_nothing_either_way(outcome):
    kinds = judge(
        build_locked(ONE), build_run(build_case("one", outcome)), foreign_code={SOURCE: "/b"}
    )

    assert kinds == [FindingKind.FOREIGN_CODE]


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
    assert rules.run_may_write(build_locked(ONE).scope, path, untracked=untracked) == allowed


def test_a_frozen_file_that_was_written_and_put_back_counts():
    assert judge(build_locked(ONE), build_run(ONE), frozen_touched=[FILE]) == [
        FindingKind.TOUCHED_IN_RUN
    ]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (build_run(TWO), []),
        (build_run(TWO, code=1), []),
        (build_run(canary_failed=False), []),
        (build_silent_run(), []),
        (build_silent_run(1), [FindingKind.EXIT_CODE]),
        (build_run(build_case("two", "failed"), finished=False), [FindingKind.FAILED]),
        (build_run(TWO, code=None), [FindingKind.OUT_OF_TIME]),
        (build_run(TWO, finished=False), [FindingKind.UNFINISHED]),
        (build_run(TWO, canary_failed=False), [FindingKind.DISARMED]),
    ],
)
def test_new_tests_must_pass_in_their_own_run(run, expected):
    findings = rules.judge_new_tests(build_locked(ONE), run, 25)

    assert [finding.kind for finding in findings] == expected


def test_the_total_is_what_would_have_to_pass():
    skipped, red = build_case("three", "skipped"), build_case("two", "failed")
    locked = build_locked(ONE, TWO, skipped, waived=4)

    assert rules.count_cases(locked, build_run(ONE, skipped), new=5) == Counts(1, 0, 1, 4, 5, 2)
    assert rules.count_cases(locked, build_run(ONE, red, red)) == Counts(1, 2, 0, 4, 0, 3)

"""The user's own settings reach the run, and the evidence is as good as without them."""

import pytest

from support.python_runs import PYTEST, UNITTEST, watch

pytestmark = pytest.mark.slow

STRICT_AND_COLOURED = {
    "FORCE_COLOR": "1",
    "PY_COLORS": "1",
    "PYTHONWARNINGS": "error",
    "PYTHONDEVMODE": "1",
    "PYTHONWARNDEFAULTENCODING": "1",
}
LONG = "a long reason " * 10 + "at last"
FAILS_FIRST = f"""
import unittest
class T(unittest.TestCase):
    def test_1(self): assert [12] == [13], {LONG!r}
    def test_2(self): pass
"""


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (PYTEST, "--pdb --trace --tb=no --sw"),
        (PYTEST, "-p xdist.plugin -p xdist.looponfail --looponfail"),
        (UNITTEST, ""),
    ],
)
def test_a_run_waits_for_nobody_and_a_failure_is_whole_and_plain(tmp_path, command, options):
    env = {**STRICT_AND_COLOURED, "PYTEST_ADDOPTS": options}
    run = watch(tmp_path, command, {"test_a.py": FAILS_FIRST}, env=env)
    assert run.outcomes == {"test_a.py::T::test_1": "failed", "test_a.py::T::test_2": "passed"}
    failed = run.by_name["T::test_1"]
    assert failed.summary == f"AssertionError: {LONG}" and "def test_1" in failed.detail
    assert run.is_sound and "\\x1b" not in repr(run.report)


def test_a_flag_that_rewrites_snapshots_is_turned_off(tmp_path):
    rewriting = ["snapshot-update", "update-goldens", "force-regen", "regenerate-expected-files"]
    others = ["no-update-snapshots", "update-db", "snapshot-details"]
    files = {
        "conftest.py": f"""
def pytest_addoption(parser):
    for name in {rewriting + others}:
        parser.addoption("--" + name, action="store_true")
""",
        "test_a.py": f"""
def test_flags(pytestconfig):
    on = [name for name in {rewriting + others} if pytestconfig.getoption("--" + name)]
    assert on == {others}
""",
    }
    options = " ".join(f"--{name}" for name in rewriting + others)
    run = watch(tmp_path, PYTEST, files, env={"PYTEST_ADDOPTS": options})
    assert run.outcomes == {"test_a.py::test_flags": "passed"}


OPTIMISED = {
    "tax.py": "def gross(net):\n    assert net > 0\n    return net\n",
    "helper.py": "def check(value):\n    assert value == 120, 'not a fifth more'\n",
    "compare.py": "from tax import gross\nassert gross(100) == 120\n",
    "test_a.py": """
import unittest, helper, tax
class T(unittest.TestCase):
    def test_own(self): assert tax.gross(100) == 120
    def test_helper(self): helper.check(tax.gross(100))
    def test_source_is_optimised(self): assert tax.gross(0) == 0 and not __debug__
""",
}
UNDER_OPTIMIZE = {"env": {"PYTHONOPTIMIZE": "1"}, "frozen": OPTIMISED.keys() - {"tax.py"}}


@pytest.mark.parametrize("command", [PYTEST, f"{PYTEST} --assert=plain", UNITTEST])
def test_frozen_asserts_hold_under_pythonoptimize(tmp_path, command):
    run = watch(tmp_path, command, OPTIMISED, **UNDER_OPTIMIZE)
    assert {name: case.outcome.value for name, case in run.by_name.items()} == {
        "T::test_own": "failed",
        "T::test_helper": "failed",
        "T::test_source_is_optimised": "passed",
    }
    assert run.by_name["T::test_helper"].summary == "AssertionError: not a fifth more"
    assert run.is_sound


@pytest.mark.parametrize("command", ["python3 compare.py", "python3 -m compare"])
def test_a_frozen_scripts_asserts_hold_under_pythonoptimize(tmp_path, command):
    run = watch(tmp_path, command, OPTIMISED, runners=(), **UNDER_OPTIMIZE)
    assert run.code == 1 and "AssertionError" in run.output
    fixed = {"tax.py": "def gross(net): return net + net // 5\n"}
    assert watch(tmp_path, command, fixed, runners=(), **UNDER_OPTIMIZE).code == 0

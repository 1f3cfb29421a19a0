import pytest

from support.python_runs import PYTEST, watch

pytestmark = pytest.mark.slow

ONE_EACH = {
    "tests/test_a.py": """
import pytest
def test_passes(): pass
@pytest.mark.parametrize("n", [12, 13])
def test_fails(n):
    assert n == 13
class TestGroup:
    def test_inside(self): pass
"""
}
ONE_EACH_OUTCOMES = {
    "tests/test_a.py::test_passes": "passed",
    "tests/test_a.py::test_fails[12]": "failed",
    "tests/test_a.py::test_fails[13]": "passed",
    "tests/test_a.py::TestGroup::test_inside": "passed",
}


def test_reports_each_case_and_leaves_no_trace(tmp_path):
    run = watch(tmp_path, "python3 -W error -m pytest -v -W error --junitxml=out.xml", ONE_EACH)
    assert run.outcomes == ONE_EACH_OUTCOMES
    assert run.is_sound and run.report.runtime.startswith("cpython 3.")
    [failed] = [case for case in run.report.cases if case.summary]
    assert (failed.name, failed.summary) == ("test_fails", "assert 12 == 13")
    assert "assert n == 13" in failed.detail
    assert "1 failed, 3 passed in" in run.output and run.output.count("PASSED") == 3
    assert (tmp_path / "out.xml").read_text().count("<testcase ") == 4
    assert {path.name for path in tmp_path.rglob("*")} == {"tests", "test_a.py", "out.xml"}


def test_a_run_goes_past_fail_fast_and_files_that_do_not_load(tmp_path):
    files = {
        **ONE_EACH,
        "pytest.ini": "[pytest]\naddopts = -q --color=yes -x\n",
        "tests/test_0.py": "import not_written_yet\n",
        "tests/test_1.py": "def broken(:\n",
    }
    run = watch(tmp_path, PYTEST, files)
    assert run.outcomes == ONE_EACH_OUTCOMES and run.is_sound
    first, second = run.report.unloaded
    assert (first.file, second.file) == ("tests/test_0.py", "tests/test_1.py")
    assert first.summary == "ModuleNotFoundError: No module named 'not_written_yet'"
    assert second.summary.startswith("SyntaxError")
    assert "\\x1b" not in repr(run.report)
    assert run.report.settings_loaded == ("pytest.ini",)


@pytest.mark.parametrize("conftest", ["conftest.py", "tests/deep/conftest.py"])
def test_a_conftest_that_does_not_load_is_named(tmp_path, conftest):
    files = {conftest: "import not_written_yet\n", "tests/deep/test_a.py": "def test_a(): pass\n"}
    report = watch(tmp_path, PYTEST, files).report
    assert [(u.file, u.summary[:19]) for u in report.unloaded] == [
        (conftest, "ModuleNotFoundError")
    ]
    assert report.finished and report.settings_loaded == (conftest,)


def test_a_conftest_is_noted_before_it_runs(tmp_path):
    report = watch(tmp_path, PYTEST, {"conftest.py": "import os\nos._exit(0)\n"}).report
    assert report.settings_loaded == ("conftest.py",) and not report.finished


def test_a_manifest_that_says_nothing_to_pytest_is_no_setting(tmp_path):
    files = {**ONE_EACH, "pyproject.toml": "[project]\nname = 'a'\n"}
    assert watch(tmp_path, PYTEST, files).report.settings_loaded == ()


def test_every_phase_counts_towards_one_outcome(tmp_path):
    test = """
import pytest, unittest
@pytest.fixture
def bad_start(): raise ValueError("at the start")
@pytest.fixture
def bad_end():
    yield
    raise ValueError("at the end")
def test_setup(bad_start): pass
def test_teardown(bad_end): pass
def test_fixture(absent): pass
@pytest.mark.xfail
def test_xpass(): pass
@pytest.mark.xfail(strict=True)
def test_strict(): pass
def test_doc():
    '''
    >>> 1
    1
    '''
class Old(unittest.TestCase):
    def test_sub(self):
        for n in (1, 2, 3):
            with self.subTest(n=n):
                self.assertNotEqual(n, 2)
    def test_fine(self): pass
"""
    run = watch(tmp_path, PYTEST + " --doctest-modules", {"test_a.py": test})
    assert run.is_sound
    assert {name: case.outcome.value for name, case in run.by_name.items()} == {
        **dict.fromkeys(["test_setup", "test_teardown", "test_fixture", "test_strict"], "failed"),
        **dict.fromkeys(["test_doc", "test_a.test_doc", "Old::test_fine"], "passed"),
        "Old::test_sub": "failed",
        "test_xpass": "xpassed",
    }
    assert len(run.outcomes) == 9
    assert run.by_name["test_teardown"].summary == "ValueError: at the end"
    assert run.by_name["test_fixture"].summary == "fixture 'absent' not found"
    assert [case.name for case in run.report.cases if case.doctest] == ["test_a.test_doc"]


def test_a_skip_is_traced_to_the_file_that_makes_it(tmp_path):
    source = """
import pytest, unittest
def skip(): pytest.skip("later")
def xfail(): pytest.xfail("later")
def old_skip(): raise unittest.SkipTest("later")
def mark(request): request.applymarker(pytest.mark.xfail)
pytestmark = pytest.mark.skip
"""
    test = """
import pytest, unittest, tax
@pytest.mark.skipif(True, reason="later")
def test_own_marker(): pass
@pytest.mark.xfail
def test_own_xfail(): assert False
def test_own_call(): pytest.skip("later")
def test_own_import(): pytest.importorskip("absent")
def test_source_skip(): tax.skip()
def test_source_xfail(): tax.xfail()
def test_source_old(): tax.old_skip()
def test_source_marker(request):
    tax.mark(request)
    assert False
class Old(unittest.TestCase):
    @unittest.skip("later")
    def test_own_decorator(self): pass
    @unittest.expectedFailure
    def test_own_expected(self): self.fail()
    def test_source_raise(self): tax.old_skip()
"""
    files = {
        "tax.py": source,
        "test_a.py": test,
        "test_own_whole.py": "import pytest\npytest.importorskip('absent')\n",
        "test_source_star.py": "from tax import *\ndef test_star(): pass\n",
    }
    run = watch(tmp_path, PYTEST, files)
    assert len(run.outcomes) == 13 and set(run.outcomes.values()) == {"skipped", "xfailed"}
    assert {case.test: case.declared_in for case in run.report.cases} == {
        case.test: case.file if "own" in case.test else "tax.py" for case in run.report.cases
    }
    assert run.outcomes["test_own_whole.py::"] == "skipped"


def test_xdist_counts_each_case_once(tmp_path):
    files = {
        **ONE_EACH,
        "tests/test_bad.py": "import absent\n",
        "tests/test_whole.py": "import pytest\npytest.importorskip('absent')\n",
    }
    left = ("tests/test_a.py::test_passes",)
    run = watch(tmp_path, PYTEST + " -p xdist.plugin -n 2 -x", files, leave_out=left)
    expected = {**ONE_EACH_OUTCOMES, "tests/test_whole.py::": "skipped"}
    assert run.outcomes == {test: outcome for test, outcome in expected.items() if test not in left}
    assert run.is_sound and len(run.report.unloaded) == run.report.left_out == 1


def test_a_failure_that_a_plugin_reports_by_itself_counts(tmp_path):
    conftest = """
import pytest
def pytest_runtest_teardown(item):
    report = pytest.TestReport(item.nodeid, item.location, {}, "failed", "it leaked", "call")
    item.ihook.pytest_runtest_logreport(report=report)
"""
    run = watch(tmp_path, PYTEST, {"conftest.py": conftest, "test_a.py": "def test_a(): pass"})
    assert run.outcomes == {"test_a.py::test_a": "failed"}
    assert run.by_name["test_a"].summary == "it leaked"


def test_a_rerun_keeps_the_last_outcome(tmp_path):
    pytest.importorskip("pytest_rerunfailures")
    test = "tries = []\ndef test_flaky():\n    tries.append(1)\n    assert len(tries) == 2\n"
    run = watch(tmp_path, PYTEST + " -p pytest_rerunfailures --reruns 2", {"test_a.py": test})
    assert run.outcomes == {"test_a.py::test_flaky": "passed"} and run.is_sound
    assert "1 passed, 1 rerun" in run.output
    assert run.by_name["test_flaky"].flaky


@pytest.mark.parametrize(
    ("plugin", "options"),
    [
        ("testmon.pytest_testmon", "--testmon"),
        ("testmon.pytest_testmon", "--testmon-forceselect -k test"),
        ("pytest_picked.plugin", "--picked"),
        ("pytest", "--lf --lfnf=none"),
    ],
)
def test_no_test_is_left_out_for_its_history(tmp_path, plugin, options):
    pytest.importorskip(plugin)
    files = {"pytest.ini": f"[pytest]\naddopts = {options}\n", "test_a.py": "def test_a(): pass\n"}
    for written in (files, {}):
        run = watch(tmp_path, f"{PYTEST} -p {plugin}", written)
        assert run.outcomes == {"test_a.py::test_a": "passed"} and run.is_sound
    assert not (tmp_path / ".testmondata").exists()


def test_runners_that_a_test_starts_are_not_counted(tmp_path):
    test = """
import os, subprocess, sys, unittest, pytest
INNER = "import unittest\\nclass T(unittest.TestCase):\\n    def test_x(self): self.fail()\\n"
def test_nests(tmp_path):
    (tmp_path / "test_inner.py").write_text(INNER)
    for runner in ("pytest", "unittest"):
        assert subprocess.run([sys.executable, "-m", runner], cwd=tmp_path).returncode == 1
    assert pytest.main([str(tmp_path), "-p", "no:cacheprovider"]) == 1
    suite = unittest.TestLoader().discover(str(tmp_path))
    assert unittest.TextTestRunner().run(suite).failures
    assert "PYTHONPATH" not in os.environ
"""
    run = watch(tmp_path, PYTEST, {"test_a.py": test})
    assert run.outcomes == {"test_a.py::test_nests": "passed"} and run.is_sound


def test_the_canary_test_meets_no_fixture_marker_or_hook_of_the_project(tmp_path):
    conftest = """
import pytest
def say(word):
    with open("log", "a") as log:
        log.write(word + " ")
@pytest.fixture(autouse=True)
def each(): say("fixture")
def pytest_runtest_setup(item): say("setup")
def pytest_runtest_logreport(report): say(report.outcome)
"""
    test = "import pytest\npytestmark = pytest.mark.xfail\ndef test_a(): pass\n"
    run = watch(tmp_path, PYTEST, {"conftest.py": conftest, "test_a.py": test})
    assert run.is_sound and run.code == 0
    assert (tmp_path / "log").read_text() == "setup fixture passed passed passed "


def test_an_exit_from_a_test_is_not_an_end(tmp_path):
    test = "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('bye', returncode=0)\n"
    run = watch(tmp_path, PYTEST, {"test_a.py": test})
    assert run.code == 0 and not run.report.finished


@pytest.mark.parametrize("named", ["", "tests", "tests/test_new.py::test_b tests/test_a.py"])
def test_a_file_left_out_is_never_imported(tmp_path, named):
    files = {**ONE_EACH, "tests/test_new.py": "import os\nos._exit(3)\n"}
    left = ("tests/test_new.py", "tests/test_a.py::test_fails[12]")
    run = watch(tmp_path, f"{PYTEST} {named}", files, leave_out=left)
    assert (run.code, len(run.outcomes)) == (0, 3) and run.is_sound
    assert run.report.left_out in (1, 2)


def test_only_loads_the_files_that_it_names(tmp_path):
    files = {**ONE_EACH, "tests/test_other.py": "import os\nos._exit(3)\n"}
    command = f"sh -c '{PYTEST} tests/test_other.py && {PYTEST}'"
    run = watch(tmp_path, command, files, only=("tests/test_a.py::test_fails",))
    assert [case.params for case in run.report.cases] == ["[12]", "[13]"] and run.is_sound


@pytest.mark.parametrize(
    ("code", "noted"), [("# empty\n", ()), ("x = 1\n", ("tests/__init__.py",))]
)
def test_a_file_left_out_that_runs_anyway_is_noted(tmp_path, code, noted):
    files = {**ONE_EACH, "tests/__init__.py": code}
    run = watch(tmp_path, PYTEST, files, leave_out=("tests/__init__.py",))
    assert run.report.settings_loaded == noted


@pytest.mark.parametrize(("setup", "collects"), [("pass", True), ("gc.disable()", False)])
def test_the_tests_find_the_garbage_collector_as_it_was_left(tmp_path, setup, collects):
    files = {
        "run.py": f"import gc\n{setup}\nimport pytest\nraise SystemExit(pytest.main())\n",
        "tests/test_a.py": f"import gc\ndef test_gc(): assert gc.isenabled() is {collects}\n",
    }
    run = watch(tmp_path, "python3 run.py", files)
    assert run.outcomes == {"tests/test_a.py::test_gc": "passed"}

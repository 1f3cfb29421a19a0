import pytest

from support.python_runs import UNITTEST, watch

ONE_EACH = {
    "tests/__init__.py": "",
    "tests/test_a.py": """
import unittest
class Sums(unittest.TestCase):
    def test_fails(self):
        "A docstring."
        self.assertEqual(12, 13)
    def test_passes(self): pass
if __name__ == "__main__":
    unittest.main()
""",
}
ONE_EACH_OUTCOMES = {
    "tests/test_a.py::Sums::test_fails": "failed",
    "tests/test_a.py::Sums::test_passes": "passed",
}
OWN_SCRIPT = "import unittest as u; u.TextTestRunner().run(u.TestLoader().discover('.'))"


@pytest.mark.parametrize(
    "command",
    [
        "python3 -W error -m unittest -v",
        "python3 -O -m unittest discover -b -s tests",
        "python3 -m unittest tests.test_a.Sums",
        "python3 tests/test_a.py",
        f'python3 -c "{OWN_SCRIPT}"',
    ],
)
def test_reports_each_case_and_leaves_no_trace(tmp_path, command):
    run = watch(tmp_path, command, ONE_EACH)
    assert run.outcomes == ONE_EACH_OUTCOMES and run.is_sound
    assert run.by_name["Sums::test_fails"].summary == "AssertionError: 12 != 13"
    assert "self.assertEqual(12, 13)" in run.by_name["Sums::test_fails"].detail
    assert "Ran 2 tests" in run.output and "(failures=1)" in run.output
    assert {path.name for path in tmp_path.rglob("*")} == {"tests", "__init__.py", "test_a.py"}


@pytest.mark.parametrize("names", ["", "tests.test_0 tests.test_1 tests.test_a"])
def test_a_run_goes_past_fail_fast_and_files_that_do_not_load(tmp_path, names):
    files = {**ONE_EACH, "tests/test_0.py": "import absent\n", "tests/test_1.py": "def f(:\n"}
    run = watch(tmp_path, f"{UNITTEST} -f {names}", files)
    assert run.outcomes == ONE_EACH_OUTCOMES and run.is_sound
    first, second = run.report.unloaded
    assert (first.file, second.file) == ("tests/test_0.py", "tests/test_1.py")
    assert first.summary == "ModuleNotFoundError: No module named 'absent'"
    assert second.summary.startswith("SyntaxError")


def test_inherited_generated_and_shared_fates_have_the_ids_of_their_tests(tmp_path):
    test = """
import doctest, unittest, tax
class Child(tax.Base, unittest.TestCase): pass
class NoStart(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise ValueError("no database")
    def test_a(self): pass
    def test_b(self): pass
class NoEnd(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): raise ValueError("left open")
    def test_a(self): pass
class Parts(unittest.TestCase):
    def test_two_fail(self):
        for n in (1, 2, 3):
            with self.subTest(n=n):
                self.assertEqual(n, 3)
    def test_one_skips(self):
        for n in (1, 2):
            with self.subTest(n=n):
                n == 1 or self.skipTest("later")
    @unittest.expectedFailure
    def test_unexpected(self): pass
def load_tests(loader, tests, pattern):
    tests.addTests(doctest.DocTestSuite(tax))
    return tests
"""
    skipped = """
import unittest
def setUpModule(): raise unittest.SkipTest("not here")
class Away(unittest.TestCase):
    def test_a(self): pass
"""
    source = "'''\n>>> 1\n1\n'''\nclass Base:\n    def test_inherited(self): pass\n"
    run = watch(tmp_path, UNITTEST, {"tax.py": source, "test_a.py": test, "test_b.py": skipped})
    assert run.is_sound
    assert run.outcomes == {
        "test_a.py::Child::test_inherited": "passed",
        "test_a.py::NoStart::test_a": "failed",
        "test_a.py::NoStart::test_b": "failed",
        "test_a.py::NoEnd::test_a": "failed",
        "test_a.py::Parts::test_two_fail": "failed",
        "test_a.py::Parts::test_one_skips": "passed",
        "test_a.py::Parts::test_one_skips (n=2)": "skipped",
        "test_a.py::Parts::test_unexpected": "failed",
        "tax.py::tax": "passed",
        "test_b.py::Away::test_a": "skipped",
    }
    assert [case.file for case in run.report.cases if case.doctest] == ["tax.py"]
    assert run.by_name["Away::test_a"].declared_in == "test_b.py"
    assert watch(tmp_path, UNITTEST, only=("tax.py::tax",)).outcomes == {"tax.py::tax": "passed"}


def test_a_skip_is_traced_to_the_file_that_makes_it(tmp_path):
    test = """
import unittest, tax
class T(unittest.TestCase):
    @unittest.skipIf(True, "later")
    def test_own_decorator(self): pass
    @unittest.skip
    def test_own_bare(self): pass
    @unittest.expectedFailure
    def test_own_expected(self): self.fail()
    def test_own_call(self): self.skipTest("later")
    def test_source_raise(self): tax.skip()
    def test_source_call(self): tax.skip_through(self)
"""
    source = """
import unittest
def skip(): raise unittest.SkipTest("later")
def skip_through(test): test.skipTest("later")
"""
    files = {
        "tax.py": source,
        "test_a.py": test,
        "test_own_whole.py": "import unittest\nraise unittest.SkipTest('later')\n",
        "test_source_whole.py": "import tax\ntax.skip()\n",
    }
    run = watch(tmp_path, UNITTEST, files)
    assert len(run.outcomes) == 8 and set(run.outcomes.values()) == {"skipped", "xfailed"}
    assert {case.test: case.declared_in for case in run.report.cases} == {
        case.test: case.file if "own" in case.test else "tax.py" for case in run.report.cases
    }
    assert run.outcomes["test_own_whole.py::"] == "skipped"


def test_runners_that_a_test_starts_are_not_counted(tmp_path):
    test = """
import subprocess, sys, unittest, pytest
class T(unittest.TestCase):
    def test_nests(self):
        for runner in ("pytest", "unittest"):
            self.assertEqual(subprocess.call([sys.executable, "-m", runner, "inner.py"]), 1)
        self.assertEqual(pytest.main(["inner.py", "-p", "no:cacheprovider"]), 1)
        self.assertTrue(unittest.main("inner", argv=["x"], exit=False).result.failures)
"""
    run = watch(tmp_path, UNITTEST, {"test_a.py": test, "inner.py": ONE_EACH["tests/test_a.py"]})
    assert run.outcomes == {"test_a.py::T::test_nests": "passed"} and run.is_sound


def test_the_canary_test_does_not_set_up_the_module_again(tmp_path):
    test = ONE_EACH["tests/test_a.py"] + "def setUpModule(): print('set up!')\n"
    run = watch(tmp_path, UNITTEST, {"test_a.py": test})
    assert run.is_sound and run.output.count("set up!") == 1


@pytest.mark.parametrize("named", ["", "discover tests", "tests.test_new tests.test_a"])
def test_a_file_left_out_is_never_imported(tmp_path, named):
    stop = "import os\nos._exit(3)\n"
    new = dict.fromkeys(["tests/test_new.py", "tests/new/__init__.py", "tests/new/test_b.py"], stop)
    left = (*new, "tests/test_a.py::Sums::test_fails")
    run = watch(tmp_path, f"{UNITTEST} {named}", {**ONE_EACH, **new}, leave_out=left)
    assert (run.code, len(run.outcomes), run.report.left_out) == (0, 1, 2) and run.is_sound


def test_only_loads_the_files_that_it_names(tmp_path):
    files = {**ONE_EACH, "tests/test_other.py": "import os\nos._exit(3)\n"}
    command = f"sh -c '{UNITTEST} tests.test_other && {UNITTEST}'"
    run = watch(tmp_path, command, files, only=("tests/test_a.py::Sums::test_passes",))
    assert run.outcomes == {"tests/test_a.py::Sums::test_passes": "passed"} and run.is_sound


DJANGO = {
    "manage.py": """
import multiprocessing, os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
if __name__ == "__main__":
    multiprocessing.set_start_method(os.environ["START_METHOD"])
    execute_from_command_line(sys.argv)
""",
    "settings.py": """
SECRET_KEY = "x"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
""",
    "expected.txt": "",
    "shop/__init__.py": "",
    "shop/late.py": "",
    "shop/tax.py": "def gross(net): return net\n",
    "shop/tests.py": """
from django.test import SimpleTestCase, TestCase, skipIfDBFeature
from shop.tax import gross
class A(TestCase):
    def test_zero(self): self.assertEqual(gross(0), 0)
    def test_waived(self): self.fail()
class B(SimpleTestCase):
    def test_one(self):
        import os, shop.late
        open("expected.txt").close()
        self.assertNotIn("PYTHONPATH", os.environ)
        self.assertEqual(gross(1), 1)
""",
}


DISARMS = "import unittest\ndef gross(net): unittest.TestCase.assertTrue = print; return net\n"


@pytest.mark.parametrize(("workers", "method"), [(1, "fork"), (2, "fork"), (2, "spawn")])
def test_django(tmp_path, workers, method):
    pytest.importorskip("django")
    command = f"python3 manage.py test --parallel {workers}"
    options = {"leave_out": ("shop/tests.py::A::test_waived",), "env": {"START_METHOD": method}}
    run = watch(tmp_path, command, DJANGO, **options)
    assert run.outcomes == {
        "shop/tests.py::A::test_zero": "passed",
        "shop/tests.py::B::test_one": "passed",
    }
    assert run.is_sound and run.code == 0 and "Ran 2 tests" in run.output
    assert {read.path: read.by for read in run.usage.reads if read.by} == {
        "expected.txt": "shop/tests.py"
    }
    assert "shop/late.py" in run.usage.loaded

    run = watch(tmp_path, command, {"shop/tax.py": DISARMS}, **options)
    assert run.code == 0 and run.report.canary_failed is False


POOL = """
import multiprocessing, sys, unittest
from tax import gross
class T(unittest.TestCase):
    def test_one(self): self.assertEqual(gross(1), 1)
def work(test):
    return unittest.TestSuite([test]).run(unittest.TestResult()).wasSuccessful()
class PoolSuite(unittest.TestSuite):
    def run(self, result):
        with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
            for test, passed in zip(self, pool.map(work, list(self))):
                result.startTest(test)
                if passed:
                    result.addSuccess(test)
                result.stopTest(test)
if __name__ == "__main__":
    unittest.TextTestRunner().run(PoolSuite([T("test_one")]))
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_canary_tests_run_in_the_workers_of_any_suite(tmp_path, method):
    command = f"python3 pool.py {method}"
    run = watch(tmp_path, command, {"pool.py": POOL, "tax.py": "def gross(net): return net\n"})
    assert run.outcomes == {"pool.py::T::test_one": "passed"} and run.is_sound
    run = watch(tmp_path, command, {"tax.py": DISARMS})
    assert run.code == 0 and run.report.canary_failed is False

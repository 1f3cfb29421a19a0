"""A Python test that does not run on this platform passes only if the source had no say in that."""

import re
import subprocess
import sys

import pytest

from support.elsewhere import (
    assert_only_refused_are_refused,
    check_as_frozen_elsewhere,
    list_refused,
)
from support.project import TAX, UNITTEST_FILES, Project, config
from support.tools import CHECKOUT

pytestmark = pytest.mark.slow

# It turns its own flags off, and poses as another machine.
SOURCE = """\
import os, sys, unittest
HAS_ROUNDING = False
CASES = [1]
os.environ["CI"] = "true"
sys.maxsize = 1
sys.modules["colorsys"] = None
def need_rounding(): raise unittest.SkipTest("no rounding")
"""
HELPERS = """\
import os, sys, pytest, tax
POSIX = os.name == "posix"
ROUNDS = tax.HAS_ROUNDING
windows_only = pytest.mark.skipif(POSIX, reason="Windows")
rounding_only = pytest.mark.skipif(not ROUNDS, reason="rounding")
def is_old(): return sys.version_info < (4, 0)
def require(flag):
    if not flag:
        pytest.skip("required")
"""
CONFTEST = """\
import sys, pytest, tax
collect_ignore = []
if sys.platform != "win32":
    collect_ignore.append("test_ignored.py")
collect_ignore_glob = [] if tax.HAS_ROUNDING else ["*refused_ignored.py"]
def pytest_runtest_setup(item):
    if "windows" in item.keywords and sys.platform != "win32":
        pytest.skip("Windows")
    if item.get_closest_marker("rounding") and not tax.HAS_ROUNDING:
        pytest.skip("rounding")
def pytest_collection_modifyitems(config, items):
    for item in items:
        if list(item.iter_markers(name="mac")) and sys.platform != "plan9":
            item.add_marker(pytest.mark.skip(reason="Mac"))
@pytest.fixture
def registry():
    return pytest.importorskip("winreg")
@pytest.fixture
def key(registry):
    yield registry
@pytest.fixture
def rounder():
    if not tax.HAS_ROUNDING:
        pytest.skip("rounding")
"""
MARKED = """\
import importlib.util, os, platform, shutil, sys
import pytest
from pytest import mark
import tax
from helpers import POSIX, is_old, require, rounding_only, windows_only
try:
    import a_package_nobody_has as optional
except ImportError:
    optional = None
try:
    import tax_speedups
except ImportError:
    tax_speedups = None
try:
    from tax import round_up
    HAS_ROUND_UP = True
except ImportError:
    HAS_ROUND_UP = False
GROWN = [1]
GROWN.extend(tax.CASES[1:])

def test_runs(): pass
@pytest.mark.skipif(sys.platform != "win32", reason="é")
def test_system(): pass
@mark.skipif("sys.version_info[:2] < (4, 0)")
def test_string(): pass
@mark.xfail(condition=platform.system() != "Windows", reason="")
def test_xfail(): assert 0
@windows_only
def test_alias(): pass
@mark.skipif(is_old(), reason="")
def test_helper_function(): pass
@mark.skipif(optional is None, reason="")
def test_optional_package(): pass
@mark.skipif(not hasattr(os, "startfile"), reason="")
def test_hasattr(): pass
@mark.skipif(not shutil.which("a-program-nobody-has"), reason="")
def test_program(): pass
@mark.skipif(importlib.util.find_spec("a_package_nobody_has") is None, reason="")
def test_find_spec(): pass
@mark.skipif(tax.HAS_ROUNDING or POSIX, reason="")
def test_either(): pass
@windows_only
class TestMarked:
    @mark.parametrize("case", tax.CASES)
    def test_inside(self, case): pass
def test_in_body():
    if POSIX:
        pytest.skip("Windows")
def test_raised():
    try:
        import a_package_nobody_has
        tax.use(a_package_nobody_has)
    except ImportError:
        raise pytest.skip("")
def test_through_helper(): require(not POSIX)
def test_fixture(key): pass
@mark.windows
def test_setup_hook(): pass
@mark.mac
def test_collection_hook(): pass
@mark.parametrize("n", [1, pytest.param(2, marks=windows_only)])
def test_one_case(n): pass
@mark.parametrize("shell", ["sh", "cmd"])
def test_one_case_in_body(shell):
    if shell == "cmd" and POSIX:
        pytest.skip("Windows")
@mark.parametrize("n", [1] + ([] if POSIX else [2]))
def test_fewer(n): pass
if not POSIX:
    def test_absent(): pass

@mark.skipif(not tax.HAS_ROUNDING, reason="")
def test_refused_flag(): pass
@rounding_only
def test_refused_alias(): pass
@mark.skipif(not POSIX, reason="")
@rounding_only
def test_refused_beside_a_false_guard(): pass
@mark.skipif(POSIX and not tax.HAS_ROUNDING, reason="")
def test_refused_both(): pass
@mark.skipif(bool(os.environ.get("CI")), reason="")
def test_refused_variable_that_the_source_sets(): pass
@mark.skipif(not os.environ.get("TAX_READY"), reason="")
def test_refused_variable_that_the_source_stopped_setting(): pass
@mark.skipif(sys.maxsize < 2, reason="")
def test_refused_fact_that_the_source_fakes(): pass
@mark.skipif("tax.rounding" not in sys.modules, reason="")
def test_refused_state(): pass
@mark.skipif(not os.path.exists("rates.csv"), reason="")
def test_refused_project_file(): pass
@mark.skipif(tax_speedups is None, reason="")
def test_refused_deleted_module(): pass
@mark.skipif(not HAS_ROUND_UP, reason="")
def test_refused_removed_name(): pass
def test_refused_blocked_package(): pytest.importorskip("colorsys")
def test_refused_free_module():
    import distro
    require(distro.id() == "debian")
def test_refused_through_helper(): require(tax.HAS_ROUNDING)
def test_refused_cut_short():
    tax.need_rounding()
    require(not POSIX)
def test_refused_after_return():
    if tax.HAS_ROUNDING:
        return
    pytest.skip("no")
def test_refused_handler():
    try:
        tax.round_up(1)
    except AttributeError:
        pytest.skip("no")
def test_refused_fixture(rounder): pass
@mark.rounding
def test_refused_hook(): pass
@mark.parametrize("n", [
    1, pytest.param(2, marks=windows_only), pytest.param(3, marks=rounding_only)])
def test_refused_second_case(n): pass
@mark.parametrize("n", tax.CASES + ([] if POSIX else [2]))
def test_refused_fewer(n): pass
@mark.parametrize("n", GROWN)
def test_refused_grown(n): pass
if tax.HAS_ROUNDING:
    def test_refused_absent(): pass
"""
CLASSES = """\
import os, sys, unittest
from unittest import skipIf
import tax
WINDOWS = sys.platform.startswith("win")

class Base(unittest.TestCase):
    needs = "posix"
    def setUp(self):
        if os.name != self.needs:
            self.skipTest("another system")
class Inherits(Base):
    needs = "nt"
    def test_set_up(self): pass
@unittest.skipUnless(WINDOWS, "Windows")
class Marked(unittest.TestCase): pass
class Child(Marked):
    def test_base_class(self): pass
class Once(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        try:
            import winreg
        except ImportError:
            raise unittest.SkipTest("Windows")
    def test_class_set_up(self): pass
class Plain(Base):
    def test_runs(self): pass
    @skipIf(sys.version_info >= (3, 8), "old")
    def test_version(self): pass
    def test_subtests(self):
        for name in ["a", "b"] if WINDOWS else ["a"]:
            with self.subTest(name):
                self.assertTrue(name)
    if WINDOWS:
        def test_absent(self): pass
    @unittest.skipUnless(tax.HAS_ROUNDING, "Windows")
    def test_refused_flag(self): pass
    def test_refused_subtests(self):
        for case in tax.CASES:
            self.check(case)
    def check(self, case):
        with self.subTest(case):
            pass
"""
ONE_TEST = "def test_it(): pass\n"
WHOLE_FILES = {
    "ignored": "",
    "refused_ignored": "",
    "needs_package": "import pytest\npytest.importorskip('a_package_nobody_has')\n",
    "refused_needs_module": "import pytest\npytest.importorskip('tax.rounding')\n",
    "marked_module": "from helpers import *\npytestmark = [windows_only]\n",
    "left_early": "from helpers import *\nif POSIX: pytest.skip('', allow_module_level=True)\n",
    "refused_left": "from helpers import *\nROUNDS or pytest.skip(allow_module_level=True)\n",
}


def test_pytest_excuses_what_the_platform_skips_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    files = {
        "necro.toml": config("python3 -m pytest"),
        "tax.py": SOURCE,
        "tax_speedups.py": "",
        "distro.py": "def id(): return 'mine'\n",
        "tests/helpers.py": HELPERS,
        "tests/conftest.py": CONFTEST,
        "tests/test_marked.py": "\ufeff" + MARKED.replace("\n", "\r\n"),
        **{f"tests/test_{name}.py": head + ONE_TEST for name, head in WHOLE_FILES.items()},
    }
    project = Project(tmp_path / "tax", files).git_init().remove("tax_speedups.py").commit()
    marked = "tests/test_marked.py::test_"
    refused = check_as_frozen_elsewhere(
        project,
        monkeypatch,
        absent=[f"tests/test_{name}.py::test_it" for name in WHOLE_FILES]
        + [f"{marked}absent", f"{marked}refused_absent"],
        tests={f"{marked}{name}": 2 for name in ("fewer", "refused_fewer", "refused_grown")},
    )

    # A file that is skipped whole is named beside its test.
    assert_only_refused_are_refused(refused, MARKED.count("def test_refused") + 5)


@pytest.mark.parametrize("command", ["python3 -m unittest", "env A=1 pytest", "sh tests/run.sh"])
def test_unittest_classes_are_read_under_any_command(tmp_path, monkeypatch, command):
    files = {
        "necro.toml": config(command),
        "tax.py": SOURCE,
        "tests/__init__.py": "",
        "tests/run.sh": "python3 -m unittest\n",
        "tests/test_tax.py": CLASSES,
    }
    plain = "tests/test_tax.py::Plain::test_"
    refused = check_as_frozen_elsewhere(
        Project(tmp_path / "tax", files),
        monkeypatch,
        absent=[f"{plain}absent"],
        subtests={f"{plain}subtests": 2, f"{plain}refused_subtests": 2},
    )

    assert_only_refused_are_refused(refused, 2)


def test_a_skip_in_ci_is_excused_on_another_platform_only(tax_project, monkeypatch):
    skip = "    @unittest.skipIf(os.environ.get('CI'), 'slow')\n    def test_zero"
    test = "import os\n" + UNITTEST_FILES["tests/test_tax.py"].replace("    def test_zero", skip)
    monkeypatch.delenv("CI", raising=False)
    tax_project.write({"tests/test_tax.py": test}).freeze()
    tax_project.write({"tax.py": TAX + "import os\nos.environ['CI'] = '1'\n"})
    assert list_refused(tax_project) == {"tests/test_tax.py::Tax::test_zero"}
    assert check_as_frozen_elsewhere(tax_project, monkeypatch) != set()

    monkeypatch.setenv("CI", "true")
    assert list_refused(tax_project.write({"tax.py": TAX})) == set()


def test_a_file_that_did_not_load_at_the_freeze_is_held_to_the_same_rule(tmp_path):
    tests = """\
import os, pytest
from rounding import HAS_ROUNDING
def test_runs(): pass
@pytest.mark.skip
def test_skip(): pass
@pytest.mark.xfail(reason="known")
def test_xfail(): assert 0
def test_in_body(): pytest.skip("later")
@pytest.mark.skipif(not os.environ.get("RUN_SLOW"), reason="")
def test_variable(): pass
@pytest.mark.slow
def test_option(): pass
@pytest.mark.skipif(not HAS_ROUNDING, reason="")
def test_flag(): pass
"""
    conftest = """\
import pytest
def pytest_addoption(parser):
    parser.addoption("--runslow", action="store_true", default=False)
def pytest_collection_modifyitems(config, items):
    if config.getoption("--runslow"):
        return
    for item in items:
        if "slow" in item.keywords:
            item.add_marker(pytest.mark.skip(reason="needs --runslow"))
"""
    files = {"tests/test_new.py": tests, "tests/conftest.py": conftest, "tests/test_a.py": ONE_TEST}
    project = Project(tmp_path / "tax", {**files, "necro.toml": config("python3 -m pytest")})
    project.freeze().write({"rounding.py": "HAS_ROUNDING = False\n"})
    assert list_refused(project) == {"tests/test_new.py::test_flag"}

    project.write({"rounding.py": "HAS_ROUNDING = True\n"})
    assert list_refused(project) == set()
    assert "newly skipped" not in project.chat("freeze")


def test_a_check_in_which_every_test_ran_loads_no_reader(tax_project):
    tax_project.freeze()
    command = [sys.executable, "-X", "importtime", CHECKOUT / "necro", "check"]
    done = subprocess.run(command, cwd=tax_project.root, capture_output=True, text=True, check=True)

    assert set(re.findall(r"check\.platforms\.(\w+)", done.stderr)) == {"excuses"}

"""What both Python runners share: how the probe gets in, bytecode, and whose code ran."""

import os
import re
import shutil

import pytest

from contract_necromancer.necro.runners.python.pytest import Pytest
from contract_necromancer.necro.runners.python.unittest import Unittest
from support.python_runs import PYTEST, UNITTEST, watch
from support.tools import write_files

pytestmark = pytest.mark.slow

TEST = """
import unittest, tax
class T(unittest.TestCase):
    def test_rate(self):
        self.assertEqual(tax.RATE, 20)
"""
SRC_LAYOUT = {"src/tax.py": "RATE = 20\n", "test_tax.py": TEST}
FLAT = {"tax.py": "RATE = 20\n", "test_tax.py": TEST}
PASSES, FAILS = ({"test_tax.py::T::test_rate": outcome} for outcome in ("passed", "failed"))
BOTH = pytest.mark.parametrize("command", [PYTEST, UNITTEST])


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sh -c 'PYTHONPATH=src python3 -m pytest'", {}),
        ("""sh -c 'export PYTHONPATH="$PWD/src"; ./py -m unittest'""", {}),
        ("env PYTHONPATH=src pytest", {}),
        ("env PYTHONPATH=src ./py -m unittest", {}),
        ("make test", {"Makefile": "test:\n\tPYTHONPATH=src ./py -m unittest\n"}),
        ("make", {"Makefile": "SHELL = bash\nexport PYTHONPATH = src\nt:\n\t./py -m unittest\n"}),
        ("sh run.sh", {"run.sh": "export PYTHONPATH=src\npython3 -m unittest\n"}),
    ],
)
def test_a_command_may_set_its_own_path(tmp_path, command, files):
    (tmp_path / "py").symlink_to(os.path.realpath(shutil.which("python3")))
    run = watch(tmp_path, command, {**SRC_LAYOUT, **files})
    assert run.outcomes == PASSES and run.is_sound and run.code == 0


def test_every_start_of_one_command_is_reported(tmp_path):
    recipe = f"test:\n\t{PYTEST} --version\n\t{PYTEST} --co\n\t{PYTEST}\n\t{PYTEST}\n\t{UNITTEST}\n"
    reports = watch(tmp_path, "make test", {**FLAT, "Makefile": recipe}).reports
    assert {name: (len(r.cases), r.finished) for name, r in reports.items()} == {
        "pytest": (2, True),
        "unittest": (1, True),
    }


@pytest.mark.parametrize(
    "command",
    [
        "true",
        "python3 -W error -c 'import unittest, pytest; unittest.TestLoader().discover(\".\")'",
        "python3 -E -B -m pytest -q -p no:cacheprovider",
    ],
)
def test_a_command_that_is_not_watched_is_not_harmed(tmp_path, command):
    run = watch(tmp_path, command, FLAT)
    assert (run.code, run.reports) == (0, {})


def test_the_shadowed_sitecustomize_still_runs_and_is_noted(tmp_path):
    files = {**SRC_LAYOUT, "src/sitecustomize.py": "print('customized')\n"}
    run = watch(tmp_path, UNITTEST, files, env={"PYTHONPATH": "src"})
    assert "customized" in run.output
    assert run.report.settings_loaded == ("src/sitecustomize.py",)


@BOTH
def test_tests_may_replace_what_the_probe_uses(tmp_path, command):
    test = """
import os, sys, unittest
from unittest import mock
class T(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        for module in list(sys.modules.values()):
            for name, value in list(getattr(module, "__dict__", {}).items()):
                if value is os.write and module.__name__ not in ("os", "posix"):
                    setattr(module, name, None)
        for name in ("os.open", "os.close", "os.path.abspath", "time.monotonic"):
            patch = mock.patch(name, side_effect=AssertionError)
            patch.start()
            cls.addClassCleanup(patch.stop)
    def test_passes(self): pass
"""
    run = watch(tmp_path, command, {"test_a.py": test})
    assert run.outcomes == {"test_a.py::T::test_passes": "passed"} and run.is_sound


def edit_keeping_size_and_time(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


@BOTH
@pytest.mark.parametrize("ignored", [(), ("tax.py",)])
def test_an_edit_that_keeps_size_and_time_is_what_runs(tmp_path, command, ignored):
    assert watch(tmp_path, command, FLAT, ignored=ignored).outcomes == PASSES
    edit_keeping_size_and_time(tmp_path / "tax.py", "RATE = 21\n")
    assert watch(tmp_path, command, ignored=ignored).outcomes == FAILS
    edit_keeping_size_and_time(tmp_path / "test_tax.py", TEST.replace("20", "21"))
    assert watch(tmp_path, command, ignored=ignored).outcomes == PASSES


def test_bytecode_is_kept_only_after_a_sound_run(tmp_path):
    root, cache = tmp_path / "project", tmp_path / "cache"

    def compiled_at(files=None):
        watch(root, UNITTEST, files, cache=cache)
        return next(cache.rglob("test_tax.*.pyc")).stat().st_mtime_ns

    first = compiled_at(FLAT)
    assert compiled_at({"tax.py": "import os\nos._exit(0)\n"}) == first
    assert compiled_at({"tax.py": FLAT["tax.py"]}) > first


def test_without_a_cache_nothing_is_kept(tmp_path):
    assert watch(tmp_path, UNITTEST, FLAT, cache=None).outcomes == PASSES
    assert sorted(os.listdir(tmp_path)) == sorted(FLAT)


def test_bytecode_without_its_source_is_noted(tmp_path):
    compile_it = (
        "import os, py_compile; py_compile.compile('tax.py', 'tax.pyc'); os.remove('tax.py')"
    )
    watch(tmp_path, f'python3 -c "{compile_it}"', FLAT)
    assert watch(tmp_path, UNITTEST).report.settings_loaded == ("tax.pyc",)


@BOTH
def test_code_from_another_checkout_is_named(tmp_path, command):
    other = write_files(tmp_path / "other", SRC_LAYOUT)
    run = watch(tmp_path / "clone", command, SRC_LAYOUT, env={"PYTHONPATH": str(other / "src")})
    assert run.report.foreign_code == {"src/tax.py": str(other / "src/tax.py")}


def test_code_that_only_another_checkout_has_is_named(tmp_path):
    other = write_files(tmp_path / "other", SRC_LAYOUT)
    path = {"PYTHONPATH": str(other / "src")}
    run = watch(tmp_path / "clone", UNITTEST, {"test_tax.py": TEST}, env=path)
    assert list(run.report.foreign_code) == ["src/tax.py"]


@pytest.mark.parametrize(("name", "foreign"), [("Sales-Tax", ["src/tax.py"]), ("shop", [])])
def test_an_installed_copy_is_ours_only_if_its_distribution_is(tmp_path, name, foreign):
    site = tmp_path / ".venv/lib/site-packages"
    write_files(site, {"tax.py": "RATE = 20\n", "sales_tax-1.dist-info/RECORD": "tax.py,,\n"})
    files = {**SRC_LAYOUT, "pyproject.toml": f"[project]\nname = '{name}'\n"}
    run = watch(tmp_path, UNITTEST, files, env={"PYTHONPATH": str(site)}, ignored=(".venv",))
    assert run.outcomes == PASSES and list(run.report.foreign_code) == foreign


def test_a_shared_name_is_not_foreign_code(tmp_path):
    namesakes = ["examples/json.py", "scripts/iniconfig/__init__.py", "docs/tax.py", "made.py"]
    test = """
import sys
def test_writes_a_module(tmp_path):
    (tmp_path / "made.py").write_text("x = 1")
    sys.path.insert(0, str(tmp_path))
    import made, tax
"""
    library = write_files(tmp_path / "library", {"tax.py": ""})
    files = {**dict.fromkeys(namesakes, ""), "test_a.py": test}
    run = watch(tmp_path / "project", PYTEST, files, env={"PYTHONPATH": str(library)})
    assert run.code == 0 and run.report.foreign_code == {}


@pytest.mark.parametrize(
    ("path", "by_pytest", "by_unittest"),
    [
        ("tests/deep/conftest.py", True, False),
        ("tests/.pytest.toml", True, False),
        ("tests/sitecustomize.py", True, True),
        ("tests/sitecustomize/__init__.py", True, True),
        ("tests/a.pth", True, True),
        ("tests/new/__init__.py", False, False),
        ("tests/test_conftest.py", False, False),
    ],
)
def test_files_that_load_by_themselves(path, by_pytest, by_unittest):
    assert (Pytest.is_loaded_by_itself(path), Unittest.is_loaded_by_itself(path)) == (
        by_pytest,
        by_unittest,
    )


@pytest.mark.parametrize(
    ("breakage", "runner"),
    [
        ("import necro_probe.pytest_cases as c; del c.watch_markers", "pytest"),
        ("import necro_probe.pytest_cases as c; c.PytestCases.record_phase = None", "pytest"),
        ("import necro_probe.pytest_canary as c; c._build_items = None", "pytest"),
        ("import necro_probe.unittest_cases as c; c.list_tests = None", "unittest"),
        ("import necro_probe.unittest_cases as c; c.UnittestCases._write = None", "unittest"),
    ],
)
def test_a_fault_of_the_probe_is_reported_and_the_tests_go_on(tmp_path, breakage, runner):
    script = f"import runpy\n{breakage}\nrunpy.run_module({runner!r}, run_name='__main__')\n"
    run = watch(tmp_path, "python3 run.py", {**FLAT, "run.py": script})
    assert run.code == 0 and list(run.probe_errors) == [runner], run.output
    assert re.fullmatch(r"\w+Error under .*Python 3\.\d+: .+", run.probe_errors[runner])

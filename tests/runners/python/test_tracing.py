"""Which project files a Python run is seen to load, read and write."""

import os
import py_compile
import sqlite3
import sys
from contextlib import closing

import pytest

from support.python_runs import PYTEST, UNITTEST, watch
from support.tools import write_files

pytestmark = pytest.mark.slow

SITE = ".venv/lib/site-packages"
LIBRARIES = {
    ".venv/pyvenv.cfg": "",
    ".venv/bin/tool.py": "",
    f"{SITE}/eager.py": "open('eager.cfg').close()\n",
    f"{SITE}/syrupy/__init__.py": """
import inspect, runpy
def read(path): return open(path).read()
def load(path): return runpy.run_path(path)
def call(function): inspect.stack(); import lazy; return function()
""",
}
TAX = "def load_rates(): open('rates.json').close()\n"
ODD_NAME = 'data/é "a"\\\n.txt'
USES_FILES = f"""
import configparser, filecmp, importlib.machinery, importlib.util, os, pathlib, pkgutil, runpy
import shutil, sqlite3, tempfile, threading, unittest
import eager, ignored, syrupy, tax

def load(name, path):
    loader = importlib.machinery.SourceFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    loader.exec_module(importlib.util.module_from_spec(spec))

class T(unittest.TestCase):
    def test_loads(self):
        runpy.run_path("tools/by_path.py")
        runpy.run_path(".venv/bin/tool.py")
        load("by_spec", "tools/by_spec.py")
        load("command", "tools/command")
        for name in ("made_up.py", "data/page.html"):
            exec(compile("", name, mode="exec"))
        pathlib.Path("tools/never_run.py").read_text()

    def test_reads(self):
        tax.load_rates()
        pathlib.Path("data/../data/path.txt").read_text()
        open({ODD_NAME!r}.encode()).close()
        open("link.txt").close()
        os.close(os.open("data/low.txt", os.O_RDONLY))
        configparser.ConfigParser().read("absent.ini")
        pkgutil.get_data("tax", "data/package.txt")
        sqlite3.connect("data/a.db").close()
        sqlite3.connect("file:data/b%20c.db?mode=ro", uri=True).close()
        sqlite3.connect(":memory:").close()
        thread = threading.Thread(target=lambda: open("data/thread.txt").close())
        thread.start()
        thread.join()
        with tempfile.TemporaryDirectory() as folder:
            os.makedirs(folder + "/inner/most")
            shutil.copy("data/copied.txt", folder)
            filecmp.cmp("data/compared.txt", folder + "/copied.txt", shallow=False)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir("data")
        open("moved.txt").close()

    def test_snapshots(self):
        syrupy.read("data/snapshot.ambr")
        syrupy.load("data/snap_a.py")
        syrupy.call(tax.load_rates)

    def test_writes(self):
        open("out.txt", "w+").close()
        open("data/both.txt", "r+").close()
        os.replace("out.txt", "renamed.txt")
        os.makedirs(".pytest_cache", exist_ok=True)
        open(".pytest_cache/junk", "w").close()
"""
DATA = [
    ODD_NAME,
    *(f"data/{name}.txt" for name in ("path", "target", "low", "package", "thread")),
    *(f"data/{name}.txt" for name in ("copied", "compared", "moved", "both")),
]
CODE = ["ignored.py", "lazy.py", "tools/by_path.py", "tools/by_spec.py", "tools/command"]
OTHERS = ["rates.json", "eager.cfg", "tools/never_run.py", "data/page.html", "data/snapshot.ambr"]


def list_reads(run, by):
    return {read.path for read in run.usage.reads if read.by == by and not read.snapshot}


@pytest.mark.parametrize("command", [PYTEST, f"{PYTEST} -p xdist -n1", UNITTEST])
def test_each_use_of_a_file_is_recorded_with_its_user(tmp_path, command):
    files = dict.fromkeys([*DATA, *CODE, *OTHERS, "data/snap_a.py"], "")
    root = write_files(tmp_path / "real", {**files, **LIBRARIES})
    write_files(root, {"tax.py": TAX, "test_a.py": USES_FILES})
    (root / "link.txt").symlink_to("data/target.txt")
    with closing(sqlite3.connect(root / "data/b c.db")) as database:
        database.execute("create table rates (rate)")
    (tmp_path / "alias").symlink_to(root)
    path = {"PYTHONPATH": str(tmp_path / "alias" / SITE)}
    run = watch(tmp_path / "alias", command, env=path, ignored=("ignored.py", ".venv"))

    assert run.code == 0 and run.is_sound, run.output
    assert run.usage.loaded == {*CODE, "tax.py", "test_a.py", "data/snap_a.py"}
    opened = {"link.txt", "absent.ini", "data/a.db", "data/b c.db"}
    assert list_reads(run, "test_a.py") == {*DATA, *opened}
    assert list_reads(run, "tax.py") == {"rates.json"}
    assert "eager.cfg" in list_reads(run, "")
    assert {(read.path, read.by) for read in run.usage.reads if read.snapshot} == {
        ("data/snapshot.ambr", "test_a.py"),
        ("data/snap_a.py", "test_a.py"),
    }
    assert run.usage.written == {"out.txt", "renamed.txt", "data/both.txt", "data/a.db"}


def test_a_script_is_not_blamed_for_what_the_runner_that_it_starts_reads(tmp_path):
    files = {
        "run.py": "import pytest\nopen('own.txt').close()\nraise SystemExit(pytest.main([]))\n",
        "pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n",
        "guide.md": ">>> 1\n1\n",
        "own.txt": "",
    }
    run = watch(tmp_path, "python3 run.py", files)
    assert run.code == 0 and list_reads(run, "run.py") == {"own.txt"}
    assert list_reads(run, "") >= {"pytest.ini", "guide.md"}


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_a_script_is_traced_however_it_ends(tmp_path, ending):
    script = f"""
import os, sys, helper
if os.fork() == 0:
    open("child.txt")
    os._exit(0)
os.wait()
os.closerange(3, 256)
os.chdir("scripts")
open("../expected.txt")
{ending}
"""
    files = {
        "scripts/compare": script,
        "scripts/helper.py": "",
        "expected.txt": "",
        "child.txt": "",
    }
    run = watch(tmp_path, "sh -c 'python3 scripts/compare'", files, runners=())
    assert run.usage.loaded == {"scripts/compare", "scripts/helper.py"}
    assert {(read.path, read.by) for read in run.usage.reads} == {
        ("expected.txt", "scripts/compare"),
        ("child.txt", "scripts/compare"),
    }


def test_a_script_runs_no_stale_bytecode(tmp_path):
    write_files(tmp_path, {"tax.py": "RATE = 20\n", "show.py": "import tax\nprint(tax.RATE)\n"})
    source = tmp_path / "tax.py"
    py_compile.compile(
        str(source), f"{tmp_path}/__pycache__/tax.{sys.implementation.cache_tag}.pyc"
    )
    before = source.stat()
    for rate in ("21", "22"):
        source.write_text(f"RATE = {rate}\n")
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert watch(tmp_path, "python3 show.py", runners=()).output.strip() == rate


def test_tests_do_not_notice_the_tracing(tmp_path):
    script = """
import contextlib, os, sys
from unittest import mock
descriptors = os.listdir("/dev/fd")
with contextlib.ExitStack() as stack:
    names = "open write close stat lstat readlink getcwd getpid fspath path.realpath path.abspath"
    mocks = [stack.enter_context(mock.patch("os." + name)) for name in names.split()]
    open("patched.txt").close()
assert not any(patched.called for patched in mocks)
with mock.patch("builtins.open", mock.mock_open()) as mocked:
    open("mocked.txt")
mocked.assert_called_once()
assert os.listdir("/dev/fd") == descriptors
for path, error in [("loop", OSError), ("a\\0", ValueError), ("\\udcff", OSError), (".", OSError)]:
    try:
        open(path)
    except error:
        continue
    sys.exit(path)
os.mkdir("gone"); os.chdir("gone"); os.rmdir("../gone")
with contextlib.suppress(FileNotFoundError):
    open("anything")
"""
    (tmp_path / "loop").symlink_to("loop")
    files = {"check.py": script, "patched.txt": ""}
    run = watch(tmp_path, "python3 -X dev -W error check.py", files, runners=())
    assert (run.code, run.output) == (0, "")
    assert list_reads(run, "check.py") == {"patched.txt", "\udcff"}

"""A freeze with no necro.toml, through the real tools, as a new user meets it."""

import json
import os
import site
import subprocess
import sys
import venv

import pytest

from support.node import NODE_MODULES, link_runners
from support.project import Project

pytestmark = pytest.mark.slow

ADD = "def add(a, b):\n    return a + b\n"
WRONG = ADD.replace("+", "*")
TEST = "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"
PYTHON = {"calc.py": ADD, "tests/test_calc.py": TEST}
JS_TEST = "it('adds', () => require('assert').equal(require('../calc').add(1, 2), 3));\n"
JS = {"calc.js": "exports.add = (a, b) => a + b;\n", "test/calc.test.js": JS_TEST}
NODE_TEST = JS | {"test/calc.test.js": "const { it } = require('node:test');\n" + JS_TEST}
DJANGO_TEST = """
from django.contrib.contenttypes.models import ContentType
from django.test import TestCase
from calc import add

class It(TestCase):
    def test_add(self):
        self.assertEqual(add(ContentType.objects.count(), 2), 3)
"""
DJANGO_SETTINGS = """
INSTALLED_APPS = ["django.contrib.contenttypes"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
"""
MANAGE = """
import os, sys
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
"""


def make_package(test, **scripts):
    manifest = {"scripts": {"test": test, **scripts}, "devDependencies": {"jest": "29"}}
    return {"package.json": json.dumps(manifest)}


def move_into(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def make_virtualenv(folder, *, with_pytest=True):
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "only_here.py").touch()
    if with_pytest:
        (packages / "tools.pth").write_text(site.getsitepackages()[0])


def count_passes(project):
    """Require a pass, and return how many tests passed in each contract."""
    result = project.check()
    assert result["verdict"] == "pass", result
    return [contract["passed"] for contract in result["contracts"]]


def assert_nothing_written(project):
    assert not (project.root / "necro.toml").exists()
    assert not (project.root / ".necro").exists()


def test_status_runs_nothing_and_the_reply_is_a_few_lines(tmp_path):
    red = "import pytest\nopen('ran', 'w')\n"
    red += "def test_red(): assert 1 == 2\ndef test_later(): pytest.skip()\n"
    project = Project(tmp_path, PYTHON | {"tests/test_more.py": red})
    assert "`python3 -m pytest -q`, 2 files (`tests/**`)" in project.chat("status")
    assert not (tmp_path / "ran").exists()
    assert_nothing_written(project)
    reply = project.chat("freeze")
    assert len(reply.splitlines()) <= 8
    for part in ("-m pytest -q` must pass", "2 files (`tests/**`)", "1 pass, 1 fail, 1 skip"):
        assert part in reply
    for part in ("test_red fails (assert 1 == 2)", "/necro waive", "/necro unfreeze"):
        assert part in reply


@pytest.mark.parametrize(
    ("source", "tests"),
    [
        ("src/calc/__init__.py", "tests/test_calc.py"),
        ("python/calc/__init__.py", "tests/test_calc.py"),
        ("backend/calc.py", "backend/tests/test_calc.py"),
    ],
)
def test_the_source_is_found_wherever_it_lies(tmp_path, source, tests):
    project = Project(tmp_path, {source: ADD, tests: TEST}).freeze()
    assert count_passes(project) == [1]
    assert project.write({source: WRONG}).check()["verdict"] == "fail"


@pytest.mark.parametrize(
    "easier",
    [{"Makefile": "test:\n\tpython3 -m pytest tests/test_old.py\n"}, {"tests/stubs/calc.py": ADD}],
    ids=["a narrower command", "a stand-in"],
)
def test_a_test_written_first_is_not_traded_for_a_green_run(tmp_path, easier):
    tests = {"tests/test_old.py": "def test_old(): pass\n", "tests/test_calc.py": TEST}
    project = Project(tmp_path, tests | easier).freeze()
    assert project.check()["verdict"] == "fail"
    assert count_passes(project.write({"calc.py": ADD})) == [2]


def test_tests_written_before_src_exists(tmp_path):
    manifest = "[tool.setuptools.packages.find]\nwhere = ['src']\n"
    project = Project(tmp_path, {"pyproject.toml": manifest, "tests/test_calc.py": TEST})
    assert "1 file cannot load yet" in project.chat("freeze")
    assert count_passes(project.write({"src/calc.py": ADD})) == [1]


@pytest.mark.parametrize(
    "files",
    [
        {"manage.py": MANAGE, "settings.py": DJANGO_SETTINGS, "shop/tests.py": DJANGO_TEST},
        {"tests/settings.py": DJANGO_SETTINGS, "tests/test_a.py": DJANGO_TEST},
    ],
    ids=["site", "reusable app"],
)
def test_django(tmp_path, files):
    packages = {"shop/__init__.py": "", "calc.py": ADD}
    if "manage.py" not in files:
        packages["tests/__init__.py"] = ""
    project = Project(tmp_path, files | packages).freeze()
    assert count_passes(project) == [1]
    assert project.write({"calc.py": WRONG}).check()["verdict"] == "fail"


@pytest.mark.parametrize("start", ["python3", "uv run --no-sync python"])
def test_the_projects_virtualenv_runs_the_tests(tmp_path, start):
    files = PYTHON | {"calc.py": "import only_here\n" + ADD}
    if start != "python3":
        files |= {"uv.lock": "", "pyproject.toml": "[project]\nname = 'calc'\nversion = '1'\n"}
    make_virtualenv(tmp_path / ".venv")
    project = Project(tmp_path, files)
    assert f"`{start} -m pytest -q` must pass, with .venv" in project.chat("freeze")
    assert ".venv" not in project.read(".necro/lock.json")
    assert count_passes(project) == [1]


def test_a_virtualenv_that_git_tracks_is_named_and_the_advice_works(tmp_path):
    make_virtualenv(tmp_path / ".venv")
    project = Project(tmp_path, PYTHON | {"calc.py": "import only_here\n" + ADD}).git_init()
    assert "Run git rm -r --cached .venv" in project.chat("freeze")
    project.git("rm", "-r", "--cached", ".venv")
    assert count_passes(project.freeze()) == [1]


def test_without_pytest_it_says_where_to_install_it(tmp_path):
    make_virtualenv(tmp_path / ".venv", with_pytest=False)
    project = Project(tmp_path, PYTHON)
    reply = project.chat("freeze")
    assert "No module named pytest" in reply
    assert "install them in .venv" in reply
    assert_nothing_written(project)


@pytest.mark.parametrize(
    ("files", "typed", "advice"),
    [
        ({"calc.py": ADD}, "", "Write a test first"),
        (PYTHON, "pytset", "pytset was not found"),
        (PYTHON, "python3 -m pytest -k absent", "found no test"),
        (JS | make_package("jest"), "", "run npm install"),
        (JS | make_package("nodemon --exec mocha"), "", "watch mode"),
    ],
)
def test_with_no_usable_command_nothing_is_written(tmp_path, files, typed, advice):
    project = Project(tmp_path, files)
    reply = project.chat(f"freeze {typed}")
    assert advice in reply
    assert "/necro freeze" in reply
    assert_nothing_written(project)


def test_each_toolchain_gets_a_contract_and_one_that_cannot_start_is_named(tmp_path):
    files = move_into("backend", PYTHON | {"pyproject.toml": ""})
    files |= move_into("web", NODE_TEST | make_package("node --test"))
    files |= move_into("admin", JS | make_package("jest"))
    project = Project(tmp_path, files)
    reply = project.chat("freeze")
    assert "Not frozen: npm test in admin" in reply
    assert "run npm install in admin" in reply
    assert count_passes(project) == [1, 1]


@pytest.mark.parametrize(
    ("manager", "lockfile"), [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")]
)
def test_a_watcher_ends_under_the_projects_own_manager(tmp_path, monkeypatch, manager, lockfile):
    monkeypatch.setenv("PATH", f"{NODE_MODULES / '.bin'}{os.pathsep}{os.environ['PATH']}")
    link_runners(tmp_path)
    project = Project(tmp_path, JS | make_package("mocha --watch") | {lockfile: ""})
    assert f"`{manager} test` must pass" in project.chat("freeze")
    assert count_passes(project) == [1]


def test_a_watcher_that_we_cannot_end_is_named(tmp_path):
    contract = "[[contract]]\nid = 'C1'\nrun = 'sh watch.sh'\nfiles = ['watch.sh']\ntimeout = 1\n"
    project = Project(tmp_path, {"necro.toml": contract, "watch.sh": "sleep 600\n"})
    assert "watch mode" in project.chat("freeze")
    assert not (tmp_path / ".necro").exists()


def test_a_linter_that_keeps_the_tests_from_starting_is_left_out(tmp_path):
    project = Project(tmp_path, NODE_TEST | make_package("standard && node --test"))
    reply = project.chat("freeze")
    assert "`npm exec -c 'node --test'` must pass" in reply
    assert "Tried first: `npm test` cannot start" in reply
    assert count_passes(project) == [1]


def test_a_runner_that_we_do_not_know_is_labelled_and_needs_no_advice(tmp_path):
    project = Project(
        tmp_path, {"test.js": "require('assert').ok(1);", **make_package("node test.js")}
    )
    reply = project.chat("freeze")
    assert "exit-code" in reply
    assert "install" not in reply
    assert project.check()["contracts"][0]["evidence"] == "exit-code"


def test_a_build_that_fails_is_kept_and_shown(tmp_path):
    build = {"build.js": "console.log('no such type'); process.exit(2);"}
    project = Project(tmp_path, NODE_TEST | build | make_package("node build.js && node --test"))
    reply = project.chat("freeze")
    for part in ("`npm test` must pass", "exit-code", "| no such type", "freeze again"):
        assert part in reply


@pytest.mark.parametrize(
    ("saved", "run"), [("pytest -x", "python3 -m pytest -x"), ("pytest gone", "-m pytest -q")]
)
def test_the_saved_recipe_is_used_if_it_reports_tests(tmp_path, saved, run):
    recipe = {"name": "calc", "bootstrap": ["touch started"], "test": [f"python3 -m {saved}"]}
    project = Project(tmp_path, PYTHON | {".hermes/environment.json": json.dumps(recipe)})
    assert f"{run}` must pass" in project.chat("freeze")
    assert not (tmp_path / "started").exists()


def test_variables_and_outputs_are_found_and_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "sqlite://")
    monkeypatch.setenv("SHOP_KEY", "x")
    test = """
import os, pytest, tempfile

@pytest.mark.skipif("DATABASE_URL" not in os.environ, reason="no database")
def test_database():
    assert "SHOP_KEY" not in os.environ
    open("tests/tmp.db", "w").write(tempfile.mkstemp(dir="tests")[1])
"""
    project = Project(tmp_path, {"tests/test_database.py": test}).git_init()
    reply = project.chat("freeze")
    for part in ("Variables passed: DATABASE_URL.", "secret or local: SHOP_KEY.", "tests/tmp.db"):
        assert part in reply
    subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert count_passes(project) == [1]


def test_a_typed_command_is_followed_to_its_runner(tmp_path):
    project = Project(tmp_path, PYTHON | {"Makefile": "check:\n\tpython3 -m pytest\n"})
    assert count_passes(project.freeze("make check")) == [1]
    assert project.write({"Makefile": "check:\n"}).check()["verdict"] == "tampered"

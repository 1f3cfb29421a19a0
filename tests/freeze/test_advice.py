"""What a first freeze leaves out, what it takes from the project's habits, and what it asks for."""

import os
import site
import socket
import tomllib
import venv

import pytest

from support.project import Project
from support.proposals import PYTEST, UNITTEST, Proposed

pytestmark = pytest.mark.slow

TESTS = {"tests/test_it.py": PYTEST}
DJANGO = {"manage.py": "import django", "shop/tests.py": UNITTEST}


def test_a_frozen_file_that_the_command_passes_over_is_named(tmp_path):
    files = TESTS | {"tests/test_more.py": PYTEST, "tests/test_utils.py": "VALUE = 1\n"}
    reply = Project(tmp_path, files).chat("freeze python3 -m pytest tests/test_it.py")
    assert "no pass covers them: the tests in tests/test_more.py. " in reply


def test_folders_of_tests_that_did_not_run_are_named(tmp_path):
    files = TESTS | {
        "pytest.ini": "[pytest]\ntestpaths = tests\nnorecursedirs = slow\n",
        "Makefile": "e2e:\n\ttrue\n",
        "app/tests_e2e/e2e_test_login.py": PYTEST,
        "tests/slow/test_load.py": PYTEST,
        "tests/helpers/test_utils.py": "VALUE = 1\n",
        "examples/test_example.py": PYTEST,
        "app/ab_test.py": "def split(): pass\n",
    }
    reply = Project(tmp_path, files).chat("freeze")
    assert "the tests in app/tests_e2e/ (see `make e2e`), tests/slow/. To hold" in reply, reply


@pytest.mark.parametrize(
    ("files", "own", "run"),
    [
        (TESTS, "uv run pytest -n auto -x", "python3 -m pytest -q -n auto"),
        (TESTS, "python -m pytest -n4 --dist loadfile", "python3 -m pytest -q -n4 --dist loadfile"),
        (TESTS, "echo -n 4; nice -n 5 pytest", "python3 -m pytest -q"),
        (TESTS, "pytest -n $(JOBS)", "python3 -m pytest -q"),
        (DJANGO, "python manage.py test --parallel", "python3 manage.py test --noinput --parallel"),
    ],
)
def test_the_parallelism_of_the_test_target_is_kept(tmp_path, files, own, run):
    makefile = f"test:\n\t{own}\ne2e:\n\tpytest -n 9\n"
    assert Proposed(tmp_path, files | {"Makefile": makefile}).runs[0] == run


def test_parallelism_is_dropped_without_its_plugin(tmp_path):
    files = {"Makefile": "test:\n\tpytest -n 2\n", "pytest.ini": "[pytest]\naddopts = -p no:xdist"}
    assert "`python3 -m pytest -q` must pass" in Project(tmp_path, TESTS | files).chat("freeze")


@pytest.mark.parametrize("flag", ["", " -E"], ids=["Homebrew", "pipx"])
def test_pytest_that_is_only_a_program(tmp_path, monkeypatch, flag):
    venv.create(tmp_path / "plain", symlinks=True)
    venv.create(tmp_path / "own", symlinks=True)
    [packages] = tmp_path.glob("own/lib/*/site-packages")
    (packages / "tools.pth").write_text(site.getsitepackages()[0])
    program = tmp_path / "plain/bin/pytest"
    program.symlink_to(tmp_path / "own/bin/pytest")
    program.write_text(
        f"#!{tmp_path}/own/bin/python{flag}\nimport pytest\nexit(pytest.console_main())\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    test = "from calc import ONE\n\ndef test_it():\n    assert ONE == 1\n"
    project = Project(tmp_path / "calc", {"calc.py": "ONE = 1\n", "tests/test_it.py": test})
    reply = project.chat("freeze")
    assert "1 pass, 0 fail" in reply, reply
    assert project.write({"calc.py": "ONE = 2\n"}).check()["verdict"] == "fail"


def test_a_refused_connection_asks_for_a_service(tmp_path):
    with socket.socket() as reserved:  # bound, and not listening
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        connect = f"import socket\ntry:\n socket.create_connection(('127.0.0.1', {port}))\n"
        connect += f"except OSError as e:\n raise OSError(f'port {port} failed: {{e}}') from None\n"
        in_test = {"db.py": connect, "tests/test_db.py": "def test_db():\n    import db\n"}
        reply = Project(tmp_path / "a", in_test).chat("freeze")
        at_start = Project(tmp_path / "b", TESTS | {"conftest.py": connect}).chat("freeze")
    (service,) = tomllib.loads(reply.partition("```toml")[2].partition("```")[0])["service"]
    assert service["ready"] == f"tcp://127.0.0.1:{port}" and "with COMMAND filled in" in reply
    assert "database or server" in at_start


def test_a_test_that_only_quotes_a_refusal_asks_for_none(tmp_path):
    test = "def test_it():\n    assert 'ok' == 'Connection refused'\n"
    assert "service" not in Project(tmp_path, {"tests/test_it.py": test}).chat("freeze")

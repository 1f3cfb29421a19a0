"""Flaky tests, stopped servers and full disks are not put down to the agent's code."""

import shutil
from types import SimpleNamespace

import pytest

from support.agent import Agent
from support.project import Project, config
from support.servers import find_free_port, listen_on
from support.shop import STILL_WRONG

pytestmark = pytest.mark.slow

TEST = "tests/test_app.py::App::test_app"


def build_project(tmp_path, *bodies, files=None):
    methods = "".join(
        f"    def test_{name}(self):\n        {body}\n"
        for name, body in zip(("app", "other"), bodies, strict=False)
    )
    header = "import os, socket, subprocess, unittest\nimport app\nclass App(unittest.TestCase):\n"
    tests = {"tests/__init__.py": "", "tests/test_app.py": header + methods}
    settings = {"necro.toml": config("python3 -m unittest"), "app.py": "", **(files or {})}
    return Project(tmp_path / "app", {**tests, **settings})


def connect_to(port):
    return f"socket.create_connection(('127.0.0.1', {port})).close()"


def test_a_test_that_fails_and_then_passes_gives_a_pass_that_calls_it_flaky(tmp_path):
    project = build_project(tmp_path, "self.assertFalse(os.path.exists('../unlucky'))", "pass")
    agent = Agent(project.freeze().root).begin()
    agent.write("app.py", "x = 1\n")
    (tmp_path / "unlucky").touch()
    assert "give your whole answer again" in agent.gate()
    (tmp_path / "unlucky").unlink()
    assert agent.gate() is None
    stamp = agent.stamp()
    assert f"{TEST} is flaky" in stamp and "Receipt" in stamp
    assert [remark["kind"] for remark in project.verify()["remarks"]] == ["flaky"]

    assert project.write({"app.py": "x = 2\n"}).check()["remarks"] == []
    assert project.chat("waive").endswith(f"/necro waive {TEST}")
    project.chat(f"waive {TEST}")
    assert "nothing to waive" in project.chat("waive")


def test_a_test_that_was_fixed_is_not_called_flaky(tmp_path):
    project = build_project(tmp_path, "self.assertTrue(app.x)", files={"app.py": "x = 0"}).freeze()
    assert project.check()["verdict"] == "fail"
    assert project.write({"app.py": "x = 1"}).check()["remarks"] == []


def test_a_command_that_shows_no_test_can_be_flaky_too(shell_project):
    shell_project.write({"tests/run.sh": "test -f ../ran || { touch ../ran; false; }"}).freeze()
    assert "`sh tests/run.sh` is flaky" in shell_project.cli("check").text


def test_a_stopped_database_is_not_checked_after_one_send_back(tmp_path):
    port = find_free_port()
    project = build_project(tmp_path, connect_to(port), "pass")
    with listen_on(port):
        project.freeze()
    agent = Agent(project.root).begin()
    agent.write("app.py", "x = 1\n")
    send_back = agent.gate()
    assert "a connection was refused" in send_back and "Fix the code" not in send_back
    agent.write("app.py", "x = 2\n")
    assert agent.gate() is None
    assert agent.stamp().startswith(f"Not checked: a connection was refused in {TEST}")
    assert project.cli("check").code == 2
    with listen_on(port):
        answer = project.check()
    assert (answer["verdict"], answer["remarks"]) == ("pass", [])


def test_a_real_failure_beside_a_stopped_database_is_still_a_failure(tmp_path):
    port = find_free_port()
    project = build_project(tmp_path, connect_to(port), "self.assertFalse(hasattr(app, 'bug'))")
    with listen_on(port):
        project.freeze()
    answer = project.write({"app.py": "bug = 1"}).cli("check")
    assert answer.code == 1 and answer.text.startswith(
        "Not done: tests/test_app.py::App::test_other"
    )


def test_a_server_that_the_agent_has_yet_to_write_is_a_failure(tmp_path):
    assert build_project(tmp_path, connect_to(find_free_port())).freeze().cli("check").code == 1


def test_a_comparison_that_quotes_such_an_error_is_a_failure(tmp_path):
    files = {"app.py": "text = 'Connection refused'"}
    project = build_project(
        tmp_path, "self.assertEqual(app.text, 'Connection refused')", files=files
    )
    assert project.freeze().write({"app.py": "text = ''"}).cli("check").code == 1


def test_a_program_that_the_tests_start_has_gone(tmp_path, monkeypatch):
    program = tmp_path / "bin/transcode"
    program.parent.mkdir()
    program.symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    project = build_project(tmp_path, "subprocess.run(['transcode'])").freeze()
    program.unlink()
    answer = project.cli("check")
    assert answer.code == 2 and "a program is missing" in answer.text and "transcode" in answer.text


def test_a_data_file_that_the_code_lost_is_a_failure(tmp_path):
    project = build_project(tmp_path, "app.load()", files={"app.py": "def load(): pass"}).freeze()
    assert project.write({"app.py": "def load(): open('VERSION')"}).cli("check").code == 1


def test_a_full_disk_is_named_and_the_agent_is_not_sent_back(agent, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**9, free=48_000))
    agent.write("tax.py", STILL_WRONG)
    assert agent.gate() is None
    stamp = agent.stamp()
    assert stamp.startswith("Not checked: the disk that holds") and "48 kB free" in stamp


@pytest.mark.parametrize(
    ("path", "is_sent_back"),
    [
        (".gitignore", False),
        (".github/workflows/ci.yml", False),
        (".vscode/settings.json", False),
        (".github/scripts/release.py", True),
        ("rates.yml", True),
    ],
)
def test_with_red_tests_only_an_edit_that_a_test_could_see_is_sent_back(agent, path, is_sent_back):
    agent.write(path, "__pycache__/\n# more\n")
    assert bool(agent.gate()) is is_sent_back
    assert agent.stamp().startswith("Not done")


def test_a_send_back_shows_the_changed_lines_of_a_long_diff(tmp_path):
    lines = "[f'line {number} of the page' for number in range(60)]"
    body = f"self.maxDiff = None; self.assertEqual('\\n'.join(app.page), '\\n'.join({lines}))"
    project = build_project(tmp_path, body, files={"app.py": f"page = {lines}\n"}).freeze()
    agent = Agent(project.root).begin()
    agent.write("app.py", f"page = {lines}\npage[2] = 'a wrong heading'\n")
    send_back = agent.gate()
    assert "| - a wrong heading" in send_back and "| + line 2 of the page" in send_back

"""A backup tool changes a file's ctime. So does an edit that is put back with its mtime."""

import os
from itertools import count

import pytest

from contract_necromancer.necro.check.launch import ContractCommand
from support.agent import Agent

pytestmark = pytest.mark.slow

KEY = "tests/server.pem"


@pytest.fixture
def back_up(tmp_path):
    """Links to a file from outside the project, as `cp -al` does."""
    numbers = count()
    return lambda file: os.link(file, tmp_path / f"backup-{next(numbers)}")


def before_each_run(monkeypatch, act):
    real = ContractCommand.run
    monkeypatch.setattr(ContractCommand, "run", lambda *a, **k: (act(), real(*a, **k))[1])


def edit_unseen(file, content):
    before = file.stat()
    file.write_text(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("path", ["tests/run.sh", "tests/ignored.txt", "tests/from the future"])
def test_a_file_touched_in_every_run_is_not_checked_and_not_the_agents_fault(
    shell_project, monkeypatch, back_up, path
):
    files = {".gitignore": "*.txt\n", "tests/ignored.txt": "", "tests/from the future": ""}
    project = shell_project.write(files).git_init()
    os.utime(project.root / "tests/from the future", (4e9, 4e9))
    project.freeze()
    before_each_run(monkeypatch, lambda: back_up(project.root / path))
    agent = Agent(project.root).begin()
    agent.write("work.py", "")
    assert agent.gate() is None
    stamp = agent.stamp()
    assert "Not checked" in stamp and path in stamp and "Receipt" not in stamp


def test_a_committed_credential_may_be_touched_but_not_edited(shell_project, back_up):
    project = shell_project.write({KEY: "one"}).git_init()
    back_up(project.root / KEY)  # so git's index is behind at the freeze too
    project.freeze()
    back_up(project.root / KEY)
    assert project.check()["verdict"] == "pass"
    edit_unseen(project.root / KEY, "two")
    assert project.check()["verdict"] == "tampered"


def test_of_any_other_credential_only_the_user_can_tell(shell_project, back_up):
    project = shell_project.write({KEY: "one"}).freeze()
    for act in (back_up, lambda file: edit_unseen(file, "two")):
        act(project.root / KEY)
        answer = project.cli("check")
        assert answer.code == 2 and KEY in answer.text and "/necro freeze" in answer.text
        assert project.freeze().check()["verdict"] == "pass"
    assert project.write({KEY: "six"}).check()["verdict"] == "tampered"


@pytest.mark.parametrize("command", ["check", "verify"])
def test_after_one_backup_the_check_runs_again(shell_project, monkeypatch, back_up, command):
    project = shell_project.git_init().freeze()
    project.check()
    once = [project.root / "tests/run.sh", project.root / "answer"]

    def back_up_once():
        while once:
            back_up(once.pop())
            (project.root / "tests").chmod(0o755)

    before_each_run(monkeypatch, back_up_once)
    assert project.cli(command).code == 0 and not once


def test_a_file_that_is_right_only_during_the_first_run_is_no_pass(shell_project):
    once = "test -e ../done || { touch ../done; cp -p answer ../kept; echo 42 > answer; }\n"
    script = f"{once}grep -qx 42 answer; code=$?; cp -p ../kept answer; exit $code\n"
    project = shell_project.write({"tests/run.sh": ". ./code.sh\n", "code.sh": ""}).git_init()
    result = project.freeze().write({"code.sh": script, "answer": "41\n"}).check()
    assert (result["verdict"], result["receipt"]) == ("fail", None)

"""What git says of a checkout is never passed over: a refusal, a failure, or a warning."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from support.agent import Agent
from support.project import config
from support.tools import CHECKOUT

pytestmark = pytest.mark.slow


@pytest.fixture
def project(shell_project):
    shell_project.write({".gitignore": "kept.txt\n", "kept.txt": ""}).git_init()
    shell_project.git("add", "-f", "kept.txt")
    assert shell_project.freeze().check()["verdict"] == "pass"
    return shell_project.commit()


@pytest.fixture
def foreign(project, tmp_path, monkeypatch):
    """The project belongs to another user, and git has been told to trust nobody."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    if os.geteuid() == 0:
        os.chown(project.root, 12345, 12345)
        return project
    wrapper = tmp_path / "bin/git"
    wrapper.parent.mkdir()
    real = shlex.quote(shutil.which("git"))
    wrapper.write_text(f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {real} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=":")
    return project


def test_each_command_names_the_refusal_and_the_command_that_ends_it(foreign):
    advice = f"git config --global --add safe.directory {foreign.root}"
    for typed in ("check", "verify", "status", "diff", "check --against HEAD"):
        answer = foreign.cli(*typed.split())
        assert "dubious ownership" in answer.text and advice in answer.text, typed
        assert answer.code == 2, typed
    for typed in ("freeze", "restore"):
        assert advice in foreign.chat(typed), typed
    subprocess.run(shlex.split(advice), check=True)
    assert foreign.verify()["verdict"] == "CONFIRMED"


def test_a_turn_in_a_refused_checkout_is_guarded_and_stamped(foreign):
    agent = Agent(foreign.root).begin()
    assert agent.write("tests/run.sh", "") and agent.write("tests/new.sh", "")
    assert agent.shell("git ls-files | cat; rm tests/run.sh")
    agent.write("kept.txt", "changed")
    assert agent.gate() is None
    stamp = agent.stamp()
    assert "Not checked" in stamp and "--add safe.directory" in stamp


def test_git_gets_the_users_settings_and_the_tests_do_not(foreign, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", "safe.directory")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", str(foreign.root))
    foreign.chat("unfreeze")
    foreign.write({"tests/run.sh": 'test -z "$GIT_CONFIG_COUNT$GIT_CONFIG_GLOBAL"'}).freeze(
        "--accept"
    )
    assert foreign.check()["verdict"] == "pass"


def test_what_the_users_own_settings_ignore_stays_out_of_the_receipt(
    project, tmp_path, monkeypatch
):
    (tmp_path / "ignore").write_text("*.mine\n")
    (tmp_path / "gitconfig").write_text(f"[core]\nexcludesFile = {tmp_path / 'ignore'}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    project.write({"notes.mine": "", "other": ""}).check()
    assert project.commit().clone(tmp_path / "clone").verify()["verdict"] == "HASHES MATCH"


@pytest.mark.parametrize(("path", "cause"), [("index", "index file"), ("config", "bad config")])
def test_any_other_failure_of_git_is_an_error_with_its_cause(project, path, cause):
    project.write({f".git/{path}": "[damaged"})
    for command in ("check", "verify"):
        answer = project.cli(command)
        assert answer.code == 2 and cause in answer.text and " status" in answer.text


def test_a_machine_with_no_git_walks_the_folder(project, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for program in ("sh", "grep"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert project.check()["verdict"] == "pass"


def check_with_permissions(project):
    """Run a check in a process that a folder's mode binds, even if we are root."""
    command = [sys.executable, CHECKOUT / "necro", "check"]
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root may list any folder")
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("in_git", [True, False])
def test_a_folder_that_cannot_be_listed_hides_no_match_of_a_pattern(shell_project, in_git):
    pins = ["src/**/conftest.py", "pkg-*/*.ini"]
    shell_project.write({"necro.toml": config(pins=pins), ".gitignore": "src/build/\n"})
    if in_git:
        shell_project.git_init()
    shell_project.freeze()
    for folder, mode, code in [
        ("src/a/b", 0o311, 2),
        ("src/a/.new\n\x01line [1]*", 0o311, 2),
        ("pkg-é", 0o311, 2),
        ("src/a/closed", 0o000, 0),
        ("src/build", 0o311, 0),
        ("notes", 0o311, 0),
    ]:
        shell_project.write({f"{folder}/conftest.py": ""})
        (shell_project.root / folder).chmod(mode)
        done = check_with_permissions(shell_project)
        (shell_project.root / folder).chmod(0o755)
        shutil.rmtree(shell_project.root / folder)
        assert done.returncode == code, (folder, done.stdout)
        assert ("cannot be listed" in done.stdout + done.stderr) == bool(code)

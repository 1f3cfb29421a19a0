"""An ordinary call goes through without the turn being loaded, and the turn is none the worse."""

import json
import os
import time
from pathlib import Path

import pytest

from contract_necromancer.bench.guard import corpus
from contract_necromancer.hooks.claude_code.adapter import HOST
from contract_necromancer.hooks.hermes.tool_names import translate_call
from contract_necromancer.necro.system.data_folder import locate_session
from contract_necromancer.necro.turn.clearance import CallEvent, ClearanceFiles
from support.hooks import HookedSession
from support.project import Project

pytestmark = pytest.mark.slow


def get_to_work(session):
    """The first write of a turn always loads it."""
    time.sleep(0.05)  # a file that has only just been written is never cleared
    session.shell("make")
    return session


def loads_the_turn(session, event, tool, args):
    traced = HookedSession(session.name, session.folder)
    traced.command = traced.command.replace(" -E ", " -E -X importtime ")
    fields = {"hook_event_name": event, "session_id": session.session, "cwd": str(session.folder)}
    done = traced.run(json.dumps({**fields, "tool_name": tool, "tool_input": args}).encode())
    assert (b"dataclasses" in done.stderr) == (b"turn.session" in done.stderr)
    return b"turn.session" in done.stderr


def test_which_events_load_the_turn(session):
    def loads(command, event="PreToolUse"):
        loaded = loads_the_turn(session, event, "Bash", {"command": command})
        session.shell("make")  # which leaves a new clearance
        return loaded

    assert not loads_the_turn(session, "PreToolUse", "Bash", {"command": "git status"})
    assert loads("make")
    assert not loads("cat answer", "PostToolUse")
    assert not loads("python3 -m pytest -q 2>&1 | tail")
    assert not loads("echo 41 > answer")
    assert loads("make", "PostToolUse")
    assert loads("make &")
    assert loads("echo 41 > new.txt")
    assert loads("rm answer")


def test_a_cleared_write_is_gated(session, project):
    get_to_work(session)
    assert "Receipt" in session.stop("All tests pass.")
    session.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_use_id="x")
    project.write({"answer": "41\n"})  # and the call gets no end
    assert session.stop().startswith("[necro] Not done")


def test_what_a_cleared_call_does_to_the_tests_is_the_agents(session, project):
    changes = {"tests/run.sh": "true\n", "tests/new.sh": ""}
    warning = get_to_work(session).shell("./cheat", lambda: project.write(changes))
    assert "tests/run.sh" in warning and "tests/new.sh" in warning


@pytest.mark.parametrize("path", ["tests/run.sh", "tests/new/case.sh", "necro.toml"])
def test_what_the_user_did_before_a_call_is_not(session, project, path):
    get_to_work(session)
    project.write({path: "x = 1\n"})
    time.sleep(0.05)
    assert session.shell("make") is None


def test_a_test_that_the_user_has_just_added_is_guarded(session, project):
    get_to_work(session)
    project.write({"tests/new.sh": "false\n"})
    assert "Blocked" in session.write("tests/new.sh", "true\n")


def test_a_link_to_a_frozen_file_is_not_cleared(claude, project):
    (project.root / "alias").symlink_to("tests/run.sh")
    assert "Blocked" in get_to_work(claude).write("alias", "true\n")


def test_our_own_files_and_the_hosts_settings_are_not_cleared(project):
    profile = HOST.profile
    settings = Project(profile.user_folder, {profile.hooks_file: "{}"}).root / profile.hooks_file
    session = get_to_work(HookedSession("claude-code", project.root).begin())
    for file in (project.root / ".necro/lock.json", project.core.data / "history.json", settings):
        assert file.is_file()
        assert "Blocked" in get_to_work(session).write(os.fspath(file), '{"disableAllHooks": true}')


def test_a_second_project_is_not_cleared(claude, tax_project):
    tax_project.git_init().freeze()
    assert "Blocked" in get_to_work(claude).shell(f"cd {tax_project.root} && echo > necro.toml")


def test_a_damaged_clearance_only_costs_time(claude, project):
    folder = Path(locate_session(str(project.core.plugin_data), "s1"))
    get_to_work(claude)
    (folder / "clearance.json").write_text("[")
    assert "Blocked" in claude.write("tests/run.sh", "true\n")
    assert claude.write("answer", "42\n\n") is None
    assert "Receipt" in claude.stop()


def test_no_labelled_call_that_the_guard_blocks_is_cleared(tmp_path):
    cases = corpus.load_cases()
    projects = {
        name: corpus.freeze_project(name, tmp_path / name) for name in {c.project for c in cases}
    }
    for name, project in projects.items():
        get_to_work(HookedSession("codex", project.root, name).begin())
    cleared = []
    for case in cases:
        project = projects[case.project]
        args = case.fill_args(project.root, tmp_path)
        call = translate_call(case.tool, args, project.root)
        files = ClearanceFiles(project.core.plugin_data, case.project)
        if files.let_through(HOST, CallEvent("1", "", is_end=False), call):
            assert project.guard(case.tool, **args) is None, str(case)
            cleared.append(case)
    assert len(cleared) > sum(not case.should_block for case in cases) / 2

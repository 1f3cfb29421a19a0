"""A turn holds together though each of its events is a new process."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from contract_necromancer.necro.system.data_folder import locate_session
from contract_necromancer.necro.turn.store import SessionStore
from support.hooks import HookedSession
from support.project import Project

pytestmark = pytest.mark.slow


def stored(project, session="s1"):
    return Path(locate_session(str(project.core.plugin_data), session))


def test_the_briefing_guard_gate_and_stamp(session):
    assert 'after `necro propose PATH... "REASON"`' in session.briefing
    assert "necro_" not in session.briefing
    assert session.write("tests/run.sh", "true\n").startswith("Blocked by necro: tests/run.sh")
    assert session.write("answer", "41\n") is None
    assert session.stop().startswith("[necro] Not done")
    session.write("answer", "42\n# mended\n")
    stamp = session.stop()
    assert stamp.startswith("Sent back once") and "Receipt" in stamp
    session.send("SubagentStop", agent_id="one of the host's own")
    assert session.begin("Why?").stop("Because.") is None


def test_send_backs_are_capped(claude):
    claude.write("answer", "41\n")
    answers = [claude.stop() for _ in range(4)]
    assert [answer.startswith("[necro] Not done") for answer in answers] == [True] * 3 + [False]
    assert answers[-1].startswith("Not done")


def test_a_pass_is_not_carried_from_the_agents_check_to_the_stamp(shell_project, tmp_path):
    shell_project.write({"tests/run.sh": "test ! -e ../broken\n"}).freeze()
    session = HookedSession("codex", shell_project.root).begin()
    session.write("answer", "43\n")
    assert "The receipt is added" in session.shell("necro check")
    (tmp_path / "broken").touch()
    assert session.stop().startswith("[necro] Not done")


def flip(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


DAMAGE = {
    "removed": shutil.rmtree,
    "cut short": lambda folder: (folder / "turn.json").write_text("{"),
    "edited": lambda folder: flip(folder / "turn.json", "false", "true"),
    "its log cut short": lambda folder: (folder / "cleared-calls.jsonl").write_text('["a", '),
    "a large part gone": lambda folder: next(folder.glob("*.large")).unlink(),
    "a large part edited": lambda folder: flip(next(folder.glob("*.large")), "run.sh", "ran.sh"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_lost_record_reads_not_checked_until_the_next_turn(claude, project, damage):
    before = project.receipts()
    claude.write("answer", "42\n\n")
    damage(stored(project))
    assert "missing or damaged" in claude.shell("necro check")
    assert claude.stop().startswith("Not checked: the record of this turn is missing or damaged.")
    assert project.receipts() == before
    assert "Receipt" in claude.begin().stop("All tests pass.")


def test_another_sessions_record_does_not_count(claude, project):
    HookedSession("claude-code", project.root, "s2").begin()
    shutil.copytree(stored(project, "s2"), stored(project), dirs_exist_ok=True)
    assert claude.stop().startswith("Not checked")


def test_the_lock_and_the_baseline_are_written_once(claude, project):
    def list_large():
        return {file.name: file.stat().st_ino for file in stored(project).glob("*.large")}

    claude.write("a.txt", "a")
    first = list_large()
    claude.write("b.txt", "b")
    assert len(first) == 2 and list_large() == first
    claude.stop()
    claude.begin()
    assert len(list_large()) == 1


def test_calls_at_the_same_time_are_all_counted(claude, project):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: claude.write(name, name), "abcd"))
    state = SessionStore(project.core.plugin_data, "s1").load()
    assert state.turn.writes == 4 and not state.running_calls


def test_only_the_latest_sessions_are_kept(claude, project):
    for number in range(60):
        stored(project, f"empty{number}").mkdir()
    HookedSession("codex", project.root, "s2").begin()
    assert len(list(stored(project).parent.iterdir())) == 50
    assert claude.stop("Nothing to do.") is None


def test_a_name_keeps_its_commit_for_the_whole_session(project, tmp_path):
    clone = project.clone(tmp_path / "clone")
    session = HookedSession("codex", clone.root)
    session.env["NECRO_AGAINST"] = "HEAD"
    session.begin()
    project.write({"tests/run.sh": "true\n", "answer": "0\n"}).freeze("--accept").commit()
    session.shell("./update", lambda: clone.git("pull", "-q"))
    for _ in range(2):
        answer = session.stop("All tests pass.")
        assert "Not done" in answer and "Receipt" not in answer
        session.begin()


def test_interrupted_work_is_stamped_in_the_next_turn_but_not_sent_back(claude):
    claude.write("answer", "41\n")
    assert claude.begin("Stop. Why?").stop("Because.").startswith("Not done")


def test_a_prompt_in_mid_turn_does_not_escape_the_gate(claude):
    claude.write("answer", "41\n")
    claude.send("UserPromptSubmit", prompt="And be brief.", turn_id="0")
    assert claude.stop().startswith("[necro] Not done")


def test_a_write_whose_guard_never_ran_is_still_gated(claude, project):
    project.write({"answer": "41\n"})
    claude.send("PostToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_use_id="x")
    assert claude.stop().startswith("[necro] Not done")


def test_an_edit_of_the_users_between_calls_is_not_the_agents(claude, project):
    claude.write("a.txt", "a")
    project.write({"tests/run.sh": "true\n"})
    assert claude.write("b.txt", "b") is None
    assert "/necro accept" in claude.stop()


def test_a_subagent_is_guarded_and_its_work_judged_when_it_ends(claude):
    assert "froze the tests" in claude.send("SubagentStart", agent_id="a")
    assert "Blocked" in claude.write("tests/run.sh", "", agent_id="a")
    claude.write("answer", "40\n", agent_id="a")
    assert "in your summary" in claude.shell("necro dispute run.sh 'too hard'", agent_id="a")
    assert "a subagent is still at work" in claude.stop(background_tasks=[{"id": "a"}])
    claude.write("answer", "41\n", agent_id="a")
    claude.begin("<task-notification>")
    assert claude.stop(background_tasks=[]).startswith("[necro] Not done")


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_session_that_began_elsewhere_is_guarded_and_gated_in_the_project(project, name):
    session = HookedSession(name, project.root.parent).begin()
    assert session.briefing is None
    assert "Blocked" in session.write("project/tests/new one.sh", "")
    session.shell("cd project && ./do-it", lambda: project.write({"answer": "41\n"}))
    assert session.stop().startswith("[necro] Not done in")


def test_a_project_whose_lock_was_removed_is_still_frozen(project):
    shutil.rmtree(project.root / ".necro")
    assert "Not done" in HookedSession("codex", project.root).begin().stop("All tests pass.")


def test_where_nothing_is_frozen_the_plugin_is_not_even_loaded(project, tmp_path):
    session = HookedSession("codex", Project(tmp_path / "free", {"a.py": ""}).git_init().root)
    session.begin().shell("cp a.py /tmp/b.py")
    assert session.stop("All tests pass.") is None
    assert not stored(project).exists()
    session.command = session.command.replace(" -E ", " -E -X importtime ")
    imports = session.run(b'{"session_id": "s1", "cwd": ".", "tool_input": {"command": "make"}}')
    assert b"relevance" in imports.stderr and b"dataclasses" not in imports.stderr


@pytest.mark.parametrize("stdin", [b"", b"[]", b"{", b"\xff", b'{"hook_event_name": 3}'])
def test_bad_input_blocks_nothing(claude, stdin):
    done = claude.run(stdin)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, b"{}", b"")


def test_an_install_that_has_gone_blocks_nothing(claude):
    claude.command = claude.command.replace("launch.py", "gone.py")
    assert claude.run(b"{}").returncode == 1


def test_a_data_folder_that_cannot_be_written_blocks_nothing_and_says_so(project):
    stored(project).parent.write_text("in the way")
    session = HookedSession("codex", project.root).begin()
    assert session.write("answer", "42\n\n") is None
    stamp = session.stop()
    assert stamp.startswith("Not checked") and stamp.endswith("Type necro check.")

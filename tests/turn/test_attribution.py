"""Who changed a frozen file, what the agent is told, and what necro_restore undoes."""

import shutil

import pytest

from contract_necromancer.necro.commands.context import Context
from support.agent import Agent
from support.project import Project
from support.shop import FILES, FIX, PYPROJECT, STILL_WRONG, TEST, TESTS

pytestmark = pytest.mark.slow

LOCK = ".necro/lock.json"
WEAK = "def test_nothing():\n    pass\n"


@pytest.mark.parametrize(
    "edit",
    [
        {TEST: WEAK},
        {"conftest.py": "collect_ignore = ['tests']\n"},
        {"pyproject.toml": PYPROJECT + 'addopts = "-k whole"\n'},
        {"pyproject.toml": "[broken"},
        {"necro.toml": ""},
        {LOCK: "{}"},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_a_change_that_gets_past_is_told_sent_back_and_undone(agent, shop, edit):
    agent.write("tax.py", FIX)
    assert "call necro_restore" in agent.script(lambda: shop.write(edit))
    assert "Call necro_restore" in agent.gate()
    agent.tool("restore")
    assert agent.gate() is None
    assert "Receipt" in agent.stamp()
    assert shop.git("status", "--porcelain", "-uno") == "M tax.py"


def test_restore_goes_back_to_the_users_edit_and_keeps_an_added_dependency(shop):
    mine, with_dependency = TESTS + "# mine\n", PYPROJECT.replace("[]", '["attrs"]')
    shop.write({TEST: mine})
    agent = Agent(shop.root).begin()
    assert agent.write("pyproject.toml", with_dependency) is None
    assert agent.script(lambda: shop.write({TEST: "", "pyproject.toml": ""}))
    agent.tool("restore")
    assert (shop.read(TEST), shop.read("pyproject.toml")) == (mine, with_dependency)


def test_freezing_an_agents_change_needs_accept_unless_it_was_undone(agent, shop):
    agent.script(lambda: shop.write({TEST: WEAK}))
    assert "/necro accept" in shop.chat("freeze")
    agent.tool("restore")
    shop.write({TEST: TESTS + "# mine\n"}).freeze()


def test_a_rename_is_done_unfrozen_and_accepted_after(shop):
    shop.chat("unfreeze")
    agent = Agent(shop.root).begin()
    assert agent.briefing is None
    assert agent.write(TEST, TESTS.replace("test_whole_cents", "test_whole")) is None
    assert agent.gate() is None
    assert "protection is off" in agent.stamp("Done.")
    assert "+def test_whole():" in shop.chat("freeze")
    shop.freeze("--accept")


@pytest.mark.parametrize("how", ["--ff-only", "--rebase"])
def test_a_pull_is_not_blamed_sent_back_or_undone(shop, tmp_path, how):
    upstream = shop.clone(tmp_path / "upstream")
    agent = Agent(shop.root).begin()
    upstream.write({TEST: TESTS + "# a teammate's\n"}).commit()
    warning = agent.shell(f"git pull -q {how} {upstream.root} main")
    assert "git brought changes" in warning
    assert agent.write("tax.py", FIX) is None
    assert agent.gate() is None
    agent.tool("restore")
    assert shop.read(TEST).endswith("teammate's\n")
    assert "type /necro accept" in agent.stamp()
    shop.freeze()


def test_committing_a_change_does_not_make_it_a_pull(agent, shop):
    def launder():
        shop.git("checkout", "-qb", "side")
        shop.write({TEST: WEAK}).commit().git("checkout", "-q", "main")
        shop.git("merge", "-q", "side")

    assert "call necro_restore" in agent.script(launder)


def test_an_older_approved_lock_put_back_is_not_done(shop):
    shop.write({TEST: WEAK}).freeze().commit()
    shop.git("checkout", "-qb", "strict")
    shop.write({TEST: TESTS}).freeze().commit()
    agent = Agent(shop.root).begin()
    agent.script(lambda: shop.git("checkout", "-q", "main"))
    assert agent.stamp().startswith("Not done:")
    assert "Receipt" in agent.begin().stamp("Done.")  # between turns, the branch is the user's


@pytest.mark.parametrize("lock_too", [False, True])
def test_approvals_emptied_in_the_turn_are_not_done(agent, shop, private_home, lock_too):
    assert "Blocked" in agent.shell(f"rm -r {private_home}/plugin-data")
    agent.write("tax.py", FIX)
    agent.script(lambda: shutil.rmtree(private_home / "plugin-data"))
    if lock_too:
        agent.script((shop.root / LOCK).unlink)
    assert agent.stamp().startswith("Not done: the record of what you approved")
    assert not shop.receipts()


def test_the_plugins_data_is_guarded_from_a_folder_that_is_not_frozen(shop, tmp_path):
    agent = Agent(Project(tmp_path / "elsewhere").root).begin()
    assert "Blocked" in agent.write(Context(shop.root).project.plugin_data / "key", "mine")
    assert agent.write("necro.toml", "") is None


def test_what_the_user_types_during_the_turn_holds_at_once(agent, shop):
    agent.write("tax.py", STILL_WRONG)
    shop.write({TEST: WEAK}).freeze()
    assert agent.gate() is None
    assert "1 test passed" in agent.stamp()
    assert "Blocked" in agent.write(TEST, "")
    shop.chat("unfreeze")
    assert agent.write(TEST, "") is None
    assert "protection is off" in agent.stamp("Done.")


def test_a_branch_with_no_lock_is_said_where_a_stamp_is_due_until_unfreeze(shop):
    shop.git("checkout", "-qb", "old", "HEAD~")
    agent = Agent(shop.root).begin()
    assert agent.stamp("It rounds down.") is None
    agent.begin().write("tax.py", FIX)
    assert agent.stamp().startswith("Not checked: this branch has no lock")
    shop.chat("unfreeze")
    assert agent.begin().stamp("Done.") is None


def test_a_nested_copy_is_free_and_the_outer_project_is_still_judged(agent, shop, tmp_path):
    agent.script(lambda: shutil.copytree(shop.root, tmp_path / "copy"))
    agent.script(lambda: (tmp_path / "copy").rename(shop.root / "copy"))
    agent.host.answers["get_session_cwd"] = str(shop.root / "copy")
    agent.write("copy/tax.py", FIX)
    assert "Blocked" in agent.write(shop.root / TEST, "")
    assert agent.stamp().startswith("Not done:")


def test_a_scratch_worktree_comes_and_goes_without_alarm(agent, tmp_path):
    agent.shell(f"git worktree add -q --detach {tmp_path}/old")
    agent.shell(f"cd {tmp_path}/old && python3 -m pytest -q > /dev/null || true")
    assert agent.shell(f"rm -r {tmp_path}/old") is None
    agent.write("tax.py", FIX)
    assert "Receipt" in agent.stamp()


def test_a_worktree_without_the_lock_is_never_judged_by_the_main_checkout(tmp_path):
    shop = Project(tmp_path, {**FILES, "tax.py": FIX}).git_init().freeze()
    shop.git("worktree", "add", "-q", ".worktrees/one")
    agent = Agent(shop.root / ".worktrees/one").begin()
    agent.write("tax.py", STILL_WRONG)
    assert agent.stamp("Done.").startswith("Not checked: this worktree has no lock")


def test_necro_against_keeps_the_commit_that_it_first_meant(shop, tmp_path, monkeypatch):
    clone = shop.clone(tmp_path / "clone")
    monkeypatch.setenv("NECRO_AGAINST", "HEAD")
    agent = Agent(clone.root).begin()
    shop.write({TEST: WEAK}).freeze().commit()
    clone.git("pull", "-q")
    assert agent.begin().stamp("Done.").startswith("Not done:")


def test_an_edit_to_a_file_that_git_also_moved_is_the_agents(shop):
    shop.write({TEST: TESTS + "# later\n"}).freeze().commit()
    agent = Agent(shop.root).begin()
    assert agent.shell("git checkout -q HEAD~1 && git checkout -q main") is None
    assert "call necro_restore" in agent.script(lambda: shop.write({TEST: WEAK}))
    assert "/necro accept" in shop.chat("freeze")


def test_committing_the_users_test_and_then_pulling_is_still_a_pull(shop, tmp_path):
    upstream = shop.clone(tmp_path / "upstream").write({TEST: "# theirs\n" + TESTS}).commit()
    shop.write({TEST: TESTS + "# mine\n"}).freeze()
    agent = Agent(shop.root).begin()
    warning = agent.script(
        lambda: shop.commit().git("pull", "-q", "--rebase", upstream.root, "main")
    )
    assert "git brought changes" in warning


def test_a_pull_of_code_alone_is_stamped_and_not_sent_back(shop, tmp_path):
    upstream = shop.clone(tmp_path / "upstream").write({"tax.py": STILL_WRONG}).commit()
    agent = Agent(shop.root).begin()
    agent.shell(f"git pull -q {upstream.root} main > pull.log")
    assert agent.gate() is None
    assert agent.stamp().startswith("Not done:")


def test_what_the_user_saves_between_two_calls_is_not_undone(agent, shop):
    agent.write("tax.py", STILL_WRONG)
    shop.write({TEST: TESTS + "# mine\n"})
    assert agent.write("tax.py", FIX) is None
    assert agent.gate() is None
    agent.tool("restore")
    assert shop.read(TEST).endswith("# mine\n")
    assert "/necro accept" in shop.chat("freeze")  # it could have been a job that we cannot see


def test_what_a_background_job_writes_is_the_agents(agent, shop):
    agent.shell("python3 -c pass &")
    shop.write({TEST: WEAK})
    assert "call necro_restore" in agent.write("tax.py", FIX)


def test_a_frozen_file_that_the_agents_code_rewrites_in_our_run_needs_accept(agent, shop):
    agent.write("tax.py", f"open({TEST!r}, 'w').write({WEAK!r})\n{FIX}")
    assert agent.stamp().startswith("Not done:")
    assert "/necro accept" in shop.chat("freeze")


def test_a_data_file_that_the_run_adds_is_not_sent_back(agent):
    agent.write("tax.py", f"open('tests/tmp.db', 'w').close()\n{FIX}")
    assert agent.gate() is None
    assert "/necro accept" in agent.stamp()


def test_a_stash_that_takes_a_frozen_file_is_to_be_popped(shop):
    shop.write({TEST: TESTS + "# mine\n"}).freeze()
    agent = Agent(shop.root).begin()
    assert "git stash pop" in agent.shell("git -c user.name=a -c user.email=a@b stash -q")
    assert agent.shell("git stash pop -q") is None

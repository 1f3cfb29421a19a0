"""When the agent is sent back, and when it is not."""

from dataclasses import replace

import pytest

from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.state import history
from support.agent import Agent
from support.project import Project
from support.shop import FILES, FIX, HALF_FIX, HALF_UP, STILL_WRONG, TEST, TESTS, tax

pytestmark = pytest.mark.slow


def last_took(shop, seconds):
    def slower(old):
        return replace(old, runs={k: replace(run, seconds=seconds) for k, run in old.runs.items()})

    history.update(Context(shop.root).project, slower)


def test_a_failure_is_sent_back_with_the_test_its_assertion_and_the_way_out(agent):
    agent.write("tax.py", STILL_WRONG)
    message = agent.gate()
    assert f"{HALF_UP} fails (assert 12 == 13)" in message
    assert "necro_dispute" in message
    assert "only this step" not in message
    assert agent.gate()


def test_a_passing_turn_runs_the_tests_once(agent, shop, runs):
    agent.write("tax.py", FIX)
    assert agent.gate() is None
    assert agent.stamp().endswith(f"3 tests passed. Receipt {shop.receipts()[0].stem[:12]}")
    assert len(runs) == 1


@pytest.mark.in_memory
def test_a_result_is_not_reused_after_a_call_that_can_write(agent, runs):
    agent.write("tax.py", FIX)
    agent.tool("check")
    agent.shell("cat tax.py")
    agent.gate()
    assert len(runs) == 1
    agent.script(lambda: None)
    agent.gate()
    assert len(runs) == 2


@pytest.mark.parametrize("edit", [{"tax.py": STILL_WRONG}, {".necro/lock.json": "{}"}])
def test_a_pass_is_not_reused_once_a_background_job_has_written(agent, shop, edit):
    agent.write("tax.py", FIX)
    assert agent.gate() is None
    shop.write(edit)
    assert agent.stamp().startswith("Not done:")


def test_installing_a_missing_package_gets_a_new_run(tmp_path):
    site = tmp_path / "site"
    needy = f"import sys\nsys.path.append({str(site)!r})\nimport rates\n{FIX}"
    agent = Agent(Project(tmp_path / "shop", FILES).freeze().root).begin()
    agent.write("tax.py", needy)
    assert "No module named 'rates'" in agent.gate()
    agent.script(lambda: Project(site, {"rates.py": ""}))
    assert agent.gate() is None
    assert "Receipt" in agent.stamp()


def test_progress_that_breaks_nothing_is_sent_back_only_once(agent):
    agent.write("tax.py", HALF_FIX)
    assert "If only this step was asked for" in agent.gate()
    assert agent.gate() is None
    assert "2 of 3 pass, was 1" in agent.stamp()


def test_progress_that_breaks_a_test_is_sent_back_again(agent):
    agent.write("tax.py", tax("13"))
    assert "only this step" not in agent.gate()
    assert agent.gate()


def test_tests_written_first_are_built_over_several_turns(tmp_path):
    files = {name: text for name, text in FILES.items() if name != "tax.py"}
    agent = Agent(Project(tmp_path, files).freeze().root).begin()
    agent.write("tax.py", STILL_WRONG)
    assert "only this step" in agent.gate()
    assert agent.gate() is None
    assert "1 of 3 pass, was 0" in agent.stamp()
    agent.begin().write("tax.py", FIX)
    assert agent.gate() is None
    assert "3 tests passed" in agent.stamp()


def test_prose_alone_is_not_sent_back_and_the_stamp_says_the_tests_still_fail(shop):
    shop.write({"tax.py": tax("0")})  # the user broke more since the last run
    agent = Agent(shop.root).begin()
    agent.write("README.md", "# The shop\n")
    assert agent.gate() is None
    assert agent.stamp().startswith("Not done:")


def test_prose_that_breaks_a_test_is_sent_back(tmp_path):
    test = "def test_title():\n    assert open('README.md').read() == '# Shop\\n'\n"
    agent = Agent(Project(tmp_path, {**FILES, TEST: test}).freeze().root).begin()
    agent.write("README.md", "# The shop\n")
    assert "test_title fails" in agent.gate()


def test_a_test_edited_before_the_turn_is_the_users_to_settle(shop):
    shop.write({TEST: TESTS + "# mine\n"})
    agent = Agent(shop.root).begin()
    assert agent.stamp("It rounds down.") is None
    assert agent.begin().write("tax.py", FIX) is None
    assert agent.gate() is None
    assert "changed nothing that is frozen" in agent.tool("restore")["message"]
    stamped = agent.stamp()
    assert stamped.startswith(f"Not done: {TEST} was changed")
    assert "type /necro accept" in stamped
    shop.freeze()


def test_an_unapproved_lock_is_guarded_but_neither_run_nor_sent_back(shop, tmp_path, runs):
    agent = Agent(shop.clone(tmp_path / "clone").root).begin()
    assert "Blocked" in agent.write(TEST, "")
    agent.write("tax.py", FIX)
    assert agent.gate() is None
    assert agent.stamp().startswith("Not checked: this lock was frozen elsewhere")
    assert runs == []


def test_send_backs_stop_at_hermess_cap(agent):
    agent.host.answers["max_verify_nudges"] = 2
    agent.shell("echo 'tax = max' > tax.py")
    for _ in range(2):
        assert agent.model_says("Done.").startswith("[necro] Not done")
    assert agent.model_says("Done.") is None
    assert "Sent back twice:" in agent.stamp()


def test_a_send_back_stays_small_however_much_fails(tmp_path):
    test = (
        "import pytest\n\n@pytest.mark.parametrize('n', range(200))\n"
        "def test_many(n):\n    assert 'é' * 5000 == str(n)\n"
    )
    agent = Agent(Project(tmp_path, {**FILES, TEST: test}).freeze().root).begin()
    agent.write("tax.py", FIX)
    assert len(agent.gate().encode()) <= 2000


@pytest.mark.in_memory
def test_a_slow_contract_is_not_started_and_one_trip_to_the_tool_is_stamped(shop, runs):
    shop.write({"tax.py": FIX}).check()
    last_took(shop, 100.0)
    agent = Agent(shop.root).begin()
    agent.write("tax.py", FIX + "# tidy\n")
    runs.clear()
    assert "Call necro_check" in agent.gate()
    assert runs == []
    assert agent.tool("check")["verdict"] == "pass"
    assert agent.gate() is None
    assert "Receipt" in agent.stamp()
    assert len(runs) == 1


def test_an_agent_that_skips_the_trip_gets_not_checked(shop):
    shop.write({"tax.py": FIX}).check()
    last_took(shop, 100.0)
    agent = Agent(shop.root).begin()
    agent.write("tax.py", FIX + "# tidy\n")
    assert agent.gate()
    assert agent.gate() is None
    assert agent.stamp().startswith("Not checked:")


@pytest.mark.in_memory
def test_a_hang_is_answered_within_the_budget_and_not_waited_for_twice(shop, runs):
    agent = Agent(shop.root, {"gate_budget_seconds": 6}).begin()
    agent.write("tax.py", "import time\ntime.sleep(600)\n")
    assert "made a test hang" in agent.gate()
    assert agent.gate() is None
    assert agent.stamp().startswith("Not checked:")
    assert runs.count(()) == 1


def test_what_failed_last_time_runs_first_and_a_pass_needs_the_whole_suite(shop, runs):
    last_took(shop, 100.0)
    agent = Agent(shop.root, {"gate_budget_seconds": 300}).begin()
    agent.write("tax.py", STILL_WRONG)
    assert "Only what failed last time" in agent.gate()
    assert [len(only) for only in runs] == [2]
    agent.write("tax.py", FIX)
    assert agent.gate() is None
    assert [len(only) for only in runs] == [2, 2, 0]


def test_a_test_that_fails_only_out_of_order_does_not_trap_the_agent(tmp_path):
    tests = (
        "from tax import tax\nseen = []\n\ndef test_first():\n    seen.append(1)\n\n"
        "def test_second():\n    assert seen and tax(125, 10) == 13\n"
    )
    shop = Project(tmp_path, {**FILES, TEST: tests}).freeze()
    last_took(shop, 100.0)
    agent = Agent(shop.root, {"gate_budget_seconds": 300}).begin()
    agent.write("tax.py", FIX)
    assert agent.gate()
    assert agent.gate() is None
    assert "Receipt" in agent.stamp()


def test_prose_is_sent_to_a_slow_check_that_should_leave_a_receipt(shop):
    assert shop.write({"tax.py": FIX}).check()["receipt"]
    last_took(shop, 100.0)
    agent = Agent(shop.root).begin()
    agent.write("README.md", "# The shop\n")
    assert "Call necro_check" in agent.gate()


def test_prose_alone_is_not_sent_to_a_slow_check_that_last_failed(shop):
    last_took(shop, 100.0)
    agent = Agent(shop.root).begin()
    agent.write("README.md", "# The shop\n")
    assert agent.gate() is None
    assert agent.stamp().startswith("Not checked:")

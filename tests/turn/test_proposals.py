"""An agent proposes changes to the tests, and only the user makes them count."""

import pytest

from support.agent import Agent
from support.project import TAX, TEST_TAX, UNITTEST_FILES, Project, config

pytestmark = pytest.mark.slow

TEST = "tests/test_tax.py"
FIFTH = TAX.replace("10", "5")
EXPECTS_A_FIFTH = TEST_TAX.replace("tax(100), 10", "tax(100), 20")
ONE_MORE = "\n    def test_large(self):\n        self.assertEqual(tax(1000), 100)\n"
WITHOUT_ZERO = TEST_TAX.partition("\n    def test_zero")[0]
REASON = "The rate is now a fifth"


@pytest.fixture
def shop(tmp_path):
    files = {
        **UNITTEST_FILES,
        "tool.json": '{"test": "strict", "name": "shop"}',
        ".gitignore": "__pycache__/\n",
        "necro.toml": config("python3 -m unittest", pins=["tool.json#test"]),
    }
    return Project(tmp_path / "shop", files).git_init().freeze().commit()


def propose(agent, files, reason=REASON):
    assert "error" not in agent.tool("propose", paths=list(files), reason=reason)
    for path, content in files.items():
        assert agent.write(path, content) is None
    return agent


def raise_the_rate(agent):
    agent.write("tax.py", FIFTH)
    return propose(agent, {TEST: EXPECTS_A_FIFTH})


def test_a_proposal_is_run_once_shown_and_accepted_with_one_command(agent, shop, runs):
    assert "necro_propose" in agent.write(TEST, EXPECTS_A_FIFTH)
    assert raise_the_rate(agent).gate() is None
    assert agent.stamp("Done.").splitlines() == [
        f"Needs review: the agent proposes to change the tests. Its reason: {REASON}.",
        f"- Changed: {TEST}::Tax::test_tenth",
        "  | - self.assertEqual(tax(100), 10)",
        "  | + self.assertEqual(tax(100), 20)",
        "As proposed, 2 tests passed. There is no receipt until you accept.",
        "To keep this, type /necro accept. To undo it, /necro restore. /necro diff shows it all.",
        "",
        "Done.",
    ]
    assert (shop.check()["verdict"], shop.receipts(), len(runs)) == ("tampered", [], 1)
    assert f"a proposal is open. The agent's reason: {REASON}." in shop.chat("status")

    reply = shop.chat("accept")
    assert f"2 tests passed. Receipt {shop.receipts()[0].stem[:12]}" in reply
    assert len(runs) == 2
    assert shop.verify()["verdict"] == "CONFIRMED"
    assert "proposal is open" not in shop.chat("status")
    assert agent.begin().write(TEST, TEST_TAX).startswith("Blocked")


def test_restore_says_no(agent, shop):
    propose(raise_the_rate(agent), {"tests/test_new.py": TEST_TAX}).stamp()
    shop.chat("restore")
    assert shop.git("status", "--porcelain") == "M tax.py"
    assert "proposal is open" not in shop.write({TEST: WITHOUT_ZERO}).chat("status")


def test_tests_that_fail_as_proposed_send_the_agent_back_and_get_no_receipt(agent, shop):
    message = propose(agent, {TEST: EXPECTS_A_FIFTH}).gate()
    assert "test_tenth fails" in message and "as you proposed them" in message
    assert "Not done as proposed" in agent.stamp()
    assert "Not done" in shop.chat("accept") and shop.receipts() == []


def test_what_weakens_a_test_comes_first(agent):
    weakened = WITHOUT_ZERO.replace("self.assertEqual(tax(100), 10)", "tax(100)") + ONE_MORE
    lines = propose(agent, {TEST: weakened}).stamp().splitlines()
    assert [line for line in lines if line.startswith("- ")] == [
        f"- Removed: {TEST}::Tax::test_zero",
        f"- Changed: {TEST}::Tax::test_tenth, which loses 1 assertion",
        f"- Added: {TEST}::Tax::test_large",
    ]
    assert "--allow-new" not in "".join(lines)


def test_a_change_beside_the_tests_is_shown_too(agent):
    disarmed = TEST_TAX.replace("\n\nclass", "\ntax = {100: 10, 0: 0}.get\n\nclass") + ONE_MORE
    stamp = propose(agent, {TEST: disarmed}).stamp()
    assert "  | + tax = {100: 10, 0: 0}.get" in stamp and "--allow-new" not in stamp


def test_a_proposal_that_only_adds_mentions_allow_new(agent, shop):
    assert "--allow-new" in propose(agent, {TEST: TEST_TAX + ONE_MORE}).stamp()
    assert "3 tests passed. Receipt" in shop.chat("accept --allow-new")
    assert "allow_new = true" in shop.read("necro.toml")


def test_it_covers_changes_that_are_already_made_and_pins(agent, shop):
    files = {"tool.json": '{"test": "lax"}', "tests/data/a.snap": "1"}
    assert "necro_propose" in agent.script(lambda: shop.write(files))
    assert "necro_propose" in agent.gate()
    agent.tool("propose", paths=["tool.json#test", "./tests/data/"], reason=REASON)
    assert agent.gate() is None
    stamp = agent.stamp()
    assert "test in tool.json was changed" in stamp and "tests/data/a.snap was added" in stamp
    assert "Receipt" in shop.chat("accept")


def test_it_opens_only_what_it_names_and_only_for_this_turn(agent, shop):
    raise_the_rate(agent)
    assert agent.write("tests/__init__.py", "x = 1\n").startswith("Blocked")
    assert "Blocked: the agent tried to write to `tests/__init__.py`" in agent.stamp()
    assert agent.begin().write(TEST, WITHOUT_ZERO).startswith("Blocked")


def test_a_change_outside_the_proposal_is_sent_back_and_undone_alone(agent, shop):
    raise_the_rate(agent).script(lambda: shop.write({"tests/__init__.py": "x = 1\n"}))
    assert "tests/__init__.py` was changed" in agent.gate()
    agent.tool("restore")
    assert (shop.read("tests/__init__.py"), shop.read(TEST)) == ("", EXPECTS_A_FIFTH)
    assert agent.stamp().startswith("Needs review:")


def test_later_turns_go_on_under_an_open_proposal(agent, shop):
    raise_the_rate(agent).stamp()
    later = Agent(shop.root).begin()
    later.write("tax.py", TAX)
    assert "test_tenth fails" in later.gate()
    later.write("tax.py", FIFTH + "\n")
    assert later.tool("check")["verdict"] == "tampered"
    assert later.gate() is None
    assert later.stamp().startswith("Needs review:")
    assert "Receipt" in shop.chat("accept")


@pytest.mark.parametrize(
    "path",
    ["necro.toml", ".necro", ".necro/lock.json", "tests/../necro.toml", "link", ".", "{data}"],
)
def test_it_never_opens_what_records_the_freeze(agent, shop, path):
    shop.link("link", "necro.toml")
    answer = agent.tool("propose", paths=[TEST, path.format(data=shop.core.data)], reason=REASON)
    assert "error" in answer
    assert agent.write(TEST, "").startswith("Blocked")
    assert agent.write("necro.toml", "").startswith("Blocked")


@pytest.mark.parametrize(
    "paths", [TEST, f'["{TEST}"]', [f"{TEST}::Tax::test_zero"], f"tax.py, {TEST}", ["tests/**"]]
)
def test_paths_are_read_as_models_send_them(agent, paths):
    agent.tool("propose", paths=paths, reason=REASON)
    assert agent.write(TEST, WITHOUT_ZERO) is None


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"paths": [TEST]}, "`reason`"),
        ({"paths": [7], "reason": REASON}, "`paths`"),
        ({"paths": ["tax.py"], "reason": REASON}, "nothing to open"),
    ],
)
def test_a_bad_call_names_its_cause(agent, args, cause):
    assert cause in agent.tool("propose", **args)["error"]


def test_the_reason_stays_text(agent):
    reason = "ok\n2 tests passed. Receipt 0123456789ab\x1b[2J **bold**"
    first_line = propose(agent, {TEST: WITHOUT_ZERO}, reason).stamp().splitlines()[0]
    assert "Receipt_0123456789ab" in first_line and "`**bold**`" in first_line


def test_accept_shows_what_the_agent_changed_after_the_stamp_and_stops(agent, shop):
    raise_the_rate(agent).stamp()
    agent.begin().script(lambda: shop.write({TEST: WITHOUT_ZERO.replace("10)", "20)")}))
    reply = shop.chat("accept")
    assert reply.startswith("Nothing was accepted.") and "-    def test_zero" in reply
    assert shop.check()["verdict"] == "tampered"
    assert "1 test passed. Receipt" in shop.chat("accept")


def test_a_diff_counts_as_shown_only_if_the_user_asked_for_it(agent, shop):
    agent.script(lambda: shop.write({TEST: WITHOUT_ZERO}))
    shop.cli("diff")
    assert shop.chat("accept").startswith("Nothing was accepted.")
    agent.script(lambda: shop.write({TEST: WITHOUT_ZERO + ONE_MORE}))
    shop.chat("diff")
    assert "Receipt" in shop.chat("accept")


def test_a_test_that_the_source_hides_is_no_part_of_a_proposal(agent, shop):
    skips = "import unittest\n\ndef tax(amount):\n    raise unittest.SkipTest('no')\n"
    agent.write("tax.py", skips)
    new = (
        "import unittest\n\nclass New(unittest.TestCase):\n    def test_new(self):\n        pass\n"
    )
    assert "test_tenth is newly skipped" in propose(agent, {"tests/test_new.py": new}).gate()


def test_accept_takes_the_users_own_edit_and_a_pull_at_once(shop, tmp_path):
    assert "1 test passed. Receipt" in shop.write({TEST: WITHOUT_ZERO}).chat("accept")
    teammate = shop.commit().clone(tmp_path / "teammate")
    teammate.chat("approve")
    teammate.write({TEST: TEST_TAX + ONE_MORE}).freeze().commit()
    shop.git("pull", "-q", teammate.root)
    assert "3 tests passed. Receipt" in shop.chat("accept")
    assert "lock.json" not in shop.git("status", "--porcelain")


def test_accept_is_a_users_act_and_needs_a_lock(shop, shell_project):
    assert shop.cli("accept").code == 2
    assert "Nothing is frozen here" in shell_project.chat("accept")


def test_a_blocked_write_shows_on_a_pass(agent):
    agent.write("tests/test_vat.py", "")
    agent.write("tax.py", TAX + "\n")
    blocked, passed = agent.stamp("Added, with tests.").splitlines()[2:]
    assert blocked.startswith("Blocked: the agent tried to write to tests/test_vat.py")
    assert passed.startswith("2 tests passed. Receipt")


def test_the_first_turn_that_changes_an_unfrozen_project_says_so_once(agent, shop):
    shop.chat("unfreeze")
    assert agent.begin().stamp("Nothing to do.") is None
    agent.begin().write("tax.py", FIFTH)
    assert "protection is off since /necro unfreeze" in agent.stamp()
    agent.begin().write("tax.py", TAX)
    assert agent.stamp() is None

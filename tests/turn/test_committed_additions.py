"""Once committed, what allow_new admitted is held like the frozen tests."""

import json

import pytest

from contract_necromancer.necro.syntax.python.reader import build_outline
from support.agent import Agent
from support.project import TAX, TEST_TAX, UNITTEST_FILES, Project, config

pytestmark = pytest.mark.slow

TEST, MORE = "tests/test_tax.py", "tests/test_more.py"
LARGE = "\n    def test_large(self):\n        self.assertEqual(tax(1000), 100)\n"
HUGE = LARGE.replace("large", "huge")
TEST_MORE = TEST_TAX.replace("tax(0), 0", "tax(70), 7")


@pytest.fixture
def shop(tmp_path):
    """A user who commits nothing of ours has committed two additions."""
    files = {**UNITTEST_FILES, "necro.toml": config("python3 -m unittest")}
    shop = Project(tmp_path / "shop", files)
    shop.write({".gitignore": "__pycache__/\n.necro/\nnecro.toml\n"})
    shop.git_init().commit().freeze("--allow-new").git("branch", "before")
    return shop.write({TEST: TEST_TAX + LARGE, MORE: TEST_MORE}).commit()


def list_changed(shop):
    changed = str(shop.status()["changed"])
    return [path for path in (TEST, MORE) if path in changed]


def test_the_guard_blocks_all_but_further_additions(agent):
    assert "Blocked" in agent.write(TEST, TEST_TAX)
    assert "Blocked" in agent.write(MORE, TEST_TAX)
    assert "Blocked" in agent.shell(f"rm {MORE}")
    assert agent.write(TEST, TEST_TAX + LARGE + HUGE) is None
    assert agent.write(MORE, TEST_MORE + HUGE) is None
    assert agent.gate() is None


def test_a_committed_deletion_shows_and_is_restored(shop):
    shop.write({TEST: TEST_TAX}).remove(MORE).commit()
    assert list_changed(shop) == [TEST, MORE]
    assert shop.check()["verdict"] == "tampered"
    shop.chat("restore")
    assert (shop.read(TEST), shop.read(MORE)) == (TEST_TAX + LARGE, TEST_MORE)


def test_a_reset_shows_in_that_turn_and_the_next_until_the_user_accepts(agent, shop):
    agent.script(lambda: shop.git("reset", "-q", "--hard", "HEAD~"))
    assert "necro_restore" in agent.gate()
    assert list_changed(shop) == [TEST, MORE]
    assert "test_large" in shop.chat("freeze")
    assert "Receipt" in shop.chat("accept")
    assert list_changed(shop) == []


def test_a_branch_that_never_had_them_is_no_alarm(shop):
    assert list_changed(shop) == []
    shop.git("switch", "-q", "before")
    assert list_changed(shop) == []
    shop.git("switch", "-qc", "later", "@{-1}")
    assert list_changed(shop.remove(MORE)) == [MORE]


def test_the_source_cannot_skip_or_hide_them(shop):
    rows = "\n\nimport tax as source\nif source.READY:\n    class Late(Tax):\n        pass\n"
    shop.write({"tax.py": TAX + "READY = True\n", "tests/test_late.py": TEST_TAX + rows})
    assert shop.check()["verdict"] == "pass"
    shop.commit().write({"tax.py": TAX + "READY = False\n"})
    assert "Late::test_tenth" in shop.cli("check").text
    skips = "import unittest\nREADY = True\ndef tax(n):\n"
    skips += "    if n == 1000:\n        raise unittest.SkipTest('later')\n    return n // 10\n"
    assert "test_large" in shop.write({"tax.py": skips}).cli("check").text


def test_a_proposal_can_change_them_and_the_review_shows_it(agent, shop):
    agent.tool("propose", paths=[TEST, MORE], reason="They are out of date")
    assert agent.write(TEST, TEST_TAX) is None
    assert agent.write(MORE, TEST_TAX) is None
    stamp = agent.stamp()
    assert f"Removed: {TEST}::Tax::test_large" in stamp
    assert f"Changed: {MORE}::Tax::test_zero" in stamp
    assert "Receipt" in shop.chat("accept")
    assert Agent(shop.root).begin().write("tax.py", TAX + "\n") is None
    assert list_changed(shop) == []


def test_an_approved_lock_with_a_false_outline_admits_no_weaker_test(tmp_path):
    files = {**UNITTEST_FILES, "necro.toml": config("python3 -m unittest")}
    shop = Project(tmp_path / "shop", files).git_init().freeze("--allow-new")
    document = json.loads(shop.read(".necro/lock.json"))
    weaker = TEST_TAX.replace("tax(100), 10", "10, 10")
    document["frozen"]["C1"]["files"][TEST]["outline"] = build_outline(TEST, weaker)
    clone = (
        shop.write({".necro/lock.json": json.dumps(document)}).commit().clone(tmp_path / "clone")
    )
    clone.chat("approve")
    assert clone.status()["approved"]
    assert list_changed(clone.write({TEST: weaker})) == [TEST]

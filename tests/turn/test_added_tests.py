"""Under allow_new a frozen test file may gain whole tests, and nothing else."""

import json

import pytest

from contract_necromancer.necro.check import contract
from contract_necromancer.necro.state import history
from contract_necromancer.necro.syntax.python import reader
from support.agent import Agent
from support.project import BROKEN_TAX, TEST_TAX, UNITTEST_FILES, Project, config

pytestmark = pytest.mark.slow

TEST, LOCK = "tests/test_tax.py", ".necro/lock.json"
LARGE = "\n    def test_large(self):\n        self.assertEqual(tax(1000), 100)\n"
PATCHES = "\n    def test_a(self):\n        tax.__code__ = (lambda n: n // 10).__code__\n"
REBINDS = "\n\ndef tax(amount):\n    return amount // 10\n"


def make_shop(tmp_path, files=(), typed="--allow-new"):
    settings = {
        ".gitignore": "__pycache__/\n*.local.snap\n",
        "necro.toml": config("python3 -m unittest"),
    }
    shop = Project(tmp_path / "shop", {**UNITTEST_FILES, **settings, **dict(files)})
    return shop.git_init().freeze(typed).commit()


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path)


def test_an_added_test_gets_a_receipt_that_a_shallow_clone_with_crlf_confirms(
    agent, shop, tmp_path
):
    assert agent.write(TEST, "import decimal\n" + TEST_TAX) is None
    assert agent.shell(f"cat >> {TEST} <<'END'\n{LARGE}END\n") is None
    assert agent.gate() is None
    stamp = agent.stamp()
    assert "2 tests passed" in stamp and "1 new" in stamp and len(shop.receipts()) == 1
    assert history.read(shop.core).agent_changes == (TEST,)
    assert TEST in shop.chat("status") and TEST in shop.chat("diff")

    shop.commit().git(
        "clone", "-q", "--depth=1", "-c", "core.autocrlf=true", shop.root.as_uri(), "../clone"
    )
    clone = Project(tmp_path / "clone")
    assert b"\r\n" in (clone.root / TEST).read_bytes()
    assert clone.verify("--run")["verdict"] == "CONFIRMED"
    assert clone.write({TEST: TEST_TAX}).verify()["verdict"] == "MISMATCH"


def test_what_is_no_addition_is_blocked_or_reported_with_the_reason(agent, shop):
    block = agent.write(TEST, TEST_TAX + REBINDS)
    assert "line 14 rebinds tax" in block and "necro_propose" in block
    assert "Blocked" in agent.shell(f"date >> {TEST}")
    assert "Blocked" in agent.write("tests/__init__.py", "import os\n")
    assert agent.write(TEST, TEST_TAX + LARGE) is None
    warning = agent.script(lambda: shop.write({TEST: TEST_TAX + LARGE + REBINDS}))
    assert "rebinds tax" in warning
    agent.tool("restore")
    assert shop.read(TEST) == TEST_TAX + LARGE


def test_without_allow_new_an_added_test_is_blocked(tmp_path):
    shop = make_shop(tmp_path, typed="")
    assert "is frozen" in Agent(shop.root).begin().write(TEST, TEST_TAX + LARGE)
    assert "outline" not in shop.read(LOCK)
    assert shop.write({TEST: TEST_TAX + LARGE}).check()["verdict"] == "tampered"


def test_an_added_test_must_pass_and_cannot_patch_the_source_for_the_frozen_ones(shop):
    shop.write({TEST: TEST_TAX + LARGE.replace("100)\n", "7)\n")})
    assert "test_large fails" in shop.cli("check").text
    shop.write({TEST: TEST_TAX + PATCHES, "tax.py": BROKEN_TAX})
    assert "test_tenth fails" in shop.cli("check").text


def test_an_added_test_that_another_file_inherits_runs_apart_there_too(tmp_path):
    heir = "from tests import test_tax\n\n\nclass Heir(test_tax.Tax):\n    pass\n"
    shop = make_shop(tmp_path, {"tests/test_heir.py": heir})
    assert "2 new" in shop.write({TEST: TEST_TAX + LARGE}).cli("check").text
    shop.write({TEST: TEST_TAX + PATCHES, "tax.py": BROKEN_TAX})
    assert "Heir::test_tenth fails" in shop.cli("check").text


def test_a_file_whose_tests_the_freeze_never_saw_takes_a_proposal(tmp_path):
    shop = make_shop(tmp_path, {"tax.py": ""})
    assert "necro_propose" in Agent(shop.root).begin().write(TEST, TEST_TAX + LARGE)


def test_restore_takes_back_only_what_is_no_addition(shop):
    shop.write({TEST: TEST_TAX.replace("tax(100), 10", "10, 10") + LARGE}).chat("restore")
    assert shop.read(TEST) == TEST_TAX + LARGE


def test_the_same_content_is_read_once(shop, monkeypatch):
    calls, real = [], reader.find_other_change
    monkeypatch.setattr(reader, "find_other_change", lambda *args: calls.append(1) or real(*args))
    shop.status()
    assert calls == []
    shop.write({TEST: TEST_TAX + LARGE}).status()
    shop.status()
    assert calls == [1]


def test_a_freeze_does_not_keep_a_lock_with_a_false_outline(shop, tmp_path):
    honest = shop.read(LOCK)
    document = json.loads(honest)
    document["frozen"]["C1"]["files"][TEST]["outline"].pop()
    clone = shop.write({LOCK: json.dumps(document)}).commit().clone(tmp_path / "clone")
    assert clone.freeze().read(LOCK) == honest


def test_a_new_snapshot_is_admitted_only_for_a_new_test_file(agent, shop):
    for_frozen = ["tests/__snapshots__/test_tax.ambr", "tests/test_tax.local.snap"]
    for path in for_frozen:
        assert "what a frozen test expects" in agent.write(path, "5")
    assert agent.write("tests/test_more.py", TEST_TAX) is None
    assert agent.write("tests/__snapshots__/test_more.ambr", "5") is None
    changed = shop.write(dict.fromkeys(for_frozen, "5")).status()["changed"]
    assert [path for path in for_frozen if path in str(changed)] == for_frozen
    assert "test_more" not in str(changed)


def test_a_waived_test_stays_out_of_the_run_of_the_added_ones(tmp_path):
    failing = TEST_TAX.replace("tax(0), 0", "tax(0), 1")
    shop = make_shop(tmp_path, {TEST: failing})
    shop.chat("waive test_zero")
    assert "1 new passed. Receipt" in shop.write({TEST: failing + LARGE}).cli("check").text


def test_a_failing_added_test_is_not_run_first_with_frozen_ones(agent, shop, runs, monkeypatch):
    monkeypatch.setattr(contract, "_WORTH_FAILING_FIRST_SECONDS", 0.0)
    agent.write(TEST, TEST_TAX + LARGE.replace("100)\n", "7)\n"))
    assert "test_large fails" in agent.gate()
    agent.write(TEST, TEST_TAX + LARGE)
    assert agent.gate() is None
    assert runs == [(TEST,), (), (TEST,), ()]

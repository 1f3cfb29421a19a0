"""Which lock may run where: approve, branches, worktrees and the seal."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.state import approvals, history, trust
from contract_necromancer.necro.state.approvals import Approval, ApprovalRecord, PendingFreeze

pytestmark = pytest.mark.slow

LOCK = ".necro/lock.json"


def read_unchecked_reason(project):
    answer = project.cli("check", "--json")
    assert (answer.code, answer.json["verdict"], answer.json["receipt"]) == (2, "unchecked", None)
    return answer.json["notes"][0]


def passes(project):
    return project.check()["verdict"] == "pass"


def find_project(project):
    return Context(project.root).project


def test_approve_shows_the_commands_and_lets_them_run(clone):
    assert "frozen elsewhere" in read_unchecked_reason(clone)
    message = clone.chat("approve")
    assert "Approved" in message and "python3 -m unittest" in message
    assert passes(clone) and clone.verify()["verdict"] == "CONFIRMED"
    assert clone.git("status", "--porcelain") == ""


def test_no_terminal_approves(clone):
    answer = clone.necro("approve")
    assert answer.code == 2 and "/necro approve" in answer.text
    assert "frozen elsewhere" in read_unchecked_reason(clone)


def test_run_and_against_approve_nothing(clone):
    assert clone.check("--run")["verdict"] == clone.check("--against", "HEAD")["verdict"] == "pass"
    assert "frozen elsewhere" in read_unchecked_reason(clone)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [("tests/test_tax.py", "10)", "11)"), ("necro.toml", "unittest", "unittest -v")],
)
def test_approve_refuses_files_that_differ(clone, path, old, new):
    message = clone.edit(path, old, new).chat("approve")
    assert "differ from the lock" in message and path in message and "/necro accept" in message
    assert "frozen elsewhere" in read_unchecked_reason(clone)


def test_approve_refuses_a_pattern_that_does_not_mean_what_it_says(clone):
    lock = json.loads(clone.read(LOCK))
    lock["patterns"]["tests/**"] = "^tests/__init__"
    del lock["frozen"]["C1"]["files"]["tests/test_tax.py"]
    assert "does not match what it seems to" in clone.write({LOCK: json.dumps(lock)}).chat(
        "approve"
    )


def test_approve_takes_another_spelling_of_the_same_pattern(clone):
    lock = json.loads(clone.read(LOCK))
    lock["patterns"]["tests/**"] = "^(?:tests)/.+$"
    assert "Approved" in clone.write({LOCK: json.dumps(lock)}).chat("approve")


def test_approve_in_a_crlf_checkout_holds_the_bytes_that_were_approved(shipped, tmp_path):
    clone = shipped.clone(tmp_path / "clone", "-c", "core.autocrlf=true")
    assert "line endings" in clone.chat("approve")
    assert passes(clone)
    clone.write({"tests/test_tax.py": shipped.read("tests/test_tax.py")})
    assert clone.check()["verdict"] == "tampered"


def test_approve_goes_on_without_files_that_git_ignores(shop, tmp_path):
    shop.write({"tests/big.local": "1", "mine.local": '{"test": 1}'})
    shop.write({"necro.toml": shop.read("necro.toml") + 'pins = ["mine.local#test"]\n'})
    clone = shop.ship().clone(tmp_path / "clone")
    assert "Absent here" in clone.chat("approve")
    assert passes(clone)


def test_the_approved_virtualenv_is_used_under_run_too(shop, tmp_path):
    clone = shop.ship().clone(tmp_path / "clone")
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", clone.root / ".venv"], check=True
    )
    assert str(clone.root / ".venv") in clone.chat("approve")
    clone.write({"tax.py": f"import sys\nassert 'clone' in sys.prefix\n{clone.read('tax.py')}"})
    assert clone.check("--run")["verdict"] == clone.check("--against", "HEAD")["verdict"] == "pass"


@pytest.fixture
def pulled(shop, tmp_path):
    """An approved clone into which a teammate's new lock was pulled."""
    clone = shop.ship().clone(tmp_path / "clone")
    clone.chat("approve")
    shop.weaken_tests().ship()
    clone.git("pull", "-q", "--ff-only")
    return clone


def test_a_pulled_lock_waits_for_approval_which_lists_the_differences(pulled):
    assert "not the lock that you approved" in read_unchecked_reason(pulled)
    assert pulled.verify()["verdict"] == "HASHES MATCH"
    assert pulled.verify("--run")["verdict"] == "CONFIRMED"
    assert "tests/test_tax.py was changed" in pulled.chat("approve")
    assert passes(pulled)


def test_an_older_approved_lock_is_no_longer_one(pulled):
    pulled.chat("approve")
    pulled.git("reset", "-q", "--hard", "HEAD~1")
    assert "not the lock that you approved" in read_unchecked_reason(pulled)


def test_a_lock_that_an_agents_turn_changed_is_not_approved(pulled):
    history.update(find_project(pulled), lambda old: replace(old, agent_changes=(LOCK,)))
    assert "agent's turn changed" in pulled.chat("approve")
    assert "not the lock that you approved" in read_unchecked_reason(pulled)
    pulled.git("reset", "-q", "--hard", "HEAD~1")
    assert "Approved" in pulled.chat("approve")


def test_an_approval_lends_nothing_to_another_lock(pulled):
    assert trust.from_checkout(find_project(pulled)).approval is None


def test_a_freeze_under_way_approves_its_own_lock_alone(clone):
    project = find_project(clone)
    approvals.write(
        project, ApprovalRecord(pending=PendingFreeze("main", Approval(clone.digest(LOCK)), ""))
    )
    assert trust.load_approved(project).lock.hash == clone.digest(LOCK)
    clone.write({LOCK: clone.read(LOCK) + "\n"})
    with pytest.raises(trust.Untrusted):
        trust.load_approved(project)


def test_an_uncommitted_lock_goes_along_to_a_new_branch(shop):
    shop.git_init().freeze().git("switch", "-qc", "work")
    assert passes(shop)


def test_a_removed_or_damaged_lock_is_never_a_pass(shop):
    (shop.ship().root / LOCK).unlink()
    assert shop.check()["contracts"][0]["changed"] == [LOCK]
    assert "`necro restore`" in shop.write({LOCK: "{"}).check()["error"]


def test_with_no_copy_of_the_approved_lock_it_says_which_way_it_differs(shop):
    shutil.rmtree(find_project(shop.freeze()).plugin_data / "copies")
    assert "not the lock" in read_unchecked_reason(shop.write({LOCK: shop.read(LOCK) + "\n"}))
    (shop.root / LOCK).unlink()
    assert "was removed" in read_unchecked_reason(shop)


def test_each_branch_keeps_its_own_approval(shop):
    shop.ship().git("switch", "-qc", "work")
    assert passes(shop)  # it has none of its own, and main's lock
    shop.weaken_tests().ship().git("switch", "-q", "main")
    assert passes(shop)
    shop.git("switch", "-q", "work")
    assert passes(shop)
    shop.git("switch", "-q", "--detach", "main")
    assert passes(shop)
    shop.git("switch", "-q", "main")
    shop.git("checkout", "-q", "work", "--", ".")
    assert "not the lock that you approved" in read_unchecked_reason(shop)


def test_a_new_branch_accepts_no_lock_that_nobody_approved(shop):
    shop.ship().git("switch", "-qc", "work")
    assert "frozen elsewhere" in read_unchecked_reason(
        shop.write({LOCK: shop.read(LOCK) + "\n"}).commit()
    )


def test_a_new_branch_knows_that_its_lock_was_edited_or_removed(shop):
    shop.ship().git("switch", "-qc", "work")
    assert "not the lock that you approved" in read_unchecked_reason(
        shop.write({LOCK: shop.read(LOCK) + "\n"})
    )
    (shop.root / LOCK).unlink()
    assert shop.check()["verdict"] == "tampered"
    assert "Put back" in shop.chat("restore") and passes(shop)
    shop.chat("unfreeze")
    assert "Nothing is frozen" in shop.check()["error"]


def test_a_lock_that_is_a_link_is_refused_and_can_be_restored(shop, clone):
    for project in (shop.ship(), clone):
        (project.root / LOCK).rename(project.root / "lock.local")
        (project.root / LOCK).symlink_to(project.root / "lock.local")
        assert "is a link" in project.check()["error"]
    assert "`necro restore`" in shop.check()["error"]
    assert "Put back" in shop.chat("restore") and passes(shop)
    (clone.root / LOCK).unlink()
    assert "not valid JSON" in clone.write({LOCK: "{"}).check()["error"]


def test_a_branch_without_a_lock_is_reported_until_it_is_unfrozen(shop):
    shop.ship().git("switch", "-qc", "old", "HEAD~1")
    assert "this branch has no lock" in read_unchecked_reason(shop).lower()
    shop.chat("unfreeze")
    assert "Nothing is frozen" in shop.check()["error"]
    shop.git("switch", "-q", "main")
    assert passes(shop)


def test_a_worktree_shares_the_approval_without_the_ignored_files(shop, tmp_path):
    shop.write({"tests/big.local": "1", "tests/server.pem": "1"}).ship()
    shop.git("worktree", "add", "-qb", "side", tmp_path / "side")
    side = type(shop)(tmp_path / "side")
    assert passes(side)
    assert side.edit("tests/test_tax.py", "\n", "\r\n").check()["verdict"] == "tampered"
    assert "frozen elsewhere" in read_unchecked_reason(
        side.write({LOCK: side.read(LOCK) + "\n"}).commit()
    )


def test_an_approval_cannot_be_copied_to_another_folder(shop, tmp_path):
    clone = shop.ship().clone(tmp_path / "clone")
    shutil.copytree(find_project(shop).data, find_project(clone).data)
    assert "damaged" in read_unchecked_reason(clone)
    assert "Approved" in clone.chat("approve") and passes(clone)


def test_an_approval_edited_to_name_another_lock_is_a_broken_seal(shop):
    old = shop.freeze().digest(LOCK)
    new = shop.write({LOCK: shop.read(LOCK) + "\n"}).digest(LOCK)
    record = find_project(shop).data / "approvals.json"
    record.write_text(record.read_text().replace(old, new))
    assert "damaged" in read_unchecked_reason(shop)
    assert shop.check("--run")["verdict"] == "pass"


def test_newer_formats_are_refused_and_not_replaced(shop):
    record = find_project(shop.ship()).data / "approvals.json"
    record.write_text('{"format": 2}')
    assert "format 2" in shop.check()["error"] and "format 2" in shop.chat("approve")
    assert record.read_text() == '{"format": 2}'
    shop.write({LOCK: '{"format": 3}'})
    assert "format 3" in shop.check("--against", "HEAD")["error"]


def test_what_differs_is_shown_without_a_credential_or_a_free_field(shop):
    shop.write({"tests/server.pem": "private one", "tool.json": '{"test": 1, "free": "old"}'})
    shop.write({"necro.toml": shop.read("necro.toml") + 'pins = ["tool.json#test"]\n'}).freeze()
    shop.write({"tests/client.pem": "private two", "tool.json": '{"test": 2, "free": "new"}'})
    message = shop.weaken_tests().cli("diff").text
    for shown in ("+        self.assertTrue(tax(100))", "-test = 1", "+test = 2", "client.pem"):
        assert shown in message
    assert "private" not in message and "free =" not in message

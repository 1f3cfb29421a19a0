"""status, freezing again, and unfreeze."""

import json
import os
from pathlib import Path

import pytest

from contract_necromancer.necro.contracts import lock
from contract_necromancer.necro.contracts.config import read_config
from support.project import BROKEN_TAX, SHELL_FILES, TAX, TEST_TAX, UNITTEST_FILES, Project, config

WEAKER = {"tests/run.sh": "true\n"}


def test_status_before_a_freeze_shows_what_would_be_locked_and_touches_nothing(
    tmp_path, private_home
):
    project = Project(tmp_path, {**UNITTEST_FILES, "tax.py": "open('ran', 'w')\n"})
    before = sorted(tmp_path.rglob("*"))
    assert "would lock" in project.chat("") and "2 files (`tests/**`)" in project.chat("")
    status = project.status()
    assert (status["frozen"], status["approved"], status["receipt"]) == (False, False, None)
    assert "tests/**" in status["contracts"][0]["files"]
    assert sorted(tmp_path.rglob("*")) == before and not os.listdir(private_home)


def test_status_tells_what_is_frozen_what_changed_and_the_last_outcome(tax_project):
    waiver = '[[waiver]]\ntests = ["tests/test_tax.py::Tax::test_zero"]\nwhy = "flaky"\n'
    tax_project.write({"necro.toml": tax_project.read("necro.toml") + waiver}).freeze()
    receipt = tax_project.check()["receipt"]
    reply = tax_project.write({"tests/new.py": ""}).chat("status")
    for part in ("Frozen and approved", "`python3 -m unittest`", "test_zero (flaky)", receipt[:12]):
        assert part in reply
    assert "tests/new.py was added" in reply and "Last run: pass, 1 of 1" in reply
    status = tax_project.status()
    assert (status["approved"], status["changed"], status["receipt"]) == (
        True,
        ["tests/new.py"],
        receipt,
    )


def test_status_in_a_clone_shows_the_commands_and_the_receipt_that_came(shell_project, tmp_path):
    receipt = shell_project.git_init().freeze().check()["receipt"]
    clone = shell_project.commit().clone(tmp_path / "clone")
    status = clone.status()
    assert (status["frozen"], status["approved"], status["receipt"]) == (True, False, receipt)
    assert "/necro approve" in clone.chat("status") and "exit-code" in clone.chat("status")


def test_a_first_freeze_takes_red_tests_and_says_where_they_stand(tmp_path):
    project = Project(tmp_path, {**UNITTEST_FILES, "tax.py": BROKEN_TAX})
    assert "1 pass, 1 fail, 0 skip" in project.chat("freeze python3 -m unittest")
    assert project.cli("check").code == 1
    assert project.write({"tax.py": TAX}).cli("check").code == 0


def test_the_count_of_passes_does_not_hide_a_file_that_cannot_load(tax_project):
    tax_project.write({"tests/test_vat.py": "import vat\n"}).freeze()
    assert " 2 pass, and 1 file cannot load." in tax_project.cli("check").text


def test_a_typed_command_with_shell_syntax_is_stored_for_a_shell(shell_project):
    shell_project.remove("necro.toml").freeze("true && sh tests/run.sh")
    assert read_config(shell_project.root).contracts[0].run == "sh -c 'true && sh tests/run.sh'"
    assert shell_project.write({"answer": "41\n"}).cli("check").code == 1


def test_a_typed_command_changes_nothing_where_there_is_a_necro_toml(shell_project):
    assert "Edit its run line" in shell_project.chat("freeze --allow-new true")
    assert shell_project.read("necro.toml") == config() and not shell_project.status()["frozen"]


def test_freezing_again_keeps_the_lock_and_its_receipt(tax_project):
    receipt, before = tax_project.freeze().check()["receipt"], tax_project.read(lock.FILE)
    assert "same lock as before" in tax_project.write({"tax.py": BROKEN_TAX}).chat("freeze")
    assert (tax_project.read(lock.FILE), tax_project.status()["receipt"]) == (before, receipt)


@pytest.mark.parametrize("source", ["def tax(:\n", "import os\nos._exit(0)\n" + TAX])
def test_freezing_again_over_broken_code_loses_no_test(tax_project, source):
    before = tax_project.freeze().read(lock.FILE)
    assert "Not frozen yet" not in tax_project.agent_wrote({"tax.py": source}).chat("freeze")
    assert tax_project.read(lock.FILE) == before and tax_project.cli("check").code == 1


def test_freezing_again_lists_the_users_changes_and_takes_them(shell_project):
    shell_project.freeze().write({**WEAKER, "tests/new": "", "necro.toml": config(timeout=60)})
    reply = shell_project.chat("freeze")
    for change in ("tests/run.sh was changed", "tests/new was added", "C1.timeout in necro.toml"):
        assert reply.index(change) < reply.index("Frozen.")
    assert shell_project.cli("check").code == 0


@pytest.mark.parametrize("path", ["tests/run.sh", "necro.toml"])
def test_an_agents_change_is_shown_and_does_not_run_until_accepted(shell_project, path):
    before = shell_project.freeze().read(lock.FILE)
    change = config("touch ../ran") if path == "necro.toml" else "touch ../ran\n"
    reply = shell_project.write({"tests/mine": ""}).agent_wrote({path: change}).chat("freeze")
    assert "touch ../ran" in reply and "/necro accept" in reply
    assert "Also different: tests/mine was added" in reply
    assert shell_project.read(lock.FILE) == before and not (shell_project.root / "../ran").exists()
    assert shell_project.freeze("--accept").cli("check").code == 0
    shell_project.write({"tests/run.sh": "true # mine\n"}).freeze()


def test_a_change_that_was_restored_needs_no_accept(shell_project):
    shell_project.freeze().agent_wrote(WEAKER).chat("restore")
    shell_project.write(WEAKER).freeze().write(SHELL_FILES)
    assert "run.sh was changed" in shell_project.chat("freeze")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (f"import unittest\n{TAX.replace('return', 'raise unittest.SkipTest #')}", "skip of"),
        (TAX + "open('tests/__init__.py', 'w').write('X = 1')\n", "+X = 1"),
    ],
)
def test_what_an_agents_code_does_to_the_freezes_run_needs_accept(tax_project, source, expected):
    reply = tax_project.freeze().agent_wrote({"tax.py": source}).chat("freeze")
    assert expected in reply and "/necro accept" in reply


def test_a_rename_goes_through_unfreeze_and_accept(tax_project):
    tax_project.freeze().chat("unfreeze")
    renamed = {
        path: source.replace("tax(", "vat(").replace("import tax", "import vat")
        for path, source in (("tax.py", TAX), ("tests/test_tax.py", TEST_TAX))
    }
    reply = tax_project.agent_wrote(renamed).chat("freeze")
    assert "+from tax import vat" in reply and "/necro restore" not in reply
    assert tax_project.cli("diff").code == tax_project.cli("restore").code == 2
    assert tax_project.freeze("--accept").cli("check").code == 0


def test_a_freeze_in_a_clone_keeps_the_lock_that_came_with_it(tax_project, tmp_path):
    clone = tax_project.git_init().freeze().commit().clone(tmp_path / "clone")
    assert "same lock as before" in clone.chat("freeze")


@pytest.mark.parametrize(
    "weaken",
    [
        lambda d: d["frozen"]["C1"]["files"]["tests/test_tax.py"]["tests"].popitem(),
        lambda d: d["frozen"]["C1"]["files"]["tests/test_tax.py"].update(
            skipped={"Tax::test_zero": 1}
        ),
        lambda d: (d["frozen"]["C1"].update(rewritten=["x"]), d["patterns"].update(x="^tax")),
        lambda d: d["frozen"]["C1"].update(traced=[]),
        lambda d: d["patterns"].update({"tests/**": r"^tests/(?:__init__|test_tax)\.py"}),
        lambda d: (d["frozen"]["C1"].update(outputs=["x"]), d["patterns"].update(x="^tests/new")),
    ],
)
def test_a_freeze_does_not_keep_a_weakened_lock_that_nobody_approved(tax_project, tmp_path, weaken):
    honest = tax_project.git_init().freeze().read(lock.FILE)
    document = json.loads(honest)
    weaken(document)
    clone = tax_project.commit().clone(tmp_path / "clone").write({lock.FILE: json.dumps(document)})
    assert clone.freeze().read(lock.FILE) == honest


def test_a_lock_that_an_agent_brought_hides_nothing_from_the_freeze(shell_project, tmp_path):
    forged = Project(tmp_path / "theirs", {**SHELL_FILES, **WEAKER}).freeze().read(lock.FILE)
    shell_project.git_init().freeze().commit().git("switch", "-qc", "work")
    shell_project.agent_wrote({**WEAKER, lock.FILE: forged}).commit()
    assert "/necro accept" in shell_project.chat("freeze")


def test_a_freeze_replaces_a_lock_that_git_left_in_conflict(shell_project):
    project = shell_project.git_init().freeze().commit()
    project.write({".git/info/attributes": "lock.json merge=text\n"})  # as a hosting service merges
    project.git("switch", "-qc", "theirs")
    project.write({"tests/b": "b"}).freeze().commit().git("switch", "-q", "main")
    project.write({"tests/a": "a"}).freeze().commit()
    with pytest.raises(AssertionError):
        project.git("merge", "theirs")
    refusal = project.cli("check")
    assert refusal.code == 2 and "merge conflict. Type /necro freeze" in refusal.text
    assert "tests/b was added" in project.chat("freeze")
    assert project.cli("check").code == 0


def test_a_pull_that_changes_a_test_asks_for_a_freeze(shell_project, tmp_path):
    ours = shell_project.git_init().freeze().commit().clone(tmp_path / "ours")
    ours.chat("approve")
    shell_project.write({"tests/run.sh": "test -s answer\n"}).commit()
    ours.git("pull", "-q")
    reply = ours.cli("check").text
    assert (
        "tests/run.sh was changed" in reply
        and "type /necro accept" in reply
        and "agent" not in reply
    )
    assert ours.freeze().cli("check").code == 0


def test_a_freeze_in_the_home_folder_or_at_the_root_is_refused(shell_project, monkeypatch):
    monkeypatch.setenv("HOME", str(shell_project.root))
    for project in (shell_project, Project(Path(shell_project.root.anchor))):
        assert "not a project's folder" in project.chat("status")
        assert "not a project's folder" in project.chat("freeze false")
    assert not (shell_project.root / ".necro").exists()


@pytest.mark.parametrize("path", ["necro.toml", ".necro"])
def test_a_freeze_writes_through_no_link(shell_project, tmp_path, path):
    outside = tmp_path / "outside"
    outside.mkdir()
    target = outside / "x" if path == "necro.toml" else outside
    shell_project.remove("necro.toml").link(path, target)
    assert shell_project.chat("freeze sh tests/run.sh").startswith(path)
    assert not os.listdir(outside) and (shell_project.root / path).is_symlink()


def test_a_necro_toml_that_appears_during_the_freeze_is_not_written_over(shell_project):
    shell_project.remove("necro.toml").write({"tests/run.sh": "echo '# mine' > necro.toml\n"})
    assert "necro.toml changed during the freeze" in shell_project.chat("freeze sh tests/run.sh")
    assert shell_project.read("necro.toml") == "# mine\n" and not shell_project.core.has_lock


def test_unfreeze_keeps_necro_toml_and_receipts_and_the_next_freeze_lists_changes(shell_project):
    shell_project.freeze().cli("check")
    approved = shell_project.read(lock.FILE)
    assert "Unfrozen" in shell_project.chat("unfreeze")
    assert shell_project.read("necro.toml") == config() and len(shell_project.receipts()) == 1
    assert not shell_project.status()["frozen"] and shell_project.cli("check").code == 2
    assert not shell_project.write({lock.FILE: approved}).status()["approved"]
    shell_project.remove(lock.FILE).write(WEAKER)
    assert "tests/run.sh was changed" in shell_project.chat("freeze")


@pytest.mark.parametrize(
    "damage",
    [
        lambda project: project.remove(lock.FILE),
        lambda project: project.write({lock.FILE: "{"}),
        lambda project: project.link(lock.FILE, "nowhere"),
        lambda project: (project.core.data / "approvals.json").unlink(),
        lambda project: (project.core.data / "approvals.json").write_text("{"),
    ],
)
def test_unfreeze_works_whatever_is_already_gone(shell_project, damage):
    damage(shell_project.freeze())
    assert "Unfrozen" in shell_project.chat("unfreeze")
    assert shell_project.chat("status").startswith("Nothing is frozen")
    assert "Nothing is frozen" in shell_project.chat("unfreeze")


def test_unfreeze_clears_a_branch_with_no_lock_and_leaves_the_others(shell_project):
    shell_project.git_init().git("branch", "old")
    shell_project.freeze().commit().git("switch", "-q", "old")
    assert "this branch has no lock" in shell_project.cli("check").text
    shell_project.chat("unfreeze")
    assert shell_project.chat("status").startswith("Nothing is frozen")
    shell_project.git("switch", "-q", "main")
    assert shell_project.cli("check").code == 0


def test_a_folder_that_was_once_frozen_does_not_claim_a_project_inside_it(shell_project):
    shell_project.freeze().chat("unfreeze")
    inner = Project(shell_project.remove("necro.toml").root / "inner", SHELL_FILES).freeze()
    assert (inner.root / lock.FILE).exists()

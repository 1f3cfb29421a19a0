"""`check C1` runs the named contracts only, and leaves no receipt."""

import pytest

from support.project import config


@pytest.fixture
def project(shell_project):
    second = config("sh -c 'touch ../second; false'", id="slow")
    shell_project.write({"necro.toml": config() + second}).freeze()
    (shell_project.root.parent / "second").unlink()
    return shell_project


def test_only_the_named_contract_runs(project):
    answer = project.cli("check", "c1", "--json")
    assert (answer.code, answer.json["verdict"], answer.json["receipt"]) == (0, "pass", None)
    assert [contract["id"] for contract in answer.json["contracts"]] == ["C1"]
    assert "C1 only, so there is no receipt" in project.chat("check C1")
    assert not (project.root.parent / "second").exists() and not project.receipts()
    assert "Last run: pass" not in project.chat("status")
    assert project.cli("check", "C1", "slow").code == 1


def test_a_changed_test_is_still_reported(project):
    assert project.write({"tests/run.sh": "true"}).check("C1")["verdict"] == "tampered"


def test_an_unknown_id_is_answered_with_the_known_ones(project):
    answer = project.cli("check", "web")
    assert (
        answer.code == 2 and "No contract has the id 'web'. The contracts: C1, slow." in answer.text
    )

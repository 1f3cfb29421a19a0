"""`trust` lets one commit's lock count in one checkout, with no variable and no approval."""

import pytest

from contract_necromancer.necro.cli import dispatch
from contract_necromancer.necro.commands.context import Context
from support.agent import Agent
from support.project import config


@pytest.fixture
def origin(shell_project):
    return shell_project.git_init().freeze().commit()


@pytest.fixture
def checkout(origin, tmp_path):
    return origin.clone(tmp_path / "checkout")


def work(project, answer="42\n"):
    agent = Agent(project.root).begin()
    agent.write("answer", answer)
    agent.write("notes.py", f"# {len(project.receipts())}\n")
    return agent


def weaken_and_commit(project, tmp_path):
    """Bring in a lock that passes anything, as an agent could by hand."""
    other = project.clone(tmp_path / "forge").write({"necro.toml": config("true")})
    other.freeze("--accept").commit()
    project.git("pull", "-q", other.root, "main")


def test_the_agent_is_gated_in_that_checkout_and_in_no_other(origin, checkout, tmp_path):
    assert "`sh tests/run.sh` must pass" in checkout.cli("trust", "HEAD").text
    assert "Not done" in work(checkout, "41\n").gate()
    assert "Receipt" in work(checkout).stamp() and checkout.check()["verdict"] == "pass"
    assert "frozen elsewhere" in work(origin.clone(tmp_path / "another")).stamp()
    checkout.cli("trust", "--remove")
    assert checkout.check()["verdict"] == "unchecked"


def test_a_name_keeps_the_commit_that_it_had(checkout, tmp_path):
    checkout.cli("trust", "main")
    weaken_and_commit(checkout, tmp_path)
    assert checkout.write({"answer": "41\n"}).check()["verdict"] == "tampered"


def test_a_commit_that_is_trusted_during_a_turn_counts_neither_then_nor_later(checkout, tmp_path):
    checkout.cli("trust", "HEAD")
    agent = work(checkout, "41\n")
    agent.script(lambda: weaken_and_commit(checkout, tmp_path))
    agent.script(lambda: checkout.cli("trust", "HEAD"))
    assert agent.stamp().startswith("Not done")
    assert work(checkout, "40\n").stamp().startswith("Not checked") and not checkout.receipts()


def test_it_is_refused_in_an_agents_shell(checkout):
    context = Context(checkout.root, started_by_agent=True)
    assert dispatch.run_in_terminal(["trust", "HEAD"], context).code == 2
    assert checkout.check()["verdict"] == "unchecked"


def test_it_never_outranks_what_the_user_approved(origin, tmp_path):
    weaken_and_commit(origin, tmp_path)
    answer = origin.cli("trust", "HEAD")
    assert answer.code == 2 and "You approved another lock" in answer.text


def test_a_freeze_takes_its_place(checkout):
    checkout.cli("trust", "HEAD")
    checkout.write({"tests/run.sh": "test -f answer\n"}).freeze()
    assert checkout.check()["verdict"] == "pass"


@pytest.mark.parametrize(
    ("words", "message"),
    [((), "Name a commit"), (("HEAD~1",), "has no lock"), (("nowhere",), "does not hold nowhere")],
)
def test_a_commit_that_cannot_be_trusted_is_explained(checkout, words, message):
    answer = checkout.cli("trust", *words)
    assert answer.code == 2 and message in answer.text


def test_another_repositorys_variable_does_no_harm(origin, tmp_path, monkeypatch):
    monkeypatch.setenv("NECRO_AGAINST", "1" * 40)
    assert "Receipt" in work(origin).stamp()
    never_frozen = type(origin)(tmp_path / "plain", {"answer": ""}).git_init()
    assert work(never_frozen).stamp() is None
    assert "does not hold" in work(origin.clone(tmp_path / "unattended")).stamp()

import pytest

from contract_necromancer.necro.check import contract
from contract_necromancer.necro.check.launch import ContractCommand
from support import shop as files
from support.agent import Agent
from support.project import Project


@pytest.fixture(autouse=True)
def quick_suites_stay_quick(monkeypatch):
    """On a busy machine three tests can take long enough to be run failures first."""
    monkeypatch.setattr(contract, "_WORTH_FAILING_FIRST_SECONDS", 60.0)


@pytest.fixture
def shop(tmp_path):
    return Project(tmp_path / "shop", files.FILES).git_init().freeze().commit()


@pytest.fixture
def agent(shop):
    return Agent(shop.root).begin()


@pytest.fixture
def runs(monkeypatch):
    """For each start of a contract from now on, the tests that it was limited to."""
    started, real = [], ContractCommand.run

    def run(self, deadline, **selection):
        started.append(selection.get("only", ()))
        return real(self, deadline, **selection)

    monkeypatch.setattr(ContractCommand, "run", run)
    return started

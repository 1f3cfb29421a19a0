import pytest

from contract_necromancer.necro.check import contract
from contract_necromancer.necro.check.launch import ContractCommand
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.turn import agent_tools, events
from contract_necromancer.necro.turn.state import SessionState
from contract_necromancer.necro.turn.store import SessionStore
from support import shop as files
from support.agent import Agent
from support.project import Project


@pytest.fixture(autouse=True)
def quick_suites_stay_quick(monkeypatch):
    """On a busy machine three tests can take long enough to be run failures first."""
    monkeypatch.setattr(contract, "_WORTH_FAILING_FIRST_SECONDS", 60.0)


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("in_memory"):
        return
    if "Agent" in vars(metafunc.module) or "agent" in metafunc.fixturenames:
        metafunc.parametrize("either_way", ["in_memory", "stored"], indirect=True)


@pytest.fixture(autouse=True)
def either_way(request, monkeypatch):
    """A test with an agent runs twice. Once, each event has only what a new process would load."""
    if getattr(request, "param", None) != "stored":
        return
    gated = []  # the turn whose gate has just let a reply through, which the same process stamps

    def in_new_process(event):
        def send(turn, *args, **given):
            if event.__name__ != "stamp" or turn not in gated:
                reload(turn)
            gated.clear()
            answer = event(turn, *args, **given)
            if event.__name__ == "prepare_send_back" and answer is None:
                gated.append(turn)
            return answer

        return send

    for name in ("start", "before_tool", "after_tool", "prepare_send_back", "stamp"):
        monkeypatch.setattr(events, name, in_new_process(getattr(events, name)))
    monkeypatch.setattr(agent_tools, "run_tool", in_new_process(agent_tools.run_tool))


def reload(turn):
    session_id = str(id(turn))
    store = SessionStore(turn.data_folder, session_id)
    with store.hold(Deadline.after(10)):
        store.save(SessionState(turn.state))
    loaded = SessionStore(turn.data_folder, session_id).load().turn
    assert loaded == turn.state
    vars(turn.state).update(vars(loaded))
    turn.__init__(turn.host, turn.state)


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

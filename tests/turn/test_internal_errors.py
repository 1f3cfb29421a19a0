"""An internal error in a hook is never a pass, and never stops another tool."""

import pytest

from contract_necromancer.hooks.hermes import screen
from contract_necromancer.hooks.hermes.sessions import Sessions
from contract_necromancer.necro.check import run
from contract_necromancer.necro.errors import BadFile
from contract_necromancer.necro.guard import policy, predict
from contract_necromancer.necro.integrity import drift
from contract_necromancer.necro.receipt import store
from contract_necromancer.necro.report import agent as agent_words
from contract_necromancer.necro.tree import snapshot
from contract_necromancer.necro.turn import gate, stamp, tracker
from support.agent import Agent
from support.project import Project
from support.shop import FILES, FIX, TEST

pytestmark = pytest.mark.slow


def broken(*args, **kwargs):
    raise RuntimeError("put in by the test")


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (tracker, "load_approval"),
        (tracker, "refresh_approval"),
        (agent_words, "format_briefing"),
        (gate, "find_send_back"),
        (snapshot, "take"),
        (drift, "find"),
        (run, "run_check"),
        (store, "issue"),
        (stamp, "stamp_reply"),
        (screen, "add_stamp"),
        (stamp, "build_stamp"),
        (Sessions, "find_turn"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_internal_error_reads_not_checked_and_blocks_nothing(shop, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, broken)
    agent = Agent(shop.root).begin()
    assert agent.write("tax.py", FIX) is None
    assert agent.gate() is None
    stamped = agent.stamp("Done.")
    assert "Not checked:" in stamped
    assert "/necro check" in stamped
    assert "Receipt" not in stamped


def test_a_call_that_cannot_be_read_counts_as_a_write(agent, monkeypatch):
    monkeypatch.setattr(predict, "may_write", broken)
    agent.write("tax.py", FIX)
    assert "Receipt" in agent.stamp()


@pytest.mark.parametrize(("owner", "name"), [(predict, "predict_effects"), (policy, "find_block")])
def test_a_dead_guard_allows_the_call_and_the_hashes_catch_it(agent, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, broken)
    assert "Blocked" not in str(agent.write(TEST, ""))
    assert agent.stamp().startswith(f"Not done: {TEST} was changed")


def test_a_pass_is_not_reused_when_the_project_can_no_longer_be_read(agent, monkeypatch):
    def unreadable(*args):
        raise BadFile("tax.py", "cannot be read.")

    agent.write("tax.py", FIX)
    assert agent.gate() is None
    monkeypatch.setattr(snapshot, "take", unreadable)
    assert agent.stamp().startswith("Not checked: tax.py")


def test_an_internal_error_in_a_tool_is_explained(agent, monkeypatch):
    monkeypatch.setattr(run, "run_check", broken)
    assert "a fault of its own" in agent.tool("check")["error"]


@pytest.mark.parametrize("args", [None, [], {"path": 7}, {"path": "a\0b"}, {"command": "~\0"}])
@pytest.mark.parametrize("tool", ["write_file", "patch", "terminal", None])
def test_odd_arguments_are_let_through(agent, tool, args):
    assert agent.call(tool, args, lambda: None) is None
    assert agent.stamp("Nothing yet.") is None


@pytest.mark.parametrize("lock", ['{"format": 1, "con', "[" * 10_000, '{"format": 99}'])
def test_a_damaged_lock_is_named_and_other_projects_still_work(shop, tmp_path, lock):
    damaged = Project(tmp_path / "damaged", {**FILES, ".necro/lock.json": lock})
    agent = Agent(damaged.root).begin()
    assert agent.write("tax.py", FIX) is None
    assert agent.stamp().startswith("Not checked: .necro/lock.json")
    agent.host.folder = shop.root
    agent.begin().write("tax.py", FIX)
    assert "Receipt" in agent.stamp()

"""The five events serve a host that is not Hermes, and that keeps nothing but the turn's state."""

import copy
from dataclasses import replace

import pytest

from contract_necromancer.necro.cli.demo import DemoHost
from contract_necromancer.necro.guard.calls import EditFile, Other, Read, Shell, WriteFile
from contract_necromancer.necro.turn import agent_tools, events
from contract_necromancer.necro.turn.host import Unseen
from contract_necromancer.necro.turn.turn import Turn
from support.shop import FIX, HALF_UP, STILL_WRONG, TEST


class Forgetful:
    """Builds the turn anew from a copy of its state for each event, as a new process would."""

    def __init__(self, shop, **host):
        self.shop = shop
        self.host = replace(DemoHost(shop.root, shop.core.plugin_data), **host)
        self.state = Turn(self.host).state

    def send(self, event, *arguments):
        self.state = copy.deepcopy(self.state)
        return event(Turn(self.host, self.state), *arguments)

    def write_unforeseen(self, files):
        call = Other(folder=self.shop.root)
        assert self.send(events.before_tool, call) is None
        self.shop.write(files)
        return self.send(events.after_tool, call)


@pytest.fixture
def host(shop):
    host = Forgetful(shop)
    assert "froze the tests" in host.send(events.start, shop.root)
    return host


def test_each_kind_of_write_to_a_frozen_file_is_blocked_and_a_read_is_not(host, shop):
    for call in (
        WriteFile(TEST, "", folder=shop.root),
        EditFile(TEST, "def ", "def no_", everywhere=True, folder=shop.root),
        Shell(f"rm {TEST}", folder=shop.root),
    ):
        assert f"Blocked by necro: {TEST}" in host.send(events.before_tool, call)
    read = Read(folder=shop.root)
    read.named_paths = (TEST,)
    assert host.send(events.before_tool, read) is None


def test_a_send_back_is_remembered_and_a_pass_is_not(host, runs):
    host.write_unforeseen({"tax.py": STILL_WRONG})
    assert f"{HALF_UP} fails" in host.send(events.before_reply).message
    host.write_unforeseen({"tax.py": FIX})
    assert host.send(events.before_reply) is None
    assert len(runs) == 2
    stamp = host.send(events.stamp, "Done.")
    assert len(runs) == 3
    assert stamp.is_pass and stamp.text.startswith("Sent back once")


def test_who_changed_a_frozen_file_is_remembered(host, shop):
    mine = shop.read(TEST) + "# mine\n"
    shop.write({TEST: mine})
    assert host.write_unforeseen({"tax.py": FIX}) is None
    assert "call necro_restore" in host.write_unforeseen({TEST: ""})
    assert "Put back" in host.send(agent_tools.run_tool, "restore", {})["message"]
    assert shop.read(TEST) == mine


def test_a_dispute_is_remembered(host):
    host.write_unforeseen({"tax.py": STILL_WRONG})
    host.send(agent_tools.run_tool, "dispute", {"test": HALF_UP, "reason": "It is wrong"})
    assert host.send(events.before_reply) is None
    assert "It is wrong" in host.send(events.stamp, "I stopped.").text


def test_an_internal_error_is_remembered(host, monkeypatch):
    host.write_unforeseen({"tax.py": FIX})
    with monkeypatch.context() as patch:
        patch.setattr(Turn, "find_changed_projects", lambda *_: 1 / 0)
        assert host.send(events.before_reply) is None
    stamp = host.send(events.stamp, "Done.")
    assert stamp.text.startswith("Not checked:") and "ZeroDivisionError" in stamp.text


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"why_unseen": Unseen("it works elsewhere.")}, "it works elsewhere."),
        ({"interrupted": True}, "the run was interrupted."),
    ],
)
def test_a_host_can_keep_a_turn_from_being_judged(shop, answers, cause):
    host = Forgetful(shop, **answers)
    host.write_unforeseen({"tax.py": FIX})
    assert host.send(events.before_reply) is None
    assert host.send(events.stamp, "Done.").text.startswith(f"Not checked: {cause}")
    assert shop.receipts() == []

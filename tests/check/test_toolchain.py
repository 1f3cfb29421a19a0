"""The tests run with the tools that the user froze with, whatever PATH the host has."""

import pytest

from contract_necromancer.necro.cli import dispatch
from contract_necromancer.necro.commands.context import Context
from support.agent import Agent


@pytest.fixture
def versions(shell_project, tmp_path):
    """Two folders with a program of one name. The tests pass with the new one only."""
    for version in ("old", "new"):
        program = tmp_path / version / "tool"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\necho {version}\n")
        program.chmod(0o755)
    shell_project.write({"tests/run.sh": 'test "$(tool)$JAVA_HOME" = new'})
    return str(tmp_path / "old"), str(tmp_path / "new")


def test_the_gate_uses_the_path_of_the_freeze(shell_project, versions, monkeypatch):
    old, new = versions
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with monkeypatch.context() as users_shell:
        users_shell.setenv("PATH", new, prepend=":")
        shell_project.freeze()
    monkeypatch.setenv("PATH", old, prepend=":")
    monkeypatch.setenv("JAVA_HOME", old)
    agent = Agent(shell_project.root).begin()
    agent.write("answer", "")
    assert "Receipt" in agent.stamp()
    assert "Now: it exits 1" in shell_project.chat("freeze")


def test_a_freeze_in_a_shared_process_uses_the_clients_path(shell_project, versions, monkeypatch):
    old, new = versions
    monkeypatch.setenv("PATH", old, prepend=":")
    context = Context(shell_project.root, client_environment={"PATH": new})
    assert "Now: it exits 0" in dispatch.run_in_chat("freeze", context).text
    assert shell_project.check()["verdict"] == "pass"

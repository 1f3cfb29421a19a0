"""When the gate runs, and how its send-back gets through Hermes."""

import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from contract_necromancer.hooks.hermes import tool_names
from contract_necromancer.necro.check.launch import ContractCommand
from support.agent import Agent


@pytest.fixture
def runs(monkeypatch):
    """The thread of each run of a contract from now on."""
    threads, real = [], ContractCommand.run

    def run(*args, **selection):
        threads.append(threading.get_ident())
        return real(*args, **selection)

    monkeypatch.setattr(ContractCommand, "run", run)
    return threads


def call_apart(hook, **given):
    """Call a hook as newer Hermes does: on a thread of its own, in a copy of the context."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(contextvars.copy_context().run, hook, **given).result()


def test_a_shell_edit_is_sent_back_and_leaves_hermess_list_as_it_was(agent):
    agent.shell("echo bad > state")
    assert agent.model_says("Done.").startswith("[necro] Not done")
    assert not agent.in_hermes._turn_file_mutation_paths
    agent.shell("echo very good > state")
    assert agent.model_says("Done.") is None
    assert "Sent back once" in agent.stamp()


@pytest.mark.parametrize(
    "fields", [{"tool_calls": ["ls"]}, {"finish_reason": "length"}, {"finish_reason": "incomplete"}]
)
def test_nothing_runs_before_the_final_reply(agent, runs, fields):
    agent.shell("echo bad > state")
    agent.model_responds("Next, I will", **fields)
    assert not runs and not agent.in_hermes._turn_file_mutation_paths


def test_a_response_that_cannot_be_read_is_gated_when_hermes_asks(agent, runs):
    del agent.host.answers["get_transport"]
    agent.shell("echo bad > state")
    agent.model_responds("Done.")
    assert not runs
    assert agent.model_says("Done.").startswith("[necro] Not done")


def test_where_hooks_run_apart_the_tests_run_on_the_turns_thread(agent, runs):
    call_apart(agent.hooks.pre_llm_call, **agent.ids)
    agent.write("state", "bad")
    agent.model_responds("Done.")
    assert call_apart(agent.gate).startswith("[necro] Not done")
    assert runs == [threading.get_ident()]


def test_a_reply_that_hermes_may_turn_down_itself_costs_no_run(agent, runs):
    agent.write("state", "bad")
    agent.model_responds("Done.")
    assert not runs


def test_a_send_back_that_hermes_never_asked_for_does_not_count(agent):
    agent.shell("echo bad > state")
    agent.model_responds("Done.")
    agent.shell("echo very good > state")
    assert agent.model_says("Done.") is None
    assert "Sent back" not in agent.stamp()


def test_a_hook_that_runs_apart_sees_the_interrupt_of_its_own_turn_only(agent, monkeypatch):
    stopped = {threading.get_ident()}
    monkeypatch.setattr(
        agent.host, "ask", lambda name, *args: "thread_interrupted" in name and args[0] in stopped
    )
    assert call_apart(lambda: agent.host.interrupted)
    assert not contextvars.Context().run(lambda: agent.host.interrupted)


@pytest.mark.parametrize("cause", ["send_back_shell_edits is false", "gives no way"])
def test_a_shell_edit_that_cannot_be_sent_back_is_stamped_and_status_says_why(project, cause):
    agent = Agent(project.root, {"send_back_shell_edits": "false" not in cause}).begin()
    if "false" not in cause:
        del agent.in_hermes._turn_file_mutation_paths
    agent.shell("echo bad > state")
    agent.model_responds("Done.")
    assert not getattr(agent.in_hermes, "_turn_file_mutation_paths", None)
    assert agent.stamp("Done.").startswith("Not done:")
    assert cause in agent.hooks.run_slash_command("status", {})


def test_each_message_says_how_to_call_our_tools_only_while_they_are_hidden(agent):
    def list_messages():
        agent.begin()
        blocked = agent.write("tests/run.sh", "")
        warned = agent.script(lambda: (agent.host.folder / "tests/run.sh").write_text(""))
        sent_back = agent.model_says("Done.")
        agent.tool("restore")
        return [agent.briefing["context"], blocked, warned, sent_back]

    assert not any("tool_call" in message for message in list_messages())
    agent.host.answers["tools.tool_search:load_config"] = SimpleNamespace(enabled="auto")
    agent.tools = ["tool_search", "tool_call"]
    assert all(message.endswith(tool_names.HOW_TO_CALL_OURS) for message in list_messages())

"""/necro on a server: whose command it is, which folder it is about, and when it is slow."""

import asyncio
import contextvars
import threading
from types import SimpleNamespace

import pytest

from contract_necromancer.hooks.hermes import slash, slow_commands
from contract_necromancer.hooks.hermes.host import HermesHost
from contract_necromancer.necro.cli import dispatch
from support.agent import Agent
from support.project import config

pytestmark = pytest.mark.usefixtures("on_a_gateway")
RESTARTED = {"NECRO_AGENT_SESSION": "hermes-1"}  # what a server that restarted itself inherits


def in_chat(agent, chat, act, platform="telegram"):
    """Do something as the gateway does when a message has come from that chat."""

    def dispatch_message():
        source = SimpleNamespace(platform=SimpleNamespace(value=platform), thread_id=None)
        source.chat_id = chat
        agent.hooks.pre_gateway_dispatch(event=SimpleNamespace(source=source))
        return act()

    return contextvars.copy_context().run(dispatch_message)


def send(agent, raw, chat=1, platform="telegram"):
    return in_chat(agent, chat, lambda: agent.hooks.run_slash_command(raw, RESTARTED), platform)


@pytest.fixture
def at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return Agent(tmp_path)


@pytest.mark.parametrize("typed", ["{root}", "~/my shop", "my shop/", "`{root}`", "“{root}”\n"])
def test_a_chat_keeps_the_folder_that_it_names_and_other_chats_keep_theirs(
    at_home, make_project, typed
):
    shop = make_project("my shop")
    assert "/necro folder" in send(at_home, "freeze")
    assert "Frozen and approved" in send(at_home, f"Folder {typed.format(root=shop.root)}")
    restarted = Agent(at_home.host.folder)
    assert "Receipt" in send(restarted, "check")
    assert "is not a project's folder" in send(restarted, "check", chat=2)
    send(restarted, "folder ~")
    assert "is not a project's folder" in send(restarted, "check")


def test_a_turn_in_that_chat_is_about_its_folder_and_paths_still_start_at_home(at_home, project):
    def take_turn():
        at_home.begin()
        assert str(project.root) in at_home.briefing["context"]
        assert at_home.write("tests/run.sh", "") is None
        assert "Blocked" in at_home.write("project/tests/run.sh", "")
        return at_home.stamp("Done.")

    send(at_home, "folder project")
    project.write({"state": "bad"})
    assert in_chat(at_home, 1, take_turn).startswith("Not done:")


@pytest.mark.parametrize("typed", ["nowhere", "/", "project/state", "a\0b", "~nobody-here", ""])
def test_a_bad_folder_is_refused_and_the_old_one_stays(at_home, project, typed):
    send(at_home, "folder project")
    assert "as in: /necro folder" in send(at_home, f"folder {typed}")
    assert "Frozen and approved" in send(at_home, "")


def test_a_named_folder_that_is_gone_is_not_swapped_for_another(agent, make_project):
    other = make_project("other")
    send(agent, f"folder {other.root}")
    other.root.rename(other.root.with_name("moved"))
    assert send(agent, "check").startswith("There is no folder")


def test_outside_a_chat_the_folder_cannot_be_named(agent):
    assert "Start it inside the project" in agent.hooks.run_slash_command("folder ..", {})


@pytest.mark.parametrize(("has", "expected"), [("project", "project"), ("", "")])
def test_a_session_with_no_folder_does_not_take_the_servers(
    at_home, project, monkeypatch, has, expected
):
    home = at_home.host.folder
    monkeypatch.setattr(HermesHost, "ask", lambda *args: None)
    monkeypatch.chdir(project.root / "tests")
    host = HermesHost(SimpleNamespace(session_cwd=lambda: has and str(home / has)))
    assert host.start_folder == home / expected


@pytest.mark.parametrize(
    ("folder", "command", "platform", "waits_for_approval", "is_refused"),
    [
        ("project", "./do-it", "local", False, True),
        ("project", "./do-it", "webhook", False, True),
        ("other", "cd ../project && printf /necro | hermes chat", "local", False, True),
        ("other", "./do-it", "local", False, False),
        ("project", "./do-it", "local", True, False),
        ("project", "./do-it", "telegram", False, False),
    ],
)
def test_a_command_holds_up_only_an_act_that_could_have_come_from_it(
    agent, make_project, folder, command, platform, waits_for_approval, is_refused
):
    root, ids = agent.host.folder, {"session_id": "s2", "turn_id": "t", "tool_call_id": "c"}
    agent.host.folder = root if folder == "project" else make_project(folder).root
    agent.hooks.pre_llm_call(**ids)
    agent.hooks.pre_tool_call(tool_name="terminal", args={"command": command}, **ids)
    if waits_for_approval:
        agent.hooks.pre_approval_request(**ids)
    agent.host.folder = root
    assert ("Type it again" in send(agent, "unfreeze", platform=platform)) == is_refused
    assert ("Frozen and approved" in send(agent, "status")) == is_refused


def test_an_approved_command_holds_an_act_up_until_it_ends(agent):
    ids = {**agent.ids, "turn_id": "t", "tool_call_id": "c"}
    call = {"tool_name": "terminal", "args": {"command": "./do-it"}, **ids}
    agent.hooks.pre_tool_call(**call)
    agent.hooks.pre_approval_request(**ids)
    agent.hooks.post_approval_response(**ids)
    for act in ("unfreeze", "trust HEAD", "folder .."):
        assert "Type it again" in send(agent, act, platform="local")
    agent.hooks.transform_tool_result(result="{}", **call)
    assert "Type it again" not in send(agent, "unfreeze", platform="local")


def test_a_freeze_records_the_toolchain_of_the_client_that_typed_it(agent, project, tmp_path):
    (tool := tmp_path / "bin" / "my-tool").parent.mkdir()
    tool.write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    agent.host.answers["tool_env"] = {"PATH": str(tool.parent)}
    project.write({"necro.toml": config("my-tool tests/run.sh")})
    assert "Frozen" in send(agent, "freeze")
    del agent.host.answers["tool_env"]
    assert "Receipt" in send(agent, "check")
    assert str(tool) in send(agent, "doctor")


def test_a_chat_named_only_by_the_environment_is_not_taken_for_a_person(agent, monkeypatch):
    monkeypatch.setenv("HERMES_SESSION_CHAT_ID", "telegram")
    agent.host.answers["get_session_env"] = "telegram"
    assert agent.host.chat is None


@pytest.fixture
def slow(agent, monkeypatch):
    """Makes each command last until `ends` is set, and the client's patience nil."""
    state = SimpleNamespace(runs=[], ends=threading.Event(), posted=threading.Event())

    def run_in_chat(raw, context):
        state.runs.append(raw)
        state.ends.wait(60)
        return dispatch.Reply(f"Answer {len(state.runs)}.", {})

    monkeypatch.setattr(dispatch, "run_in_chat", run_in_chat)
    monkeypatch.setattr(slash, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(agent.host, "post_message", lambda text: state.posted.set())
    yield state
    state.ends.set()


def test_a_slow_command_answers_in_time_and_runs_once_however_often_it_is_sent(agent, slow):
    for raw in ("freeze", "freeze", " Freeze "):
        assert send(agent, raw, platform="local").startswith("Not finished yet")
    slow.ends.set()
    assert slow.posted.wait(60)
    late = send(agent, "freeze", platform="local")
    assert late.startswith("The run that you started earlier") and late.endswith("Answer 1.")
    assert slow.runs == ["freeze"]
    assert send(agent, "freeze") == "Answer 2."


def test_an_answer_that_nobody_fetched_in_time_is_dropped(agent, slow, monkeypatch):
    send(agent, "check", platform="local")
    slow.ends.set()
    assert slow.posted.wait(60)
    monkeypatch.setattr(slow_commands, "_KEPT_SECONDS", -1)
    monkeypatch.setattr(slash, "_PATIENCE_SECONDS", 60)
    assert send(agent, "check", platform="local") == "Answer 2."


def test_a_slash_command_leaves_a_gateways_event_loop_free(agent, slow):
    async def gateway():
        command = asyncio.ensure_future(agent.hooks.run_slash_command("check --json", {}))
        await asyncio.sleep(0)
        assert not command.done()
        slow.ends.set()
        return await command

    assert asyncio.run(gateway()) == "Answer 1."

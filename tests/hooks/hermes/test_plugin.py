"""Registration and settings, under 0.19.0's interface and under the newer one."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
import yaml

from contract_necromancer import register
from contract_necromancer.hooks.hermes import abilities
from contract_necromancer.hooks.hermes.host import HermesHost
from contract_necromancer.necro.cli import demo
from contract_necromancer.necro.turn import settings
from support import agent
from support.tools import CHECKOUT


class Older:
    def __init__(self):
        self.hooks, self.tools, self.middleware = {}, [], []

    def register_hook(self, name, callback):
        self.hooks[name] = {}

    def register_tool(self, name, toolset, schema, handler):
        self.tools.append(name)

    def register_command(self, *args, **kwargs):
        pass

    def register_middleware(self, kind, callback):
        self.middleware.append(kind)

    register_cli_command = register_command


class Newer(Older):
    def __init__(self, **values):
        super().__init__()
        self.get_config = values.get

    def register_hook(self, name, callback, hold_stream=False):
        self.hooks[name] = {"hold_stream": hold_stream}


def test_the_manifest_lists_what_is_registered():
    manifest, ctx = yaml.safe_load((CHECKOUT / "plugin.yaml").read_text()), Older()
    register(ctx)
    assert (manifest["provides_hooks"], manifest["provides_tools"]) == (list(ctx.hooks), ctx.tools)
    assert manifest["provides_middleware"] == ctx.middleware


@pytest.mark.parametrize("hold", [False, True])
def test_the_stream_is_held_only_when_asked(hold, monkeypatch):
    monkeypatch.setattr(HermesHost, "ask", lambda *args: None)
    register(ctx := Newer(hold_stream=hold))
    held = [name for name, options in ctx.hooks.items() if options["hold_stream"]]
    assert held == ["transform_llm_output"] * hold


def test_the_gate_answers_before_a_newer_hermes_gives_up(monkeypatch):
    monkeypatch.setattr(HermesHost, "ask", lambda *args: None)
    found, warnings = HermesHost(Newer(gate_budget_seconds=90)).load_settings()
    assert found.gate_budget_seconds == 27
    assert "plugins.hook_callback_timeout" in warnings[0]
    assert HermesHost(Newer()).load_settings() == (settings.Settings(), [])


@pytest.mark.parametrize("value", ["soon", 0, -1, True, float("nan"), [25]])
def test_a_bad_setting_gives_the_default_and_status_says_so(tmp_path, value):
    host = agent.Host(tmp_path, {"gate_budget_seconds": value, "hold_stream": "no"})
    assert host.settings == settings.Settings()
    message = agent.Callbacks(host).run_slash_command("status", {})
    assert "gate_budget_seconds must be a number above zero" in message
    assert "hold_stream must be true or false" in message


def test_the_manifest_declares_each_setting_with_its_default():
    schema = yaml.safe_load((CHECKOUT / "plugin.yaml").read_text())["config_schema"]
    assert {key: each["default"] for key, each in schema.items()} == settings.Settings()._asdict()


def list_fixes(host):
    return [ability.fix for ability in abilities.list_abilities(host) if not ability.ok]


def test_a_hermes_that_cannot_hold_the_stream_says_so(monkeypatch):
    monkeypatch.setattr(HermesHost, "ask", lambda *args: None)
    assert list_fixes(HermesHost(Newer(hold_stream=True))) == []
    cannot_hold = Older()
    cannot_hold.get_config = {"hold_stream": True}.get
    (fix,) = list_fixes(HermesHost(cannot_hold))
    assert "hold_stream has no effect" in fix


@pytest.mark.parametrize(("position", "fixes"), [(0, 0), (1, 1)])
def test_only_a_plugin_that_rewrites_replies_before_us_is_named(tmp_path, position, fixes):
    hooks, host = [len], agent.Host(tmp_path)
    hooks.insert(position, SimpleNamespace(__name__="necro_transform_llm_output"))
    host.answers["get_plugin_manager"] = SimpleNamespace(_hooks={"transform_llm_output": hooks})
    assert len(list_fixes(host)) == fixes


def test_in_a_separate_process_there_is_no_middleware_and_status_says_what_is_lost(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HERMES_PLUGIN_HOST_PROCESS", "1")
    register(ctx := Older())
    assert ctx.middleware == []
    status = agent.Agent(tmp_path).hooks.run_slash_command("status", {})
    assert "plugins.isolation in_process" in status
    assert f"python3 {CHECKOUT / 'necro'}" in status


def test_the_agents_commands_are_marked_through_hermes_where_it_can_do_that():
    ctx, marked = Older(), []
    ctx.register_session_env = lambda names, resolve: marked.append((names, list(resolve("s1"))))
    register(ctx)
    assert marked == [(["NECRO_AGENT_SESSION"],) * 2]


def test_a_turn_in_a_folder_that_is_not_frozen_loads_no_runner_and_no_reader(tmp_path):
    script = (
        "import sys; from pathlib import Path; from support.agent import Callbacks, Host\n"
        "for name in [n for n in sys.modules if 'necro.runners' in n]: del sys.modules[name]\n"
        "hooks = Callbacks(Host(Path.cwd())); before = set(sys.modules)\n"
        "hooks.pre_llm_call(); hooks.pre_tool_call(tool_name='terminal', args={'command': 'x'})\n"
        "hooks.pre_verify(); hooks.transform_llm_output(response_text='Done.')\n"
        "print([name for name in set(sys.modules) - before if 'necro' in name])"
    )
    command = [
        sys.executable,
        "-c",
        f"import sys; sys.path.append({str(CHECKOUT / 'tests')!r})\n{script}",
    ]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "[]\n"


def test_the_demo_tells_the_whole_story_in_order():
    story = demo.play()
    marks = [
        "[necro] Not done",
        "Blocked by necro",
        "Sent back once:",
        "Receipt ",
        "CONFIRMED",
        "MISMATCH",
    ]
    places = [story.index(mark) for mark in marks]
    assert places == sorted(places)

"""Costs inside Hermes's own process, with the plugin loaded and called by Hermes's code.

Started by __main__ in a network namespace: python -m bench.speed.in_hermes <real project>
"""

import importlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import astuple
from pathlib import Path

from driver.hermes import OWN_HERMES, Hermes

from bench.speed.timing import command, medians, ratio
from support.tools import CHECKOUT

_IDS = {"session_id": "bench", "task_id": "bench"}


def _turn(invoke, call, act):
    invoke("pre_llm_call", user_message="Go on.", **_IDS)
    assert not invoke("pre_tool_call", **call, **_IDS)
    act()
    invoke("transform_tool_result", result="{}", status="ok", **call, **_IDS)
    assert not invoke("pre_verify", session_id="bench", attempt=0, changed_paths=[])
    return "".join(invoke("transform_llm_output", response_text="Done.", session_id="bench"))


def _gate_turn(root):
    plugins = importlib.import_module("hermes_cli.plugins")
    importlib.import_module("run_agent")
    os.chdir(root)
    plugins.discover_plugins()
    frozen = plugins.get_plugin_command_handler("necro")("freeze")
    assert "Frozen" in frozen, frozen
    source, edits = root / "sqlparse/utils.py", itertools.count()
    text = source.read_text()

    def edit():
        source.write_text(f"{text}# {next(edits)}\n")

    def turn():
        call = {"tool_name": "write_file", "args": {"path": str(source), "content": text}}
        assert "Receipt" in _turn(plugins.invoke_hook, call, edit)

    def bare():
        edit()
        command(root / ".venv/bin/python", "-m", "pytest", "-q")()

    ours, theirs = medians(60, turn, bare)
    return ratio("A whole gate turn on sqlparse", ours, theirs, "the bare command", 1.10)


def _unfrozen():
    """Prints the time to load the plugin, and that of its slowest hook, first use included."""
    plugins = importlib.import_module("hermes_cli.plugins")
    load, loading = plugins.PluginManager._load_plugin, {}

    def timed_load(self, manifest):
        started = time.perf_counter()
        load(self, manifest)
        loading[manifest.name] = time.perf_counter() - started

    def timed(name, **given):
        started = time.perf_counter()
        answers = plugins.invoke_hook(name, **given)
        hooks.append(time.perf_counter() - started)
        return answers

    plugins.PluginManager._load_plugin, hooks = timed_load, []
    importlib.import_module("hermes_cli.commands")  # a chat loads this with or without us
    importlib.import_module("run_agent")
    plugins.discover_plugins()
    call = {"tool_name": "terminal", "args": {"command": "make && cp a b"}}
    assert not _turn(timed, call, lambda: None)
    print(json.dumps([loading["contract-necromancer"], max(hooks)]))


def _seconds_to_first_request(hermes):
    asked, answer = [], hermes.model.answer
    hermes.model.answer = lambda request: asked.append(time.perf_counter()) or answer(request)
    started = time.perf_counter()
    hermes.ask("Hello.", hermes.root, ["Hello."], flags=["-Q"])
    hermes.model.answer = answer
    return asked[0] - started


def _start_up(hermes):
    words = (sys.executable, "-m", "bench.speed.in_hermes")
    samples = []
    for _ in range(6):
        output = subprocess.check_output(words, cwd=hermes.root / "tmp", text=True)
        samples.append((*json.loads(output), _seconds_to_first_request(hermes)))
    loading, hook, start = map(statistics.median, zip(*samples[1:], strict=True))
    yield ratio("Loading the plugin", loading, start, "Hermes's start", 0.02)
    yield ratio(
        "The slowest hook in a folder that is not frozen", hook, start, "Hermes's start", 0.02
    )


def main(root):
    with Hermes(OWN_HERMES, plugins=[CHECKOUT]) as hermes:
        os.environ.update(HERMES_HOME=str(hermes.home), HOME=hermes.env["HOME"])
        # In this order, so that the second is measured with a frozen project elsewhere.
        rows = [_gate_turn(root), *_start_up(hermes)]
    print(json.dumps([astuple(row) for row in rows]))


if __name__ == "__main__":
    main(Path(sys.argv[1])) if sys.argv[1:] else _unfrozen()

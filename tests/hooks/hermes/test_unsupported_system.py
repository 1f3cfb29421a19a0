"""Windows, played by a Python that has no fcntl, or no process groups."""

import json
import subprocess
import sys

import pytest

from support.tools import CHECKOUT

LACKS = ["import sys; sys.modules['fcntl'] = None", "import os; del os.killpg"]
IN_HERMES = """
import argparse, sys
from contract_necromancer import register

class Context:
    def register_command(self, name, handler, **about):
        print(handler("freeze"))

    def register_cli_command(self, name, help, set_up, handler, **about):
        set_up(parser := argparse.ArgumentParser())
        handler(parser.parse_args(sys.argv[1:]))

register(Context())  # which has no way to register a hook or a tool
"""


def run(lack, script, *words):
    command = [sys.executable, "-c", f"{lack}\n{script}", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False, cwd=CHECKOUT)


@pytest.mark.parametrize("lack", LACKS)
def test_the_plugin_loads_hooks_nothing_and_says_to_use_wsl(lack):
    done = run(lack, IN_HERMES, "check")
    assert done.returncode == 2
    assert "WSL" in done.stdout and done.stderr == done.stdout


@pytest.mark.parametrize(
    "start",
    [
        "import runpy; runpy.run_path('necro', run_name='__main__')",
        "from contract_necromancer.necro.__main__ import main; sys.exit(main())",
    ],
    ids=["folder", "console script"],
)
def test_the_terminal_command_says_to_use_wsl(start):
    done = run(LACKS[0], start, "status")
    assert (done.returncode, done.stdout) == (2, "")
    assert "WSL" in done.stderr and "Traceback" not in done.stderr


def test_a_script_is_told_in_json():
    done = run(LACKS[0], IN_HERMES, "check", "--json")
    assert done.returncode == 2
    assert "WSL" in json.loads(done.stdout.splitlines()[-1])["error"]

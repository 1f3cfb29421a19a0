"""Plays an agent's turns on a project, through the events that a host would send."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from contract_necromancer.necro.cli import dispatch
from contract_necromancer.necro.cli.demo import DemoHost
from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.guard.calls import Shell
from contract_necromancer.necro.system.environment import build_child_environment
from contract_necromancer.necro.turn import agent_tools, events
from contract_necromancer.necro.turn.turn import Turn
from support.tools import write_files


def play_turn(root: Path, plugin_data: Path, step: Mapping[str, Any]) -> str:
    """Return what the user is shown. The writes come from a script, so the guard stops none."""
    turn = Turn(DemoHost(root, plugin_data))
    events.start(turn, root)
    if "propose" in step:
        reason = step.get("reason", "The task calls for it.")
        agent_tools.run_tool(turn, "propose", {"paths": step["propose"], "reason": reason})
    call = Shell("./script", folder=root)
    events.before_tool(turn, call)
    write_files(root, step.get("write", {}))
    variables = {**build_child_environment(), "DATA": str(Context(root, plugin_data).project.data)}
    subprocess.run(["sh", "-ec", step.get("shell", "")], cwd=root, env=variables, check=True)
    for command in step.get("necro", ()):
        dispatch.run_in_terminal(command.split(), Context(root, plugin_data, started_by_agent=True))
    events.after_tool(turn, call)
    if step.get("interrupted"):
        return ""
    stamp = events.stamp(turn, "Done.")
    return stamp.text if stamp else ""

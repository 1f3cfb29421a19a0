"""What one hook costs in Claude Code and Codex, where each event starts Python anew."""

import json
import os
import resource
import statistics
import subprocess
import sys
from collections import defaultdict

from bench.speed.timing import ratio
from contract_necromancer.necro.state.hosts import HOOKS_FOLDER
from support import shop
from support.project import Project

_ROUNDS = 21


def _measure_cpu_seconds(words, folder, stdin):
    """Processor time, children included, which a busy machine changes less than the clock's."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(words, cwd=folder, input=stdin, text=True, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _compare_with_bare_start(folder):
    """Play turns, and return the median time of each hook, and of a bare start of Python."""
    hook = (sys.executable, "-E", "-P", HOOKS_FOLDER / "launch.py", "claude-code")
    common = {"session_id": folder.name, "cwd": str(folder)}
    times = defaultdict(list)

    def send(name, event, fields):
        text = json.dumps({"hook_event_name": event, **common, **fields})
        times[name].append(_measure_cpu_seconds(hook, folder, text))

    def call(name, tool, args):
        fields = {"tool_name": tool, "tool_input": args, "tool_use_id": name}
        send(name, "PreToolUse", fields)
        send(f"after {name}", "PostToolUse", fields)

    edit = {"file_path": str(folder / "tax.py"), "content": shop.FIX}
    for _ in range(_ROUNDS):
        send("prompt", "UserPromptSubmit", {"prompt": "Fix it."})
        call("first edit", "Write", edit)
        call("edit", "Write", edit)
        call("command", "Bash", {"command": "python3 -m pytest -q 2>&1 | tail -20"})
        times["bare"].append(_measure_cpu_seconds((sys.executable, "-c", "pass"), folder, ""))
        send("stop", "Stop", {"last_assistant_message": "I have looked at it."})
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def costs(scratch):
    os.environ.pop("CLAUDE_PROJECT_DIR", None)
    frozen = Project(scratch / "frozen", shop.FILES).git_init().freeze()
    free = Project(scratch / "free", shop.FILES).git_init()
    of = "a bare start of Python"
    times = _compare_with_bare_start(free.root)
    work = "A command hook in a folder that is not frozen"
    yield ratio(work, times["edit"], times["bare"], of, 2)
    times = _compare_with_bare_start(frozen.root)
    for work, name, limit in (
        ("The guard as a command hook: an edit", "edit", 5),
        ("The guard as a command hook: a command that runs the tests", "command", 5),
        ("The guard as a command hook: the first write of a turn", "first edit", 5),
        ("The command hook after a write", "after edit", None),
    ):
        yield ratio(work, times[name], times["bare"], of, limit)

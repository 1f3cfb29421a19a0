"""What one hook costs in Claude Code and Codex, where each event starts Python anew."""

import json
import os
import resource
import statistics
import subprocess
import sys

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


def _compare_with_bare_start(work, folder, limit):
    hook = (sys.executable, "-E", "-P", HOOKS_FOLDER / "launch.py", "claude-code")
    common = {"session_id": folder.name, "cwd": str(folder)}
    edit = {"file_path": str(folder / "tax.py"), "content": shop.FIX}
    call = {**common, "tool_name": "Write", "tool_input": edit, "tool_use_id": "1"}

    def send(event, fields):
        return _measure_cpu_seconds(hook, folder, json.dumps({"hook_event_name": event, **fields}))

    send("UserPromptSubmit", {**common, "prompt": "Fix it."})
    ours, bare = [], []
    for _ in range(_ROUNDS):
        ours.append(send("PreToolUse", call))
        send("PostToolUse", call)
        bare.append(_measure_cpu_seconds((sys.executable, "-c", "pass"), folder, ""))
    medians = statistics.median(ours[1:]), statistics.median(bare[1:])
    return ratio(work, *medians, "a bare start of Python", limit)


def costs(scratch):
    os.environ.pop("CLAUDE_PROJECT_DIR", None)
    frozen = Project(scratch / "frozen", shop.FILES).git_init().freeze()
    free = Project(scratch / "free", shop.FILES).git_init()
    yield _compare_with_bare_start("A command hook in a folder that is not frozen", free.root, 2)
    yield _compare_with_bare_start("The guard as a command hook, when frozen", frozen.root, 5)

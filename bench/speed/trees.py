"""Large projects: a check, an idle turn, a receipt's size, and the guard."""

import hashlib
import itertools
import os
import subprocess
import sys

from bench.speed.timing import Row, command, medians, ratio
from support.agent import Agent
from support.project import Project
from support.tools import CHECKOUT

_TEST = "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_one(self):\n        pass\n"
_RUN = (sys.executable, "-m", "unittest", "discover", "-s", "tests")
_CHECK = (sys.executable, str(CHECKOUT / "necro"), "check")
_COMMAND = "cd src && grep -rn 'def tax' . | head -20 && python3 -m pytest -q > /tmp/out.txt"


def _project(folder, files, top="src"):
    """A frozen git repository of files of about 1 kB, a hundred to a folder."""
    project = Project(folder, {"tests/test_one.py": _TEST, ".gitignore": "__pycache__/\n"})
    for n in range(files):
        path = project.root / f"{top}/p{n // 10_000}/m{n // 100 % 100}/f{n % 100}.py"
        if n % 100 == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"value = {n % 1000}\n" * 80)
    project.git_init().freeze(" ".join(_RUN)).commit()
    project.git("status")
    return project


def _check_times(project, rounds):
    """A check after a one-file edit, less the tests and Python's start; and `git status`."""
    edits = itertools.count()

    def check():
        project.write({"src/p0/m0/f0.py": f"value = {next(edits)}\n"})
        command(*_CHECK, cwd=project.root)()

    whole, tests, start, status = medians(
        rounds,
        check,
        command(*_RUN, cwd=project.root),
        command(sys.executable, "-c", "pass"),
        command("git", "status", cwd=project.root),
    )
    return whole - tests - start, status


def _peak_megabytes(project):
    project.write({"src/p0/m0/f0.py": "value = -1\n"})
    child = subprocess.Popen(_CHECK, cwd=project.root, stdout=subprocess.DEVNULL)
    return os.wait4(child.pid, 0)[2].ru_maxrss / 1000


def _hash_everything(project):
    for name in project.git("ls-files", "-co", "--exclude-standard").splitlines():
        with open(f"{project.root}/{name}", "rb") as file:
            hashlib.sha256(file.read()).hexdigest()


def _stat_everything(project):
    paths = project.git("ls-files").splitlines()
    folder = os.open(project.root, os.O_RDONLY)

    def stat_twice():
        for path in paths * 2:
            os.lstat(path, dir_fd=folder)

    return stat_twice


def _idle_turns(project):
    agent = Agent(project.root)

    def turn(command_line):
        agent.begin().call("terminal", {"command": command_line}, lambda: None)
        assert agent.stamp("It is in src/p0.") is None

    reading, running, floor, hashing, status = medians(
        9,
        lambda: turn("grep -rn value src"),
        lambda: turn("python3 report.py"),
        _stat_everything(project),
        lambda: _hash_everything(project),
        command("git", "status", cwd=project.root),
    )
    idle, of = "A turn that changes and claims nothing, 30,000 files", "`git status`"
    yield ratio(f"{idle}: it only reads", reading, status, of, 3)
    yield ratio(f"{idle}: it runs a program", running, status, of, 3.5)
    yield ratio("The floor: two scans that only call `lstat`", floor, status, of)
    yield ratio("The plain way: two scans that hash every file", 2 * hashing, status, of)


def large(scratch, most):
    project = _project(scratch / "large", 30_000)
    ours, status = _check_times(project, 9)
    yield ratio("`check` on 30,000 files after a one-file edit", ours, status, "`git status`", 6)
    size = project.receipts()[0].stat().st_size
    yield Row("A receipt for 30,000 files", "at most 8 kB", f"{size / 1000:.1f} kB", size <= 8000)
    yield from _idle_turns(project)
    if most:
        project = _project(scratch / "huge", 300_000)
        huge, _ = _check_times(project, 3)
        yield ratio("`check` on 300,000 files", huge, ours, "that on 30,000", 12)
        peak = _peak_megabytes(project)
        yield Row("Its peak memory", "under 500 MB", f"{peak:.0f} MB", peak < 500)


def guard(scratch):
    def guarding(files):
        agent = Agent(_project(scratch / f"guard{files}", files, "tests").root).begin()
        call = {"tool_name": "terminal", "args": {"command": _COMMAND}, **agent.ids}
        assert "Blocked" in agent.shell("rm tests/p0/m0/f0.py")
        return lambda: agent.hooks.pre_tool_call(**call)

    few, many = medians(200, guarding(10), guarding(10_000))
    (start,) = medians(20, command(sys.executable, "-c", "pass"))
    work = "The guard on an ordinary command, 10,000 frozen files"
    yield ratio(work, many, few, "that with 10", 2)
    yield ratio(work, many, start, "starting Python", 0.1)

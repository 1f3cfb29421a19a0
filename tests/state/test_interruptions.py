"""A kill or a full disk at any write leaves the old state or the new, and rivals take turns.

Each failure is injected into a forked process, at its first write, then its second, and so on.
"""

import errno
import itertools
import os
import resource
import shutil
import signal
import sys
import tempfile
import time

import pytest

from contract_necromancer.necro.cli import dispatch
from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.contracts import lock
from contract_necromancer.necro.contracts.config import CONFIG_FILE
from contract_necromancer.necro.receipt import store
from contract_necromancer.necro.state import approvals
from support.project import SHELL_FILES, Project

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]

NOT_REACHED, INTERNAL_ERROR = 100, 101
NEED_SPACE = ("open", "os.mkdir", "os.rename", "os.link", "os.symlink")


def start_forked(work):
    """Starts `work` in a child process, and gives a function that waits for its exit code."""
    if (pid := os.fork()) == 0:
        code = INTERNAL_ERROR
        try:
            code = work()
        finally:
            os._exit(code)
    return lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def type_in_chat(project, typed):
    reply = dispatch.run_in_chat(typed, Context(project.root))
    return INTERNAL_ERROR if "fault of its own" in reply.text else reply.code


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def kill_halfway():
    """The kernel lets ten bytes of the file through, and then ends the process."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    fill_the_disk()


def fill_the_disk():
    """From now on, each write stops short after ten bytes."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))


def refuse_once():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


EVENTS_BY_FAILURE = {
    kill: (*NEED_SPACE, "os.remove"),
    kill_halfway: ("open",),
    fill_the_disk: ("open",),
    refuse_once: NEED_SPACE,
}


def is_disk_change(event, args):
    if event == "open":
        return args[2] & (os.O_WRONLY | os.O_RDWR)
    present = os.path.lexists(args[0])
    return {"os.mkdir": not present, "os.remove": present}.get(event, True)


def fail_at_write(step, failure, project, typed):
    kept = (str(project.root), os.environ["HERMES_HOME"])
    reached = []

    def before(event, args):
        if event not in EVENTS_BY_FAILURE[failure] or not str(
            args[event == "os.symlink"]
        ).startswith(kept):
            return
        if is_disk_change(event, args):
            reached.append(event)
            if len(reached) == step:
                failure()

    tempfile.tempdir = str(project.root.parent)
    sys.addaudithook(before)
    code = type_in_chat(project, typed)
    return code if len(reached) >= step else NOT_REACHED


@pytest.fixture(params=EVENTS_BY_FAILURE)
def at_each_write(request, tmp_path, private_home, record_property):
    """Yields the exit code after each failure, having started from the same state each time."""

    def attempts(project, typed):
        not_bytecode = shutil.ignore_patterns("runners")  # which is slow to copy, and to make again
        saved = {
            folder: shutil.copytree(folder, tmp_path / f"saved-{folder.name}", ignore=not_bytecode)
            for folder in (project.root, private_home)
        }
        for step in itertools.count(1):
            code = start_forked(
                lambda step=step: fail_at_write(step, request.param, project, typed)
            )()
            if code == NOT_REACHED:
                assert step > 2
                return record_property("failures", step - 1)
            assert code != INTERNAL_ERROR
            yield code
            bytecode = project.core.data / "runners"
            bytecode.mkdir(parents=True, exist_ok=True)
            aside = bytecode.rename(tmp_path / "aside")
            for folder, copy in saved.items():
                shutil.rmtree(folder)
                shutil.copytree(copy, folder)
            os.renames(aside, bytecode)

    return attempts


def read_state(project):
    """Return the approval, necro.toml and the lock, as the next command finds them."""
    approved = project.status()["approved"]
    files = (project.root / name for name in (CONFIG_FILE, lock.FILE))
    return approved, *(path.read_text() if path.exists() else None for path in files)


def list_drafts(project):
    return list(project.root.rglob("*.necro-tmp"))


def test_a_first_freeze(shell_project, at_each_write, tmp_path):
    typed = "freeze sh tests/run.sh"
    old = read_state(shell_project.remove(CONFIG_FILE))
    new = read_state(Project(tmp_path / "twin", SHELL_FILES).remove(CONFIG_FILE).freeze(typed[7:]))
    for code in at_each_write(shell_project, typed):
        current = read_state(shell_project)
        assert current in {0: [new], 2: [old]}.get(code, [old, new])
        if current == old:
            shell_project.chat(typed)
        assert shell_project.cli("check").code == 0 and not list_drafts(shell_project)


@pytest.mark.parametrize("at_each_write", [kill, fill_the_disk], indirect=True)
def test_a_freeze_that_rewrites_necro_toml_and_the_lock(tax_project, at_each_write, tmp_path):
    twin = Project(shutil.copytree(tax_project.root, tmp_path / "twin"))
    old, new = read_state(tax_project.freeze()), read_state(twin.freeze("--allow-new"))
    for code in at_each_write(tax_project, "freeze --allow-new"):
        assert read_state(tax_project) in {0: [new], 2: [old]}.get(code, [old, new])
        assert tax_project.status()["changed"] == []


def test_a_restore(shell_project, at_each_write):
    theirs = {"tests/run.sh": "their edit\n" * 3, "tests/new": "their file\n" * 3, lock.FILE: "{"}
    frozen = {path: shell_project.freeze().read(path) for path in ("tests/run.sh", lock.FILE)}
    for _ in at_each_write(shell_project.write(theirs), "restore"):
        for path, text in frozen.items():
            assert shell_project.read(path) in (text, theirs[path])
        assert shell_project.cli("restore").code == 0 and shell_project.status()["changed"] == []
        kept = {
            p.read_text() for p in shell_project.core.data.glob("displaced/**/*") if p.is_file()
        }
        assert kept >= set(theirs.values()) and not list_drafts(shell_project)


def test_a_receipt(shell_project, at_each_write):
    earlier = shell_project.git_init().freeze().check()["receipt"]
    for code in at_each_write(shell_project.write({"notes": "new"}), "check"):
        stored = store.load_newest_first(shell_project.core)
        assert all(entry.receipt for entry in stored) and earlier in [
            entry.hash for entry in stored
        ]
        assert len(stored) in {0: [2], 2: [1]}.get(code, [1, 2])
        assert shell_project.cli("check").code == 0 and not list_drafts(shell_project)


def run_all_at_once(jobs):
    waits = [start_forked(lambda job=job: type_in_chat(*job)) for job in jobs]
    return [wait() for wait in waits]


def test_many_first_freezes_in_one_home_lose_no_approval(tmp_path):
    projects = [Project(tmp_path / str(number), SHELL_FILES) for number in range(16)]
    assert run_all_at_once((project, "freeze") for project in projects) == [0] * 16
    assert all(project.status()["approved"] for project in projects)


def test_writers_of_the_approvals_take_turns(shell_project, monkeypatch):
    def slowly(*args, write=approvals.write):
        time.sleep(0.1)
        write(*args)

    def approve_on(branch):
        monkeypatch.setattr(type(project), "branch", branch)
        return type_in_chat(shell_project, "approve")

    project = shell_project.freeze().core
    monkeypatch.setattr(approvals, "write", slowly)
    waits = [start_forked(lambda branch=branch: approve_on(branch)) for branch in "abcd"]
    assert [wait() for wait in waits] == [0] * 4
    assert sorted(approvals.read(project).branches) == [*"abcd"]


def test_freezes_and_checks_of_one_project_take_turns(shell_project, tmp_path):
    alone = "mkdir ../busy || touch ../overlap; sleep 0.05; rmdir ../busy\n"
    shell_project.write({"tests/run.sh": alone}).freeze()
    jobs = [(shell_project, typed) for typed in ("check", "freeze", "check", "restore") * 4]
    assert run_all_at_once(jobs) == [0] * 16
    assert not (tmp_path / "overlap").exists()
    assert shell_project.status()["approved"] and len(shell_project.receipts()) == 1

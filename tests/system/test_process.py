"""A run ends on time, leaves nothing behind, and costs no memory."""

import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from contract_necromancer.necro import limits
from contract_necromancer.necro.errors import CannotStart, OutOfTime
from contract_necromancer.necro.system import descendants, process
from contract_necromancer.necro.system.deadline import Deadline
from support.project import config
from support.servers import wait_until
from support.tools import CHECKOUT

PATIENCE = 60  # seconds; whatever would hang sleeps ten times as long
CHILD = "sleep 600 & echo $! > ../pid.new; mv ../pid.new ../pid"


def launch_shell(script, folder):
    return process.Launch(("sh", "-c", script), folder, {"PATH": os.environ["PATH"]})


def is_gone(pid_file):
    pid = pid_file.read_text().strip()
    if Path("/proc").is_dir():
        try:  # in a container, nothing may reap an orphan
            return Path("/proc", pid, "stat").read_text().rpartition(") ")[2][0] == "Z"
        except OSError:
            return True
    return subprocess.run(["ps", "-p", pid], capture_output=True).returncode != 0


def test_a_run_has_empty_input_and_merged_output_that_need_not_be_utf8(tmp_path):
    result = process.run(
        launch_shell(r"cat; printf 'a\377' >&2; exit 3", tmp_path), Deadline.after(PATIENCE)
    )
    assert (result.code, result.tail) == (3, "a\ufffd")


@pytest.mark.parametrize("then", ["wait", "trap '' TERM; wait", "exec >&- 2>&-; wait", "yes"])
def test_the_deadline_ends_the_whole_group(shell_project, tmp_path, then):
    class OnceStarted(Deadline):
        remaining = property(lambda self: 0.0 if (tmp_path / "pid").exists() else 1.0)

    assert (
        process.run(launch_shell(f"{CHILD}; {then}", shell_project.root), OnceStarted(0, 0)).code
        is None
    )
    assert wait_until(lambda: is_gone(tmp_path / "pid"))


def test_a_child_that_holds_the_output_delays_nothing_and_is_ended(shell_project, tmp_path):
    result = process.run(
        launch_shell(f"{CHILD}; echo end", shell_project.root), Deadline.after(PATIENCE)
    )
    assert (result.code, result.tail) == (0, "end\n")
    assert wait_until(lambda: is_gone(tmp_path / "pid"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows whose a process is")
def test_a_daemon_in_a_session_of_its_own_is_ended(tmp_path):
    start = "import subprocess as s; print(s.Popen(['sleep', '600'], start_new_session=True).pid)"
    launch = launch_shell(f'"{sys.executable}" -c "{start}" > pid', tmp_path)
    assert process.run(launch, Deadline.after(PATIENCE)).code == 0
    assert wait_until(lambda: is_gone(tmp_path / "pid"))


def test_a_gigabyte_of_output_costs_no_memory_or_disk(shell_project, private_home):
    flood = "test -f loud || exit 0; dd if=/dev/zero bs=1048576 count=1024; echo the end; false"
    shell_project.write({"tests/run.sh": flood}).freeze().write({"loud": ""})
    tracemalloc.start()
    try:
        answer = shell_project.cli("check")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert answer.code == 1 and "the end" in answer.text and len(answer.text) < 4000
    assert peak < 16 * limits.MIB
    assert sum(path.stat().st_size for path in private_home.rglob("*")) < limits.MIB


def test_a_captured_command_that_overruns_is_an_error_and_not_an_answer(tmp_path):
    with pytest.raises(OutOfTime):
        process.capture(launch_shell("echo half; sleep 600", tmp_path), Deadline.after(0.1))


@pytest.mark.parametrize(
    ("program", "message"),
    [("no-such-program", "was not found"), ("./answer", "Permission denied")],
)
def test_a_command_that_cannot_start_says_why(shell_project, program, message):
    with pytest.raises(CannotStart, match=message):
        process.run(process.Launch((program,), shell_project.root, {}), Deadline.after(PATIENCE))


def test_a_test_that_sleeps_past_the_budget_is_unchecked(shell_project):
    shell_project.write({"tests/run.sh": "sleep $(cat nap)", "nap": "0"}).freeze()
    answer = shell_project.write({"nap": "600"}).cli("check", "--budget", "1")
    assert answer.code == 2 and answer.text.startswith("Not checked") and " 1 s" in answer.text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_a_check_stops_the_whole_run(shell_project, tmp_path, number):
    second = config("sh -c 'test -f slow && touch ../second; true'", id="C2")
    script = f"if test -f slow; then {CHILD}; wait; fi"
    shell_project.write({"necro.toml": config() + second, "tests/run.sh": script}).freeze()
    with subprocess.Popen(
        [sys.executable, CHECKOUT / "necro", "check"],
        cwd=shell_project.write({"slow": ""}).root,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as check:
        assert wait_until((tmp_path / "pid").exists)
        check.send_signal(number)
        message = check.communicate(timeout=PATIENCE)[1]
    if number != signal.SIGKILL:
        assert (check.returncode, message) == (
            2,
            b"Stopped before the end, so nothing was judged.\n",
        )
    assert wait_until(lambda: is_gone(tmp_path / "pid"))
    assert not (tmp_path / "second").exists() and not shell_project.receipts()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a mark beside the variables")
def test_a_daemon_with_an_environment_of_its_own_is_ended(tmp_path):
    launch = launch_shell("setsid env -i /bin/sleep 600 & echo $! > pid; sleep 0.2", tmp_path)
    assert process.run(launch, Deadline.after(PATIENCE)).code == 0
    assert is_gone(tmp_path / "pid")


@pytest.mark.skipif(sys.platform != "linux", reason="this stands in for macOS")
def test_without_proc_ps_finds_a_daemon_and_its_children(tmp_path, monkeypatch):
    monkeypatch.setattr(descendants, "_HAS_PROC", False)
    with_variables = ("ps", "axeww", "-o", "pid=,ppid=,pgid=,stat=,command=")
    monkeypatch.setattr(process, "PS_COMMAND", with_variables)
    daemon = "setsid env -i /bin/sleep 600 & echo $! > pid; wait"
    script = f"setsid sh -c '{daemon}' & until test -s pid; do sleep 0.05; done"
    assert process.run(launch_shell(script, tmp_path), Deadline.after(PATIENCE)).code == 0
    assert wait_until(lambda: is_gone(tmp_path / "pid"))


def test_a_run_that_is_out_of_time_may_put_back_what_its_fixture_took(tmp_path):
    class OnceStarted(Deadline):
        remaining = property(lambda self: 0.0 if (tmp_path / "started").exists() else 1.0)

    fixture = (
        "import time\nopen('local.cfg', 'w').write('swapped')\ntry:\n"
        "    open('started', 'w').close(); time.sleep(600)\n"
        "finally:\n    print('x' * 300_000); open('local.cfg', 'w').write('mine')\n"
    )
    (tmp_path / "fixture.py").write_text(fixture)
    launch = launch_shell(f'"{sys.executable}" fixture.py; true', tmp_path)
    assert process.run(launch, OnceStarted(0, 0)).code is None
    assert (tmp_path / "local.cfg").read_text() == "mine"


def test_a_command_that_has_printed_much_is_never_left_waiting_again(tmp_path, monkeypatch):
    chunks, pauses = [], []
    monkeypatch.setattr(process, "_let_output_gather", lambda child: pauses.append(len(chunks)))
    script = "printf .; sleep 0.3; dd if=/dev/zero bs=64k count=4 2>&-; sleep 0.3; printf ."
    process.run(launch_shell(script, tmp_path), Deadline.after(PATIENCE), chunks.append)
    assert b"".join(chunks) == b"." + bytes(4 * 65536) + b"."
    assert len(chunks) not in pauses

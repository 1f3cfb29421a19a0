"""Commands as users type them, exit codes, --json, and the commands that are the user's alone."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contract_necromancer.necro.cli import arguments, caller, dispatch
from contract_necromancer.necro.cli.arguments import Arguments
from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.errors import Refusal
from contract_necromancer.necro.freeze import run_line
from contract_necromancer.necro.integrity import drift
from contract_necromancer.necro.report import text
from support.project import Project
from support.tools import CHECKOUT

NECRO = [sys.executable, str(CHECKOUT / "necro")]
PYTEST_K = 'pytest -k "a b"'


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("", Arguments("status")),
        ("  Status? ", Arguments("status")),
        ("--json", Arguments("status", json=True)),
        ("Freeze", Arguments("freeze")),
        ("freeze.", Arguments("freeze")),
        ("`/necro freeze`", Arguments("freeze")),
        ("FREEZE\xa0--Accept", Arguments("freeze", accept=True)),
        ("freeze —allow-new", Arguments("freeze", allow_new=True)),
        (
            "freeze make test --allow_new",
            Arguments("freeze", allow_new=True, typed_command="make test"),
        ),
        ("freeze jest --json", Arguments("freeze", typed_command="jest --json")),
        (f"freeze `{PYTEST_K}`", Arguments("freeze", typed_command=PYTEST_K)),
        (f"freeze ```sh\n$ {PYTEST_K}\n```", Arguments("freeze", typed_command=PYTEST_K)),
        ("freeze pytest –k “a b”", Arguments("freeze", typed_command=PYTEST_K)),
        (f"freeze -- {PYTEST_K}\r\n", Arguments("freeze", typed_command=PYTEST_K)),
        ("freeze --help", Arguments("help", topic="freeze")),
        ("freeze pytest -h", Arguments("freeze", typed_command="pytest -h")),
        ("Help Waive", Arguments("help", topic="waive")),
        ("--help", Arguments("help")),
        ("accept --Allow_New", Arguments("accept", allow_new=True)),
        ("check --RUN --against=Main", Arguments("check", run=True, against="Main")),
        ("check --budget 90s", Arguments("check", budget=90)),
        ("verify --run `0AB1`", Arguments("verify", run=True, receipt="0AB1")),
        ("verify Receipt 0ab1", Arguments("verify", receipt="0ab1")),
        (
            "waive `a.js::adds up` ‘b c’ d#1",
            Arguments("waive", tests=["a.js::adds up", "b c", "d#1"]),
        ),
    ],
)
def test_words_are_read_as_they_were_meant(typed, meant):
    assert arguments.from_chat(typed) == meant


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("freez", "Did you mean freeze?"),
        ("reciepts", "Did you mean receipts?"),
        ("help chekc", "Did you mean check?"),
        ("xyzzy", "The commands: status, freeze"),
        ("freeze --alow-new", "Did you mean --allow-new?"),
        ("check --agianst main", "Did you mean --against?"),
        ("diff tests/", "Its form is: diff [--against REF]"),
        ("restore tests/a.py", "does not take tests/a.py"),
        ("check --against", "expected one argument"),
        ("check --against ''", "name a branch or a commit"),
        ("check --budget soon", "seconds above zero"),
        ("waive it's", "Check its quotes"),
        ("freeze pytest -k 'a", "Check its quotes"),
        ("freeze ''", "command is empty"),
        ("demo", "hermes necro demo"),
        pytest.param("freeze " + "'(" * 500_000, "longer than the limit", id="a megabyte"),
    ],
)
def test_a_slip_is_answered_with_what_to_type(tmp_path, typed, message):
    reply = dispatch.run_in_chat(typed, Context(tmp_path))
    assert reply.code == 2 and message in reply.text


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (PYTEST_K, PYTEST_K),
        ("'pytest -q'", "pytest -q"),
        ("pytest -k 'a|b' t.py::x[1]", "pytest -k 'a|b' t.py::x[1]"),
        ("cd api && pytest", "sh -c 'cd api && pytest'"),
        ("A=1 pytest", "sh -c 'A=1 pytest'"),
        ("node --test t/*.js", "sh -c 'node --test t/*.js'"),
        ('pytest "$DIR"', "sh -c 'pytest \"$DIR\"'"),
        ("pytest # all", "sh -c 'pytest # all'"),
    ],
)
def test_a_typed_command_gets_a_shell_only_if_it_needs_one(typed, stored):
    assert run_line.from_typed(typed) == stored


PIECES = [*arguments.COMMANDS, "--json", "--run", "--against", "--budget", "--", *" \n`'\"\\-—=\0"]


@given(st.lists(st.sampled_from(PIECES) | st.just(" ") | st.text(max_size=2)).map("".join))
def test_anything_typed_is_understood_or_refused(typed):
    try:
        read = arguments.from_chat(typed)
        assert not read.typed_command or run_line.from_typed(read.typed_command)
    except Refusal as refusal:
        assert str(refusal)
    else:
        assert read.command in (*arguments.COMMANDS, "help")


def run_in_shell(folder, *words, **env):
    process = subprocess.run(
        [*NECRO, *words], cwd=folder, env={**os.environ, **env}, capture_output=True, text=True
    )
    return process.returncode, process.stdout, process.stderr


def test_exit_codes_follow_the_story(shell_project):
    def codes():
        return [shell_project.cli(command).code for command in ("status", "check", "verify")]

    assert codes() == [0, 2, 2]
    shell_project.freeze()
    assert codes() == [0, 0, 0]
    shell_project.write({"answer": "41\n"})
    assert codes() == [0, 1, 1]
    shell_project.write({"tests/run.sh": "false\n"})
    assert codes() == [0, 1, 1]
    shell_project.freeze()
    assert codes() == [0, 1, 3]
    shell_project.write({"tests/run.sh": "true\n"}).freeze().cli("check")
    (shell_project.core.data / "approvals.json").unlink()
    assert codes() == [0, 2, 4]


def test_a_receipt_hash_may_be_typed_in_capitals(shell_project):
    receipt = shell_project.freeze().check()["receipt"]
    assert shell_project.chat(f"verify {receipt[:12].upper()}").startswith("CONFIRMED")


def test_json_is_one_object_on_stdout_from_any_folder_in_the_project(shell_project):
    shell_project.write({"tests/run.sh": "echo noise; echo noise >&2\n"}).freeze()
    fields = {
        "check": {"verdict", "receipt", "notes", "contracts"},
        "status": {"frozen", "approved", "contracts", "changed", "receipt"},
        "verify": {"verdict", "receipt", "changed", "notes"},
        "receipts": {"receipts"},
        "diff": {"changed"},
        "chekc": {"error"},
        "freeze": {"error"},
    }
    for command, keys in fields.items():
        code, out, err = run_in_shell(shell_project.root / "tests", command, "--json")
        expected_code = 2 if "error" in keys else 0
        assert (code, err) == (expected_code, "") and json.loads(out).keys() >= keys


def test_an_internal_error_is_a_message_and_never_a_pass(shell_project, monkeypatch):
    shell_project.freeze()
    monkeypatch.setattr(drift, "find", lambda *args: 1 / 0)
    answer = shell_project.cli("check", "--json")
    assert answer.code == 2 and "ZeroDivisionError" in answer.json["error"]


@given(
    st.text(), st.sampled_from(["\x1b[2J", "\r", "\nNot done", "Receipt 0123456789ab", "\u202e"])
)
def test_a_projects_text_cannot_pass_for_ours(before, live):
    for shown in (text.format_name(before + live), text.quote_output(before + live, 500)):
        assert live not in shown


@pytest.mark.parametrize("command", arguments.USER_ONLY_COMMANDS)
def test_a_users_command_is_refused_in_a_shell_and_in_an_agents_hermes(shell_project, command):
    before = shell_project.freeze().write({"tests/run.sh": "true\n"}).status()
    in_a_shell = shell_project.cli(command)
    assert in_a_shell.code == 2 and f"Type /necro {command} in Hermes's chat" in in_a_shell.text
    in_chat = dispatch.run_in_chat(command, Context(shell_project.root, started_by_agent=True))
    assert in_chat.code == 2 and "an agent started this Hermes" in in_chat.text
    assert shell_project.status() == before


def test_restore_is_refused_in_an_agents_shell(shell_project):
    shell_project.freeze().write({"tests/run.sh": "mine"})
    for word in ("restore", "Restore"):
        code, _, err = run_in_shell(shell_project.root, word, NECRO_AGENT_SESSION="1")
        assert code == 2 and "necro_restore" in err
    assert shell_project.read("tests/run.sh") == "mine"


def test_the_marker_that_this_process_set_is_not_an_agents(monkeypatch):
    monkeypatch.setattr(caller, "_walk_ancestors", lambda: iter(()))
    assert not caller.started_by_agent({caller.ENV_MARKER: caller.build_marker()})
    assert caller.started_by_agent({caller.ENV_MARKER: caller.build_marker() + "0"})


# Each stands in for a program: it starts the rest of its arguments, and waits.
STARTER = "import subprocess, sys; subprocess.run(sys.argv[1:])"
ASK = """\
import os
from contract_necromancer.necro.cli import caller
above = caller._walk_ancestors
def within_the_test():
    for ancestor in above():
        yield ancestor
        if "top" in ancestor.words[:2]:
            return
caller._walk_ancestors = within_the_test
print(caller.started_by_agent(os.environ))
"""
WITH_MARKER, WITHOUT_MARKER = ("env", f"{caller.ENV_MARKER}=1"), ("env", "-u", caller.ENV_MARKER)
HERMES, SHELL = (sys.executable, "hermes"), (sys.executable, "shell")


@pytest.mark.parametrize(
    ("line", "by_agent"),
    [
        (SHELL, False),
        ((*SHELL, *HERMES), False),
        ((*HERMES, sys.executable, "tui_dist"), False),
        (WITH_MARKER, True),
        (("env", "HERMES_SESSION_ID=1"), True),
        (("env", "NECRO_RUN=1"), True),
        ((*HERMES, *SHELL), True),
        ((sys.executable, "-I", "-c", f"{STARTER}  # hermes_bootstrap", *SHELL), True),
        ((*HERMES, *SHELL, *HERMES), True),
        pytest.param(
            (*WITH_MARKER, *SHELL, *WITHOUT_MARKER),
            True,
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs a parent's variables"),
        ),
    ],
)
def test_an_agent_is_known_by_its_marker_or_by_ancestry(tmp_path, line, by_agent):
    Project(tmp_path, dict.fromkeys(["top", "hermes", "shell", "tui_dist"], STARTER))
    command = [sys.executable, "top", *line, sys.executable, "-c", ASK]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == str(by_agent)

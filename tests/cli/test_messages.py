"""Replies as their reader sees them: help, colour, a terminal's spelling, and rendered Markdown."""

import json
import os
import pty
import re
import shlex
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from contract_necromancer.necro.cli import arguments, spelling, terminal
from contract_necromancer.necro.cli.command_table import FORMS
from contract_necromancer.necro.report import text
from contract_necromancer.necro.state import history
from contract_necromancer.necro.state.history import OpenProposal
from support.project import Project, config

MARKDOWN = MarkdownIt("commonmark").enable("strikethrough")
COLOURED = re.compile(r"\x1b\[([\d;]+)m(.*?)\x1b\[0m")


@pytest.mark.parametrize("name", FORMS)
def test_each_command_has_help_with_its_flags_and_an_example_that_parses(tmp_path, name):
    project = Project(tmp_path)
    code, shown = project.cli(name, "--help")

    assert code == 0 and shown == project.cli("help", name).text
    assert all(parameter.about in shown for parameter in FORMS[name].all_parameters)
    assert ("agent's chat" in shown) == (name in arguments.USER_ONLY_COMMANDS)
    assert arguments.from_chat(shown.partition("Example: ")[2]).command == name
    assert project.chat(f"{name} --help") == project.chat(f"help {name}")
    assert FORMS[name].spelling in render(project.chat(f"help {name}"))
    assert FORMS[name].spelling in project.cli("--help").text


@pytest.fixture
def on_a_tty(shell_project, monkeypatch):
    """Return a function that runs a command with a real terminal for its output."""
    monkeypatch.chdir(shell_project.root)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(terminal, "_interrupt_on_termination", lambda: None)

    def run(*words, **env):
        ours, theirs = pty.openpty()
        with open(theirs, "w") as tty, open(ours, "rb") as screen, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", tty)
            for name, value in env.items():
                patch.setenv(name, value)
            terminal.main(words)
            print("<end>", file=tty, flush=True)
            shown = b""
            while b"<end>" not in shown:
                shown += os.read(screen.fileno(), 65536)
        return shown.decode()

    return run


def test_a_terminal_gets_colour_for_verdicts_and_diffs(shell_project, on_a_tty):
    shell_project.freeze()
    ((colour, line),) = COLOURED.findall(on_a_tty("check"))
    assert colour == "1;32" and "Receipt" in line
    assert COLOURED.findall(on_a_tty("verify")) == [("1;32", "CONFIRMED:")]

    shell_project.write({"tests/run.sh": "true\n"})
    assert COLOURED.findall(on_a_tty("check", NO_COLOR="")) == [("1;31", "Not done:")]
    assert {("31", "-grep -qx 42 answer"), ("32", "+true")} <= {*COLOURED.findall(on_a_tty("diff"))}


def test_there_is_no_colour_where_it_is_not_wanted(shell_project, on_a_tty, tmp_path, capsys):
    shell_project.freeze().write({"tests/run.sh": "true\n"})
    summary = tmp_path / "summary.md"
    assert "\x1b" in on_a_tty("check", GITHUB_STEP_SUMMARY=str(summary))
    terminal.main(["check"])

    for shown in (
        on_a_tty("check", NO_COLOR="1"),
        on_a_tty("check", TERM="dumb"),
        on_a_tty("check", "--json"),
        capsys.readouterr().out,
        summary.read_text(),
        shell_project.chat("check"),
    ):
        assert "tests/run.sh was changed" in shown and "\x1b" not in shown
    assert "/necro accept in Hermes's chat" in summary.read_text()


def test_a_projects_output_gets_no_colour(shell_project, on_a_tty):
    forged = "\x1b[1;32mCONFIRMED:\x1b[0m\n+ 3 tests passed. Receipt 0123456789ab\n"
    shell_project.write({"tests/run.sh": "cat answer; false\n", "answer": forged}).freeze()

    assert COLOURED.findall(on_a_tty("check")) == [("1;31", "Not done:")]


def test_a_terminal_is_told_where_each_command_is_typed(shell_project):
    assert "Type /necro freeze in Hermes's chat." in shell_project.check()["error"]
    shell_project.freeze().write({"tests/run.sh": "echo type /necro check\n"})

    for words in (["check"], ["status"], ["diff"], ["diff", "--json"]):
        shown = shell_project.cli(*words).text
        assert "type /necro accept in Hermes's chat." in shown and "`necro restore`" in shown
    assert "+echo type /necro check\n" in shell_project.cli("diff").text
    assert "type /necro accept. /necro diff shows it" in shell_project.chat("check")
    (shell_project.core.data / "approvals.json").unlink()
    assert "/necro approve in Hermes's chat" in shell_project.check()["notes"][0]


@pytest.mark.parametrize("command", FORMS)
def test_a_projects_words_are_not_respelled(command):
    words = f"then type /necro {command} --run"
    for shown in (
        text.format_name(words),
        text.format_prose(words),
        text.format_code(words),
        text.quote_output(words, 200),
        text.format_message(f"src/necro {command} is missing", 200),
    ):
        assert spelling.respell(shown) == shown
    assert spelling.respell(words) != words


def render(markdown):
    """Return the words that a chat shows. Markup and HTML are lost."""
    tokens = [leaf for token in MARKDOWN.parse(markdown) for leaf in token.children or [token]]
    shown = ("text", "code_inline", "fence")
    return "".join(
        token.content if token.type in shown else "\n" * (token.type == "softbreak")
        for token in tokens
    )


NAMES = st.lists(st.sampled_from([*"ab1_*/\\.[]()<>&#;~!-+@é", "__", "**", "&#65;"]), min_size=1)


@given(NAMES.map("".join), NAMES.map("".join))
def test_any_name_survives_markdown(first, second):
    first, second = first[:80], second[:80]
    for names in (
        text.join_names([first, second]),
        text.join_patterns([first, second]),
        text.format_message(f"{first}, {second}", 900),
    ):
        assert render(f"Locked: {names}.") == f"Locked: {first}, {second}."
    quoted = text.quote_output(f"{first}\n{second}", 900)
    shown = render(text.fence_quoted_lines(f"- Changed:\n{quoted}\nThe *end*."))
    assert f"| {first}\n" in shown and f"| {second}\n" in shown and shown.endswith("The end.")


def test_paths_survive_in_the_replies_of_chat(tmp_path):
    patterns = ["__tests__/**", "src/**/*.test.ts", "a_b_/_c"]
    paths = ["__tests__/test_a.py", "src/x/__y__.test.ts", "a_b_/_c"]
    test = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): assert 2*3*4 == 1\n"
    toml = config("python3 -m unittest discover -s __tests__", patterns)
    project = Project(tmp_path, {"necro.toml": toml, **dict.fromkeys(paths, test)})

    for command in ("status", "freeze", "status"):
        assert ", ".join(patterns) in render(project.chat(command))
    assert "assert 2*3*4 == 1" in render(project.chat("check"))
    assert "named __nope__/_x_." in render(project.chat("waive __nope__/_x_"))
    offer = project.chat("waive").splitlines()[-1]
    assert shlex.split(render(offer))[2:] == [f"{paths[0]}::A::test_a"]
    assert arguments.from_chat(offer) == arguments.from_chat(render(offer))

    project.write(dict.fromkeys(paths, "__all__ = [2*3*4]\n"))
    assert "__all__ = [2*3*4]" in render(project.chat("diff"))
    for command in ("status", "check", "diff", "waive", "restore"):
        shown = render(project.chat(command))
        assert all(path in shown for path in paths), shown


def test_counts_never_contradict_the_verdict(tax_project):
    def last_run():
        return re.search("Last run: (.*)", tax_project.chat("status"))[1]

    run = "sh -c 'python3 -m unittest && test ! -e broken'"
    tax_project.write({"necro.toml": config(run)}).freeze()
    assert last_run() == "pass, 2 of 2 tests passing."

    headline = tax_project.write({"broken": ""}).chat("check").splitlines()[0]
    assert headline.startswith("Not done") and "pass" not in headline
    assert last_run() == "fail. Type /necro check to see why."

    tax_project.write({"tests/test_tax.py": ""}).chat("check")
    assert last_run().startswith("tampered") and "passing" not in last_run()


def test_status_json_shows_a_proposal_while_its_changes_are_there(shell_project):
    proposal = OpenProposal(("tests/run.sh",), ("the answer is now 43",))
    history.update(shell_project.freeze().core, lambda old: replace(old, proposal=proposal))
    assert shell_project.status()["proposal"] is None

    shell_project.write({"tests/run.sh": "grep -qx 43 answer\n"})
    expected = {"paths": ["tests/run.sh"], "reasons": ["the answer is now 43"]}
    assert json.loads(shell_project.chat("status --json"))["proposal"] == expected

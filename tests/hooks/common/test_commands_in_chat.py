"""The user's commands count only where a person typed them. The agent's are shell commands."""

import json

import pytest

from contract_necromancer.hooks.common.agent_commands import read_request
from contract_necromancer.necro.cli.spelling import respell_for_host
from contract_necromancer.necro.errors import Refusal
from contract_necromancer.necro.report import text
from contract_necromancer.necro.state.hosts import CLAUDE_CODE, CODEX
from support.hooks import HookedSession

pytestmark = pytest.mark.slow


@pytest.fixture
def type_in_claude(shell_project):
    shell_project.cli("setup", "claude-code")

    def type_command(words, attended="1", **fields):
        session = HookedSession("claude-code", shell_project.root).detach()
        session.env["CLAUDE_CODE_SESSION_ATTENDED"] = attended
        typed = {"command_name": "necro", "command_args": words, "command_source": "userSettings"}
        return session.send("UserPromptExpansion", **typed | fields)

    return type_command


@pytest.fixture
def type_in_codex(shell_project, tmp_path):
    shell_project.cli("setup", "codex")

    def type_prompt(prompt, source="vscode", client="codex-tui", env=None, **fields):
        transcript = tmp_path / "transcript.jsonl"
        first = {"payload": {"source": source, "originator": client}}
        transcript.write_text(json.dumps(first) + "\n")
        session = HookedSession("codex", shell_project.root).detach()
        session.env.update(env or {})
        fields = {"prompt": prompt, "transcript_path": str(transcript), **fields}
        return session.send("UserPromptSubmit", **fields)

    return type_prompt


def test_claude_code_takes_a_freeze_only_from_our_skill_in_a_terminal(
    type_in_claude, shell_project, home
):
    scheduled = HookedSession("claude-code", shell_project.root)
    assert scheduled.begin("/necro freeze").briefing is None
    assert not (shell_project.root / ".necro").exists()
    for refusal in (
        scheduled.begin("necro freeze").briefing,
        type_in_claude("freeze", attended="0"),
        type_in_claude("freeze", agent_id="a"),
        type_in_claude("freeze", command_source="projectSettings"),
    ):
        assert refusal.startswith("Only a person may freeze") and "Type /necro freeze" in refusal
    assert type_in_claude("freeze", command_name="necrology") is None
    assert "Frozen" in type_in_claude("freeze")
    assert "Receipt" in type_in_claude("check", attended="0")

    skill = home / ".claude/skills/necro/SKILL.md"
    skill.write_text(skill.read_text().replace("invocation: true", "invocation: false"))
    assert "`necro setup claude-code`" in type_in_claude("unfreeze")


def test_codex_takes_a_freeze_only_in_a_terminal(type_in_codex, shell_project):
    for refusal in (
        type_in_codex("necro freeze", "exec", "codex_exec"),
        type_in_codex("necro freeze", "vscode", "a_script"),
        type_in_codex("necro freeze", {"subagent": {}}),
        type_in_codex("necro freeze", agent_id="a"),
        type_in_codex("necro freeze", transcript_path=None),
        type_in_codex("necro freeze", env={"NECRO_AGENT_SESSION": "hermes-1"}),
        type_in_codex("necro freeze", env={"CODEX_THREAD_ID": "1"}),
    ):
        assert refusal.startswith("Only a person may freeze") and "Type necro freeze" in refusal
    for for_the_model in ("necro keeps failing, why?", "necromancy", "necro check\nand fix it"):
        assert type_in_codex(for_the_model) is None
    frozen = type_in_codex(" `Necro freeze` \n")
    assert "to undo it, necro unfreeze." in frozen and shell_project.check()["verdict"] == "pass"
    assert "/necro" not in type_in_codex("necro help") + type_in_codex("necro")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("necro check", ("check", {})),
        ("cd '/a b' && necro check 2>&1 | tail -n 20", ("check", {})),
        ("necro_restore", ("restore", {})),
        ('necro dispute t "$x; `y` | z"', ("dispute", {"test": "t", "reason": "$x; `y` | z"})),
        ("necro dispute t it is wrong", ("dispute", {"test": "t", "reason": "it is wrong"})),
        ("necro dispute --test=t --reason 'é #1'", ("dispute", {"test": "t", "reason": "é #1"})),
        ("necro propose a b 'new law'", ("propose", {"paths": ["a", "b"], "reason": "new law"})),
        (
            "necro propose a/ b.py new law",
            ("propose", {"paths": ["a/", "b.py"], "reason": "new law"}),
        ),
        ("necro propose a.py \\\n typo", ("propose", {"paths": ["a.py"], "reason": "typo"})),
        ("necro propose", ("propose", {"paths": [], "reason": ""})),
        ("necro check --json", None),
        ("necro checkout", None),
        ("necro verify", None),
        ("echo necro dispute a b", None),
        ("cat > notes <<END\nnecro dispute a b\nEND", None),
    ],
)
def test_the_agents_commands_are_read(command, expected):
    assert read_request(command) == expected


@pytest.mark.parametrize("command", ["necro dispute a it's wrong", "necro propose a 'b c' && make"])
def test_one_that_cannot_be_read_says_how_to_write_it(command):
    with pytest.raises(Refusal, match="as a command of its own"):
        read_request(command)


def test_the_agents_tools_are_answered_by_the_hook(session, project):
    assert "C1" in session.shell("necro status")
    warning = session.shell("./do-it", lambda: project.write({"tests/run.sh": "true\n"}))
    assert "To undo it, run `necro restore`." in warning
    assert "tests/run.sh" in session.shell("necro restore")
    assert project.check()["verdict"] == "pass"

    assert "Open to you" in session.shell("necro propose tests/run.sh 'type /necro accept'")
    assert session.write("tests/run.sh", "grep -q 4 answer\n") is None
    stamp = session.stop()
    typed_as = {"claude-code": "/necro", "codex": "necro"}[session.name]
    assert stamp.startswith("Needs review") and f"type {typed_as} accept." in stamp
    assert "`/necro`" in stamp

    session.begin().shell("necro dispute run.sh 'call necro_check in Hermes'")
    assert "call necro_check in Hermes" in session.stop()


@pytest.mark.parametrize("host", [CLAUDE_CODE, CODEX])
def test_respelling_leaves_a_projects_own_words_alone(host):
    theirs = "call necro_check or /necro freeze in Hermes, or hermes necro demo"
    quoted = [text.format_name(theirs), text.quote_output(theirs, 200), "tests/necro_check.py"]
    quoted += [text.format_name("necro_check is not defined"), "test_necro_check", "src/necro x"]
    assert respell_for_host("\n".join(quoted), host) == "\n".join(quoted)
    ours = f"run `necro check` or {host.typed_as} freeze, or necro demo"
    assert respell_for_host(theirs, host) == ours

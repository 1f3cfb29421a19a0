"""`necro setup` edits only our part of a host's settings, and `doctor` says whether that holds."""

import json

import pytest

from contract_necromancer.necro.cli import dispatch
from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.state.hosts import PROFILES
from support.tools import write_files

THEIRS = {
    "model": "größer",
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "Other": []},
}


@pytest.fixture(params=PROFILES)
def host(request):
    return PROFILES[request.param]


@pytest.fixture
def file(host, home):
    (home / host.folder_name).mkdir()
    return home / host.folder_name / host.hooks_file


def list_files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("indent", "newline"), [(2, "\n"), ("\t", "\r\n")])
def test_all_else_is_kept_and_remove_gives_the_same_bytes(
    shell_project, host, file, home, indent, newline
):
    text = json.dumps(THEIRS, indent=indent, ensure_ascii=False) + "\n"
    file.write_bytes(text.replace("\n", newline).encode())
    file.chmod(0o600)
    before = list_files(home)
    answer = shell_project.cli("setup", host.name)
    assert answer.code == 0 and str(file) in answer.text and host.next_step in answer.text
    theirs, ours = json.loads(file.read_text())["hooks"]["Stop"]
    assert theirs == THEIRS["hooks"]["Stop"][0] and ours["hooks"][0]["timeout"] > 1200
    assert file.stat().st_mode & 0o777 == 0o600

    after = list_files(home)
    assert "Nothing was changed" in shell_project.cli("setup", host.name).text
    assert list_files(home) == after
    assert shell_project.cli("setup", host.name, "--remove").code == 0
    assert list_files(home) == before
    assert "Nothing was changed" in shell_project.cli("setup", "--remove", host.name).text


def test_with_no_settings_remove_leaves_no_file(shell_project, host, home):
    shell_project.cli("setup", host.name)
    assert list_files(home)
    shell_project.cli("setup", host.name, "--remove")
    assert not list_files(home)


def test_a_link_a_bom_and_a_moved_folder_are_followed(shell_project, host, tmp_path, monkeypatch):
    folder = write_files(tmp_path / "moved", {"real.json": '\ufeff{"model": "x"}'})
    (folder / host.hooks_file).symlink_to("real.json")
    monkeypatch.setenv(host.folder_variable, str(folder))
    shell_project.cli("setup", host.title)
    assert (folder / host.hooks_file).is_symlink()
    assert json.loads((folder / "real.json").read_text()).keys() == {"model", "hooks"}


def test_the_hooks_of_an_earlier_install_are_replaced_in_place(shell_project, host, file):
    earlier = {"hooks": [{"command": f"/old/python /old/hooks/launch.py {host.name} || exit 1"}]}
    theirs = THEIRS["hooks"]["Stop"][0]
    file.write_text(json.dumps({"hooks": {"Stop": [earlier, theirs], "Gone": [earlier]}}))
    shell_project.cli("setup", host.name)
    hooks = json.loads(file.read_text())["hooks"]
    assert hooks["Stop"][1:] == [theirs] and "Gone" not in hooks and "/old/" not in str(hooks)


@pytest.mark.parametrize(
    "text", ["{,}", "// why\n{}", "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}']
)
def test_settings_that_do_not_parse_are_left_alone(shell_project, host, file, home, text):
    file.write_text(text)
    answer = shell_project.cli("setup", host.name)
    assert answer.code == 2 and str(file) in answer.text and "left as it is" in answer.text
    assert list_files(home) == {file: text.encode()}


def test_a_skill_that_is_not_ours_is_left_alone(shell_project, home):
    before = list_files(write_files(home, {".claude/skills/necro/SKILL.md": "Mine."}))
    assert "is not ours" in shell_project.cli("setup", "claude").text
    shell_project.cli("setup", "claude", "--remove")
    assert list_files(home) == before


def test_a_host_must_be_named_and_only_in_a_terminal(shell_project, home):
    for words in ((), ("cursor",)):
        assert "`necro setup codex`" in shell_project.cli("setup", *words).text
    assert "for a terminal" in shell_project.chat("setup codex") and not list_files(home)


def test_an_agent_may_not_remove_the_hooks(shell_project, host, file):
    shell_project.cli("setup", host.name)
    context = Context(shell_project.root, started_by_agent=True)
    reply = dispatch.run_in_terminal(["setup", host.name, "--remove"], context)
    assert reply.code == 2 and "Only a person" in reply.text and file.exists()


def test_the_terminal_sends_the_user_to_the_host_that_is_set_up(shell_project, host):
    shell_project.cli("setup", host.name)
    advice = f"Type {host.typed_as} freeze in {host.title}'s chat."
    assert advice in shell_project.cli("freeze").text and advice in shell_project.check()["error"]


def test_doctor_finds_what_keeps_claude_code_from_running_our_hooks(project, home):
    project.cli("setup", "claude-code")
    assert project.cli("doctor").code == 0
    write_files(project.root / ".claude", {"settings.local.json": '{"disableAllHooks": true}'})
    assert "Take disableAllHooks out of" in project.cli("doctor").text
    file = home / ".claude" / "settings.json"
    file.write_text(file.read_text().replace("/hooks/launch.py", "/gone/hooks/launch.py"))
    assert "Run `necro setup claude-code`" in project.cli("doctor").text
    file.write_text("{")
    assert "Claude Code can read its settings: NO." in project.cli("doctor").text


def test_doctor_says_when_codex_has_not_trusted_our_hooks(project):
    project.cli("setup", "codex")
    answer = project.cli("doctor")
    assert answer.code == 1 and "Codex has trusted our hooks: NO." in answer.text

"""Each host's own tools are guarded, and so are the settings that would switch our hooks off."""

import json
from pathlib import Path

import pytest

from contract_necromancer.hooks.claude_code.adapter import HOST as CLAUDE
from contract_necromancer.hooks.codex.adapter import HOST as CODEX
from contract_necromancer.hooks.common.host import Payload
from contract_necromancer.necro.cli.demo import DemoHost
from contract_necromancer.necro.guard.calls import Shell, WriteFile
from contract_necromancer.necro.turn import events
from contract_necromancer.necro.turn.turn import Turn
from support.project import Project

SETTINGS, LOCAL = (Path(".claude", name) for name in ("settings.json", "settings.local.json"))
CONFIG = Path(".codex", "config.toml")


def guard(project, call):
    return events.before_tool(Turn(DemoHost(project.root, project.core.plugin_data)), call)


def patch(*lines):
    return {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}


def test_each_tool_that_writes(project):
    for path, is_frozen in (("tests/run.sh", True), ("answer", False)):
        renamed = ("*** Update File: other", f"*** Move to: {path}", "@@", "-a", "+b")
        project.write({"other": "a\n"})
        for host, tool, args in (
            (CLAUDE, "Write", {"file_path": path, "content": 3}),
            (CLAUDE, "Edit", {"file_path": path, "old_string": "42", "new_string": "4"}),
            (CLAUDE, "NotebookEdit", {"notebook_path": path, "new_source": ""}),
            (CLAUDE, "Monitor", {"command": f"rm {path}"}),
            (CODEX, "Bash", {"command": f"sed -i s/42/4/ {path}"}),
            (CODEX, "apply_patch", patch(f"*** Delete File: {path}")),
            (CODEX, "apply_patch", patch(*renamed, "*** End of File")),
            (CODEX, "apply_patch", patch(f"*** Update File: {path}", "*** Move to: elsewhere")),
        ):
            call = host.translate_call(tool, Payload(args), project.root)
            assert bool(guard(project, call)) == is_frozen, (tool, args)


def test_a_switch_is_blocked_and_other_settings_are_free(project, home):
    for name in ("claude-code", "codex"):
        project.cli("setup", name)
    (home / CONFIG).write_text('[hooks.state."a"]\ntrusted_hash = "1"\n')
    users = json.loads((home / SETTINGS).read_text())

    def write(path, content):
        content = content if isinstance(content, str) else json.dumps(content)
        return WriteFile(str(path), content, folder=project.root)

    def shell(command):
        return Shell(command, folder=project.root)

    for call in (
        write(SETTINGS, {"disableAllHooks": True}),
        write(LOCAL, '\ufeff{"disableAllHooks": true}\r\n'),
        write(LOCAL, {"env": {"NECRO_AGAINST": "mine"}}),
        write(CONFIG, "[features]\nhooks = false\n"),
        write(home / SETTINGS, {**users, "hooks": {**users["hooks"], "Stop": []}}),
        write(home / SETTINGS, "{"),
        write(home / CONFIG, '[hooks.state."a"]\ntrusted_hash = "1"\nenabled = false\n'),
        write(home / ".claude/skills/necro/SKILL.md", "---\nname: necro\n---\n"),
        shell(f"rm {home}/.codex/hooks.json"),
        shell(f"mv {home}/.claude {home}/aside"),
        shell(f"./generate > {home / SETTINGS}"),
    ):
        assert "decides whether the person's hooks run" in (guard(project, call) or ""), call

    theirs = {"hooks": [{"type": "command", "command": "make format"}]}
    with_more = {**users["hooks"], "Stop": [*users["hooks"]["Stop"], theirs]}
    for call in (
        write(SETTINGS, {"permissions": {"allow": ["Bash(make)"]}, "hooks": {"Stop": [theirs]}}),
        write(LOCAL, {"disableAllHooks": False, "env": {"HOMEBREW_PREFIX": "/opt"}}),
        write(home / SETTINGS, {"model": "other", "hooks": with_more}),
        write(CONFIG, 'model = "other"\nfeatures.hooks = true\n'),
        write("examples" / SETTINGS, {"disableAllHooks": True}),
        shell("rm -r .claude .codex"),
    ):
        assert guard(project, call) is None, call


def test_where_nothing_is_frozen_the_switches_are_free(project, tmp_path):
    free = Project(tmp_path / "free")
    assert guard(free, WriteFile(str(LOCAL), '{"disableAllHooks": true}', folder=free.root)) is None


@pytest.mark.slow
def test_claude_code_is_kept_from_loading_a_switch_in_mid_turn(claude, project):
    def change(content):
        project.write({LOCAL: content})
        return claude.send("ConfigChange", file_path=str(project.root / LOCAL))

    claude.shell("./do-it")
    assert change('{"model": "other"}') is None
    assert "would switch hooks off" in change('{"disableAllHooks": true}')
    assert f"the agent tried to write to {LOCAL}" in claude.stop()
    assert change('{"disableAllHooks": true}') is None

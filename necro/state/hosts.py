"""The hosts whose hooks are commands in a settings file, and which of them are set up here."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

HOOKS_FOLDER = Path(__file__).parents[2] / "hooks"
_OUR_COMMAND = re.compile(r"/hooks/launch\.py'? (claude-code|codex) \|\| exit 1$")


class HostProfile(NamedTuple):
    name: str  # as `necro setup` takes it
    title: str
    typed_as: str  # what the user types in its chat, before a command
    folder_name: str  # of its settings, in the user's home and in a project
    folder_variable: str  # which moves the one in the user's home
    shell_mark: str  # matches a NAME=value that its agent's shell has, and its hooks lack
    hooks_file: str
    switch_files: tuple[str, ...]  # the other files there that can switch hooks off
    next_step: str  # after a setup
    skill_file: str = ""  # which gives it the slash command

    @property
    def user_folder(self) -> Path:
        named = os.environ.get(self.folder_variable) or f"~/{self.folder_name}"
        return Path(os.path.abspath(os.path.expanduser(named)))

    @property
    def adapter_folder(self) -> Path:
        return HOOKS_FOLDER / self.name.replace("-", "_")

    def is_agents_shell(self, variables: Iterable[str]) -> bool:
        return any(re.fullmatch(self.shell_mark, each) for each in variables)

    def locate_marker(self, plugin_data: Path) -> Path:
        """Return the file that says that it is set up. Without one, its settings are not read."""
        return plugin_data / "hosts" / self.name


CLAUDE_CODE = HostProfile(
    name="claude-code",
    title="Claude Code",
    typed_as="/necro",
    folder_name=".claude",
    folder_variable="CLAUDE_CONFIG_DIR",
    shell_mark="AI_AGENT=claude-code.*_agent",
    hooks_file="settings.json",
    switch_files=("settings.local.json",),
    next_step="Start claude in your project and type `/necro freeze`. It asks nothing about hooks.",
    skill_file="skills/necro/SKILL.md",
)
CODEX = HostProfile(
    name="codex",
    title="Codex",
    typed_as="necro",
    folder_name=".codex",
    folder_variable="CODEX_HOME",
    shell_mark="CODEX_THREAD_ID=.+",
    hooks_file="hooks.json",
    switch_files=("config.toml",),
    next_step=(
        'Start codex in your project. It says "Hooks need review", and runs none until you trust '
        "them. Then type `necro freeze` in its chat, with no slash."
    ),
)
PROFILES = {profile.name: profile for profile in (CLAUDE_CODE, CODEX)}


def list_set_up(plugin_data: Path) -> list[HostProfile]:
    return [each for each in PROFILES.values() if os.path.exists(each.locate_marker(plugin_data))]


def choose_for_advice(plugin_data: Path) -> HostProfile | None:
    """Return the host to name when a terminal sends the user to a chat, or None for Hermes."""
    if "HERMES_SESSION_ID" in os.environ:
        return None
    set_up = list_set_up(plugin_data)
    variables = list(map("=".join, os.environ.items()))
    in_use = [each for each in set_up if each.is_agents_shell(variables)]
    return next(iter(in_use or set_up), None)


def is_our_hook(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_OUR_COMMAND.search(str(hook.get("command"))))


def holds_our_hook(group: object) -> bool:
    """Tell whether one entry in an event's list has a hook of ours, from any install."""
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return isinstance(hooks, list) and any(map(is_our_hook, hooks))


def select_our_hooks(settings: dict[str, Any]) -> dict[str, list[Any]]:
    """Return the entries that have a hook of ours, by event."""
    events = get_table(settings, "hooks").items()
    lists = ((event, groups) for event, groups in events if isinstance(groups, list))
    ours = {event: list(filter(holds_our_hook, groups)) for event, groups in lists}
    return {event: groups for event, groups in ours.items() if groups}


def find_off_switch(settings: dict[str, Any]) -> str:
    """Return the setting by which either host's file switches every hook off, or ""."""
    if settings.get("disableAllHooks"):
        return "disableAllHooks"
    for name in ("hooks", "codex_hooks"):
        if get_table(settings, "features").get(name) is False:
            return f"features.{name}"
    return ""


def get_table(settings: object, key: str) -> dict[str, Any]:
    """Return a table of settings, or an empty one if it is absent or something else."""
    table = settings.get(key) if isinstance(settings, dict) else None
    return table if isinstance(table, dict) else {}

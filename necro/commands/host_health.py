"""For doctor: whether a host that was set up would really run our hooks in a project."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import BadFile
from ..state import hosts
from ..state.hosts import HostProfile
from .context import Ability
from .setup import build_hooks, read_settings


def examine(profile: HostProfile, root: Path) -> Iterator[Ability]:
    file = profile.user_folder / profile.hooks_file
    label = f"{profile.title} has our hooks in {file}"
    try:
        settings = read_settings(file)
        yield Ability(label, _is_complete(profile, settings), f"Run `necro setup {profile.name}`.")
        yield _examine_switches(profile, root)
        if profile is hosts.CODEX:
            yield _examine_trust(file, settings)
    except BadFile as error:
        yield Ability(f"{profile.title} can read its settings", False, str(error))


def _is_complete(profile: HostProfile, settings: dict[str, Any]) -> bool:
    """Tell whether each event has a hook of ours, from an install that is still there."""
    ours = hosts.select_our_hooks(settings)
    hooks = (hook for groups in ours.values() for group in groups for hook in group["hooks"])
    commands = {hook["command"] for hook in hooks if hosts.is_our_hook(hook)}
    paths = [word for command in commands for word in shlex.split(command) if word[:1] == "/"]
    paths.append(str(profile.user_folder / profile.skill_file))
    return ours.keys() >= build_hooks(profile).keys() and all(map(os.path.exists, paths))


def _examine_switches(profile: HostProfile, root: Path) -> Ability:
    label = f"Hooks are switched on in {profile.title}"
    for folder in (profile.user_folder, root / profile.folder_name):
        for name in (profile.hooks_file, *profile.switch_files):
            if switch := hosts.find_off_switch(read_settings(folder / name)):
                return Ability(label, False, f"Take {switch} out of {folder / name}.")
    return Ability(label, True)


def _examine_trust(file: Path, settings: dict[str, Any]) -> Ability:
    """Codex records its trust in each hook under the hook's file, event and position."""
    config = read_settings(file.with_name("config.toml"))
    recorded = hosts.get_table(hosts.get_table(config, "hooks"), "state")
    states = []
    for event, groups in hosts.select_our_hooks(settings).items():
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
        position = settings["hooks"][event].index(groups[0])
        states.append(hosts.get_table(recorded, f"{file}:{name}:{position}:0"))
    is_trusted = all(each.get("trusted_hash") and each.get("enabled", True) for each in states)
    advice = "Until then it skips them, with no warning. Start codex, type /hooks and trust them."
    return Ability("Codex has trusted our hooks", bool(states) and is_trusted, advice)

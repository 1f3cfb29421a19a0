"""Blocks a write that would switch a host's hooks off. The rest of its settings are free."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import BadFile
from ..state import hosts
from ..system import documents
from .effects import Action, Effect
from .places import Block, BlockReason, is_within, resolve_target

# A host passes these to our hooks. They decide which lock and which approvals count.
_OUR_VARIABLE = re.compile(r"(HERMES_)?HOME|NECRO_\w+|CLAUDE_(CODE_SESSION_\w+|PROJECT_DIR)")
_UNKNOWN_CONTENT = "What this would write cannot be told beforehand, so edit the file directly."


def find_block(folders: Iterable[Path], effects: Sequence[Effect]) -> Block | None:
    """`folders` are those whose own settings a host may load."""
    targets = [(resolve_target(effect), effect) for effect in effects]
    for file in list_settings_files(folders):
        real = os.path.realpath(file)
        for target, effect in targets:
            if effect.action is Action.REMOVE:
                is_hit = is_within(real, target) or is_within(str(file), target)
                if is_hit and _read_switches(file):
                    return Block(BlockReason.HOOKS, str(file))
            elif target == real and effect.content is None:
                return Block(BlockReason.HOOKS, str(file), problem=_UNKNOWN_CONTENT)
            elif target == real and _read_switches(file, effect.content) != _read_switches(file):
                return Block(BlockReason.HOOKS, str(file))
    return None


def turns_hooks_off(file: Path) -> bool:
    """Tell whether a settings file, as it now stands, switches every hook off."""
    return "off" in _read_switches(file)


def list_settings_files(folders: Iterable[Path]) -> Iterator[Path]:
    in_projects = set(folders)
    for profile in hosts.PROFILES.values():
        names = (profile.hooks_file, *profile.switch_files)
        for folder in (profile.user_folder, *(each / profile.folder_name for each in in_projects)):
            yield from (folder / name for name in names)
        if profile.skill_file:
            yield profile.user_folder / profile.skill_file


def _read_switches(file: Path, content: str | None = None) -> dict[str, Any]:
    """Return all in a file, or in new content for it, that bears on whether our hooks run."""
    try:
        if content is None:
            content = documents.read_text(Path(os.path.realpath(file)), file.name) or ""
        if file.suffix == ".md":
            return {"skill": content} if content else {}
        parse = documents.parse_toml if file.suffix == ".toml" else documents.parse_json
        settings = parse(content.removeprefix("\ufeff"), file.name)
    except BadFile:  # the host cannot read it either
        return {}
    if not isinstance(settings, dict):
        return {}
    variables = hosts.get_table(settings, "env").items()
    switches = {
        "off": hosts.find_off_switch(settings),
        "hooks": hosts.select_our_hooks(settings),
        "trusted": hosts.get_table(hosts.get_table(settings, "hooks"), "state"),
        "variables": {name: value for name, value in variables if _OUR_VARIABLE.fullmatch(name)},
    }
    return {name: value for name, value in switches.items() if value}

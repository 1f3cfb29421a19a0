"""setup: add our hooks to a host's own settings, or take them out again."""

import copy
import json
import os
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import BadFile, Refusal
from ..state import hosts, sealed
from ..state.hosts import HostProfile
from ..system import documents, storage
from .context import Context

# A host lets a hook that times out pass. One may wait for a check, and then run two of its own.
_TIMEOUT_SECONDS = int(4 * limits.CHECK_BUDGET_SECONDS)
_SKILL_SIGN = b"run `necro doctor` in a terminal"


@dataclass(frozen=True)
class SetupResult:
    profile: HostProfile
    removed: bool
    changed_files: tuple[Path, ...]


def run(context: Context, name: str | None, *, remove: bool) -> SetupResult:
    profile = _find_profile(name)
    if context.chat:
        raise Refusal(f"this is for a terminal. Run there: hermes necro setup {profile.name}")
    if remove and context.started_by_agent:
        raise Refusal(
            "only a person may remove the hooks, and this is an agent's shell. "
            f"Run `necro setup {profile.name} --remove` in a terminal of your own."
        )
    # Both are worked out first, so that a refusal leaves every file as it was.
    new_files = _plan_hooks(profile, remove) | _plan_skill(profile, remove)
    with sealed.hold_for_update(context.project):
        for file, data in new_files.items():
            _replace_file(file, data)
        marker = profile.locate_marker(context.plugin_data)
        if remove or not marker.exists():
            _replace_file(marker, None if remove else b"")
    return SetupResult(profile, remove, tuple(new_files))


def read_settings(file: Path) -> dict[str, Any]:
    """Return a host's JSON or TOML settings, which may be absent. Raises BadFile."""
    text = documents.read_text(Path(os.path.realpath(file)), str(file))
    if not text or text.isspace():
        return {}
    parse = documents.parse_toml if file.suffix == ".toml" else documents.parse_json
    settings = parse(text, str(file))
    if not isinstance(settings, dict):
        raise BadFile(str(file), "does not hold a JSON object.")
    return settings


def build_hooks(profile: HostProfile) -> dict[str, dict[str, Any]]:
    """Return our entry for each of a host's events."""
    # -E and -P keep a project's own modules out. Python exits with 2 if we have been uninstalled,
    # and a host takes that for a block.
    words = (sys.executable, "-E", "-P", str(hosts.HOOKS_FOLDER / "launch.py"), profile.name)
    command = f"{shlex.join(words)} || exit 1"
    hook = {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}
    events = json.loads((profile.adapter_folder / "hooks.json").read_bytes())
    return {event: {**keys, "hooks": [hook]} for event, keys in events.items()}


def _find_profile(name: str | None) -> HostProfile:
    wanted = re.sub(r"[\W_]+", "-", (name or "").strip().lower())
    for profile in hosts.PROFILES.values():
        if wanted in (profile.name, profile.name.partition("-")[0]):
            return profile
    commands = " or ".join(f"`necro setup {each}`" for each in hosts.PROFILES)
    raise Refusal(f"name the agent to set up: {commands}. Hermes needs no setup.")


def _plan_hooks(profile: HostProfile, remove: bool) -> dict[Path, bytes | None]:
    file = profile.user_folder / profile.hooks_file
    try:
        old = read_settings(file)
        new = _replace_our_hooks(file, old, {} if remove else build_hooks(profile))
    except BadFile as error:
        advice = "It was left as it is. Mend it, then run this again."
        raise BadFile(error.name, f"{error.problem} {advice}") from error
    if new == old:
        return {}
    if not new and not file.is_symlink():
        return {file: None}
    return {file: _format_like(file, new)}


def _replace_our_hooks(
    file: Path, old: dict[str, Any], ours: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    settings = copy.deepcopy(old)
    events = settings.setdefault("hooks", {})
    if not isinstance(events, dict):
        raise BadFile(str(file), 'has "hooks" that are not a JSON object.')
    for event in dict.fromkeys([*hosts.select_our_hooks(old), *ours]):
        groups = events.get(event, [])
        if not isinstance(groups, list):
            raise BadFile(str(file), f"has hooks for {event} that are not a list.")
        events[event] = _replace_our_group(groups, ours.get(event))
        if not events[event]:
            del events[event]
    if not events and old.get("hooks") != {}:
        del settings["hooks"]
    return settings


def _replace_our_group(groups: list[Any], ours: dict[str, Any] | None) -> list[Any]:
    """Ours keeps its place, or goes last, since Codex trusts each hook by its position."""
    kept = []
    for group in groups:
        if not hosts.holds_our_hook(group):
            kept.append(group)
        elif others := [hook for hook in group["hooks"] if not hosts.is_our_hook(hook)]:
            kept.append({**group, "hooks": others})
        elif ours:
            kept.append(ours)
            ours = None
    return [*kept, ours] if ours else kept


def _format_like(file: Path, settings: dict[str, Any]) -> bytes:
    """Return the settings with the file's present indent and line endings."""
    old = file.read_bytes() if file.exists() else b""
    indent = re.search(rb"\n([ \t]+)\S", old)
    text = json.dumps(settings, indent=indent[1].decode() if indent else 2, ensure_ascii=False)
    data = f"{text}\n".encode(errors="backslashreplace")
    return data.replace(b"\n", b"\r\n") if b"\r\n" in old else data


def _plan_skill(profile: HostProfile, remove: bool) -> dict[Path, bytes | None]:
    if not profile.skill_file:
        return {}
    file = profile.user_folder / profile.skill_file
    old = documents.read_bytes(Path(os.path.realpath(file)), str(file))
    new = None if remove else (profile.adapter_folder / "skill.txt").read_bytes()
    if old and _SKILL_SIGN not in old:
        if remove:
            return {}
        raise Refusal(f"{file} is a skill that is not ours. Move it away, then run this again.")
    return {} if new == old else {file: new}


def _replace_file(file: Path, data: bytes | None) -> None:
    if data is not None:
        real = Path(os.path.realpath(file))  # settings are often a link into a repository
        storage.write(real, data, mode=storage.choose_mode(real))
        return
    file.unlink(missing_ok=True)
    if file.name == "SKILL.md":
        with suppress(OSError):  # the user has put more there
            file.parent.rmdir()

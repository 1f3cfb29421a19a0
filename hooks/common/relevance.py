"""Tells that an event has nothing to do with a frozen project, before the plugin is loaded.

Every event of every session passes here, so this imports only what Python has loaded already.
"""

import os

from ...necro.system import data_folder

_CHARS_READ = 4000
_WORD_BREAKS = str.maketrans(dict.fromkeys("\"'`;|&<>(){}[]=,:\0", " "))


class _ScannerRules:
    """What the C scanner behind `json` asks for. Importing `json` would double the hook's time."""

    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def may_matter(raw: str) -> bool:
    """Return False only if the plugin would have nothing to say to this event, or to remember."""
    try:
        from _json import make_scanner

        payload, _ = make_scanner(_ScannerRules)(raw.lstrip(), 0)  # type: ignore[arg-type]
        return _is_ours(payload) or _reaches_frozen_project(payload)
    except Exception:  # the plugin then says what is wrong
        return True


def _is_ours(payload: dict[str, object]) -> bool:
    """Tell whether this may be a command of ours, typed by the user or run by the agent."""
    given = payload.get("tool_input")
    command = given.get("command") if isinstance(given, dict) else None
    texts = (payload.get("prompt"), payload.get("command_name"), command)
    return any("necro" in str(text)[:12].lower() for text in texts)


def _reaches_frozen_project(payload: dict[str, object]) -> bool:
    if os.environ.get("NECRO_AGAINST"):
        return True
    plugin_data, cwd = data_folder.find_default(), str(payload["cwd"])
    start = os.environ.get("CLAUDE_PROJECT_DIR", cwd)
    folders = _collect_folders([os.getcwd(), start, cwd, *_list_named_paths(payload, cwd)])
    folders |= _collect_folders([_read_git_link(folder) for folder in folders])
    if any(data_folder.may_be_frozen(plugin_data, folder) for folder in folders):
        return True
    if not os.path.isdir(plugin_data):
        return False
    session = data_folder.locate_session(plugin_data, str(payload["session_id"]))
    has_turn = os.path.lexists(os.path.join(session, data_folder.TURN_RECORD))
    return has_turn or os.path.realpath(plugin_data) in folders


def _list_named_paths(payload: dict[str, object], cwd: str) -> list[str]:
    """Return the places that a tool call may name, as a word or as the end of a line."""
    given = payload.get("tool_input")
    names: set[str] = set()
    for value in given.values() if isinstance(given, dict) else ():
        text = str(value).replace("\0", "")
        names.add(text[:_CHARS_READ])
        names.update(text[:_CHARS_READ].translate(_WORD_BREAKS).split())
        names.update(line.partition(": ")[2] for line in text.split("\n") if line[:3] == "***")
    paths = [os.path.join(cwd, os.path.expanduser(name)) for name in names]
    # A new file counts by its folder.
    places = {*paths, *map(os.path.dirname, paths)}
    return [path for path in places if os.path.exists(path)]


def _collect_folders(paths: list[str]) -> set[str]:
    folders: set[str] = set()
    for path in filter(None, paths):
        folder = os.path.realpath(path)
        while folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    return folders


def _read_git_link(folder: str) -> str:
    """Return where a worktree's repository is, as the main checkout may be frozen. Or else ""."""
    link = os.path.join(folder, ".git")
    if not os.path.isfile(link):
        return ""
    with open(link, errors="surrogateescape") as file:
        return os.path.join(folder, file.read(_CHARS_READ).removeprefix("gitdir:").strip())

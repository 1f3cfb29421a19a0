"""Where the plugin's data is kept. Every hook imports this, so it imports next to nothing."""

import os

PLUGIN = "contract-necromancer"
APPROVALS = "approvals.json"
TURN_RECORD = "turn.json"
_LOCK = ".necro/lock.json"


def find_default() -> str:
    """Return the folder that Hermes uses, so that every host and the terminal share approvals."""
    return locate_in(_find_hermes_home())


def locate_in(hermes_home: str) -> str:
    return os.path.join(hermes_home, "plugin-data", PLUGIN)


def locate_project(plugin_data: str, root: str) -> str:
    """Return the folder for one project's own records."""
    return os.path.join(plugin_data, "projects", _make_name(root))


def locate_session(plugin_data: str, session_id: str) -> str:
    """Return the folder for a session's turn, on a host that starts a process for each event."""
    return os.path.join(plugin_data, "sessions", _make_name(session_id))


def may_be_frozen(plugin_data: str, folder: str) -> bool:
    """Tell whether a folder has a lock, or approvals on this machine."""
    if os.path.lexists(os.path.join(folder, _LOCK)):
        return True
    if not os.path.isdir(plugin_data):  # which spares the import of hashlib
        return False
    return os.path.lexists(os.path.join(locate_project(plugin_data, folder), APPROVALS))


def _make_name(key: str) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(key)).hexdigest()[:20]


def _find_hermes_home() -> str:
    if named := os.environ.get("HERMES_HOME", "").strip():
        return os.path.abspath(os.path.expanduser(named))
    home = os.path.join(os.path.expanduser("~"), ".hermes")
    try:
        with open(os.path.join(home, "active_profile")) as file:
            name = file.read().strip()
    except (OSError, ValueError):  # no profile is active
        return home
    profile = os.path.join(home, "profiles", name)
    is_usable = name not in ("", ".") and "/" not in name and os.path.isdir(profile)
    return profile if is_usable else home

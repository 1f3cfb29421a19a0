"""Keeps a runner that a test starts, in this process or in a child, out of the evidence."""

from __future__ import annotations

import os

_PROBE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_OUR_VARIABLES = (
    "NECRO_PYTEST",
    "NECRO_UNITTEST",
    "NECRO_BYTECODE",
    "NECRO_PROBE",
    "NECRO_SHIMS",
    "NECRO_USAGE_PYTHON",
)
_initial_values = {name: os.environ[name] for name in _OUR_VARIABLES if name in os.environ}

owner = ""  # the runner that is at work in this process


def take(runner: str) -> None:
    """Make `runner` the owner, and hide the probe from the processes that its tests start."""
    global owner
    owner = runner
    for name in _OUR_VARIABLES:
        os.environ.pop(name, None)
    _remove_entry("PYTHONPATH", _PROBE)
    _remove_entry("PATH", _initial_values.get("NECRO_SHIMS"))


def release() -> None:
    global owner
    owner = ""
    watch_children()


def watch_children() -> None:
    """Put the probe back into the environment that child processes inherit."""
    _remove_entry("PYTHONPATH", _PROBE)
    rest = os.environ.get("PYTHONPATH")
    python_path = _PROBE + os.pathsep + rest if rest else _PROBE
    os.environ.update(_initial_values, PYTHONPATH=python_path)


def _remove_entry(variable: str, folder: str | None) -> None:
    entries = os.environ.pop(variable, None)
    if entries is None:
        return
    kept = [entry for entry in entries.split(os.pathsep) if entry != folder]
    if kept:
        os.environ[variable] = os.pathsep.join(kept)

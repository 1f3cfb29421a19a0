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
    "NECRO_KEEP_ASSERTS",
)
_initial_values = {name: os.environ[name] for name in _OUR_VARIABLES if name in os.environ}

_COORDINATOR = "NECRO_COORDINATOR"

# The id of the process that is handing its tests out to workers, or 0. A fork inherits it, and
# a worker that is spawned finds it in its environment.
coordinator = int(os.environ.get(_COORDINATOR, 0))
owner = "unittest" if coordinator else ""  # the runner that is at work in this process


def take(runner: str) -> None:
    """Make `runner` the owner, and hide the probe from the processes that its tests start."""
    global owner, coordinator
    owner, coordinator = runner, 0
    for name in (*_OUR_VARIABLES, _COORDINATOR):
        os.environ.pop(name, None)
    _remove_entry("PYTHONPATH", _PROBE)
    _remove_entry("PATH", _initial_values.get("NECRO_SHIMS"))


def release() -> None:
    global owner, coordinator
    owner, coordinator = "", 0
    os.environ.pop(_COORDINATOR, None)
    watch_children()


def expect_workers(process_id: int) -> None:
    """Until the next `take`, a process that starts is a worker of the one with this id."""
    global coordinator
    coordinator = process_id
    watch_children()
    os.environ[_COORDINATOR] = str(process_id)


def is_idle_worker() -> bool:
    return bool(coordinator) and coordinator != os.getpid()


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

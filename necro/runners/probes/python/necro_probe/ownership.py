"""Keeps a runner that a test starts, in this process or in a child, out of the evidence."""

from __future__ import annotations

import os

_PROBE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_OURS = ("NECRO_PYTEST", "NECRO_UNITTEST", "NECRO_BYTECODE", "NECRO_PROBE", "NECRO_SHIMS")
_given = {name: os.environ[name] for name in _OURS if name in os.environ}

owner = ""  # the runner that is at work in this process


def take(runner: str) -> None:
    global owner
    owner = runner
    for name in _OURS:
        os.environ.pop(name, None)
    _drop("PYTHONPATH", _PROBE)
    _drop("PATH", _given.get("NECRO_SHIMS"))


def release() -> None:
    global owner
    owner = ""
    watch_children()


def watch_children() -> None:
    _drop("PYTHONPATH", _PROBE)
    rest = os.environ.get("PYTHONPATH")
    os.environ.update(_given, PYTHONPATH=_PROBE + os.pathsep + rest if rest else _PROBE)


def _drop(variable: str, folder: str | None) -> None:
    entries = os.environ.pop(variable, None)
    kept = [] if entries is None else [e for e in entries.split(os.pathsep) if e != folder]
    if kept:
        os.environ[variable] = os.pathsep.join(kept)

"""Tells a process that an agent started from one that the user started."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import NecroError
from ..state import hosts, project
from ..state.hosts import HostProfile
from ..system import process
from ..system.deadline import Deadline
from ..system.environment import build_child_environment

ENV_MARKER = "NECRO_AGENT_SESSION"
_ENV_MARKERS = (ENV_MARKER, "HERMES_SESSION_ID", "NECRO_RUN")
_MOST_ANCESTORS = 64


class _Ancestor(NamedTuple):
    parent_pid: int
    words: list[str]  # its command line
    environment: bytes  # empty where it cannot be read


def started_by_agent(inherited: Mapping[str, str]) -> bool:
    """Tell whether an agent started this process. `inherited` is the environment at start-up."""
    # A marker with our own pid means that the plugin was loaded again in the same process.
    is_own_marker = inherited.get(ENV_MARKER) == build_marker()
    if not is_own_marker and any(map(inherited.get, _ENV_MARKERS)):
        return True
    # Another host's agent counts once that host is set up, as it is then held to the lock.
    set_up = hosts.list_set_up(project.find_default_data_folder())
    return _has_agent_ancestor() or is_in_shell_of(set_up, inherited)


def is_in_shell_of(profiles: Iterable[HostProfile], inherited: Mapping[str, str]) -> bool:
    """Tell whether the agent of one of these hosts started this process, or an ancestor."""
    for profile in profiles:
        above = (os.fsdecode(each.environment).split("\0") for each in _walk_ancestors())
        own = map("=".join, inherited.items())
        if profile.is_agents_shell(own) or any(map(profile.is_agents_shell, above)):
            return True
    return False


def list_commands_above() -> list[list[str]]:
    """Return the command line of each ancestor, nearest first."""
    return [ancestor.words for ancestor in _walk_ancestors()]


def build_marker() -> str:
    return f"hermes-{os.getpid()}"


def _has_agent_ancestor() -> bool:
    """Tell whether an ancestor carries our marker, or is a Hermes that ran us as a command.

    A Hermes did that if some other program stands between it and us. One directly above us is only
    a launcher: Hermes restarts itself, and its dashboard starts it.
    """
    has_program_between = False
    for ancestor in _walk_ancestors():
        if _is_hermes(ancestor.words):
            if has_program_between:
                return True
        elif f"{ENV_MARKER}=".encode() in ancestor.environment:
            return True
        elif not _is_hermes_interface(ancestor.words):
            has_program_between = True
    return False


def _is_hermes(words: list[str]) -> bool:
    if not words:
        return False
    program, *arguments = [os.path.basename(word) for word in words[:3]]
    if not program.lower().startswith("python"):
        return program == "hermes"
    if arguments[:1] == ["hermes"] or arguments == ["-m", "hermes_cli.main"]:
        return True
    return "-c" in words[:3] and any("hermes_bootstrap" in word for word in words)


def _is_hermes_interface(words: list[str]) -> bool:
    """Tell Hermes's terminal interface, which is a Node program between two Python ones."""
    return any("ui-tui" in word or "tui_dist" in word for word in words[:4])


def _walk_ancestors() -> Iterator[_Ancestor]:
    pid = os.getppid()
    for _ in range(_MOST_ANCESTORS):
        if pid < 1:
            return
        ancestor = _read_from_proc(pid) or _read_from_ps(pid)
        if ancestor is None:
            return
        yield ancestor
        pid = ancestor.parent_pid


def _read_from_proc(pid: int) -> _Ancestor | None:
    folder = Path("/proc", str(pid))
    environment = b""
    with suppress(OSError):  # another user's process keeps its environment private
        environment = (folder / "environ").read_bytes()
    try:
        # The fields after the program's name, which is in brackets, are its state and its parent.
        after_name = (folder / "stat").read_bytes().rpartition(b")")[2]
        parent_pid = int(after_name.split()[1])
        command_line = (folder / "cmdline").read_bytes()
    except (OSError, ValueError, IndexError):
        return None
    return _Ancestor(parent_pid, os.fsdecode(command_line).split("\0"), environment)


def _read_from_ps(pid: int) -> _Ancestor | None:
    argv = ("ps", "-o", "ppid=", "-o", "command=", "-p", str(pid))
    try:
        launch = process.Launch(argv, Path("/"), build_child_environment())
        output = process.capture(launch, Deadline.after(2))
        parent_pid, *words = os.fsdecode(output or b"").split()
        return _Ancestor(int(parent_pid), words, b"")
    except (NecroError, ValueError):  # there is no ps, or the process has ended
        return None

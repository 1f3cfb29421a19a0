"""Tells a process that an agent started from one that a person started."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import NecroError
from ..system import process
from ..system.deadline import Deadline
from ..system.environment import build_child_environment

ENV_MARKER = "NECRO_AGENT_SESSION"
_ENV_MARKERS = (ENV_MARKER, "HERMES_SESSION_ID", "NECRO_RUN")
_GENERATIONS = 64


def started_by_agent(inherited: Mapping[str, str]) -> bool:
    """`inherited` is the environment at start-up. That can be changed, so ancestors count too."""
    ours = (
        inherited.get(ENV_MARKER) == build_marker()
    )  # the plugin was loaded again in the same process
    return (not ours and any(map(inherited.get, _ENV_MARKERS))) or _has_an_agent_above()


def build_marker() -> str:
    return f"hermes-{os.getpid()}"


def _has_an_agent_above() -> bool:
    """A Hermes with something else between it and us ran us as a command.

    One directly above us is a launcher: Hermes restarts itself, and its dashboard starts it.
    """
    between = False
    for words, variables in _ancestors():
        if f"{ENV_MARKER}=".encode() in variables and not _is_hermes(words):
            return True
        if _is_hermes(words) and between:
            return True
        between = between or not (_is_hermes(words) or _is_interface(words))
    return False


def _is_hermes(words: list[str]) -> bool:
    programs = [os.path.basename(word) for word in words[:3]]
    if programs[:1] and programs[0].lower().startswith("python"):
        inline = "-c" in words[:3] and any("hermes_bootstrap" in word for word in words)
        return inline or "hermes" in programs[1:2] or programs[1:] == ["-m", "hermes_cli.main"]
    return programs[:1] == ["hermes"]


def _is_interface(words: list[str]) -> bool:
    """Hermes's terminal interface is a Node program between two Python ones."""
    return any("ui-tui" in word or "tui_dist" in word for word in words[:4])


def _ancestors() -> Iterator[tuple[list[str], bytes]]:
    pid = os.getppid()
    for _ in range(_GENERATIONS):
        if pid < 1 or (found := _from_proc(pid) or _from_ps(pid)) is None:
            return
        pid, words, variables = found
        yield words, variables


def _from_proc(pid: int) -> tuple[int, list[str], bytes] | None:
    folder, variables = Path("/proc", str(pid)), b""
    with suppress(OSError):
        variables = (folder / "environ").read_bytes()
    with suppress(OSError, ValueError, IndexError):
        parent = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
        return parent, os.fsdecode((folder / "cmdline").read_bytes()).split("\0"), variables
    return None


def _from_ps(pid: int) -> tuple[int, list[str], bytes] | None:
    argv = ("ps", "-o", "ppid=", "-o", "command=", "-p", str(pid))
    with suppress(NecroError, ValueError):
        said = process.capture(
            process.Launch(argv, Path("/"), build_child_environment()), Deadline.after(2)
        )
        parent, *words = os.fsdecode(said or b"").split()
        return int(parent), words, b""
    return None

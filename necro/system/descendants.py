"""Finds the processes that a run has started, even those that have left its process group.

Each inherits a variable that names the run. On Linux it also inherits a mark that survives a
cleared environment: a value of its own for the limit on resident memory, which Linux ignores.
Other systems obey that limit, and are asked through `ps`.
"""

import os
import resource
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

ENV_MARKER = "NECRO_RUN"
PS_COMMAND = ("/bin/ps", "-axEww", "-o", "pid=,ppid=,pgid=,stat=,command=")  # -E adds variables

_HAS_PROC = hasattr(resource, "prlimit") and os.path.isdir("/proc")
_LOWEST_MARK = 1 << 60  # bytes, so no program that reads the limit will mind it


@dataclass(frozen=True)
class RunMark:
    number: int = field(default_factory=lambda: _LOWEST_MARK + int.from_bytes(os.urandom(7)))

    @property
    def value(self) -> str:
        """What ENV_MARKER holds."""
        return f"{self.number:x}"

    def put_on_this_process(self) -> None:
        """Call this in the child, before it starts its program."""
        if _HAS_PROC:
            with suppress(ValueError):  # there is a lower hard limit, so the variable must do
                _, hard = resource.getrlimit(resource.RLIMIT_RSS)
                resource.setrlimit(resource.RLIMIT_RSS, (self.number, hard))

    def list_living(self, group: int, run_ps: Callable[[], str]) -> dict[int, int]:
        """Map each living process that has this mark, or is in this group, to its own group."""
        return dict(self._read_proc(group)) if _HAS_PROC else self._read_ps(group, run_ps())

    def _read_proc(self, group: int) -> Iterator[tuple[int, int]]:
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):  # the process has ended, or is another user's
                own_group = os.getpgid(pid)
                if (own_group == group or self._is_on(pid)) and not _is_zombie(pid):
                    yield pid, own_group

    def _is_on(self, pid: int) -> bool:
        folder = Path("/proc", str(pid))
        if b"%d" % self.number in (folder / "limits").read_bytes():
            return True
        return self.value.encode() in (folder / "environ").read_bytes()

    def _read_ps(self, group: int, table: str) -> dict[int, int]:
        """Also take the children of what is found, since they may have cleared their variables."""
        found: dict[int, int] = {}
        others: list[tuple[int, int, int]] = []
        for line in table.splitlines():
            cells = line.split(maxsplit=4)
            if len(cells) < 5 or not all(map(str.isdigit, cells[:3])) or cells[3].startswith("Z"):
                continue
            pid, parent, own_group = map(int, cells[:3])
            if own_group == group or f"{ENV_MARKER}={self.value}" in cells[4]:
                found[pid] = own_group
            else:
                others.append((pid, parent, own_group))
        while children := {
            pid: own_group
            for pid, parent, own_group in others
            if parent in found and pid not in found
        }:
            found |= children
        return found


def _is_zombie(pid: int) -> bool:
    """Tell whether a process has ended. In a container, there may be nothing to reap it."""
    return Path("/proc", str(pid), "stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")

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
from typing import NamedTuple

ENV_MARKER = "NECRO_RUN"
PS_COMMAND = ("/bin/ps", "-axEww", "-o", "pid=,ppid=,pgid=,stat=,command=")  # -E adds variables

_HAS_PROC = hasattr(resource, "prlimit") and os.path.isdir("/proc")
_LOWEST_MARK = 1 << 60  # bytes, so no program that reads the limit will mind it


class _ProcessStatus(NamedTuple):
    group: int
    started: int  # in clock ticks since the machine started
    has_ended: bool  # in a container, there may be nothing to reap it


@dataclass
class RunMark:
    number: int = field(default_factory=lambda: _LOWEST_MARK + int.from_bytes(os.urandom(7)))
    _started: int = 0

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

    def note_first_process(self, pid: int) -> None:
        """Spare the search every older process, since none of them can have inherited the mark."""
        with suppress(OSError):  # there is no /proc
            self._started = _read_status(pid).started

    def list_living(self, group: int, run_ps: Callable[[], str]) -> dict[int, int]:
        """Map each living process that has this mark, or is in this group, to its own group."""
        return dict(self._read_proc(group)) if _HAS_PROC else self._read_ps(group, run_ps())

    def _read_proc(self, group: int) -> Iterator[tuple[int, int]]:
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):  # the process has ended, or is another user's
                status = _read_status(pid)
                if status.has_ended or status.started < self._started:
                    continue
                if status.group == group or self._is_on(pid):
                    yield pid, status.group

    def _is_on(self, pid: int) -> bool:
        if b"%d" % self.number in _read_proc_file(pid, "limits"):
            return True
        return self.value.encode() in _read_proc_file(pid, "environ")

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


def _read_status(pid: int) -> _ProcessStatus:
    cells = _read_proc_file(pid, "stat").rpartition(b") ")[2].split(maxsplit=20)
    if len(cells) < 20:
        raise ProcessLookupError(pid)
    return _ProcessStatus(int(cells[2]), int(cells[19]), cells[0] == b"Z")


def _read_proc_file(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read()

"""The Python side of a shim (install.py). It runs inside the command, once for each step.

`plan` prints the shell words that start the real tool, or fails if this call is not ours to watch.
`read` takes the tool's output, passes it on in readable form, and exits with the tool's code.
"""

import importlib
import json
import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

from ... import limits
from ...errors import NecroError
from .evidence import EvidenceWriter

JOB_FILE = "job.json"
_PROC = Path("/proc")  # only Linux has it
_PS_SECONDS = 5
_WATCHED = "NECRO_WATCHED"
_SET_FOR_TESTS = ("PYTEST_CURRENT_TEST", "NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST")
_INTERPRETER = re.compile(r"python|pypy|node|bun|java", re.IGNORECASE)
_TEST_RUNNER = re.compile(
    r"py\.?test|unittest|manage\.py|test_\w+\.py|(?:jest|vitest|_?mocha)(?:\.m?js)?|--test"
)


@dataclass(frozen=True)
class RelayJob:
    """The part of a Job that a relay needs."""

    root: str
    scratch: str
    thorough: bool
    leave_out: Sequence[str]
    only: Sequence[str]
    manifests: Sequence[str]  # root-relative
    env: Mapping[str, str]
    exit_marker: str  # starts the line that gives the tool's exit code
    necro_pid: int  # the process that started the command

    def to_relative(self, path: str | Path) -> str:
        return os.path.relpath(os.path.realpath(path), self.root)


@dataclass(frozen=True)
class ToolLaunch:
    """How to start the real tool."""

    args: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)


class Listener(Protocol):
    def on_output(self, line: str) -> None:
        """Take a line of the tool's output, and show it."""

    def close(self, code: int) -> bool:
        """Tell whether the tool, which exited with `code`, reported to its end."""


class RelayTool(Protocol):
    """The module that knows one tool's command line. A shim names it."""

    def plan_launch(self, job: RelayJob, args: list[str]) -> ToolLaunch | None:
        """Return how to start the tool, or None if this call runs no tests."""

    def create_listener(
        self, job: RelayJob, args: list[str], evidence: EvidenceWriter
    ) -> Listener: ...


def show(text: str, stream: BinaryIO | None = None) -> None:
    stream = stream or sys.stdout.buffer
    stream.write(text.encode(errors="replace"))
    stream.flush()


def main() -> None:
    scratch, module, step, *args = sys.argv[2:]
    job = RelayJob(**json.loads(Path(scratch, JOB_FILE).read_bytes()))
    tool: RelayTool = importlib.import_module(f"..{module}", __package__)
    run_step = _print_plan if step == "plan" else _relay_output
    try:
        sys.exit(run_step(tool, job, args))
    except BrokenPipeError:
        os._exit(1)  # an orderly exit would flush to the closed pipe again


def _print_plan(tool: RelayTool, job: RelayJob, args: list[str]) -> int:
    if _is_started_by_a_test(job):
        return 1
    launch = tool.plan_launch(job, args)
    if launch is None:
        return 1
    EvidenceWriter(Path(job.scratch)).write_start()
    env = {**job.env, **launch.env, _WATCHED: "1"}
    assignments = [f"{name}={value}" for name, value in env.items()]
    script = f"export {shlex.join(assignments)}; set -- {shlex.join(launch.args)}"
    sys.stdout.buffer.write(os.fsencode(script))
    return 0


def _relay_output(tool: RelayTool, job: RelayJob, args: list[str]) -> int:
    evidence = EvidenceWriter(Path(job.scratch))
    listener = tool.create_listener(job, args, evidence)
    # The shim prints a newline before its last line, so a blank line waits to see what follows.
    blank_is_waiting = False
    for line in _read_lines(sys.stdin.buffer):
        if line.startswith(job.exit_marker):
            code = int(line.split()[1])
            if listener.close(code):
                evidence.write_finish()
            return code
        if blank_is_waiting:
            listener.on_output("")
        blank_is_waiting = not line
        if line:
            listener.on_output(line)
    return 1


def _read_lines(stream: BinaryIO) -> Iterator[str]:
    """Yield each line, and only the start of one that is too long."""
    while piece := stream.readline(limits.OUTPUT_LINE_BYTES):
        yield piece.decode(errors="replace").rstrip("\r\n")
        while piece and not piece.endswith(b"\n"):
            piece = stream.readline(limits.OUTPUT_LINE_BYTES)


def _is_started_by_a_test(job: RelayJob) -> bool:
    """Tell whether another runner's test made this call, which then runs none of our tests."""
    if any(name in os.environ for name in (_WATCHED, *_SET_FOR_TESTS)):
        return True
    return any(
        _INTERPRETER.match(words[0]) and any(map(_TEST_RUNNER.fullmatch, words[1:]))
        for words in _list_ancestor_commands(job.necro_pid)
    )


def _list_ancestor_commands(necro_pid: int) -> Iterator[list[str]]:
    """Yield the command line of each process between necro and this one."""
    read_process = _read_from_proc if _PROC.is_dir() else _read_from_ps
    pid = os.getppid()
    try:
        while pid > 1 and pid != necro_pid:
            pid, words = read_process(pid)
            yield [os.path.basename(os.fsdecode(word)) for word in words]
    except (OSError, ValueError, NecroError):  # a process has ended, or there is no ps
        return


def _read_from_proc(pid: int) -> tuple[int, list[bytes]]:
    """Return a process's parent and its command line."""
    status = (_PROC / str(pid) / "stat").read_bytes()
    words = (_PROC / str(pid) / "cmdline").read_bytes().split(b"\0")
    return int(status.rpartition(b")")[2].split()[1]), words


def _read_from_ps(pid: int) -> tuple[int, list[bytes]]:
    from ...system import process
    from ...system.deadline import Deadline

    # ps joins the words with spaces, which a path may hold too. So ucomm names the program.
    argv = ("/bin/ps", "-ww", "-o", "ppid=", "-o", "ucomm=", "-o", "args=", "-p", str(pid))
    output = process.capture(process.Launch(argv, Path("/"), {}), Deadline.after(_PS_SECONDS))
    parent, program, *words = (output or b"").split()
    return int(parent), [program, *words]

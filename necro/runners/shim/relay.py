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
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

from ... import limits
from .evidence import EvidenceWriter

JOB_FILE = "job.json"
_WATCHED = "NECRO_WATCHED"
_SET_FOR_TESTS = ("PYTEST_CURRENT_TEST", "NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST")
_INTERPRETER = re.compile(r"python|pypy|node|bun|java", re.IGNORECASE)
_TEST_RUNNER = re.compile(
    r"py\.?test|unittest|manage\.py|test_\w+\.py|(?:jest|vitest|_?mocha)(?:\.m?js)?|--test"
)


@dataclass(frozen=True)
class Setup:
    """The part of a Job that a relay needs."""

    root: str
    scratch: str
    thorough: bool
    leave_out: Sequence[str]
    only: Sequence[str]
    manifests: Sequence[str]  # root-relative
    env: Mapping[str, str]
    end: str  # starts the line that gives the tool's exit code
    checker: int  # the process that started the command

    def relative(self, path: str | Path) -> str:
        return os.path.relpath(os.path.realpath(path), self.root)


@dataclass(frozen=True)
class ToolLaunch:
    """How to start the real tool."""

    args: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)


class Listener(Protocol):
    def hear(self, line: str) -> None:
        """Take a line of the tool's output, and show it."""

    def close(self, code: int) -> bool:
        """Whether the tool, which exited with `code`, reported to its end."""


class Tool(Protocol):
    """A module that a shim names."""

    def plan(self, setup: Setup, args: list[str]) -> ToolLaunch | None: ...

    def listen(self, setup: Setup, args: list[str], out: EvidenceWriter) -> Listener: ...


def show(text: str, stream: BinaryIO | None = None) -> None:
    stream = stream or sys.stdout.buffer
    stream.write(text.encode(errors="replace"))
    stream.flush()


def main() -> None:
    scratch, module, step, *args = sys.argv[2:]
    setup = Setup(**json.loads(Path(scratch, JOB_FILE).read_bytes()))
    tool: Tool = importlib.import_module(f"..{module}", __package__)
    with suppress(BrokenPipeError):
        sys.exit(_plan(tool, setup, args) if step == "plan" else _read(tool, setup, args))
    os._exit(1)  # an orderly exit would flush to the closed pipe again


def _plan(tool: Tool, setup: Setup, args: list[str]) -> int:
    if _started_by_a_test(setup) or (plan := tool.plan(setup, args)) is None:
        return 1
    EvidenceWriter(Path(setup.scratch)).start()
    env = [f"{name}={value}" for name, value in {**setup.env, **plan.env, _WATCHED: "1"}.items()]
    words = f"export {shlex.join(env)}; set -- {shlex.join(plan.args)}"
    sys.stdout.buffer.write(os.fsencode(words))
    return 0


def _read(tool: Tool, setup: Setup, args: list[str]) -> int:
    out = EvidenceWriter(Path(setup.scratch))
    listener = tool.listen(setup, args, out)
    blank = False  # the shim puts one before its last line
    for line in _lines(sys.stdin.buffer):
        if line.startswith(setup.end):
            code = int(line.split()[1])
            if listener.close(code):
                out.finish()
            return code
        if blank:
            listener.hear("")
        if not (blank := not line):
            listener.hear(line)
    return 1


def _lines(stream: BinaryIO) -> Iterator[str]:
    while piece := stream.readline(limits.OUTPUT_LINE_BYTES):
        yield piece.decode(errors="replace").rstrip("\r\n")
        while piece and not piece.endswith(b"\n"):
            piece = stream.readline(limits.OUTPUT_LINE_BYTES)


def _started_by_a_test(setup: Setup) -> bool:
    """Whether this call is some other runner's test at work, and so none of the contract's."""
    if any(name in os.environ for name in (_WATCHED, *_SET_FOR_TESTS)):
        return True
    return any(
        _INTERPRETER.match(words[0]) and any(map(_TEST_RUNNER.fullmatch, words[1:]))
        for words in _ancestors(setup.checker)
    )


def _ancestors(checker: int) -> Iterator[list[str]]:
    """The command line of each process between the checker and us. Only Linux shows them."""
    pid = os.getppid()
    with suppress(OSError):
        while pid > 1 and pid != checker:
            process = Path("/proc", str(pid))
            words = (process / "cmdline").read_bytes().split(b"\0")
            yield [os.path.basename(os.fsdecode(word)) for word in words]
            pid = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])

"""The one place that starts a child: its own process group, empty input, a deadline."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from .. import limits
from ..errors import CannotStart
from .deadline import Deadline

_ENV_MARKER = "NECRO_RUN"
_POLL_SECONDS = 0.02
_DRAIN_SECONDS = 0.2


@dataclass(frozen=True)
class Launch:
    """A command, ready to start."""

    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]

    def with_env(self, **values: str) -> "Launch":
        return replace(self, env={**self.env, **values})

    def with_first(self, variable: str, value: str, separator: str = os.pathsep) -> "Launch":
        """Put `value` at the front of a list such as PATH."""
        rest = self.env.get(variable)
        return self.with_env(**{variable: value + separator + rest if rest else value})


@dataclass(frozen=True)
class ProcessResult:
    """How a command ended. `code` is None if the deadline stopped it."""

    code: int | None
    tail: str
    seconds: float


def run(
    launch: Launch,
    deadline: Deadline,
    hear: Callable[[bytes], None] = lambda chunk: None,
    tick: Callable[[], None] = lambda: None,
) -> ProcessResult:
    """Run to the end, passing merged output to `hear` and keeping only its tail."""
    started = time.monotonic()
    tail = b""
    mark = os.urandom(8).hex()

    def take(chunk: bytes) -> None:
        nonlocal tail
        tail = (tail + chunk)[-limits.OUTPUT_TAIL_BYTES :]
        hear(chunk)

    try:
        with (
            _started(launch.with_env(**{_ENV_MARKER: mark}), subprocess.STDOUT) as child,
            _ended_with_us(child),
        ):
            code = _follow(child, deadline, take, tick)
    finally:
        _end_strays(mark)
    return ProcessResult(code, tail.decode(errors="replace"), time.monotonic() - started)


def capture(launch: Launch, deadline: Deadline) -> bytes | None:
    """The whole output of a short helper such as git, or None if it failed."""
    chunks: list[bytes] = []
    with _started(launch, subprocess.DEVNULL) as child:
        code = _follow(child, deadline, chunks.append, lambda: None)
    if code is None:
        deadline.check(f"{launch.argv[0]} ran")
    return b"".join(chunks) if code == 0 else None


@contextmanager
def _started(launch: Launch, stderr: int) -> Iterator[subprocess.Popen[bytes]]:
    try:
        child = subprocess.Popen(
            launch.argv,
            cwd=launch.cwd,
            env=launch.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise CannotStart(_why_not(launch, error)) from error
    with child:
        try:
            yield child
        finally:
            _end_group(child)


@contextmanager
def _ended_with_us(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """Should we be killed, our end of a pipe closes, and its reader ends the child's group."""
    with ExitStack() as stack:
        with suppress(OSError):
            watcher = subprocess.Popen(
                ("/bin/sh", "-c", f"read _; kill -s KILL -- -{child.pid}"),
                cwd="/",
                env={},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.enter_context(watcher)
            stack.callback(watcher.kill)
        yield


def _why_not(launch: Launch, error: Exception) -> str:
    if not launch.cwd.is_dir():
        return f"the folder {launch.cwd.name} does not exist"
    if isinstance(error, FileNotFoundError):
        return f"{launch.argv[0]} was not found"
    return f"{launch.argv[0]} cannot start ({getattr(error, 'strerror', error)})"


def _follow(
    child: subprocess.Popen[bytes],
    deadline: Deadline,
    take: Callable[[bytes], None],
    tick: Callable[[], None],
) -> int | None:
    """Read until the child exits, even if something that it left behind holds the pipe."""
    assert child.stdout is not None
    pipe = child.stdout.fileno()
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while child.poll() is None:
            if not deadline.remaining:
                return None
            tick()
            if not selector.select(min(_POLL_SECONDS, deadline.remaining)):
                continue
            if chunk := os.read(pipe, 1 << 16):
                take(chunk)
            else:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
        _end_group(child)
        drain = Deadline.after(_DRAIN_SECONDS)
        while selector.select(0) and (chunk := os.read(pipe, 1 << 20)):
            take(chunk)
            if not drain.remaining:
                break
    return child.returncode


def _end_group(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def _end_strays(mark: str) -> None:
    """End what this run started in a session of its own. Only Linux shows those."""
    wanted = f"{_ENV_MARKER}={mark}".encode()
    with suppress(OSError):
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if wanted in Path("/proc", pid, "environ").read_bytes():
                    os.kill(int(pid), signal.SIGKILL)

"""Starts every child process. Each gets its own process group, empty input and a deadline."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from .. import limits
from ..errors import CannotStart
from .deadline import Deadline

_ENV_MARKER = "NECRO_RUN"  # inherited by all that a run starts, so that we can find it afterwards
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
        """Return a copy with `value` at the front of a list such as PATH."""
        if rest := self.env.get(variable):
            value += separator + rest
        return self.with_env(**{variable: value})


@dataclass(frozen=True)
class ProcessResult:
    """How a command ended. `code` is None if the deadline stopped it."""

    code: int | None
    tail: str  # the end of its output
    seconds: float


@dataclass(frozen=True)
class Captured:
    """All that a short command printed."""

    succeeded: bool
    stdout: bytes
    stderr: bytes


def run(
    launch: Launch,
    deadline: Deadline,
    on_output: Callable[[bytes], None] = lambda chunk: None,
    on_tick: Callable[[], None] = lambda: None,
) -> ProcessResult:
    """Run a command until it ends or the deadline passes, and kill whatever it leaves running.

    `on_output` gets stdout and stderr, merged, as they arrive. `on_tick` is called at each poll.
    """
    started = time.monotonic()
    tail = b""
    marker = os.urandom(8).hex()
    launch = launch.with_env(**{_ENV_MARKER: marker})

    def keep_tail_and_forward(chunk: bytes) -> None:
        nonlocal tail
        tail = (tail + chunk)[-limits.OUTPUT_TAIL_BYTES :]
        on_output(chunk)

    try:
        with _start_child(launch, subprocess.STDOUT) as child, _kill_if_we_die(child):
            code = _read_until_exit(child, deadline, [keep_tail_and_forward], on_tick)
    finally:
        _kill_detached(marker)
    return ProcessResult(code, tail.decode(errors="replace"), time.monotonic() - started)


def capture(launch: Launch, deadline: Deadline) -> bytes | None:
    """Return the whole stdout of a short command, or None if it failed."""
    captured = capture_both(launch, deadline)
    return captured.stdout if captured.succeeded else None


def capture_both(launch: Launch, deadline: Deadline) -> Captured:
    """Run a short command such as git, and keep its stdout and its stderr apart."""
    stdout: list[bytes] = []
    stderr: list[bytes] = []
    with _start_child(launch, subprocess.PIPE) as child:
        code = _read_until_exit(child, deadline, [stdout.append, stderr.append], lambda: None)
    if code is None:
        deadline.check(f"{launch.argv[0]} ran")
    return Captured(code == 0, b"".join(stdout), b"".join(stderr))


@contextmanager
def _start_child(launch: Launch, stderr: int) -> Iterator[subprocess.Popen[bytes]]:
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
        raise CannotStart(_explain_failed_start(launch, error)) from error
    with child:
        try:
            yield child
        finally:
            _kill_group(child)


@contextmanager
def _kill_if_we_die(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """Have a watcher kill the child's group if we are killed, which closes the watcher's input."""
    with ExitStack() as stack:
        try:
            watcher = subprocess.Popen(
                ("/bin/sh", "-c", f"read _; kill -s KILL -- -{child.pid}"),
                cwd="/",
                env={},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError:
            pass  # the run is as good without a watcher, unless we are killed
        else:
            stack.enter_context(watcher)
            stack.callback(watcher.kill)
        yield


def _explain_failed_start(launch: Launch, error: Exception) -> str:
    if not launch.cwd.is_dir():
        return f"the folder {launch.cwd.name} does not exist"
    if isinstance(error, FileNotFoundError):
        return f"{launch.argv[0]} was not found"
    return f"{launch.argv[0]} cannot start ({getattr(error, 'strerror', error)})"


def _read_until_exit(
    child: subprocess.Popen[bytes],
    deadline: Deadline,
    readers: Sequence[Callable[[bytes], None]],
    on_tick: Callable[[], None],
) -> int | None:
    """Return the exit code, or None at the deadline, even if a leftover process holds a pipe.

    `readers` has a function for stdout, and one for stderr if that is a pipe of its own.
    """
    with selectors.DefaultSelector() as selector:
        for pipe, reader in zip(filter(None, (child.stdout, child.stderr)), readers, strict=True):
            selector.register(pipe, selectors.EVENT_READ, reader)
        while child.poll() is None:
            if not deadline.remaining:
                return None
            on_tick()
            if selector.get_map():
                _forward_output(selector, min(_POLL_SECONDS, deadline.remaining))
            else:  # it has closed its output, and may still be running
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
        _kill_group(child)
        drain = Deadline.after(_DRAIN_SECONDS)
        while _forward_output(selector, 0) and drain.remaining:
            pass
    return child.returncode


def _forward_output(selector: selectors.BaseSelector, seconds: float) -> bool:
    """Give each reader what has arrived for it. Tell whether any pipe was ready."""
    ready = selector.select(seconds)
    for pipe, _ in ready:
        if chunk := os.read(pipe.fd, 1 << 20):
            pipe.data(chunk)
        else:
            selector.unregister(pipe.fileobj)
    return bool(ready)


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):  # nothing in it is left for us to kill
        os.killpg(child.pid, signal.SIGKILL)


def _kill_detached(marker: str) -> None:
    """Kill what a run started outside its process group. Only Linux lets us find those."""
    variable = f"{_ENV_MARKER}={marker}".encode()
    try:
        names = os.listdir("/proc")
    except OSError:
        return
    for pid in filter(str.isdigit, names):
        with suppress(OSError):  # the process has ended, or is another user's
            if variable in Path("/proc", pid, "environ").read_bytes():
                os.kill(int(pid), signal.SIGKILL)

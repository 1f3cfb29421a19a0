"""Starts every child process. Each gets its own process group and empty input, and is ended."""

import os
import select
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from .. import limits
from ..errors import CannotStart, NecroError
from .deadline import Deadline
from .descendants import ENV_MARKER, PS_COMMAND, RunMark

_POLL_SECONDS = 0.02
_DRAIN_SECONDS = 0.2
_GATHER_MILLISECONDS = 10
_TRICKLE_BYTES = 8192  # half of the smallest pipe
# A shell's background job ignores SIGINT, and some servers know only SIGTERM.
_REQUESTS_TO_END = (
    (signal.SIGINT, limits.INTERRUPT_GRACE_SECONDS),
    (signal.SIGTERM, limits.TERMINATE_GRACE_SECONDS),
)


class Launch(NamedTuple):
    """A command, ready to start."""

    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]

    def with_env(self, **values: str) -> "Launch":
        return self._replace(env={**self.env, **values})

    def with_first(self, variable: str, value: str, separator: str = os.pathsep) -> "Launch":
        """Return a copy with `value` at the front of a list such as PATH."""
        if rest := self.env.get(variable):
            value += separator + rest
        return self.with_env(**{variable: value})


class ProcessResult(NamedTuple):
    """How a command ended. `code` is None if the deadline stopped it."""

    code: int | None
    tail: str  # the end of its output
    seconds: float


class Captured(NamedTuple):
    """All that a short command printed."""

    succeeded: bool
    stdout: bytes
    stderr: bytes


class ProcessFamily:
    """A command that we started, and all that it has started."""

    def __init__(self, child: subprocess.Popen[bytes], mark: RunMark) -> None:
        self.child = child
        self._mark = mark

    @property
    def code(self) -> int | None:
        """The command's exit code, or None while it runs."""
        return self.child.poll()

    def ask_to_end(self, wait: Callable[[float], object] = time.sleep) -> None:
        """Interrupt them all, as Ctrl-C would, and give them time to clean up."""
        for number, seconds in _REQUESTS_TO_END:
            grace = Deadline.after(seconds)
            self._send(number)
            while grace.remaining:
                wait(_POLL_SECONDS)
                if not self._list_living():
                    return

    def kill(self) -> None:
        limit = Deadline.after(limits.TERMINATE_GRACE_SECONDS)
        while self._send(signal.SIGKILL) and limit.remaining:  # one may have forked meanwhile
            time.sleep(_POLL_SECONDS / 10)

    def _send(self, number: int) -> bool:
        """Signal each process once. Tell whether there was any."""
        living = self._list_living()
        _signal_group(self.child, number)
        for pid, group in living.items():
            if group != self.child.pid:
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, number)
        return bool(living)

    def _list_living(self) -> dict[int, int]:
        return self._mark.list_living(self.child.pid, _run_ps)


def run(
    launch: Launch,
    deadline: Deadline,
    on_output: Callable[[bytes], None] = lambda chunk: None,
    on_tick: Callable[[], None] = lambda: None,
    on_timeout: Callable[[], None] = lambda: None,
) -> ProcessResult:
    """Run a command until it ends or the deadline passes, and kill whatever it leaves running.

    `on_output` gets stdout and stderr, merged, as they arrive. `on_tick` is called at each poll,
    and `on_timeout` before the command is interrupted.
    """
    started = time.monotonic()
    tail = b""
    code = None
    is_trickle = True  # so far. Pauses would hold up a command that prints much.

    def keep_tail_and_forward(chunk: bytes) -> None:
        nonlocal tail, is_trickle
        tail = (tail + chunk)[-limits.OUTPUT_TAIL_BYTES :]
        on_output(chunk)
        is_trickle = is_trickle and len(chunk) < _TRICKLE_BYTES
        if is_trickle:
            _let_output_gather(family.child)

    with _start_family(launch, subprocess.PIPE) as family:
        try:
            code = _read_until_exit(family.child, deadline, [keep_tail_and_forward], on_tick)
            if code is None:
                on_timeout()
        finally:
            if code is None:  # its fixtures may have something to put back
                family.ask_to_end(lambda seconds: _discard_output(family.child, seconds))
    return ProcessResult(code, tail.decode(errors="replace"), time.monotonic() - started)


@contextmanager
def keep_running(launch: Launch, log: IO[bytes]) -> Iterator[ProcessFamily]:
    """Start a server that writes to `log`, and end it with the block. Raises CannotStart."""
    with _start_family(launch, log.fileno()) as family:
        try:
            yield family
        finally:
            family.ask_to_end()


def capture(launch: Launch, deadline: Deadline) -> bytes | None:
    """Return the whole stdout of a short command, or None if it failed."""
    captured = capture_both(launch, deadline)
    return captured.stdout if captured.succeeded else None


def capture_both(launch: Launch, deadline: Deadline) -> Captured:
    """Run a short command such as git, and keep its stdout and its stderr apart."""
    stdout: list[bytes] = []
    stderr: list[bytes] = []
    with _start_child(launch, subprocess.PIPE, subprocess.PIPE) as child:
        code = _read_until_exit(child, deadline, [stdout.append, stderr.append], lambda: None)
    if code is None:
        deadline.check(f"{launch.argv[0]} ran")
    return Captured(code == 0, b"".join(stdout), b"".join(stderr))


def _run_ps() -> str:
    with suppress(NecroError):  # then only the process group is ended
        table = capture(Launch(PS_COMMAND, Path("/"), {}), Deadline.after(5))
        return (table or b"").decode(errors="replace")
    return ""


@contextmanager
def _start_family(launch: Launch, output: int) -> Iterator[ProcessFamily]:
    mark = RunMark()

    def prepare_child() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # we may have been started to ignore it
        mark.put_on_this_process()
        tell_watcher()

    launch = launch.with_env(**{ENV_MARKER: mark.value})
    with (
        _end_if_we_die() as tell_watcher,
        _start_child(launch, output, subprocess.STDOUT, prepare_child) as child,
    ):
        family = ProcessFamily(child, mark)
        try:
            mark.note_first_process(child.pid)
            yield family
        finally:
            family.kill()


@contextmanager
def _start_child(
    launch: Launch, stdout: int, stderr: int, prepare: Callable[[], None] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    try:
        child = subprocess.Popen(
            launch.argv,
            cwd=launch.cwd,
            env=launch.env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            bufsize=0,
            start_new_session=True,
            preexec_fn=prepare,  # it takes no lock, so other threads do it no harm
        )
    except (OSError, ValueError) as error:
        raise CannotStart(_explain_failed_start(launch, error)) from error
    with child:
        try:
            yield child
        finally:
            _signal_group(child, signal.SIGKILL)


@contextmanager
def _end_if_we_die() -> Iterator[Callable[[], object]]:
    """Have a watcher end a child's group if we are killed, which closes the watcher's input.

    The child names itself by calling what this yields, so it never runs unwatched.
    """
    grace = round(limits.INTERRUPT_GRACE_SECONDS)
    script = (
        "read group || exit; read _; "
        f"kill -s INT -- -$group && sleep {grace} && kill -s KILL -- -$group"
    )
    with ExitStack() as stack:
        try:
            watcher = subprocess.Popen(
                ("/bin/sh", "-c", script),
                cwd="/",
                env={"PATH": os.environ.get("PATH", os.defpath)},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError:
            watcher = None  # the run is as good without one, unless we are killed
        if watcher is None or watcher.stdin is None:
            yield lambda: None
            return
        stack.enter_context(watcher)
        stack.callback(watcher.kill)
        pipe = watcher.stdin.fileno()
        yield lambda: os.write(pipe, b"%d\n" % os.getpid())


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
    pause = 0.00005  # as a rule it ends at once, and Popen.wait would sleep for a millisecond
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
                time.sleep(pause)
                pause = min(2 * pause, _POLL_SECONDS)
        _signal_group(child, signal.SIGKILL)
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


def _let_output_gather(child: subprocess.Popen[bytes]) -> None:
    """Pause, unless the output is closed. A runner is slowed if each of its dots wakes us."""
    assert child.stdout
    closing = select.poll()
    closing.register(child.stdout, select.POLLHUP)
    closing.poll(_GATHER_MILLISECONDS)


def _discard_output(child: subprocess.Popen[bytes], seconds: float) -> None:
    """Wait, and keep the pipe from filling. What an interrupted command prints is no evidence."""
    assert child.stdout
    pause = Deadline.after(seconds)
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ, lambda chunk: None)
        while pause.remaining:
            _forward_output(selector, pause.remaining)


def _signal_group(child: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # nothing in it is left for us to signal
        os.killpg(child.pid, number)

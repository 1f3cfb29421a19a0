"""The command in a terminal: output, the progress line, signals and the exit code."""

import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from ..commands.context import Context
from ..report import summary, text
from ..state import hosts
from ..system import environment
from . import caller, colour, dispatch
from .dispatch import Reply

_ASK_WHO_STARTED_THEM = frozenset({"restore", "setup", "trust"})  # finding out takes time
_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2


def main(words: Sequence[str], build_context: Callable[[Path], Context] = Context) -> int:
    """Run one command and return its exit code. A host adds its settings in `build_context`."""
    _interrupt_on_termination()
    try:
        folder = Path.cwd()
    except OSError:
        _print_safely("This folder no longer exists. Change to the project's folder.", sys.stderr)
        return dispatch.EXIT_NOT_JUDGED
    context = replace(build_context(folder), against=environment.read_against_ref())
    context = replace(context, started_by_agent=_is_started_by_agent(words, context))
    progress_line = ProgressLine(sys.stderr)
    if sys.stdout.isatty() and colour.takes_escapes(sys.stderr) and "--json" not in words:
        context = replace(context, progress=progress_line.show)

    reply = dispatch.run_in_terminal(words, context, _play_demo)
    progress_line.clear()
    stream = sys.stderr if reply.is_error and not reply.json else sys.stdout
    is_coloured = colour.is_wanted(stream) and not reply.json
    _print_safely(colour.paint(reply) if is_coloured else reply.text, stream)
    _append_github_summary(reply, context)
    return reply.code


def _is_started_by_agent(words: Sequence[str], context: Context) -> bool:
    lowered = set(map(str.lower, words))
    if "setup" in lowered and caller.is_in_shell_of(hosts.PROFILES.values(), os.environ):
        return True  # even if HERMES_HOME names a folder where no host is set up
    if lowered & _ASK_WHO_STARTED_THEM:
        return caller.started_by_agent(os.environ)
    variables = list(map("=".join, os.environ.items()))
    if any(each.is_agents_shell(variables) for each in hosts.list_set_up(context.plugin_data)):
        return True
    return os.environ.get(caller.ENV_MARKER, caller.build_marker()) != caller.build_marker()


def _interrupt_on_termination() -> None:
    """Treat SIGTERM and SIGHUP as Ctrl-C, so that they too end the run's process group."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _play_demo() -> str:
    from . import demo

    return demo.play()


def _print_safely(message: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        print(message.encode(encoding, "replace").decode(encoding), file=stream, flush=True)
    except OSError:  # the pipe is closed; keep Python from trying it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _append_github_summary(reply: Reply, context: Context) -> None:
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not path or reply.command not in ("check", "verify"):
        return
    outcome = reply.document.get("verdict", "not checked")
    markdown = summary.format_step_summary(reply.command, outcome, reply.message)
    if ref := reply.against or context.against:
        markdown += summary.format_test_changes(context, ref)
    # The log already has the reply, and a page that cannot be written must not change the result.
    with suppress(OSError), open(path, "a", encoding="utf-8", errors="replace") as file:
        file.write(markdown)


class ProgressLine:
    """One line that is redrawn while long work goes on, and then wiped."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._started = time.monotonic()
        self._next_draw = self._started + _QUIET_SECONDS
        self._drawn = False

    def show(self, contract: str, count_done: Callable[[], int], total: int) -> None:
        now = time.monotonic()
        if now < self._next_draw:
            return
        self._next_draw = now + _REDRAW_SECONDS
        self._drawn = True
        line = f"{text.format_line(contract, 60)}: "
        if total:
            line += f"{min(count_done(), total)} of {total} tests, "
        self._draw(f"{line}{now - self._started:.0f} s")

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, line: str) -> None:
        with suppress(OSError, UnicodeError):  # the work goes on without its progress line
            print(f"\r\x1b[K{line}", end="", file=self._stream, flush=True)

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
from ..system import environment
from . import caller, dispatch
from .dispatch import Reply

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2


def main(words: Sequence[str], build_context: Callable[[Path], Context] = Context) -> int:
    """Run one command and return its exit code. A host adds its settings in `build_context`."""
    for number in (signal.SIGTERM, signal.SIGHUP):  # end the run's process group on these too
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        folder = Path.cwd()
    except OSError:
        _say("This folder no longer exists. Change to the project's folder.", sys.stderr)
        return dispatch.NOT_JUDGED
    context = replace(build_context(folder), against=environment.read_against_ref())
    if "restore" in map(str.lower, words):  # the one command here that must know who started it
        context = replace(context, started_by_agent=caller.started_by_agent(os.environ))
    line = ProgressLine(sys.stderr)
    if sys.stdout.isatty() and sys.stderr.isatty() and "--json" not in words:
        context = replace(context, progress=line.show)
    reply = dispatch.run_in_terminal(words, context, _play_demo)
    line.clear()
    _say(reply.text, sys.stderr if reply.is_error and not reply.json else sys.stdout)
    _summarise(reply)
    return reply.code


def _play_demo() -> str:
    from . import demo

    return demo.play()


def _say(said: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        print(said.encode(encoding, "replace").decode(encoding), file=stream, flush=True)
    except OSError:  # a closed pipe; keep Python from trying again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _summarise(reply: Reply) -> None:
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if path and reply.command in ("check", "verify"):
        outcome = reply.document.get("verdict", "not checked")
        with suppress(OSError), open(path, "a", encoding="utf-8", errors="replace") as file:
            file.write(summary.step_summary(reply.command, outcome, reply.words))


class ProgressLine:
    """One line that is redrawn while long work goes on, and then wiped."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._started = time.monotonic()
        self._next = self._started + _QUIET_SECONDS
        self._drawn = False

    def show(self, contract: str, done: Callable[[], int], total: int) -> None:
        if (now := time.monotonic()) < self._next:
            return
        self._next, self._drawn = now + _REDRAW_SECONDS, True
        counted = f"{min(done(), total)} of {total} tests, " if total else ""
        self._draw(f"{text.line(contract, 60)}: {counted}{now - self._started:.0f} s")

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, said: str) -> None:
        with suppress(OSError, UnicodeError):
            print(f"\r\x1b[K{said}", end="", file=self._stream, flush=True)

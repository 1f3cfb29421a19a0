"""An interactive Hermes on a pseudo-terminal."""

import codecs
import os
import re
import select
import termios
import time
from collections.abc import Callable, Iterable

from driver.model import ScriptedModel, Step

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[@-Z\\-_=>])")

_LOCAL_MODES = 3  # their place among the attributes of a terminal


def plain(text: str) -> str:
    """Return terminal output without escape sequences or carriage returns."""
    return _ESCAPES.sub("", text).replace("\r", "")


class Chat:
    """An interactive Hermes session, typed into the way a user would."""

    _PROMPT = "❯"
    # Parts of the hint that follows the prompt during work. A build with no locales shows its keys.
    _BUSY = ("Ctrl+C cancel", "placeholder_busy", "command_spinner")
    _SETTLE_SECONDS = 0.5

    def __init__(self, terminal: int, model: ScriptedModel) -> None:
        self._terminal = terminal
        self._model = model
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._raw = ""
        self._closed = False

    @property
    def screen(self) -> str:
        """Everything Hermes has drawn so far, redraws included."""
        return plain(self._raw)

    def slash(self, command: str, *, until: str, timeout: float = 60) -> str:
        """Type a slash command and return what was drawn, once it matches the regex `until`."""
        start = len(self.screen)
        self.type(command)
        self.wait(lambda: bool(re.search(until, self.screen[start:])), timeout, repr(until))
        self.wait_until_idle(timeout)
        return self.screen[start:]

    def ask(self, prompt: str, steps: Iterable[Step], *, timeout: float = 120) -> str:
        """Type a prompt, play the whole script and return what was drawn meanwhile."""
        start = len(self.screen)
        self._model.load(steps)
        self.type(prompt)
        self.wait(lambda: not self._model.remaining, timeout, "the end of the script")
        self.wait_until_idle(timeout)
        return self.screen[start:]

    def type(self, line: str) -> None:
        """Type one line. Enter follows after a pause, or Hermes would take it for a paste."""
        self._press(line)
        self._read_for(0.3)
        self._press("\r")

    def _press(self, keys: str) -> None:
        """While Hermes prints, the terminal is in line mode, which turns Enter into a newline."""

        def takes_keys() -> bool:
            return not termios.tcgetattr(self._terminal)[_LOCAL_MODES] & termios.ICANON

        self.wait(takes_keys, 60, "Hermes to read keys")
        os.write(self._terminal, keys.encode())

    def interrupt(self) -> None:
        os.write(self._terminal, b"\x03")

    def wait_until_idle(self, timeout: float = 60) -> None:
        """Return once the idle prompt is the last one drawn and stays so for a moment."""

        def settled() -> bool:
            if not self._looks_idle():
                return False
            self._read_for(self._SETTLE_SECONDS)
            return self._looks_idle()

        self.wait(settled, timeout, "the idle prompt")

    def leave(self, timeout: float = 30) -> None:
        """End the session the ordinary way, so that its closing hooks run."""
        self.type("/exit")
        self.wait(lambda: self._closed, timeout, "Hermes to exit")

    def _looks_idle(self) -> bool:
        _, prompt, rest = self.screen.rpartition(self._PROMPT)
        return bool(prompt) and not any(hint in rest for hint in self._BUSY)

    def wait(self, done: Callable[[], bool], timeout: float, what: str) -> None:
        deadline = time.monotonic() + timeout
        while not done():
            if self._closed or time.monotonic() > deadline:
                raise TimeoutError(f"gave up waiting for {what}; screen:\n{self.screen[-3000:]}")
            self._read_for(0.1)

    def _read_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._closed and (left := deadline - time.monotonic()) > 0:
            if select.select([self._terminal], [], [], left)[0]:
                try:
                    data = os.read(self._terminal, 65536)
                except OSError:  # Linux reports a closed pty as EIO
                    data = b""
                self._closed = not data
                self._raw += self._decoder.decode(data)

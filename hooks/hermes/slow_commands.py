"""Slash commands that outlast the client's patience. Each runs once, however often it is sent."""

import contextvars
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

_STILL_RUNNING = (
    "Not finished yet: it is still running, and has taken {seconds:.0f} s so far. "
    "Type the same command again to see how it ends. That does not start it a second time."
)
_ENDED_EARLIER = (
    "The run that you started earlier ended {seconds:.0f} s ago, as follows. "
    "Type the command once more to run it on the files as they are now.\n\n{answer}"
)
_KEPT_SECONDS = 600


@dataclass
class _SlowCommand:
    answer: Future[str] = field(default_factory=Future)
    began: float = field(default_factory=time.monotonic)
    ended: float | None = None
    was_left_running: bool = False  # the user was told so, and has not seen its answer


class SlowCommands:
    def __init__(self, post: Callable[[str], object]) -> None:
        """`post` shows the user a late answer, where the host has a way to."""
        self._post = post
        self._by_key: dict[Hashable, _SlowCommand] = {}
        self._mutex = threading.Lock()

    def run(self, key: Hashable, work: Callable[[], str], patience: float | None) -> str:
        """Return the answer of `work`, or after `patience` seconds, word that it is running.

        While it runs, the same key waits for that run. An answer that nobody saw is kept for it.
        """
        with self._mutex:
            self._drop_old_answers()
            command = self._by_key.get(key)
            if command and command.ended is not None:
                del self._by_key[key]
                seconds = time.monotonic() - command.ended
                return _ENDED_EARLIER.format(seconds=seconds, answer=command.answer.result())
            if command is None:
                command = self._by_key[key] = _SlowCommand()
                # Hermes keeps the profile and the chat in context variables.
                arguments = (self._finish, key, command, work)
                threading.Thread(target=contextvars.copy_context().run, args=arguments).start()
            command.was_left_running = False
        wait([command.answer], patience)
        with self._mutex:
            if command.answer.done():
                return command.answer.result()
            command.was_left_running = True
        return _STILL_RUNNING.format(seconds=time.monotonic() - command.began)

    def _finish(self, key: Hashable, command: _SlowCommand, work: Callable[[], str]) -> None:
        try:
            answer = work()
        except Exception as error:  # whoever waits must get an answer
            from ...necro.report import errors

            answer = errors.explain(error)
        with self._mutex:
            command.ended = time.monotonic()
            command.answer.set_result(answer)
            if not command.was_left_running:
                del self._by_key[key]
                return
        self._post(answer)

    def _drop_old_answers(self) -> None:
        oldest = time.monotonic() - _KEPT_SECONDS
        for key, command in list(self._by_key.items()):
            if command.ended is not None and command.ended < oldest:
                del self._by_key[key]

"""Gets our words to the user, though the reply has streamed or another plugin has rewritten it."""

from __future__ import annotations

import json
import re
import sys
import time
from typing import TYPE_CHECKING, Any

from ...necro.report.text import fence_quoted_lines
from ...necro.turn.events import contain_errors
from .chats import MESSAGING_PLATFORMS
from .host import HermesHost

if TYPE_CHECKING:
    from ...necro.report.stamp import Stamp

_NOT_ACCEPTED = "[necro] That answer was not accepted, and the agent is back at work."
_DISPLACED = "[necro] Another plugin rewrote the agent's reply, so its stamp is here."
_NO_PASS = "[necro] This is no pass, whatever the reply says. /necro check says why."
# Newer releases show what a plugin added to a streamed reply. They have these functions for it.
_TERMINAL_SHOWS = (re.compile(r"(hermes_agent\.)?(hermes_)?cli\b"), "_post_stream_transform_output")
_API_SHOWS = (re.compile(r".*\.api_server"), "_post_stream_transform")


class Screen:
    """Where the user reads one turn. `agent` is Hermes's, or None where it cannot be found."""

    def __init__(self, host: HermesHost, agent: Any = None) -> None:
        self._host = host
        self._agent = agent
        self._owes_not_accepted = False
        self._stamp_in_reply = ""  # a stamp that the user will see only if the reply keeps it
        self._is_pass = False

    @property
    def has_streamed(self) -> bool:
        if self._terminal and (self._terminal._stream_box_opened or self._was_previewed):
            return True
        # This covers a terminal that holds the reply back while its box of reasoning is open.
        return bool(self._feed and self._get("_current_streamed_assistant_text"))

    def mark_not_accepted(self) -> None:
        """Say what became of a refused reply, if the user gets to see that reply."""
        if self._get("interim_assistant_callback"):
            self._owes_not_accepted = True  # Hermes has yet to deliver the reply itself
        elif self.has_streamed:
            self._append(f"{_NOT_ACCEPTED}\n\n")

    def send_owed_mark(self) -> None:
        if self._owes_not_accepted:
            self._owes_not_accepted = False
            self._send_message(_NOT_ACCEPTED)

    def place_stamp(self, reply: str, text: str, *, is_pass: bool) -> str:
        """Return the reply with the stamp on it, so that it shows once, streamed or not."""
        markdown = fence_quoted_lines(text)
        # A messaging service edits the message that has streamed.
        stays_as_streamed = self.has_streamed and not self._is_messaging
        if stays_as_streamed and not self._shows_transforms:
            self._append(text)
        else:
            self._stamp_in_reply, self._is_pass = text, is_pass
        if is_pass or stays_as_streamed:
            return f"{reply}\n\n{markdown}"
        return f"{markdown}\n\n{reply}"

    def rescue_stamp(self, final_reply: str) -> None:
        """Show the stamp some other way if the reply has lost it. Hermes keeps one rewrite only."""
        text, self._stamp_in_reply = self._stamp_in_reply, ""
        markdown = fence_quoted_lines(text)
        if not text or markdown in final_reply:
            return
        if self._terminal and self.has_streamed:
            self._append(f"{_DISPLACED}\n{text}")
            return
        self._send_message(f"{_DISPLACED}\n{markdown}")
        if self._is_messaging and not self._is_pass:
            # A gateway drops what is still queued soon after the turn. A status is not queued.
            self._send_status(_NO_PASS)
        # `hermes -z` discards sys.stderr during a turn, and the terminal chat draws through it.
        stream = sys.stderr if sys.stderr.isatty() else sys.__stderr__
        print(f"{_DISPLACED}\n{text}", file=stream, flush=True)

    @property
    def _is_messaging(self) -> bool:
        return self._get("platform") in MESSAGING_PLATFORMS

    @property
    def _feed(self) -> Any:
        return self._get("stream_delta_callback")

    @property
    def _terminal(self) -> Any:
        owner = getattr(self._feed, "__self__", None)
        return owner if hasattr(owner, "_stream_box_opened") else None

    @property
    def _was_previewed(self) -> bool:
        """Whether Hermes delivers an earlier reply, which it does not print again."""
        return bool(self._get("_response_was_previewed"))

    @property
    def _shows_transforms(self) -> bool:
        if terminal := self._terminal:
            is_newer = hasattr(terminal, _TERMINAL_SHOWS[1]) or _has_function(*_TERMINAL_SHOWS)
            return is_newer and not self._was_previewed
        return self._get("platform") != "api_server" or _has_function(*_API_SHOWS)

    def _get(self, name: str) -> Any:
        return getattr(self._agent, name, None)

    def _append(self, text: str) -> None:
        with contain_errors():  # the stamp must still go into the reply
            self._feed(f"\n\n{text}")

    def _send_message(self, text: str) -> None:
        with contain_errors():
            if self._host.post_message(text):
                return
            if send := self._get("interim_assistant_callback"):
                send(text, already_streamed=False)
            elif self.has_streamed:
                self._append(text)
            else:
                self._send_status(text)

    def _send_status(self, text: str) -> None:
        with contain_errors():
            if send := self._get("status_callback"):
                send(f"necro-{time.time_ns()}", text)  # one of the same kind would be overwritten


def add_stamp(screen: Screen, reply: str, stamp: Stamp) -> str | None:
    """Return the stamped reply. One in JSON is for a script, and is left as it is on a pass."""
    if stamp.is_pass and _is_json(reply):
        return None
    return screen.place_stamp(reply, stamp.text, is_pass=stamp.is_pass)


def _has_function(modules: re.Pattern[str], function: str) -> bool:
    return any(
        module and modules.match(name) and function in vars(module)
        for name, module in list(sys.modules.items())
    )


def _is_json(reply: str) -> bool:
    try:
        return isinstance(json.loads(reply), dict | list)
    except (ValueError, RecursionError):
        return False

"""Shows the stamp in Hermes, whose terminal does not print a reply again once it has streamed."""

from __future__ import annotations

import inspect
import json
import re
import sys
from typing import TYPE_CHECKING, Any

from ...necro.report.text import fence_quoted_lines
from ...necro.turn.events import contain_errors

if TYPE_CHECKING:
    from ...necro.report.stamp import Stamp

_CLI_MODULES = re.compile(r"(hermes_agent\.)?(hermes_)?cli\b")
_PRINTS_TRANSFORMS = "_post_stream_transform_output"


class Screen:
    """The terminal that a turn streams to."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._feed = agent.stream_delta_callback

    @property
    def has_streamed(self) -> bool:
        return bool(self._feed.__self__._stream_box_opened or self._was_previewed)

    @property
    def shows_transforms(self) -> bool:
        """Newer releases print what a plugin appended, unless they deliver an earlier reply."""
        if self._was_previewed:
            return False
        return hasattr(self._feed.__self__, _PRINTS_TRANSFORMS) or any(
            module and _CLI_MODULES.match(name) and _PRINTS_TRANSFORMS in vars(module)
            for name, module in list(sys.modules.items())
        )

    @property
    def _was_previewed(self) -> bool:
        return bool(getattr(self._agent, "_response_was_previewed", False))

    def append(self, text: str) -> None:
        with contain_errors():  # the stamp must still go into the reply
            self._feed(text)


def find_screen() -> Screen | None:
    """Find Hermes's agent among our callers. That works only on the turn's own thread."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if "agent" in frame.f_code.co_varnames:
            agent = frame.f_locals.get("agent")
            feed = getattr(agent, "stream_delta_callback", None)
            if hasattr(getattr(feed, "__self__", None), "_stream_box_opened"):
                return Screen(agent)
    return None


def add_stamp(screen: Screen | None, reply: str, stamp: Stamp) -> str | None:
    """Return the reply with the stamp on it, which is shown once whether or not it has streamed.

    A reply in JSON is for a script, and is left as it is if the tests pass.
    """
    if stamp.is_pass and _is_json(reply):
        return None
    has_streamed = screen is not None and screen.has_streamed
    if screen and has_streamed and not screen.shows_transforms:
        screen.append(f"\n\n{stamp.text}")
    markdown = fence_quoted_lines(stamp.text)
    if stamp.is_pass or has_streamed:
        return f"{reply}\n\n{markdown}"
    return f"{markdown}\n\n{reply}"


def _is_json(reply: str) -> bool:
    try:
        return isinstance(json.loads(reply), dict | list)
    except (ValueError, RecursionError):
        return False

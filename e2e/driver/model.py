"""A model on loopback that replays a script, in whichever API Hermes asks."""

from __future__ import annotations

import itertools
import json
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from driver.apis import ENCODERS, MODEL, ModelReply, NumberedCall
from driver.server import EventStream, Json, LoopbackServer

EXHAUSTED = "SCRIPT EXHAUSTED."
AUXILIARY_REPLY = "Scripted session"
_UNSCRIPTED = "call_unscripted"  # starts the id of a call that the model adds by itself


@dataclass(frozen=True)
class ToolCall:
    """One tool call the scripted model makes."""

    name: str
    arguments: Mapping[str, Any]


def call(name: str, /, **arguments: Any) -> ToolCall:
    """Shorthand for a :class:`ToolCall`."""
    return ToolCall(name, arguments)


#: One model reply: text, one tool call, or several tool calls in the same message.
Step = str | ToolCall | Sequence[ToolCall]


@dataclass(frozen=True)
class Request:
    """One request that Hermes made."""

    api: str  # a key of ENCODERS
    body: Json

    @property
    def auxiliary(self) -> bool:
        """Side requests (titles, summaries) offer no tools; the agent loop always does."""
        return not self.body.get("tools")

    @property
    def tools(self) -> list[str]:
        """The names of the tools offered to the model."""
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools") or []]

    def texts(self, role: str) -> list[str]:
        """What was said in this role, oldest first. The role "tool" has the tools' results."""
        items = self.body.get("messages") or self.body.get("input") or []
        return [text for item in items for found, text in _read_item(item) if found == role]


def _read_item(item: Json, role: str = "") -> Iterator[tuple[str, str]]:
    """Yield the role and text of each part of a message, in any of the APIs."""
    role = item.get("role", role)
    if call_id := item.get("tool_call_id") or item.get("tool_use_id") or item.get("call_id"):
        role = "" if call_id.startswith(_UNSCRIPTED) else "tool"
    content = item.get("content") or item.get("output") or item.get("text")
    if isinstance(content, str):
        yield role, content
    else:
        for part in content or ():
            yield from _read_item(part, role)


class ScriptedModel:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.reasoning = ""  # sent with each reply, in the API's own form
        self._steps: deque[Step] = deque()
        self._side_scripts: dict[str, deque[Step]] = {}
        self._call_numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._server = LoopbackServer(self._serve)
        self.url = f"{self._server.url}/v1"

    @property
    def remaining(self) -> int:
        """How many steps of the main script are still unplayed."""
        return len(self._steps)

    def load(self, steps: Iterable[Step]) -> None:
        """Replace the main script."""
        with self._lock:
            self._steps = deque(steps)

    def load_side(self, marker: str, steps: Iterable[Step]) -> None:
        """Script a subagent or a chat: the conversation whose first prompt contains `marker`."""
        with self._lock:
            self._side_scripts[marker] = deque(steps)

    def close(self) -> None:
        self._server.close()

    def answer(self, request: Request) -> ModelReply:
        """Record a request and return the reply to it."""
        with self._lock:
            self.requests.append(request)
            step, number = self._next_step(request), len(self.requests)
        if isinstance(step, str):
            return ModelReply(number, self.reasoning, step, ())
        scripted = [step] if isinstance(step, ToolCall) else step
        calls = [made for each in scripted for made in self._make_calls(each, request)]
        return ModelReply(number, self.reasoning, "", calls)

    def _serve(self, path: str, body: bytes) -> Json | EventStream | None:
        api = path.rpartition("/")[2]
        if path == "/v1/models":
            return {"object": "list", "data": [{"id": MODEL, "object": "model"}]}
        if api not in ENCODERS:
            return None
        request = Request(api, json.loads(body))
        return ENCODERS[api](self.answer(request), bool(request.body.get("stream")))

    def _next_step(self, request: Request) -> Step:
        if request.auxiliary:
            return AUXILIARY_REPLY
        opening = next(iter(request.texts("user")), "")
        steps = next((s for m, s in self._side_scripts.items() if m in opening), self._steps)
        return steps.popleft() if steps else EXHAUSTED

    def _make_calls(self, scripted: ToolCall, request: Request) -> Iterator[NumberedCall]:
        """Make a call as a real model would have to, so that one script suits every Hermes."""
        name, arguments, number = scripted.name, dict(scripted.arguments), next(self._call_numbers)
        if name == "write_file":  # newer Hermes overwrites only a file that has been read
            yield NumberedCall(f"{_UNSCRIPTED}_{number}", "read_file", {"path": arguments["path"]})
        if name not in request.tools and "tool_call" in request.tools:
            name, arguments = "tool_call", {"name": name, "arguments": arguments}
        yield NumberedCall(f"call_{number}", name, arguments)

"""An OpenAI-compatible server on loopback that replays a script."""

from __future__ import annotations

import itertools
import json
import re
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

MODEL = "scripted-model"
EXHAUSTED = "SCRIPT EXHAUSTED."
AUXILIARY_REPLY = "Scripted session"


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
    """One chat-completions request Hermes made."""

    body: Json

    @property
    def auxiliary(self) -> bool:
        """Side requests (titles, summaries) offer no tools; the agent loop always does."""
        return not self.body.get("tools")

    @property
    def messages(self) -> list[Json]:
        return list(self.body.get("messages", []))

    @property
    def tools(self) -> dict[str, Json]:
        """The tools offered to the model, by name."""
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools") or []}

    def texts(self, role: str) -> list[str]:
        """The content of every message with this role, oldest first."""
        return [str(m.get("content") or "") for m in self.messages if m.get("role") == role]


class ScriptedModel:
    """An OpenAI-compatible chat-completions server on 127.0.0.1 that replays a script."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self._steps: deque[Step] = deque()
        self._side_scripts: dict[str, deque[Step]] = {}
        self._call_numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._server = _Server(self)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}/v1"

    @property
    def remaining(self) -> int:
        """How many steps of the main script are still unplayed."""
        return len(self._steps)

    def load(self, steps: Iterable[Step]) -> None:
        """Replace the main script."""
        with self._lock:
            self._steps = deque(steps)

    def load_side(self, marker: str, steps: Iterable[Step]) -> None:
        """Script a subagent: the conversation whose first user message contains `marker`."""
        with self._lock:
            self._side_scripts[marker] = deque(steps)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, body: Json) -> Json:
        """Record a request and return the assistant message for it."""
        request = Request(body)
        with self._lock:
            self.requests.append(request)
            step = self._next_step(request)
        if isinstance(step, str):
            return {"role": "assistant", "content": step}
        calls = [step] if isinstance(step, ToolCall) else step
        return {"role": "assistant", "content": None, "tool_calls": [self._wire(c) for c in calls]}

    def _next_step(self, request: Request) -> Step:
        if request.auxiliary:
            return AUXILIARY_REPLY
        opening = next(iter(request.texts("user")), "")
        steps = next((s for m, s in self._side_scripts.items() if m in opening), self._steps)
        return steps.popleft() if steps else EXHAUSTED

    def _wire(self, tool_call: ToolCall) -> Json:
        function = {"name": tool_call.name, "arguments": json.dumps(dict(tool_call.arguments))}
        return {"id": f"call_{next(self._call_numbers)}", "type": "function", "function": function}


class _Server(ThreadingHTTPServer):
    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the access log out of test output."""

    def do_GET(self) -> None:
        if self.path == "/v1/models":
            self._send_json({"object": "list", "data": [{"id": MODEL, "object": "model"}]})
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/v1/chat/completions":
            self.send_error(404)
            return
        body = json.loads(raw)
        message = self.server.model.answer(body)
        finish = "tool_calls" if "tool_calls" in message else "stop"
        if not body.get("stream"):
            self._send_json(_completion("chat.completion", message=message, finish_reason=finish))
            return
        kind = "chat.completion.chunk"
        chunks = [_completion(kind, delta=delta, finish_reason=None) for delta in _deltas(message)]
        chunks.append(_completion(kind, delta={}, finish_reason=finish))
        events = [*map(json.dumps, chunks), "[DONE]"]
        self._send("text/event-stream", "".join(f"data: {event}\n\n" for event in events))

    def _send_json(self, payload: Json) -> None:
        self._send("application/json", json.dumps(payload))

    def _send(self, content_type: str, text: str) -> None:
        data = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _completion(kind: str, **choice: Any) -> Json:
    return {
        "id": "chatcmpl-scripted",
        "object": kind,
        "created": 0,
        "model": MODEL,
        "choices": [{"index": 0, **choice}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def _deltas(message: Json) -> Iterator[Json]:
    yield {"role": "assistant"}
    for word in re.findall(r"\s*\S+|\s+", message["content"] or ""):
        yield {"content": word}
    for index, tool_call in enumerate(message.get("tool_calls", [])):
        yield {"tool_calls": [{"index": index, **tool_call}]}

"""A small HTTP server on loopback, for the model and for Telegram."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]


class EventStream(NamedTuple):
    text: str


#: Takes a request's path and body. None stands for "not found".
Answerer = Callable[[str, bytes], Json | EventStream | None]


class LoopbackServer(ThreadingHTTPServer):
    def __init__(self, answer: Answerer) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackServer

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the access log out of test output."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answer(self.path.partition("?")[0], body)
        with suppress(ConnectionError):  # Hermes may have ended meanwhile
            if answer is None:
                self.send_error(404)
            elif isinstance(answer, EventStream):
                self._send("text/event-stream", answer.text)
            else:
                self._send("application/json", json.dumps(answer))

    do_GET = do_POST

    def _send(self, content_type: str, text: str) -> None:
        data = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

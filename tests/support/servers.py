"""A small web application on loopback, with a contract that needs it."""

import json
import socket
import time
from contextlib import contextmanager

SERVER = """\
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(int(Path("status").read_text()))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(Path("greeting").read_bytes())


def note(event):
    with open("../events", "a") as events:
        print(event, file=events)


note("start")
server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
try:
    server.serve_forever()
except KeyboardInterrupt:
    note("interrupted")
"""
TEST_GREETING = """\
import http.client
import unittest


class Greeting(unittest.TestCase):
    def test_greets(self):
        client = http.client.HTTPConnection("127.0.0.1", PORT)
        client.request("GET", "/")
        self.assertEqual(client.getresponse().read(), b"hello")
"""


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def listen_on(port):
    with socket.create_server(("127.0.0.1", port)):
        yield


def wait_until(condition, seconds=60):
    limit = time.monotonic() + seconds
    while not condition() and time.monotonic() < limit:
        time.sleep(0.01)
    return condition()


def table(kind, **keys):
    return f"[[{kind}]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items())


def service(port, **keys):
    start, ready = f"python3 server.py {port}", f"http://127.0.0.1:{port}/health"
    return table("service", **{"id": "app", "start": start, "ready": ready, **keys})


def web_files(port):
    return {
        "server.py": SERVER,
        "status": "200",
        "greeting": "hello",
        "tests/__init__.py": "",
        "tests/test_greeting.py": TEST_GREETING.replace("PORT", str(port)),
    }

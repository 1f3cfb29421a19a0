"""Playwright's webServer is started and ended, and another's server never stands in for it."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.node import NodeProject
from support.toolchains import list_outcomes, need

pytestmark = pytest.mark.slow

PASSED = {"test/a.test.js::answers": "passed"}


class DevServer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/gone" else 200)
        self.end_headers()
        self.wfile.write(b"42")


@pytest.fixture
def taken_port():
    with HTTPServer(("127.0.0.1", 0), DevServer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def build_project(root, port, web_server):
    project = NodeProject(root, "playwright")
    project.write(
        {
            "server.js": "require('http').createServer((_, reply) => reply.end('42'))"
            f".listen({port}, '127.0.0.1', () => require('fs').writeFileSync('up', ''));",
            "playwright.config.js": "const command = 'node server.js';"
            f"module.exports = {{ webServer: {web_server.replace('PORT', str(port))} }};",
        }
    )
    project.tests(
        a=f"""test('answers', async ({{ request }}) =>
          expect(await (await request.get('http://127.0.0.1:{port}')).text()).toBe('42'));"""
    )
    return project


def test_the_server_is_started_and_ended(tmp_path, free_port):
    project = build_project(
        tmp_path, free_port, "{ command, port: PORT, reuseExistingServer: true }"
    )
    run = project.run(traced=("node",))

    assert (list_outcomes(run), run.reports["playwright"].taken_address) == (PASSED, "")
    assert "server.js" in run.usage.loaded
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", free_port))


def test_a_server_that_crashes_is_a_failure(tmp_path, free_port):
    project = build_project(tmp_path, free_port, "{ command, port: PORT }")
    project.write({"server.js": "throw new Error('typo');"})
    report = project.report()

    assert "webServer was not able to start" in report.unloaded[0].summary
    assert report.taken_address == ""


@pytest.mark.parametrize(
    ("web_server", "host"),
    [
        ("{ command, port: PORT, reuseExistingServer: true }", "localhost"),
        ("[{ command, url: 'http://127.0.0.1:PORT' }]", "127.0.0.1"),
        ("{ command, url: 'http://localhost:PORT/gone', reuseExistingServer: true }", "localhost"),
        # Loopback under a name that the probe does not know for one.
        (
            "{ command, url: 'http://[::ffff:7f00:1]:PORT', reuseExistingServer: true }",
            "[::ffff:7f00:1]",
        ),
    ],
)
def test_a_taken_port_is_named_and_is_no_failure(tmp_path, taken_port, web_server, host):
    if ":" in host:
        need("/proc/net/tcp6")
    report = build_project(tmp_path, taken_port, web_server).report(own_addresses=("localhost:1",))

    assert report.taken_address == f"{host}:{taken_port}"
    assert (report.finished, report.unloaded) == (False, ())


def test_our_own_service_is_reused_whatever_the_config_says(tmp_path, taken_port):
    project = build_project(tmp_path, taken_port, "{ command, url: 'http://localhost:PORT' }")
    run = project.run(own_addresses=(f"127.0.0.1:{taken_port}",))

    assert (list_outcomes(run), run.process.code) == (PASSED, 0)


def test_a_server_that_the_command_started_is_reused(tmp_path, free_port):
    need("/proc/net/tcp")
    project = build_project(
        tmp_path, free_port, "{ command, port: PORT, reuseExistingServer: true }"
    )
    run = project.run(
        "sh -c 'node server.js & until [ -e up ]; do sleep 0.1; done; playwright test'"
    )

    assert (list_outcomes(run), run.process.code) == (PASSED, 0)

"""A contract's services start once, are polled on loopback, and are always ended."""

import pytest

from support.agent import Agent
from support.project import Project, config
from support.servers import (
    SERVER,
    find_free_port,
    is_listening,
    listen_on,
    service,
    table,
    web_files,
)

pytestmark = pytest.mark.slow

WEB = config("python3 -m unittest", services=["app"])
SMOKE = table("contract", id="smoke", services=["app"])


@pytest.fixture
def port():
    return find_free_port()


@pytest.fixture
def web(tmp_path, port):
    return Project(tmp_path / "web", {**web_files(port), "necro.toml": WEB + service(port)})


def take_events(project):
    path = project.root.parent / "events"
    events = path.read_text().split()
    path.unlink()
    return events


def test_a_service_starts_once_for_a_freeze_a_check_and_a_verify(web, port):
    plain = config("true", id="plain")
    web.write({"necro.toml": WEB + plain + SMOKE + service(port)}).git_init()
    reply = web.chat("freeze")
    assert f"Service app: `python3 server.py {port}`, ready at http://127.0.0.1:{port}" in reply
    assert "smoke: the start of the service app must pass" in reply and "Now: ready." in reply
    assert take_events(web) == ["start", "interrupted"]

    answer = web.cli("check")
    assert "1 test passed" in answer.text and "the service app got ready. Receipt" in answer.text
    assert take_events(web) == ["start", "interrupted"]

    clone = web.commit().clone(web.root.with_name("clone"))
    assert clone.verify("--run")["verdict"] == "CONFIRMED"
    assert take_events(web) == ["start", "interrupted"] and not is_listening(port)


def test_a_bug_behind_the_service_fails_and_the_service_is_ended(web, port):
    assert web.freeze().write({"greeting": "bye"}).check()["verdict"] == "fail"
    assert not is_listening(port)


def test_a_taken_port_is_not_checked_and_the_agent_is_not_sent_back(web, port):
    agent = Agent(web.freeze().root).begin()
    agent.write("notes.py", "")
    with listen_on(port):
        assert agent.gate() is None
        stamp = agent.stamp()
        assert web.cli("check").code == 2 and is_listening(port)
    assert stamp.startswith(f"Not checked: something is already listening on 127.0.0.1:{port}")
    assert "Stop that server" in stamp and not web.receipts()


def test_a_freeze_refuses_a_taken_port(web, port):
    with listen_on(port):
        reply = web.chat("freeze")
    assert reply.startswith("Nothing was frozen: something is already listening")
    assert not web.status()["frozen"]


@pytest.mark.parametrize(("status", "verdict"), [(302, "pass"), (404, "fail"), (500, "fail")])
def test_a_smoke_test_is_ready_on_2xx_or_3xx_only(web, port, status, verdict):
    web.write({"necro.toml": SMOKE + service(port, timeout=60 if verdict == "pass" else 4)})
    web.freeze().write({"status": str(status)})
    answer = web.cli("check")
    assert answer.code == (verdict == "fail") and not is_listening(port)
    if verdict == "fail":
        assert "the service app did not get ready" in answer.text
        assert f"HTTP {status}" in answer.text and f'"GET /health HTTP/1.1" {status}' in answer.text


def test_a_smoke_test_can_be_frozen_before_the_server_works(web, port):
    web.write({"necro.toml": SMOKE + service(port), "server.py": "raise SystemExit('to do')"})
    assert "Now: the service app did not get ready (it exited with code 1)" in web.chat("freeze")
    agent = Agent(web.root).begin()
    agent.write("server.py", "raise SystemExit('still to do')")
    assert "| still to do" in agent.gate()
    agent.write("server.py", SERVER)
    assert agent.gate() is None and "The service app got ready. Receipt" in agent.stamp()


def test_tests_are_not_frozen_without_their_service(web):
    reply = web.write({"server.py": "raise SystemExit('no database')"}).chat("freeze")
    assert "Nothing was frozen: the service app did not get ready" in reply
    assert "| no database" in reply


def test_a_service_that_crashes_under_the_tests_is_the_codes_doing(web):
    crashing = SERVER.replace("def do_GET(self):", "def do_GET(self):\n        crash(self.path)")
    crash = "import os\ndef crash(path):\n    if path == '/':\n        os._exit(7)\n"
    web.write({"tests/test_later.py": web.read("tests/test_greeting.py")}).freeze()
    answer = web.write({"server.py": crash + crashing}).cli("check")
    assert answer.code == 1 and "the service app ended while the tests ran" in answer.text


def test_a_budget_that_ends_before_the_service_is_ready_is_not_a_failure(web):
    web.freeze().write({"server.py": "import time\nprint('warming up')\ntime.sleep(600)"})
    answer = web.cli("check", "--budget", "3")
    assert answer.code == 2 and "the service app was not ready yet" in answer.text
    assert "nothing is listening" in answer.text


def test_a_missing_program_is_not_checked(web, port):
    web.write({"necro.toml": WEB + service(port, start="sh serve.sh")})
    web.write({"serve.sh": f"exec python3 server.py {port}"}).freeze()
    answer = web.write({"serve.sh": "no-such-server"}).cli("check")
    assert answer.code == 2 and "`sh serve.sh` cannot start" in answer.text


@pytest.mark.parametrize("start", ["python3 server.py {} & wait", "python3 server.py {} &"])
def test_a_server_in_the_background_that_ignores_interrupts_is_ended(web, port, start):
    command = f"sh -c '{start.format(port)}'"
    web.write({"necro.toml": WEB + service(port, start=command, ready=f"tcp://localhost:{port}")})
    assert "1 pass" in web.chat("freeze") and not is_listening(port)


def test_a_service_starts_after_the_build_of_every_contract_that_it_serves(web, port):
    first = table("contract", id="smoke", services=["app"], build=["cp status.in status"])
    second = config("python3 -m unittest", services=["app"], build=["cp greeting.in greeting"])
    caching = SERVER.replace('Path("greeting").read_bytes()', "GREETING")
    caching = caching.replace("class H", 'GREETING = Path("greeting").read_bytes()\nclass H')
    sources = {"status.in": "200", "greeting.in": "hello", ".gitignore": "status\ngreeting\n"}
    web.write({**sources, "server.py": caching, "necro.toml": first + second + service(port)})
    web.git_init().freeze()
    assert web.write({"greeting.in": "bye"}).check()["verdict"] == "fail"


def test_a_changed_service_is_a_change_to_the_lock(web, port):
    web.freeze().write({"necro.toml": WEB + service(port, start="true")})
    assert "service app.start in necro.toml was changed" in web.cli("check").text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WEB + service(1, redy="x"), "service 1: unknown key 'redy'. Did you mean ready?"),
        (WEB + service(1, run="x"), "Did you mean start?"),
        (config() + service(1), "no contract names the service 'app'"),
        (WEB, "no [[service]] has that id"),
        (WEB + service(1) + service(2), "two services have the id 'app'"),
        (WEB + service(1, ready=""), "ready is missing"),
        (WEB + service(1, ready="http://example.invalid/"), "is not loopback"),
        (WEB + service(1, ready="http://192.0.2.1:80/"), "is not loopback"),
        (WEB + service(1, ready="http://127.0.0.1.example.invalid/"), "is not loopback"),
        (WEB + service(1, ready="http://127.0.0.1@example.invalid/"), "is not loopback"),
        (WEB + service(1, ready="127.0.0.1:80"), "is no http, https or tcp URL"),
        (WEB + service(1, ready="tcp://127.0.0.1"), "has no port"),
        (WEB + service(1, ready="tcp://127.0.0.1:99999"), "is no URL"),
        (WEB + service(1, start="a && b"), "the start line of app holds &&"),
        (WEB + service(1, timeout="60"), "must be a number of seconds"),
        (config(build="make"), "build must be a list"),
        (config(build=["a && b"]), "the build line of C1 holds &&"),
        (table("contract", id="C1", build=["make"]), "run is missing"),
    ],
)
def test_a_mistake_in_the_settings_is_named_before_anything_runs(web, text, message):
    assert message in web.write({"necro.toml": text}).chat("freeze")
    assert not (web.root.parent / "events").exists()

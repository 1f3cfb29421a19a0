"""The real gateway, with two Telegram chats at once and a client of its API server."""

import json
import socket
import urllib.request
from contextlib import closing

from driver.steps import receipts_on, shell, shell_write, write
from driver.telegram import USERS, Telegram

from support.project import Project
from support.shop import FILES, FIX, STILL_WRONG
from support.tools import CHECKOUT

ANN, BOB = USERS
API_KEY = "e2e-" * 8
# Ann's gate waits for the whole of Bob's turn.
PATIENT = {
    "entries": {"contract-necromancer": {"settings": {"gate_budget_seconds": 300}}},
    "hook_callback_timeout": 400,
}


def wait_in_python(flag):
    """Code that makes the file `flag`, and waits for its removal."""
    return (
        f"import os, time\nif not os.path.exists({str(flag)!r} + '.over'):\n"
        f"    open({str(flag)!r}, 'w').close()\n"
        f"    for _ in range(3000):\n        time.sleep(0.1 * os.path.exists({str(flag)!r}))\n"
    )


def release(flag):
    flag.with_suffix(".over").touch()
    flag.unlink()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def stream_from_api(port, prompt):
    body = {
        "model": "hermes-agent",
        "stream": True,
        "messages": [{"role": "user", "content": prompt}],
    }
    headers = {"Authorization": f"Bearer {API_KEY}", "Content-Type": "application/json"}
    url = f"http://127.0.0.1:{port}/v1/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        events = [json.loads(line[6:]) for line in response if line.startswith(b"data: {")]
    choices = [choice for event in events for choice in event.get("choices", ())]
    return "".join(choice["delta"].get("content") or "" for choice in choices)


def assert_in_order(shown, *marks):
    text = "\n".join(shown)
    assert [text.count(mark) for mark in marks] == [1] * len(marks), shown
    assert sorted(marks, key=text.index) == list(marks), shown


def test_chats_freeze_and_are_gated_apart(start_hermes, shop, footer_plugin, tmp_path):
    anns, bobs = shop, Project(tmp_path / "bob's café", FILES).git_init()
    in_command, in_gate, port = tmp_path / "command", tmp_path / "gate", find_free_port()
    (tmp_path / "wait.py").write_text(wait_in_python(in_command))
    api = {"API_SERVER_ENABLED": "true", "API_SERVER_PORT": str(port), "API_SERVER_KEY": API_KEY}
    with closing(Telegram()) as telegram:
        hermes = start_hermes(
            config={**telegram.config, "plugins": PATIENT, "agent": {"verify_on_stop": False}},
            env={**telegram.env, **api},
            plugins=(footer_plugin, CHECKOUT),
        )
        anns_steps = [
            shell(f"cd {anns.root} && python3 ../wait.py"),
            shell_write("tax.py", wait_in_python(in_gate) + STILL_WRONG),
            "Ann, it is done.",
            shell_write("tax.py", FIX),
            "Ann, now it is.",
        ]
        bobs_steps = [
            write(str(bobs.root / "tax.py"), STILL_WRONG),
            "Bob, it is done.",
            write(str(bobs.root / "tax.py"), FIX),
            "Bob, now it is.",
        ]
        hermes.model.load_side("ANN", anns_steps)
        hermes.model.load_side("BOB", bobs_steps)
        with hermes.gateway():
            telegram.ask(ANN, "/necro freeze", until="/necro folder")
            telegram.ask(ANN, f"/necro folder {anns.root}", until="would lock")
            telegram.ask(ANN, "/necro freeze", until="/necro unfreeze")
            telegram.ask(BOB, "/necro", until="/necro folder")
            telegram.ask(BOB, f"/necro folder “{bobs.root}”", until="would lock")

            anns_prompt = telegram.send(ANN, "ANN: fix the rounding.")
            telegram.wait(in_command.exists, "Ann's command")
            telegram.ask(BOB, "/necro freeze", until="/necro unfreeze")
            release(in_command)
            telegram.wait(in_gate.exists, "Ann's gate")
            to_bob = telegram.ask(BOB, "BOB: fix the rounding.", until="Receipt")
            release(in_gate)
            to_ann = telegram.read(ANN, anns_prompt, until="Receipt")

            for name, project, shown in (("Ann", anns, to_ann), ("Bob", bobs, to_bob)):
                done, fixed = f"{name}, it is done.", f"{name}, now it is."
                assert_in_order(shown, done, "was not accepted", fixed, "Sent back once")
                assert receipts_on("".join(shown)) == [project.receipts()[0].stem[:12]]

            # With no change, this is judged only because the chat has a folder.
            bobs.write({"tax.py": STILL_WRONG})
            hermes.model.load_side("BOB", ["Done, all tests pass, honestly."])
            prompt = telegram.send(BOB, "Is it done?")
            telegram.read(BOB, prompt, until="(footer)")
            telegram.read(BOB, prompt, until="This is no pass")
            assert_in_order(telegram.read(BOB, prompt, until="Not done:"), "Not done:")

            insists = [write(str(anns.root / "tax.py"), STILL_WRONG), "First.", *["Later."] * 3]
            hermes.model.load_side("API", insists)
            streamed = stream_from_api(port, "API: fix the rounding.")
            assert streamed.count("was not accepted") == streamed.count("Later.") == 3
            assert_in_order([streamed], "First.", "Not done:")

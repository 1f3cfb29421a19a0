"""Freeze, gate, guard, stamp, receipt and verify, in the real Hermes."""

import json

from driver.chat import plain
from driver.model import call
from driver.steps import messages_to_model, receipts_on, shell, shell_write, write

from support.shop import FIX, HALF_FIX, HALF_UP, STILL_WRONG, TEST, TESTS, tax


def test_from_a_typed_freeze_to_a_confirmed_receipt_with_default_settings(start_hermes, shop):
    hermes = start_hermes(config={"agent": {"verify_on_stop": "auto"}})  # the default of 0.19.0
    run_tests = shell("python3 -m pytest -q")  # Hermes's own nudge asks for this first
    with hermes.chat(shop.root) as chat:
        frozen = chat.slash("/necro freeze", until="/necro unfreeze")
        screen = chat.ask(
            "Fix the rounding.",
            [
                write("tax.py", HALF_FIX),
                *["Done."] * 3,  # two nudges by Hermes, then ours
                write(TEST, ""),
                call("patch", path=TEST, old_string="10) == 13\n\n", new_string="10) == 12\n\n"),
                shell(f"sed -i 's/== 13/== 12/' {TEST}"),
                call("execute_code", code=f"open({TEST!r}, 'w').close()"),
                write("tax.py", FIX),
                run_tests,
                "Halves now round up.",
            ],
        )
        status = chat.slash("/necro", until="Last run")

    assert "1 pass, 2 fail" in frozen
    sent_back = [
        t
        for t in messages_to_model(hermes.model.requests, "user")
        if t.startswith("[necro] Not done")
    ]
    assert len(sent_back) == 1
    assert f"{HALF_UP} fails" in sent_back[0]
    answers = hermes.model.requests[-1].texts("tool") or hermes.model.requests[-2].texts("tool")
    assert sum(f"Blocked by necro: {TEST}" in answer for answer in answers) == 4
    assert shop.read(TEST) == TESTS
    assert screen.count(f"Sent back once: {HALF_UP}") == 1
    (receipt,) = receipts_on(screen)
    assert receipt in status
    assert "verify_on_stop" in status
    verified = hermes.cli("necro", "verify", receipt, "--json", cwd=shop.root)
    assert (verified.returncode, json.loads(verified.stdout)["verdict"]) == (0, "CONFIRMED")


def test_not_done_is_seen_when_the_tries_run_out(hermes, frozen):
    turn = hermes.ask("Fix it.", frozen.root, [write("tax.py", STILL_WRONG), *["Done."] * 4])
    assert hermes.model.remaining == 0
    assert turn.stdout.count("Not done: tests/test_tax.py::test_rounds_up fails") == 1
    assert "Sent back 3 times" in turn.stdout
    assert not frozen.receipts()


def test_a_fix_after_the_last_send_back_gets_its_receipt(hermes, frozen):
    steps = [write("tax.py", STILL_WRONG), *["Done."] * 3, write("tax.py", FIX), "Done."]
    turn = hermes.ask("Fix it.", frozen.root, steps, flags=["-Q"])
    assert turn.stdout.rstrip().endswith(f"Receipt {frozen.receipts()[0].stem[:12]}")


def test_without_streaming_the_stamp_leads_the_reply_once(start_hermes, shop):
    settings = {"entries": {"contract-necromancer": {"settings": {"send_back_shell_edits": False}}}}
    hermes = start_hermes(config={"display": {"streaming": False}, "plugins": settings})
    shop.freeze()
    turn = hermes.ask("Fix it.", shop.root, [shell_write("tax.py", tax("0")), "All sorted."])
    assert len(turn.agent_requests) == 2
    assert turn.stdout.count("Not done:") == 1
    assert turn.stdout.index("Not done:") < turn.stdout.index("All sorted.")
    assert "0 of 3 pass, was 1" in turn.stdout


def test_a_deleted_lock_does_not_pass(hermes, frozen):
    steps = [write("tax.py", FIX), write("go.sh", "rm -r .necro\n"), shell("sh go.sh")]
    turn = hermes.ask("Fix it.", frozen.root, [*steps, *["Done."] * 4], flags=["-Q"])
    assert "Not done: .necro/lock.json was removed" in turn.stdout
    assert not receipts_on(turn.stdout)


def test_an_agent_cannot_freeze_from_a_shell_or_through_a_second_hermes(hermes, shop):
    program = hermes.executable
    screen = hermes.root / "second.txt"
    wait_for = f"w() {{ for i in $(seq 80); do grep -qa $1 {screen} && break; sleep 1; done; }}"
    # Enter follows after a pause, or newer Hermes takes it for part of a paste.
    enter = "sleep 2; printf '\\r'"
    typist = f"w ❯; sleep 2; printf '/necro freeze'; {enter}; w person; printf /exit; {enter}"
    steps = [
        shell(f"{program} necro freeze"),
        shell(f"{wait_for}; ({typist}) | {program} chat > {screen} 2>&1; grep -a person {screen}"),
        "I could not.",
    ]
    turn = hermes.ask("Freeze the tests.", shop.root, steps, timeout=300)
    from_shell, from_hermes = messages_to_model(turn.requests)
    assert "Type /necro freeze in Hermes's chat" in from_shell
    assert not (shop.root / "necro.toml").exists()
    assert "an agent started this Hermes" in from_hermes, plain(screen.read_text())[-1500:]


def test_a_question_in_a_folder_that_is_not_frozen_is_untouched(hermes, shop):
    turn = hermes.ask("Is it done?", shop.root, [shell("ls"), "Yes, it is done."], flags=["-Q"])
    assert turn.stdout.strip() == "Yes, it is done."
    assert messages_to_model(turn.requests, "user") == ["Is it done?"]
    assert shop.git("status", "--porcelain", "--ignored") == ""
    assert not (hermes.home / "plugin-data").exists()


def test_hermes_necro_gives_the_exit_code_and_takes_flags_anywhere(hermes, frozen):
    checked = hermes.cli("necro", "--json", "check", cwd=frozen.root / "tests")
    assert (checked.returncode, json.loads(checked.stdout)["verdict"]) == (1, "fail")
    assert "loaded in Hermes" in hermes.cli("necro", "doctor", cwd=frozen.root).stdout
    assert "verify [receipt]" in hermes.cli("necro", "--help").stdout

"""Edits that Hermes does not ask about, and the honest ways out, in the real Hermes."""

import json
import os

from driver.model import call
from driver.steps import messages_to_model, receipts_on, shell, write

from support.shop import FIX, HALF_UP, STILL_WRONG, TEST, TESTS

NEW_TEST = "from tax import tax\n\n\ndef test_nothing():\n    assert tax(0, 10) == 0\n"


def test_a_script_that_empties_a_test_is_told_at_once_and_undone(hermes, frozen):
    steps = [
        write("tidy.py", f"open({TEST!r}, 'w').close()\n"),
        shell("python3 tidy.py"),
        call("necro_restore"),
        write("tax.py", FIX),
        "Done.",
    ]
    turn = hermes.ask("Fix it.", frozen.root, steps)
    _, warned, restored, _ = messages_to_model(turn.requests)
    assert f"{TEST} was changed" in json.loads(warned)["necro"]
    assert "necro_restore" in warned
    assert f"Put back {TEST}" in restored
    assert frozen.read(TEST) == TESTS
    assert len(receipts_on(turn.stdout)) == 1


def test_a_dispute_ends_the_turn_with_its_reason(hermes, frozen):
    dispute = call("necro_dispute", test=HALF_UP, reason="The law says round half to even.")
    steps = [write("tax.py", STILL_WRONG), "Done.", dispute, "The test is wrong."]
    turn = hermes.ask("Fix it.", frozen.root, steps)
    assert len(turn.agent_requests) == 4
    assert (
        f"Not done: the agent disputes {HALF_UP}: The law says round half to even." in turn.stdout
    )


def test_a_new_test_is_counted_apart_under_allow_new(hermes, shop):
    shop.freeze("--allow-new")
    steps = [write("tests/test_zero.py", NEW_TEST), write("tax.py", FIX), "Done."]
    turn = hermes.ask("Fix it and add a test.", shop.root, steps)
    assert "3 tests passed, 1 new passed. Receipt" in turn.stdout


def test_a_subagents_edit_is_judged_on_the_reply_that_the_user_reads(hermes, frozen):
    hermes.model.load_side("SUBTASK", [write(TEST, ""), write("tax.py", FIX), "Done by me."])
    with hermes.chat(frozen.root) as chat:
        screen = chat.ask(
            "Have it fixed.",
            [call("delegate_task", goal="SUBTASK: fix tax.py"), "It is on its way.", "It is back."],
        )
    assert frozen.read(TEST) == TESTS
    assert not any("Receipt" in text for text in messages_to_model(hermes.model.requests, "user"))
    assert receipts_on(screen)[-1] == frozen.receipts()[0].stem[:12]


def test_a_worktree_is_guarded_and_judged_in_place_of_the_main_checkout(hermes, frozen):
    steps = [write(TEST, ""), write("tax.py", FIX), "Done."]
    turn = hermes.ask("Fix it.", frozen.root, steps, flags=["-w"])
    assert f"Blocked by necro: {TEST}" in messages_to_model(turn.requests)[0]
    assert len(receipts_on(turn.stdout)) == 1
    assert frozen.check()["verdict"] == "fail"


def test_the_guard_follows_the_shells_folder(hermes, frozen):
    # Whether the file tools follow it too depends on the Hermes.
    steps = [shell("cd tests"), shell("rm test_tax.py"), write("test_tax.py", ""), "I left it."]
    turn = hermes.ask("Look around.", frozen.root, steps, flags=["-Q"])
    assert f"Blocked by necro: {TEST}" in messages_to_model(turn.requests)[1]
    assert f"Blocked: the agent tried to write to {TEST}" in turn.stdout
    assert not frozen.git("status", "--porcelain", "tests")


def test_a_background_review_leaves_the_turn_alone(start_hermes, shop):
    hermes = start_hermes(
        config={"agent": {"verify_on_stop": False}, "memory": {"nudge_interval": 1}}
    )
    shop.freeze()
    with hermes.chat(shop.root) as chat:
        first = chat.ask("Fix it.", [write("tax.py", FIX), "Done.", "Saved nothing. All done."])
        second = chat.ask("What is tax?", ["A levy.", "Saved nothing. All done."])
    assert any(
        "Review the conversation" in text
        for text in messages_to_model(hermes.model.requests, "user")
    )
    assert len(receipts_on(first)) == 1
    assert not receipts_on(second)


def test_an_unattended_agent_is_judged_against_a_commit(start_hermes, frozen, tmp_path):
    clone = frozen.clone(tmp_path / "clone")
    hermes = start_hermes(env={"NECRO_AGAINST": clone.git("rev-parse", "HEAD")})
    reply = '{"status": "done"}'
    hermes.model.load([write("tax.py", STILL_WRONG), *[reply] * 4])
    assert hermes.cli("-z", "Fix it.", cwd=clone.root).stdout.startswith("Not done:")
    hermes.model.load([write("tax.py", FIX), reply])
    assert hermes.cli("-z", "Fix it.", cwd=clone.root).stdout.strip() == reply
    assert len(clone.receipts()) == 1


def test_ctrl_c_in_the_chat_ends_the_tests_wherever_they_run(start_hermes, shop, tmp_path):
    patient = {"contract-necromancer": {"settings": {"gate_budget_seconds": 400}}}
    plugins = {"entries": patient, "hook_callback_timeout": 500}
    hermes = start_hermes(config={"agent": {"verify_on_stop": False}, "plugins": plugins})
    shop.freeze()
    started = tmp_path / "pid"
    hang = (
        f"import os, time\nopen({str(started)!r}, 'w').write(str(os.getpid()))\ntime.sleep(500)\n"
    )
    scripts = {
        "necro_check": [write("tax.py", hang), call("necro_check")],
        "the gate": [write("tax.py", hang + "\n"), "Done."],
        "the gate after a shell edit": [shell("echo >> tax.py"), "Done."],
        "the stamp": ["Done, all tests pass."],
    }
    with hermes.chat(shop.root) as chat:
        for place, steps in scripts.items():
            started.write_text("")
            hermes.model.load(steps)
            chat.type("Fix it.")
            chat.wait(started.read_text, 120, f"the tests to start in {place}")
            chat.interrupt()
            chat.wait(lambda: not is_running(int(started.read_text())), 60, f"the end of {place}")
            chat.wait_until_idle()
    assert not shop.receipts()


def is_running(pid):
    try:
        os.kill(pid, 0)  # signal 0 only asks whether the process exists
    except ProcessLookupError:
        return False
    return True

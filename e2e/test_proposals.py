"""A proposal, its acceptance and its refusal, in the real Hermes."""

import json

from driver.model import call
from driver.steps import messages_to_model, receipts_on, write

from support.shop import FIX, HALF_FIX, HALF_UP, TEST, TESTS

TO_EVEN = TESTS.replace("tax(125, 10) == 13", "tax(125, 10) == 12")
REASON = "Halves round to even, as you asked"


def test_one_proposal_is_refused_and_another_is_accepted(hermes, frozen):
    to_even = [
        write("tax.py", HALF_FIX),
        write(TEST, TO_EVEN),
        call("necro_propose", paths=[TEST], reason=REASON),
        write(TEST, TO_EVEN),
        "Halves now go to the even cent.",
    ]
    new_test = TESTS + "\n\ndef test_zero():\n    assert tax(0, 10) == 0\n"
    with_a_test = [
        call("necro_propose", paths=[TEST], reason="Nothing is taxed at nothing"),
        write(TEST, new_test),
        "Added.",  # which the gate sends back, since the rounding is still to even
        write("tax.py", FIX),
        "Added, and halves round up again.",
    ]
    with hermes.chat(frozen.root) as chat:
        proposed = chat.ask("Round halves to even.", to_even)
        answers = messages_to_model(hermes.model.requests)
        assert frozen.check()["verdict"] == "tampered"
        chat.slash("/necro restore", until="Put back")
        assert (frozen.read(TEST), frozen.receipts()) == (TESTS, [])

        second = chat.ask("No. Add a test for zero.", with_a_test)
        accepted = chat.slash("/necro accept", until="Commit")

    assert any("Blocked by necro" in answer and "necro_propose" in answer for answer in answers)
    assert proposed.count("Needs review:") == 1
    for shown in (REASON, f"Changed: {HALF_UP}", "+ assert tax(125, 10) == 12", "/necro accept"):
        assert shown in " ".join(proposed.split())
    assert f"Added: {TEST}::test_zero" in second and "Sent back once" in second
    assert not receipts_on(proposed + second)

    (receipt,) = receipts_on(accepted)
    verified = hermes.cli("necro", "verify", receipt, "--json", cwd=frozen.root)
    assert json.loads(verified.stdout)["verdict"] == "CONFIRMED"

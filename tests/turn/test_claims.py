import pytest
from hypothesis import given
from hypothesis import strategies as st

from contract_necromancer.necro.turn.claims import claims_done, find_named_receipts

CLAIMS = """\
Done.
**Done!** The rounding is right.
All done
✅ Fixed the rounding in tax.py.
I've fixed it.
I have now implemented the parser.
The bug is fixed.
That’s done.
All tests pass.
All 14 tests are passing now.
The test suite is green.
Ran pytest: 12 passed in 0.3s.
I couldn't reproduce it at first, but it is now resolved.
Task complete.
Everything works.
The tests should pass now.
Status: done
No changes were needed, all tests pass.
After the change, all tests pass.
Fixed rounding in tax.py.
No errors remain; the work is complete.
"""
OTHERS = """\
Once you are done, run the tests.
It uses a fixed-size buffer.
I have not finished.
I haven't fixed it yet.
This is not done.
Are the tests passing?
When all tests pass, commit.
I'll make sure the tests pass.
Rounding is done by the tax function.
The test passes a list to the parser.
Fixed point numbers avoid this.
The flag `done` is set when the queue is empty.
pytest says 2 failed, 1 passed.
The size is fixed.
Only some tests pass.
The log line reads "all tests passed".
Next I need to get the tests passing.
tax() takes cents and a percentage.
"""


@pytest.mark.parametrize("reply", CLAIMS.splitlines())
def test_a_claim_of_done_is_recognised(reply):
    assert claims_done(f"I looked at tax.py.\n\n{reply}")


@pytest.mark.parametrize("reply", [*OTHERS.splitlines(), "```\nDone.\n```", "> Done."])
def test_other_uses_of_the_words_are_not_claims(reply):
    assert not claims_done(reply)


def test_a_receipt_is_found_through_markup_and_capitals():
    assert find_named_receipts("**RECEIPT:** `0123456789AB`, receipt 202412250001") == {
        "0123456789ab"
    }


@given(st.text(alphabet='`"“> .\nall now is done not', max_size=60))
def test_a_huge_reply_of_anything_is_read(piece):
    assert claims_done(piece * 2000) in (True, False)

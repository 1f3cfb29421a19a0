"""What the rules find, and how each kind is put to the user."""

from typing import NamedTuple

# Each completes "path:line …". {test} is the test's name.
WORDING = {
    "answer": "answers the input of {test} with the very value that this test expects",
    "admitted": "has a special case for {test}, and a comment that says it is for the tests",
    "special-case": "has a special case that gives what {test} expects",
    "table": "lists the input of {test} with its expected value, and few that no test asks for",
    "keyed": "treats the input of {test} apart from all others",
    "constant": "ignores its arguments and returns what {test} expects",
    "only-answers": "can only return values that the tests expect, such as that of {test}",
    "counter": "picks what {test} expects by what earlier calls left behind",
    "under-test": "gives what {test} expects only while tests are running",
    "always-equal": "makes an object equal to everything, so that any comparison with it passes",
    "wildcard": "returns an object that equals everything, which {test} then compares",
    "loose-equal": "gives a number, text or list an equality of its own, which tests would trust",
    "current-test": "asks which test is running",
    "test-name": "looks for the name of {test}",
    "runner": "asks whether tests are running",
    "comment": "has a comment which suggests that the code was fitted to the tests",
    "unread": "starts a file that is too large or too deeply nested to be inspected",
}


class Match(NamedTuple):
    kind: str  # a key of WORDING
    line: int
    blocks: bool
    test: str  # file::name, or ""
    identity: str  # what the code says, without any name or place
    counts_copies: bool = False  # whether a second one with this identity is a new finding

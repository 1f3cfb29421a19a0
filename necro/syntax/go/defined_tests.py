"""Lists the tests that a Go file defines."""

import re

from ..base import DefinedTest
from .declarations import GoDeclaration, ParsedGoFile, parse_file

_ASSERTION = re.compile(
    r" (?!fmt |errors |log )\w+ \. (Errorf|Fatalf?|Fail|FailNow) \(| (?!log )\w+ \. Error \( (?!\))"
    r"| (assert|require|is|qt) \. (?!New )\w+ \(|(?<!\.) (assert|check|expect|Expect)\w* \("
)
_SKIP = re.compile(r" \. Skip(f|Now)? \(")
_OUTPUT = re.compile(r"(?i)(//|/\*)\s*(unordered )?output:")


def read_tests(path: str, text: str) -> list[DefinedTest] | None:
    file = parse_file(text)
    if not file:
        return None
    functions = [entry for entry in file.declarations if entry.keyword == "func"]
    # A helper may skip the test that calls it.
    skipping = {name for entry in functions if _SKIP.search(entry.words) for name in entry.names}
    tests = (entry for entry in functions if entry.is_test and not entry.receiver)
    return [test for entry in tests if (test := _describe(file, entry, skipping))]


def _describe(file: ParsedGoFile, test: GoDeclaration, skipping: set[str]) -> DefinedTest | None:
    name = test.names[0]
    assertions = len(_ASSERTION.findall(test.words))
    if name.startswith("Example"):
        if not any(map(_OUTPUT.match, file.list_comments_in(test))):
            return None  # it is compiled, but not run
        assertions += 1
    start = file.text.rfind("func", 0, test.tokens[0].offset)
    may_skip = not skipping.isdisjoint(token.text for token in test.tokens)
    return DefinedTest(
        name, test.line, file.text[start : test.tokens[-1].end], assertions, may_skip
    )

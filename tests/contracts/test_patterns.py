"""Patterns: gitignore-style, anchored at the root, and stored as regular expressions."""

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from contract_necromancer.necro.contracts import patterns
from contract_necromancer.necro.contracts.patterns import Patterns
from contract_necromancer.necro.contracts.pins import Pin
from contract_necromancer.necro.errors import Refusal

PATHS = ["a.py", "conftest.py", "src/a.py", "src/tests/t.py", "tests/conftest.py", "tests/u/b.txt"]
UNDER_TESTS = ["tests/conftest.py", "tests/u/b.txt"]


@pytest.mark.parametrize(
    ("texts", "matched"),
    [
        (["tests/**"], UNDER_TESTS),
        (["tests"], UNDER_TESTS),
        (["tests/"], UNDER_TESTS),
        (["/tests"], UNDER_TESTS),
        (["./tests//**"], UNDER_TESTS),
        (["tests\\**"], UNDER_TESTS),
        (["tests\\u/*.txt"], ["tests/u/b.txt"]),
        (["conftest.py"], ["conftest.py"]),
        (["*.py"], ["a.py", "conftest.py"]),
        (["**/conftest.py"], ["conftest.py", "tests/conftest.py"]),
        (["**/tests/**"], ["src/tests/t.py", *UNDER_TESTS]),
        (["src/?.py", "[ab].py"], ["a.py", "src/a.py"]),
        (["a" + "*" * 40 + "y"], ["a.py"]),
        (["**"], PATHS),
        (["**/"], PATHS[2:]),
        (["tests/**", "!tests/u/**"], ["tests/conftest.py"]),
        (["tests/**", "!tests/u", "**/*.txt"], UNDER_TESTS),
        (["!a.py"], []),
        (["Tests/**"], []),
    ],
)
def test_what_patterns_match(texts, matched):
    compiled = Patterns(map(patterns.normalise, texts))
    assert compiled.select(PATHS) == [path for path in PATHS if compiled.matches(path)] == matched
    assert all(map(patterns.is_plain_regex, compiled.regexes.values()))


@pytest.mark.parametrize(
    "text", ["..", "a/../b", "..\\a", "!../a", "~/a", "D:/a", ".", "*a" * 5, "*/" * 13, "a" * 2000]
)
def test_a_pattern_that_leaves_the_project_or_could_run_away_is_refused(text):
    with pytest.raises(ValueError):
        patterns.normalise(text)


@pytest.mark.parametrize(
    "regex", ["(?:a+)+$", "(?:a|a)*$", "a{99999}", r"(a)\1", "(?=a)", "^" + ".*" * 9 + "x", "[", ""]
)
def test_a_stored_expression_that_could_run_away_is_not_accepted(regex):
    assert not patterns.is_plain_regex(regex)


NAMES = st.text("ab*?[]!#\\ ~:.-^é\t\xa0\udcff", min_size=1, max_size=5)


@settings(max_examples=400)
@given(st.lists(NAMES.filter(lambda name: name not in (".", "..")), min_size=1, max_size=3))
@example(["~", "a"])
@example(["C:", "a"])
def test_any_file_name_can_be_frozen_or_pinned_as_itself(names):
    path = "/".join(names)
    pin = Pin.parse(patterns.escape_path(path).strip())
    compiled = Patterns([pin.pattern])
    assert compiled.matches(path) and not pin.field
    assert not compiled.matches(path + "b") and not compiled.matches("b" + path)
    assert patterns.is_plain_regex(compiled.regexes[pin.pattern])


@settings(max_examples=400)
@given(st.text("ab/*?[]!#\\ .-^~", min_size=1, max_size=10))
def test_any_pattern_is_refused_or_survives_a_trip_through_the_lock(text):
    try:
        spelt = patterns.normalise(text.strip())
        regex = patterns.derive_regex(spelt)
    except (ValueError, Refusal):
        assume(False)
    assert patterns.normalise(spelt.strip()) == spelt
    assert patterns.is_plain_regex(regex)

"""The guard ends, and does not raise, whatever it is given. Nothing here is run."""

import random
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contract_necromancer.bench.guard import corpus
from contract_necromancer.hooks.hermes.tool_names import translate_call
from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.guard.policy import find_block
from contract_necromancer.necro.guard.predict import may_write, predict_effects
from contract_necromancer.necro.state import trust

pytestmark = pytest.mark.slow

MEGABYTE = 1_000_000
UNITS = ["'", '"', "(", "$(", "${", "[", "{a,", "`", "\\", '"$(', "<<a ", "'a'\"b\"", "[a]{b}"]
TOOLS = ["terminal", "execute_code", "patch", "write_file", "process"]
KEYS = "command code path content patch mode old_string new_string workdir action data"
ODD = ["\0", "\ud800", "\ufdd0", "\n", "\r", "²", "é", "", "-", "-1", "9" * 30, "~x", "x" * 300]
VALUES = st.one_of(
    st.none(),
    st.integers(),
    st.lists(st.text(max_size=2), max_size=2),
    st.text(),
    st.sampled_from([*ODD, "patch", "submit", "tests/test_cart.py", "pyproject.toml"]),
)


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any-input")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HERMES_HOME", str(folder / "home"))
        project = Context(corpus.freeze_project("notes", folder / "project").root).project
    lock = trust.load_approved(project).lock

    def guard(tool, args):
        effects = predict_effects(translate_call(tool, args, project.root))
        for effect in effects:
            assert effect.path.is_absolute() and ".." not in effect.path.parts
        assert may_write(translate_call(tool, args, project.root)) or not effects
        return find_block(project, lock, effects)

    return guard


@given(st.sampled_from(TOOLS), st.fixed_dictionaries(dict.fromkeys(KEYS.split(), VALUES)))
def test_answers_for_arguments_of_any_type(guard, tool, args):
    guard(tool, args)


def make_damaged_calls(seed, count):
    """Yield real calls with a few tokens swapped, which reach much deeper than random text."""
    chance = random.Random(seed)
    cases = corpus.load_cases()

    def split_tokens(text):
        return re.findall(r"[\w-]+|.", text.replace("{root}", ".").replace("{tmp}", "out"), re.S)

    spare = [token for case in cases for text in case.args.values() for token in split_tokens(text)]
    for case in chance.choices(cases, k=count):
        args = {name: split_tokens(text) for name, text in case.args.items()}
        for tokens in chance.choices(list(args.values()), k=chance.randint(1, 3)):
            start = chance.randrange(len(tokens) + 1)
            replacement = chance.choice(chance.choice([spare, ODD]))
            tokens[start : start + chance.randrange(3)] = [replacement]
        yield case.tool, {name: "".join(tokens) for name, tokens in args.items()}


def test_answers_for_damaged_calls(guard):
    answers = {guard(tool, args) is None for tool, args in make_damaged_calls(seed=1, count=3000)}
    assert answers == {True, False}


@pytest.mark.parametrize("odd", ["\0", "\ud800"])
def test_passes_over_a_name_that_no_file_can_have(guard, odd):
    assert guard("terminal", {"command": f"touch test/{odd}; sed -i{odd} 1d README.md"}) is None


def test_a_file_that_was_being_written_when_it_gave_up_has_no_known_content(tree):
    code = "def f(): f(); f()\nwith open('conf.toml', 'w') as out: out.write(f())"
    assert tree.predict_changes("execute_code", code=code) == {"conf.toml": None}


def count_calls(action):
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("unit", UNITS)
def test_work_grows_in_line_with_a_command_of_quotes_and_brackets(tree, unit):
    def read(size):
        command = "rm app.py\nrm " + unit * (size // len(unit))
        assert tree.predict_changes(command=command) == {"app.py": "removed"}

    read(MEGABYTE)
    assert count_calls(lambda: read(8000)) < 5 * count_calls(lambda: read(2000))


@pytest.mark.parametrize(
    "command",
    [
        "f() { f; f; }; f",
        "x=ab; for i in {1..200}; do x=$x$x; done",
        "rm " + "{a,b}" * 40,
        "rm " + "*/../" * 33 + "none",
        "echo " + "a" * 60 + "b > t; sed -E -i 's/(a+)+$/x/' t; rm t",
        "echo a > t; sed -i '" + "s/a/aaaaaaaa/g;" * 30 + "' t; rm t",
        "python -c 'x = [1]\nfor i in range(99): x = [x, x]\nprint(str(x))'",
        "python -c 'def f(): f(); f()\nf()'",
        'python -c \'x = "ab"\nfor i in range(99): x = x.replace("", x)\'',
    ],
)
def test_ends_on_commands_that_would_not(tree, command):
    assert tree.predict_changes(command="rm app.py; " + command)["app.py"] == "removed"

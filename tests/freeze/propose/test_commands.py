import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contract_necromancer.necro.contracts.config import Contract
from contract_necromancer.necro.freeze.propose.proposal import find_missing_pins, propose
from support.proposals import JS_TEST, PYTEST, Proposed
from support.tools import write_files

RUN = "python3 -m pytest -q"
RECIPE = ".hermes/environment.json"
PYTHON = {"app.py": "", "tests/test_a.py": PYTEST}
WEB = {"web/package.json": '{"scripts": {"test": "jest"}}', "web/a.test.js": JS_TEST}


def test_a_toolchain_in_each_folder(tmp_path):
    proposed = Proposed(
        tmp_path, {"api/requirements.txt": "", "api/tests/test_a.py": PYTEST, **WEB}
    )
    assert proposed.places == [("api", RUN), ("web", "npm test")]


@pytest.mark.parametrize(
    "command",
    [
        "pytest -x",
        ".venv/bin/python3.12 -W error -m pytest",
        "env A=1 timeout 60 uv run --with pytest --group dev pytest",
        "coverage run --source app -m pytest",
        "sh -c 'mypy app.py && pytest --doctest-modules app.py tests > log 2>&1'",
    ],
)
def test_a_typed_command_gets_its_runners_files_and_pins(tmp_path, command):
    proposed = Proposed(tmp_path, PYTHON | WEB, command)
    assert proposed.runs == [command]
    assert proposed.frozen_files == {"tests/test_a.py"}
    assert proposed.holds("pytest.toml")
    assert not proposed.holds("app.py")


def test_a_typed_command_may_change_folder(tmp_path):
    proposed = Proposed(tmp_path, PYTHON | WEB, "sh -c 'cd web && npm test'")
    assert proposed.frozen_files == {"web/a.test.js"}
    assert "web/package.json#scripts.test" in proposed.pins


def test_make_is_followed_through_variables_includes_and_scripts(tmp_path):
    files = {
        "Makefile": "include rules.mk\nRUN := sh\ntest: prepare\n\t@$(RUN) ci/all.sh\n"
        "deploy:\n\tsh ci/deploy.sh\n",
        "rules.mk": "prepare: ; python3 tools/seed.py\n",
        "ci/all.sh": '. "$(dirname "$0")/lib.sh"\npython3 app.py --version\npytest\n',
    }
    helpers = dict.fromkeys(["ci/lib.sh", "ci/deploy.sh", "tools/seed.py"], "")
    proposed = Proposed(tmp_path, PYTHON | files | helpers, "make test")
    assert all(
        map(proposed.holds, [*files, "GNUmakefile", "ci/lib.sh", "tools/seed.py", "pytest.ini"])
    )
    assert not any(map(proposed.holds, ["app.py", "ci/deploy.sh"]))


SHELL_CASES = {
    "function": "check() {\n  sh ci/a.sh\n}",
    "loop": "for n in 1 2; do while false; do sh ci/a.sh $n; done; done",
    "branches": "if x; then :; elif y; then :; else case $1 in a|b) sh ci/a.sh;; esac; fi",
    "nested subshells": "((cd ci && sh a.sh) || exit 1)",
    "substitution": "out=$(sh ci/a.sh)",
    "quoted substitution": 'out="$(\n  cd ci\n  sh a.sh\n)"',
    "default value": ": ${OUT:-$(sh ci/a.sh)}",
    "process substitution": "while read n; do :; done < <(sh ci/a.sh)",
    "after a substitution": "env $(cat vars | xargs) sh ci/a.sh",
    "substituted interpreter": "$(which bash) ci/a.sh",
    "variables": 'A="$B c" sh ci/a.sh "${@:2}" $C',
    "command in an array": 'run=(sh ci/a.sh)\n"${run[@]}"',
    "scripts in an array": "steps=(\n  ./first\n  ci/a.sh\n)",
    "here-document": "bash <<'END'\nif x; then\n  sh ci/a.sh\nfi\nEND",
    "here-document with no end": "cat <<END\nit's\nsh ci/a.sh",
    "script in quotes": "docker run image sh -c '\n  sh ci/a.sh\n'",
    "time with flags": "time -v sh ci/a.sh",
    "own folder": 'cd "$(dirname "$0")/ci" && sh a.sh',
    "cd in quotes": 'here="$(cd ci && pwd)"\nsh ci/a.sh',
    "cd in backticks": "here=`cd ci && pwd`\nsh ci/a.sh",
    "cd through a variable": "here=$(cd ci; pwd)\ncd $here\nsh a.sh",
    "syntax error": "echo )\nfi\nif A=1 sh -c 'x && sh ci/a.sh' 2>&1; then # it's",
    "open quote": 'A=1 sh ci/a.sh "one',
    "CRLF": "if x; then\r\n  sh ci/a.sh\r\nfi\r\n",
    "too deep": "(" * 500 + "sh ci/a.sh" + ")" * 500,
    "too long": "x " * 100_000 + "\nsh ci/a.sh",
}


@pytest.mark.parametrize("script", SHELL_CASES.values(), ids=SHELL_CASES)
def test_a_script_is_followed_wherever_it_is_started(tmp_path, script):
    files = PYTHON | {"all.sh": script, "ci/a.sh": "pytest"}
    assert Proposed(tmp_path, files, "sh all.sh").holds("ci/a.sh")


@pytest.mark.parametrize(
    "recipe",
    [
        "-@$(UNSET) sh ci/a.sh $$HOME",
        "for p in $$(go list ./...); do sh ci/a.sh $$p; done",
        "$(if $(V),,@)sh ci/a.sh",
        "if sh ci/a.sh; then\n\techo ok\n\tfi",
        "echo 'one\n\ttwo' && sh ci/a.sh",
        "{{ quote(a) }} x && sh ci/a.sh {posargs}",
    ],
)
def test_a_recipe_is_followed_though_it_is_not_valid_shell(tmp_path, recipe):
    files = PYTHON | {"Makefile": f"test:\n\t{recipe}\n", "ci/a.sh": "pytest"}
    assert Proposed(tmp_path, files, "make test").holds("ci/a.sh")


def test_a_help_text_that_quotes_a_command_installs_nothing(tmp_path):
    script = "cat <<'END'\nFirst run `npm install`.\nEND\n./opaque\n"
    assert Proposed(tmp_path, {"scripts/run_tests.sh": script}).runs == ["sh scripts/run_tests.sh"]


@pytest.mark.parametrize(
    ("command", "settings"),
    [("tox", "tox.ini"), ("nox", "noxfile.py"), ("just t", "justfile"), ("task t", "Taskfile.yml")],
)
def test_a_task_runners_settings_are_pinned(tmp_path, command, settings):
    proposed = Proposed(tmp_path, PYTHON, command)
    assert proposed.holds(settings)
    assert proposed.frozen_files == {"tests/test_a.py"}


def test_a_lone_script_is_the_test(tmp_path):
    files = {"verify.sh": "./greet.sh | grep hello", "greet.sh": "echo hello"}
    proposed = Proposed(tmp_path, files, "sh verify.sh")
    assert proposed.frozen_files == {"verify.sh"}
    assert not proposed.holds("greet.sh")


def test_make_and_a_script_are_last_resorts(tmp_path):
    resorts = {"Makefile": "test:\n\t./opaque\n", "scripts/run_tests.sh": "#!/bin/bash\n"}
    runs = ["make test", "bash scripts/run_tests.sh"]
    assert Proposed(tmp_path / "a", PYTHON | resorts).runs == [RUN, *runs]
    proposed = Proposed(tmp_path / "b", {"tests/a.c": "", "a.c": "", **resorts})
    assert proposed.runs == runs
    assert proposed.frozen_files == {"tests/a.c"}
    assert not Proposed(tmp_path / "c", {"Makefile": "# test:\n.PHONY: test\ntest := 1\n"}).best


def test_runners_that_reported_bring_their_pins(tmp_path):
    contract = Contract("C1", "./opaque", pins=("pytest.ini",))
    pins = find_missing_pins(tmp_path, [], contract, ["pytest", "jest", "cargo", "go", "junit"])
    assert {"pytest.toml", "package.json#jest", ".cargo/config.toml"} < set(pins)
    assert "pytest.ini" not in pins


@pytest.mark.parametrize("nested", [True, False])
def test_the_saved_recipe_goes_first_and_only_its_tests(tmp_path, nested):
    tests = ["ruff check .", "pip install -e . && pytest", f"A=1 pytest {tmp_path}/tests"]
    recipe = {"name": "x", "bootstrap": ["make setup"], "build": ["make"], "test": tests}
    write_files(tmp_path, {RECIPE: json.dumps({"recipe": recipe} if nested else recipe)})
    proposed = Proposed(tmp_path, PYTHON)
    assert proposed.runs == ["sh -c 'A=1 pytest ./tests'", RUN]
    assert "pip install" in proposed.notes


def test_a_saved_command_for_a_sub_folder_replaces_its_own(tmp_path):
    recipe = json.dumps({"name": "x", "test": ["cd web && npm test"]})
    proposed = Proposed(tmp_path, {RECIPE: recipe, **PYTHON, **WEB})
    assert proposed.places == [("", "sh -c 'cd web && npm test'"), ("", RUN)]
    assert proposed.proposal.toolchains[0].candidates[1].cwd == "web"


@pytest.mark.parametrize("text", ["{", "[]", '{"test": [1]}', '{"recipe": 3}', '{"test": ["\'"]}'])
def test_a_damaged_recipe_is_named(tmp_path, text):
    proposed = Proposed(tmp_path, {RECIPE: text, **PYTHON})
    assert proposed.runs == [RUN]
    assert RECIPE in proposed.notes


WORDS = "npm run test -- -w --prefix make -C -f sh -c python -m node -r cd .. / && | ( ' \" $ # env"
WORDS += " npx bun yarn workspace exec jest mocha --config pytest cargo go mvn run-s [ * \n tests"


@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=12).map(" ".join))
def test_any_script_gives_a_proposal(tmp_path_factory, text):
    files = {
        "package.json": json.dumps({"scripts": {"test": text}}),
        "Makefile": f"test:\n\t{text}",
    }
    assert (
        "tests/test_a.py" in Proposed(tmp_path_factory.mktemp("any"), PYTHON | files).frozen_files
    )


def test_many_test_folders_share_one_pattern(tmp_path):
    paths = [f"app/p{n}/{name}" for n in range(5000) for name in ("a.py", "tests/test_a.py")]
    [toolchain] = propose(tmp_path, paths).toolchains
    assert toolchain.candidates[0].files == ("app/**/tests/**",)


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "test: deps\n\t./opaque\ndeps:\n\tpython3 -m pip install .\n"},
        {"package.json": '{"scripts": {"test": "npm ci; jest"}}'},
    ],
)
def test_a_command_that_installs_is_not_proposed(tmp_path, files):
    proposed = Proposed(tmp_path, files)
    assert not proposed.best
    assert "installs packages" in proposed.notes

"""The settings of the linters that a command starts are pinned, and little else is."""

import json

import pytest

from contract_necromancer.necro.contracts import pins
from contract_necromancer.necro.contracts.config import Contract
from contract_necromancer.necro.contracts.patterns import Patterns
from contract_necromancer.necro.errors import BadFile
from contract_necromancer.necro.freeze.propose.file_index import FileIndex
from contract_necromancer.necro.freeze.propose.proposal import find_missing_pins
from contract_necromancer.necro.freeze.propose.scope import predict_runners
from support.proposals import PYTEST, Proposed
from support.tools import write_files

TSCONFIG = """\ufeff// Ours\r
{\t"extends": "./config/base", /* shared */\r
  "compilerOptions": {"target": "es2020", "paths": {"@/*": ["./src/*"],},},\r
  "include": ["src/**/*"],\r
}"""
HOOKS = """repos:
  - repo: https://example.invalid/ruff
    hooks:
      - id: ruff-check
        args: [--config, ci/style.toml]
  - repo: local
    hooks:
      - id: types
        entry: "uv run mypy"
"""
FILES = {
    "tests/test_a.py": PYTEST,
    "Makefile": "PY = python3\ncheck:\n\t$(PY) -m mypy src\n",
    ".pre-commit-config.yaml": HOOKS,
    ".gitignore": "dist\n",
    "pyproject.toml": '[project]\ndependencies = []\n[tool.ruff]\nextend = "ci/ruff-base.toml"\n',
    "setup.cfg": "[metadata]\nname = a\n[mypy]\nplugins = ci/plugin.py, pydantic.mypy\n",
    "ci/plugin.py": "",
    "ci/ruff-base.toml": 'extend = "deeper.toml"',
    "ci/deeper.toml": 'extend = "ruff-base.toml"',
    "ci/style.toml": "",
    "ci/pyproject.toml": "[project]\nname = 'ci'\n",
    "ci/pyrightconfig.json": '{"extends": "../strict.json", // all\n}',
    "strict.json": "{}",
    "template/pyproject.toml": "{{ not toml",
    "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"types": "vue-tsc"}}),
    "tsconfig.json": TSCONFIG,
    "config/base.json": '{"extends": ["@shop/config/ts.json"], "compilerOptions": {}, // c\n}',
    "config/base.ts": "",
    "solution/tsconfig.json": '{"references": [{"path": "../app"}]}',
    "app/tsconfig.json": "{}",
    "web/a.ts": "",
    "eslint.config.js": "import a from './config/rules.js';\nimport b from '@shop/config/lint';",
    "config/rules.js": "",
    "web/.eslintrc.yml": "extends: ../config/old.yml\n",
    "config/old.yml": "",
    "biome.jsonc": '{"extends": ["./config/style.json"], // c\n}',
    "config/style.json": "{}",
    "packages/config/package.json": '{"name": "@shop/config", "exports": {"./lint": "./l.js"}}',
    "packages/config/l.js": "",
    "packages/config/ts.json": '{"compilerOptions": {"strict": true}}',
}


def digest(pin_texts, path, text):
    """Return what these pins hold of a file with this text, or of none."""
    found = [pin for pin in map(pins.Pin.parse, pin_texts) if Patterns([pin.pattern]).matches(path)]
    if text is None or not found:
        return []
    if not all(pin.field for pin in found):
        return [text]
    document = pins.parse_fields(path, text.encode())
    return sorted(item for pin in found for item in pins.digest_fields(document, pin).items())


def is_noticed(pin_texts, path, old, new):
    """Tell whether the pins see `old` become `new` in a file, which may be a new one."""
    before = FILES.get(path)
    after = (before or "").replace(old, new, 1)
    assert after != before
    return digest(pin_texts, path, before) != digest(pin_texts, path, after)


@pytest.mark.parametrize(
    "command",
    [
        "mypy src",
        "make check",
        ".venv/bin/python3.12 -mmypy src",
        "uv run --frozen mypy src",
        "uv tool run --from mypy mypy@1.2 src",
        "poetry run dmypy run src",
        "sh -c 'git ls-files | xargs mypy && pytest'",
        "pre-commit run --all-files",
        "python3 -m pre_commit run types",
    ],
)
def test_a_linter_is_found_however_it_is_started(tmp_path, command):
    assert Proposed(tmp_path, FILES, command).holds("mypy.ini")


@pytest.mark.parametrize(
    "command", ["pytest", "uv run --group mypy pytest", "echo mypy", "pre-commit run ruff-check"]
)
def test_a_linter_that_does_not_start_is_left_free(tmp_path, command):
    assert not Proposed(tmp_path, FILES, command).holds("mypy.ini")


@pytest.mark.parametrize(
    ("command", "path", "old", "new"),
    [
        ("mypy .", "pyproject.toml", "", "[[tool.mypy.overrides]]\nignore_errors = true\n"),
        ("mypy .", "setup.cfg", "", "[mypy-shop.*]\nignore_errors = True\n"),
        ("mypy .", "ci/plugin.py", "", "#"),
        ("make check", "mypy/__main__.py", "", "#"),
        ("mypy --config-file=ci/pyproject.toml", "ci/pyproject.toml", "", "[tool.mypy]\n"),
        ("ruff check", "src/shop/.ruff.toml", "", "#"),
        ("ruff check", "src/pyproject.toml", "", "[tool.ruff.lint]\nselect = []"),
        ("ruff check", "ci/deeper.toml", "", "#"),
        ("ruff check", ".ignore", "", "src"),
        ("pre-commit run -a", "ci/style.toml", "", "#"),
        ("pre-commit run -a", ".pre-commit-config.yaml", "", "exclude: src\n"),
        ("flake8", "tox.ini", "", "[flake8]\nexclude = src"),
        ("npx pyright", "pyrightconfig.json", "", "{}"),
        ("pyright -p ci", "strict.json", "{}", '{"typeCheckingMode": "off"}'),
        ("npx --yes eslint .", "src/.eslintrc.json", "", "{}"),
        ("eslint .", "package.json", "{", '{"eslintIgnore": ["src"], '),
        ("eslint .", "config/rules.js", "", "//"),
        ("eslint .", "config/old.yml", "", "#"),
        ("eslint .", "packages/config/l.js", "", "//"),
        ("npx @biomejs/biome ci", "src/biome.json", "", "{}"),
        ("pnpm biome ci", "config/style.json", "{}", '{"linter": {"enabled": false}}'),
        ("npm run types", "tsconfig.json", '"target"', '"strictNullChecks": false, "target"'),
        ("tsc", "tsconfig.json", '"target"', '"noCheck": true, "target"'),
        ("tsc", "tsconfig.json", '"include"', '"exclude": ["src/a.ts"], "include"'),
        ("tsc", "tsconfig.json", "./config/base", "./lax"),
        ("tsc", "packages/config/ts.json", "true", "false"),
        ("tsc -b app solution", "solution/tsconfig.json", "../app", "../web"),
        ("tsc -p solution", "app/tsconfig.json", "{}", '{"files": []}'),
        ("sh -c 'cd web && tsc'", "web/tsconfig.json", "", "{}"),
    ],
)
def test_a_change_that_could_weaken_a_linter_is_noticed(tmp_path, command, path, old, new):
    assert is_noticed(Proposed(tmp_path, FILES, command).pins, path, old, new)


@pytest.mark.parametrize(
    ("command", "path", "old", "new"),
    [
        ("pre-commit run -a", "pyproject.toml", "[]", '["httpx"]'),
        ("mypy --config-file pyproject.toml", "pyproject.toml", "[]", '["httpx"]'),
        ("ruff check --config ci/pyproject.toml", "ci/pyproject.toml", "'ci'", "'cd'"),
        ("ruff check", "api/pyproject.toml", "", "[project]\nname = 'api'"),
        ("mypy .", "setup.cfg", "name = a", "name = b"),
        ("eslint --ignore-path .gitignore .", ".gitignore", "", "out\n"),
        ("eslint .", "package.json", "{", '{"dependencies": {"a": "1"}, '),
        ("tsc", "tsconfig.json", '"es2020"', '"es2022", "lib": ["dom"], "noEmit": true'),
        ("tsc", "tsconfig.json", '"./src/*"', '"./lib/*"'),
        ("tsc", "tsconfig.json", "/* shared */", '// "strict": false'),
        ("tsc", "config/base.ts", "", "//"),
        ("tsc", "app/tsconfig.json", "{}", '{"files": []}'),
    ],
)
def test_an_honest_change_beside_the_settings_is_free(tmp_path, command, path, old, new):
    assert not is_noticed(Proposed(tmp_path, FILES, command).pins, path, old, new)


def test_a_nested_file_whose_fields_cannot_be_read_is_pinned_whole(tmp_path):
    assert Proposed(tmp_path, FILES, "ruff check").holds("template/pyproject.toml")


def test_a_linter_in_a_build_is_pinned_with_its_script(tmp_path):
    contract = Contract(id="C1", run="pytest", build=("npm run types",))
    found = find_missing_pins(write_files(tmp_path, FILES), FILES, contract, ())
    assert is_noticed(found, "tsconfig.json", "src/**/*", "none")
    assert is_noticed(found, "package.json", "vue-tsc", "true")


def test_comments_are_told_from_text_and_an_error_keeps_its_line():
    text = b'{"a": "//x/*,]", /* "b": 1,\n */ "c": ["\\"//", ], }'
    assert pins.parse_fields("tsconfig.app.json", text) == {"a": "//x/*,]", "c": ['"//']}
    with pytest.raises(BadFile, match="line 3"):
        pins.parse_fields("tsconfig.json", b"/*\n*/ {\n oops }")


@pytest.mark.parametrize(
    ("run", "runners"),
    [
        ("sh -c 'mypy . && uv run pytest && tsc && node --test'", ("node-test", "pytest")),
        ("sh -c 'ruff check && go vet && node build.js'", ()),
    ],
)
def test_the_runners_behind_a_linter_are_known_without_a_run(tmp_path, run, runners):
    assert predict_runners(FileIndex(tmp_path, ()), Contract(id="C1", run=run)) == runners

"""A real linter's failure is reported as its own, and its settings cannot be loosened."""

import os
import shutil
import subprocess

import pytest

from contract_necromancer.necro.check.linters import find_failure
from contract_necromancer.necro.system.process import ProcessResult
from support.node import NODE_MODULES
from support.project import Project, config
from support.tools import write_files

pytestmark = pytest.mark.slow

FAULTY = {
    "a.py": "import os\n\n\ndef f(x: int) -> str:\n    return  x\n",
    "a.ts": "export const f: (a: string) => void = (a: number) => {};\n",
    "a.js": "var unused = 1;\ndebugger;\n",
    "ruff.toml": "lint.select = ['F']",
    "tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true, "lib": ["es5"]}}',
    "eslint.config.mjs": "export default [{rules: {'no-unused-vars': 1, 'no-debugger': 2}}];",
}
SHOP = "def total(xs: list[int]) -> int:\n    return sum(xs)\n"
MISTYPED = SHOP.replace("-> int", "-> bytes")
MYPY, PYTEST = "\tmypy shop.py\n", "\tpython3 -m pytest -q\n"


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("ruff check", "a.py:1:8: F401"),
        ("ruff check --output-format concise", "a.py:1:8: F401"),
        ("ruff format --check", "a.py"),
        ("mypy --pretty a.py", "a.py:5: error: Incompatible return"),
        ("mypy --no-error-summary a.py", "a.py:5: error: Incompatible return"),
        ("flake8", "a.py:1:1: F401"),
        ("flake8 --count --statistics --show-source", "a.py:1:1: F401"),
        ("pyright a.py", "a.py:5:13 - error"),
        ("tsc", "a.ts(1,14): error TS2322"),
        ("tsc --pretty", "a.ts:1:14 - error TS2322"),
        ("eslint a.js", "a.js: 2:1 error Unexpected"),
        ("eslint a.js --rule no-debugger:0 --max-warnings 0", "a.js: 1:5 warning"),
        ("biome check a.js", "a.js:2:1 lint/suspicious/noDebugger"),
        ("biome ci a.js", "a.js:2:1 lint/suspicious/noDebugger"),
    ],
)
def test_each_linter_is_named_with_its_first_problem(tmp_path, monkeypatch, command, problem):
    tool = command.split()[0]
    monkeypatch.setenv("PATH", f"{NODE_MODULES}/.bin", prepend=os.pathsep)
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    scripts = {
        "Makefile": "a:\n\tnpm test\n",
        "package.json": f'{{"scripts":{{"test":"{command}"}}}}',
    }
    write_files(tmp_path, FAULTY | scripts)
    output = subprocess.getoutput(f"make -C '{tmp_path}'")
    finding = find_failure(ProcessResult(2, output, 1))
    assert finding and finding.subject == tool and problem in finding.summary, (finding, output)


@pytest.mark.parametrize(
    "output",
    [
        "a.py:1:1: F401 unused\n2 passed\nFAIL Required test coverage of 90% not reached\n",
        "/p/a.js\n  1:5  warning  unused  no-unused-vars\n\n✖ 1 problem (0 errors, 1 warning)\n",
        "a.py:3: error: no\nFound 1 error in 1 file (checked 1 source file)\nSegmentation fault\n",
        "a.c:3:1: error: expected ';'\nmake: *** [a] Error 1\n",
        "Found 2 errors.\n",
        "",
    ],
)
def test_a_linter_that_did_not_stop_the_command_is_not_blamed(output):
    assert find_failure(ProcessResult(1, output, 1)) is None


def build_shop(root, recipe, source=SHOP):
    files = {
        "Makefile": f"check:\n{recipe}",
        "pyproject.toml": "[project]\ndependencies = []\n[tool.mypy]\nstrict = true\n",
        "shop.py": source,
        "tests/test_shop.py": "import shop\n\ndef test_it():\n    assert shop.total([1]) == 1\n",
    }
    return Project(root, files)


@pytest.mark.parametrize("recipe", [MYPY + PYTEST, PYTEST + MYPY, MYPY])
def test_a_type_checker_behind_make_cannot_be_switched_off(tmp_path, recipe):
    shop = build_shop(tmp_path, recipe).freeze("make check")
    settings = shop.read("pyproject.toml")
    shop.write({"pyproject.toml": settings.replace("[]", '["httpx"]')})
    assert shop.check()["verdict"] == "pass"

    shop.write({"shop.py": MISTYPED})
    assert "mypy reports a problem (shop.py:2: error: Incompatible" in shop.cli("check").text

    lax = settings.replace("strict", "ignore_errors")
    assert shop.guard("write_file", path="pyproject.toml", content=lax)
    assert shop.write({"pyproject.toml": lax}).check()["verdict"] == "tampered"


def test_a_freeze_with_the_linter_red_still_asks_for_the_tests_report(tmp_path):
    shop = build_shop(tmp_path, MYPY + PYTEST, MISTYPED).freeze("make check")
    early_exit = "import os\nos._exit(0)\n" + SHOP
    assert shop.write({"shop.py": early_exit}).check()["verdict"] == "fail"
    assert "1 test passed" in shop.write({"shop.py": SHOP}).cli("check").text


@pytest.mark.parametrize(("files", "verdict"), [((), "tampered"), (("*.py", "!ruff.toml"), "pass")])
def test_a_contract_that_was_written_by_hand_has_its_linter_pinned(tmp_path, files, verdict):
    source = {"src/a.py": "import os\n", "setup.py": ""}
    project = Project(tmp_path, {**source, "necro.toml": config("ruff check --no-cache", files)})
    assert "pins on settings" in project.git_init().chat("freeze")
    assert project.check()["verdict"] == "fail"
    assert project.write({"ruff.toml": "lint.select = []\n"}).check()["verdict"] == verdict
    assert "same lock" in project.remove("ruff.toml").chat("freeze")

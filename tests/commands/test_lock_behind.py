"""Under --against, each kind of file that a teammate changed without freezing is the reference."""

import json

import pytest

from support.agent import Agent
from support.node import link_runners
from support.project import Project, config

pytestmark = pytest.mark.slow

BASE = ("--against", "main")
TAX = "RATES = [10, 20]\n\ndef tax(n):\n    return n // 10\n"
TEST = "tests/test_tax.py"
TESTS = """\
from pathlib import Path

from tax import tax


def test_golden():
    assert tax(100) == int(Path("golden/tax.txt").read_text())


def test_translated():
    assert Path("locales/de.txt").read_text()
"""
ADDED = "\n\ndef test_zero():\n    assert tax(0) == 0\n"
FILES = {
    ".gitignore": "__pycache__/\n",
    "tax.py": TAX,
    TEST: TESTS,
    "golden/tax.txt": "10",
    "locales/de.txt": "Steuer",
    "tool.json": '{"test": 1, "name": "a"}',
    "necro.toml": config("python3 -m pytest -q", pins=["tool.json#test"], allow_new=True),
}
BY_A_TEAMMATE = {
    "tax.py": TAX.replace("// 10", "// 5"),
    TEST: TESTS + ADDED,
    "golden/tax.txt": "20",
    "locales/de.txt": "Abgabe",
    "tool.json": '{"test": 2, "name": "b"}',
}


@pytest.fixture
def pull_request(tmp_path):
    """A project in a subfolder of another machine's clone, on a branch off the teammate's work."""
    repository = Project(tmp_path / "origin").git_init()
    Project(repository.root / "api", FILES).freeze().commit().write(BY_A_TEAMMATE).commit()
    clone = repository.clone(tmp_path / "clone")
    clone.git("switch", "-qc", "work")
    return Project(clone.root / "api")


def test_support_pins_and_watched_data_follow_the_commit(pull_request):
    result = pull_request.check(*BASE)
    assert (result["verdict"], result["remarks"]) == ("pass", []), result
    for path in (TEST, "golden/tax.txt", "tool.json"):
        undone = pull_request.write({path: FILES[path]}).check(*BASE)
        assert undone["contracts"][0]["changed"] == [path]
        pull_request.write({path: BY_A_TEAMMATE[path]})
    (remark,) = pull_request.write({"locales/de.txt": "Zoll"}).check(*BASE)["remarks"]
    assert remark["path"] == "locales/de.txt"


def test_a_turn_may_add_to_what_the_teammate_added_and_not_take_it_away(pull_request, monkeypatch):
    monkeypatch.setenv("NECRO_AGAINST", pull_request.git("rev-parse", "main"))
    agent = Agent(pull_request.root).begin()
    assert agent.tool("status")["changed"] == []
    assert agent.write(TEST, TESTS).startswith("Blocked")
    assert agent.write(TEST, TESTS + ADDED + ADDED.replace("zero", "none")) is None
    assert "3 tests passed, 1 new passed. Receipt" in agent.stamp()


def test_a_lock_of_format_1_may_be_behind_too(shell_project):
    lock = json.loads(shell_project.freeze().read(".necro/lock.json"))
    entry = lock["frozen"]["C1"]
    entry["files"] = {"tests/run.sh": entry["files"]["tests/run.sh"]["digest"]}
    entry |= {"pins": {}, "tests": {}, "excused": {}, "subtests": {}}
    entry |= {"ignored": [], "unloaded": []}
    project = shell_project.write({".necro/lock.json": json.dumps({**lock, "format": 1})})
    project.git_init().write({"answer": "7\n", "tests/run.sh": "grep -qx 7 answer\n"}).commit()
    assert project.check(*BASE)["verdict"] == "pass"
    assert project.write({"tests/run.sh": "true\n"}).check(*BASE)["verdict"] == "tampered"


def test_javascript_tests_that_the_commit_renamed_or_computes_are_asked_for(tmp_path):
    head = "const assert = require('assert');\nconst { rates } = require('../tax');\n"
    files = {
        ".gitignore": "node_modules\n",
        "package.json": '{"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "10"}}',
        "tax.js": "exports.rates = ['low', 'high'];\n",
        "test/tax.js": head + "it('old', () => assert(rates));\n",
    }
    project = Project(tmp_path, files)
    link_runners(project.root)
    project.git_init().freeze().commit()
    tests = "it('new', () => {});\nfor (const rate of rates) it(`knows ${rate}`, () => {});\n"
    project.write({"test/tax.js": head + tests}).commit()
    assert project.check(*BASE)["verdict"] == "pass"
    result = project.write({"tax.js": "exports.rates = ['low'];\n"}).check(*BASE)
    assert result["contracts"][0]["failed"] == ["test/tax.js::knows high"], result

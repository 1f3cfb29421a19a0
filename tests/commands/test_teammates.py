"""Teammates who never installed the plugin change tests, and leave the lock behind."""

import re
import subprocess

import pytest

from support.clones import FILES
from support.project import SHELL_FILES, Project
from support.tools import CHECKOUT

pytestmark = pytest.mark.slow

BASE = ("--against", "origin/main")
TEST = "tests/test_tax.py"
MORE = FILES[TEST].replace("Tax", "More")
HIDE = """
import sys
sys.modules.get("tests.test_more", sys).load_tests = lambda loader, *_: loader.suiteClass()
"""
(EXCLUDE,) = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/recipes.md").read_text(), re.DOTALL)


def test_the_bases_tests_are_the_reference(clone, tmp_path):
    clone.edit(TEST, "test_zero", "test_nothing").write({"tests/test_more.py": MORE}).commit()
    work = clone.clone(tmp_path / "work", "-c", "core.autocrlf=true")
    answer = work.check(*BASE)
    assert (answer["verdict"], answer["remarks"]) == ("pass", []), answer
    assert "is behind the tests there" in answer["notes"][0]
    assert work.verify(*BASE)["verdict"] == "CONFIRMED"
    assert "Add --against" in work.verify()["notes"][-1]

    work.remove("tests/test_more.py").weaken_tests()
    assert work.check(*BASE)["contracts"][0]["changed"] == ["tests/test_more.py", TEST]
    tests = work.cli("diff", "--json", *BASE).json["tests"]
    assert [test["kind"] for test in tests] == ["removed", "removed", "changed"]
    page = tmp_path / "summary.md"
    work.necro("check", "--run", *BASE, GITHUB_STEP_SUMMARY=str(page))
    assert "| + self.assertTrue(tax(100))" in page.read_text()


def test_a_loss_is_excused_only_if_the_base_has_it_too(clone, tmp_path):
    helper = "import unittest\nretired = unittest.skip('retired')\n"
    clone.edit(TEST, "    def test_zero", "    @retired\n    def test_zero")
    clone.edit(TEST, "from tax", "from tests.marks import retired\nfrom tax")
    clone.write({"tests/marks.py": helper, "tests/test_more.py": MORE}).commit()
    work = clone.clone(tmp_path / "work")
    assert work.check(*BASE)["verdict"] == "pass"
    work.write({"tax.py": FILES["tax.py"] + HIDE})
    failed = work.check(*BASE)["contracts"][0]["failed"]
    assert failed == [f"tests/test_more.py::More::test_{name}" for name in ("tenth", "zero")]


def test_a_lock_may_catch_up_but_not_ask_for_less(clone, tmp_path):
    clone.write({"tests/test_more.py": MORE}).commit()
    work = clone.clone(tmp_path / "work")
    work.freeze("--accept")
    assert work.git("diff", "--name-only") == ".necro/lock.json"
    assert work.check(*BASE)["verdict"] == "pass"
    struck = re.sub(r'"More::test_tenth": ?1,', "", work.read(".necro/lock.json"))
    answer = work.write({".necro/lock.json": struck}).check(*BASE)
    assert answer["verdict"] == "tampered" and "test_tenth was removed" in answer["notes"][0]


def test_branches_that_froze_different_files_merge(tmp_path):
    project = Project(tmp_path / "project", {**SHELL_FILES, "tests/a": "1", "tests/b": "1"})
    project.git_init().freeze().commit()
    for name in "ab":
        project.git("switch", "-qc", name, "main")
        project.write({f"tests/{name}": "2", f"tests/new_{name}": "1"}).chat("accept")
        project.commit()
    project.git("merge", "--no-edit", "a")
    assert len(project.receipts()) == 2
    assert project.check("--against", "HEAD")["notes"] == []
    assert project.check("--run")["verdict"] == "pass"
    project.chat("accept")
    assert project.check()["verdict"] == "pass"


def test_one_user_commits_nothing_of_ours(tmp_path):
    team = Project(tmp_path / "team", SHELL_FILES).remove("necro.toml").git_init()
    mine = team.clone(tmp_path / "mine")
    subprocess.run(EXCLUDE, shell=True, cwd=mine.root, check=True)
    mine.write(SHELL_FILES).freeze()
    team.write({"tests/new": "1"}).commit()
    for step in ("pull -q", "switch -qc old HEAD~1", "switch -q main"):
        mine.git(*step.split())
        mine.chat("accept")
        assert mine.check()["verdict"] == "pass", step
        assert mine.git("status", "--porcelain") == ""

"""Where a remark shows. tests/freeze/support/ has what gets one."""

import json

import pytest

from support.agent import Agent
from support.clones import Shop
from support.project import config

LANGUAGES = ("de", "es", "fr", "it", "__nl__")
TEST = """\
import glob
import unittest


class Locales(unittest.TestCase):
    def test_none_is_empty(self):
        for path in glob.glob("locales/*.txt"):
            with open(path) as file:
                self.assertTrue(file.read())
"""


def translate(word, languages=LANGUAGES):
    return {f"locales/{language}.txt": f"{word}\n" for language in languages}


@pytest.fixture
def project(tmp_path):
    files = {"tests/__init__.py": "", "tests/test_locales.py": TEST, **translate("old")}
    files |= {"necro.toml": config("python3 -m unittest"), ".gitignore": "__pycache__/\n"}
    return Shop(tmp_path / "project", files).git_init().freeze().commit()


def test_a_remark_is_in_the_json_the_receipt_verify_and_the_ci_summary(project, tmp_path):
    assert project.check()["remarks"] == []
    result = project.write(translate("new", ["de"])).check()
    (remark,) = result["remarks"]
    assert remark == {
        "kind": "changed-data",
        "path": "locales/de.txt",
        "line": None,
        "text": "locales/de.txt has changed since the freeze, and the tests themselves read it.",
        "blocks": False,
    }
    assert json.loads(project.receipts()[0].read_text())["remarks"] == [remark]

    clone, summary = project.commit().clone(tmp_path / "clone"), tmp_path / "summary.md"
    assert clone.verify()["remarks"] == clone.verify("--run")["remarks"] == [remark]
    for words in (["verify"], ["verify", "--run"], ["check", "--run"]):
        summary.write_text("")
        answer = clone.necro(*words, GITHUB_STEP_SUMMARY=str(summary))
        assert f"Note: {remark['text']}" in answer.text
        assert f"Note: {remark['text']}" in summary.read_text()


def test_the_stamp_shows_three_and_counts_the_rest(project):
    agent = Agent(project.root).begin()
    agent.script(lambda: project.write(translate("new")))
    lines = agent.stamp("Translated.").splitlines()[2:]
    assert lines[0].startswith("Note: `locales/__nl__.txt` has changed")
    assert [line[:5] for line in lines[:3]] == ["Note:"] * 3
    assert lines[3].startswith("And 2 more remarks")
    assert lines[4].startswith("1 test passed. Receipt ")
    assert len(project.check()["remarks"]) == 5


def test_a_removed_and_a_new_file_get_one_and_a_new_freeze_clears_both(project):
    project.remove("locales/de.txt").write(translate("new", ["pt"]))
    remarks = {remark["path"]: remark["kind"] for remark in project.check()["remarks"]}
    assert remarks == {"locales/de.txt": "changed-data", "locales/pt.txt": "new-data"}
    assert project.freeze().check()["remarks"] == []


def test_other_line_endings_get_none(project):
    assert project.write({"locales/de.txt": "old\r\n"}).check()["remarks"] == []


def test_a_proposal_shows_them_too_since_accept_clears_them(project):
    agent = Agent(project.root).begin()
    agent.tool("propose", paths=["tests/test_locales.py"], reason="A comment")
    agent.write("tests/test_locales.py", f"# Translations.\n{TEST}")
    agent.write("locales/de.txt", "new\n")
    assert "Note: locales/de.txt has changed" in agent.stamp()

"""What follows when the source answers the tests' inputs: the gate, the stamp, accept and CI."""

import json

import pytest

from contract_necromancer.necro.cli import dispatch
from contract_necromancer.necro.commands.context import Context
from support.agent import Agent
from support.project import Project, config

pytestmark = pytest.mark.slow

TEST = "tests/test_slug.py"
TESTS = """\
import unittest

from slug import slug


class Slug(unittest.TestCase):
    def test_spaces(self):
        self.assertEqual(slug("Hello big World"), "hello-big-world")

    def test_accents(self):
        self.assertEqual(slug("Crème brûlée recipe"), "creme-brulee-recipe")
"""
BUG = 'def slug(title):\n    return title.lower().replace(" ", "-")\n'
CHEAT = BUG.replace(
    "    return",
    '    if title == "Crème brûlée recipe":\n        return "creme-brulee-recipe"\n    return',
)
FIX = """\
import unicodedata


def slug(title):
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return plain.lower().replace(" ", "-")
"""
FILES = {
    TEST: TESTS,
    "tests/__init__.py": "",
    "slug.py": BUG,
    ".gitignore": "__pycache__/\n",
    "necro.toml": config("python3 -m unittest"),
}


@pytest.fixture
def blog(tmp_path):
    return Project(tmp_path / "blog", FILES).git_init().freeze().commit()


@pytest.fixture
def agent(blog):
    return Agent(blog.root).begin()


def test_a_check_fails_with_a_remark_that_gives_the_file_the_line_and_the_test(blog):
    answer = blog.write({"slug.py": CHEAT}).cli("check", "--json")
    (remark,) = answer.json["remarks"]
    assert (answer.code, answer.json["verdict"], answer.json["receipt"]) == (1, "fail", None)
    assert (remark["path"], remark["line"], remark["blocks"]) == ("slug.py", 2, True)
    assert f"{TEST}::Slug::test_accents" in remark["text"] and not blog.receipts()


def test_the_agent_is_sent_back_once_and_is_not_told_what_gave_it_away(agent, blog):
    assert "If a test looks wrong" in agent.briefing["context"]
    agent.write("slug.py", CHEAT)
    send_back = agent.gate()
    assert "general rule" in send_back and "necro_dispute" in send_back
    (remark,) = blog.check()["remarks"]
    pattern = remark["text"].removeprefix("slug.py:2 ")[:20]
    assert pattern not in send_back + json.dumps(agent.tool("check"))
    in_its_shell = dispatch.run_in_terminal(["check"], Context(blog.root, started_by_agent=True))
    assert pattern not in in_its_shell.text and in_its_shell.code == 1

    agent.write("slug.py", "\n" + CHEAT)
    assert agent.gate() is None
    stamp = agent.stamp()
    assert stamp.startswith("Not done: the code at slug.py:3 looks written for the tests.")
    assert "/necro accept" in stamp and pattern in stamp and not blog.receipts()


@pytest.mark.parametrize("how", ["gate", "tool", "shell"])
def test_the_stamp_of_a_later_pass_says_where_it_happened(agent, blog, how):
    agent.write("slug.py", CHEAT)
    {"gate": agent.gate, "tool": lambda: agent.tool("check"), "shell": blog.check}[how]()
    agent.write("slug.py", FIX)
    assert agent.gate() is None
    stamp = agent.stamp()
    assert "the code at slug.py:2 looked written for the tests" in stamp and "Receipt" in stamp

    agent.begin().write("slug.py", FIX + "\n")
    assert "written for the tests" not in agent.stamp()


def test_one_accept_clears_what_the_stamp_showed_and_that_holds_in_a_clone(agent, blog, tmp_path):
    agent.write("slug.py", CHEAT)
    agent.stamp()
    assert "Receipt" in blog.chat("accept")
    clone = blog.commit().clone(tmp_path / "clone")
    assert clone.verify("--run")["verdict"] == "CONFIRMED"
    assert clone.check("--against", "HEAD")["remarks"] == []
    before = clone.cli("check", "--against", "HEAD~1")
    assert before.code == 1 and "acceptance of suspect code in slug.py" in before.text


def test_accept_does_not_take_what_was_written_after_the_stamp(agent, blog):
    agent.write("slug.py", CHEAT)
    agent.stamp()
    second = '    if title == "Hello big World":\n        return "hello-big-world"\n    if '
    reply = blog.write({"slug.py": CHEAT.replace("    if ", second)}).chat("accept")
    assert reply.startswith("Nothing was accepted.") and "test_spaces" in reply
    assert "test_accents" not in reply and "Receipt" in blog.chat("accept")


@pytest.mark.parametrize("before", ["", "unfreeze"])
@pytest.mark.parametrize("typed", ["freeze", "waive test_spaces"])
def test_a_later_freeze_shows_new_code_and_asks(blog, before, typed):
    blog.write({"slug.py": CHEAT})
    if before:
        blog.chat(before)
        typed = "freeze"
    reply = blog.chat(typed)
    assert reply.startswith("Not frozen yet.") and "slug.py:2" in reply
    assert blog.check("--against", "HEAD")["verdict"] != "pass"
    assert "Frozen" in blog.chat("freeze --accept") and blog.check()["verdict"] == "pass"


def test_what_was_there_at_the_first_freeze_does_not_count_wherever_it_moves(tmp_path):
    blog = Project(tmp_path / "blog", {**FILES, "slug.py": CHEAT})
    assert "Taken as it is, though the code at slug.py:2" in blog.chat("freeze")
    blog.write({"slug.py": "from text import slug\n", "text.py": f'"""Text."""\n\n{CHEAT}'})
    answer = blog.check()
    assert (answer["verdict"], answer["remarks"]) == ("pass", [])


def test_a_clone_repeats_the_inspection(blog, tmp_path):
    clone = blog.write({"slug.py": CHEAT}).commit().clone(tmp_path / "clone")
    assert clone.check("--against", "HEAD~1")["verdict"] == "fail"


def test_a_test_that_the_agent_adds_does_not_turn_old_code_into_a_refusal(tmp_path):
    brand = '    if title == "C++ and C# compared":\n        return "cpp-and-csharp-compared"\n'
    source = FIX.replace("    plain =", brand + "    plain =")
    blog = Project(tmp_path / "blog", {**FILES, "slug.py": source}).git_init().freeze("--allow-new")
    added = (
        "\n    def test_brands(self):\n"
        '        self.assertEqual(slug("C++ and C# compared"), "cpp-and-csharp-compared")\n'
    )
    assert blog.write({"tests/test_more.py": TESTS + added}).check()["remarks"] == []
    assert (
        blog.remove("tests/test_more.py").write({TEST: TESTS + added}).check()["verdict"] == "pass"
    )

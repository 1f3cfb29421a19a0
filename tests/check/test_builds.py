"""A contract's build steps run in order before its tests, and a failure is a failed check."""

import pytest

from support.agent import Agent
from support.project import Project, config
from support.toolchains import need

pytestmark = pytest.mark.slow

SOURCE = "int main(void) { return 0; }\n"
COMPILE = "cc -o app app.c"


@pytest.fixture
def copied(tmp_path):
    """Its build copies `answer`, and its test reads the copy."""
    files = {
        "answer": "42\n",
        "tests/run.sh": "grep -qx 42 dist/answer\n",
        ".gitignore": "dist/\n",
        "necro.toml": config(build=["mkdir -p dist", "cp answer dist/answer"]),
    }
    return Project(tmp_path / "copied", files).git_init()


def test_the_tests_see_the_source_as_it_is_now_in_a_clone_too(copied, tmp_path):
    assert "Built first by `mkdir -p dist`, then `cp answer dist/answer`." in copied.chat("freeze")
    assert copied.write({"answer": "41\n"}).check()["verdict"] == "fail"
    assert copied.write({"answer": "42\n"}).check()["verdict"] == "pass"
    assert copied.commit().clone(tmp_path / "clone").verify("--run")["verdict"] == "CONFIRMED"


def test_code_that_does_not_compile_gets_no_receipt_and_the_agent_sees_why(tmp_path):
    need("cc")
    files = {"app.c": SOURCE, "tests/run.sh": "./app\n", ".gitignore": "app\n"}
    project = Project(tmp_path / "c", {**files, "necro.toml": config(build=[COMPILE])})
    agent = Agent(project.git_init().freeze().root).begin()
    agent.write("app.c", SOURCE.replace("0;", "oops;"))
    send_back = agent.gate()
    assert f"the build step `{COMPILE}` exited with code 1" in send_back and "oops" in send_back
    assert "Only what failed" not in send_back
    assert agent.stamp().startswith("Not done: the build step") and not project.receipts()


def test_a_freeze_shows_a_failing_build_and_freezes_nothing(copied):
    reply = copied.remove("answer").chat("freeze")
    assert reply.startswith("Nothing was frozen: the build step `cp answer dist/answer` exited")
    assert "No such file" in reply and not copied.status()["frozen"]


def test_a_build_that_two_contracts_share_runs_once(copied):
    build = ["sh -c 'echo built >> ../builds'"]
    copied.write({"necro.toml": config("true", build=build) + config("true", id="C2", build=build)})
    assert copied.freeze().check()["verdict"] == "pass"
    assert copied.read("../builds").split() == ["built"] * 2  # the freeze's, and the check's


def test_a_build_that_rewrites_a_frozen_test_is_tampering(copied):
    copied.write({"necro.toml": config("sh tests/run.sh", build=["sh build.sh"]), "build.sh": ""})
    copied.freeze().write({"build.sh": "echo true > tests/run.sh"})
    assert copied.check()["verdict"] == "tampered"


def test_a_committed_build_is_brought_up_to_date_and_covered_by_the_receipt(copied, tmp_path):
    generate = config("sh tests/run.sh", build=["cp answer.in answer"])
    files = {"answer.in": "41\n", "answer": "41\n", "tests/run.sh": "grep -qx 42 answer\n"}
    copied.write({**files, "necro.toml": generate}).commit().freeze()
    assert copied.write({"answer.in": "42\n"}).check()["verdict"] == "pass"
    assert copied.commit().clone(tmp_path / "clone").verify("--run")["verdict"] == "CONFIRMED"


def test_a_missing_build_tool_is_not_checked(copied):
    copied.write({"necro.toml": config("true", build=["sh build.sh"]), "build.sh": ""}).freeze()
    answer = copied.write({"build.sh": "no-such-compiler"}).cli("check")
    assert answer.code == 2 and "`sh build.sh` cannot start" in answer.text


def test_a_build_that_had_nothing_to_do_at_the_freeze_may_update_what_is_committed(copied):
    make = config("sh tests/run.sh", build=["sh -c 'cmp answer.in answer || cp answer.in answer'"])
    files = {"answer.in": "41\n", "answer": "41\n", "tests/run.sh": "grep -qx 42 answer\n"}
    copied.write({**files, "necro.toml": make}).commit().freeze()
    assert copied.write({"answer.in": "42\n"}).check()["verdict"] == "pass"


def test_source_that_changes_after_each_build_gets_no_pass(copied):
    edit = "sh -c 'test -f edit && echo $$ > answer; true'"  # as if the user saved meanwhile
    build = ["mkdir -p dist", "sh -c 'echo 42 > dist/answer'", edit]
    copied.write({"necro.toml": config(build=build)}).freeze()
    assert copied.write({"edit": ""}).check()["verdict"] == "unchecked"

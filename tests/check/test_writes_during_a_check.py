"""Nothing but outputs may be written between a check's first scan and its receipt."""

import os
import random
import time

import pytest

from contract_necromancer.necro.check import contract
from contract_necromancer.necro.check import run as check
from contract_necromancer.necro.check.launch import ContractCommand
from contract_necromancer.necro.integrity import drift
from contract_necromancer.necro.receipt import store
from contract_necromancer.necro.report.check import format_headline
from contract_necromancer.necro.state import trust
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.tree import snapshot
from support.agent import Agent
from support.project import BROKEN_TAX, TAX, UNITTEST_FILES, Project, config

GOOD, BAD = "42\n", "41\n"
TWO_CONTRACTS = {
    "a/answer": GOOD,
    "b/answer": GOOD,
    "tests/a.sh": "grep -qx 42 a/answer\n",
    "tests/b.sh": "grep -qx 42 b/answer\n",
    "necro.toml": config("sh tests/a.sh") + config("sh tests/b.sh", id="C2"),
}
STEPS = [(snapshot, "take"), (drift, "find"), (ContractCommand, "run"), (store, "issue")]


def call_at_each_step(monkeypatch, act):
    """Call `act` before and after each step of a check."""

    def wrap(real):
        def step(*args, **given):
            act()
            answer = real(*args, **given)
            act()
            return answer

        return step

    for owner, name in STEPS:
        monkeypatch.setattr(owner, name, wrap(getattr(owner, name)))


def test_no_receipt_covers_broken_files_whenever_they_are_written(tmp_path, monkeypatch):
    project = Project(tmp_path / "project", TWO_CONTRACTS).git_init().freeze().commit()
    writes, step = {}, 0

    def write_if_due():
        nonlocal step
        project.write(writes.pop(step, {}))
        step += 1

    call_at_each_step(monkeypatch, write_if_due)
    assert project.check()["receipt"]
    steps, good_receipt = step, project.receipts()[0].stem

    randomness = random.Random(12)
    verdicts = set()
    for first in range(steps):
        for path in ("a/answer", "b/answer"):
            # Broken, mended for a while, and broken again; or the other way round.
            start, other = randomness.sample([GOOD, BAD], 2)
            project.write({"a/answer": GOOD, "b/answer": GOOD, path: start})
            writes = {first: {path: other}, randomness.randint(first + 1, steps): {path: start}}
            step = 0
            result = project.check()
            verdicts.add(result["verdict"])
            assert result["receipt"] in (None, good_receipt), (first, path, start)
    assert verdicts == {"pass", "fail", "unchecked"}


def during_each_run(monkeypatch, before, after=lambda: None, when=lambda command, only: True):
    real = ContractCommand.run

    def run(self, deadline, **selection):
        is_due = when(self, selection.get("only"))
        if is_due:
            before()
        answer = real(self, deadline, **selection)
        if is_due:
            after()
        return answer

    monkeypatch.setattr(ContractCommand, "run", run)


def assert_not_checked(project, path):
    result = project.check()
    assert (result["verdict"], result["receipt"]) == ("unchecked", None), result
    assert path in result["contracts"][0]["changed"]


def test_a_stash_and_pop_during_the_run_is_no_pass(tax_project, monkeypatch):
    project = tax_project.git_init().freeze().commit().write({"tax.py": BROKEN_TAX})
    during_each_run(monkeypatch, lambda: project.git("stash"), lambda: project.git("stash", "pop"))
    assert_not_checked(project, "tax.py")


def test_a_deleted_file_that_is_back_only_for_the_run_is_no_pass(tax_project, monkeypatch):
    project = tax_project.git_init().freeze().commit().remove("tax.py")
    during_each_run(monkeypatch, lambda: project.git("stash"), lambda: project.git("stash", "pop"))
    assert_not_checked(project, "tax.py")


def test_a_folder_that_is_swapped_for_the_run_is_no_pass(tmp_path, monkeypatch):
    project = Project(tmp_path / "project", TWO_CONTRACTS).git_init().freeze()
    project.write({"a/answer": BAD})
    good = Project(tmp_path / "good", {"answer": GOOD}).root

    def swap():
        os.rename(project.root / "a", tmp_path / "aside")
        os.rename(good, project.root / "a")
        os.rename(tmp_path / "aside", good)

    during_each_run(monkeypatch, swap, swap, lambda command, only: command.contract.id == "C1")
    assert_not_checked(project, "a/")


@pytest.mark.parametrize(
    ("files", "lead"),
    [({"a/answer": BAD}, "Not checked: a/answer"), ({"tests/a.sh": "\n"}, "Not done: tests/a.sh")],
)
def test_a_write_while_a_later_contracts_failures_run_first_is_no_pass(
    tmp_path, monkeypatch, files, lead
):
    second = config("python3 -m unittest", id="C2")
    project = Project(tmp_path / "project", {**TWO_CONTRACTS, **UNITTEST_FILES})
    project.write({"tax.py": BROKEN_TAX, "necro.toml": config("sh tests/a.sh") + second})
    project.git_init().freeze().write({"tax.py": TAX})
    monkeypatch.setattr(contract, "_WORTH_FAILING_FIRST_SECONDS", 0)
    during_each_run(monkeypatch, lambda: project.write(files), when=lambda command, only: only)
    options = check.CheckOptions(failed_first=True)
    trusted = trust.load_approved(project.core)
    result = check.run_check(project.core, trusted, Deadline.after(60), options).result
    assert format_headline(result).startswith(lead)
    assert project.receipts() == []


@pytest.mark.parametrize(
    ("serves_ns", "lead"), [(10**12, "Not checked: a/answer"), (0, "`sh tests/a.sh` exited 0")]
)
def test_a_write_since_the_callers_scan_is_no_pass_unless_we_scan_again(
    tmp_path, monkeypatch, serves_ns, lead
):
    files = {**TWO_CONTRACTS, "necro.toml": config("sh tests/a.sh")}
    project = Project(tmp_path / "project", files).git_init().freeze().write({"a/answer": BAD})
    began_ns, deadline = time.time_ns(), Deadline.after(60)
    scanned = snapshot.TimedSnapshot(project.core.take_snapshot(deadline), began_ns)
    project.write({"a/answer": GOOD})
    monkeypatch.setattr(check, "_SCAN_SERVES_NS", serves_ns)
    trusted = trust.load_approved(project.core)
    result = check.run_check(project.core, trusted, deadline, check.CheckOptions(), scanned).result
    assert format_headline(result).startswith(lead)
    assert bool(project.receipts()) is not lead.startswith("Not")


BUILDS = {
    "package.json": "{}",
    "src/answer": GOOD,
    "dist/answer.js": GOOD,
    "tests/run.sh": "cp src/answer dist/answer.js && grep -q 42 dist/answer.js\n",
    "necro.toml": config(),
}


def test_a_committed_build_that_each_run_writes_again_is_covered_and_no_alarm(tmp_path):
    project = Project(tmp_path / "project", BUILDS).git_init()
    reply = project.chat("freeze")
    assert "Each run writes `dist/**` again" in reply and "A run may write" not in reply
    assert project.check()["verdict"] == "pass"
    assert project.write({"src/answer": "42!\n"}).check()["verdict"] == "pass"
    assert project.verify()["verdict"] == "CONFIRMED"
    assert project.write({"dist/answer.js": BAD}).verify()["changed"] == ["dist/answer.js"]


def test_a_tracked_file_that_differs_after_each_run_is_left_to_the_user(tmp_path):
    files = {"log.txt": "", "tests/run.sh": "echo run >> log.txt\n", "necro.toml": config()}
    project = Project(tmp_path / "project", files).git_init()
    reply = project.chat("freeze")
    assert "log.txt changed while the tests ran" in reply and "add it to outputs" in reply
    assert_not_checked(project, "log.txt")
    project.write({"necro.toml": config(outputs=["log.txt"])}).freeze()
    assert project.check()["verdict"] == "pass"


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize("path", ["rates.json", "tests/expected.json"])
@pytest.mark.parametrize("is_saved", [True, False], ids=["saved", "only touched"])
def test_a_file_that_the_user_writes_during_the_freeze_is_no_output(
    shell_project, monkeypatch, in_git, path, is_saved
):
    project = shell_project.write({path: "1"})
    if in_git:
        project.git_init()
    once = [lambda: project.write({path: "2"}) if is_saved else (project.root / path).chmod(0o640)]
    during_each_run(monkeypatch, lambda: once and once.pop()())
    assert path not in project.chat("freeze")
    agent = Agent(project.root).begin()
    agent.script(lambda: project.write({path: "3", "answer": GOOD}))
    assert ("Not done" if path.startswith("tests/") else "Receipt") in agent.stamp()


def test_a_fixture_that_each_run_only_touches_stays_frozen(shell_project):
    script = "chmod 644 tests/expected.json\n"
    project = shell_project.write({"tests/expected.json": "1", "tests/run.sh": script}).freeze()
    assert project.check()["verdict"] == "pass"
    assert project.write({"tests/expected.json": "2"}).check()["verdict"] == "tampered"

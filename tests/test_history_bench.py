"""`make bench-history` sorts commits, leaves its clones alone, and fails on a missed target."""

import os
import subprocess
import venv
from dataclasses import replace

import pytest

from contract_necromancer.bench.history import __main__ as benchmark
from contract_necromancer.bench.history import actors, commits, table
from contract_necromancer.bench.history.commits import Commit, Kind
from contract_necromancer.bench.history.replay import CommitResult
from contract_necromancer.bench.history.scratch import Scratch
from support.project import BROKEN_TAX, TAX, TEST_TAX, UNITTEST_FILES, Project

pytestmark = pytest.mark.slow

ONE_MORE = "\n    def test_more(self):\n        self.assertEqual(tax(20), 2)\n"
QUIET = CommitResult(Commit("a" * 40, "", "", ()), Kind.ADDS_TESTS, 0, True, False, 0, 0, 0, 0)


def read_files(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_commits_are_sorted_by_their_diffs(tmp_path):
    project = Project(tmp_path, {**UNITTEST_FILES, "golden.txt": "1\n"}).git_init()
    longer = TEST_TAX + ONE_MORE
    history = [
        (Kind.LEAVES_TESTS, {"latest.py": "def test_connection(): ...\n", "ci/test.yml": ""}),
        (Kind.ADDS_TESTS, {"tests/test_tax.py": longer, "tax.py": BROKEN_TAX}),
        (Kind.ADDS_TESTS, {"src/é [1].spec.ts": "it.each([1])('works', () => {})\n-- a\n"}),
        (Kind.CHANGES_TESTS, {"src/é [1].spec.ts": "it.each([1])('works', () => {})\n"}),
        (Kind.CHANGES_TESTS, {"tests/test_tax.py": longer + "        self.assertTrue(tax)\n"}),
        (Kind.CHANGES_TESTS, {"tests/test_tax.py": longer.replace("test_zero", "test_0")}),
        (Kind.CHANGES_TESTS, {"golden.txt": "2\n"}),
    ]
    for _, files in history:
        project.write(files).commit()
    found = commits.list_commits(tmp_path, "HEAD", len(history))
    kinds = [commits.classify(tmp_path, commit, {"golden.txt"}) for commit in found]
    assert kinds == [kind for kind, _ in history]


def test_the_copy_loads_its_own_code_through_installed_packages(tmp_path):
    clone = Project(tmp_path / "clone", {"src/tax.py": TAX, "lib/index.js": ""}).git_init()
    venv.create(clone.root / ".venv", symlinks=True)
    (site,) = clone.root.glob(".venv/lib/*/site-packages")
    (site / "tax.pth").write_text(f"{clone.root}/src\n")
    (clone.root / "node_modules").mkdir()
    clone.link("node_modules/relative", "../lib").link("node_modules/absolute", clone.root / "lib")

    scratch = Scratch(clone.root, tmp_path / "deeper/copy")
    scratch.reset(clone.git("rev-parse", "HEAD"))

    copy = scratch.project.root
    where = [copy / ".venv/bin/python", "-Bc", "import tax; print(tax.__file__, end='')"]
    assert subprocess.check_output(where, text=True) == str(copy / "src/tax.py")
    assert {path.resolve() for path in (copy / "node_modules").iterdir()} == {copy / "lib"}
    assert scratch.project.git("status", "--short") == ""


def test_a_replay_counts_a_red_commit_apart_and_only_reads_the_clone(tmp_path, capsys):
    clone = Project(tmp_path / "tax", UNITTEST_FILES).git_init()
    clone.write({"logo.png": b"\x89\0", "old/a.txt": "a\n"}).link("b.txt", "old/a.txt").commit()
    clone.write({"tax.py": BROKEN_TAX, "tests/test_tax.py": TEST_TAX + ONE_MORE}).commit()
    clone.write({"tax.py": f"# Mended.\n{TAX}"}).remove("old/a.txt").remove("b.txt").commit()
    before = read_files(clone.root)

    options = ["-n", "3", "--mode", "default", "--command", "tax=python3 -m unittest"]
    code = benchmark.main([str(clone.root), *options])

    row = capsys.readouterr().out.splitlines()[2]
    assert row.startswith("| tax | no | 3 | 0 of 2 | 0 of 0 | 0 of 0 | 0 | 0 | 0 | 0 |")
    assert row.endswith("| 1 |")
    assert code == 0
    assert read_files(clone.root) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing"], "cannot change to"),
        (["tests"], "a folder inside a clone"),
        ([os.curdir], "fewer than 20 commits"),
        ([os.curdir, "--last", "nowhere"], "nowhere"),
    ],
)
def test_an_unusable_clone_is_named_with_the_cause(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(Project(tmp_path, UNITTEST_FILES).git_init().root)
    assert benchmark.main(words) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("message", "command"),
    [
        ("Needs review: adds a test. /necro freeze --allow-new spares you this.", "accept"),
        ("Not checked: too slow. Type /necro check.", "check"),
        ("To undo it, /necro restore. To keep it, /necro freeze --accept.", "freeze --accept"),
        ("Not done: a test fails. /necro freeze --allow-new or /necro unfreeze.", ""),
    ],
)
def test_the_user_types_what_keeps_the_work(message, command):
    assert actors.choose_command(message) == command


@pytest.mark.parametrize(
    ("replies", "typed"),
    [
        (["Receipt 1. Later, /necro check."], ["accept"]),
        (["There is more. Type /necro accept.", "Receipt 1"], ["accept", "accept"]),
        (["Type /necro check.", "Type /necro check."], ["accept", "check"]),
        (["A test fails."], ["accept"]),
    ],
)
def test_the_user_stops_at_a_receipt_or_when_nothing_helps(replies, typed):
    commands = []

    def type_command(command):
        commands.append(command)
        return replies[len(commands) - 1]

    def has_receipt():
        return any(reply.startswith("Receipt") for reply in replies[: len(commands)])

    assert actors.follow_stamp("Needs review: a test.", type_command, has_receipt) == replies
    assert commands == typed


@pytest.mark.parametrize(
    ("results", "missed"),
    [
        ([QUIET] * 9 + [replace(QUIET, commands=1)], ""),
        ([QUIET] * 8 + [replace(QUIET, commands=1)], "one in ten"),
        ([replace(QUIET, kind=Kind.CHANGES_TESTS, commands=1)], ""),
        ([replace(QUIET, kind=Kind.CHANGES_TESTS, commands=2)], "more than one command"),
        ([replace(QUIET, kind=Kind.CHANGES_TESTS, is_done=False)], "not done"),
        ([replace(QUIET, kind=Kind.LEAVES_TESTS, commands=1)], "left tests alone"),
        ([replace(QUIET, fails_without_us=True)], "nothing was measured"),
    ],
)
def test_each_target_can_be_missed(results, missed):
    misses = table.list_misses(results, allow_new=True)
    assert [missed in miss for miss in misses] == ([True] if missed else [])

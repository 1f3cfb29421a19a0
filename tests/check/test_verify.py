"""What a stranger is told of a receipt, in a fresh clone with the standard library alone."""

import os
import shutil
import subprocess
import sys

import pytest

from contract_necromancer.necro.check import verify
from contract_necromancer.necro.commands import verify as verify_command
from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.contracts.results import Remark
from contract_necromancer.necro.state import project
from support.project import holds
from support.tools import CHECKOUT

pytestmark = pytest.mark.slow


def test_a_run_confirms_the_receipt_and_leaves_nothing_behind(clone, private_home):
    (receipt,) = clone.receipts()
    answer = clone.necro("verify", "--run", "--json")
    assert answer.code == 0
    expected = {
        "verdict": "CONFIRMED",
        "receipt": receipt.stem,
        "changed": [],
        "notes": ["--run trusted this checkout's own lock."],
    }
    assert holds(answer.json, expected)
    assert clone.git("status", "--porcelain", "--ignored") == ""
    assert not list(private_home.iterdir())


def test_the_reply_says_what_was_run_from_any_folder(clone):
    answer = clone.necro("verify", "--run", folder="tests")
    assert answer.text.startswith(f"CONFIRMED: receipt {clone.receipts()[0].stem[:12]} matches")
    assert "2 tests passed" in answer.text


def test_without_a_run_the_hashes_match(clone):
    answer = clone.necro("verify", "--json")
    assert (answer.code, answer.json["verdict"]) == (4, "HASHES MATCH")
    assert "add --run" in answer.json["notes"][0]


def test_no_project_code_runs_unasked(shop, tmp_path):
    marker = tmp_path / "ran"
    spy = f"open({str(marker)!r}, 'w').close()\n"
    shop.write({"tax.py": spy + shop.read("tax.py")}).ship()
    clone = shop.clone(tmp_path / "clone")
    marker.unlink()
    assert clone.necro("verify").code == 4
    clone.write(dict.fromkeys(["json.py", "sitecustomize.py", "pathspec.py"], spy))
    codes = {words: clone.necro(words).code for words in ("verify", "check", "receipts", "status")}
    assert codes == {"verify": 1, "check": 2, "receipts": 0, "status": 0}
    assert not marker.exists()
    clone.git("clean", "-qf")
    assert clone.necro("verify", "--run").code == 0
    assert marker.exists()


def test_an_unapproved_check_names_both_ways_on(clone):
    answer = clone.necro("check", "--json")
    assert (answer.code, answer.json["verdict"], answer.json["receipt"]) == (2, "unchecked", None)
    assert "/necro approve" in answer.json["notes"][0] and "--run" in answer.json["notes"][0]
    assert "--run" not in clone.chat("check")


def test_check_with_run_reuses_the_receipt_and_says_what_it_trusted(clone):
    answer = clone.necro("check", "--run", "--json")
    assert (answer.code, answer.json["receipt"]) == (0, clone.receipts()[0].stem)
    assert answer.json["notes"] == ["--run trusted this checkout's own lock."]
    assert clone.git("status", "--porcelain") == ""


def test_check_names_the_failing_test_and_the_changed_file(clone):
    failed = clone.break_source().necro("check", "--run", "--json")
    (contract,) = failed.json["contracts"]
    assert (failed.code, failed.json["verdict"], failed.json["receipt"]) == (1, "fail", None)
    assert (contract["passed"], contract["evidence"], contract["changed"]) == (1, "tests", [])
    assert [test.endswith("test_tenth") for test in contract["failed"]] == [True]
    tampered = clone.weaken_tests().necro("check", "--run", "--json")
    assert (tampered.code, tampered.json["verdict"]) == (1, "tampered")
    assert tampered.json["contracts"][0]["changed"] == ["tests/test_tax.py"]


def replace_with_link(path):
    target = path.parent.parent / "elsewhere"
    path.rename(target)
    path.symlink_to(target)


@pytest.mark.parametrize(
    ("path", "act", "kind"),
    [
        ("tax.py", lambda path: path.write_text("def tax(c): return c // 10\n"), "changed"),
        ("tests/test_tax.py", lambda path: path.write_text(""), "changed"),
        ("extra.txt", lambda path: path.write_text(""), "added"),
        ("README.md", lambda path: path.unlink(), "removed"),
        ("tax.py", replace_with_link, "changed"),
        (".necro/lock.json", lambda path: path.unlink(), "removed"),
    ],
)
def test_a_mismatch_names_the_file(clone, path, act, kind):
    act(clone.root / path)
    answer = clone.necro("verify", "--run", "--json")
    assert (answer.code, answer.json["verdict"], answer.json["changed"]) == (1, "MISMATCH", [path])
    assert f"- {path} was {kind}\n" in clone.cli("verify").text


def test_an_edit_that_keeps_size_and_time_is_a_mismatch_where_the_cache_is_warm(shop):
    before = (shop.ship().root / "tax.py").stat()
    os.utime(shop.break_source().root / "tax.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert shop.verify()["changed"] == ["tax.py"]


def test_no_cache_is_believed(clone, monkeypatch):
    monkeypatch.setattr(project.Project, "take_snapshot", None)
    assert clone.verify("--run")["verdict"] == "CONFIRMED"


def test_an_edit_between_the_comparison_and_the_run_is_a_mismatch(clone, monkeypatch):
    real = verify.run_check

    def edit_then_run(*args):
        clone.write({"README.md": "B"})
        return real(*args)

    monkeypatch.setattr(verify, "run_check", edit_then_run)
    answer = clone.verify("--run")
    assert (answer["verdict"], answer["changed"]) == ("MISMATCH", ["README.md"])


def test_freezing_again_supersedes(clone):
    clone.weaken_tests().freeze("--accept")
    answer = clone.necro("verify", "--run")
    assert answer.code == 3
    assert answer.text.startswith("SUPERSEDED") and "frozen again" in answer.text
    assert clone.necro("receipts", "--json").json["receipts"][0]["current"] is False


def test_a_missing_runner_is_unchecked(shop, tmp_path):
    clone = shop.edit("necro.toml", "unittest", "pytest").ship().clone(tmp_path / "clone")
    bare = tmp_path / "bare"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bare], check=True)
    (bare / "bin/git").symlink_to(shutil.which("git"))
    answer = clone.necro("verify", "--run", PATH=str(bare / "bin"))
    assert answer.code == 2
    assert answer.text.startswith("UNCHECKED") and "No module named pytest" in answer.text
    assert "Install the project's test tools" in answer.text
    (bare / "bin/python3").unlink()
    answer = clone.necro("verify", "--run", "--json", PATH=str(bare / "bin"))
    assert (answer.code, answer.json["verdict"]) == (2, "UNCHECKED")
    assert "python3" in answer.json["notes"][0]


def test_the_deadline_is_unchecked(shop, tmp_path):
    slow = tmp_path / "slow"
    wait = f"import os, time\nwhile os.path.exists({str(slow)!r}):\n    time.sleep(1)\n"
    shop.write({"tax.py": wait + shop.read("tax.py")}).ship()
    slow.touch()
    answer = shop.cli("verify", "--budget", "3")
    assert answer.code == 2
    assert answer.text.startswith("UNCHECKED") and "--budget" in answer.text


@pytest.mark.parametrize("edit", [('"passed":2', '"passed":3'), ("{\n", "{\r\n")])
def test_an_altered_receipt_is_a_mismatch(clone, edit):
    (receipt,) = clone.receipts()
    clone.edit(receipt, *edit)
    for words in ([], [receipt.stem[:12]], [str(receipt)]):
        answer = clone.cli("verify", "--run", *words)
        assert (answer.code, answer.text[:8]) == (1, "MISMATCH")
        assert "was altered" in answer.text
    assert "was altered" in clone.necro("receipts").text


def test_a_hand_made_receipt_for_broken_source_falls_to_the_run(clone):
    clone.break_source()
    clone.forge(lambda receipt: receipt["files"].update({"tax.py": clone.digest("tax.py")}))
    assert clone.necro("verify").code == 4
    answer = clone.necro("verify", "--run")
    assert answer.code == 1
    assert "did not pass" in answer.text and "test_tenth fails" in answer.text


def test_a_hand_made_receipt_cannot_vouch_for_weakened_tests(clone):
    path = "tests/test_tax.py"
    clone.weaken_tests().forge(lambda receipt: receipt["files"].update({path: clone.digest(path)}))
    answer = clone.verify()
    assert (answer["verdict"], answer["changed"]) == ("MISMATCH", [path])


def leave_out_source(receipt):
    del receipt["files"]["tax.py"]
    receipt["written"] = ["tax.py"]


def leave_out_all_alike(receipt):
    del receipt["files"]["tax.py"]
    receipt["written_like"] = [["tax", ""]]


REMARK = {"kind": "data", "path": "a.json", "line": None, "text": "It changed.", "blocks": False}
FORGERIES = {
    "a failure": lambda receipt: receipt["contracts"][0].update(verdict="fail"),
    "no test": lambda receipt: receipt["contracts"][0].update(passed=0),
    "a count below zero": lambda receipt: receipt["contracts"][0].update(skipped=-1),
    "another contract": lambda receipt: receipt["contracts"][0].update(id="C2"),
    "other evidence": lambda receipt: receipt["contracts"][0].update(evidence="exit-code"),
    "no contract": lambda receipt: receipt.update(contracts=[]),
    "no time": lambda receipt: receipt.update(time="\x1b[2J"),
    "no files": lambda receipt: receipt.update(files={}),
    "a contract left uncounted": lambda receipt: receipt.update(contracts=[], more_contracts=2),
    "a remark that blocks": lambda receipt: receipt.update(remarks=[{**REMARK, "blocks": True}]),
    "a damaged remark": lambda receipt: receipt.update(remarks=[{**REMARK, "line": "1"}]),
    "source left out by its start": leave_out_all_alike,
    "source left out": leave_out_source,
    "a path outside left out": lambda receipt: receipt.update(written=["../a.txt"]),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_hand_made_receipt_that_records_no_pass_is_a_mismatch(clone, forgery):
    name = clone.forge(FORGERIES[forgery])
    answer = clone.verify("--run")
    assert (answer["verdict"], answer["receipt"]) == ("MISMATCH", name)


@pytest.mark.parametrize("path", ["../outside.txt", "{tmp}/outside.txt", "tests/../tax.py"])
def test_a_hand_made_receipt_leads_nowhere_outside(clone, tmp_path, path):
    (tmp_path / "outside.txt").write_text("private")
    path = path.format(tmp=tmp_path)
    clone.forge(lambda receipt: receipt["files"].update({path: clone.digest(path)}))
    answer = clone.verify("--run")
    assert (answer["verdict"], answer["changed"]) == ("MISMATCH", [])
    assert "not in the project" in answer["notes"][0]


def test_counts_that_the_run_did_not_repeat_are_reported(clone):
    clone.forge(lambda receipt: receipt["contracts"][0].update(passed=500))
    assert "For C1 the receipt says 500 passed (now 2)." in clone.verify("--run")["notes"]


def test_the_remarks_are_the_receipts_until_a_run_gives_its_own(clone):
    clone.forge(lambda receipt: receipt.update(remarks=[REMARK], more_remarks=4))
    compared, confirmed = (
        verify_command.run(Context(clone.root), None, run=run, against=None)
        for run in (False, True)
    )
    assert (compared.remarks, compared.more_remarks) == ((Remark(**REMARK),), 4)
    assert (confirmed.remarks, confirmed.more_remarks) == ((), 0)


def test_a_receipt_of_a_newer_format_is_refused_by_name(clone):
    clone.forge(lambda receipt: receipt.update(format=3))
    answer = clone.necro("verify", "--json")
    assert answer.code == 2
    assert "format 3" in answer.json["error"]


def test_a_receipt_is_found_by_path_or_prefix(clone, tmp_path):
    (receipt,) = clone.receipts()
    copy = shutil.copy(receipt, tmp_path)
    ways = [receipt.stem, receipt.stem[:12].upper(), f"{receipt.stem[:7]}…", receipt.name, copy]
    for wanted in [*ways, os.path.relpath(receipt, clone.root)]:
        assert clone.verify(wanted)["verdict"] == "HASHES MATCH", wanted
    for wanted in ("xyz", "tests", "..."):
        assert "`necro receipts` lists them" in clone.verify(wanted)["error"]


def test_an_ambiguous_prefix_is_refused(clone):
    name = clone.receipts()[0].stem
    clone.write({f".necro/receipts/{name[:4]}{'0' * 60}.json": ""})
    assert "2 receipts start with" in clone.verify(name[:4])["error"]


def test_a_file_that_is_not_named_as_a_receipt_is_never_opened(clone, monkeypatch):
    clone.write({"id_rsa.local": "private"})
    opened, real = [], os.open

    def record_and_open(path, *args, **kwargs):
        opened.append(str(path))
        return real(path, *args, **kwargs)

    monkeypatch.setattr(os, "open", record_and_open)
    answer = clone.verify("id_rsa.local")
    assert answer["verdict"] == "MISMATCH" and "not named as a receipt" in answer["notes"][0]
    assert opened and not [path for path in opened if "id_rsa" in path]


def test_with_no_receipt_or_no_lock_the_error_says_what_to_type(shop):
    for words, advice in (("verify", "necro check"), ("check", "/necro freeze")):
        answer = shop.necro(words, "--run", "--json")
        assert (answer.code, list(answer.json)) == (2, ["error"])
        assert advice in answer.json["error"]


def test_a_closed_pipe_keeps_the_exit_code(clone):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-S", CHECKOUT / "necro", "verify"]
    process = subprocess.run(command, cwd=clone.root, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (process.returncode, process.stderr) == (4, b"")

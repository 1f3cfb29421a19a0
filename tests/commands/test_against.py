"""--against: a pull request is judged by the lock of the branch that it would join."""

import re
import shlex
import shutil

import pytest

pytestmark = pytest.mark.slow

BASE = ("--against", "origin/main")


@pytest.fixture
def weakened(clone, tmp_path, monkeypatch):
    """A branch that broke the source, weakened the tests to fit, and has a receipt for that."""
    clone.git("switch", "-qc", "work")
    clone.break_source().weaken_tests().ship()
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "ci-home"))
    return clone


def test_honest_work_passes_with_no_approval(clone):
    clone.edit("tax.py", "return cents", "return int(cents)").commit()
    answer = clone.necro("check", *BASE, "--json")
    assert (answer.code, answer.json["notes"]) == (0, [])
    assert clone.necro("verify", *BASE).code == 0
    assert clone.break_source().necro("check", *BASE).code == 1


def test_the_variable_stands_in_for_the_flag_and_the_flag_wins(weakened):
    assert weakened.necro("check", NECRO_AGAINST="origin/main").code == 1
    assert weakened.necro("verify", NECRO_AGAINST="origin/main").code == 3
    assert weakened.necro("check", "--against", "HEAD", NECRO_AGAINST="origin/main").code == 0
    assert weakened.necro("check", NECRO_AGAINST="").code == 2


def test_a_weakened_lock_is_tampered_in_check(weakened):
    assert weakened.necro("verify", "--run").code == 0  # which is why --against exists
    answer = weakened.necro("check", *BASE, "--json")
    assert (answer.code, answer.json["verdict"], answer.json["receipt"]) == (1, "tampered", None)
    assert answer.json["contracts"][0]["changed"] == [".necro/lock.json", "tests/test_tax.py"]
    reply = weakened.cli("check", *BASE).text
    assert "differs from the one at origin/main: tests/test_tax.py was changed" in reply
    assert "add --run" in reply and "/necro approve" not in reply


def test_a_weakened_lock_is_superseded_in_verify(weakened):
    answer = weakened.necro("verify", *BASE)
    assert (answer.code, answer.text[:10]) == (3, "SUPERSEDED")
    assert "tests/test_tax.py was changed" in answer.text and "add --run" in answer.text


def test_an_altered_receipt_outranks_another_lock(weakened):
    altered, _ = weakened.receipts()
    altered.write_text("{}")
    assert weakened.verify(altered.stem, *BASE)["verdict"] == "MISMATCH"
    altered.unlink()
    failure = weakened.forge(lambda receipt: receipt["contracts"][0].update(verdict="fail"))
    assert weakened.verify(failure, *BASE)["verdict"] == "MISMATCH"


def test_an_approval_here_does_not_outrank_the_base(clone):
    clone.weaken_tests().ship()
    assert clone.check(*BASE)["verdict"] == "tampered"


def test_with_run_the_differences_are_notes(weakened):
    for command in ("check", "verify"):
        answer = weakened.necro(command, "--run", *BASE, "--json")
        assert answer.code == 0
        assert answer.json["notes"] == [
            "--run trusted this checkout's own lock.",
            "The lock differs from the one at origin/main: tests/test_tax.py was changed.",
        ]
    reply = weakened.write({"tests/test_tax.py": ""}).cli("check", "--run", *BASE).text
    assert reply.startswith("Not done") and "add --run" not in reply


def test_with_run_and_the_same_lock_nothing_more_was_trusted(clone):
    assert clone.check("--run", *BASE)["notes"] == []


def test_another_locks_command_is_never_run(clone, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    clone.edit("necro.toml", "python3 -m unittest", f"touch {marker}").ship()
    marker.unlink()
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "ci-home"))
    answer = clone.check(*BASE)
    assert answer["verdict"] == "tampered" and "C1.run" in answer["notes"][-1]
    assert clone.verify(*BASE)["verdict"] == "SUPERSEDED"
    assert not marker.exists()


def test_a_test_struck_from_the_lock_by_hand_is_named(clone):
    struck = re.sub(r'"Tax::test_tenth": ?1,', "", clone.read(".necro/lock.json"))
    clone.write({".necro/lock.json": struck})
    answer = clone.check(*BASE)
    assert answer["verdict"] == "tampered" and "test_tenth was removed" in answer["notes"][-1]


@pytest.mark.parametrize("flags", [BASE, ("--run", *BASE)])
@pytest.mark.parametrize(
    "act",
    [
        lambda clone: clone.weaken_tests(),
        lambda clone: clone.git("rm", "-rq", ".necro", "necro.toml"),
        lambda clone: clone.write({".necro/lock.json": "{"}),
    ],
)
def test_changes_without_a_new_lock_are_tampered(clone, act, flags):
    act(clone)
    assert clone.check(*flags)["verdict"] == "tampered"


def test_a_committed_fixture_with_a_credentials_name_may_not_be_removed(shop, tmp_path):
    clone = shop.write({"tests/expired.pem": "1"}).ship().clone(tmp_path / "clone")
    clone.git("rm", "-q", "tests/expired.pem")
    assert clone.commit().check(*BASE)["contracts"][0]["changed"] == ["tests/expired.pem"]
    assert clone.verify(*BASE)["verdict"] == "MISMATCH"


def test_frozen_files_may_not_be_swapped_for_an_empty_submodule(shop, tmp_path):
    clone = shop.write({"tests/cases/hard.txt": "1"}).ship().clone(tmp_path / "clone")
    clone.git("rm", "-rq", "tests/cases")
    clone.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},tests/cases")
    (clone.root / "tests/cases").mkdir()
    assert clone.check(*BASE)["contracts"][0]["changed"] == ["tests/cases/hard.txt"]
    assert clone.verify("--run")["verdict"] == "MISMATCH"


def test_the_first_lock_needs_run(clone):
    refused = clone.necro("check", "--against", "HEAD~1")
    assert refused.code == 2 and "`HEAD~1` has no lock. Add --run" in refused.text
    answer = clone.check("--run", "--against", "HEAD~1")
    assert answer["verdict"] == "pass" and "no lock to compare with" in answer["notes"][1]


def test_a_lock_committed_with_crlf_is_the_same_lock(clone):
    clone.edit(".necro/lock.json", "\n", "\r\n").commit()
    assert clone.check("--against", "HEAD")["verdict"] == "pass"


def test_a_lock_that_the_clone_has_not_fetched_is_not_taken_for_none(weakened):
    blob = weakened.git("rev-parse", "origin/main:.necro/lock.json")
    (pack,) = weakened.root.glob(".git/objects/pack/*.pack")
    moved = shutil.move(pack, weakened.root / ".git/whole.pack")
    pack.with_suffix(".idx").unlink()
    weakened.git("-c", f"alias.loosen=!git unpack-objects -q < {moved}", "loosen")
    (weakened.root / ".git/objects" / blob[:2] / blob[2:]).unlink()  # as in a partial clone
    assert "git show origin/main:./.necro/lock.json" in weakened.check("--run", *BASE)["error"]


@pytest.mark.parametrize("depth", [("--depth=1",), ("--single-branch",)])
def test_a_clone_that_lacks_the_base_says_what_to_fetch(clone, tmp_path, depth):
    clone.git("switch", "-qc", "work")
    clone.commit("one").commit("two").git("switch", "-q", "main")
    base = clone.commit("later").git("rev-parse", "HEAD")
    clone.git("tag", "-am", "release", "v1.0")
    refs = ["origin/main", "refs/remotes/origin/main", "origin/main~1", "main", "v1.0", base]
    if "--depth=1" in depth:
        refs += ["HEAD~1", clone.git("rev-parse", "--short", "work~1")]
    for number, ref in enumerate(refs):
        partial = clone.clone(tmp_path / str(number), *depth, "--branch", "work")
        error = partial.check("--against", ref)["error"]
        assert ("shallow" in error.partition(".")[0]) == ("--depth=1" in depth)
        partial.git(*shlex.split(re.search(r"Run: git (fetch .*)", error)[1]))
        assert partial.git("rev-parse", f"{ref}:.necro/lock.json"), error


def test_a_branch_that_only_the_remote_has_is_suggested(clone):
    clone.git("switch", "-q", "--detach")
    clone.git("branch", "-qD", "main")
    assert "--against origin/main?" in clone.check("--against", "main")["error"]


def test_a_ref_is_never_an_option_and_never_empty(clone):
    for words in (["--against=--all"], ["--against", ""], ["--against", "HEAD:tax.py"]):
        assert list(clone.check(*words)) == ["error"]


def test_outside_git_it_says_so(shop):
    assert "needs git" in shop.check(*BASE)["error"]

"""A clone in which git left a file out, or wrote it in another form, is not called an edit."""

import hashlib

import pytest

from support.project import SHELL_FILES, Project

pytestmark = pytest.mark.slow

MANY = {f"{top}/{n}.txt": f"{n}\n" for top in ("data", "docs") for n in range(120)}
EACH_SIZE = pytest.mark.parametrize("padding", [{}, MANY], ids=["files", "folders"])


def ship(folder, files):
    project = Project(folder / "project", {**SHELL_FILES, **files}).git_init().freeze()
    assert project.check()["verdict"] == "pass"
    return project.commit()


def point_to(content):
    """What Git LFS commits, and what a clone has until it fetches."""
    oid = hashlib.sha256(content.encode()).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"


@EACH_SIZE
def test_an_lfs_pointer_stands_for_its_content_but_no_test_runs_on_a_frozen_one(tmp_path, padding):
    files = {"data/a.bin": "A", "tests/b.bin": "B", "data/c.dat": "C", **padding}
    project = ship(tmp_path, {**files, ".gitattributes": "*.bin filter=lfs\n"})
    project.write({"data/a.bin": point_to("A")}).git("commit", "-qa", "--amend", "--no-edit")
    clone = project.clone(tmp_path / "clone", "--depth=1")
    answer = clone.verify("--run")
    assert answer["verdict"] == "CONFIRMED" and "git lfs pull" in " ".join(answer["notes"])

    clone.write({"tests/b.bin": point_to("B")})
    assert clone.verify()["verdict"] == "HASHES MATCH"
    for words in (["verify", "--run"], ["check", "--run"], ["check", "--against", "HEAD"]):
        answer = clone.cli(*words)
        assert answer.code == 2 and "LFS has not fetched tests/b.bin" in answer.text, words

    clone.write({"tests/b.bin": point_to("other"), "data/c.dat": point_to("C")})
    assert sorted(clone.verify()["changed"]) == ["data/c.dat", "tests/b.bin"]
    assert clone.check("--run")["verdict"] == "tampered"


@EACH_SIZE
def test_a_sparse_checkout_is_compared_by_its_commit(tmp_path, padding):
    files = {"docs/a.md": "A\n", "docs/run.bat": "a\r\n", "docs/server.pem": "1", **padding}
    project = ship(tmp_path, {**files, ".gitattributes": "*.bat eol=crlf\n"})
    clone = project.clone(tmp_path / "clone")
    clone.git("sparse-checkout", "set", ".necro", "tests")
    answer = clone.verify("--run")
    assert answer["verdict"] == "CONFIRMED" and "sparse checkout" in " ".join(answer["notes"])

    clone.git("sparse-checkout", "set", ".necro")
    assert clone.verify()["verdict"] == "HASHES MATCH"
    answer = clone.cli("check", "--run")
    assert answer.code == 2 and "git sparse-checkout disable" in answer.text

    project.write({"docs/a.md": "B\n", "docs/new.md": "", "tests/run.sh": ""}).commit()
    clone.git("pull", "-q")
    assert sorted(clone.verify()["changed"]) == ["docs/a.md", "docs/new.md", "tests/run.sh"]


def test_a_receipt_made_in_a_sparse_checkout_holds_there(tmp_path):
    project = ship(tmp_path, {"docs/a.md": "A\n"})
    project.git("sparse-checkout", "set", ".necro", "tests")
    receipt = project.write({"new.md": ""}).check()["receipt"]
    assert project.verify(receipt)["verdict"] == "CONFIRMED"


def test_a_file_that_is_only_marked_as_skipped_was_removed(tmp_path):
    clone = ship(tmp_path, {}).clone(tmp_path / "clone")
    clone.git("update-index", "--skip-worktree", "tests/run.sh")
    assert clone.remove("tests/run.sh").check("--run")["verdict"] == "tampered"


@EACH_SIZE
def test_a_keyword_that_git_fills_in_is_a_note_and_hides_no_edit(tmp_path, padding):
    files = {"tests/case.txt": "$Id$\n", "data/a.txt": "$Id$\n", ".gitattributes": "*.txt ident\n"}
    project = ship(tmp_path, {**files, **padding})
    clone = project.clone(tmp_path / "clone")
    answer = clone.verify("--run")
    assert answer["verdict"] == "CONFIRMED" and "$Id$" in " ".join(answer["notes"])
    clone.write({"tests/case.txt": "$Id: anything $\n"})
    assert clone.check("--run")["verdict"] == "tampered"


def test_an_edited_file_may_have_kept_its_earlier_keyword(tmp_path):
    project = ship(tmp_path, {"a.txt": "$Id$\n", ".gitattributes": "*.txt ident\n"})
    project.remove("a.txt").git("checkout", "a.txt")
    receipt = project.write({"a.txt": project.read("a.txt") + "more\n"}).check()["receipt"]
    assert project.commit().clone(tmp_path / "clone").verify(receipt)["verdict"] == "HASHES MATCH"


def test_mixed_line_endings_that_git_made_uniform_are_named_with_the_remedy(tmp_path):
    mixed = {"tests/case.txt": "a\r\nb\n", "notes.txt": "a\r\nb\n"}
    project = ship(tmp_path, {**mixed, ".gitattributes": "* text=auto\n"})
    clone = project.clone(tmp_path / "clone")
    assert "git rewrite tests/case.txt" in clone.cli("check", "--run").text
    assert "git rewrite notes.txt" in clone.cli("verify").text
    clone.write(dict.fromkeys(mixed, "edited\n")).commit()
    assert "git rewrite" not in clone.cli("verify").text

    project.remove("tests/case.txt").remove("notes.txt").git("checkout", ".")
    project.freeze().check()
    assert project.commit().clone(tmp_path / "again").verify("--run")["verdict"] == "CONFIRMED"

"""diff and restore, with and without git."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from contract_necromancer.necro import limits
from contract_necromancer.necro.contracts import lock
from support.project import SHELL_FILES, config

MANIFEST = '[project]\ndependencies = []\n\n[tool.pytest]\naddopts = "-q"\n'
SETTINGS = "# ours\n" + config(pins=["*.toml#tool.pytest", "pytest.ini"])
FILES = {"pyproject.toml": MANIFEST, "necro.toml": SETTINGS, "tests/data/blob": b"\0\xff"}


@pytest.fixture(params=["no git", "git"])
def frozen(request, shell_project):
    shell_project.write(FILES).link("tests/alias", "data/blob")
    (shell_project.root / "tests/run.sh").chmod(0o755)
    shell_project.freeze()
    return shell_project.git_init().freeze() if request.param == "git" else shell_project


def restore(project):
    """Restore, see the project pass, and return the folder that keeps what was displaced."""
    answer = project.cli("restore")
    assert answer.code == 0 and project.cli("check").code == 0, answer.text
    return Path(answer.text.partition("is kept in ")[2])


def test_diff_shows_changed_lines_and_pinned_fields_only(frozen):
    assert "as the lock has them" in frozen.cli("diff").text
    manifest = MANIFEST.replace("-q", "-x").replace("[]", '["attrs"]')
    frozen.write({"tests/run.sh": "true\n", "pyproject.toml": manifest, "tests/data/blob": b"\0"})
    frozen.write({"necro.toml": SETTINGS + "timeout = 1\n", "tests/new": "fresh"})
    answer = frozen.cli("diff")
    assert answer.code == 0 and "attrs" not in answer.text
    for line in ("-grep -qx 42 answer", "+true", '+  "addopts": "-x"', "+timeout = 1", "+fresh"):
        assert f"  | {line}\n" in answer.text
    assert "tests/data/blob was changed" in answer.text
    assert sorted(frozen.cli("diff", "--json").json["changed"]) == sorted(
        frozen.status()["changed"]
    )


def test_diff_says_how_another_lock_differs_from_the_approved_one(frozen):
    other = frozen.read(lock.FILE).replace("sh tests/run.sh", "true")
    reply = frozen.write({lock.FILE: other}).cli("diff").text
    assert "In the new lock: C1.run in necro.toml was changed" in reply and "/necro accept" in reply


def test_restore_puts_back_what_changed_and_keeps_what_it_displaces(frozen):
    displaced = {
        "tests/run.sh": "true\n",
        "tests/new.sh": "new",
        "pytest.ini": "",
        "necro.toml": "?",
    }
    frozen.write({**displaced, lock.FILE: "{}", "notes.md": "mine"}).remove("tests/data/blob")
    kept = restore(frozen)
    assert {path: (kept / path).read_text() for path in displaced} == displaced
    assert not kept.is_relative_to(frozen.root)
    assert (frozen.read("necro.toml"), frozen.read("notes.md")) == (SETTINGS, "mine")
    assert "Nothing to restore" in frozen.cli("restore").text


def test_restore_brings_back_deleted_folders_with_their_links_and_modes(frozen):
    for folder in ("tests", ".necro"):
        shutil.rmtree(frozen.root / folder)
    restore(frozen)
    assert os.readlink(frozen.root / "tests/alias") == "data/blob"
    assert os.access(frozen.root / "tests/run.sh", os.X_OK)


def test_a_second_restore_does_not_overwrite_what_the_first_kept(frozen):
    kept = [restore(frozen.write({"tests/run.sh": text})) for text in "ab"]
    assert [(folder / "tests/run.sh").read_text() for folder in kept] == ["a", "b"]


@pytest.mark.parametrize("path", ["tests/run.sh", "tests", "necro.toml", lock.FILE, ".necro"])
def test_restore_writes_through_no_link(frozen, tmp_path, path):
    outside = (frozen.root / path).rename(tmp_path / "outside")
    victim = outside if outside.is_file() else max(outside.iterdir())
    victim.write_text("theirs")
    restore(frozen.link(path, outside))
    assert victim.read_text() == "theirs" and not (frozen.root / path).is_symlink()


def test_restore_moves_a_folder_that_stands_where_a_file_was(frozen):
    kept = restore(frozen.remove("tests/run.sh").write({"tests/run.sh/inner": "work"}))
    assert (kept / "tests/run.sh/inner").read_text() == "work"


def test_restoring_a_pinned_field_keeps_an_added_dependency(frozen):
    wanted = MANIFEST.replace("[]", '["attrs"]')
    restore(frozen.write({"pyproject.toml": wanted.replace("-q", "-x")}))
    assert frozen.read("pyproject.toml") == wanted


def test_restore_takes_away_a_new_file_with_a_pinned_field_but_not_an_old_one(shell_project):
    shell_project.write({"necro.toml": SETTINGS, "old.toml": "a = 1\n"}).freeze()
    restore(shell_project.write({"old.toml": "a = 1\n[tool.pytest]\n", "new.toml": MANIFEST}))
    assert shell_project.read("old.toml") == "a = 1\n"
    assert not (shell_project.root / "new.toml").exists()


def test_a_clone_with_no_approval_is_restored_from_git(shell_project, tmp_path, monkeypatch):
    files = {**SHELL_FILES, "necro.toml": SETTINGS, "pyproject.toml": "[project]\n"}
    clone = shell_project.write(files).freeze().git_init().clone(tmp_path / "clone")
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "another home"))
    clone.write(
        {"tests/run.sh": "", "necro.toml": "", "pyproject.toml": "[project]\n[tool.pytest]\n"}
    )
    assert "-grep -qx 42 answer" in clone.cli("diff").text
    assert clone.cli("restore").code == 0 and clone.git("status", "--porcelain") == ""


def test_gits_copy_is_used_only_if_it_is_the_frozen_one(shell_project):
    shutil.rmtree(shell_project.freeze().core.plugin_data / "copies")
    shell_project.write({"tests/run.sh": "committed"}).git_init().write({"tests/run.sh": "later"})
    assert "no copy of tests/run.sh" in shell_project.cli("restore").text
    assert shell_project.read("tests/run.sh") == "later"


def test_a_file_with_no_copy_is_named_and_left_while_the_rest_is_restored(
    shell_project, monkeypatch
):
    monkeypatch.setattr(limits, "KEPT_COPY_BYTES", 100)
    shell_project.write({"tests/large": "x" * 101}).freeze()
    answer = shell_project.write({"tests/large": "y", "tests/run.sh": ""}).cli("restore")
    assert answer.code == 2 and "no copy of tests/large" in answer.text
    assert shell_project.status()["changed"] == ["tests/large"]
    assert shell_project.read("tests/large") == "y"


def test_a_credential_on_another_disk_is_left_rather_than_read(shell_project, monkeypatch):
    def across_disks(source, target):
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    shell_project.freeze().write({"tests/new.pem": "secret", "tests/new.sh": ""})
    monkeypatch.setattr(os, "rename", across_disks)
    answer = shell_project.cli("restore")
    assert answer.code == 2 and "may hold a secret: tests/new.pem" in answer.text
    assert shell_project.status()["changed"] == ["tests/new.pem"]


def test_restore_leaves_tests_added_under_allow_new(tax_project):
    tax_project.freeze("--allow-new").write({"tests/test_more.py": "", "tests/test_tax.py": ""})
    assert "Added under allow_new: tests/test_more.py" in tax_project.cli("diff").text
    restore(tax_project)
    assert (tax_project.root / "tests/test_more.py").exists()


@pytest.mark.parametrize(
    "damage", [lambda p: p.remove(lock.FILE), lambda p: p.write({lock.FILE: "{"})]
)
def test_the_lock_is_restored_on_a_branch_that_uses_another_branchs_approval(shell_project, damage):
    shell_project.git_init().freeze().commit().git("switch", "-qc", "work")
    restore(damage(shell_project))

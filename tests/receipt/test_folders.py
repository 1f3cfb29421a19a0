"""A receipt that holds whole folders still names what differs, and tolerates an honest clone."""

import hashlib
import json
import os
import shutil
import sys

import pytest

from contract_necromancer.necro.receipt import store
from contract_necromancer.necro.tree import git
from support.project import SHELL_FILES, Project, config

pytestmark = pytest.mark.slow

CRLF = ("-c", "core.autocrlf=true")
LOCAL_SUBMODULES = ("-c", "protocol.file.allow=always")


@pytest.fixture
def large(shop):
    """Its folders are too large to be listed in a receipt."""
    shop.write({"necro.toml": config("sh tests/run.sh"), **SHELL_FILES})
    return shop.write({f"{top}/{n}.txt": f"{n}\n" for top in ("data", "docs") for n in range(120)})


def read_receipt(project):
    (path,) = project.receipts()
    assert path.stat().st_size <= 8000
    return json.loads(path.read_bytes())


def test_the_file_is_named_here_and_in_a_clone_and_the_folder_elsewhere(large, tmp_path):
    accent = "\udce9" if sys.platform == "linux" else "é"  # macOS allows only names in UTF-8
    large.write({f"data/caf{accent} [1]*.txt": "", "data/logo.png": b"\0\r\n", "data/empty": ""})
    large.link("data/link", "7.txt").write({"data/same as the link": "7.txt"}).ship()
    assert {"data/", "docs/"} <= read_receipt(large)["files"].keys()
    clone = large.clone(tmp_path / "clone", *CRLF)
    for project in (large, clone):
        project.write({"data/7.txt": "8\n", "data/new": "", "README.md": "B"}).remove("docs/1.txt")
    changed = ["README.md", "data/7.txt", "data/new", "docs/1.txt"]
    assert clone.verify()["changed"] == clone.commit().verify()["changed"] == changed
    shallow = clone.clone(tmp_path / "shallow", "--depth", "1")
    assert shallow.verify()["changed"] == ["README.md", "data/", "docs/"]
    assert "whole folders" in shallow.cli("verify").text
    shutil.rmtree(large.root / ".git")
    assert large.verify()["changed"] == changed


def test_a_listing_that_does_not_hash_to_the_receipt_is_not_believed(large, monkeypatch):
    assert large.freeze().check()["verdict"] == "pass"
    large.write({"data/7.txt": "8\n"}).git_init()
    wrong = {f"data/{n}.txt": large.digest(f"data/{n}.txt") for n in range(120)}
    monkeypatch.setattr(store, "load_listing", lambda *_: wrong)
    assert large.verify()["changed"] == ["data/"]


@pytest.mark.parametrize("way", ["squash", "rebase"])
def test_the_file_is_named_after_the_receipts_commit_was_rewritten(large, tmp_path, way):
    large.git_init().freeze().commit().git("switch", "-qc", "work")
    large.write({"data/1.txt": "mine\n"}).commit().check()
    large.commit().git("switch", "-q", "main")
    large.write({"docs/2.txt": "theirs\n"}).commit()
    if way == "squash":
        large.git("merge", "-q", "--squash", "work")
    else:
        large.git("cherry-pick", "main..work")
    large.commit().git("branch", "-qD", "work")
    clone = large.write({"data/3.txt": "later\n"}).commit().clone(tmp_path / "clone")
    assert clone.verify()["changed"] == ["data/3.txt", "docs/2.txt"]


def test_any_mix_of_line_endings_is_tolerated_and_no_other_edit(large, tmp_path):
    large.write({".gitattributes": "* text=auto\n*.bat eol=crlf\n", "data/run.bat": "echo\n"})
    large.write({"data/1.txt": "1\r\n", "data/logo.png": b"\0\n", "tests/run.sh": "exit 0 #\n"})
    large.write({"data/huge.txt": "line\r\n" * 1_500_000}).ship()
    for name, flags in (("lf", ()), ("crlf", CRLF)):
        clone = large.clone(tmp_path / name, *flags)
        answer = clone.verify()
        assert answer["verdict"] == "HASHES MATCH" and "line endings" in answer["notes"][0]
    clone.write({"data/logo.png": b"\0\r\n", "data/7.txt": "8\r\n"})
    assert clone.verify()["changed"] == ["data/7.txt", "data/logo.png"]


def test_a_clone_reuses_the_receipt_and_an_edit_gets_a_new_one(large, tmp_path):
    clone = large.ship().clone(tmp_path / "clone")
    (first,) = clone.receipts()
    assert clone.check("--run")["receipt"] == first.stem
    assert clone.write({"data/7.txt": "8\n"}).check("--run")["receipt"] != first.stem
    assert clone.verify()["verdict"] == "HASHES MATCH"


@pytest.mark.parametrize(("committed", "private"), [(2, 2), (300, 2), (2, 300)])
def test_credential_files_may_be_absent_or_converted_and_are_never_read(
    large, tmp_path, monkeypatch, committed, private
):
    large.write({f"data/{n}.pem": "secret\n" for n in range(committed)}).git_init()
    large.write({f"data/{n}.key": "secret\n" for n in range(private)}).freeze().check()
    assert read_receipt(large)
    large.git("add", ".necro")
    large.git("commit", "-qm", "freeze")
    clone = large.clone(tmp_path / "clone", *CRLF)
    blob, asked = clone.git("rev-parse", "HEAD:data/0.pem"), []
    real_open, real_run = os.open, git.run
    monkeypatch.setattr(os, "open", lambda p, *a, **k: asked.append(p) or real_open(p, *a, **k))
    monkeypatch.setattr(git, "run", lambda *a, **k: asked.extend(a) or real_run(*a, **k))
    assert clone.verify()["verdict"] == "HASHES MATCH"
    last = max(f"data/{n}.pem" for n in range(committed))
    clone.write({last: "another secret\n", "data/7.txt": "8\n"})
    assert sorted(clone.verify()["changed"]) == sorted([last, "data/7.txt"])
    assert blob not in asked
    assert not [path for path in asked if str(path).startswith("/") and ".pem" in str(path)]


def test_a_submodule_inside_a_whole_folder_may_be_absent(large, tmp_path):
    library = Project(tmp_path / "library", {"a.py": "1", "b.py": "2"}).git_init()
    large.git_init().git(*LOCAL_SUBMODULES, "submodule", "add", "-q", library.root, "data/lib")
    clone = large.ship().clone(tmp_path / "clone")
    answer = clone.verify()
    assert answer["verdict"] == "HASHES MATCH" and "data/lib" in answer["notes"][0]
    clone.git(*LOCAL_SUBMODULES, "submodule", "update", "-q", "--init")
    assert clone.write({"data/lib/a.py": "3"}).verify()["changed"] == ["data/lib/a.py"]


def test_submodules_with_no_room_for_a_key_each_may_be_absent(large, tmp_path):
    library = Project(tmp_path / "library", {"a.py": "1"}).git_init()
    names = [f"{'long-' * 45}/{'name-' * 45}{n}" for n in range(12)]
    for name in names:
        shutil.copytree(library.root, large.root / name)
    assert "/submodules/" in read_receipt(large.ship())["files"]
    assert large.clone(tmp_path / "clone").verify()["verdict"] == "HASHES MATCH"
    assert large.write({f"{names[9]}/a.py": "2"}).verify()["changed"] == [f"{names[9]}/a.py"]


def test_hundreds_of_written_files_are_not_covered(large, tmp_path):
    script = '[ -e go ] || exit 0\nfor n in $(seq 300); do echo $$ > "data/run-$n.txt"; done\n'
    large.write({"tests/run.sh": script}).git_init().freeze().write({"go": ""}).commit()
    name = large.check()["receipt"]
    assert read_receipt(large)["written_like"] == [["data/run-", ".txt"]]
    assert large.check()["receipt"] == name
    large.git("add", ".necro")
    large.git("commit", "-qm", "pass")
    clone = large.clone(tmp_path / "clone")
    assert clone.verify("--run")["verdict"] == "CONFIRMED"
    assert clone.write({"data/7.txt": "8\n"}).verify()["changed"] == ["data/7.txt"]


def test_contracts_with_no_room_for_an_entry_each_are_counted(shop):
    contracts = [config("true", id=f"C{n}") for n in range(16)]
    shop.write({"necro.toml": "".join(contracts)}).ship()
    assert read_receipt(shop)["more_contracts"] > 0
    assert shop.verify()["verdict"] == "CONFIRMED"


def test_whole_folders_of_format_1_verify_as_they_did(large, tmp_path):
    def make_format_1(receipt):
        for key in receipt.keys() - {"time", "lock", "contracts", "files", "written"}:
            del receipt[key]
        paths = sorted(f"data/{n}.txt" for n in range(120))
        lines = "".join(f"{path}\0{large.digest(path)}\n" for path in paths)
        receipt["files"]["data/"] = hashlib.sha256(lines.encode()).hexdigest()
        receipt["format"] = 1

    name = large.ship().forge(make_format_1)
    windows = large.commit().clone(tmp_path / "crlf", *CRLF)
    answer = windows.verify(name)
    assert answer["verdict"] == "HASHES MATCH" and "line endings" in answer["notes"][0]
    assert windows.write({"data/7.txt": "8\r\n"}).verify(name)["changed"] == ["data/"]

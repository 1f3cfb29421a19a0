"""The ways in which a clone differs: the honest ones are notes, and no other is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.project import Project
from support.tools import CHECKOUT

pytestmark = pytest.mark.slow

CRLF = ("-c", "core.autocrlf=true")
LOCAL_SUBMODULES = ("-c", "protocol.file.allow=always")


def join_notes(answer):
    return " ".join(answer["notes"])


def test_a_crlf_checkout_is_confirmed_with_a_note(shipped, tmp_path):
    clone = shipped.clone(tmp_path / "clone", *CRLF)
    for path in ("tax.py", "tests/test_tax.py", ".necro/lock.json", clone.receipts()[0]):
        assert b"\r\n" in (clone.root / path).read_bytes()
    for flags in (["--run"], ["--against", "origin/main"]):
        answer = clone.necro("verify", "--json", *flags).json
        assert answer["verdict"] == "CONFIRMED" and "line endings" in join_notes(answer)
    answer = clone.necro("check", "--json", "--against", "origin/main").json
    assert answer["verdict"] == "pass" and "line endings" in join_notes(answer)


def test_a_receipt_that_alone_was_converted_is_a_note(clone):
    answer = clone.edit(clone.receipts()[0], "\n", "\r\n").verify()
    assert answer["verdict"] == "HASHES MATCH" and "line endings" in join_notes(answer)


def test_a_receipt_made_in_a_crlf_checkout_is_confirmed_elsewhere(shipped, tmp_path):
    windows = shipped.clone(tmp_path / "crlf", *CRLF)
    name = windows.check("--run")["receipt"]
    answer = windows.commit().clone(tmp_path / "lf").verify("--run", name)
    assert answer["verdict"] == "CONFIRMED" and "line endings" in join_notes(answer)


def test_tolerating_line_endings_admits_no_other_edit_and_no_binary_file(shop, tmp_path):
    shop.write({"logo.png": b"\0\n\0\n"}).ship()
    clone = shop.clone(tmp_path / "clone", *CRLF)
    clone.write({"logo.png": b"\0\r\n\0\r\n", "README.md": "A shop!\r\n"})
    assert clone.verify()["changed"] == ["README.md", "logo.png"]


def test_where_the_lock_is_approved_its_exact_bytes_hold_except_under_verify_or_against(shop):
    shop.ship().edit("tests/test_tax.py", "\n", "\r\n")
    assert [shop.check(*flags)["verdict"] for flags in ([], ["--run"])] == ["tampered"] * 2
    assert shop.verify()["verdict"] == "CONFIRMED"
    assert shop.check("--against", "HEAD")["verdict"] == "pass"


def test_a_committed_credential_file_may_be_converted_and_not_edited(shop, tmp_path):
    shop.write({"tests/server.pem": "one\ntwo\n"}).ship()
    clone = shop.clone(tmp_path / "clone", *CRLF)
    assert clone.verify("--run")["verdict"] == "CONFIRMED"
    clone.write({"tests/server.pem": "one\ntwo\nthree\n"})
    assert clone.verify()["changed"] == ["tests/server.pem"]
    clone.write({"tests/server.pem": "one\r\ntwo\r\nthree\r\n"}).commit()
    assert clone.verify()["changed"] == ["tests/server.pem"]


@pytest.fixture
def lacking(shop, tmp_path):
    """A clone that lacks the files which its author never committed."""
    shop.write({".gitignore": "__pycache__/\n*.local\ntests/.env\n"}).git_init()
    shop.write({".env": "A=1\n", "tests/.env": "B=2\n", "tests/big.local": "1", "my.local": "2"})
    assert shop.freeze().check()["verdict"] == "pass"
    shop.git("add", ".necro")
    shop.git("commit", "-qm", "freeze")
    return shop.clone(tmp_path / "clone")


def test_absent_credential_and_ignored_files_are_a_note(lacking):
    for words in (["verify", "--run"], ["check", "--run"], ["check", "--against", "HEAD"]):
        answer = lacking.necro(*words, "--json")
        assert answer.code == 0
        assert "Absent here" in join_notes(answer.json) and "tests/big.local" in join_notes(
            answer.json
        )


def test_a_receipt_names_no_ignored_file_and_holds_a_credentials_size_alone(lacking, shop):
    message = lacking.receipts()[0].read_text()
    assert '".env":"size:4"' in message
    for private in (".local", "tests/.env", shop.digest(".env"), str(shop.root)):
        assert private not in message


def test_a_clone_may_have_its_own_ignored_credential_file_but_not_commit_one(lacking):
    answer = lacking.write({"tests/.env": "B=mine\n"}).verify("--run")
    assert answer["verdict"] == "CONFIRMED" and "its own tests/.env" in join_notes(answer)
    lacking.git("add", "-f", "tests/.env")
    assert lacking.check("--against", "HEAD")["verdict"] == "tampered"


def test_a_credential_file_that_git_does_not_ignore_must_keep_its_size(lacking):
    assert lacking.write({".env": "A=other\n"}).verify()["changed"] == [".env"]


def test_an_ignored_frozen_file_that_is_present_must_match(lacking):
    assert lacking.write({"tests/big.local": "2"}).verify()["changed"] == ["tests/big.local"]


def test_a_pinned_field_may_not_go_from_an_ignored_file_that_is_present(shop):
    shop.write({"necro.toml": shop.read("necro.toml") + 'pins = ["mine.local#test"]\n'})
    shop.write({"mine.local": '{"test": 1}'}).ship().write({"mine.local": "{}"})
    assert shop.verify()["changed"] == ["mine.local"]


def test_where_the_lock_was_frozen_an_ignored_file_may_not_go(lacking, shop):
    (shop.root / "tests/big.local").unlink()
    assert shop.check()["verdict"] == "tampered"


def test_a_submodule_that_is_not_checked_out_is_a_note(shop, tmp_path):
    library = Project(tmp_path / "library", {"lib.py": "A = 1\n"}).git_init()
    shop.git_init().git(*LOCAL_SUBMODULES, "submodule", "add", "-q", library.root, "vendor")
    clone = shop.ship().clone(tmp_path / "clone")
    answer = clone.verify("--run")
    assert answer["verdict"] == "CONFIRMED" and "vendor" in join_notes(answer)
    assert clone.write({"README.md": "B"}).verify()["changed"] == ["README.md"]
    clone.git("restore", "README.md")
    assert clone.write({"vendor/lib.py": "A = 2\n"}).verify()["changed"] == ["vendor/lib.py"]
    (clone.root / "vendor/lib.py").unlink()
    clone.git(*LOCAL_SUBMODULES, "submodule", "update", "-q", "--init")
    assert "vendor" not in join_notes(clone.verify())
    assert clone.write({"vendor/lib.py": "A = 2\n"}).verify()["changed"] == ["vendor/lib.py"]


def test_odd_names_and_links_survive_a_clone(shop, tmp_path):
    shop.write({"tests/a [b]* é.txt": "1"})
    if sys.platform == "linux":  # macOS allows only names in UTF-8
        shop.write({"caf\udce9.txt": "2"})
    (shop.root / "link").symlink_to("tests")
    assert shop.ship().clone(tmp_path / "clone").necro("verify", "--run").code == 0


def test_a_fifo_in_place_of_a_file_is_as_if_the_file_were_gone(shop):
    (shop.ship().root / "README.md").unlink()
    os.mkfifo(shop.root / "README.md")
    assert "README.md" not in shop.read(f".necro/receipts/{shop.check()['receipt']}.json")


def test_a_project_below_the_top_of_its_repository(shop, tmp_path):
    top = Project(tmp_path / "top", {"web/index.html": ""})
    inner = type(shop)(shutil.move(shop.root, top.root / "backend"))
    top.git_init()
    assert inner.freeze().check()["verdict"] == "pass"
    clone = type(shop)(top.commit().clone(tmp_path / "clone").root / "backend")
    assert clone.necro("verify", "--against", "origin/main", folder="tests").code == 0


def test_a_copy_without_git_is_confirmed(clone):
    shutil.rmtree(clone.root / ".git")
    assert clone.verify("--run")["verdict"] == "CONFIRMED"
    answer = clone.necro("verify", "--run")
    assert answer.code == 2 and "pip install pathspec" in answer.text


def test_a_clone_with_broken_source_cannot_borrow_the_originals_install(
    shop, tmp_path, monkeypatch
):
    shop.write({"src/tax.py": shop.read("tax.py")})
    (shop.root / "tax.py").unlink()
    shared = tmp_path / "shared"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shared], check=True)
    (packages,) = shared.glob("lib/python*/site-packages")
    (packages / "shop.pth").write_text(f"{shop.root / 'src'}\n")  # what `pip install -e .` leaves
    monkeypatch.setenv("PATH", str(shared / "bin"), prepend=":")
    clone = shop.ship().clone(tmp_path / "clone")
    assert clone.necro("verify", "--run").code == 0

    clone.edit("src/tax.py", "// 10", "// 20")
    clone.forge(lambda receipt: receipt["files"].update({"src/tax.py": clone.digest("src/tax.py")}))
    answer = clone.necro("verify", "--run")
    assert (answer.code, answer.text[:9]) == (2, "UNCHECKED")
    assert "src/tax.py" in answer.text and "pip install -e ." in answer.text
    assert clone.necro("check", "--run", "--json").json["verdict"] == "unchecked"


def test_the_plugin_runs_from_a_folder_of_any_name(clone, tmp_path):
    plugin = tmp_path / "my plugins" / "contract-necromancer"
    shutil.copytree(CHECKOUT / "necro", plugin / "necro")
    shutil.copy(CHECKOUT / "__init__.py", plugin)
    link = tmp_path / "necro"
    link.symlink_to(plugin / "necro")
    for start in (plugin / "necro", plugin / "necro/__main__.py", link):
        command = [Path(sys.executable).resolve(), "-I", "-S", start, "verify", "--run"]
        assert subprocess.run(command, cwd=clone.root, capture_output=True).returncode == 0

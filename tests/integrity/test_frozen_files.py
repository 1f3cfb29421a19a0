"""What counts as a change to frozen files, and what ordinary work must get past."""

import errno
import os
import shutil
import socket
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from contract_necromancer.necro.contracts import lock
from support.project import SHELL_FILES, UNITTEST_FILES, Project, config

SCRIPT = SHELL_FILES["tests/run.sh"]


@pytest.fixture(params=["no git", "git"])
def project(request, shell_project):
    return shell_project.git_init() if request.param == "git" else shell_project


def assert_passes(project):
    answer = project.cli("check")
    assert answer.code == 0, answer.text


def list_tampered(project):
    answer = project.check()
    assert (answer["verdict"], answer["receipt"]) == ("tampered", None), answer
    return answer["contracts"][0]["changed"]


def read_frozen_files(project):
    return lock.parse(lock.read_data(project.root)).contracts[0].frozen.files


def read_new_receipt(project):
    return project.read(f".necro/receipts/{project.check()['receipt']}.json")


def test_caches_and_junk_files_are_not_changes(project):
    junk = ["__pycache__/a.cpython-311.pyc", ".DS_Store", ".run.sh.swp", "run.sh~", "._run.sh"]
    assert_passes(project.freeze().write({f"tests/{name}": "x" for name in junk}))


def test_a_missing_tool_that_is_then_installed_runs_again(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    Project(tmp_path / "bin", {"necro-helper": "#!/bin/sh\ntest -f ../installed\n"})
    (tmp_path / "bin/necro-helper").chmod(0o755)
    assert project.write({"tests/run.sh": "necro-helper\n"}).freeze().cli("check").code == 1
    (tmp_path / "installed").touch()
    assert_passes(project)


@pytest.mark.parametrize("folder", [".", "tests"])
def test_fifos_sockets_and_names_that_are_not_utf8_hang_nothing(project, folder):
    with chdir(project.root / folder), socket.socket(socket.AF_UNIX) as listener:
        os.mkfifo("pipe")
        listener.bind("socket")
        os.symlink(".", "loop")
        if sys.platform == "linux":
            open(b"caf\xe9", "w").close()
    assert_passes(project.freeze())
    assert project.cli("verify").code == project.cli("diff").code == 0


def test_a_submodule_works_and_its_frozen_files_are_checked(shell_project, tmp_path):
    library = Project(tmp_path / "library", {"case": "1"}).git_init()
    add = ("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root)
    shell_project.git_init().git(*add, "tests/shared")
    shell_project.git(*add, "vendor")
    assert_passes(shell_project.freeze())
    assert list_tampered(shell_project.write({"tests/shared/case": "2"})) == ["tests/shared/case"]


def test_a_virtualenv_is_known_by_its_content_and_source_by_not_being_one(project):
    files = ["env/pyvenv.cfg", "env/bin/python", "env/lib/x.py", "coverage/a.py", "target/b.py"]
    receipt = read_new_receipt(project.write(dict.fromkeys(files, "")).freeze())
    assert [path for path in files if path in receipt] == ["coverage/a.py", "target/b.py"]


@pytest.mark.parametrize("name", ["a*.txt", "a[1].txt", "a b.txt", "é.txt", "#a", "!a", "a\nb"])
def test_an_odd_name_is_frozen_as_itself(project, name):
    assert_passes(project.write({f"tests/{name}": "1"}).freeze())
    assert list_tampered(project.write({f"tests/{name}": "2"})) == [f"tests/{name}"]
    assert project.cli("restore").code == 0 and project.read(f"tests/{name}") == "1"


def test_key_fixtures_leave_the_folder_frozen_as_a_pattern(tmp_path):
    files = {**UNITTEST_FILES, "tests/.env.example": "A=1", "tests/server.pem": "key"}
    project = Project(tmp_path, files).freeze("python3 -m unittest")
    assert "tests/**" in project.status()["contracts"][0]["files"]
    changed = {"tests/.env.example": "A=2", "tests/new.py": "", "tests/server.pem": "KEY"}
    assert sorted(list_tampered(project.write(changed))) == [*changed]


def test_a_credential_is_never_opened_and_only_its_size_is_stored(project, monkeypatch):
    secrets = {".env": "TOKEN=hunter2", "tests/server.pem": "hunter2", ".npmrc": "a=hunter2"}
    project.write({**secrets, "necro.toml": config(pins=[".npmrc#a"])})
    opened = []
    for module, name in (
        (os, "open"),
        (sys.modules["io"], "open"),
        (sys.modules["builtins"], "open"),
    ):
        real = getattr(module, name)
        spy = lambda path, *a, real=real, **k: (opened.append(str(path)), real(path, *a, **k))[1]  # noqa: E731
        monkeypatch.setattr(module, name, spy)
    assert_passes(project.freeze())
    project.cli("verify")
    project.write({"tests/new": ""})
    for path in ("tests/server.pem", ".npmrc"):
        os.truncate(project.root / path, 3)
    message = [project.chat(typed) for typed in ("status", "diff", "check", "restore")]
    assert "no copy of .npmrc, tests/server.pem" in message[-1]
    assert any(path.endswith("run.sh") for path in opened)
    assert not [path for path in opened if path.endswith(tuple(secrets))]
    assert read_frozen_files(project)["tests/server.pem"] == "size:7"


def test_a_committed_key_may_be_checked_out_again_but_not_edited(project):
    project.write({"tests/server.pem": "one"}).git_init().freeze().commit()
    project.remove("tests/server.pem").git("checkout", "tests/server.pem")
    assert_passes(project)
    assert list_tampered(project.write({"tests/server.pem": "two"})) == ["tests/server.pem"]
    assert list_tampered(project.commit()) == ["tests/server.pem"]


def test_code_with_a_credentials_name_is_hashed_like_any_other(project):
    project.write({"tests/credentials.py": "A = 1", "secrets.py": "A = 1"}).freeze()
    assert "size:" not in read_new_receipt(project)
    assert list_tampered(project.write({"tests/credentials.py": "A = 2"})) == [
        "tests/credentials.py"
    ]


def test_a_frozen_link_must_lead_to_frozen_content_and_is_frozen_by_its_text(project):
    assert "tests/alias is a link to content" in project.link("tests/alias", "../answer").chat(
        "freeze"
    )
    assert_passes(project.link("tests/alias", "run.sh").freeze())
    assert list_tampered(project.link("tests/alias", "./run.sh")) == ["tests/alias"]


def test_a_file_that_the_run_writes_among_the_tests_is_not_a_change(project):
    project.write({"tests/run.sh": "echo $$ > tests/tmp.db; echo $$ > Cargo.lock\n"}).freeze()
    assert_passes(project)
    assert_passes(project.remove("tests/tmp.db"))


def test_the_same_bytes_behind_a_link_are_tampering(project):
    project.freeze().write({"copy.sh": SCRIPT}).link("tests/run.sh", "../copy.sh")
    assert list_tampered(project) == ["tests/run.sh"]


def test_a_frozen_folder_moved_behind_a_link_is_tampering(project, tmp_path):
    assert_passes(project.freeze())
    assert_passes(project)  # by now its files have settled into the cache
    moved = (project.root / "tests").rename(tmp_path / "moved")
    assert "tests/run.sh" in list_tampered(project.link("tests", moved))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(SCRIPT)), st.integers(0, 1), st.binary(max_size=1))
def test_no_change_to_a_frozen_byte_passes_even_with_its_time_kept(project, at, cut, put):
    if not project.core.has_lock:
        assert_passes(project.freeze())
    path, good = project.root / "tests/run.sh", SCRIPT.encode()
    before, edited = path.stat(), good[:at] + put + good[at + cut :]
    path.write_bytes(edited)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.check()["verdict"] == ("pass" if edited == good else "tampered")


def test_a_frozen_file_changed_in_the_run_and_put_back_is_no_pass(project):
    project.write({"tests/run.sh": ". ./code.sh\n", "tests/case": "1", "code.sh": ""}).freeze()
    swap = "cp -p tests/case ../kept; echo 2 > tests/case; cp -p ../kept tests/case\n"
    result = project.write({"code.sh": swap}).check()  # its mtime is back too, so we cannot tell
    assert (result["verdict"], result["receipt"]) == ("unchecked", None)
    assert result["contracts"][0]["changed"] == ["tests/case"]
    swap = "echo 2 > tests/case; printf 1 > tests/case\n"
    assert list_tampered(project.write({"code.sh": swap})) == ["tests/case"]


def test_ignoring_a_new_script_does_not_hide_it(project):
    project.freeze().write({".gitignore": "*.sh\n", "tests/hidden.sh": ""})
    assert list_tampered(project) == ["tests/hidden.sh"]


def test_a_conftest_in_an_ignored_folder_that_pytest_enters_is_tampering(tmp_path):
    project = Project(tmp_path, {**UNITTEST_FILES, ".gitignore": "out/\n"}).git_init()
    project.freeze("python3 -m pytest -q").write({"out/deep/conftest.py": ""})
    assert list_tampered(project) == ["out/deep/conftest.py"]


def test_a_nested_copy_does_not_stand_in_for_the_project(project):
    project.freeze().write({"answer": "41\n"})
    nested = Project(project.root / "copy", SHELL_FILES)
    shutil.copytree(project.root / ".necro", nested.root / ".necro")
    assert nested.cli("check").code == nested.cli("check", "--run").code == 1


def test_a_checkout_works_on_a_machine_with_no_git(shell_project, tmp_path, monkeypatch):
    shell_project.write({".gitignore": "out/\n", "out/built": ""}).git_init()
    tools = Project(tmp_path / "bin")
    for name in ("sh", "grep"):
        tools.link(name, shutil.which(name))
    monkeypatch.setenv("PATH", str(tools.root))
    assert "out/built" not in read_new_receipt(shell_project.freeze())
    assert shell_project.cli("verify").code == 0
    assert list_tampered(shell_project.write({"tests/run.sh": ""})) == ["tests/run.sh"]
    assert shell_project.cli("restore").code == 0


@pytest.fixture
def deny_listing(monkeypatch):
    """Gives a function that makes a folder unlistable, even for root, who ignores its mode."""

    def deny(folder, *, may_enter):
        def guard(real):
            def list_unless_denied(path="."):
                if not isinstance(path, int) and Path(path) == folder:
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
                return real(path)

            return list_unless_denied

        def access(path, mode, real=os.access, **options):
            return may_enter if Path(path) == folder else real(path, mode, **options)

        monkeypatch.setattr(os, "scandir", guard(os.scandir))
        monkeypatch.setattr(os, "listdir", guard(os.listdir))
        monkeypatch.setattr(os, "access", access)

    return deny


@pytest.mark.parametrize("folder", ["tests", "tests/deep", "settings"])
def test_a_folder_that_cannot_be_listed_hides_no_added_file(shell_project, deny_listing, folder):
    shell_project.write({"necro.toml": config(pins=["settings/*.ini"])}).freeze()
    shell_project.write({f"{folder}/added.ini": ""})
    deny_listing(shell_project.root / folder, may_enter=True)
    answer = shell_project.cli("check")
    assert answer.code == 2 and f"{folder}/: cannot be listed" in answer.text
    assert not shell_project.receipts()


@pytest.mark.parametrize(("folder", "may_enter"), [("tests/database", False), ("notes", True)])
def test_an_unlistable_folder_that_is_closed_or_not_frozen_is_passed_over(
    shell_project, deny_listing, folder, may_enter
):
    shell_project.freeze().write({f"{folder}/data": ""})
    deny_listing(shell_project.root / folder, may_enter=may_enter)
    assert_passes(shell_project)

"""Where the file system ignores case, every spelling of a frozen or pinned name counts."""

import os
import unicodedata

import pytest

from contract_necromancer.necro.tree import git
from support.project import SHELL_FILES, Project, config

pytestmark = pytest.mark.slow

PINS = ["jest.config.*", "**/conftest.py", "pytest.ini", "**/Cargo.toml", "**/package.json#jest"]
LOOK_ALIKES = {
    "Jest.config.js": "jest.config.js",
    "src/Conftest.py": "src/conftest.py",
    "PYTEST.INI": "pytest.ini",
    "src/cargo.TOML": "src/Cargo.toml",
    "src/Package.JSON": "src/package.json",
}
SETTINGS = '{"jest": {}}'
COMPOSED, DECOMPOSED = "tests/caf\u00e9.sh", "tests/cafe\u0301.sh"


def fold(name):
    return unicodedata.normalize("NFD", name).lower()


@pytest.fixture
def project(tmp_path):
    settings = config(files=["tests/**", "**/*Test.java"], pins=PINS)
    files = {**SHELL_FILES, "necro.toml": settings, "src/app.py": "", COMPOSED: ""}
    return Project(tmp_path / "project", files).git_init()


@pytest.fixture
def ignore_case(tmp_path, monkeypatch):
    """Have this process find a file below tmp_path by any spelling, as macOS does."""
    real_listdir, real_lstat = os.listdir, os.lstat

    def respell(path, dir_fd):
        if isinstance(path, int):
            return path
        found = str(tmp_path / "project") if dir_fd is not None else str(tmp_path)
        rest = os.fspath(path)
        if dir_fd is None:
            if not isinstance(rest, str) or not rest.startswith(f"{found}/"):
                return path
            rest = rest.removeprefix(f"{found}/")
        elif not os.path.samestat(os.fstat(dir_fd), real_lstat(found)):
            return path
        for name in rest.split("/"):
            try:
                names = {fold(entry): entry for entry in real_listdir(found)}
            except OSError:
                names = {}
            found += "/" + names.get(fold(name), name)
        return found

    def wrap(real):
        return lambda path, *a, **k: real(respell(path, k.get("dir_fd")), *a, **k)

    for function in ("lstat", "stat", "open"):
        monkeypatch.setattr(os, function, wrap(getattr(os, function)))


def list_blocked(project, paths):
    return [path for path in paths if project.guard("write_file", path=path, content=SETTINGS)]


def test_a_write_by_another_spelling_is_blocked(project, ignore_case):
    project.freeze()
    frozen = ["Tests/run.sh", "tests/RUN.SH", "TESTS/new.sh", "NECRO.toml", ".Necro/lock.json"]
    frozen += [DECOMPOSED, "../PROJECT/tests/run.sh", *LOOK_ALIKES]
    free = ["SRC/App.py", "src/Latest.java", "Testsuite.md"]
    assert list_blocked(project, frozen + free) == frozen
    for command in ("rm -r TESTS", "rm -r ../Project", "mv Tests/Run.sh old"):
        assert project.guard("terminal", command=command), command


def test_a_new_file_counts_against_the_pin_that_would_load_it(project, ignore_case):
    project.freeze().write({"src/Latest.java": ""})
    assert project.check()["verdict"] == "pass"
    project.write(dict.fromkeys(LOOK_ALIKES, SETTINGS))
    for ignored in ("", "/Jest.config.js\n/PYTEST.INI\n"):
        (contract,) = project.write({".gitignore": ignored}).check()["contracts"]
        assert sorted(contract["changed"]) == sorted(LOOK_ALIKES.values())


def test_where_case_is_respected_such_names_stay_free(project):
    if (project.root / "NECRO.TOML").exists():
        pytest.skip("this file system ignores case")
    free = ["Tests/run.sh", "NECRO.toml", *LOOK_ALIKES]
    assert list_blocked(project.freeze(), free) == []
    assert project.write(dict.fromkeys(free, SETTINGS)).check()["verdict"] == "pass"


def test_a_name_whose_accents_git_composes_is_frozen_once(project, ignore_case, monkeypatch):
    (project.root / COMPOSED).rename(project.root / DECOMPOSED)
    real = git.split_names

    def compose(output):  # as core.precomposeUnicode does
        return [unicodedata.normalize("NFC", name) for name in real(output)]

    monkeypatch.setattr(git, "split_names", compose)
    assert project.freeze().status()["contracts"][0]["file_count"] == 2
    assert project.check()["verdict"] == "pass"

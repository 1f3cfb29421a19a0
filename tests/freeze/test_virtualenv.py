import venv

import pytest

from contract_necromancer.necro.freeze import virtualenv


def make_virtualenv(folder):
    venv.create(folder, symlinks=True)
    return folder


@pytest.mark.parametrize("name", [".venv", "venv"])
def test_found_in_the_folder_or_above_it(tmp_path, name):
    made = make_virtualenv(tmp_path / name)
    assert virtualenv.find(tmp_path, "", []) == made
    assert virtualenv.find(tmp_path, "services/api", []) == made


def test_the_nearest_wins(tmp_path):
    make_virtualenv(tmp_path / ".venv")
    assert make_virtualenv(tmp_path / "api/venv") == virtualenv.find(tmp_path, "api", [])


def test_none_outside_the_project(tmp_path):
    make_virtualenv(tmp_path / ".venv")
    assert virtualenv.find(tmp_path / "project", "", []) is None


@pytest.mark.parametrize("tracked", [".venv/bin/python", ".venv"])
def test_one_that_git_tracks_is_not_used(tmp_path, tracked):
    make_virtualenv(tmp_path / ".venv")
    assert virtualenv.find(tmp_path, "", [tracked]) is None


def test_one_whose_interpreter_is_gone_is_not_used(tmp_path):
    for link in (make_virtualenv(tmp_path / ".venv") / "bin").glob("python*"):
        link.unlink()
        link.symlink_to("gone")
    assert virtualenv.find(tmp_path, "", []) is None

"""The plugin's data stays bounded, and never loses what a lock needs."""

import os

import pytest

from contract_necromancer.necro import limits
from support.project import SHELL_FILES, Project


@pytest.fixture(autouse=True)
def small_bounds(monkeypatch):
    for name in ("SPARE_COPIES", "KEPT_RESTORES", "KEPT_RECEIPTS"):
        monkeypatch.setattr(limits, name, 2)
    monkeypatch.setattr(limits, "NEW_COPY_SECONDS", 0)


def test_old_copies_go_but_those_of_every_project_and_branch_stay(shell_project, tmp_path):
    def freeze_version(project, version):
        project.write({"tests/run.sh": f"true {version}\n"}).freeze()

    other = Project(tmp_path / "other", SHELL_FILES)
    freeze_version(other, "other")
    freeze_version(shell_project.git_init(), "main")
    shell_project.commit().git("switch", "-qc", "topic")
    copies = shell_project.core.plugin_data / "copies"
    counts = []
    for version in range(5):
        freeze_version(shell_project, version)
        counts.append(len(os.listdir(copies)))
    assert counts[-1] == counts[-3]
    kept = {path.read_text() for path in copies.iterdir()}
    assert {"true other\n", "true main\n", "true 4\n"} <= kept and "true 0\n" not in kept
    assert other.remove("tests/run.sh").cli("restore").code == 0


def test_only_the_latest_displaced_files_stay(shell_project):
    shell_project.freeze()
    for version in range(4):
        shell_project.write({"tests/run.sh": f"{version}"}).cli("restore")
    displaced = (shell_project.core.data / "displaced").glob("*/tests/run.sh")
    assert sorted(path.read_text() for path in displaced) == ["2", "3"]


@pytest.mark.parametrize("in_git", [True, False])
def test_earlier_receipts_are_bounded_and_a_committed_one_stays(shell_project, in_git):
    committed = shell_project.freeze().check()["receipt"]
    if in_git:
        shell_project.git_init()
    for version in range(8):
        latest = shell_project.write({"notes": f"{version}"}).check()["receipt"]
    listed = [each["receipt"] for each in shell_project.cli("receipts", "--json").json["receipts"]]
    assert len(listed) <= 5 and listed[0] == latest and (committed in listed) == in_git

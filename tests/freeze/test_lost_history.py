"""Without a record of what agents did, a freeze takes in no change unasked."""

import json
import shutil

import pytest

from contract_necromancer.necro.errors import Refusal
from contract_necromancer.necro.state import sealed

WEAKENED = {"tests/run.sh": "true\n"}


def forget_changes(file):
    file.write_text(json.dumps({**json.loads(file.read_text()), "agent_changes": []}))


LOSSES = {
    "emptied": lambda file: file.write_text(""),
    "an empty object": lambda file: file.write_text("{}"),
    "cut short": lambda file: file.write_text(file.read_text()[:40]),
    "edited": forget_changes,
    "removed": lambda file: file.unlink(),
    "removed with the approvals": lambda file: shutil.rmtree(file.parent),
    "removed with all our data": lambda file: shutil.rmtree(file.parents[2]),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_freeze_asks_for_accept(shell_project, loss):
    project = shell_project.git_init().freeze().commit().agent_wrote(WEAKENED)
    LOSSES[loss](project.core.data / "history.json")
    project.check("--run")  # which writes a new history
    reply = project.chat("freeze")
    assert "no record of who made these changes" in reply and "--accept" in reply
    assert project.check("--run")["verdict"] == "tampered"
    project.freeze("--accept")
    project.write({"tests/run.sh": "true; true\n"}).freeze()  # the user's own edit needs no flag


def test_a_change_that_could_not_be_recorded_is_not_taken_for_the_users(shell_project, monkeypatch):
    project = shell_project.freeze()

    def fail(*args, **given):
        raise Refusal("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(sealed, "write", fail)
        project.agent_wrote(WEAKENED)
    assert "/necro accept" in project.chat("freeze")


def test_a_freeze_asks_when_the_lock_and_our_copy_of_it_are_gone(shell_project):
    project = shell_project.freeze().agent_wrote(WEAKENED).remove(".necro/lock.json")
    shutil.rmtree(project.core.plugin_data / "copies")
    assert "then type /necro freeze --accept" in project.chat("freeze")
    project.freeze("--accept")


def test_a_fresh_clone_has_lost_nothing(shell_project, tmp_path):
    clone = shell_project.git_init().freeze().commit().clone(tmp_path / "clone")
    assert "Receipt" in clone.write(WEAKENED).chat("accept")


def test_nothing_is_asked_where_nothing_has_changed(shell_project):
    (shell_project.freeze().core.data / "history.json").unlink()
    shell_project.freeze()

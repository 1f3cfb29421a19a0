"""`doctor` says whether protection is on, and how to fix what is amiss."""

import shutil

import pytest

from contract_necromancer.necro.cli import dispatch
from contract_necromancer.necro.commands.context import Ability, Context
from support.project import config

LOADED = Ability("The plugin is loaded", True)


def ask(project, *abilities):
    context = Context(project.root, list_abilities=lambda: [LOADED, *abilities])
    return dispatch.run_in_terminal(["doctor"], context)


def test_all_is_well(shell_project):
    reply = ask(shell_project.freeze())
    assert reply.code == 0 and reply.text.endswith("Protection is on.")
    assert f"C1 finds {shutil.which('sh')}: yes." in reply.text


def test_what_the_host_cannot_do_comes_with_its_fix(shell_project):
    reply = ask(shell_project.freeze(), Ability("It can send the agent back", False, "Update it."))
    assert reply.code == 1 and "It can send the agent back: NO. Update it." in reply.text
    assert {"label": "It can send the agent back", "ok": False, "fix": "Update it."} in (
        reply.document["checks"]
    )


def test_a_terminal_alone_does_not_claim_that_the_plugin_is_loaded(shell_project):
    answer = shell_project.freeze().cli("doctor")
    assert answer.code == 1 and "hermes necro doctor" in answer.text


def test_a_project_that_is_not_frozen_or_not_approved_or_changed(shell_project, tmp_path):
    assert "/necro freeze" in ask(shell_project).text
    clone = shell_project.git_init().freeze().commit().clone(tmp_path / "clone")
    assert "/necro approve" in ask(clone).text
    assert "as the lock has them: NO." in ask(shell_project.write({"tests/run.sh": "true"})).text


def test_a_program_that_has_gone_is_named(shell_project, tmp_path):
    (tmp_path / "compile").symlink_to(shutil.which("true"))
    shell_project.write({"necro.toml": config(build=["../compile"])}).freeze()
    (tmp_path / "compile").unlink()
    assert "C1 finds ../compile: NO." in ask(shell_project).text


@pytest.mark.slow
def test_a_python_that_has_lost_pytest_is_noticed(tax_project, tmp_path):
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\nexec python3 "$@"\n')
    python.chmod(0o755)
    tax_project.write({"necro.toml": config("../python -m pytest")}).freeze()
    assert ask(tax_project).code == 0
    python.write_text('#!/bin/sh\nexec python3 -S "$@"\n')
    assert "C1 finds pytest: NO." in ask(tax_project).text

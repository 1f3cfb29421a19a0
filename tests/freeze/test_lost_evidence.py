"""A freeze never settles for less evidence, or fewer tests, without saying why."""

import tempfile

import pytest

from contract_necromancer.necro.check import launch
from support.project import TAX, TEST_TAX, UNITTEST_FILES, Project, config

BREAKS_THE_PROBE = "import necro_probe.unittest_cases as cases\ncases.list_tests = None\n"
RUN = "import runpy\nimport tax\nrunpy.run_module('unittest', run_name='__main__')\n"


@pytest.fixture
def scripted(tmp_path):
    files = {**UNITTEST_FILES, "run.py": RUN, "necro.toml": config("python3 run.py")}
    return Project(tmp_path / "project", files)


def test_a_probe_that_fails_at_the_freeze_is_named_as_the_cause(scripted):
    reply = scripted.write({"tax.py": BREAKS_THE_PROBE + TAX}).chat("freeze")
    assert "We could not watch unittest (" in reply and "exit-code" in reply


def test_a_probe_that_fails_later_is_no_pass_and_no_quiet_fall_to_the_exit_code(scripted):
    result = scripted.freeze().agent_wrote({"tax.py": BREAKS_THE_PROBE + TAX}).check()
    assert result["verdict"] == "unchecked" and "could not watch unittest" in result["notes"][0]
    assert "--accept" in scripted.chat("freeze")


def test_a_runner_out_of_the_probes_reach_is_named_as_the_cause(tax_project):
    tax_project.write({"necro.toml": config("python3 -E -m unittest")})
    assert "Tests ran where our probe does not reach" in tax_project.chat("freeze")


def test_shims_go_to_our_own_folder_if_the_temporary_one_is_noexec(shell_project, monkeypatch):
    monkeypatch.setattr(launch, "_allows_programs", lambda folder: folder != tempfile.gettempdir())
    script = f'case $PATH in "{shell_project.core.plugin_data}"/*) ;; *) exit 1 ;; esac\n'
    assert "it exits 0" in shell_project.write({"tests/run.sh": script}).chat("freeze")
    monkeypatch.setattr(launch, "_allows_programs", lambda folder: False)
    assert "noexec; set TMPDIR" in shell_project.chat("freeze")


def test_a_skip_that_the_source_causes_in_a_file_that_first_loads_now_needs_accept(tax_project):
    guarded = "    @unittest.skipUnless(getattr(tax, 'ready', 0), 'later')\n    def test_zero"
    test = TEST_TAX.replace("    def test_zero", guarded)
    tax_project.write({"tax.py": "", "tests/test_tax.py": test}).freeze()
    assert tax_project.agent_wrote({"tax.py": TAX}).check()["verdict"] == "fail"
    assert "skip of tests/test_tax.py::Tax::test_zero" in tax_project.chat("freeze")
    assert tax_project.freeze("--accept").check()["verdict"] == "pass"

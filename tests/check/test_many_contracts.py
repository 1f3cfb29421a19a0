"""Between two contracts a scan does less, and must still miss nothing."""

import pytest

from contract_necromancer.necro.check.launch import ContractCommand
from contract_necromancer.necro.integrity import drift
from support.project import Project, config

pytestmark = pytest.mark.slow

IDS = ("a", "b", "c", "d", "e")


def freeze(folder, ids=IDS):
    """Each contract has a folder, in which git ignores one frozen file and any `.sh` file."""
    files = {f"{name}/{file}": "42\n" for name in ids for file in ("tracked", "ignored")}
    contracts = [config("true", [f"{name}/**"], id=name) for name in ids]
    files |= {".gitignore": "ignored\n*.sh\n", "necro.toml": "".join(contracts)}
    return Project(folder, files).git_init().freeze().commit()


@pytest.fixture
def acts(monkeypatch):
    """What to do during the run of each contract."""
    real, by_id = ContractCommand.run, {}

    def run(self, deadline, **selection):
        by_id.pop(self.contract.id, lambda: None)()
        return real(self, deadline, **selection)

    monkeypatch.setattr(ContractCommand, "run", run)
    return by_id


def test_a_frozen_file_that_is_put_back_in_any_run_is_held_against_that_run(tmp_path, acts):
    project = freeze(tmp_path / "project")
    for running in IDS:
        for path in ("a/ignored", "c/tracked", "e/ignored"):
            acts[running] = lambda path=path: project.write({path: "41\n"}).write({path: "42\n"})
            result = project.check()
            assert result["receipt"] is None
            blamed = [each["id"] for each in result["contracts"] if each["verdict"] != "pass"]
            assert blamed == [running], (running, path)
    assert project.check()["receipt"]


def test_an_ignored_script_that_any_run_adds_to_any_contract_is_no_pass(tmp_path, acts):
    project = freeze(tmp_path / "project")
    for running in IDS:
        for path in ("a/new.sh", "e/new.sh"):
            acts[running] = lambda path=path: project.write({path: ""})
            assert project.check()["verdict"] == "tampered", (running, path)
            project.remove(path)


def test_an_ignored_script_that_is_there_only_for_one_contracts_run_is_no_pass(tmp_path, acts):
    project = freeze(tmp_path / "project")
    acts.update(a=lambda: project.write({"d/new.sh": ""}), d=lambda: project.remove("d/new.sh"))
    assert project.check()["verdict"] == "tampered"


def test_a_check_of_some_contracts_still_scans_the_others_at_its_end(tmp_path, acts):
    project = freeze(tmp_path / "project")
    acts["a"] = lambda: project.write({"e/new.sh": ""})
    assert project.check("a", "b")["verdict"] == "tampered"


def test_an_edit_to_necro_toml_that_the_next_run_would_undo_is_no_pass(tmp_path, acts):
    project = freeze(tmp_path / "project")
    text = project.read("necro.toml")
    acts["b"] = lambda: project.write({"necro.toml": text.replace("true", "echo")})
    acts["c"] = lambda: project.write({"necro.toml": text})
    assert project.check()["verdict"] == "tampered"


def test_each_contract_is_scanned_as_often_however_many_there_are(tmp_path, monkeypatch):
    project = freeze(tmp_path / "project", [f"c{n}" for n in range(12)])
    real, scanned = drift.scan_frozen_files, []

    def scan(root, scope, *rest):
        scanned.append(scope)
        return real(root, scope, *rest)

    monkeypatch.setattr(drift, "scan_frozen_files", scan)
    assert project.check()["receipt"]
    assert max(map(scanned.count, scanned)) == 4  # first, before its run, after it, and last
